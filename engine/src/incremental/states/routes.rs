//! Where kept states go in their shuffle, so that a refresh routes only what is new.
//!
//! Merged states have each key about once, so any table that hashes the keys balances them. The table that first routed
//! them is kept with them, and serves until they are merged again.

use super::Sharer;
use crate::Error;
use mrql_runtime::partition::SegmentId;
use mrql_runtime::{Block, Emitter, PartitionTable, Stored};
use serde::{Deserialize, Serialize};

/// Each kept block takes a read of its own, so they are larger than those of a plain run.
const ROWS_PER_BLOCK: usize = 2048;

/// The routes of the first blocks of a job's states. Those are still valid blocks for a job that routes them anew.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routes {
    pub table: PartitionTable,
    /// The segment of each block, and its number of rows.
    blocks: Vec<(SegmentId, u32)>,
}

impl Routes {
    /// Replaces `chunks` by routed ones, if their job can keep to one table.
    pub(super) fn make(
        sharer: &Sharer<'_>,
        chunks: &mut Vec<Stored>,
    ) -> Result<Option<Self>, Error> {
        let Some(balancer) = &sharer.balancer else {
            return Ok(None);
        };
        let bytes = chunks.iter().map(|chunk| chunk.size() as u64).sum();
        let table = balancer.hashing(bytes, sharer.context.store);
        let emitter =
            || Emitter::new(&table, sharer.context.store).with_rows_per_block(ROWS_PER_BLOCK);
        let mut blocks = Vec::new();
        for block in sharer.code.route(0, std::mem::take(chunks), emitter)? {
            blocks.push((block.segment, block.rows));
            chunks.push(block.bytes);
        }
        Ok(Some(Self { table, blocks }))
    }

    /// Takes the routed blocks out of `chunks`, and gives them with their table.
    pub fn split_off(self, chunks: &mut Vec<Stored>) -> (PartitionTable, Vec<Block>) {
        let routed = chunks.drain(..self.blocks.len()).zip(self.blocks);
        let blocks = routed.map(|(bytes, (segment, rows))| Block {
            segment,
            rows,
            bytes,
        });
        (self.table, blocks.collect())
    }
}
