//! A join in the reduce. A key's right rows come first and are held, on disk if need be; its left rows stream past.

use super::ReduceOutput;
use crate::TaskContext;
use crate::record::{SIDE_ORDER, bundle, unbundle};
use crate::rows::decode;
use mrql_compiler::Error;
use mrql_compiler::plan::Work;
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::{Reducer, SegmentWriter, Sorted, Store, Stored};
use mrql_values::{Arena, Batch, Value, row};
use std::sync::Arc;

const PENDING_BYTES: usize = 64 << 10;

pub struct MergeJoinReducer<'c> {
    kind: JoinKind,
    store: &'c Arc<Store>,
    /// The right columns of a row that has no match.
    nulls: Vec<u8>,
    pairs: Pairs<'c>,
}

/// Joined rows on their way to the tail.
struct Pairs<'c> {
    width: usize,
    pending: Vec<u8>,
    arena: Arena,
    tail: ReduceOutput<'c>,
}

impl Pairs<'_> {
    fn add(&mut self, left: &[u8], right: &[u8], out: &mut SegmentWriter) -> Result<(), Error> {
        [left, right].iter().for_each(|side| self.pending.extend_from_slice(side));
        if self.width == 0 {
            row::write(Value::NULL, &mut self.pending);
        }
        if self.pending.len() < PENDING_BYTES { Ok(()) } else { self.flush(out) }
    }

    fn flush(&mut self, out: &mut SegmentWriter) -> Result<(), Error> {
        let mut bytes = self.pending.as_slice();
        while !bytes.is_empty() {
            self.tail.write(decode(&mut bytes, self.width, Batch::ROWS, &self.arena), &self.arena, out)?;
        }
        self.pending.clear();
        self.arena.reset();
        Ok(())
    }
}

impl<'c> MergeJoinReducer<'c> {
    pub fn new(work: &Work, kind: JoinKind, tail: ReduceOutput<'c>, place: TaskContext<'c>) -> Self {
        let mut nulls = Vec::new();
        work.shapes[1].values.iter().for_each(|_| row::write(Value::NULL, &mut nulls));
        let pairs = Pairs { width: work.outputs().len(), pending: Vec::new(), arena: Arena::new(), tail };
        Self { kind, store: place.store, nulls, pairs }
    }
}

impl Reducer for MergeJoinReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        let (mut held, mut stored): (Vec<u8>, Vec<Stored>) = Default::default();
        let (mut cursor, pairs_up) = (records.cursor(), matches!(self.kind, JoinKind::Inner | JoinKind::Left));
        while let Some(records) = cursor.next_batch()? {
            for record in records {
                if record.starts_group {
                    held.clear();
                    stored.clear();
                }
                let has_match = !held.is_empty();
                if record.order() == [SIDE_ORDER[1]] {
                    if held.len() > self.store.worker_share() / 8 {
                        stored.push(self.store.put(std::mem::take(&mut held))?);
                    }
                    if pairs_up || !has_match {
                        bundle(record.value(), &mut held);
                    }
                } else if pairs_up && has_match {
                    let mut pair = |rights: &[u8]| {
                        unbundle(rights).try_for_each(|right| self.pairs.add(record.value(), right, out))
                    };
                    stored.iter().try_for_each(|chunk| pair(&chunk.load()?))?;
                    pair(&held)?;
                } else if self.kind != JoinKind::Inner && has_match == (self.kind == JoinKind::Semi) {
                    self.pairs.add(record.value(), &self.nulls, out)?;
                }
            }
        }
        self.pairs.flush(out)
    }
}
