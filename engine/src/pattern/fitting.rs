//! The rows that may fit one step, indexed so that the next one is found at once.

use std::ops::Range;

pub struct FittingRows {
    /// In ascending order.
    rows: Vec<u32>,
    /// For each row, and for the end, how many of those come before it.
    before: Vec<u32>,
}

impl FittingRows {
    /// `fits` has a word for each row, and that a bit for each step.
    pub fn new(fits: &[u64], step: usize) -> Self {
        let (mut rows, mut count) = (vec![0; fits.len()], 0);
        let mut before = Vec::with_capacity(fits.len() + 1);
        before.extend((0..).zip(fits).map(|(row, bits)| {
            let earlier = count;
            rows[earlier as usize] = row;
            count += (bits >> step & 1) as u32;
            earlier
        }));
        before.push(count);
        rows.truncate(count as usize);
        Self { rows, before }
    }

    /// Those among `rows`.
    #[inline]
    pub fn among(&self, rows: Range<usize>) -> &[u32] {
        &self.rows[self.before[rows.start] as usize..self.before[rows.end] as usize]
    }

    /// The first among `rows`, or else their end.
    #[inline]
    pub fn first(&self, rows: Range<usize>) -> usize {
        let end = rows.end;
        self.among(rows).first().map_or(end, |row| *row as usize)
    }
}
