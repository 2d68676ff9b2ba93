//! `row_number`, `rank` and `session_number`.

use super::WindowEvaluator;
use crate::Error;
use mrql_compiler::logical::Gap;
use mrql_values::{Arena, Array, Batch, Kind, Value, row};

fn write<const N: usize>(numbers: [i64; N]) -> Vec<u8> {
    numbers.into_iter().flat_map(i64::to_le_bytes).collect()
}

/// The numbers at the start of a summary, and the rest.
fn read<const N: usize>(summary: &[u8]) -> ([i64; N], &[u8]) {
    (
        std::array::from_fn(|at| i64::from_le_bytes(summary.as_chunks().0[at])),
        &summary[8 * N..],
    )
}

#[derive(Default)]
pub struct RowNumber(i64);

impl WindowEvaluator for RowNumber {
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        Ok(write([self.0]))
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        self.0 = before.iter().map(|summary| read::<1>(summary).0[0]).sum();
        Ok(())
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        _: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        Ok(Array::from_fn(Kind::Int, starts.len(), arena, |at| {
            self.0 = if starts[at] { 1 } else { self.0 + 1 };
            Value::int(self.0)
        }))
    }
}

#[derive(Default)]
pub struct Rank {
    rows: i64,
    rank: i64,
    /// The order key of the last row.
    last: Vec<u8>,
}

impl WindowEvaluator for Rank {
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        Ok([write([self.rows, self.rank]), self.last.clone()].concat())
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        for ([rows, rank], last) in before.iter().map(|summary| read(summary)) {
            // Rows are sorted, so a piece that ends like the one before it is one long tie.
            if self.rows == 0 || last != self.last {
                (self.rank, self.last) = (self.rows + rank, last.to_vec());
            }
            self.rows += rows;
        }
        Ok(())
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let mut key = Vec::new();
        Ok(Array::from_fn(Kind::Int, starts.len(), arena, |at| {
            key.clear();
            rows.row(at).for_each(|value| row::write(value, &mut key));
            self.rows = if starts[at] { 1 } else { self.rows + 1 };
            if starts[at] || key != self.last {
                self.rank = self.rows;
                std::mem::swap(&mut key, &mut self.last);
            }
            Value::int(self.rank)
        }))
    }
}

pub struct SessionNumber {
    gap: Gap,
    /// While it is 0, no row has had a time.
    number: i64,
    first: i64,
    last: i64,
}

impl SessionNumber {
    pub fn new(gap: Gap) -> Self {
        Self {
            gap,
            number: 0,
            first: 0,
            last: 0,
        }
    }

    /// Goes on with rows from `first` to `last` that would make `sessions` on their own.
    fn advance(&mut self, [sessions, first, last]: [i64; 3]) {
        if self.number == 0 {
            self.first = first;
        }
        self.number +=
            sessions - i64::from(self.number > 0 && !self.gap.separates(self.last, first));
        self.last = last;
    }
}

impl WindowEvaluator for SessionNumber {
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        Ok(write([self.number, self.first, self.last]))
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        before
            .iter()
            .map(|summary| read::<3>(summary).0)
            .filter(|[sessions, ..]| *sessions > 0)
            .for_each(|piece| self.advance(piece));
        Ok(())
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        Ok(Array::from_fn(Kind::Int, starts.len(), arena, |at| {
            let time = rows.columns()[0].get(at);
            if starts[at] {
                self.number = 0;
            }
            if time.is_null() {
                return Value::NULL;
            }
            self.advance([1, self.gap.point(time), self.gap.point(time)]);
            Value::int(self.number)
        }))
    }
}
