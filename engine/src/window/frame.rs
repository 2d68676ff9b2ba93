//! The rows that a window aggregates at one row, and what an aggregate must be able to do with them.

use crate::Error;
use mrql_values::{Arena, Array, Batch, Value, row};
use std::collections::VecDeque;

/// What a row in a frame takes besides its bytes, there and in its aggregate.
const ROW_OVERHEAD: usize = 96;
const USUAL_ROW_BYTES: usize = 32;

/// The rows of a frame, oldest first: each one's time, and its values.
#[derive(Default)]
pub struct WindowFrame {
    pub rows: VecDeque<(i64, Vec<u8>)>,
    pub bytes: usize,
}

impl WindowFrame {
    pub fn push<'a>(&mut self, point: i64, row: impl IntoIterator<Item = Value<'a>>) {
        let mut bytes = Vec::with_capacity(USUAL_ROW_BYTES);
        row::write_all(row, &mut bytes);
        self.bytes += bytes.len() + ROW_OVERHEAD;
        self.rows.push_back((point, bytes));
    }

    /// The time of the oldest row.
    pub fn oldest(&self) -> Option<i64> {
        self.rows.front().map(|(point, _)| *point)
    }

    pub fn pop(&mut self) {
        let oldest = self.rows.pop_front();
        self.bytes -= oldest.map_or(0, |(_, bytes)| bytes.len() + ROW_OVERHEAD);
    }
}

/// One aggregate over a frame that moves through batches. Their columns are its inputs, and then the time if it has one.
pub trait Moving {
    /// Takes in rows of the open group without giving their results.
    fn enter<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error>;
    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error>;
    fn bytes(&self) -> usize;
}

/// One aggregate over a frame that moves a row at a time.
pub trait Rolling {
    fn clear(&mut self);
    fn add<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<(), Error>;
    /// Takes back the first row of `frame`.
    fn remove(&mut self, frame: &WindowFrame, arena: &Arena) -> Result<(), Error>;
    fn result<'a>(&mut self, frame: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error>;
    fn bytes(&self) -> usize;
}
