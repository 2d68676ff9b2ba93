//! Reads Parquet, a row group at a time.

use super::{ChunkStats, Shared};
use crate::scan::Coverage;
use crate::sync::lock;
use crate::tables::parquet::Group;
use crate::{Chunk, Error};
use mrql_values::{Arena, Batch};
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(super) struct GroupReader {
    shared: Arc<Shared>,
    group: Option<Result<Group, Error>>,
    stats: Option<ChunkStats>,
}

impl GroupReader {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, group: None, stats: None }
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        self.leave();
        if self.shared.stopped.load(Ordering::Relaxed) {
            return None;
        }
        let claim = lock(&self.shared.groups).next(&self.shared.scan, self.shared.coverage)?;
        self.group = Some(claim.group);
        self.stats = Some(ChunkStats { part: claim.chunk.part, file: claim.file, ..ChunkStats::default() });
        Some(claim.chunk)
    }

    pub fn next_batch<'a>(&mut self, arena: &'a Arena) -> Result<Option<Batch<'a>>, Error> {
        let shared = &*self.shared;
        let outcome = match self.group.take() {
            Some(Ok(mut group)) if group.rows_left > 0 => {
                let batch = group.next_batch(&shared.scan, arena);
                self.group = Some(Ok(group));
                batch.map(Some)
            }
            Some(Err(error)) => Err(error),
            _ => Ok(None),
        };
        match (&outcome, &mut self.stats) {
            (Ok(Some(batch)), Some(stats)) => stats.rows += batch.rows() as u64,
            _ => self.leave(),
        }
        if self.shared.coverage == Coverage::Whole { outcome } else { outcome.or(Ok(None)) }
    }

    fn leave(&mut self) {
        self.group = None;
        if let Some(stats) = self.stats.take() {
            self.shared.stats.record(stats);
        }
    }
}

impl Drop for GroupReader {
    fn drop(&mut self) {
        self.leave();
    }
}
