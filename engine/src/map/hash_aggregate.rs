//! Aggregates in the map, so that only states are shuffled.

use super::{Mapper, ShuffleWriter};
use crate::aggregate::{Aggregator, AggregatorCode};
use crate::context::TaskContext;
use crate::groups::{GroupTable, KeyCode};
use crate::places;
use mrql_compiler::Error;
use mrql_runtime::Block;
use mrql_values::{Arena, Batch};

/// After so many rows, a combiner that has merged almost none of them gives up.
const TRIAL_ROWS: usize = 256 << 10;
const MOST_GROUPS_IN_TRIAL: f64 = 0.95;
/// A table that fills up with more groups than this for each row is not worth filling again.
const MOST_GROUPS_WHEN_FULL: f64 = 0.7;

pub struct HashAggregate<'c> {
    writer: ShuffleWriter<'c>,
    groups: GroupTable<'c>,
    aggregator: Aggregator<'c>,
    inputs: Vec<usize>,
    numbers: Vec<u32>,
    limit: usize,
    /// Since the table was last empty.
    rows: usize,
    is_on: bool,
}

impl<'c> HashAggregate<'c> {
    pub fn new(
        code: &'c AggregatorCode,
        keys: &'c KeyCode,
        writer: ShuffleWriter<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let (groups, inputs) = (GroupTable::new(keys, context.library), places(&code.inputs, &writer.layout.columns()));
        let (aggregator, limit) = (Aggregator::new(code, context), context.table_bytes());
        Self { writer, groups, aggregator, inputs, numbers: Vec::new(), limit, rows: 0, is_on: true }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let mut arena = Arena::new();
        self.aggregator.drain(&mut |group, value, spread| {
            arena.reset();
            self.writer.emit(|out| self.groups.write_key(group, &arena, out), value, 0, spread)
        })?;
        self.groups.clear();
        self.rows = 0;
        Ok(())
    }
}

impl Mapper for HashAggregate<'_> {
    fn begin(&mut self, part: u64) {
        self.writer.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        if !self.is_on {
            return self.writer.push(rows, arena);
        }
        self.groups.assign(rows.column_range(0..self.writer.layout.keys.len()), arena, &mut self.numbers)?;
        self.aggregator.grow(self.groups.len());
        self.aggregator.add(&self.numbers, rows.project(&self.inputs, arena), arena)?;
        self.aggregator.release(&self.numbers, &mut |group, value, spread| {
            self.writer.emit(|out| self.groups.write_key(group, arena, out), value, 0, spread)
        })?;
        self.rows += rows.rows();
        let groups_per_row = self.groups.len() as f64 / self.rows as f64;
        let is_full = self.groups.bytes() + self.aggregator.bytes() > self.limit;
        if is_full || (self.rows >= TRIAL_ROWS && groups_per_row > MOST_GROUPS_IN_TRIAL) {
            self.is_on = groups_per_row <= MOST_GROUPS_WHEN_FULL;
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.flush()?;
        self.writer.blocks()
    }
}
