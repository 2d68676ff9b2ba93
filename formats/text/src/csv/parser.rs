//! Turns delimited records into rows: a batch at a time where they are regular, and else one by one.

use super::dialect::{Dialect, Quoting};
use super::head::Head;
use super::index::Fill;
use super::options::PAD;
use super::record::{is_blank, is_empty};
use super::repeats::HeaderRow;
use super::tail::{SECOND_TABLE, Tail, Trailer};
use mrql_input::options::Options;
use mrql_input::{GUARD, Parser, Reason, Rows, Scan, keep, line_at, lines_from_end, unguarded};
use mrql_storage::InputFile;
use mrql_values::{Level, Value};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct CsvParser {
    options: Options,
    pads: bool,
    /// What the options say, and what the current file adds to that.
    declared: Dialect,
    dialect: Dialect,
    level: Option<Level>,
    by_name: HashMap<String, usize>,
    header: Arc<Head>,
    header_rows: Vec<HeaderRow>,
    /// For each column of the current file, its slot if it is asked for.
    slots: Vec<Option<usize>>,
    /// What the current chunk has after the file's last row.
    trailers: Vec<Trailer>,
    has_long_fields: bool,
}

impl CsvParser {
    pub fn new(scan: &Scan, quoting: Quoting) -> Self {
        let by_name = scan
            .fields
            .iter()
            .zip(scan.first_slots())
            .map(|(field, slot)| (field.column.clone(), slot));
        let dialect = Dialect::new(&scan.options, quoting);
        Self {
            options: scan.options.clone(),
            pads: PAD.of(&scan.options).unwrap_or(false),
            declared: dialect,
            dialect,
            level: scan.level,
            by_name: by_name.collect(),
            header: Arc::default(),
            header_rows: Vec::new(),
            slots: Vec::new(),
            trailers: Vec::new(),
            has_long_fields: false,
        }
    }

    fn tail(&self) -> Tail<'_> {
        Tail {
            dialect: self.dialect,
            header: &self.header,
            options: &self.options,
        }
    }

    /// How many fields a row has.
    fn width(&self) -> usize {
        self.header.open_width.unwrap_or(self.slots.len()).max(1)
    }

    fn take_batch(&mut self, rows: &mut Rows<'_>) {
        let start = rows.at;
        let before = lines_from_end(&rows.text.as_bytes()[..start]).next();
        let mut follows_empty =
            before.is_some_and(|(_, line)| is_empty(line, self.dialect.delimiter));
        let fill = Fill {
            rows,
            dialect: self.dialect,
            width: self.width(),
            slots: &self.slots,
            header_rows: &self.header_rows,
            has_long_fields: &mut self.has_long_fields,
        };
        let filled = match self.level {
            Some(level) if !follows_empty => level.run(fill),
            _ => None,
        };
        let may_have_guard = match filled {
            Some(filled) => filled.may_have_guard,
            None => {
                while rows.wants_more() {
                    if self.take_empty(rows) {
                        follows_empty = true;
                    } else if !(std::mem::take(&mut follows_empty) && self.take_table(rows)) {
                        self.take_record(rows, self.dialect);
                    }
                }
                rows.text[start..rows.at].contains(char::from(GUARD))
            }
        };
        if may_have_guard && self.header.is_guarded {
            self.take_guards_off(rows);
        }
    }

    /// Takes the next line if it is blank, or a row of nulls, and says whether it is.
    fn take_empty(&self, rows: &mut Rows<'_>) -> bool {
        let delimiter = self.dialect.delimiter;
        let first = rows.text.as_bytes()[rows.at];
        if first != delimiter && !first.is_ascii_whitespace() {
            return false;
        }
        let (line, next) = line_at(rows.text, rows.at);
        if is_blank(line.as_bytes(), delimiter) {
            rows.at = next;
        } else if is_empty(line.as_bytes(), delimiter) {
            rows.close(next, Ok(()));
        }
        rows.at == next
    }

    /// Takes the next record as a bad row if another table starts with it, and says whether one does.
    fn take_table(&self, rows: &mut Rows<'_>) -> bool {
        let is_repeat = |header: &HeaderRow| header.is_at(rows.text, rows.at, self.dialect);
        let is_table = self.tail().is_second_table(rows.text, rows.at)
            && !self.header_rows.iter().any(is_repeat);
        if is_table {
            let next = self.dialect.split(rows.text, rows.at, |_, _| {}).next;
            rows.close(next, Err(SECOND_TABLE.into()));
        }
        is_table
    }

    fn take_record(&self, rows: &mut Rows<'_>, dialect: Dialect) {
        let text = rows.text;
        let mut has_surplus = false;
        let mut may_be_header = false;
        let shape = dialect.split(text, rows.at, |place, field| {
            if place == 0 {
                may_be_header = self.header_rows.iter().any(|header| header.has(0, &field));
            }
            match self.slots.get(place) {
                Some(Some(slot)) => rows.set(*slot, Value::text(keep(field, rows.arena))),
                Some(None) => {}
                None => has_surplus |= !field.is_empty(),
            }
        });
        let is_repeat = |header: &HeaderRow| header.is_at(text, rows.at, self.dialect);
        if may_be_header && self.header_rows.iter().any(is_repeat) {
            return rows.leave_out(shape.next, "the header again");
        }
        if !shape.is_row_of(self.width())
            && let Some(escaped) = dialect.mending(text, rows.at, self.width())
        {
            return self.take_record(rows, escaped);
        }
        let outcome = match shape.flaw {
            Some(flaw) => Err(flaw.into()),
            None if shape.width == self.slots.len() => Ok(()),
            None if has_surplus && self.header.open_width.is_none() => {
                Err(self.wrong_width(shape.width, ""))
            }
            None if !self.pads && text[rows.at..shape.next].trim() == "```" => Err(
                "this is the fence of a Markdown block; remove the lines around the table".into(),
            ),
            None => self.check_width(shape.width),
        };
        rows.close(shape.next, outcome);
    }

    /// Whether a record of another width than the header is a row, given that no value would be lost.
    fn check_width(&self, width: usize) -> Result<(), Reason> {
        if self.pads {
            Ok(())
        } else if width < self.slots.len() {
            Err(self.wrong_width(width, " (`pad: true` fills short rows with null)"))
        } else if self.header.open_width.is_none() {
            Err(self.wrong_width(width, " (`pad: true` ignores empty ones at the end)"))
        } else {
            Ok(())
        }
    }

    fn wrong_width(&self, width: usize, advice: &str) -> Reason {
        format!(
            "expected {} fields, found {width}{advice}",
            self.slots.len()
        )
        .into()
    }

    fn take_trailers(&self, rows: &mut Rows<'_>) {
        for Trailer { bytes, verdict } in &self.trailers {
            rows.at = bytes.start;
            match verdict {
                Ok(what) => rows.leave_out(bytes.end, what),
                Err(reason) => rows.close(bytes.end, Err(reason.clone())),
            }
        }
        rows.at = rows.text.len();
    }

    fn take_guards_off(&self, rows: &mut Rows<'_>) {
        for &slot in self.slots.iter().flatten() {
            if rows
                .spans(slot)
                .is_some_and(|spans| !spans.any_starts_with(GUARD))
            {
                continue;
            }
            rows.cut_out(slot);
            for value in rows.column_mut(slot) {
                if !value.is_null() {
                    *value = Value::text(unguarded(value.as_str()));
                }
            }
        }
    }
}

impl Parser for CsvParser {
    fn enter(&mut self, file: &InputFile) {
        self.trailers.clear();
        let Some(header) = file.notes.get::<Head>() else {
            return;
        };
        if std::ptr::eq(header, &*self.header) {
            return;
        }
        self.header = file.notes.share().unwrap_or_default();
        self.dialect = self.declared.of(file);
        self.header_rows = HeaderRow::all(header, self.dialect);
        let slot = |name| self.by_name.get(name).copied();
        self.slots = header.shared.names.iter().map(slot).collect();
    }

    fn expect_end(&mut self, text: &str, file: &InputFile) {
        self.trailers = self.tail().trailers(text, file);
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        let text = rows.text;
        let end = self
            .trailers
            .first()
            .map_or(text.len(), |it| it.bytes.start);
        if rows.at < end {
            rows.text = &text[..end];
            self.take_batch(rows);
            rows.text = text;
        } else {
            self.take_trailers(rows);
        }
    }
}
