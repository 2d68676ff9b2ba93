//! What a table may have after its rows: a row of totals, empty rows and a footer.
//!
//! Such records are rows if ordinary ones follow, and a chunk does not know what follows. So text is never cut after
//! them: they go on to the next chunk, or the next stretch, until an ordinary row comes or the file ends. The last chunk
//! then has all of the *tail*, wherever the others were cut, and decides.

use super::dialect::Dialect;
use super::head::Head;
use super::options::PAD;
use super::record::{Record, is_blank, is_empty, is_text_table, says_total};
use super::totals;
use mrql_input::options::Options;
use mrql_input::{Reason, lines_from_end};
use mrql_schema::typing::FieldKind;
use mrql_storage::InputFile;
use std::ops::Range;

/// A tail has at most so many lines that are not empty.
const MOST_LINES: usize = 40;

pub(super) const SECOND_TABLE: &str =
    "a second table starts here; give each table a file or a sheet of its own";

/// Tells the records of one file's tail from its rows.
pub(super) struct Tail<'a> {
    pub dialect: Dialect,
    pub header: &'a Head,
    pub options: &'a Options,
}

/// A record after the last row, with why it is left out, or else why it is bad.
pub(super) struct Trailer {
    pub bytes: Range<usize>,
    pub verdict: Result<&'static str, Reason>,
}

impl Tail<'_> {
    /// Where it starts in `lines`, which are whole records.
    pub fn start(&self, lines: &[u8]) -> usize {
        if self.surely_ends_with_row(lines) {
            return lines.len();
        }
        let mut start = lines.len();
        let mut end = lines.len();
        let mut quotes = 0;
        let mut filled_lines = 0;
        for (at, line) in lines_from_end(lines) {
            if quotes % 2 == 0 && is_empty(line, self.dialect.delimiter) {
                start = at;
                end = at;
                continue;
            }
            filled_lines += 1;
            quotes += self.dialect.count_quotes(line);
            if filled_lines > MOST_LINES {
                break;
            } else if quotes % 2 == 1 {
                continue;
            }
            let Ok(text) = str::from_utf8(&lines[at..end]) else {
                break;
            };
            let record = self.record(text, 0);
            let may_be_total = self.may_be_total(&record);
            if record.next < text.len() || !(may_be_total || self.is_unlike_rows(&record)) {
                break;
            }
            if may_be_total && start == end {
                start = at;
            }
            end = at;
        }
        // A stray quote can make a line inside a field look like a record.
        let is_boundary = || self.dialect.last_break(&lines[..start], 0) == Some(start);
        if start == 0 || start == lines.len() || is_boundary() {
            start
        } else {
            lines.len()
        }
    }

    /// The records that are not rows at the end of `text`, which ends `file`.
    pub fn trailers(&self, text: &str, file: &InputFile) -> Vec<Trailer> {
        let mut records = Vec::new();
        let mut at = self.start(text.as_bytes());
        while at < text.len() {
            at = records.push_mut(self.record(text, at)).next;
        }
        let line = |record: &Record| &text.as_bytes()[record.start..record.next];
        let is_gap = |record: &Record| is_empty(line(record), self.dialect.delimiter);
        let first_gap = records.iter().position(is_gap).unwrap_or(records.len());

        let mut first = records.len();
        let mut total = None;
        for (place, record) in records.iter().enumerate().rev() {
            if is_gap(record) {
                first = place;
                continue;
            } else if place > first_gap && self.is_unlike_rows(record) {
                continue;
            } else if total.is_some() || !self.may_be_total(record) {
                break;
            }
            total = match totals::is_sum(
                record,
                text,
                file,
                self.header,
                self.dialect,
                &self.options.decoding,
            ) {
                Ok(true) => Some((place, Ok("a row of totals"))),
                Ok(false) => break,
                Err(reason) => Some((place, Err(reason))),
            };
            if first == place + 1 {
                first = place;
            }
        }

        let table = (first..records.len()).find(|&place| {
            starts_table(&records[place..]) || is_text_table(records[place..].iter())
        });
        let mut trailers = Vec::new();
        for (place, record) in records.iter().enumerate().skip(first) {
            let verdict = match &total {
                _ if is_blank(line(record), self.dialect.delimiter) => continue,
                _ if is_gap(record) => Ok("an empty row at the end"),
                Some((own, verdict)) if *own == place => verdict.clone(),
                _ if table.is_some_and(|table| table <= place) => Err(SECOND_TABLE.into()),
                _ => Ok("a footer"),
            };
            trailers.push(Trailer {
                bytes: record.start..record.next,
                verdict,
            });
        }
        trailers
    }

    /// Whether the record at `at`, which follows an empty line, is the title or the header of another table.
    pub fn is_second_table(&self, text: &str, at: usize) -> bool {
        let mut record = self.record(text, at);
        if record.filled().count() == 1 && record.next < text.len() {
            record = self.record(text, record.next);
        }
        let is_repeat = || {
            let mut written = self.header.written.iter();
            written.any(|fields| *fields == record.fields)
        };
        record.could_be_header() && self.is_unlike_rows(&record) && !is_repeat()
    }

    /// What nearly every chunk shows at little cost: no empty line near its end, and no total's label in its last.
    fn surely_ends_with_row(&self, lines: &[u8]) -> bool {
        let last_lines = || {
            lines_from_end(lines)
                .take(MOST_LINES + 1)
                .map(|(_, line)| line)
        };
        let Some(Ok(last)) = last_lines().next().map(str::from_utf8) else {
            return true;
        };
        let mut fields = Vec::new();
        self.dialect.split(last, 0, |_, field| fields.push(field));
        let label = self.header.label.and_then(|place| fields.get(place));
        self.dialect.count_quotes(last.as_bytes()).is_multiple_of(2)
            && label.is_none_or(|label| !label.trim().is_empty())
            && !says_total(fields.iter().map(|field| &**field))
            && !last_lines().any(|line| is_empty(line, self.dialect.delimiter))
    }

    fn record(&self, text: &str, at: usize) -> Record {
        Record::read(text, at, self.dialect, &self.options.spelling)
    }

    fn is_unlike_rows(&self, record: &Record) -> bool {
        let kinds = &self.header.kinds;
        let may_differ = PAD.of(self.options).unwrap_or(false) || self.header.open_width.is_some();
        // A spreadsheet saves a line of text with delimiters for the other columns.
        let is_sentence = kinds.len() > 1
            && record.kinds.first() == Some(&FieldKind::Text)
            && record.fields[0].trim().contains([' ', ':'])
            && record.filled().count() == 1;
        let has_other_width = record.width() != kinds.len();
        !kinds.is_empty()
            && record.flaw.is_none()
            && (record.goes_against(kinds) || (!may_differ && (has_other_width || is_sentence)))
    }

    fn may_be_total(&self, record: &Record) -> bool {
        let lacks_label = |place: usize| record.fields[place].trim().is_empty();
        record.width() == self.header.kinds.len()
            && record.has(FieldKind::Number)
            && (record.says_total() || self.header.label.is_some_and(lacks_label))
    }
}

/// Whether the first of `records` has names above the numbers or dates of the second.
fn starts_table(records: &[Record]) -> bool {
    let [names, row, ..] = records else {
        return false;
    };
    let mut columns = names.kinds.iter().zip(&row.kinds);
    names.could_be_header()
        && names.width() == row.width()
        && !names.fields[0].trim_end().ends_with(':')
        && columns.any(|(name, value)| *name == FieldKind::Text && value.is_typed())
}
