//! Rows in memory, column by column, and their form as the bytes of a block.

mod block;
mod bytes;
mod column;
mod keys;
mod rows;

pub(crate) use block::BlockWriter;
pub(crate) use column::{ColumnBuffer, Form};
pub use keys::hash_rows;
pub(crate) use keys::key_hash;
pub use rows::{BlockReader, Rows};

use mrql_values::key::Direction;
use mrql_values::{Arena, Batch, Type};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The columns of the rows in a shuffle. A column of nothing but nulls costs nothing, so rows of several kinds can
/// share one shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// What rows are grouped and partitioned by.
    pub keys: Vec<Type>,
    /// What orders the rows of a group. Nulls come last.
    pub order: Vec<(Type, Direction)>,
    /// The other columns.
    pub values: Vec<Type>,
}

/// What rows may carry besides their columns.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// The hash that says which piece a row goes to, if its key is split by hash. Rows without one are spread evenly.
    pub spreads: Option<&'a [u64]>,
    /// Bytes that only the job understands.
    pub payloads: Option<&'a [&'a [u8]]>,
}

/// Consecutive rows from one part of the input. They last until the next run starts.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub part: u64,
    pub start: u32,
}

/// Some rows of one shape. It keeps its memory when it is cleared.
pub(crate) struct RowBuffer {
    /// The keys, the order, the values, the spread and the payload.
    pub columns: Vec<ColumnBuffer>,
    pub keys: Range<usize>,
    pub order: Range<usize>,
    pub rows: usize,
    /// Only a hint at the order of the input, and kept only if there is an order to sort by.
    pub runs: Vec<Run>,
    /// Where the texts of the last block started. It is kept for its memory.
    starts: Vec<u64>,
}

impl RowBuffer {
    pub fn new(shape: &Shape) -> Self {
        let keys = shape.keys.iter().map(|ty| (ty, Direction::Ascending));
        let sorted = keys.chain(shape.order.iter().map(|(ty, direction)| (ty, *direction)));
        let columns = sorted
            .map(|(ty, direction)| ColumnBuffer::new(ty, Some(direction)))
            .chain(shape.values.iter().map(|ty| ColumnBuffer::new(ty, None)))
            .chain([
                ColumnBuffer::new(&Type::Int, None),
                ColumnBuffer::payloads(),
            ]);
        Self {
            columns: columns.collect(),
            keys: 0..shape.keys.len(),
            order: shape.keys.len()..shape.keys.len() + shape.order.len(),
            rows: 0,
            runs: Vec::new(),
            starts: Vec::new(),
        }
    }

    /// How many columns its shape has.
    pub fn width(&self) -> usize {
        self.columns.len() - 2
    }

    pub fn spreads(&self) -> &ColumnBuffer {
        &self.columns[self.width()]
    }

    pub fn payloads(&self) -> &ColumnBuffer {
        &self.columns[self.width() + 1]
    }

    /// Drops the spreads, once they have served.
    pub fn clear_spreads(&mut self) {
        let at = self.width();
        self.columns[at].clear();
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().for_each(ColumnBuffer::clear);
        self.runs.clear();
        self.rows = 0;
    }

    /// The size of what it holds.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(ColumnBuffer::bytes).sum()
    }

    /// Appends rows from this `part` of the input.
    pub fn append<'a>(&mut self, part: u64, rows: Batch<'a>, extras: Extras<'_>, arena: &'a Arena) {
        let (before, width) = (self.rows, self.width());
        assert_eq!(rows.columns().len(), width, "rows have their shape");
        self.start_run(part, before);
        for (column, array) in self.columns.iter_mut().zip(rows.columns()) {
            column.append(before, array, arena);
        }
        if let Some(spreads) = extras.spreads {
            self.columns[width].append_words(before, &spreads[..rows.rows()]);
        }
        if let Some(payloads) = extras.payloads {
            self.columns[width + 1].append_bytes(before, payloads[..rows.rows()].iter().copied());
        }
        self.end_rows(rows.rows());
    }

    fn start_run(&mut self, part: u64, start: usize) {
        if !self.order.is_empty() && self.runs.last().is_none_or(|run| run.part != part) {
            let start = start as u32;
            self.runs.push(Run { part, start });
        }
    }

    /// Counts so many new rows, which are null in the columns that have not been given them.
    fn end_rows(&mut self, count: usize) {
        self.rows += count;
        let present = self.columns.iter_mut().filter(|it| !it.is_absent());
        present.for_each(|column| column.pad(self.rows));
    }

    /// Moves the word of each row to its one of `places`, a column at a time, which keeps the writes in the cache.
    /// After that it can only be written as blocks, and cleared.
    pub fn move_words(&mut self, places: &[u32], spare: &mut Vec<u64>) {
        for column in self.columns.iter_mut().filter(|it| !it.is_absent()) {
            if column.words.iter().all(|word| *word == column.words[0]) {
                continue;
            }
            spare.resize(places.len(), 0);
            let moved = spare.as_mut_slice();
            for (word, place) in column.words.iter().zip(places) {
                moved[*place as usize] = *word;
            }
            std::mem::swap(&mut column.words, spare);
        }
    }

    /// Replaces `rows` by all its rows, in the order of the input as far as its runs tell.
    pub fn arrival_order(&self, rows: &mut Vec<u32>) {
        rows.clear();
        let ends = self.runs.iter().skip(1).map(|run| run.start);
        let mut runs = Vec::from_iter(self.runs.iter().zip(ends.chain([self.rows as u32])));
        runs.sort_by_key(|(run, _)| run.part);
        runs.iter()
            .for_each(|(run, end)| rows.extend(run.start..*end));
        if runs.is_empty() {
            rows.extend(0..self.rows as u32);
        }
    }

    /// Puts in `sizes` the bytes of text and payload in each row, if any has some, and gives the other bytes of a row.
    pub fn row_sizes(&self, sizes: &mut Vec<u64>) -> u64 {
        sizes.clear();
        let present = || self.columns.iter().filter(|it| !it.is_absent());
        for column in present().filter(|it| it.form != Form::Number) {
            sizes.resize(self.rows, 0);
            for (size, span) in sizes.iter_mut().zip(&column.words) {
                *size += bytes::length(*span) as u64;
            }
        }
        (present().count() * size_of::<u64>()) as u64
    }
}
