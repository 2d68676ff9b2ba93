//! Reads a format that stores columns, chunk by chunk.

use super::{ChunkStats, Shared};
use crate::{Chunk, Error, RowFilter};
use mrql_input::{ChunkDecoder, Coverage};
use mrql_values::{Arena, Batch};
use std::sync::Arc;

pub(super) struct ColumnarReader {
    shared: Arc<Shared>,
    decoder: Box<dyn ChunkDecoder>,
    /// Why the chunk could not be opened.
    error: Option<Error>,
    stats: Option<ChunkStats>,
    /// How many rows of its file come before the chunk.
    pub first_row: u64,
}

impl ColumnarReader {
    pub fn new(shared: Arc<Shared>, decoder: Box<dyn ChunkDecoder>) -> Self {
        Self {
            shared,
            decoder,
            error: None,
            stats: None,
            first_row: 0,
        }
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.leave();
        let shared = &self.shared;
        let claim = self
            .decoder
            .claim(&shared.scan, shared.coverage, &|| shared.is_stopped())?;
        let chunk = claim.chunk;
        self.stats = Some(ChunkStats {
            part: chunk.part,
            file: claim.file,
            bytes: chunk.bytes,
            ..ChunkStats::default()
        });
        self.first_row = claim.first_row;
        self.error = claim.content.err();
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

    pub fn blame(&self, message: String) -> Error {
        let file = self.stats.as_ref().expect("it has given a batch").file;
        Error::in_file(&self.shared.scan.files[file].name, message)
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

impl Drop for ColumnarReader {
    fn drop(&mut self) {
        self.leave();
    }
}
