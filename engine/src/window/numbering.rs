//! `row_number`, `rank`, `dense_rank` and `session_number`.

use super::WindowEvaluator;
use crate::Error;
use mrql_compiler::logical::Gap;
use mrql_values::{Arena, Array, Batch, Kind, Slots, Value, row};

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
        let mut number = self.0;
        let numbers = arena.alloc_slice_fill_iter(starts.iter().map(|starts| {
            number = number * i64::from(!starts) + 1;
            number as u64
        }));
        self.0 = number;
        Ok(Array::of_ints(numbers))
    }
}

fn key_of(rows: Batch<'_>, row: usize) -> Vec<u8> {
    let mut key = Vec::new();
    row::write_all(rows.row(row), &mut key);
    key
}

/// Which rows start a group, or differ from the row before. `last` moves on to the key of the last row.
fn new_keys<'a>(
    starts: &[bool],
    rows: Batch<'a>,
    last: &mut Vec<u8>,
    arena: &'a Arena,
) -> &'a [bool] {
    let differs = arena.alloc_slice_copy(starts);
    differs[0] |= key_of(rows, 0) != std::mem::replace(last, key_of(rows, starts.len() - 1));
    for column in rows.flatten(arena).columns() {
        let later = differs[1..].iter_mut().enumerate();
        match (column.slots(), column.validity()) {
            (Slots::Words(all), None) => later.for_each(|(at, it)| *it |= all[at] != all[at + 1]),
            _ => later.for_each(|(at, it)| *it |= column.get(at) != column.get(at + 1)),
        }
    }
    differs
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
        let differs = new_keys(starts, rows, &mut self.last, arena);
        let (mut count, mut rank) = (self.rows, self.rank);
        let ranks =
            arena.alloc_slice_fill_iter(starts.iter().zip(differs).map(|(starts, differs)| {
                count = count * i64::from(!starts) + 1;
                rank = std::hint::select_unpredictable(*differs, count, rank);
                rank as u64
            }));
        (self.rows, self.rank) = (count, rank);
        Ok(Array::of_ints(ranks))
    }
}

#[derive(Default)]
pub struct DenseRank {
    /// While it is 0, there has been no row.
    rank: i64,
    /// The order keys of the first row and the last.
    first: Vec<u8>,
    last: Vec<u8>,
}

impl WindowEvaluator for DenseRank {
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let numbers = write([self.rank, self.first.len() as i64]);
        Ok([&numbers[..], &self.first, &self.last].concat())
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        for ([rank, length], keys) in before.iter().map(|summary| read(summary)) {
            let (first, last) = keys.split_at(length as usize);
            if rank > 0 {
                let continues_tie = self.rank > 0 && first == self.last;
                self.rank += rank - i64::from(continues_tie);
                self.last = last.to_vec();
            }
        }
        Ok(())
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        if self.rank == 0 {
            self.first = key_of(rows, 0);
        }
        let differs = new_keys(starts, rows, &mut self.last, arena);
        let mut rank = self.rank;
        let ranks =
            arena.alloc_slice_fill_iter(starts.iter().zip(differs).map(|(starts, differs)| {
                rank = rank * i64::from(!starts) + i64::from(*differs);
                rank as u64
            }));
        self.rank = rank;
        Ok(Array::of_ints(ranks))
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
