//! What a reader can test before it makes its other columns: a flow's first conditions, and the keys of its hash joins.

use super::code::{Lowering, condition};
use super::filter::{Filter, FilterCode};
use crate::context::TaskContext;
use crate::hash_join::JoinTable;
use crate::places;
use mrql_compiler::Error;
use mrql_compiler::expr::Columns;

use mrql_compiler::plan::{Flow, FlowStep, Lookup, SourceScan};

use mrql_formats::RowFilter;
use mrql_values::{Arena, Batch};

/// A join's filter is tried on so many rows, and rests for [`REST_ROWS`] if it has dropped less than half of them.
const TRIAL_ROWS: usize = 8 << 10;
const REST_ROWS: usize = 256 << 10;

#[derive(Default)]
pub struct ScanFilterCode {
    /// The places of the fields that it reads.
    fields: Vec<usize>,
    filters: Vec<FilterCode>,
    /// For each join that drops rows, the job that makes its table, and the places of its keys among `fields`.
    joins: Vec<(usize, Vec<usize>)>,
    /// How many of the flow's steps it has done.
    pub steps: usize,
}

impl ScanFilterCode {
    pub fn new(source: &SourceScan, flow: &Flow, lowering: &mut Lowering<'_>) -> Self {
        let (scanned, library) = (&flow.inputs[..source.scan.fields.len()], lowering.library);
        // A reader may test rows that a limit never needs.
        let is_quiet = |step: &&FlowStep| {
            let is_scanned = |column: &_| *column != source.scan.position;
            condition(step).is_some_and(|it| {
                !library.can_fail(it)
                    && !library.can_warn(it)
                    && it.columns().next().is_some()
                    && it.columns().all(is_scanned)
            })
        };
        let steps =
            if lowering.is_measured { &[] } else { &flow.steps[..flow.steps.iter().take_while(is_quiet).count()] };
        // Positions count the rows that pass, and must be the same in each attempt at a task.
        let filters_joins = !lowering.is_measured && scanned.len() == flow.inputs.len();
        let is_on_fields = |join: &&Lookup| filters_joins && join.keys.iter().all(|key| scanned.contains(key));
        let joins: Vec<_> = flow.dropping_joins(library).filter(is_on_fields).collect();

        let read = steps
            .iter()
            .filter_map(condition)
            .flat_map(|it| it.columns())
            .chain(joins.iter().flat_map(|join| &join.keys));
        let read = Vec::from_iter(read.cloned().collect::<Columns>());
        let runs: Vec<_> = steps.chunk_by(|left, right| lowering.fuses(left, right)).collect();
        let filter = |run: &[FlowStep]| {
            FilterCode::new(&Vec::from_iter(run.iter().filter_map(condition)), &read, library, lowering.maker)
        };
        Self {
            fields: places(&read, scanned),
            filters: runs.into_iter().map(filter).collect(),
            joins: joins.iter().map(|join| (join.job, places(&join.keys, &read))).collect(),
            steps: steps.len(),
        }
    }
}

/// One thread's [`ScanFilterCode`].
pub struct ScanFilter<'c> {
    fields: &'c [usize],
    filters: Vec<Filter<'c>>,
    joins: Vec<JoinFilter<'c>>,
    /// A reader cannot pass an error on, so it waits here, and no more rows pass.
    pub error: Option<Error>,
}

/// Drops rows whose key is surely not in a join's table, for as long as that pays.
struct JoinFilter<'c> {
    table: &'c JoinTable,
    keys: &'c [usize],
    tested: usize,
    passed: usize,
    /// How many more rows it lets by untested.
    resting: usize,
}

impl JoinFilter<'_> {
    fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Option<&'a [u32]> {
        if self.resting > 0 {
            self.resting = self.resting.saturating_sub(batch.rows());
            return None;
        }
        let selection = self.table.candidates(batch.project(self.keys, arena), arena);
        (self.tested, self.passed) = (self.tested + batch.rows(), self.passed + selection.len());
        if self.tested >= TRIAL_ROWS {
            self.resting = if 2 * self.passed > self.tested { REST_ROWS } else { 0 };
            (self.tested, self.passed) = (0, 0);
        }
        Some(selection)
    }
}

impl<'c> ScanFilter<'c> {
    /// `None` if there is nothing to test.
    pub fn new(code: &'c ScanFilterCode, context: TaskContext<'c>) -> Option<Self> {
        let join = |(job, keys): &'c (usize, Vec<usize>)| JoinFilter {
            table: &context.join_tables[job],
            keys,
            tested: 0,
            passed: 0,
            resting: 0,
        };
        let filters = code.filters.iter().map(|filter| Filter::new(filter, context.library)).collect();
        let joins = code.joins.iter().map(join).collect();
        (!code.fields.is_empty()).then_some(Self { fields: &code.fields, filters, joins, error: None })
    }

    fn try_select<'a>(&mut self, whole: Batch<'a>, arena: &'a Arena) -> Result<&'a [u32], Error> {
        let mut kept: Option<&'a [u32]> = None;
        for test in 0..self.filters.len() + self.joins.len() {
            let batch = kept.map_or(whole, |kept| whole.select(kept, arena));
            let selection = match test.checked_sub(self.filters.len()) {
                _ if batch.rows() == 0 => break,
                None => Some(self.filters[test].select(batch, arena)?),
                Some(join) => self.joins[join].select(batch, arena),
            };
            kept = match (kept, selection) {
                (Some(kept), Some(rows)) => {
                    Some(arena.alloc_slice_fill_iter(rows.iter().map(|row| kept[*row as usize])))
                }
                _ => kept.or(selection),
            };
        }
        Ok(kept.unwrap_or_else(|| arena.alloc_slice_fill_iter(0..whole.rows() as u32)))
    }
}

impl RowFilter for ScanFilter<'_> {
    fn fields(&self) -> &[usize] {
        self.fields
    }

    fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        if self.error.is_some() {
            return &[];
        }
        self.try_select(batch, arena).unwrap_or_else(|error| {
            self.error = Some(error);
            &[]
        })
    }
}
