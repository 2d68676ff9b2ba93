//! One record taken apart, for the decisions about what is a row and what is not.

use super::dialect::Dialect;
use mrql_schema::typing::{FieldKind, Spelling};
use std::ops::Deref;

/// The words that mark a row of totals.
const TOTAL_WORDS: [&str; 7] = [
    "total", "totals", "totale", "totaal", "sum", "summe", "gesamt",
];

/// Such a word counts in so many fields.
const LABEL_FIELDS: usize = 3;

pub(super) struct Record {
    pub start: usize,
    pub next: usize,
    pub fields: Vec<String>,
    pub kinds: Vec<FieldKind>,
    pub flaw: Option<&'static str>,
}

impl Record {
    /// The record at `start` of `text`.
    pub fn read(text: &str, start: usize, dialect: Dialect, spelling: &Spelling) -> Self {
        let mut fields = Vec::new();
        let shape = dialect.split(text, start, |_, field| fields.push(field.into_owned()));
        Self {
            start,
            next: shape.next,
            kinds: fields.iter().map(|field| spelling.kind(field)).collect(),
            fields,
            flaw: shape.flaw,
        }
    }

    pub fn width(&self) -> usize {
        self.fields.len()
    }

    /// The fields that are not empty, without the spaces around them.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        let trimmed = self.fields.iter().map(|field| field.trim());
        trimmed.filter(|field| !field.is_empty())
    }

    pub fn has(&self, kind: FieldKind) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether it has several fields of text, and no number or date.
    pub fn could_be_header(&self) -> bool {
        let texts = self.kinds.iter().filter(|kind| **kind == FieldKind::Text);
        texts.count() >= 2 && !self.kinds.iter().any(|kind| kind.is_typed())
    }

    pub fn says_total(&self) -> bool {
        says_total(self.filled())
    }

    /// Whether some field is not of the kind that `columns` has for it.
    pub fn goes_against(&self, columns: &[FieldKind]) -> bool {
        let mut pairs = self.kinds.iter().zip(columns);
        pairs.any(|(kind, column)| column.is_typed() && *kind != FieldKind::Null && kind != column)
    }
}

/// One of the first records of a file that are not empty.
pub(super) struct SniffedRecord {
    pub record: Record,
    pub follows_empty: bool,
}

impl Deref for SniffedRecord {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

/// Whether `records` start with three that each fill as many fields, and at least three, as no prose does.
pub(super) fn is_text_table<'r>(records: impl Iterator<Item = &'r Record>) -> bool {
    let records = Vec::from_iter(records.take(3));
    let [names, _, _] = records[..] else {
        return false;
    };
    let width = names.filled().count();
    width >= 3 && names.could_be_header() && records.iter().all(|it| it.filled().count() == width)
}

/// Whether one of the first `fields` that are not empty has a word such as "Total".
pub(super) fn says_total<'f>(fields: impl Iterator<Item = &'f str>) -> bool {
    fields
        .filter(|field| !field.trim().is_empty())
        .take(LABEL_FIELDS)
        .flat_map(|field| field.split(|character: char| !character.is_alphabetic()))
        .any(|word| TOTAL_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it)))
}

/// Whether a line is empty or white space.
pub(super) fn is_blank(line: &[u8], delimiter: u8) -> bool {
    line.iter()
        .all(|&byte| byte.is_ascii_whitespace() && byte != delimiter)
}

/// Whether a line is blank, or has only delimiters, as a spreadsheet saves an empty row.
pub(super) fn is_empty(line: &[u8], delimiter: u8) -> bool {
    line.iter()
        .all(|&byte| byte.is_ascii_whitespace() || byte == delimiter)
}
