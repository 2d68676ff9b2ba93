//! Numbers a job's rows as they are collected in order, and keeps only those that a `sample` may take.

use mrql_stdlib::draw;
use mrql_values::{Arena, Array, columnar};
use std::collections::BinaryHeap;

/// A sample takes the rows whose numbers draw least. Of n rows, about its size times log n are kept on the way.
pub struct Reservoir {
    size: usize,
    /// The least draws so far.
    draws: BinaryHeap<i64>,
    rows: i64,
}

impl Reservoir {
    pub fn new(size: u64) -> Self {
        Self {
            size: size as usize,
            draws: BinaryHeap::new(),
            rows: 0,
        }
    }

    fn admits_next(&mut self) -> bool {
        self.rows += 1;
        let own = draw(self.rows);
        if self.draws.len() < self.size {
            self.draws.push(own);
            return true;
        }
        let greatest = self.draws.peek_mut().filter(|greatest| own < **greatest);
        greatest.map(|mut greatest| *greatest = own).is_some()
    }

    /// Those of the next rows that it keeps, each with its number as a last column.
    pub fn filter(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for batch in columnar::batches(chunk) {
            let before = self.rows as u64;
            let kept = Vec::from_iter((0..batch.rows as u32).filter(|_| self.admits_next()));
            if !kept.is_empty() {
                let arena = Arena::new();
                let numbers = Vec::from_iter(kept.iter().map(|row| before + 1 + u64::from(*row)));
                let numbers = Array::of_ints(&numbers);
                let rows = batch.decode(&arena).select(&kept, &arena);
                columnar::write(&rows.with_columns(&[numbers], &arena), &mut out);
            }
        }
        out
    }
}
