//! Finds the records of a chunk, and their time, level and message.

use super::time::TimeReader;
use crate::envelope::{Envelope, WrappingNote};
use crate::logs::common::{Common, Pairs};
use crate::logs::year::YEAR;
use crate::record_layout::{Date, ESCAPE, Head, RecordLayouts, without_colour};
use mrql_input::laps::{Period, Supplied};
use mrql_input::{Parser, RecordFraming, Rows, Scan, keep, line_at};
use mrql_schema::typing::Keys;
use mrql_storage::InputFile;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::text::moment::Zone;
use mrql_values::{Level, Value};
use std::sync::Arc;

/// A record starts at each line that fits a layout of its file.
pub(super) struct LayoutFraming;

impl RecordFraming for LayoutFraming {
    fn joins_lines(&self) -> bool {
        true
    }

    fn starts_record(&self, line: &[u8], file: &InputFile) -> bool {
        let line = String::from_utf8_lossy(line);
        let has_head = |layouts: &RecordLayouts| layouts.head(&without_colour(&line)).is_some();
        file.notes.get().is_some_and(has_head) || structured(line.trim_ascii_end()).is_some()
    }
}

/// The keys of `line`, if it is JSON or logfmt with a time of its own. Such a line starts a record too.
#[inline]
fn structured(line: &str) -> Option<Pairs<'_>> {
    let keys = match line
        .bytes()
        .find(|byte| matches!(byte, b'{' | b'=' | b' ' | b'\t'))?
    {
        b'{' => Keys::Json,
        b'=' => Keys::Text,
        _ => return None,
    };
    Pairs::of(line, keys).filter(|pairs| pairs.find(Common::Time).is_some())
}

pub(super) struct ApplogParser {
    layouts: Arc<RecordLayouts>,
    columns: Columns,
    level: Option<Level>,
}

/// The slots of the columns, and what is needed to fill them.
struct Columns {
    time: Option<usize>,
    level: Option<usize>,
    message: Option<usize>,
    line: Option<usize>,
    times: TimeReader,
    /// Whether a record starts with its envelope's time, which is not in the record as it is written.
    is_dated: bool,
    /// Whether its envelope has times with a year.
    has_logged_years: bool,
}

/// A line of the chunk.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    /// Where the next starts.
    next: usize,
    may_have_colour: bool,
}

impl ApplogParser {
    pub fn new(scan: &Scan) -> Self {
        let [time, level, message, line] =
            ["time", "level", "message", "line"].map(|name| scan.slot(name));
        let times = TimeReader::new(YEAR.of(&scan.options), scan.options.spelling.zone.clone());
        Self {
            layouts: Arc::default(),
            columns: Columns {
                time,
                level,
                message,
                line,
                times,
                is_dated: false,
                has_logged_years: false,
            },
            level: scan.level,
        }
    }

    /// Takes records, whose lines `line_at` finds.
    #[inline(always)]
    fn take_records<'a>(&mut self, rows: &mut Rows<'a>, line_at: impl Fn(usize) -> Line<'a>) {
        let (text, arena, layouts) = (rows.text, rows.arena, &*self.layouts);
        let may_be_indented = layouts.may_be_indented();
        let head_of = |line: Line<'a>| {
            // Most lines that start no record are those of a stack trace.
            match line.text.as_bytes().first() {
                Some(b' ' | b'\t') if !may_be_indented => return None,
                Some(b'{') if structured(line.text).is_some() => return None,
                _ => {}
            }
            layouts.head(if line.may_have_colour {
                keep(without_colour(line.text), arena)
            } else {
                line.text
            })
        };
        let mut line = line_at(rows.at);
        let mut head = head_of(line);
        while rows.wants_more() {
            let (first, first_head, start) = (line, head, rows.at);
            // In an envelope, a line may follow the record of another program.
            let pairs = head.is_none().then(|| structured(first.text)).flatten();
            let is_stray = head.is_none()
                && start > 0
                && rows
                    .envelopes
                    .is_some_and(|it| !it.have_one_sender(start - 1, start));
            let (mut end, mut next, mut has_colour) =
                (start + first.text.len(), first.next, first.may_have_colour);
            while next < text.len() {
                line = line_at(next);
                head = head_of(line);
                let joins = head.is_none()
                    && (first_head.is_some() || is_stray || pairs.is_some())
                    && structured(line.text).is_none();
                if !joins
                    || rows
                        .envelopes
                        .is_some_and(|envelopes| !envelopes.have_one_sender(start, next))
                {
                    break;
                }
                if !line.text.trim_ascii_start().is_empty() {
                    (end, has_colour) = (next + line.text.len(), has_colour | line.may_have_colour);
                }
                next = line.next;
            }
            let record = &text[start..end];
            if let Some(pairs) = pairs {
                self.columns
                    .fill_from_pairs(&pairs, record, first.text, rows);
                rows.close(next, Ok(()));
            } else if first_head.is_some() || is_stray && !record.trim_ascii().is_empty() {
                self.columns.fill(
                    first_head.as_ref(),
                    record,
                    Line {
                        may_have_colour: has_colour,
                        ..first
                    },
                    rows,
                );
                rows.close(next, Ok(()));
            } else if record.trim_ascii().is_empty() {
                rows.at = next;
            } else {
                rows.close(
                    next,
                    Err(
                        "this line has no time, and there is no earlier record to add it to".into(),
                    ),
                );
            }
        }
    }
}

impl Columns {
    /// Sets the values of `record`, whose `first` line has these `pairs`.
    #[inline(never)]
    fn fill_from_pairs<'a>(
        &self,
        pairs: &Pairs<'a>,
        record: &'a str,
        first: &str,
        rows: &mut Rows<'a>,
    ) {
        let arena = rows.arena;
        let text = |column| pairs.find(column).map(|text| keep(text.clone(), arena));
        let value =
            |column: Common| text(column).and_then(|text| column.read(text, &self.times.zone));
        rows.offer(self.time, || value(Common::Time).unwrap_or(Value::NULL));
        rows.offer(self.level, || value(Common::Level).unwrap_or(Value::NULL));
        rows.offer(self.line, || Value::text(record));
        rows.offer(self.message, || {
            let message = [
                text(Common::Message).unwrap_or(first),
                &record[first.len()..],
            ]
            .concat();
            Value::text(arena.alloc_str(&message))
        });
    }

    /// Sets the values of `record`, which starts with the line `first`.
    #[inline(always)]
    fn fill<'a>(
        &mut self,
        head: Option<&Head<'_, 'a>>,
        mut record: &'a str,
        first: Line<'a>,
        rows: &mut Rows<'a>,
    ) {
        let is_read = self.message.or(self.line).is_some()
            || head.is_some_and(|head| head.layout.has_level_below);
        if is_read && record.len() > first.text.len() && record.contains('\r') {
            record = rows.arena.alloc_str(&record.replace("\r\n", "\n"));
        }
        rows.offer(self.line, || {
            let undated = record
                .split_once(' ')
                .filter(|_| self.is_dated && head.is_some());
            Value::text(undated.map_or(record, |(_, written)| written))
        });
        if is_read && first.may_have_colour {
            record = keep(without_colour(record), rows.arena);
        }
        rows.offer(self.message, || {
            Value::text(&record[head.map_or(0, |head| head.message_start(record))..])
        });
        let (envelopes, start) = (rows.envelopes, rows.at);
        let logged_at = || envelopes?.logged_at(start);
        let Some(head) = head else {
            return rows.offer(self.time, || logged_at().unwrap_or_default());
        };
        rows.offer(self.level, || {
            head.level(record)
                .map_or(Value::NULL, |level| Value::text(level.name()))
        });
        let has_offset = matches!(head.stamp.zone, Zone::Offset(_) | Zone::Named(_));
        let supplied = |period| Supplied { period, has_offset };
        match head.date {
            Date::WithoutYear { .. } if !self.has_logged_years => {
                rows.note_supplied(supplied(Period::Year))
            }
            Date::Missing if self.time.is_some() && logged_at().is_none() => {
                rows.note_supplied(supplied(Period::Day))
            }
            _ => {}
        }
        rows.offer(self.time, || {
            self.times
                .read(head, || logged_at().map(Value::micros))
                .unwrap_or_default()
        });
    }
}

impl Parser for ApplogParser {
    fn enter(&mut self, file: &InputFile) {
        self.layouts = file.notes.share().unwrap_or_default();
        self.columns.times.years.enter(file);
        self.columns.is_dated = file.notes.wrapping().is_some_and(|it| it.dates_lines);
        self.columns.has_logged_years = file
            .notes
            .envelope()
            .is_some_and(|it| it.has_time() && it != Envelope::Syslog);
    }

    /// It refuses only the lines before a file's first record, which are a banner or the end of a stack trace.
    fn is_notice(&self, _record: &str) -> bool {
        true
    }

    fn starts_record(&self, text: &str) -> bool {
        self.layouts.head(text).is_some()
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        if let Some(level) = self.level {
            return level.run(Fill { parser: self, rows });
        }
        let text = rows.text;
        self.take_records(rows, |at| {
            let (text, next) = line_at(text, at);
            Line {
                text,
                next,
                may_have_colour: true,
            }
        });
    }
}

struct Fill<'r, 'a> {
    parser: &'r mut ApplogParser,
    rows: &'r mut Rows<'a>,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let text = self.rows.text;
        self.parser.take_records(
            self.rows,
            #[inline(always)]
            |start| {
                let (mut at, mut escapes) = (start, 0);
                // The chunk ends with a line feed.
                let end = loop {
                    let block = B::at(text.as_bytes(), at);
                    escapes |= block.equal(ESCAPE);
                    match block.equal(b'\n') {
                        0 => at += 64,
                        found => break at + found.trailing_zeros() as usize,
                    }
                };
                let line = &text[start..end];
                Line {
                    text: line.strip_suffix('\r').unwrap_or(line),
                    next: end + 1,
                    may_have_colour: escapes != 0,
                }
            },
        );
    }
}
