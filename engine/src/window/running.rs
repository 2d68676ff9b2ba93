//! `running` of a machine: its compiled step and result, in one loop over the batch.

use super::replay::values;
use super::{WindowEvaluator, number_groups};
use crate::TaskContext;
use crate::state::{AggregatorCode, CompiledAggregates};
use mrql_compiler::Error;
use mrql_values::{Arena, Batch, Value, row};

/// Between batches, group 0 is the open one.
pub struct Running<'c>(CompiledAggregates<'c>);

impl<'c> Running<'c> {
    pub fn new(code: &'c AggregatorCode, place: TaskContext<'c>) -> Self {
        let mut machines = CompiledAggregates::new(&code.machines, place.library);
        machines.states.resize(1);
        Self(machines)
    }

    fn with_groups<T>(&mut self, starts: &[bool], work: impl FnOnce(&mut CompiledAggregates<'c>, &[u32]) -> T) -> T {
        let groups = number_groups(starts, 1);
        let last = groups.last().copied().unwrap_or(0);
        self.0.states.resize(last as usize + 1);
        let done = work(&mut self.0, &groups);
        self.0.states.copy(Some(last), 0);
        self.0.states.resize(1);
        done
    }
}

impl WindowEvaluator for Running<'_> {
    /// A piece's own results are not the group's, and might not even fit.
    fn observe<'a>(&mut self, starts: &[bool], rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        self.with_groups(starts, |machines, groups| machines.step(groups, rows, arena))
    }

    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let mut summary = Vec::new();
        row::write_all(self.0.states.of(0), &mut summary);
        Ok(summary)
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        let arena = Arena::new();
        before.iter().try_for_each(|summary| {
            let states: Vec<_> = values(summary, &arena).collect();
            self.0.merge(&[0], Batch::from_rows(&arena, 1, states.len(), &states), &arena)
        })
    }

    fn compute<'a>(&mut self, starts: &[bool], rows: Batch<'a>, arena: &'a Arena) -> Result<&'a [Value<'a>], Error> {
        self.with_groups(starts, |machines, groups| Ok(machines.running(groups, rows, arena)?.columns()[0]))
    }
}
