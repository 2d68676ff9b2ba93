//! Drops the rows of a batch that are surely far from any mark, so that `context` shuffles few.

use crate::selection;
use mrql_values::{Arena, Batch};

/// Its rows have the columns `kept`.
pub struct Thin {
    pub mark: usize,
    pub rows: usize,
    pub kept: Vec<usize>,
}

impl Thin {
    /// The rows near a mark, and those at the ends of `batch`, which may be near a mark of another batch.
    pub fn run<'a>(&self, batch: Batch<'a>, arena: &'a Arena) -> Batch<'a> {
        let count = batch.rows();
        let reach = self.rows.min(count);
        let is_near = arena.alloc_slice_fill_copy(count, false);
        is_near[..reach].fill(true);
        is_near[count - reach..].fill(true);
        for (row, mark) in batch.columns()[self.mark].iter().enumerate() {
            if !mark.is_null() {
                is_near[row.saturating_sub(reach)..count.min(row + reach + 1)].fill(true);
            }
        }
        let near = selection(count, arena, |row| is_near[row]);
        batch.project(&self.kept, arena).select(near, arena)
    }
}
