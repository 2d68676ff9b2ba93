//! `syslog`: RFC 3164 lines, the same with an RFC 3339 time as rsyslog writes them, and RFC 5424 lines.

use crate::definition::{Definition, Layout, Nature, most_lines};
use crate::files::InputFile;
use crate::options;
use crate::parse::{Framing, Parser, Rows, closing_quote};
use crate::typing::{Keys, Known};
use jiff::tz::TimeZone;
use mrql_values::text::calendar::{self, DAY, SECOND};
use mrql_values::text::moment::{self, DateOrder, Moment, Zone};
use mrql_values::{Type, Value};

const COLUMNS: [(&str, Type); 5] =
    [("time", Type::Time), ("host", Type::Text), ("program", Type::Text), ("pid", Type::Int), ("message", Type::Text)];

pub(crate) const SYSLOG: Definition = Definition {
    extensions: &[],
    options: &[options::TEXT, &["year"]],
    nature: Nature::Log,
    keys: Keys::Closed,
    recognises: |head| most_lines(head, is_surely_syslog),
    columns: |_| Ok(COLUMNS.map(|(name, ty)| Known::fixed(name, ty)).into()),
    layout: Layout::Text {
        parser: |scan| {
            let clock = Clock { year: scan.options.year, written: 0, zone: scan.options.spelling.zone.clone() };
            Box::new(Syslog { slots: COLUMNS.map(|(name, _)| scan.slot(name)), clock })
        },
        framing: |_| Framing::Lines,
    },
};

/// Many logs start with a time and a word. Only a priority or a program's tag makes them syslog.
fn is_surely_syslog(line: &str) -> bool {
    const LEVELS: [&str; 7] = ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL"];
    let clock = Clock { year: Some(2000), written: 0, zone: TimeZone::UTC };
    entry(line, &clock).is_some_and(|[_, host, program, id, _]| {
        let is_host = |host: &str| !LEVELS.contains(&host) && !host.contains(['[', '=', ',']);
        let has_tag = !id.is_null() || (!program.is_null() && line.contains(": "));
        line.starts_with('<') || (has_tag && is_host(host.as_str()))
    })
}

struct Syslog {
    slots: [Option<usize>; 5],
    clock: Clock,
}

impl Parser for Syslog {
    fn enter(&mut self, file: &InputFile) {
        self.clock.written = file.modified.div_euclid(DAY / SECOND);
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| {
                let values = entry(line, &self.clock).ok_or("expected a syslog time and a host")?;
                self.slots.iter().zip(values).for_each(|(slot, value)| rows.offer(*slot, || value));
                Ok(())
            });
        }
    }
}

/// Supplies what RFC 3164 leaves out.
struct Clock {
    year: Option<i64>,
    /// The day when the file was last written.
    written: i64,
    zone: TimeZone,
}

impl Clock {
    /// The time at the start of `text`, and what follows it.
    fn read<'a>(&self, text: &'a str) -> Option<(i64, &'a str)> {
        let (first, rest) = text.split_once(' ')?;
        let Some(month) = calendar::month_named(first.as_bytes()) else {
            let local = || Moment::parse(first, DateOrder::DayFirst).filter(|m| m.clock.is_some())?.instant(&self.zone);
            return Some((moment::rfc3339(first.as_bytes()).or_else(local)?, rest));
        };
        let (day, rest) = rest.trim_start_matches(' ').split_once(' ')?;
        let (day, (clock, rest)) = (day.parse().ok()?, rest.split_once(' ')?);
        let (clock, fraction) = clock.split_at_checked(8)?;
        let fraction: f64 =
            if fraction.is_empty() { 0.0 } else { fraction.parse().ok().filter(|_| fraction.starts_with('.'))? };
        let clock = moment::clock_seconds(clock.as_bytes().try_into().ok()?)? * SECOND
            + (fraction.min(1.0) * 1e6).round() as i64;
        let days = match self.year {
            Some(year) => calendar::days(year, month, day)?,
            // The latest such day that is not after the file was written, allowing for time zones.
            None => {
                let (latest, year) = (self.written + 1, calendar::civil(self.written + 1).0);
                (year - 8..=year)
                    .rev()
                    .filter_map(|year| calendar::days(year, month, day))
                    .find(|&days| days <= latest)?
            }
        };
        Some((Moment { days, clock: Some(clock), zone: Zone::Local }.instant(&self.zone)?, rest))
    }
}

fn present(text: &str) -> Value<'_> {
    if matches!(text, "" | "-") { Value::NULL } else { Value::text(text) }
}

fn pid(text: &str) -> Value<'static> {
    text.parse().map_or(Value::NULL, Value::int)
}

fn entry<'a>(line: &'a str, clock: &Clock) -> Option<[Value<'a>; 5]> {
    let mut rest = line;
    if let Some(after) = line.strip_prefix('<') {
        rest = after.split_once('>').filter(|(priority, _)| priority.parse::<u8>().is_ok())?.1;
        if let Some(structured) = rest.strip_prefix("1 ") {
            return structured_entry(structured);
        }
    }
    let (time, rest) = clock.read(rest)?;
    let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
    // A message sent to the local socket has no host.
    let (host, rest) = if first.ends_with(':') && !first.ends_with("::") { ("", rest) } else { (first, after) };
    let (program, id, message) = tagged(rest.trim_start_matches(' ')).unwrap_or(("", "", rest));
    Some([Value::time(time), present(host), present(program), pid(id), Value::text(message)])
}

/// The program, its id and the message. A tag ends at a `[` or a `:`, and RFC 3164 asks for no space after it.
fn tagged(text: &str) -> Option<(&str, &str, &str)> {
    let (word, message) = text.split_once(' ').unwrap_or((text, ""));
    if let Some(tag) = word.strip_suffix(':') {
        let (program, id) = tag.strip_suffix(']').and_then(|tag| tag.rsplit_once('[')).unwrap_or((tag, ""));
        return Some((program, id, message));
    }
    let (program, rest) = text.split_at(word.find(['[', ':'])?);
    let is_name = program.starts_with(char::is_alphabetic) && !program.contains('=');
    match rest.strip_prefix('[') {
        Some(rest) => {
            let (id, rest) = rest.split_once(']').filter(|(id, _)| is_name && id.parse::<u32>().is_ok())?;
            Some((program, id, rest.strip_prefix([':', ' ']).unwrap_or(rest)))
        }
        None => (is_name && !rest.starts_with("://")).then(|| (program, "", &rest[1..])),
    }
}

/// An RFC 5424 line after its version.
fn structured_entry(text: &str) -> Option<[Value<'_>; 5]> {
    let mut words = text.splitn(6, ' ');
    let (time, host, program, id) = (words.next()?, words.next()?, words.next()?, words.next()?);
    let time = if time == "-" { Value::NULL } else { Value::time(moment::rfc3339(time.as_bytes())?) };
    let data = words.nth(1)?;
    let mut rest = data.strip_prefix('-').or(data.starts_with('[').then_some(data))?;
    while rest.starts_with('[') {
        loop {
            let at = rest.find(['"', ']'])?;
            let closes = rest.as_bytes()[at] == b']';
            rest = &rest[at + 1..];
            if closes {
                break;
            }
            rest = &rest[closing_quote(rest)? + 1..];
        }
    }
    let message = rest.strip_prefix(' ').unwrap_or(rest).trim_start_matches('\u{feff}');
    Some([time, present(host), present(program), pid(id), Value::text(message)])
}
