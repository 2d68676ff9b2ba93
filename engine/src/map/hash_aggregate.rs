//! Aggregates in the map, so that only states are shuffled.

use super::{Mapper, ShuffleWriter};
use crate::Error;
use crate::aggregate::{Aggregator, AggregatorCode};
use crate::context::TaskContext;
use crate::groups::{GroupTable, batches_of};
use crate::places;
use mrql_runtime::Block;
use mrql_values::{Arena, Batch};

/// After so many rows, a combiner that has merged almost none of them gives up.
const TRIAL_ROWS: usize = 256 << 10;
const MOST_GROUPS_IN_TRIAL: f64 = 0.95;
/// A table that fills up with more groups than this for each row is not worth filling again at once.
const MOST_GROUPS_WHEN_FULL: f64 = 0.7;
/// Later rows may repeat more, so it tries again after so many times the rows that it has seen in all.
const REST_FACTOR: usize = 8;

pub struct HashAggregate<'c> {
    writer: ShuffleWriter<'c>,
    groups: GroupTable<'c>,
    aggregator: Aggregator<'c>,
    inputs: Vec<usize>,
    numbers: Vec<u32>,
    limit: usize,
    /// Since the table was last empty, and in all.
    rows: usize,
    all_rows: usize,
    /// How many more rows go straight into the shuffle.
    resting: usize,
}

impl<'c> HashAggregate<'c> {
    /// With `groups_per_row` from an earlier run, it spares itself a trial that would fail.
    pub fn new(
        code: &'c AggregatorCode,
        groups: GroupTable<'c>,
        groups_per_row: Option<f64>,
        writer: ShuffleWriter<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let is_futile = groups_per_row.is_some_and(|share| share > MOST_GROUPS_IN_TRIAL);
        Self {
            inputs: places(&code.inputs, &writer.layout.columns()),
            writer,
            groups,
            aggregator: Aggregator::new(code, context),
            numbers: Vec::new(),
            limit: context.table_bytes(),
            rows: 0,
            all_rows: 0,
            resting: if is_futile {
                TRIAL_ROWS * REST_FACTOR * REST_FACTOR
            } else {
                0
            },
        }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let mut arena = Arena::new();
        for groups in batches_of(self.groups.len()) {
            let states = self.aggregator.states().columns(groups.clone(), &arena);
            self.writer.emit_states(
                self.groups
                    .keys(groups, &arena)
                    .with_columns(states, &arena),
                &arena,
            )?;
            arena.reset();
        }
        self.aggregator.drain_pieces(&mut |group, value, spread| {
            arena.reset();
            self.writer.emit(
                |out| self.groups.write_key(group, &arena, out),
                value,
                0,
                spread,
            )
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
        self.all_rows += rows.rows();
        if self.resting > 0 {
            self.resting = self.resting.saturating_sub(rows.rows());
            return self.writer.push(rows, arena);
        }
        self.groups.assign(
            rows.column_range(0..self.writer.layout.keys.len()),
            arena,
            &mut self.numbers,
        )?;
        self.aggregator.grow(self.groups.len());
        self.aggregator
            .add(&self.numbers, rows.project(&self.inputs, arena), arena)?;
        self.aggregator.release(&mut |group, value, spread| {
            self.writer.emit(
                |out| self.groups.write_key(group, arena, out),
                value,
                0,
                spread,
            )
        })?;
        self.rows += rows.rows();
        let groups_per_row = self.groups.len() as f64 / self.rows as f64;
        let is_full = self.groups.bytes() + self.aggregator.bytes() > self.limit;
        if is_full || (self.rows >= TRIAL_ROWS && groups_per_row > MOST_GROUPS_IN_TRIAL) {
            self.resting = if groups_per_row > MOST_GROUPS_WHEN_FULL {
                self.all_rows * REST_FACTOR
            } else {
                0
            };
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.flush()?;
        self.writer.blocks()
    }
}
