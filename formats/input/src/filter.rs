//! A query's first conditions, which a reader applies before it has made the other columns.

use mrql_values::{Arena, Batch};

/// Decides from a few fields which rows are wanted. A reader that is given one passes on only those rows.
///
/// The rows that it drops still count as read, and their values still count for the types of text formats.
pub trait RowFilter {
    /// The fields that it reads, as indices into the scan's. There is at least one, and none is there twice.
    fn fields(&self) -> &[usize];

    /// The rows that pass, in ascending order. `batch` has a column for each of [`fields`](Self::fields).
    fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> &'a [u32];
}
