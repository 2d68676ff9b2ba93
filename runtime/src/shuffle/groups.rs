//! The rows of a segment, group after group and each group in order.

use super::Block;
use super::group::{Arrangement, GroupOrder, stretches};
use super::second_pass::{Part, SecondPass};
use crate::buffer::{BlockWriter, RowBuffer};
use crate::partition::SegmentId;
use crate::statistics::Census;
use crate::{Error, Rows, Segment, Shape, Store, thread_seconds};
use mrql_values::Arena;
use std::sync::Arc;

/// A batch of one key is timed if it has so many rows.
const LEAST_TIMED_ROWS: usize = 256;
/// A block of sorted rows has at most so many, and about this share of what may be arranged at once.
const SORTED_BLOCK_ROWS: usize = 8 << 10;
const SORTED_BLOCK_SHARE: usize = 8;

/// Receives some rows, with an arena that lasts as long as they do.
pub type Visit<'v, E> = dyn for<'a> FnMut(Rows<'a>, &'a Arena) -> Result<(), E> + 'v;

/// Grouped and sorted rows, to be read any number of times. It holds any number within a limit on memory.
pub struct Groups {
    /// Which segment of a shuffle they are, if they are one.
    pub segment: Option<SegmentId>,
    shape: Shape,
    store: Arc<Store>,
    limit: usize,
    order: GroupOrder,
    /// If there is only one, it is in the buffer and has no blocks left. Others are arranged each time they are read.
    parts: Vec<Part>,
    buffer: RowBuffer,
    arrangement: Arrangement,
    arena: Arena,
    /// It counts the rows the first time that they are read, and times every reading.
    pub(crate) census: Option<Census>,
    is_counted: bool,
    is_last_reading: bool,
}

impl Groups {
    /// The rows of `blocks`, in the order of their keys. It holds about `limit` bytes at most.
    pub fn sort(
        blocks: Vec<Block>,
        shape: &Shape,
        store: &Arc<Store>,
        limit: usize,
    ) -> Result<Self, Error> {
        let mut groups = Self::new(shape, store, limit);
        groups.fill(blocks, Some(GroupOrder::Sorted))?;
        Ok(groups)
    }

    pub(super) fn new(shape: &Shape, store: &Arc<Store>, limit: usize) -> Self {
        Self {
            segment: None,
            shape: shape.clone(),
            store: store.clone(),
            limit,
            order: GroupOrder::Sorted,
            parts: Vec::new(),
            buffer: RowBuffer::new(shape),
            arrangement: Arrangement::default(),
            arena: Arena::new(),
            census: None,
            is_counted: false,
            is_last_reading: false,
        }
    }

    pub(super) fn second_pass(&self) -> SecondPass<'_> {
        SecondPass {
            shape: &self.shape,
            store: &self.store,
            limit: self.limit,
        }
    }

    /// Whether its rows did not fit in one part.
    pub(super) fn is_cut(&self) -> bool {
        self.parts.len() > 1
    }

    /// Replaces its rows by those of `blocks`. Without an `order` of groups, they are known to be one.
    pub(super) fn fill(
        &mut self,
        blocks: Vec<Block>,
        order: Option<GroupOrder>,
    ) -> Result<(), Error> {
        let is_one_group = order.is_none() || self.shape.keys.is_empty();
        self.parts = self.second_pass().by_ranges(Part {
            blocks,
            is_one_group,
        })?;
        // A group can go on from one part to the next only if it is the last of the one and the first of the other.
        self.order = order
            .filter(|_| !self.is_cut())
            .unwrap_or(GroupOrder::Sorted);
        (self.is_counted, self.is_last_reading) = (false, false);
        if self.parts.len() == 1 {
            self.load(0)?;
            self.parts[0].blocks.clear();
        }
        Ok(())
    }

    fn load(&mut self, part: usize) -> Result<(), Error> {
        let part = &self.parts[part];
        self.buffer.clear();
        for (at, block) in part.blocks.iter().enumerate() {
            if let Some(next) = part.blocks.get(at + 1) {
                next.bytes.prefetch();
            }
            self.buffer.append_block(&block.bytes.load()?);
        }
        let order = (!part.is_one_group).then_some(self.order);
        self.arrangement.arrange(&self.buffer, order);
        self.buffer.runs.clear();
        Ok(())
    }

    /// Says that they are read only once more, so that each part can be freed on the way.
    pub fn for_the_last_time(&mut self) -> &mut Self {
        self.is_last_reading = true;
        self
    }

    /// Shows all rows to `visit`, at most so many at a time and never none. A group may span any number of batches.
    pub fn each_batch<E: From<Error>>(
        &mut self,
        most: usize,
        visit: &mut Visit<'_, E>,
    ) -> Result<(), E> {
        let is_first_time = !std::mem::replace(&mut self.is_counted, true);
        let (mut last_key, mut key) = (Vec::new(), Vec::new());
        for part in 0..self.parts.len() {
            if self.is_cut() {
                self.load(part)?;
                if self.is_last_reading {
                    self.parts[part].blocks.clear();
                }
                let (Arrangement { rows, starts, .. }, buffer) =
                    (&mut self.arrangement, &self.buffer);
                buffer.write_key(&buffer.keys, rows[0], &mut key);
                starts[0] = part == 0 || key != last_key;
                buffer.write_key(&buffer.keys, rows[rows.len() - 1], &mut last_key);
            }
            let all = Rows {
                buffer: &self.buffer,
                places: &self.arrangement.rows,
                starts: &self.arrangement.starts,
            };
            if let Some(census) = self.census.as_mut().filter(|_| is_first_time) {
                census.count(
                    all,
                    stretches(&self.arrangement.ends),
                    &self.arrangement.hashes,
                );
            }
            for rows in all.chunks(most) {
                let is_timed =
                    rows.count() >= LEAST_TIMED_ROWS && !rows.starts[1..].contains(&true);
                let timed = self.census.as_mut().filter(|_| is_timed);
                let timed = timed.map(|census| (census, thread_seconds()));
                visit(rows, &self.arena)?;
                self.arena.reset();
                if let Some((census, started)) = timed {
                    census.time(rows, thread_seconds() - started, is_first_time);
                }
            }
        }
        Ok(())
    }

    /// A copy of its rows in the store, as blocks that are in order.
    pub(super) fn sorted_blocks(&mut self) -> Result<Segment, Error> {
        let (mut writer, mut chunks) = (BlockWriter::new(), Vec::new());
        let (store, bytes) = (self.store.clone(), self.limit / SORTED_BLOCK_SHARE);
        self.for_the_last_time()
            .each_batch(usize::MAX, &mut |all, _| {
                let fitting = bytes / (all.buffer.bytes() / all.count()).max(1);
                all.chunks(fitting.clamp(1, SORTED_BLOCK_ROWS))
                    .try_for_each(|rows| {
                        let block = writer.write(rows.buffer, rows.places).to_vec();
                        store.put(block).map(|block| chunks.push(block))
                    })
            })?;
        Ok(Segment { chunks })
    }
}
