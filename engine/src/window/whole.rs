//! An aggregate of the whole group, in each of its rows.

use super::WindowEvaluator;
use super::spill_queue::SpillQueue;
use crate::aggregate::{Aggregator, AggregatorCode};
use crate::context::TaskContext;
use crate::record::unbundle;
use crate::{Error, number_groups};
use mrql_values::{Arena, Array, Batch, Constant, Kind};

pub struct Whole<'c> {
    aggregator: Aggregator<'c>,
    /// One for each group.
    results: SpillQueue,
    /// That of the group that the last batch ended in.
    open: Option<Constant>,
    kind: Kind,
}

impl<'c> Whole<'c> {
    pub fn new(code: &'c AggregatorCode, context: TaskContext<'c>) -> Self {
        Self {
            aggregator: Aggregator::new(code, context),
            results: SpillQueue::new(context.store),
            open: None,
            kind: code.aggregates[0].output.ty.kind(),
        }
    }

    fn add<'a>(&mut self, starts: &[bool], rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let groups = number_groups(starts, self.aggregator.groups() as u32, arena);
        let Some(last) = groups.last() else {
            return Ok(());
        };
        self.aggregator.grow(*last as usize + 1);
        self.aggregator.add(groups, rows, arena)
    }

    fn end_groups(&mut self, arena: &Arena) -> Result<(), Error> {
        if self.aggregator.groups() == 0 {
            return Ok(());
        }
        self.aggregator.results(arena)?[0]
            .iter()
            .try_for_each(|result| self.results.write(result))
    }
}

impl WindowEvaluator for Whole<'_> {
    fn looks_ahead(&self) -> bool {
        true
    }

    fn observe<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let last = starts.iter().rposition(|starts| *starts);
        if let Some(last) = last {
            self.add(&starts[..last], rows.slice(0..last, arena), arena)?;
            self.end_groups(arena)?;
        }
        let open = last.unwrap_or(0)..starts.len();
        self.add(&starts[open.clone()], rows.slice(open, arena), arena)?;
        self.aggregator.make_room()
    }

    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let mut summary = Vec::new();
        self.aggregator.summarise(&mut summary)?;
        Ok(summary)
    }

    fn prepare(&mut self, before: &[&[u8]], after: &[&[u8]]) -> Result<(), Error> {
        let arena = Arena::new();
        let summaries = before.iter().chain(after);
        (self.aggregator).merge_summaries(summaries.flat_map(|summary| unbundle(summary)))?;
        self.end_groups(&arena)?;
        self.results.rewind()
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        _: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let groups = number_groups(starts, u32::from(!starts[0]), arena);
        let open = self.open.as_ref().filter(|_| !starts[0]);
        let mut open = open.map(|open| open.value(arena));
        let count = groups[groups.len() - 1] as usize + 1;
        let results = Array::try_from_fn(self.kind, count, arena, |_| {
            open.take().map_or_else(|| self.results.next(arena), Ok)
        })?;
        self.open = Some(results.get(count - 1).into());
        Ok(results.take(groups, arena))
    }
}
