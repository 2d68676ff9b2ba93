//! What the formats that store columns, Parquet and Arrow, have in common.

use crate::{Chunk, RowFilter, Scan};
use mrql_schema::Error;
use mrql_values::{Arena, Batch};

/// A chunk that one reader has claimed: a row group, or a slice of a record batch.
pub struct Claim<Content> {
    pub chunk: Chunk,
    pub file: usize,
    /// How many rows of the file have been claimed before.
    pub first_row: u64,
    pub content: Result<Content, Error>,
}

/// One thread's decoder for one scan.
pub trait ChunkDecoder: Default {
    /// Where the rows of a chunk are.
    type Content;

    /// Starts on a chunk.
    fn open(&mut self, claim: Claim<Self::Content>, scan: &Scan) -> Result<(), Error>;

    /// Finds the rows of the next [`batch`](Self::batch), and tells whether there are any.
    fn advance(
        &mut self,
        scan: &Scan,
        filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<bool, Error>;

    /// The rows that [`advance`](Self::advance) has found.
    fn batch<'a>(&'a mut self, scan: &Scan, arena: &'a Arena) -> Result<Batch<'a>, Error>;

    /// How many rows of the chunk have been given out, or dropped by the filter.
    fn rows_read(&self) -> u64;

    /// Lets go of the chunk.
    fn close(&mut self);
}
