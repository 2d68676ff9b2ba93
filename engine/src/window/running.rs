//! `running` of a compiled aggregate: its compiled step and result, in one loop over the batch.

use super::WindowEvaluator;
use super::spill_queue::values;
use crate::aggregate::{AggregatorCode, CompiledAggregates};
use crate::context::TaskContext;
use crate::{Error, number_groups};
use mrql_values::{Arena, Array, Batch, row};

/// Between batches, group 0 is the open one.
pub struct Running<'c>(CompiledAggregates<'c>);

impl<'c> Running<'c> {
    pub fn new(code: &'c AggregatorCode, context: TaskContext<'c>) -> Self {
        let mut compiled = CompiledAggregates::new(&code.compiled, context.library);
        compiled.states.resize(1);
        Self(compiled)
    }

    fn with_groups<T>(
        &mut self,
        starts: &[bool],
        arena: &Arena,
        work: impl FnOnce(&mut CompiledAggregates<'c>, &[u32]) -> T,
    ) -> T {
        let groups = number_groups(starts, 1, arena);
        let last = groups.last().copied().unwrap_or(0);
        self.0.states.resize(last as usize + 1);
        let done = work(&mut self.0, groups);
        self.0.states.copy(Some(last), 0);
        self.0.states.resize(1);
        done
    }
}

impl WindowEvaluator for Running<'_> {
    /// A piece's own results are not the group's, and might not even fit.
    fn observe<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.with_groups(starts, arena, |compiled, groups| {
            compiled.step(groups, rows, arena)
        })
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
            self.0.merge(
                &[0],
                Batch::from_rows(&arena, 1, states.len(), &states),
                &arena,
            )
        })
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        self.with_groups(starts, arena, |compiled, groups| {
            Ok(compiled.running(groups, rows, arena)?.columns()[0])
        })
    }
}
