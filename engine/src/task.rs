//! The code of a job, from which any engine makes its map and reduce tasks.

use super::chain::{Chain, FlowCode};
use super::map::{HashAggregate, Mapper, ShuffleWriter, TopN};
use super::reduce::{AggregateReducer, MergeJoinReducer, OrderedReducer, ReduceOutput};
use super::state::AggregatorCode;
use super::window::WindowCode;
use super::{Coder, Encode, JoinTables, Lane, lock};
use mrql_compiler::logical::Body;
use mrql_compiler::plan::{Job, Measure, Plan, Work, WorkKind};
use mrql_compiler::{Error, Library, Tuning};
use mrql_runtime::partition::SegmentId;
use mrql_runtime::{Emitter, Piece, Reducer, SegmentWriter, Sorted, Store};
use mrql_values::Arena;
use mrql_values::warnings::WarningLog;
use std::sync::Arc;

/// A table in the map never grows past this, whatever the budget: it would gain little, and keep one thread busy at the end.
const LARGEST_TABLE: usize = 1 << 30;

/// What a task has to work with.
#[derive(Clone, Copy)]
pub struct TaskContext<'c> {
    /// The functions.
    pub library: &'c Library,
    /// The memory budget.
    pub store: &'c Arc<Store>,
    /// The job's look-up tables.
    pub lookups: &'c JoinTables,
    /// How many jobs share each worker's memory, because they share a scan.
    pub sharers: usize,
}

impl TaskContext<'_> {
    pub(super) fn table_bytes(&self) -> usize {
        (self.store.worker_share() / 2 / self.sharers).min(LARGEST_TABLE)
    }
}

/// The code of one job. All threads share it.
pub struct JobCode<'p> {
    /// The job.
    pub job: &'p Job,
    /// What has made its routines.
    pub coder: Coder,
    /// The warnings about values that its tasks have raised. A shared scan keeps them with its first job.
    pub warnings: WarningLog,
    flows: Vec<FlowCode>,
    aggregates: Option<AggregatorCode>,
    windows: Vec<WindowCode>,
}

/// Cranelift's text of all code that `plan` may run.
pub fn listing(plan: &Plan, tuning: &Tuning) -> Result<String, Error> {
    (1..)
        .zip(&plan.jobs)
        .map(|(number, job)| Ok(format!("; job {number}\n{}", JobCode::new(job, tuning).coder.listing()?)))
        .collect()
}

impl<'p> JobCode<'p> {
    /// Lowers `job` to routines. Each becomes machine code when it is first run.
    pub fn new(job: &'p Job, tuning: &Tuning) -> Self {
        let mut coder = Coder::new(tuning.evaluation);
        let flows = job.flows().map(|flow| FlowCode::new(flow, tuning.analyzes, &mut coder)).collect();
        let (aggregates, windows) = match job.shuffle.as_ref().map(|shuffle| &shuffle.work.kind) {
            Some(WorkKind::Aggregate(aggregates)) => (Some(AggregatorCode::new(aggregates, &mut coder)), Vec::new()),
            Some(WorkKind::Ordered { body: Body::Window(all), .. }) => {
                (None, all.iter().map(|it| WindowCode::new(it, &mut coder)).collect())
            }
            _ => (None, Vec::new()),
        };
        Self { job, coder, warnings: WarningLog::default(), flows, aggregates, windows }
    }

    /// The work of its shuffle.
    ///
    /// # Panics
    /// If it has none.
    pub fn work(&self) -> &'p Work {
        &self.job.shuffle.as_ref().expect("the job has a shuffle").work
    }

    /// One thread's way through a branch, into `mapper`. Its columns start at `first_column` in the supply's rows.
    pub fn lane<'c>(
        &'c self,
        branch: usize,
        first_column: usize,
        mapper: Box<dyn Mapper + 'c>,
        place: TaskContext<'c>,
    ) -> Lane<'c> {
        Lane::new(
            &self.job.branches[branch],
            first_column,
            Chain::new(&self.flows[branch], place),
            mapper,
            &self.warnings,
        )
    }

    /// What turns the rows of a branch into records for `emitter`.
    pub fn mapper<'c>(&'c self, branch: usize, emitter: Emitter<'c>, place: TaskContext<'c>) -> Box<dyn Mapper + 'c> {
        let (work, outlet) = (self.work(), ShuffleWriter::new(self.work(), self.job.branches[branch].side, emitter));
        match (&work.kind, &self.aggregates) {
            (_, Some(code)) if work.combines => Box::new(HashAggregate::new(code, outlet, place)),
            (WorkKind::Ordered { body: Body::Take(rows), .. }, _) if work.combines => {
                Box::new(TopN::new(*rows, outlet, place))
            }
            _ => Box::new(outlet),
        }
    }

    /// The reducer of one task, whose rows `encode` writes.
    pub fn reducer<'c>(&'c self, encode: &'c Encode, place: TaskContext<'c>) -> impl Reducer<Error = Error> + 'c {
        let (work, tail) =
            (self.work(), ReduceOutput { chain: Chain::new(&self.flows[self.job.branches.len()], place), encode });
        AnyReducer(
            &self.warnings,
            match (&work.kind, &self.aggregates) {
                (WorkKind::Join { kind, .. }, _) => Box::new(MergeJoinReducer::new(work, *kind, tail, place)),
                (WorkKind::Ordered { body, carried }, _) => {
                    Box::new(OrderedReducer::new(&work.shapes[0], body, carried, &self.windows, tail, place))
                }
                (WorkKind::Aggregate(_), code) => {
                    Box::new(AggregateReducer::new(work, code.as_ref().expect("aggregates have code"), tail, place))
                }
            },
        )
    }

    /// A key of its shuffle, as users would write it.
    pub fn label(&self, key: &[u8]) -> String {
        let arena = Arena::new();
        let values: Vec<String> = self.work().shapes[0].read_key(key, &arena).map(mrql_compiler::expr::spell).collect();
        if values.is_empty() { "(all rows)".to_owned() } else { values.join(", ") }
    }

    /// What has been measured of each flow since this was last asked.
    pub fn take_measures(&self) -> Vec<Vec<Measure>> {
        self.flows.iter().map(|flow| lock(&flow.measures).iter_mut().map(std::mem::take).collect()).collect()
    }
}

struct AnyReducer<'c>(&'c WarningLog, Box<dyn Reducer<Error = Error> + 'c>);

impl Reducer for AnyReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        self.0.record(number(records.segment), || self.1.reduce(records, out))
    }

    fn survey(&mut self, piece: &Sorted) -> Result<Vec<u8>, Error> {
        self.0.record(number(piece.segment), || self.1.survey(piece))
    }

    fn stitch(&mut self, key: &[u8], pieces: &[Piece], index: usize, out: &mut SegmentWriter) -> Result<(), Error> {
        self.0.record(number(Some(pieces[index].segment)), || self.1.stitch(key, pieces, index, out))
    }
}

fn number(segment: Option<SegmentId>) -> u64 {
    segment.map_or(0, |segment| segment.0.into())
}
