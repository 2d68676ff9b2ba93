//! Rows as a reducer gets them.

use super::{RowBuffer, Shape};
use mrql_values::{Arena, Array, Batch};
use std::ops::Range;

/// Some rows, group after group. A column is gathered only when it is asked for.
///
/// Columns are numbered through the keys, the order and the values of the shape.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub(crate) buffer: &'a RowBuffer,
    /// Their places in the buffer.
    pub(crate) places: &'a [u32],
    /// For each, whether it is the first of its group.
    pub starts: &'a [bool],
}

impl<'a> Rows<'a> {
    /// How many there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// One column.
    pub fn column(&self, column: usize, arena: &'a Arena) -> Array<'a> {
        self.buffer.columns[column].gather(self.places, arena)
    }

    /// Some columns.
    pub fn columns(&self, columns: &[usize], arena: &'a Arena) -> Batch<'a> {
        let arrays = columns.iter().map(|column| self.column(*column, arena));
        Batch::new(arena, self.count(), arrays)
    }

    /// The [payload](super::Extras::payloads) of one row; empty if it has none.
    pub fn payload(&self, row: usize) -> &'a [u8] {
        let column = self.buffer.payloads();
        let span = column.words.get(self.places[row] as usize);
        span.map_or(&[], |span| column.heap.get(*span))
    }

    /// The [spread](super::Extras::spreads) of one row, if it has one and has not been routed.
    pub fn spread(&self, row: usize) -> Option<u64> {
        let (column, place) = (self.buffer.spreads(), self.places[row]);
        (!column.is_null(place)).then(|| column.words[place as usize])
    }

    /// Replaces `bytes` by the key of one row, as statistics name it.
    pub fn write_key(&self, row: usize, bytes: &mut Vec<u8>) {
        self.buffer
            .write_key(&self.buffer.keys, self.places[row], bytes);
    }

    /// A stretch of them.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            buffer: self.buffer,
            places: &self.places[rows.clone()],
            starts: &self.starts[rows],
        }
    }

    /// All of them, at most so many at a time.
    pub fn chunks(self, most: usize) -> impl Iterator<Item = Self> {
        let starts = (0..self.count()).step_by(most);
        starts.map(move |start| self.slice(start..self.count().min(start.saturating_add(most))))
    }

    /// All of them, one group at a time. The first and the last may be only a part of one.
    pub fn groups(self) -> impl Iterator<Item = Self> {
        let mut end = 0;
        self.starts.chunk_by(|_, starts| !starts).map(move |group| {
            end += group.len();
            self.slice(end - group.len()..end)
        })
    }

    /// Those in `selection`, each with its own flag of `starts`.
    pub fn select(&self, selection: &[u32], arena: &'a Arena) -> Self {
        let rows = || selection.iter().map(|row| *row as usize);
        Self {
            buffer: self.buffer,
            places: arena.alloc_slice_fill_iter(rows().map(|row| self.places[row])),
            starts: arena.alloc_slice_fill_iter(rows().map(|row| self.starts[row])),
        }
    }
}

/// Reads blocks one at a time, and leaves their rows as they are.
pub struct BlockReader {
    buffer: RowBuffer,
    places: Vec<u32>,
    starts: Vec<bool>,
}

impl BlockReader {
    /// A reader of blocks of this shape.
    pub fn new(shape: &Shape) -> Self {
        Self {
            buffer: RowBuffer::new(shape),
            places: Vec::new(),
            starts: Vec::new(),
        }
    }

    /// The rows of `block`, none of which is said to start a group.
    ///
    /// # Panics
    /// If it is not a block of its shape.
    pub fn read(&mut self, block: &[u8]) -> Rows<'_> {
        self.buffer.clear();
        self.buffer.append_block(block);
        let count = self.buffer.rows;
        self.places.extend(self.places.len() as u32..count as u32);
        self.starts.resize(count, false);
        Rows {
            buffer: &self.buffer,
            places: &self.places[..count],
            starts: &self.starts,
        }
    }
}
