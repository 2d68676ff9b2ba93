//! Reads Parquet, a row group at a time.

use super::{ChunkStats, Shared};
use crate::scan::Coverage;
use crate::sync::lock;
use crate::tables::parquet::GroupDecoder;
use crate::{Chunk, Error, RowFilter};
use mrql_values::Arena;
use mrql_values::Batch;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(super) struct GroupReader {
    shared: Arc<Shared>,
    decoder: GroupDecoder,
    /// Why the row group could not be opened.
    error: Option<Error>,
    stats: Option<ChunkStats>,
    /// How many rows of its file come before the row group.
    pub first_row: u64,
}

impl GroupReader {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, decoder: GroupDecoder::default(), error: None, stats: None, first_row: 0 }
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.leave();
        if self.shared.lanes[0].stopped.load(Ordering::Relaxed) {
            return None;
        }
        let claim = lock(&self.shared.groups).next(&self.shared.scan, self.shared.coverage)?;
        let chunk = claim.chunk;
        self.stats =
            Some(ChunkStats { part: chunk.part, file: claim.file, bytes: chunk.bytes, ..ChunkStats::default() });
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
        let outcome = match self.error.take().map_or_else(|| self.decoder.advance(&self.shared.scan, filter), Err) {
            Ok(true) => self.decoder.batch(&self.shared.scan, arena).map(Some),
            ended => {
                self.leave();
                ended.map(|_| None)
            }
        };
        if is_whole { outcome } else { outcome.or(Ok(None)) }
    }

    fn leave(&mut self) {
        if let Some(stats) = self.stats.take() {
            self.shared.stats.record(ChunkStats { rows: self.decoder.rows_read(), ..stats });
        }
        self.decoder.close();
    }
}

impl Drop for GroupReader {
    fn drop(&mut self) {
        self.leave();
    }
}
