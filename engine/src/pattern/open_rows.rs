//! The rows of one group from the start of an undecided attempt on.

use mrql_compiler::expr::Column;
use mrql_values::{Arena, Batch, Kind, OwnedArray};

/// What a search adds to each row, for each step.
const INDEX_BYTES: usize = 2 * size_of::<u32>();

pub struct OpenRows {
    kinds: Vec<Kind>,
    steps: usize,
    columns: Vec<OwnedArray>,
    rows: usize,
    /// How many it started with, all of which have been searched.
    searched: usize,
}

impl OpenRows {
    /// No rows yet, with these `columns`, for a pattern of so many `steps`.
    pub fn new(columns: &[Column], steps: usize) -> Self {
        Self {
            kinds: columns.iter().map(|column| column.ty.kind()).collect(),
            steps,
            columns: Vec::new(),
            rows: 0,
            searched: 0,
        }
    }

    /// Its successor, which has copies of the `rows` that a search has left.
    pub fn of<'a>(&self, rows: Batch<'a>, arena: &'a Arena) -> Self {
        let column = |kind: &Kind| OwnedArray::with_capacity(*kind, rows.rows());
        let mut open = Self {
            kinds: self.kinds.clone(),
            steps: self.steps,
            columns: self.kinds.iter().map(column).collect(),
            rows: 0,
            searched: rows.rows(),
        };
        open.append(rows, arena);
        open
    }

    pub fn append<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) {
        let columns = self.columns.iter_mut().zip(rows.columns());
        columns.for_each(|(kept, more)| kept.append(more, arena));
        self.rows += rows.rows();
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn has_doubled(&self) -> bool {
        self.rows >= 2 * self.searched
    }

    pub fn bytes(&self) -> usize {
        let values: usize = self.columns.iter().map(OwnedArray::bytes).sum();
        values + self.rows * self.steps * INDEX_BYTES
    }

    pub fn batch<'a>(&'a self, arena: &'a Arena) -> Batch<'a> {
        Batch::new(
            arena,
            self.rows,
            self.columns.iter().map(OwnedArray::as_array),
        )
    }
}
