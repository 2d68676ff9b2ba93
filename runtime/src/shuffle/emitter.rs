//! The output side of a map task.
//!
//! Rows are gathered until there are a few hundred for each segment. Then all are routed at once, and a counting sort
//! parts them into blocks. It is stable, so rows stay in the order of the input.

use super::group::stretches;
use super::sort::class_starts;
use crate::buffer::{BlockWriter, RowBuffer};
use crate::partition::{Ranges, Routing, SegmentId, most_gathered_bytes, piece_of};
use crate::{Error, Extras, PartitionTable, Rows, Shape, Store, Stored};
use mrql_values::key::mix;
use mrql_values::{Arena, Batch};
use std::sync::Arc;

/// How many rows a block should have. With fewer, its head and its handling show; with more, the gathered rows
/// leave the cache. `examples/segments.rs` measures it.
const ROWS_PER_BLOCK: usize = 256;
const LEAST_GATHERED_ROWS: usize = 8 << 10;
/// A larger block gains nothing.
const MOST_BLOCK_BYTES: usize = 256 << 10;
/// What routing takes for each row.
const ROUTING_BYTES: usize = 24;

/// Some rows, all for one segment and so for one reducer.
#[derive(Debug)]
pub struct Block {
    /// Where they go.
    pub segment: SegmentId,
    /// How many they are.
    pub rows: u32,
    /// The rows, column by column.
    pub bytes: Stored,
}

/// What says which segment a row goes to.
#[derive(Clone, Copy)]
pub(super) enum Router<'a> {
    /// There is only one.
    Unrouted,
    Table(&'a PartitionTable),
    /// One of so many, by a hash of the key that differs for each salt.
    Hash {
        segments: usize,
        salt: u64,
    },
    /// By ranges of the key and the order key together.
    Ranges(&'a Ranges),
}

/// Routes one map task's rows into blocks.
pub struct Emitter<'a> {
    router: Router<'a>,
    segments: usize,
    store: Arc<Store>,
    gathered: RowBuffer,
    most_rows: usize,
    most_bytes: usize,
    part: u64,
    routing: Routing,
    /// The gathered rows, segment after segment.
    parted: Vec<u32>,
    spare: Vec<u64>,
    writer: BlockWriter,
    blocks: Vec<Block>,
}

impl<'a> Emitter<'a> {
    /// An emitter that follows `table`.
    pub fn new(table: &'a PartitionTable, store: &Arc<Store>) -> Self {
        Self::with_router(Router::Table(table), table.shape(), store)
    }

    /// An emitter whose blocks are for a sample or for [`Groups`](super::Groups), or are routed later, by
    /// [`emit_block`](Self::emit_block).
    pub fn unrouted(shape: &Shape, store: &Arc<Store>) -> Self {
        Self::with_router(Router::Unrouted, shape, store)
    }

    pub(super) fn with_router(router: Router<'a>, shape: &Shape, store: &Arc<Store>) -> Self {
        let segments = match router {
            Router::Unrouted => 1,
            Router::Table(table) => table.segments().len(),
            Router::Hash { segments, .. } => segments,
            Router::Ranges(ranges) => ranges.count(),
        };
        Self {
            router,
            segments,
            store: store.clone(),
            gathered: RowBuffer::new(shape),
            most_rows: (segments * ROWS_PER_BLOCK).max(LEAST_GATHERED_ROWS),
            most_bytes: most_gathered_bytes(store).min(segments.saturating_mul(MOST_BLOCK_BYTES)),
            part: 0,
            routing: Routing::default(),
            parted: Vec::new(),
            spare: Vec::new(),
            writer: BlockWriter::new(),
            blocks: Vec::new(),
        }
    }

    /// The same, but with blocks of about so many rows.
    pub fn with_rows_per_block(mut self, rows: usize) -> Self {
        self.most_rows = self.segments * rows;
        self
    }

    /// The same, but it sends each row of a split key to every piece, as the smaller side of a join needs.
    pub fn copying_to_every_piece(mut self) -> Self {
        self.routing.copies = true;
        self
    }

    /// Whether [spreads](Extras::spreads) may be of use.
    pub fn wants_spreads(&self) -> bool {
        match self.router {
            Router::Table(table) => table.splits_by_hash(),
            _ => true,
        }
    }

    /// Says which part of the input the next rows are from. Groups that are in order there need no sorting.
    pub fn begin(&mut self, part: u64) {
        if self.blocks.is_empty() && self.gathered.rows == 0 {
            self.routing.ordinal = mix(0, part);
        }
        self.part = part;
    }

    /// Sends `rows`, which have its shape, to their reducers. A column may be of [`Kind::Null`](mrql_values::Kind::Null).
    pub fn emit<'b>(
        &mut self,
        rows: Batch<'b>,
        extras: Extras<'_>,
        arena: &'b Arena,
    ) -> Result<(), Error> {
        if rows.rows() > 0 {
            self.gathered.append(self.part, rows, extras, arena);
        }
        self.flush_if_full()
    }

    /// The same for the rows of a block of its shape.
    pub fn emit_block(&mut self, block: &[u8]) -> Result<(), Error> {
        self.gathered.append_block(block);
        self.flush_if_full()
    }

    /// The same for rows that have been read from such blocks.
    pub fn emit_again(&mut self, rows: Rows<'_>) -> Result<(), Error> {
        if rows.count() > 0 {
            let block = self.writer.write(rows.buffer, rows.places);
            self.gathered.append_block(block);
        }
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<(), Error> {
        let (rows, bytes) = (self.gathered.rows, self.gathered.bytes());
        match rows >= self.most_rows || bytes + rows * ROUTING_BYTES > self.most_bytes {
            true => self.flush(),
            false => Ok(()),
        }
    }

    /// Finds the segment of each gathered row.
    fn route(&mut self) {
        let (rows, routing) = (&mut self.gathered, &mut self.routing);
        routing.start(rows.rows);
        match self.router {
            Router::Unrouted => routing.segments.fill(0),
            Router::Table(table) => {
                table.route(rows, routing);
                rows.clear_spreads();
            }
            Router::Hash { segments, salt } => {
                rows.hash_keys(&mut routing.hashes);
                for (segment, hash) in routing.segments.iter_mut().zip(&routing.hashes) {
                    *segment = piece_of(mix(salt, *hash), segments) as u32;
                }
            }
            Router::Ranges(ranges) => ranges.assign(
                (rows, &(rows.keys.start..rows.order.end)),
                &routing.all_rows[..rows.rows],
                &mut routing.segments,
            ),
        }
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.gathered.rows == 0 {
            return Ok(());
        }
        self.route();
        let places = &mut self.routing.segments;
        let mut ends = class_starts(places.iter().copied(), self.segments);
        self.parted.resize(places.len(), 0);
        let parted = self.parted.as_mut_slice();
        for (row, place) in (0..).zip(&mut *places) {
            let end = &mut ends[*place as usize];
            (parted[*end as usize], *place) = (row, *end);
            *end += 1;
        }
        if self.segments > 1 {
            self.gathered.move_words(places, &mut self.spare);
        }
        let stretches = (0..).map(SegmentId).zip(stretches(&ends));
        for (segment, stretch) in stretches.filter(|(_, it)| !it.is_empty()) {
            let rows = &self.parted[stretch.clone()];
            let block = (self.writer).write_moved(&self.gathered, rows, Some(stretch.start));
            let receivers = match self.router {
                Router::Table(table) if self.routing.copies => table.every_piece(segment),
                _ => segment.0..segment.0 + 1,
            };
            for segment in receivers.map(SegmentId) {
                self.blocks.push(Block {
                    segment,
                    rows: rows.len() as u32,
                    bytes: self.store.put(block.to_vec())?,
                });
            }
        }
        self.gathered.clear();
        Ok(())
    }

    /// All blocks of this task.
    pub fn finish(mut self) -> Result<Vec<Block>, Error> {
        self.flush()?;
        Ok(self.blocks)
    }
}
