//! `cef`: ArcSight's Common Event Format, bare or after a syslog header.

use super::common::instant;
use super::envelope;
use super::key_slots::KeySlots;
use super::syslog::note_first_times;
use super::syslog_line::{self, TimeReader, is_surely_syslog};
use super::year::{YEAR, assumed_day};
use crate::record_layout::Severity;
use jiff::tz::TimeZone;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Caveat, Error, Format};
use mrql_storage::InputFile;
use mrql_values::text::moment::{DateOrder, Moment};
use mrql_values::text::{parse_time, places, split_once};
use mrql_values::warnings::{self, Example, Subject};
use mrql_values::{Arena, Type, Value};

pub const CEF: Format = Format("cef");

/// The columns that the header gives. The last two are typed by their values, as the keys of the extension are.
const OWN: [&str; 10] = [
    "time",
    "host",
    "deviceVendor",
    "deviceProduct",
    "deviceVersion",
    "name",
    "level",
    "message",
    "deviceEventClassId",
    "severity",
];

pub struct Cef;

impl InputFormat for Cef {
    fn name(&self) -> Format {
        CEF
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED, &[&YEAR]]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    /// A syslog in which other programs write too stays a syslog.
    fn recognises(&self, head: &str) -> bool {
        let is_event = |line: &str| Event::of(line).is_some_and(|event| is_header(event.prefix));
        most_lines(head, is_event)
            && head
                .lines()
                .all(|line| line.contains("CEF:") || !is_surely_syslog(line))
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        note_first_times(setup)?;
        let first = setup.files.iter().find(|file| file.size() != Some(0));
        let head = first
            .map(|file| envelope::head(file, &setup.options, 1))
            .transpose()?
            .unwrap_or_default();
        let has_hosts = head
            .lines()
            .filter_map(Event::of)
            .any(|event| !event.prefix.is_empty());
        let column = |name| match name {
            "time" => Known::fixed(name, Type::Time),
            "host" if !has_hosts => Known::fixed(name, Type::Text).hide(),
            "level" => Known::fixed(name, Type::Text)
                .with_caveat(Caveat::Level)
                .hide(),
            "message" => Known::fixed(name, Type::Text).hide(),
            _ => Known::fixed(name, Type::Text),
        };
        let [fixed @ .., _, _] = OWN;
        Ok(fixed.map(column).into())
    }

    fn assumed_date(&self, file: &InputFile, options: &Options) -> Option<i64> {
        assumed_day(file, options)
    }

    fn has_local_times(&self) -> bool {
        true
    }
}

impl TextFormat for Cef {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let zone = scan.options.spelling.zone.clone();
        Box::new(CefParser {
            own: OWN.map(|name| scan.slot(name)),
            slots: KeySlots::new(scan, &OWN),
            times: TimeReader::new(YEAR.of(&scan.options), zone.clone()),
            zone,
        })
    }
}

/// `[PREFIX ]CEF:VERSION|VENDOR|PRODUCT|DEVICE VERSION|CLASS|NAME|SEVERITY|EXTENSION`
struct Event<'a> {
    prefix: &'a str,
    /// From the vendor to the severity, with their escapes.
    header: [&'a str; 6],
    extension: &'a str,
}

impl<'a> Event<'a> {
    #[inline(always)]
    fn of(line: &'a str) -> Option<Self> {
        let colon = places(line, b':').find(|colon| line[..*colon].ends_with("CEF"))?;
        let rest = &line[colon + 1..];
        let is_escaped = |bar: usize| {
            rest[..bar]
                .bytes()
                .rev()
                .take_while(|it| *it == b'\\')
                .count()
                % 2
                == 1
        };
        let mut bars = places(rest, b'|').filter(|bar| !is_escaped(*bar));
        let mut end = bars.next()?;
        let version = rest[..end].trim_ascii_start();
        if version.is_empty() || !version.bytes().all(|it| it.is_ascii_digit() || it == b'.') {
            return None;
        }
        let mut header = [""; 6];
        for field in &mut header {
            let start = end + 1;
            // With no extension, some writers leave the last bar out.
            end = bars.next().unwrap_or(rest.len());
            *field = rest.get(start..end)?;
        }
        Some(Self {
            prefix: &line[..colon - "CEF".len()],
            header,
            extension: rest.get(end + 1..).unwrap_or(""),
        })
    }
}

/// The time and the host in what stands before an event, if that is the whole header of a line of syslog.
fn time_and_host<'a>(
    prefix: &'a str,
    times: &TimeReader,
    zone: &TimeZone,
) -> Option<(Value<'a>, Value<'a>)> {
    // Many appliances write a year after the day, which RFC 3164 has not.
    let with_year = || {
        let rest = syslog_line::after_priority(prefix).unwrap_or(prefix);
        let (time, host) = rest.trim_ascii_end().rsplit_once(' ')?;
        Some((parse_time(time, zone)?, Value::text(host)))
    };
    match syslog_line::entry(prefix, times) {
        Some([time, host, _, _, message]) if message.as_str().trim_ascii().is_empty() => {
            Some((time, host))
        }
        _ => with_year(),
    }
}

/// Whether `prefix` is nothing but what syslog adds. An application may mention an event in its own log.
fn is_header(prefix: &str) -> bool {
    let header = || time_and_host(prefix, &TimeReader::for_any_day(), &TimeZone::UTC);
    syslog_line::after_priority(prefix)
        .unwrap_or(prefix)
        .is_empty()
        || header().is_some_and(|(_, host)| Severity::of_word(host.as_str()).is_none())
}

/// The standard's four ranges, by their numbers or their names.
fn level(severity: &str) -> Option<Severity> {
    let is = |name: &str| severity.eq_ignore_ascii_case(name);
    Some(match severity.parse::<u8>() {
        Ok(0..=3) => Severity::Info,
        Ok(4..=6) => Severity::Warn,
        Ok(7..=8) => Severity::Error,
        Ok(9..=10) => Severity::Fatal,
        _ if is("low") => Severity::Info,
        _ if is("medium") => Severity::Warn,
        _ if is("high") => Severity::Error,
        _ if is("very-high") => Severity::Fatal,
        _ => Severity::of_word(severity)?,
    })
}

/// Undoes the escapes of `marks`. Any other backslash is itself, as in a path that its writer has not escaped.
fn unescape<'a>(text: &'a str, marks: &str, arena: &'a Arena) -> &'a str {
    if split_once(text, b'\\').is_none() {
        return text;
    }
    let mut plain = bumpalo::collections::String::new_in(arena);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        plain.push(
            match characters.next_if(|next| character == '\\' && marks.contains(*next)) {
                Some('n') => '\n',
                Some('r') => '\r',
                escaped => escaped.unwrap_or(character),
            },
        );
    }
    plain.into_bump_str()
}

const HEADER_ESCAPES: &str = "\\|";
const VALUE_ESCAPES: &str = "\\=nr";

/// Gives `take` the pairs of `extension` of which `may_want` has said so, by the place of their `=`.
///
/// A value has spaces, and so ends only where the next key starts.
#[inline(always)]
fn pairs<'a>(
    extension: &'a str,
    may_want: impl Fn(usize) -> bool,
    mut take: impl FnMut(&'a str, &'a str),
) {
    let mut open: Option<(&str, usize)> = None;
    for equals in places(extension, b'=') {
        let is_wanted = may_want(equals);
        if !is_wanted && open.is_none() {
            continue;
        }
        let is_in_key = |byte: &u8| {
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'[' | b']')
        };
        let start = equals
            - extension[..equals]
                .bytes()
                .rev()
                .take_while(is_in_key)
                .count();
        // Not every writer escapes the `=` in a URL.
        if start == equals || start > 0 && extension.as_bytes()[start - 1] != b' ' {
            continue;
        }
        if let Some((key, value)) = open {
            take(key, extension[value..start].trim_ascii_end());
        }
        open = is_wanted.then(|| (&extension[start..equals], equals + 1));
    }
    if let Some((key, value)) = open {
        take(key, extension[value..].trim_ascii_end());
    }
}

struct CefParser {
    own: [Option<usize>; OWN.len()],
    slots: KeySlots,
    times: TimeReader,
    zone: TimeZone,
}

impl CefParser {
    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let event = Event::of(line).ok_or("expected `CEF:0|` and six more fields between bars")?;
        let arena = rows.arena;
        let [
            time_slot,
            host_slot,
            header_slots @ ..,
            level_slot,
            message_slot,
            _,
            _,
        ] = self.own;
        let [vendor, product, version, class, name, severity] = event.header;
        let text = |field: &'a str| match field {
            "" => Value::NULL,
            _ => Value::text(unescape(field, HEADER_ESCAPES, arena)),
        };
        for (slot, field) in header_slots
            .into_iter()
            .zip([vendor, product, version, name])
        {
            rows.offer(slot, || text(field));
        }
        let [.., class_column, severity_column] = OWN;
        for (column, field) in [(class_column, class), (severity_column, severity)] {
            if self.slots.may_want_key(column) {
                self.slots.role(column).give(column, text(field), rows);
            }
        }
        rows.offer(level_slot, || {
            level(severity).map_or(Value::NULL, |it| Value::text(it.name()))
        });

        let bytes = event.extension.as_bytes();
        // `time` and `message` come from `rt`, `start` and `msg`.
        let needs_sources = time_slot.or(message_slot).is_some();
        let is_source = |end: usize| {
            needs_sources && matches!(bytes[..end], [.., b'r', b't'] | [.., b's', b'g'])
        };
        let mut received = None;
        let mut started = None;
        let mut message = None;
        pairs(
            event.extension,
            |equals| self.slots.may_want(bytes, equals) || is_source(equals),
            |key, value| {
                let filled = Some(value).filter(|value| !value.is_empty());
                match key {
                    "rt" => received = filled,
                    "start" => started = filled,
                    "msg" => message = filled,
                    _ => {}
                }
                self.slots
                    .offer(key, rows, |arena| unescape(value, VALUE_ESCAPES, arena));
            },
        );
        rows.offer(message_slot, || {
            message.map_or_else(
                || text(name),
                |it| Value::text(unescape(it, VALUE_ESCAPES, arena)),
            )
        });
        rows.offer(host_slot, || {
            let header = time_and_host(event.prefix, &TimeReader::for_any_day(), &TimeZone::UTC);
            header.map_or(Value::NULL, |(_, host)| host)
        });
        if let Some(slot) = time_slot {
            let time = received
                .and_then(|text| self.time(text))
                .or_else(|| Some(time_and_host(event.prefix, &self.times, &self.zone)?.0))
                .or_else(|| self.time(started?));
            rows.set(slot, time.unwrap_or_default());
            self.times.note_supplied_year(rows);
        }
        Ok(())
    }

    /// Milliseconds since 1970, or such as `Mar 02 2026 10:00:00.120 UTC`, which may lack its year and its zone.
    fn time(&self, text: &str) -> Option<Value<'static>> {
        if let Some(time) = instant(text, &self.zone) {
            return Some(time);
        }
        if Moment::parse(text, DateOrder::YearFirst).is_some() {
            warnings::warn(&Subject::UnknownZone, || Example::new(text));
        }
        let ended = format!("{text} ");
        let (time, rest) = self.times.read(&ended)?;
        rest.is_empty().then_some(time)
    }
}

impl Parser for CefParser {
    fn enter(&mut self, file: &InputFile) {
        self.times.years.enter(file);
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        rows.take_lines(|_| false, |rows, line| self.read(line, rows));
    }
}
