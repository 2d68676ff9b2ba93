//! What the first records of a table are: a header or data, rows of units, and rows.

use super::record::{Record, SniffedRecord, is_text_table};
use crate::record_layout::starts_with_date_and_time;
use mrql_schema::typing::FieldKind;
use std::ops::RangeInclusive;

const YEARS: RangeInclusive<u64> = 1800..=2100;
/// How many rows of units, or of further names, a header may have under it.
const MOST_UNIT_ROWS: usize = 4;

/// What the first record is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstRecord {
    Header,
    Data,
    /// It could be either.
    Unclear,
}

/// The first rows of a table, up to a blank line.
pub(super) struct FirstRows<'r> {
    rows: Vec<&'r Record>,
    width: usize,
    /// Whether every row has a blank line before it, so that such a line sets nothing apart.
    is_double_spaced: bool,
}

impl<'r> FirstRows<'r> {
    /// Those of `records` that have `width` fields, and do not repeat one of `above`.
    pub fn new(records: &'r [SniffedRecord], above: &[SniffedRecord], width: usize) -> Self {
        let is_double_spaced =
            records.len() > 1 && records.iter().all(|record| record.follows_empty);
        let mut rows = Vec::new();
        for record in records {
            if record.follows_empty && !rows.is_empty() && !is_double_spaced {
                break;
            }
            if record.width() == width && !above.iter().any(|it| repeats(record, it)) {
                rows.push(&record.record);
            }
        }
        if rows.len() > 1 {
            rows.pop_if(|last| last.says_total());
        }
        Self {
            rows,
            width,
            is_double_spaced,
        }
    }

    /// The values in a column, of those that are surely rows: the last of several may be one of totals.
    pub fn values(&self, place: usize) -> Vec<String> {
        let rows = self.rows.iter().take(self.rows.len().max(2) - 1);
        let rows = rows.filter(|row| row.flaw.is_none());
        rows.map(|row| row.fields[place].clone()).collect()
    }

    /// The kinds of the values in a column, without its nulls.
    fn column(&self, place: usize) -> impl Iterator<Item = FieldKind> {
        let kinds = self.rows.iter().map(move |row| row.kinds[place]);
        kinds.filter(|kind| *kind != FieldKind::Null)
    }

    /// The kind that at least half of a column's values have, which a stray word does not change.
    fn usual_kind(&self, place: usize) -> FieldKind {
        let values = self.column(place).count();
        let is_usual = |kind: &FieldKind| {
            2 * self.column(place).filter(|other| other == kind).count() >= values
        };
        let mut typed = [FieldKind::Number, FieldKind::Date].into_iter();
        match values {
            0 => FieldKind::Null,
            _ => typed.find(is_usual).unwrap_or(FieldKind::Text),
        }
    }

    /// For each column, the kind that all its values have, or else text.
    pub fn kinds(&self) -> Vec<FieldKind> {
        let kind = |place| {
            let kind = self.column(place).next().unwrap_or(FieldKind::Text);
            if self.column(place).all(|other| other == kind) && !self.is_double_spaced {
                kind
            } else {
                FieldKind::Text
            }
        };
        let width = if self.rows.is_empty() { 0 } else { self.width };
        (0..width).map(kind).collect()
    }

    /// The first column of text or dates, or else the very first, in which no row but the last is empty.
    pub fn label(&self) -> Option<usize> {
        let (_, others) = self.rows.split_last()?;
        let is_full = |place: &usize| {
            let mut fields = others.iter().map(|row| row.fields[*place].trim());
            fields.all(|field| !field.is_empty())
        };
        let is_label =
            |place: &usize| matches!(self.usual_kind(*place), FieldKind::Text | FieldKind::Date);
        (0..self.width).filter(is_label).chain([0]).find(is_full)
    }

    /// What `first`, which stands above these rows, is.
    pub fn judge(&self, first: &Record) -> FirstRecord {
        if starts_with_date_and_time(first.fields[0].trim()) {
            return FirstRecord::Data;
        }
        // The fields that are of the same kind as the values under them.
        let mut alike = Vec::new();
        for (place, &kind) in first.kinds.iter().enumerate() {
            let below = if self.rows.is_empty() {
                kind
            } else {
                self.usual_kind(place)
            };
            if below.is_typed() && kind == below {
                alike.push(place);
            } else if below.is_typed() && kind != FieldKind::Null {
                return FirstRecord::Header;
            }
        }
        if alike.iter().all(|&place| is_year(&first.fields[place])) {
            let has_years = |&place: &usize| {
                !self.rows.is_empty() && self.rows.iter().all(|row| is_year(&row.fields[place]))
            };
            return if alike.iter().any(has_years) {
                FirstRecord::Unclear
            } else {
                FirstRecord::Header
            };
        }
        if ascend_as_names(first) {
            FirstRecord::Unclear
        } else {
            FirstRecord::Data
        }
    }

    /// The header of a later block of `records` that has numbers or dates where these rows have only text.
    pub fn later_table<'s>(&self, records: &'s [SniffedRecord]) -> Option<&'s Record> {
        let has_only_text = |place: usize| {
            place < self.width
                && self
                    .rows
                    .iter()
                    .all(|row| row.kinds[place] == FieldKind::Text)
        };
        let mut later = blocks(records).skip(1);
        let table = later.find(|block| typed_columns(block).any(has_only_text))?;
        Some(&table[0])
    }

    /// A row that is all text and has half of the names of `header`: that of another table.
    pub fn other_header(&self, header: &Record) -> Option<&'r Record> {
        let is_name = |field: &&str| header.filled().any(|name| name.eq_ignore_ascii_case(field));
        let has_numbers = || (0..self.width).any(|place| self.usual_kind(place).is_typed());
        self.rows.iter().copied().find(|row| {
            row.could_be_header()
                && has_numbers()
                && 2 * row.filled().filter(is_name).count() >= self.width
                && (0..self.width).any(|place| {
                    row.kinds[place] == FieldKind::Text && self.usual_kind(place).is_typed()
                })
        })
    }
}

/// The runs of `records` that empty lines set apart, each without the single cells that it starts with.
fn blocks(records: &[SniffedRecord]) -> impl Iterator<Item = &[SniffedRecord]> {
    records
        .chunk_by(|_, next| !next.follows_empty)
        .map(|block| {
            let captions = block
                .iter()
                .take_while(|record| record.filled().count() < 2);
            &block[captions.count()..]
        })
}

/// The columns of `block` that have a name above only numbers or dates. Two pairs of a label and a value have none.
fn typed_columns(block: &[SniffedRecord]) -> impl Iterator<Item = usize> {
    let is_table = match block {
        [names, rows @ ..] if !rows.is_empty() => {
            names.could_be_header()
                && !names.fields[0].trim_end().ends_with(':')
                && rows.iter().all(|row| row.width() == names.width())
                && (rows.len() > 1 || names.filled().count() > 2)
        }
        _ => false,
    };
    let width = if is_table { block[0].width() } else { 0 };
    (0..width).filter(|&place| {
        block[0].kinds[place] == FieldKind::Text
            && block[1..].iter().all(|row| row.kinds[place].is_typed())
    })
}

/// Whether the lines that were taken for a title hold a table.
pub(super) fn has_table(title: &[SniffedRecord]) -> bool {
    blocks(title).any(|block| {
        let is_comment = block.iter().any(|record| record.fields[0].starts_with('#'));
        !is_comment
            && (typed_columns(block).next().is_some()
                || is_text_table(block.iter().map(|it| &it.record)))
    })
}

fn repeats(record: &Record, header: &Record) -> bool {
    let plain = |field: &str| field.trim_matches(['\u{feff}', '"']).to_ascii_lowercase();
    record.filled().map(plain).eq(header.filled().map(plain))
}

fn whole_number(field: &str) -> Option<u64> {
    field.trim().parse().ok()
}

fn is_year(field: &str) -> bool {
    whole_number(field).is_some_and(|number| YEARS.contains(&number))
}

/// Whether its numbers are whole, stand side by side and ascend, as the names of a pivot's columns do.
fn ascend_as_names(record: &Record) -> bool {
    let places = (0..record.width()).filter(|&place| record.kinds[place].is_typed());
    let numbers: Option<Vec<_>> = places
        .map(|place| Some((place, whole_number(&record.fields[place])?)))
        .collect();
    numbers.is_some_and(|numbers| {
        numbers.len() >= 2
            && numbers.is_sorted_by(|left, right| left.0 + 1 == right.0 && left.1 < right.1)
    })
}

/// How many of the records under the header, which is the first of `records`, hold units or further names.
pub(super) fn unit_rows(records: &[SniffedRecord], width: usize) -> usize {
    let has_no_number = |record: &&SniffedRecord| {
        record.width() == width && !record.has(FieldKind::Number) && !repeats(record, &records[0])
    };
    let under_header = records[1..].iter().take(MOST_UNIT_ROWS);
    let candidates = under_header.take_while(has_no_number).count();
    let (above, below) = records.split_at(1 + candidates);
    let rows = FirstRows::new(below, above, width);
    let numeric =
        Vec::from_iter((0..width).filter(|&place| rows.usual_kind(place) == FieldKind::Number));
    // A dash, or a word that later rows have too, stands for a missing number.
    let is_unit = |record: &Record, place: usize| {
        let field = &record.fields[place];
        record.kinds[place] == FieldKind::Text
            && !field
                .trim_matches([' ', '-', '–', '—', '?', '.'])
                .is_empty()
            && rows.rows.iter().all(|row| row.fields[place] != *field)
    };
    let has_units = |record: &&SniffedRecord| {
        numeric.len() >= 2
            && !record.has(FieldKind::Date)
            && numeric.iter().any(|&place| is_unit(record, place))
    };
    above[1..].iter().take_while(has_units).count()
}

/// Whether the first of `records` only names groups of columns, above a row that names each column.
pub(super) fn starts_with_groups(records: &[SniffedRecord]) -> bool {
    let [groups, names, ..] = records else {
        return false;
    };
    groups.could_be_header()
        && groups.fields[1..]
            .iter()
            .any(|field| field.trim().is_empty())
        && names.kinds.iter().all(|kind| *kind == FieldKind::Text)
        && unit_rows(records, groups.width()) > 0
}
