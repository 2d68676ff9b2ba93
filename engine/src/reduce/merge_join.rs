//! A join in the reduce. A key's right rows come first and are held, on disk if need be; its left rows stream past.

use super::ReduceOutput;
use crate::Error;
use crate::context::TaskContext;
use crate::record::{SIDE_ORDER, bundle, read_columns, unbundle};
use mrql_compiler::plan::ShuffleWork;
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::{Reducer, SegmentWriter, Sorted, Store, Stored};
use mrql_values::{Arena, Batch, Kind, Value, row};
use std::sync::Arc;

const PENDING_BYTES: usize = 64 << 10;

pub struct MergeJoinReducer<'c> {
    kind: JoinKind,
    store: &'c Arc<Store>,
    /// The right columns of a row that has no match.
    nulls: Vec<u8>,
    pairs: Pairs<'c>,
}

/// Joined rows on their way to the output.
struct Pairs<'c> {
    kinds: Vec<Kind>,
    /// The rows, and where each starts.
    pending: Vec<u8>,
    starts: Vec<usize>,
    arena: Arena,
    output: ReduceOutput<'c>,
}

impl Pairs<'_> {
    fn add(&mut self, left: &[u8], right: &[u8], out: &mut SegmentWriter) -> Result<(), Error> {
        self.starts.push(self.pending.len());
        [left, right]
            .iter()
            .for_each(|side| self.pending.extend_from_slice(side));

        if self.pending.len() < PENDING_BYTES && self.starts.len() < Batch::ROWS {
            Ok(())
        } else {
            self.flush(out)
        }
    }

    fn flush(&mut self, out: &mut SegmentWriter) -> Result<(), Error> {
        let mut rows: Vec<&[u8]> = self
            .starts
            .drain(..)
            .map(|start| &self.pending[start..])
            .collect();
        self.output.write(
            read_columns(&mut rows, self.kinds.iter().copied(), &self.arena),
            &self.arena,
            out,
        )?;
        self.pending.clear();
        self.arena.reset();
        Ok(())
    }
}

impl<'c> MergeJoinReducer<'c> {
    pub fn new(
        work: &ShuffleWork,
        kind: JoinKind,
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let mut nulls = Vec::new();
        work.records[1]
            .values
            .iter()
            .for_each(|_| row::write(Value::NULL, &mut nulls));
        let kinds = work
            .outputs()
            .iter()
            .map(|column| column.ty.kind())
            .collect();
        let pairs = Pairs {
            kinds,
            pending: Vec::new(),
            starts: Vec::new(),
            arena: Arena::new(),
            output,
        };
        Self {
            kind,
            store: context.store,
            nulls,
            pairs,
        }
    }
}

impl Reducer for MergeJoinReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        let (mut held, mut stored): (Vec<u8>, Vec<Stored>) = Default::default();
        let (mut cursor, pairs_up) = (
            records.cursor(),
            matches!(self.kind, JoinKind::Inner | JoinKind::Left),
        );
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
                        unbundle(rights)
                            .try_for_each(|right| self.pairs.add(record.value(), right, out))
                    };
                    stored.iter().try_for_each(|chunk| pair(&chunk.load()?))?;
                    pair(&held)?;
                } else if self.kind != JoinKind::Inner && has_match == (self.kind == JoinKind::Semi)
                {
                    self.pairs.add(record.value(), &self.nulls, out)?;
                }
            }
        }
        self.pairs.flush(out)
    }
}
