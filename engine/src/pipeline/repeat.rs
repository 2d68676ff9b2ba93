//! Gives each row as often as a column says.

use crate::Error;
use crate::Receiver;
use mrql_values::{Arena, Array, Batch};

/// Its rows have the columns `kept`, and then the number of the copy.
pub struct Repeat {
    pub count: usize,
    pub kept: Vec<usize>,
}

impl Repeat {
    /// Hands the rows to `next` a batch at a time, each in the arena `own`.
    pub fn run<'a>(
        &self,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let kept = batch.project(&self.kept, arena);
        let mut flush = |rows: &mut Vec<u32>, copies: &mut Vec<u64>| {
            next(
                kept.take(rows, own)
                    .with_columns(&[Array::of_ints(copies)], own),
                own,
            )?;
            own.reset();
            rows.clear();
            copies.clear();
            Ok(())
        };
        let (mut rows, mut copies) = (
            Vec::with_capacity(Batch::ROWS),
            Vec::with_capacity(Batch::ROWS),
        );
        for (row, count) in (0..).zip(batch.columns()[self.count].iter()) {
            for copy in 0..count.as_int() {
                rows.push(row);
                copies.push(copy as u64);
                if rows.len() == Batch::ROWS {
                    flush(&mut rows, &mut copies)?;
                }
            }
        }
        flush(&mut rows, &mut copies)
    }
}
