//! What a reader can test before it makes its other columns: a flow's first conditions, and the keys of its hash joins.

use super::code::{Lowering, condition};
use super::counts::CountedSteps;
use super::filter::{Filter, FilterCode};
use crate::Error;
use crate::context::TaskContext;
use crate::hash_join::{JoinTable, JoinTables};
use crate::{lock, places};
use mrql_compiler::expr::Columns;
use mrql_runtime::statistics::StepCounts;
use std::sync::Mutex;

use mrql_compiler::plan::{Flow, FlowStep, HashJoin, SourceScan};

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
    counted: Vec<CountedSteps>,
    /// The rows that have entered and passed each filter, and then each join.
    pub rows: Mutex<Vec<[u64; 2]>>,
}

impl ScanFilterCode {
    pub fn new(source: &SourceScan, flow: &Flow, lowering: &mut Lowering<'_>) -> Self {
        let (scanned, library) = (&flow.inputs[..source.scan.fields.len()], lowering.library);
        // A reader may test rows that a limit never needs.
        let is_quiet = |step: &&FlowStep| {
            let is_scanned = |column: &_| *column != source.scan.position;
            condition(step).is_some_and(|it| {
                library.is_quiet(it)
                    && it.columns().next().is_some()
                    && it.columns().all(is_scanned)
            })
        };
        let steps = if lowering.is_measured {
            &[]
        } else {
            &flow.steps[..flow.steps.iter().take_while(is_quiet).count()]
        };
        // Positions count the rows that pass, and must be the same in each attempt at a task.
        let filters_joins = !lowering.is_measured && scanned.len() == flow.inputs.len();
        let is_on_fields =
            |join: &&HashJoin| filters_joins && join.keys.iter().all(|key| scanned.contains(key));
        let joins: Vec<_> = flow.dropping_joins(library).filter(is_on_fields).collect();

        let read = steps
            .iter()
            .filter_map(condition)
            .flat_map(|it| it.columns())
            .chain(joins.iter().flat_map(|join| &join.keys));
        let read = Vec::from_iter(read.cloned().collect::<Columns>());
        let runs: Vec<_> = steps
            .chunk_by(|left, right| lowering.fuses(left, right))
            .collect();
        let filter = |run: &[FlowStep]| {
            FilterCode::new(
                &Vec::from_iter(run.iter().filter_map(condition)),
                &read,
                library,
                lowering.maker,
            )
        };
        Self {
            fields: places(&read, scanned),
            counted: runs.iter().map(|run| CountedSteps::new(run)).collect(),
            rows: Mutex::new(vec![[0; 2]; runs.len() + joins.len()]),
            filters: runs.into_iter().map(filter).collect(),
            joins: joins
                .iter()
                .map(|join| (join.job, places(&join.keys, &read)))
                .collect(),
            steps: steps.len(),
        }
    }

    /// Adds the rows of its filters so far to `all`.
    pub fn count_steps(&self, tables: &JoinTables, all: &mut StepCounts) {
        self.counted
            .iter()
            .zip(&*lock(&self.rows))
            .for_each(|(steps, rows)| steps.add(*rows, tables, all));
    }

    /// The share of rows that it has let on to the hash join with the table of `job`.
    pub fn passed_share(&self, job: usize) -> f64 {
        let rows = self
            .joins
            .iter()
            .position(|join| join.0 == job)
            .map(|at| lock(&self.rows)[self.filters.len() + at]);
        rows.map_or(1.0, |[entered, passed]| {
            passed.max(1) as f64 / entered.max(1) as f64
        })
    }
}

/// One thread's [`ScanFilterCode`].
pub struct ScanFilter<'c> {
    code: &'c ScanFilterCode,
    rows: Vec<[u64; 2]>,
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
        let selection = self
            .table
            .candidates(batch.project(self.keys, arena), arena);
        (self.tested, self.passed) = (self.tested + batch.rows(), self.passed + selection.len());
        if self.tested >= TRIAL_ROWS {
            self.resting = if 2 * self.passed > self.tested {
                REST_ROWS
            } else {
                0
            };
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
        let filters = code
            .filters
            .iter()
            .map(|filter| Filter::new(filter, context.library))
            .collect();
        let joins = code.joins.iter().map(join).collect();
        let rows = vec![[0; 2]; code.filters.len() + code.joins.len()];
        (!code.fields.is_empty()).then(|| Self {
            code,
            rows,
            filters,
            joins,
            error: None,
        })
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
            self.rows[test][0] += batch.rows() as u64;
            self.rows[test][1] += selection.map_or(batch.rows(), <[u32]>::len) as u64;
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

impl Drop for ScanFilter<'_> {
    fn drop(&mut self) {
        let mut totals = lock(&self.code.rows);
        totals
            .as_flattened_mut()
            .iter_mut()
            .zip(self.rows.as_flattened())
            .for_each(|(total, own)| *total += own);
    }
}

impl RowFilter for ScanFilter<'_> {
    fn fields(&self) -> &[usize] {
        &self.code.fields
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
