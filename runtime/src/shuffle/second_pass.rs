//! Cuts a segment that is too large for the cache, or for memory, into smaller ones.
//!
//! Whole groups are parted by another hash. Otherwise it is a distribution sort, so no sorted runs are ever merged.

use super::emitter::{Block, Emitter, Router};
use crate::partition::{Ranges, SEGMENT_BYTES, WORKING_BYTES_PER_ROW};
use crate::{BlockReader, Error, Shape, Store};
use std::sync::Arc;

/// A second pass costs more than the cache misses in a segment below these sizes.
const LEAST_HASHED_BYTES: usize = 16 << 20;
const LEAST_SORTED_BYTES: usize = 96 << 20;
/// Any budget allows so much.
const LEAST_LIMIT: usize = 8 << 10;
const MOST_PARTS: usize = 256;
/// So many rows are sampled for each part, from at most so many blocks.
const SAMPLED_PER_PART: usize = 16;
const MOST_SAMPLED_BLOCKS: usize = 256;

/// Rows that are arranged in memory together.
pub(super) struct Part {
    pub blocks: Vec<Block>,
    /// Whether all are known to have one key.
    pub is_one_group: bool,
}

/// Cuts the segments of one shuffle.
pub(super) struct SecondPass<'a> {
    pub shape: &'a Shape,
    pub store: &'a Arc<Store>,
    /// How many bytes may be arranged at once.
    pub limit: usize,
}

impl SecondPass<'_> {
    /// About the memory that arranging `blocks` takes.
    fn size(&self, blocks: &[Block]) -> usize {
        let columns = self.shape.keys.len() + self.shape.order.len() + self.shape.values.len();
        let row = WORKING_BYTES_PER_ROW + columns * size_of::<u64>();
        let size = |block: &Block| block.bytes.size() + block.rows as usize * row;
        blocks.iter().map(size).sum()
    }

    fn fits(&self, blocks: &[Block], bytes: usize) -> bool {
        self.size(blocks) <= bytes.min(self.limit.max(LEAST_LIMIT))
            || matches!(blocks, [Block { rows: 1, .. }])
    }

    /// The size to aim for.
    fn part_bytes(&self) -> usize {
        SEGMENT_BYTES.min(self.limit.max(LEAST_LIMIT) / 2)
    }

    fn count(&self, blocks: &[Block]) -> usize {
        let most = crate::partition::most_segments(self.store).min(MOST_PARTS);
        (self.size(blocks) / self.part_bytes()).clamp(2, most)
    }

    fn route(&self, blocks: Vec<Block>, router: Router<'_>) -> Result<Vec<Vec<Block>>, Error> {
        let mut emitter = Emitter::with_router(router, self.shape, self.store);
        for block in blocks {
            emitter.emit_block(&block.bytes.into_bytes()?)?;
        }
        let mut parts = Vec::new();
        for block in emitter.finish()? {
            parts.resize_with(parts.len().max(block.segment.index() + 1), Vec::new);
            parts[block.segment.index()].push(block);
        }
        Ok(parts)
    }

    /// Sets of whole groups, each of which fits unless one key is much of it.
    pub fn by_hash(&self, blocks: Vec<Block>) -> Result<Vec<Vec<Block>>, Error> {
        let (mut done, mut open, mut salt) = (Vec::new(), vec![(blocks, usize::MAX)], 0);
        while let Some((blocks, before)) = open.pop() {
            let size = self.size(&blocks);
            if self.fits(&blocks, LEAST_HASHED_BYTES) || size > before / 4 * 3 {
                done.extend((!blocks.is_empty()).then_some(blocks));
                continue;
            }
            salt += 1;
            let segments = self.count(&blocks);
            let parts = self.route(blocks, Router::Hash { segments, salt })?;
            open.extend(parts.into_iter().map(|part| (part, size)));
        }
        Ok(done)
    }

    /// Parts that fit, in the order of their keys and order keys.
    pub fn by_ranges(&self, whole: Part) -> Result<Vec<Part>, Error> {
        let are_tied = whole.is_one_group && self.shape.order.is_empty();
        let (mut done, mut open) = (Vec::new(), vec![(whole, are_tied)]);
        let mut random = fastrand::Rng::with_seed(1);
        while let Some((part, are_tied)) = open.pop() {
            if are_tied {
                self.cut_anywhere(part.blocks, &mut done);
            } else if self.fits(&part.blocks, LEAST_SORTED_BYTES) {
                done.extend((!part.blocks.is_empty()).then_some(part));
            } else {
                // Each splitter has a range of its own, so every pass settles some rows.
                let splitters = self.splitters(&part.blocks, &mut random)?;
                let starts = splitters.iter().flat_map(|key| Ranges::around(key));
                let parts =
                    self.route(part.blocks, Router::Ranges(&Ranges::new(starts.collect())))?;
                open.extend(parts.into_iter().enumerate().rev().map(|(at, blocks)| {
                    let is_one_group = part.is_one_group;
                    (
                        Part {
                            blocks,
                            is_one_group,
                        },
                        at % 2 == 1,
                    )
                }));
            }
        }
        Ok(done)
    }

    /// Adds parts of `blocks`, whose rows all tie.
    fn cut_anywhere(&self, blocks: Vec<Block>, parts: &mut Vec<Part>) {
        let mut room = 0;
        for block in blocks {
            let size = self.size(std::slice::from_ref(&block));
            if size > room {
                room = self.part_bytes();
                parts.push(Part {
                    blocks: Vec::new(),
                    is_one_group: true,
                });
            }
            room = room.saturating_sub(size);
            let last = parts.len() - 1;
            parts[last].blocks.push(block);
        }
    }

    /// The keys and order keys of some rows, at about even steps through their order.
    fn splitters(
        &self,
        blocks: &[Block],
        random: &mut fastrand::Rng,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let mut chosen = Vec::from_iter(blocks);
        random.shuffle(&mut chosen);
        chosen.truncate(MOST_SAMPLED_BLOCKS);
        let parts = self.count(blocks);
        let each = (parts * SAMPLED_PER_PART).div_ceil(chosen.len());
        let (mut reader, mut keys, mut bytes) = (BlockReader::new(self.shape), Vec::new(), 0);
        for block in chosen {
            let rows = reader.read(&block.bytes.load()?);
            for _ in 0..each.min(rows.count()) {
                let (row, key) = (random.u32(..block.rows), keys.push_mut(Vec::new()));
                rows.buffer.write_key(&(0..rows.buffer.order.end), row, key);
                bytes += key.len();
            }
            if bytes > self.limit / 2 {
                break;
            }
        }
        keys.sort_unstable();
        let step = keys.len().div_ceil(parts);
        Ok(keys.into_iter().skip(step / 2).step_by(step).collect())
    }
}
