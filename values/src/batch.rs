//! Rows, a few hundred at a time, column by column.

use super::{Arena, Value};

/// Some consecutive rows. It may have rows and no columns, as the input of a bare `count` has.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    rows: usize,
    columns: &'a [&'a [Value<'a>]],
}

impl<'a> Batch<'a> {
    /// The size to aim for: a batch's columns then stay in the nearest caches.
    pub const ROWS: usize = 512;

    /// A batch of the first `rows` values of each column.
    ///
    /// # Panics
    /// If a column is shorter than that.
    #[inline]
    pub fn new<I>(arena: &'a Arena, rows: usize, columns: I) -> Self
    where
        I: IntoIterator<Item = &'a [Value<'a>], IntoIter: ExactSizeIterator>,
    {
        Self { rows, columns: arena.alloc_slice_fill_iter(columns.into_iter().map(|column| &column[..rows])) }
    }

    /// A batch from values that lie row after row, `width` to a row.
    pub fn from_rows(arena: &'a Arena, rows: usize, width: usize, values: &[Value<'a>]) -> Self {
        let column = |c| &*arena.alloc_slice_fill_with(rows, |row| values[row * width + c]);
        Self::new(arena, rows, (0..width).map(column))
    }

    /// How many rows there are.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns, each exactly [`rows`](Self::rows) long.
    #[inline]
    pub fn columns(&self) -> &'a [&'a [Value<'a>]] {
        self.columns
    }

    /// The values of one row.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Value<'a>> + use<'a> {
        self.columns.iter().map(move |column| column[row])
    }
}
