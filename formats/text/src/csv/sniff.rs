//! What the first lines of a table say of its delimiter, and of where its header is.

use super::dialect::{Dialect, Quoting};
use super::options::{COLUMNS, DELIMITER, ESCAPE, HEADER, SKIP};
use super::record::{Record, SniffedRecord, is_empty};
use super::top;
use jiff::tz::TimeZone;
use mrql_input::options::Options;
use mrql_schema::typing::FieldKind;
use mrql_values::text::moment::clock_seconds;
use mrql_values::text::parse_time;

/// Where two fit equally well the earlier wins: commas are common inside fields, and tabs are not.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// How many records are looked at.
pub(super) const RECORDS: usize = 40;

/// The start of a table, read in one dialect.
pub(super) struct Outline {
    pub dialect: Dialect,
    /// The records above the header.
    pub title: Vec<SniffedRecord>,
    /// From the header on.
    pub records: Vec<SniffedRecord>,
}

impl Outline {
    /// The outline of `text` from `at` on, with the delimiter that fits best if there is a choice.
    pub fn best(text: &str, at: usize, dialect: Dialect, options: &Options) -> Self {
        let outline = |delimiter| {
            let dialect = Dialect {
                delimiter,
                ..dialect
            };
            Self::with_delimiter(text, at, dialect, options)
        };
        let choices = if DELIMITER.of(options).is_some() || dialect.is_loose() {
            &[][..]
        } else {
            &DELIMITERS
        };
        let tables = choices
            .iter()
            .rev()
            .filter(|delimiter| text.as_bytes().contains(delimiter))
            .map(|&delimiter| outline(delimiter))
            .filter(|outline| outline.width() > 1);
        tables
            .max_by_key(Self::fitting)
            .unwrap_or_else(|| outline(dialect.delimiter))
    }

    /// The outline with the spaces and the escapes that the text turns out to have.
    fn with_delimiter(text: &str, at: usize, mut dialect: Dialect, options: &Options) -> Self {
        let mut outline = Self::new(text, at, dialect, options);
        if let (Some(first), Some(last)) = (outline.records.first(), outline.records.last())
            && is_spaced(&text[first.start..last.next], dialect)
        {
            dialect.is_spaced = true;
            outline = Self::new(text, at, dialect, options);
        }
        let escaped = dialect.with_backslash_escapes();
        let regular = |dialect| count_regular(text, at, dialect, outline.width());
        if ESCAPE.of(options).is_none()
            && text.contains("\\\"")
            && regular(escaped) > regular(dialect)
        {
            outline = Self::new(text, at, escaped, options);
        }
        outline
    }

    fn new(text: &str, at: usize, dialect: Dialect, options: &Options) -> Self {
        let may_have_title = SKIP.of(options).is_none()
            && COLUMNS.of(options).is_none()
            && HEADER.of(options) != Some(false);
        let mut title = records(text, at, dialect, options);
        let length = if may_have_title {
            title_length(&title)
        } else {
            0
        };
        let has_groups = may_have_title && top::starts_with_groups(&title[length..]);
        Self {
            dialect,
            records: title.split_off(length + usize::from(has_groups)),
            title,
        }
    }

    /// How many columns the first record has. An empty last name is none if no row has a field under it.
    pub fn width(&self) -> usize {
        let Some((first, rows)) = self.records.split_first() else {
            return 0;
        };
        let width = first.width();
        let rows = || rows.iter().filter(|row| row.fields != first.fields);
        let has_spare_delimiter = width > 1
            && first.fields[width - 1].trim().is_empty()
            && rows().any(|row| row.width() == width - 1)
            && rows().all(|row| row.width() != width);
        width - usize::from(has_spare_delimiter)
    }

    fn fitting(&self) -> usize {
        let width = self.width();
        let fits = |(place, record): &(usize, &SniffedRecord)| {
            record.flaw.is_none() && (*place == 0 || record.width() == width)
        };
        self.records.iter().enumerate().filter(fits).count()
    }
}

fn records(text: &str, mut at: usize, dialect: Dialect, options: &Options) -> Vec<SniffedRecord> {
    let mut records = Vec::new();
    let mut follows_empty = false;
    while at < text.len() && records.len() < RECORDS {
        let record = Record::read(text, at, dialect, &options.spelling);
        let is_gap = is_empty(&text.as_bytes()[at..record.next], dialect.delimiter);
        at = record.next;
        if !is_gap {
            records.push(SniffedRecord {
                record,
                follows_empty,
            });
        }
        follows_empty = is_gap;
    }
    records
}

/// How many records from `at` on have `width` fields and no flaw.
fn count_regular(text: &str, mut at: usize, dialect: Dialect, width: usize) -> usize {
    let mut count = 0;
    while at < text.len() {
        let shape = dialect.split(text, at, |_, _| {});
        count += usize::from(shape.is_row_of(width));
        at = shape.next;
    }
    count
}

/// Whether the first line has a space after a delimiter, and no line has a bare value directly after one.
fn is_spaced(text: &str, dialect: Dialect) -> bool {
    let mut is_quoted = false;
    let mut has_space = false;
    for pair in text.as_bytes().windows(2) {
        is_quoted ^= Some(pair[0]) == dialect.quote;
        match *pair {
            _ if is_quoted => {}
            [b'\n', _] if !has_space => return false,
            [byte, _] if byte != dialect.delimiter => {}
            [_, b' '] => has_space = true,
            [_, b'\r' | b'\n'] => {}
            [_, next] if next == dialect.delimiter || Some(next) == dialect.quote => {}
            _ => return false,
        }
    }
    has_space && dialect.delimiter != b' '
}

/// How many records stand above the header: single cells, comments, or a block that a blank line sets apart.
fn title_length(records: &[SniffedRecord]) -> usize {
    let as_wide = |width: usize| {
        records
            .iter()
            .filter(|record| record.fields.len() == width)
            .count()
    };
    let width = records
        .iter()
        .map(|record| record.fields.len())
        .max_by_key(|&width| (as_wide(width), width))
        .unwrap_or(0);
    let is_set_apart = |at: usize| records.get(at + 1).is_some_and(|next| next.follows_empty);
    let is_full = |&at: &usize| {
        let record = &records[at];
        let filled = record.filled().count();
        let has_spare_delimiter = record.width() == width + 1 && filled == width;
        (record.width() == width || has_spare_delimiter && record.fields[width].is_empty())
            && filled >= 2
            && (2 * filled > width || !is_set_apart(at))
    };
    let Some(header) = (0..records.len().saturating_sub(1)).find(is_full) else {
        return 0;
    };
    let is_caption = |record: &SniffedRecord| {
        record.fields.first().is_some_and(|first| {
            let first = first.trim();
            first.starts_with('#') || (record.filled().count() == 1 && !first.is_empty())
        })
    };
    let block = (0..header)
        .rfind(|&at| is_set_apart(at))
        .map_or(0, |at| at + 1);
    let names = &records[header];
    // Years make fine names, but a full row with numbers directly under a sparse one is more likely data.
    let may_have_numbers = block > 0 || records[0].fields.len() != width;
    let has_names =
        names.kinds[0] != FieldKind::Number && (!names.has(FieldKind::Number) || may_have_numbers);
    if has_names && records[block..header].iter().all(is_caption) {
        header
    } else {
        0
    }
}

/// The delimiter that a spreadsheet names in a first line such as `sep=;`.
pub(super) fn named_delimiter(line: &str) -> Option<u8> {
    match line.trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', delimiter] => Some(*delimiter),
        _ => None,
    }
}

/// Whether lines end with a bare carriage return, as on the classic Mac.
pub(super) fn ends_lines_with_cr(text: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'\r') > 2 * count(b'\n') && memchr::memmem::find(text, b"\r\n").is_none()
}

/// The delimiter, if most of `head` is a table of several columns.
pub(super) fn delimiter_of_table(head: &str) -> Option<u8> {
    let options = Options::default();
    let head = if ends_lines_with_cr(head.as_bytes()) {
        &head.replace('\r', "\n")
    } else {
        head
    };
    if let Some(delimiter) = head.lines().next().and_then(named_delimiter) {
        return Some(delimiter);
    }
    let outline = Outline::best(head, 0, Dialect::new(&options, Quoting::Strict), &options);
    let [first, second, ..] = outline.records.first()?.fields.as_slice() else {
        return None;
    };
    (!starts_log_line(first.trim(), second.trim()) && 2 * outline.fitting() > outline.records.len())
        .then_some(outline.dialect.delimiter)
}

/// Whether a line's first two fields are a time and a message, whose commas are only punctuation.
fn starts_log_line(first: &str, second: &str) -> bool {
    // As in `2024-03-02 10:00:00,123 INFO`.
    let is_time =
        first.contains(':') && parse_time(first.trim_start_matches('['), &TimeZone::UTC).is_some();
    let has_milliseconds =
        second.bytes().take_while(u8::is_ascii_digit).count() == 3 && second.contains(' ');
    let is_clock = |word: &str| {
        word.as_bytes().windows(8).any(|part| {
            part.first_chunk()
                .is_some_and(|part| clock_seconds(*part).is_some())
        })
    };
    // A time may end with a zone and a year, but with no third word.
    let has_message = first
        .split_whitespace()
        .skip_while(|word| !is_clock(word))
        .nth(3)
        .is_some();
    (is_time && has_milliseconds) || has_message
}
