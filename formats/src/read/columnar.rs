//! Reads Parquet a row group at a time, and Arrow a slice of a record batch at a time.

use super::{ChunkStats, Shared};
use crate::{Chunk, Error, RowFilter};
use mrql_input::{ChunkDecoder, Claim, Coverage};
use mrql_values::{Arena, Batch};
use std::sync::Arc;

/// Claims the next chunk of a pass, unless it has ended or been stopped.
type NextClaim<Content> = fn(&Shared) -> Option<Claim<Content>>;

pub(super) struct ColumnarReader<D: ChunkDecoder> {
    shared: Arc<Shared>,
    next_claim: NextClaim<D::Content>,
    decoder: D,
    /// Why the chunk could not be opened.
    error: Option<Error>,
    stats: Option<ChunkStats>,
    /// How many rows of its file come before the chunk.
    pub first_row: u64,
}

impl<D: ChunkDecoder> ColumnarReader<D> {
    pub fn new(shared: Arc<Shared>, next_claim: NextClaim<D::Content>) -> Self {
        Self {
            shared,
            next_claim,
            decoder: D::default(),
            error: None,
            stats: None,
            first_row: 0,
        }
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.leave();
        let claim = (self.next_claim)(&self.shared)?;
        let chunk = claim.chunk;
        self.stats = Some(ChunkStats {
            part: chunk.part,
            file: claim.file,
            bytes: chunk.bytes,
            ..ChunkStats::default()
        });
        self.first_row = claim.first_row;
        self.error = self.decoder.open(claim, &self.shared.scan).err();
        Some(chunk)
    }

    pub fn next_batch<'a>(
        &'a mut self,
        arena: &'a Arena,
        filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<Option<Batch<'a>>, Error> {
        let is_whole = self.shared.coverage == Coverage::Whole;
        let outcome = match self
            .error
            .take()
            .map_or_else(|| self.decoder.advance(&self.shared.scan, filter), Err)
        {
            Ok(true) => self.decoder.batch(&self.shared.scan, arena).map(Some),
            ended => {
                self.leave();
                ended.map(|_| None)
            }
        };
        if is_whole {
            outcome
        } else {
            outcome.or(Ok(None))
        }
    }

    fn leave(&mut self) {
        if let Some(stats) = self.stats.take() {
            self.shared.stats.record(ChunkStats {
                rows: self.decoder.rows_read(),
                ..stats
            });
        }
        self.decoder.close();
    }
}

impl<D: ChunkDecoder> Drop for ColumnarReader<D> {
    fn drop(&mut self) {
        self.leave();
    }
}
