//! Checks whether a row holds the sums of those above it. That takes a second reading of the file, which only a last
//! row with the label of a total is worth.

use super::dialect::Dialect;
use super::head::Head;
use super::record::{Record, is_empty};
use super::repeats::HeaderRow;
use mrql_input::Reason;
use mrql_schema::Error;
use mrql_schema::typing::{FieldKind, amounts};
use mrql_storage::{Decoding, InputFile};
use std::io::Read;

const STEP_BYTES: u64 = 1 << 20;

/// Whether every number of `record` is the sum of the rows above it. `text`, which has the record, ends `file`.
pub(super) fn is_sum(
    record: &Record,
    text: &str,
    file: &InputFile,
    header: &Head,
    dialect: Dialect,
    decoding: &Decoding,
) -> Result<bool, Reason> {
    let mut sums = Sums::new(record, header, dialect);
    match sums.add_file(file, decoding, text.len() - record.start) {
        Ok(()) => Ok(sums.are_totals()),
        Err(Error::Spent(_)) => {
            sums.add(&text[..record.start]);
            if sums.lacks_label || sums.exceed_totals() {
                return Ok(false);
            }
            Err(
                "this may be a row of totals, and the pipe is too long to be read again to check that; \
                 save it to a file first"
                    .into(),
            )
        }
        Err(error) => Err(error.to_string().into()),
    }
}

/// The sum of a column under one decimal point.
#[derive(Clone, Copy)]
struct Sum {
    /// What the last row says.
    total: f64,
    value: f64,
    /// The sum without signs, which bounds the error of rounding.
    size: f64,
}

struct Sums {
    dialect: Dialect,
    headers: Vec<HeaderRow>,
    /// For each column in which the last row has a number: the sum with each decimal point that reads its values.
    columns: Vec<Option<[Option<Sum>; 2]>>,
    /// The column in which all rows must have a value, if the last is marked only by having none.
    label: Option<usize>,
    lacks_label: bool,
    rows: u64,
}

impl Sums {
    fn new(record: &Record, header: &Head, dialect: Dialect) -> Self {
        let start = |total| Sum {
            total,
            value: 0.0,
            size: 0.0,
        };
        let column = |(field, kind): (&String, &FieldKind)| {
            (*kind == FieldKind::Number).then(|| amounts(field).map(|total| total.map(start)))
        };
        Self {
            dialect,
            headers: HeaderRow::all(header, dialect),
            columns: record
                .fields
                .iter()
                .zip(&record.kinds)
                .map(column)
                .collect(),
            label: header.label.filter(|_| !record.says_total()),
            lacks_label: false,
            rows: 0,
        }
    }

    /// Adds the rows of `file`, but for those in its last `unwanted` bytes.
    fn add_file(
        &mut self,
        file: &InputFile,
        decoding: &Decoding,
        unwanted: usize,
    ) -> Result<(), Error> {
        let mut text = file.text(0..u64::MAX / 2, decoding)?;
        let mut buffer = Vec::new();
        while !self.lacks_label {
            let length = text.by_ref().take(STEP_BYTES).read_to_end(&mut buffer);
            if length.map_err(Error::reading(&file.name))? == 0 {
                break;
            }
            // The file may lack the line end that the chunk has been given.
            let wanted = &buffer[..buffer.len().saturating_sub(unwanted - 1)];
            let lines = memchr::memrchr(b'\n', wanted).map_or(0, |at| at + 1);
            let end = self.dialect.last_break(&wanted[..lines], 0);
            let end = end.unwrap_or(0);
            self.add(&String::from_utf8_lossy(&buffer[..end]));
            buffer.drain(..end);
        }
        Ok(())
    }

    fn add(&mut self, text: &str) {
        let dialect = self.dialect;
        let mut fields = Vec::new();
        let mut at = 0;
        while at < text.len() {
            fields.clear();
            let mut shape = dialect.split(text, at, |_, field| fields.push(field));
            if !shape.is_row_of(self.columns.len())
                && let Some(escaped) = dialect.mending(text, at, self.columns.len())
            {
                fields.clear();
                shape = escaped.split(text, at, |_, field| fields.push(field));
            }
            let line = &text.as_bytes()[at..shape.next];
            at = shape.next;
            let is_header = |header: &HeaderRow| {
                let mut places = fields.iter().enumerate();
                places.all(|(place, field)| header.has(place, field))
            };
            if is_empty(line, dialect.delimiter) || self.headers.iter().any(is_header) {
                continue;
            }
            self.rows += 1;
            let label = self.label.and_then(|place| fields.get(place));
            self.lacks_label |= label.is_some_and(|label| label.trim().is_empty());
            for (sums, field) in self.columns.iter_mut().zip(&fields) {
                if let Some(sums) = sums {
                    add_field(sums, field);
                }
            }
        }
    }

    fn are_totals(&self) -> bool {
        let is_total = |sum: &Sum| {
            (sum.value - sum.total).abs() <= sum.size * f64::EPSILON * (self.rows + 8) as f64
        };
        let mut columns = self.columns.iter().flatten();
        self.rows >= 2
            && !self.lacks_label
            && columns.all(|sums| sums.iter().flatten().any(is_total))
    }

    /// Whether some column has no negative number, and a sum above that of the last row already.
    fn exceed_totals(&self) -> bool {
        let exceeds = |sum: &Sum| sum.value == sum.size && sum.value > sum.total;
        let mut columns = self.columns.iter().flatten();
        columns.any(|sums| sums.iter().flatten().all(exceeds))
    }
}

/// Adds `field` under each decimal point. What is no number counts as nothing, as it does in a spreadsheet.
fn add_field(sums: &mut [Option<Sum>; 2], field: &str) {
    let values = amounts(field);
    if values == [None, None] {
        return;
    }
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = sum.zip(value).map(|(sum, value)| Sum {
            value: sum.value + value,
            size: sum.size + value.abs(),
            ..sum
        });
    }
}
