//! The partition table: all that map and reduce tasks share.

use super::{Effort, Hashes, Layout, Ranges};
use crate::Shape;
use crate::buffer::RowBuffer;
use mrql_values::key::HASH_FACTOR;
use serde::{Deserialize, Serialize};

/// The number of a reducer, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReducerId(pub u32);

/// The number of a segment of the result, from 0. One reducer sorts and writes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SegmentId(pub u32);

impl ReducerId {
    /// As an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl SegmentId {
    /// As an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a job lets a hot key be split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SplitPolicy {
    /// Not at all.
    Never,
    /// By the [spread](crate::Extras::spreads) that the mapper gives with each row. Not with [`Layout::Ranges`].
    ByHash(SecondStep),
    /// By ranges of the order key, cut from today's sample.
    ByOrder(SecondStep),
}

/// What it takes to join the pieces of a split key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecondStep {
    /// Nothing: each piece is reduced like a whole group.
    None,
    /// Each piece's summary.
    Summaries,
    /// Each piece's summary and its records.
    Records,
}

/// Who makes a segment, and from what.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    /// Its reducer.
    pub reducer: ReducerId,
    /// If it is a piece, which of the table's split keys it belongs to.
    pub split: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum AnyBuckets {
    Hashes(Hashes),
    Ranges(Ranges),
}

/// A split key. Its segments are consecutive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SplitKey {
    pub key: Vec<u8>,
    pub segments: std::ops::Range<u32>,
    pub pieces: KeySplit,
}

/// Which piece of a split key a record goes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum KeySplit {
    /// The segment for each equal part of the hash's range.
    ByHash(Vec<SegmentId>),
    ByOrder(Ranges),
}

/// Sends each record to a segment, and each segment to a reducer. Any table gives the right result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionTable {
    pub(crate) shape: Shape,
    pub(crate) effort: Effort,
    pub(crate) reducers: usize,
    pub(crate) buckets: AnyBuckets,
    /// By bucket: its segment, or the first of its pieces.
    pub(crate) routes: Vec<SegmentId>,
    pub(crate) split_keys: Vec<SplitKey>,
    pub(crate) segments: Vec<Destination>,
    pub(crate) second_step: SecondStep,
}

/// Which of `pieces` equal parts of its range a hash lies in.
#[inline]
pub(crate) fn piece_of(hash: u64, pieces: usize) -> usize {
    ((u128::from(hash) * pieces as u128) >> 64) as usize
}

/// One map task's means to route the rows of a buffer.
#[derive(Default)]
pub(crate) struct Routing {
    /// The segment of each row.
    pub segments: Vec<u32>,
    /// Whether the rows of a split key are left in its first piece, to be copied to all.
    pub copies: bool,
    /// It grows with each row that has no spread, so a task that is run again routes its rows as before.
    pub ordinal: u64,
    pub hashes: Vec<u64>,
    /// The numbers from 0 on.
    pub all_rows: Vec<u32>,
    /// The rows of each split key, and the pieces of one key's.
    split_rows: Vec<Vec<u32>>,
    pieces: Vec<u32>,
}

impl Routing {
    /// Gets ready for so many rows.
    pub fn start(&mut self, rows: usize) {
        self.segments.resize(rows, 0);
        self.all_rows
            .extend(self.all_rows.len() as u32..rows as u32);
    }
}

impl PartitionTable {
    /// The columns of its rows.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub(crate) fn effort(&self) -> Effort {
        self.effort
    }

    /// How many reduce tasks there are.
    pub fn reducers(&self) -> usize {
        self.reducers
    }

    /// Which kind of buckets it has.
    pub fn layout(&self) -> Layout {
        match self.buckets {
            AnyBuckets::Hashes(_) => Layout::Hashes,
            AnyBuckets::Ranges(_) => Layout::Ranges,
        }
    }

    /// What joins the pieces of its split keys.
    pub fn second_step(&self) -> SecondStep {
        self.second_step
    }

    /// Every segment, by its id.
    pub fn segments(&self) -> &[Destination] {
        &self.segments
    }

    /// The keys that are split.
    pub fn split_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.split_keys.iter().map(|split| split.key.as_slice())
    }

    /// The key that `segment` is a piece of, if it is one.
    pub fn split_key(&self, segment: SegmentId) -> Option<&[u8]> {
        self.segments[segment.index()]
            .split
            .map(|split| self.split_keys[split as usize].key.as_slice())
    }

    pub(crate) fn splits_by_hash(&self) -> bool {
        let first = self.split_keys.first();
        first.is_some_and(|split| matches!(split.pieces, KeySplit::ByHash(_)))
    }

    /// Finds the segment of each row of `buffer`.
    pub(crate) fn route(&self, buffer: &RowBuffer, routing: &mut Routing) {
        let (segments, rows) = (&mut routing.segments, &routing.all_rows[..buffer.rows]);
        if self.segments.len() == 1 {
            return segments.fill(0);
        }
        // Often all rows have one key, or there is none.
        let asked = if buffer.has_one_key() { 1 } else { buffer.rows };
        match &self.buckets {
            AnyBuckets::Hashes(buckets) => {
                buffer.hash_keys_of(0..asked, &mut routing.hashes);
                buckets.assign(buffer, &routing.hashes, &mut segments[..asked]);
            }
            AnyBuckets::Ranges(buckets) => buckets.assign(
                (buffer, &buffer.keys),
                &rows[..asked],
                &mut segments[..asked],
            ),
        }
        (segments[..asked].iter_mut()).for_each(|it| *it = self.routes[*it as usize].0);
        let first = segments[0];
        segments[asked..].fill(first);
        if self.split_keys.is_empty() || routing.copies {
            return;
        }
        routing
            .split_rows
            .resize_with(self.split_keys.len(), Vec::new);
        for (rows, segment) in rows.chunks(buffer.rows / asked).zip(&*segments) {
            match (self.segments[*segment as usize].split, rows) {
                (None, _) => {}
                (Some(split), [row]) => routing.split_rows[split as usize].push(*row),
                (Some(split), _) => routing.split_rows[split as usize].extend(rows),
            }
        }
        for (split, rows) in self.split_keys.iter().zip(&mut routing.split_rows) {
            match &split.pieces {
                KeySplit::ByHash(pieces) => {
                    let spreads = buffer.spreads();
                    for row in rows.drain(..) {
                        let spread = if spreads.is_null(row) {
                            routing.ordinal = routing.ordinal.wrapping_add(HASH_FACTOR);
                            routing.ordinal
                        } else {
                            spreads.words[row as usize]
                        };
                        segments[row as usize] = pieces[piece_of(spread, pieces.len())].0;
                    }
                }
                KeySplit::ByOrder(cuts) => {
                    routing.pieces.resize(rows.len(), 0);
                    cuts.assign((buffer, &buffer.order), rows, &mut routing.pieces);
                    for (row, piece) in rows.drain(..).zip(&routing.pieces) {
                        segments[row as usize] += piece;
                    }
                }
            }
        }
    }

    /// The numbers of all pieces of the key that `segment` is a piece of, or else its own.
    pub(crate) fn every_piece(&self, segment: SegmentId) -> std::ops::Range<u32> {
        match self.segments[segment.index()].split {
            Some(split) => self.split_keys[split as usize].segments.clone(),
            None => segment.0..segment.0 + 1,
        }
    }
}
