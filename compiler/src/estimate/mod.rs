//! How many rows come out of each step: as in the last run, or else as in a sample, or else by a rule of thumb.
//!
//! A wrong estimate costs time, and never changes a result.

mod step_id;

pub use step_id::{StepId, query_id};

use crate::expr::{Column, Comparison, Expr, ExprKind, Op};
use crate::logical::{Body, Operator, Ordered, Pipeline, Scan, Step};
use crate::syntax::JoinKind;
use crate::{Library, Schemas};
use mrql_runtime::statistics::{RowCounts, StepCounts};
use std::cell::RefCell;

/// A pipe cannot be read again if it proves too large, so it counts as larger than any file.
const PIPE_ROWS: f64 = 1e13;
/// The rules of thumb.
const FIELD_BYTES: f64 = 10.0;
const LEAST_ROW_BYTES: f64 = 40.0;
const EQUAL_SHARE: f64 = 0.1;
const PASSING_SHARE: f64 = 0.3;
const MATCHING_SHARE: f64 = 0.5;
const ELEMENTS_PER_LIST: f64 = 5.0;
const ROWS_PER_GROUP: f64 = 16.0;

/// What the estimate of a step rests on, besides that of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum EstimateBasis {
    Guess,
    Sample,
    History,
    Metadata,
}

/// What is expected of the rows at some point of a plan.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// How many there are.
    pub rows: f64,
    /// Where that comes from.
    pub basis: EstimateBasis,
    /// How many there would be with no filter. A join key is taken to have as many values as its smaller side has rows.
    unfiltered: f64,
    /// The stored size of a row, which bounds that of its text.
    stored_bytes: f64,
}

impl Estimate {
    /// The rows of both.
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            basis: self.basis.min(other.basis),
            unfiltered: self.unfiltered + other.unfiltered,
            stored_bytes: self.stored_bytes.max(other.stored_bytes),
        }
    }

    /// No rows like these.
    pub fn none(self) -> Self {
        self.with_rows(0.0, self.basis)
    }

    /// About how many bytes these rows take in a join table of `columns`.
    pub fn table_bytes<'c>(&self, columns: impl IntoIterator<Item = &'c Column>) -> f64 {
        const INDEX_BYTES: f64 = 24.0;
        let (mut words, mut text) = (0.0, 0.0);
        for column in columns {
            words += 1.0;
            if column.ty.kind().borrows() {
                (words, text) = (words + 1.0, self.stored_bytes);
            }
        }
        self.rows * (INDEX_BYTES + 8.0 * words + text)
    }

    fn with_rows(self, rows: f64, basis: EstimateBasis) -> Self {
        Self {
            rows,
            basis,
            ..self
        }
    }
}

/// Counts the rows in a sample of a scan, and those that pass each of some conditions in turn.
pub type Sampler<'s> = &'s dyn Fn(&Scan, &[&Expr]) -> StepCounts;

/// Makes the estimates for one plan.
pub struct Estimator<'a> {
    schemas: &'a Schemas,
    library: &'a Library,
    history: StepCounts,
    sampler: Sampler<'a>,
    sampled: RefCell<StepCounts>,
}

/// The share of the input that came out. Nothing at all may have been chance.
fn share(counts: RowCounts) -> f64 {
    (counts.output as f64).max(0.5) / counts.input as f64
}

impl<'a> Estimator<'a> {
    /// An estimator that knows what earlier runs have counted.
    pub fn new(
        schemas: &'a Schemas,
        library: &'a Library,
        history: StepCounts,
        sampler: Sampler<'a>,
    ) -> Self {
        Self {
            schemas,
            library,
            history,
            sampler,
            sampled: RefCell::default(),
        }
    }

    /// Samples what history does not know of a pipeline's source and first filters. That takes a moment, so it is
    /// only for pipelines on which a choice depends.
    pub fn sample(&self, pipeline: &Pipeline) {
        if self.schemas.sources[pipeline.scan.source].bytes.is_none() {
            return;
        }
        let is_scanned = |column: &Column| {
            pipeline
                .scan
                .fields
                .iter()
                .any(|(field, _)| field == column)
        };
        let conditions = pipeline.operators.iter().map_while(Operator::condition);
        let mut conditions: Vec<_> = conditions
            .take_while(|it| it.columns().all(is_scanned) && self.library.is_quiet(it))
            .collect();
        if conditions
            .iter()
            .all(|condition| self.counts(StepId::of_filter(condition)).is_some())
        {
            conditions.clear();
        }
        if !conditions.is_empty() || self.scan(&pipeline.scan).basis == EstimateBasis::Guess {
            let counts = (self.sampler)(&pipeline.scan, &conditions);
            self.sampled.borrow_mut().extend(counts);
        }
    }

    /// What the last run has counted of `step`.
    pub fn history(&self, step: StepId) -> Option<RowCounts> {
        self.history.get(&step.0).copied()
    }

    fn counts(&self, step: StepId) -> Option<(RowCounts, EstimateBasis)> {
        let find =
            |all: &StepCounts, basis| Some((*all.get(&step.0).filter(|it| it.input > 0)?, basis));
        find(&self.history, EstimateBasis::History)
            .or_else(|| find(&self.sampled.borrow(), EstimateBasis::Sample))
    }

    fn share(&self, step: Option<StepId>, guess: f64) -> (f64, EstimateBasis) {
        step.and_then(|step| self.counts(step))
            .map_or((guess, EstimateBasis::Guess), |(counts, basis)| {
                (share(counts), basis)
            })
    }

    /// The share of the rows of a join's `side` that repeat an earlier row's key, if a run has built a table of them.
    pub fn repeats(&self, join: StepId, side: StepId) -> f64 {
        1.0 - self.share(Some(join.of_table(side)), 1.0).0
    }

    /// For each row of a grouping in an earlier run: its groups, or the values that it remembered if those were more.
    pub fn entries_per_row(&self, step: StepId) -> Option<f64> {
        let (counts, _) = self.counts(step)?;
        Some(counts.output.max(counts.other) as f64 / counts.input as f64)
    }

    /// The rows of a source.
    pub fn scan(&self, scan: &Scan) -> Estimate {
        let source = &self.schemas.sources[scan.source];
        let guess = (FIELD_BYTES * source.schema.columns.len() as f64).max(LEAST_ROW_BYTES);
        let (per_byte, basis) = match source.rows.zip(source.bytes) {
            Some((rows, bytes)) => (
                share(RowCounts {
                    input: bytes,
                    other: 0,
                    output: rows,
                }),
                EstimateBasis::Metadata,
            ),
            None => self.share(Some(StepId::of_scan(scan)), 1.0 / guess),
        };
        let (rows, basis) = source
            .bytes
            .map_or((PIPE_ROWS, EstimateBasis::Guess), |bytes| {
                (bytes as f64 * per_byte, basis)
            });
        Estimate {
            rows,
            basis,
            unfiltered: rows,
            stored_bytes: 1.0 / per_byte,
        }
    }

    /// The share of rows that pass `condition`.
    pub fn selectivity(&self, condition: &Expr) -> (f64, EstimateBasis) {
        let is_equality = matches!(
            condition.kind,
            ExprKind::Apply(Op::Compare(Comparison::Equal), _)
        );
        self.share(
            Some(StepId::of_filter(condition)),
            if is_equality {
                EQUAL_SHARE
            } else {
                PASSING_SHARE
            },
        )
    }

    /// What `step` makes of `input`.
    pub fn step(&self, step: &Step, input: Estimate) -> Estimate {
        match step {
            Step::Filter(condition) => {
                let (share, basis) = self.selectivity(condition);
                input.with_rows(input.rows * share, basis)
            }
            Step::Derive(..) => input,
            Step::Stack { columns, .. } => Estimate {
                rows: input.rows * columns.len() as f64,
                unfiltered: input.unfiltered * columns.len() as f64,
                ..input
            },
            Step::Thin { .. } => {
                let (share, basis) = self.share(StepId::of_step(step), 1.0);
                input.with_rows(input.rows * share, basis)
            }
            Step::Explode { .. } | Step::Repeat { .. } => {
                let (elements, basis) = self.share(StepId::of_step(step), ELEMENTS_PER_LIST);
                Estimate {
                    unfiltered: input.unfiltered * elements,
                    ..input.with_rows(input.rows * elements, basis)
                }
            }
        }
    }

    /// The rows of a join.
    pub fn join(&self, kind: JoinKind, step: StepId, left: Estimate, right: Estimate) -> Estimate {
        if kind != JoinKind::Inner {
            let (share, basis) = self.share(
                Some(step),
                match kind {
                    JoinKind::Left => 1.0,
                    JoinKind::Full => (right.rows / left.rows.max(1.0)).max(1.0),
                    _ => MATCHING_SHARE,
                },
            );
            return left.with_rows(left.rows * share, basis);
        }
        let (selectivity, basis) = match self.counts(step).filter(|(counts, _)| counts.other > 0) {
            Some((counts, basis)) => (share(counts) / counts.other as f64, basis),
            None => (
                1.0 / left.unfiltered.min(right.unfiltered).max(1.0),
                EstimateBasis::Guess,
            ),
        };
        let both = Estimate {
            unfiltered: left.unfiltered.max(right.unfiltered),
            stored_bytes: left.stored_bytes + right.stored_bytes,
            ..left.plus(right)
        };
        both.with_rows(left.rows * right.rows * selectivity, basis)
    }

    /// What `operator` makes of `input`.
    pub fn operator(&self, operator: &Operator, input: Estimate) -> Estimate {
        let groups = |rows_each: f64| {
            let (rows, basis) =
                match StepId::of_operator(operator).and_then(|step| self.counts(step)) {
                    // A few groups stay a few, however the input grows. Those of single rows grow with it.
                    Some((then, basis)) => (
                        then.output as f64 * (input.rows / then.input as f64).powf(share(then)),
                        basis,
                    ),
                    None => (
                        input.rows / ROWS_PER_GROUP * rows_each,
                        EstimateBasis::Guess,
                    ),
                };
            let rows = rows.min(input.rows);
            Estimate {
                unfiltered: rows,
                ..input.with_rows(rows, basis)
            }
        };
        match operator {
            Operator::Step(step) => self.step(step, input),
            Operator::Aggregation(all) if all.keys.is_empty() => Estimate {
                rows: 1.0,
                unfiltered: 1.0,
                ..input
            },
            Operator::Aggregation(_) => groups(1.0),
            Operator::Ordered(Ordered {
                keys,
                body: Body::Take(rows),
                ..
            }) if keys.is_empty() => Estimate {
                rows: input.rows.min(*rows as f64),
                ..input
            },
            Operator::Ordered(Ordered {
                body: Body::Take(rows),
                ..
            }) => groups(*rows as f64),
            Operator::Ordered(_) => input,
            Operator::Join(join) => self.join(
                join.kind,
                StepId::of_keys(join),
                input,
                self.pipeline(&join.right),
            ),
            Operator::Union(union) => input.plus(self.pipeline(&union.other)),
        }
    }

    /// The rows that come out of `pipeline`.
    pub fn pipeline(&self, pipeline: &Pipeline) -> Estimate {
        pipeline
            .operators
            .iter()
            .fold(self.scan(&pipeline.scan), |rows, operator| {
                self.operator(operator, rows)
            })
    }
}
