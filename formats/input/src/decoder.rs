//! What the readers of the formats that store columns have in common.

use crate::{Chunk, Coverage, RowFilter, Scan};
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

impl<Content> Claim<Content> {
    /// The same claim, once `open` has been given its content and the number of its file.
    pub fn opened(self, open: impl FnOnce(Content, usize) -> Result<(), Error>) -> Claim<()> {
        Claim {
            chunk: self.chunk,
            file: self.file,
            first_row: self.first_row,
            content: self.content.and_then(|content| open(content, self.file)),
        }
    }
}

/// One thread's decoder for one scan.
pub trait ChunkDecoder: Send {
    /// Claims the next chunk of the pass and starts on it, unless the pass has ended or `is_stopped`.
    fn claim(
        &mut self,
        scan: &Scan,
        coverage: Coverage,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Claim<()>>;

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
