//! Aggregates in the map, so that only states are shuffled. While that does not pay, rows go to their segments.

use super::trial::{Expectation, Trial};
use super::{Mapper, ShuffleWriter};
use crate::Error;
use crate::aggregate::{Aggregator, AggregatorCode, Pieces};
use crate::context::TaskContext;
use crate::groups::{GroupTable, batches_of};
use crate::record::content_place;
use crate::{places, selection};
use mrql_runtime::{Block, Extras, Rows};
use mrql_values::{Arena, Batch, simd};

/// Pieces are emitted once they take so many bytes, or are a batch.
const PENDING_BYTES: usize = 64 << 10;

pub struct HashAggregate<'c> {
    writer: ShuffleWriter<'c>,
    groups: GroupTable<'c>,
    aggregator: Aggregator<'c>,
    inputs: Vec<usize>,
    numbers: Vec<u32>,
    limit: usize,
    trial: Trial,
}

/// Pieces of states that are about to be emitted.
#[derive(Default)]
struct Pending {
    groups: Vec<u32>,
    /// Empty, or one for each piece.
    spreads: Vec<u64>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Pending {
    fn emit(
        &mut self,
        table: &GroupTable<'_>,
        writer: &mut ShuffleWriter<'_>,
    ) -> Result<(), Error> {
        if self.groups.is_empty() {
            return Ok(());
        }
        let (arena, mut start) = (Arena::new(), 0);
        let piece = |end: &usize| &self.bytes[std::mem::replace(&mut start, *end)..*end];
        let pieces = Extras {
            spreads: Some(&self.spreads[..]).filter(|all| !all.is_empty()),
            payloads: Some(arena.alloc_slice_fill_iter(self.ends.iter().map(piece))),
        };
        writer.emit_pieces(table.keys(&self.groups, &arena), pieces, &arena)?;
        self.groups.clear();
        self.spreads.clear();
        self.bytes.clear();
        self.ends.clear();
        Ok(())
    }
}

impl<'c> HashAggregate<'c> {
    pub fn new(
        code: &'c AggregatorCode,
        groups: GroupTable<'c>,
        expected: Expectation,
        writer: ShuffleWriter<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        Self {
            inputs: places(&code.inputs, &writer.layout.columns()),
            writer,
            groups,
            aggregator: Aggregator::new(code, context),
            numbers: Vec::new(),
            limit: context.table_bytes(),
            trial: Trial::new(expected),
        }
    }

    /// Emits the pieces that the aggregator `gives`.
    fn emit_pieces(
        &mut self,
        gives: impl FnOnce(&mut Aggregator<'c>, &mut Pieces<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut pending = Pending::default();
        gives(&mut self.aggregator, &mut |group, piece, spread| {
            let is_full =
                pending.groups.len() == Batch::ROWS || pending.bytes.len() > PENDING_BYTES;
            if is_full || spread.is_some() == pending.spreads.is_empty() {
                pending.emit(&self.groups, &mut self.writer)?;
            }
            pending.groups.push(group);
            pending.spreads.extend(spread);
            pending.bytes.extend_from_slice(piece);
            pending.ends.push(pending.bytes.len());
            Ok(())
        })?;
        pending.emit(&self.groups, &mut self.writer)
    }

    fn flush(&mut self) -> Result<(), Error> {
        let mut arena = Arena::new();
        for groups in batches_of(self.groups.len()) {
            let keys = self.groups.keys(&Vec::from_iter(groups.clone()), &arena);
            let states = self.aggregator.states().columns(groups, &arena);
            self.writer.emit_states(keys, states, &arena)?;
            arena.reset();
        }
        self.emit_pieces(Aggregator::drain_pieces)?;
        self.groups.clear();
        Ok(())
    }

    fn number<'a>(&mut self, keys: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        self.groups.assign(keys, arena, &mut self.numbers)?;
        self.aggregator.grow(self.groups.len());
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.groups.bytes() + self.aggregator.bytes() > self.limit
    }

    /// Takes rows that others like it have emitted: it merges their states, and passes on the rest.
    pub fn recombine<'a>(&mut self, rows: Rows<'a>, arena: &'a Arena) -> Result<(), Error> {
        let place = content_place(self.writer.shape, self.writer.work);
        let contents = rows.column(place, arena);
        let [plain, partial] = [true, false].map(|is_plain| {
            let is_such = |row| contents.is_null(row) == is_plain;
            rows.select(selection(rows.count(), arena, is_such), arena)
        });
        self.writer.emitter.emit_again(plain)?;
        let keys = Vec::from_iter(0..self.writer.shape.keys.len());
        self.number(partial.columns(&keys, arena), arena)?;
        (self.aggregator).merge_rows(&self.numbers, partial, place, arena)?;
        if self.is_full() { self.flush() } else { Ok(()) }
    }
}

impl Mapper for HashAggregate<'_> {
    fn begin(&mut self, part: u64) {
        self.writer.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        if !self.trial.admits(rows.rows()) {
            return self.writer.push(rows, arena);
        }
        if rows.columns().is_empty() && self.aggregator.only_counts_rows() {
            self.number(Batch::new(arena, rows.rows().min(1), []), arena)?;
            return self
                .aggregator
                .count_rows(&self.numbers, rows.rows(), arena);
        }
        self.number(rows.column_range(0..self.writer.layout.keys.len()), arena)?;
        self.aggregator
            .add(&self.numbers, rows.project(&self.inputs, arena), arena)?;
        self.emit_pieces(Aggregator::release)?;
        let entries = self.groups.len().max(self.aggregator.entries());
        let oldest = simd::least(&self.numbers) as usize;
        match self.trial.empties(entries, oldest, self.is_full()) {
            true => self.flush(),
            false => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.flush()?;
        self.writer.blocks()
    }
}
