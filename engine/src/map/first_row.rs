//! `take 1` in the map, as a compiled aggregate whose states are the first row of each group so far.

use super::{Mapper, ShuffleWriter};
use crate::Error;
use crate::context::TaskContext;
use crate::groups::{GroupTable, batches_of};
use crate::routine::{Code, CodeMaker, Runner, States};
use mrql_compiler::expr::State;
use mrql_compiler::logical::builtin_aggregates;
use mrql_compiler::plan::RecordColumns;
use mrql_runtime::Block;
use mrql_values::{Arena, Batch};
use std::sync::Arc;

pub struct FirstRowCode {
    states: Vec<State>,
    step: Arc<Code>,
}

impl FirstRowCode {
    pub fn new(layout: &RecordColumns, maker: &mut CodeMaker) -> Self {
        let step = builtin_aggregates::first_row(&layout.order, &layout.values);
        Self {
            states: step.states.clone(),
            step: maker.code(step),
        }
    }
}

pub struct FirstRow<'c> {
    writer: ShuffleWriter<'c>,
    groups: GroupTable<'c>,
    step: Runner<'c>,
    states: States,
    numbers: Vec<u32>,
    limit: usize,
}

impl<'c> FirstRow<'c> {
    pub fn new(
        code: &'c FirstRowCode,
        groups: GroupTable<'c>,
        writer: ShuffleWriter<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let (step, states) = (
            Runner::new(&code.step, context.library),
            States::new(&code.states),
        );
        Self {
            writer,
            groups,
            step,
            states,
            numbers: Vec::new(),
            limit: context.table_bytes(),
        }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let mut arena = Arena::new();
        for groups in batches_of(self.groups.len()) {
            // The first state only says that there is a row.
            let rows = &self.states.columns(groups.clone(), &arena)[1..];
            self.writer.push(
                self.groups
                    .keys(&Vec::from_iter(groups), &arena)
                    .with_columns(rows, &arena),
                &arena,
            )?;
            arena.reset();
        }
        self.groups.clear();
        self.states.clear();
        Ok(())
    }
}

impl Mapper for FirstRow<'_> {
    fn begin(&mut self, part: u64) {
        self.writer.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let keys = self.writer.layout.keys.len();
        self.groups
            .assign(rows.column_range(0..keys), arena, &mut self.numbers)?;
        self.states.resize(self.groups.len());
        self.states.compact();
        self.states.prefetch(&self.numbers);
        self.step.run_on(
            rows.column_range(keys..rows.columns().len()),
            &self.numbers,
            &mut self.states,
            arena,
        )?;
        if self.groups.bytes() + self.states.bytes() > self.limit {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.flush()?;
        self.writer.blocks()
    }
}
