//! Lines in the format that `pattern:` gives.

use super::client;
use super::fields::Standard::*;
use super::fields::{self, Clock, NO_TIME, STAMP_BYTES, Slots};
use super::pattern::{Meaning, PART_END, Pattern, Variable};
use super::trailing::UNCLOSED;
use jiff::tz::TimeZone;
use mrql_input::{Parser, Reason, Rows, Scan, closing_quote};
use mrql_schema::typing;
use mrql_values::Value;
use mrql_values::text::strftime::Fields;
use mrql_values::text::{parse_float, parse_time};

/// More separators than a time or an address has.
const MOST_TRIED_ENDS: usize = 16;

pub(super) struct Custom {
    pattern: Pattern,
    /// For each variable, the slot of its own column.
    own_slots: Vec<Option<usize>>,
    slots: Slots,
    clock: Clock,
    zone: TimeZone,
    /// The texts of a time that stands in several places, joined as [`Pattern::time_format`] has them.
    time_parts: String,
}

impl Custom {
    pub fn new(pattern: Pattern, scan: &Scan) -> Self {
        let own_slots = pattern
            .variables
            .iter()
            .map(|variable| scan.slot(variable.name.as_ref()?))
            .collect();
        let zone = scan.options.spelling.zone.clone();
        Self {
            pattern,
            own_slots,
            slots: Slots::new(scan),
            clock: Clock::default(),
            zone,
            time_parts: String::new(),
        }
    }

    fn line<'a>(&mut self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let Self {
            pattern,
            own_slots,
            slots,
            clock,
            zone,
            time_parts,
        } = self;
        time_parts.clear();
        let missing = |literal: &str| format!("the pattern's `{literal}` is missing");
        let mut rest = line
            .strip_prefix(&pattern.lead)
            .ok_or_else(|| missing(&pattern.lead))?;
        let mut before = &pattern.lead;
        for (variable, &own_slot) in pattern.variables.iter().zip(&*own_slots) {
            let is_quoted = before.ends_with('"') && variable.until.starts_with('"');
            let end = if is_quoted {
                Some(closing_quote(rest).ok_or(UNCLOSED)?)
            } else {
                end_of(variable, rest)
            };
            let split = end.and_then(|end| rest.split_at_checked(end));
            let split =
                split.and_then(|(text, after)| Some((text, after.strip_prefix(&variable.until)?)));
            let text;
            (text, rest) = split.ok_or_else(|| missing(&variable.until))?;
            before = &variable.until;
            // nginx writes a dash for the `$args` of a URL that has none.
            let has_empty_args = variable.ends_with_args && !text.contains('?');
            let text = text
                .strip_suffix('-')
                .filter(|_| has_empty_args)
                .unwrap_or(text);

            let arena = rows.arena;
            rows.offer(own_slot, || fields::present(fields::unescape(text, arena)));
            let time = match &variable.meaning {
                Meaning::Stamp => text
                    .as_bytes()
                    .try_into()
                    .ok()
                    .and_then(|stamp| clock.read(stamp))
                    .map(Value::time)
                    .ok_or(NO_TIME)?,
                Meaning::IsoTime => parse_time(text, zone).ok_or("expected an ISO 8601 time")?,
                Meaning::Formatted(_) | Meaning::TimePart(_) => {
                    time_parts.extend([text, PART_END]);
                    continue;
                }
                Meaning::Epoch(unit) => Value::time(
                    (parse_float(text).ok_or("expected a time since 1970")? * unit).round() as i64,
                ),
                meaning => {
                    set(meaning, text, own_slot, slots, rows)?;
                    continue;
                }
            };
            rows.offer(slots[Time], || time);
        }
        if !pattern.time_format.is_empty() {
            let expected = || {
                format!(
                    "expected a time like {}",
                    pattern.time_format.replace(PART_END, " ").trim_end()
                )
            };
            let moment =
                typing::formatted(&pattern.time_format, time_parts).ok_or_else(expected)?;
            rows.offer(slots[Time], || moment.time(zone).unwrap_or_default());
        }
        if !rest.is_empty() && !rest.starts_with([' ', '\t']) {
            return Err("text follows the end of the pattern".into());
        }
        slots.set_extra(rest, rows)
    }
}

/// Sets the columns of a variable that is not a time.
fn set<'a>(
    meaning: &Meaning,
    text: &'a str,
    own_slot: Option<usize>,
    slots: &Slots,
    rows: &mut Rows<'a>,
) -> Result<(), Reason> {
    let (slot, value) = match *meaning {
        Meaning::Column(Status) => (slots[Status], fields::status(text)?),
        Meaning::Column(Bytes) => (slots[Bytes], fields::size(text)?),
        Meaning::Column(Ip) if slots[Ip].is_some() => (slots[Ip], client::ip(text)),
        Meaning::Column(User) if text == "\"\"" => return Ok(()),
        Meaning::Taken(units) if text != "-" => (
            own_slot,
            Value::float(
                parse_float(text).ok_or("expected the time that the request took")? / units,
            ),
        ),
        _ => {
            match *meaning {
                Meaning::Request => slots.set_request(text, rows),
                Meaning::Column(Url) => slots.set_url(text, rows),
                Meaning::Column(column) => slots.set_text(column, text, rows),
                _ => {}
            }
            return Ok(());
        }
    };
    rows.offer(slot, || value);
    Ok(())
}

/// Where a variable that is not in quotes ends.
fn end_of(variable: &Variable, text: &str) -> Option<usize> {
    let until = variable.until.as_str();
    let mut ends = text.match_indices(until).map(|(at, _)| at);
    match &variable.meaning {
        _ if variable.precedes_path => {
            let word = text.split([' ', '\t', '"']).next()?;
            // A request that could not be read has a dash for its path.
            word.find(['/', '*'])
                .or(Some(word.trim_end_matches('-').len()))
        }
        Meaning::Stamp => Some(STAMP_BYTES),
        Meaning::Column(Status | Bytes) | Meaning::Taken(_) | Meaning::Epoch(_)
            if until.is_empty() =>
        {
            Some(text.find([' ', '\t']).unwrap_or(text.len()))
        }
        _ if until.is_empty() => Some(text.len()),
        Meaning::Formatted(format) | Meaning::TimePart(format) | Meaning::UnusedTime(format) => {
            ends.take(MOST_TRIED_ENDS)
                .find(|&end| Fields::parse(format, &text[..end]).is_some())
        }
        // An IPv6 address has colons of its own before the one that its port follows.
        _ if until.starts_with(':') => ends
            .clone()
            .take(MOST_TRIED_ENDS)
            .filter(|&end| client::has_colons(&text[..end]))
            .last()
            .or(ends.next()),
        _ if until == ","
            && variable
                .name
                .as_ref()
                .is_some_and(|name| name.starts_with("upstream_")) =>
        {
            ends.find(|&end| !text[end..].starts_with(", "))
        }
        Meaning::Request if until == " " => ends.nth(2),
        // nginx puts ", " and " : " between the addresses or timings of one variable.
        _ if until == " " => ends.find(|&end| {
            !text[..end].ends_with(',')
                && !text[..end].ends_with(" :")
                && !text[end..].starts_with(" : ")
        }),
        _ => ends.next(),
    }
}

impl Parser for Custom {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| self.line(line, rows));
        }
    }
}
