//! `csvlog`: what PostgreSQL writes with `log_destination = csvlog`, which is a table without a header.

use crate::csv;
use crate::record_layout::Severity;
use jiff::tz::TimeZone;
use mrql_input::options::Options;
use mrql_input::{Framing, InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, line_at};
use mrql_schema::typing::Known;
use mrql_schema::{Caveat, Error, Format};
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::text::calendar::DAY;
use mrql_values::text::moment::{self, DateOrder, Moment};
use mrql_values::text::split_once;
use mrql_values::warnings::{self, Example, Subject};
use mrql_values::{Arena, Level, Type, Value};

pub const CSVLOG: Format = Format("csvlog");

/// As its manual names them. Releases have only ever added to their end.
static COLUMNS: [(&str, Type); 26] = [
    ("log_time", Type::Time),
    ("user_name", Type::Text),
    ("database_name", Type::Text),
    ("process_id", Type::Int),
    ("connection_from", Type::Text),
    ("session_id", Type::Text),
    ("session_line_num", Type::Int),
    ("command_tag", Type::Text),
    ("session_start_time", Type::Time),
    ("virtual_transaction_id", Type::Text),
    ("transaction_id", Type::Int),
    ("error_severity", Type::Text),
    ("sql_state_code", Type::Text),
    ("message", Type::Text),
    ("detail", Type::Text),
    ("hint", Type::Text),
    ("internal_query", Type::Text),
    ("internal_query_pos", Type::Int),
    ("context", Type::Text),
    ("query", Type::Text),
    ("query_pos", Type::Int),
    ("location", Type::Text),
    ("application_name", Type::Text),
    ("backend_type", Type::Text),
    ("leader_pid", Type::Int),
    ("query_id", Type::Int),
];
const LOG_TIME: usize = 0;
const SESSION_ID: usize = 5;
const SEVERITY: usize = 11;
const NUMBERS: [usize; 7] = [3, 6, 10, 17, 20, 24, 25];
const TIMES: [usize; 2] = [LOG_TIME, 8];
/// The fields of PostgreSQL 9 to 12, of 13, and since 14.
const WIDTHS: [usize; 3] = [23, 24, 26];

pub struct Csvlog;

impl InputFormat for Csvlog {
    fn name(&self) -> Format {
        CSVLOG
    }

    /// A few lines may be the rest of a record that has been cut off.
    fn recognises(&self, head: &str) -> bool {
        let starts = head.match_indices('\n').map(|(at, _)| at + 1);
        let mut starts = std::iter::once(0).chain(starts).take(10);
        let is_record = |at: usize| {
            let has_time = head[at..]
                .trim_start_matches('"')
                .as_bytes()
                .get(..19)
                .and_then(moment::iso_local)
                .is_some();
            let is_session = |id: &str| {
                id.split_once('.')
                    .is_some_and(|(start, _)| u32::from_str_radix(start, 16).is_ok())
            };
            has_time
                && csv::plain_record(head, at, &Arena::new())
                    .0
                    .is_ok_and(|fields| is_width(fields.len()) && is_session(fields[SESSION_ID]))
        };
        // What has been exported from a table of these records has a header.
        !head.trim_start_matches('"').starts_with("log_time") && starts.any(is_record)
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        let own = COLUMNS
            .iter()
            .map(|(name, ty)| Known::fixed(name, ty.clone()));
        let common = [
            Known::fixed("time", Type::Time),
            Known::fixed("level", Type::Text).with_caveat(Caveat::Level),
            Known::fixed("line", Type::Text),
        ];
        Ok(own.chain(common.map(Known::hide)).collect())
    }
}

impl TextFormat for Csvlog {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let slot = |(place, (name, _)): (usize, &(&str, Type))| Some((place, scan.slot(name)?));
        Box::new(CsvlogParser {
            wanted: COLUMNS.iter().enumerate().filter_map(slot).collect(),
            common: ["time", "level", "line"].map(|name| scan.slot(name)),
            clocks: TIMES.map(|_| Clock::new(scan.options.spelling.zone.clone())),
            level: scan.level,
        })
    }

    fn framing(&self, _: &Options) -> Framing {
        csv::plain_framing()
    }
}

fn is_width(width: usize) -> bool {
    WIDTHS.contains(&width) || width > COLUMNS.len()
}

/// Reads such as `2026-03-02 10:00:00.120 CET`. Neighbours mostly share their hour and zone, so the last are remembered.
struct Clock {
    zone: TimeZone,
    last_zone: String,
    /// The last hour as the clock showed it, and how far that clock was ahead of UTC.
    last_offset: Option<(i64, i64)>,
}

/// A time whose zone has not been applied.
#[derive(Clone, Copy)]
struct LocalTime<'t> {
    text: &'t str,
    micros: i64,
}

impl Clock {
    fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            last_zone: " UTC".to_owned(),
            last_offset: None,
        }
    }

    #[inline(always)]
    fn check<'t>(&mut self, text: &'t str) -> Option<LocalTime<'t>> {
        let moment = moment::iso_local(text.as_bytes().get(..19)?)?;
        let (millis, zone) = match text.as_bytes()[19..] {
            [b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
                let digit = |digit: u8| i64::from(digit - b'0');
                (100 * digit(a) + 10 * digit(b) + digit(c), &text[23..])
            }
            _ => (0, &text[19..]),
        };
        if zone != self.last_zone {
            // A zone that is unknown matters only to a query that reads the time.
            zone.strip_prefix(' ')
                .filter(|name| !name.is_empty() && !name.contains(' '))?;
            zone.clone_into(&mut self.last_zone);
            self.last_offset = None;
        }
        let micros = moment.days * DAY + moment.clock? + 1000 * millis;
        Some(LocalTime { text, micros })
    }

    /// The instant of the last time that it has checked.
    #[inline(always)]
    fn instant(&mut self, time: LocalTime<'_>) -> Option<Value<'static>> {
        let hour = time.micros.div_euclid(DAY / 24);
        let offset = match self.last_offset {
            Some((last_hour, offset)) if last_hour == hour => offset,
            _ => {
                let moment = Moment::parse(time.text, DateOrder::YearFirst);
                let Some(instant) = moment.and_then(|moment| moment.instant(&self.zone)) else {
                    warnings::warn(&Subject::UnknownZone, || Example::new(time.text));
                    return None;
                };
                self.last_offset.insert((hour, time.micros - instant)).1
            }
        };
        Some(Value::time(time.micros - offset))
    }
}

struct CsvlogParser {
    /// The place and the slot of each field that is asked for.
    wanted: Vec<(usize, usize)>,
    common: [Option<usize>; 3],
    /// One for each of [`TIMES`].
    clocks: [Clock; 2],
    level: Option<Level>,
}

impl CsvlogParser {
    /// Reads the record before `next`, of which `field` gives the text in each place.
    #[inline(always)]
    fn read<'a>(
        &mut self,
        width: usize,
        field: impl Fn(usize) -> &'a str,
        next: usize,
        rows: &mut Rows<'a>,
    ) -> Result<(), Reason> {
        if !is_width(width) {
            return Err(format!(
                "expected the {} fields of PostgreSQL's csvlog, found {width}",
                COLUMNS.len()
            )
            .into());
        }
        let misfit =
            |place: usize| format!("`{}` is not of type {}", COLUMNS[place].0, COLUMNS[place].1);
        for place in NUMBERS.into_iter().filter(|place| *place < width) {
            let text = field(place);
            if !text.is_empty() && text.parse::<i64>().is_err() {
                return Err(misfit(place).into());
            }
        }
        let mut times = [None; 2];
        for (number, place) in TIMES.into_iter().enumerate() {
            times[number] = Some(
                self.clocks[number]
                    .check(field(place))
                    .ok_or_else(|| misfit(place))?,
            );
        }
        let mut time = |place: usize| {
            let number = usize::from(place != LOG_TIME);
            times[number]
                .and_then(|time| self.clocks[number].instant(time))
                .unwrap_or_default()
        };
        for &(place, slot) in self.wanted.iter().filter(|(place, _)| *place < width) {
            let value = match (&COLUMNS[place].1, field(place)) {
                (_, "") => Value::NULL,
                (Type::Text, text) => Value::text(text),
                (Type::Int, text) => text.parse().map_or(Value::NULL, Value::int),
                _ => time(place),
            };
            rows.set(slot, value);
        }
        let [time_slot, level_slot, line_slot] = self.common;
        rows.offer(time_slot, || time(LOG_TIME));
        rows.offer(level_slot, || {
            Severity::of_name(field(SEVERITY)).map_or(Value::NULL, |it| Value::text(it.name()))
        });
        let record = &rows.text[rows.at..next];
        rows.offer(line_slot, || Value::text(record.trim_ascii_end()));
        Ok(())
    }

    #[inline(never)]
    fn take_plainly(&mut self, rows: &mut Rows<'_>) {
        let (line, next) = line_at(rows.text, rows.at);
        if line.trim_ascii().is_empty() {
            rows.at = next;
            return;
        }
        let (fields, next) = csv::plain_record(rows.text, rows.at, rows.arena);
        let outcome =
            fields.and_then(|fields| self.read(fields.len(), |place| fields[place], next, rows));
        rows.close(next, outcome);
    }
}

impl Parser for CsvlogParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        if let Some(level) = self.level {
            return level.run(Fill { parser: self, rows });
        }
        while rows.wants_more() {
            self.take_plainly(rows);
        }
    }
}

struct Fill<'r, 'a> {
    parser: &'r mut CsvlogParser,
    rows: &'r mut Rows<'a>,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let Self { parser, rows } = self;
        let text = rows.text;
        let arena = rows.arena;
        let mut starts = [0; COLUMNS.len() + 65];
        while rows.wants_more() {
            let found = csv::field_starts::<B>(text.as_bytes(), rows.at, &mut starts);
            let Some(width) = found.filter(|width| is_width(*width)) else {
                parser.take_plainly(rows);
                continue;
            };
            let next = starts[width] as usize;
            starts[width] -= u32::from(text[..next].ends_with("\r\n"));
            let field = |place: usize| {
                let field = &text[starts[place] as usize..starts[place + 1] as usize - 1];
                match field.as_bytes() {
                    [b'"', ..] => unquote(&field[1..field.len() - 1], arena),
                    br"\N" => "",
                    _ => field,
                }
            };
            let outcome = parser.read(width, field, next, rows);
            rows.close(next, outcome);
        }
    }
}

fn unquote<'a>(inside: &'a str, arena: &'a Arena) -> &'a str {
    match split_once(inside, b'"') {
        Some(_) => arena.alloc_str(&inside.replace("\"\"", "\"")),
        None => inside,
    }
}
