//! The code of a job, from which any engine makes its map and reduce tasks.

mod feed;
mod input;
mod map_task;
mod reduce_task;
mod unrouted;

pub use feed::Feed;
pub(crate) use input::workers;
pub use input::{MapInput, Parts};
pub use map_task::MapTask;
pub use reduce_task::ReduceTask;

use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
use crate::groups::{GroupTable, KeyCode};
use crate::hash_join::{JoinTables, MatcherCode};
use crate::lock;
use crate::map::{
    ArrivalChecker, ArrivalLog, Deliver, Expectation, FirstRow, FirstRowCode, HashAggregate,
    KeyFilter, Mapper, RowWriter, ShuffleWriter, TopN,
};
use crate::pipeline::{Lowering, Pipeline, PipelineCode, ScanFilter, ScanFilterCode};
use crate::record::{self, read_key};
use crate::routine::CodeMaker;
use crate::sink::Encode;
use crate::window::WindowCode;
use crate::{Error, Position};
use mrql_compiler::logical::Body;
use mrql_compiler::plan::{
    ArrivalCheck, Branch, BranchInput, Job, Measure, Plan, ShuffleWork, WorkKind,
};
use mrql_compiler::{Library, Tuning};
use mrql_runtime::statistics::{RowCounts, StepCounts};
use mrql_runtime::{Balancer, Effort, Emitter, PartitionTable, Shape};
use mrql_values::Arena;
use mrql_values::warnings::WarningLog;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// A table gets its size from history if groups had so many rows, and if it stays within its limit at this size each.
const LEAST_ROWS_PER_GROUP: f64 = 4.0;
const MOST_GROUP_BYTES: usize = 512;

/// Where the rows of a map task go.
#[derive(Clone, Copy)]
pub enum MapOutput<'c> {
    /// Into the job's shuffle, by this table.
    Shuffle(&'c PartitionTable),
    /// Into blocks for a [`Sample`](mrql_runtime::balance::Sample), or for a later run to route by its own table.
    Unrouted,
    /// In a job with no shuffle, they are encoded and delivered part by part.
    Rows(&'c Encode, &'c Deliver<'c>),
}

/// The code of one job. All threads share it.
pub struct JobCode<'p> {
    /// The job.
    pub job: &'p Job,
    /// What has made its routines.
    pub maker: CodeMaker,
    /// The warnings about values that its tasks have raised. Those of a shared scan's reader are with its first job.
    pub warnings: WarningLog,
    /// For a shuffled join whose sides are mapped in one process, one after the other.
    pub(crate) key_filter: Option<KeyFilter>,
    arrival: Mutex<ArrivalLog>,
    /// For each branch.
    scan_filters: Vec<ScanFilterCode>,
    /// For each branch, and then for the steps after the shuffle.
    pipelines: Vec<PipelineCode>,
    /// The columns of its shuffle.
    shape: Shape,
    keys: KeyCode,
    aggregates: Option<AggregatorCode>,
    windows: Vec<WindowCode>,
    first_row: Option<FirstRowCode>,
    matcher: Option<MatcherCode>,
}

/// Cranelift's text of all code that `plan` may run.
pub fn listing(plan: &Plan, library: &Library, tuning: &Tuning) -> Result<String, Error> {
    (1..)
        .zip(&plan.jobs)
        .map(|(number, job)| {
            Ok(format!(
                "; job {number}\n{}",
                JobCode::new(job, library, tuning).maker.listing()?
            ))
        })
        .collect()
}

impl<'p> JobCode<'p> {
    /// Lowers `job` to routines. Each becomes machine code when it is first run.
    pub fn new(job: &'p Job, library: &Library, tuning: &Tuning) -> Self {
        let mut maker = CodeMaker::new(tuning.evaluation);
        let mut lowering = Lowering {
            library,
            maker: &mut maker,
            is_measured: tuning.analyzes,
        };
        let scan_filter = |branch: &Branch| match &branch.feed {
            BranchInput::Source(source) => ScanFilterCode::new(source, &branch.flow, &mut lowering),
            BranchInput::Job(_) => ScanFilterCode::default(),
        };
        let scan_filters: Vec<_> = job.branches.iter().map(scan_filter).collect();
        let done = scan_filters.iter().map(|filter| filter.steps).chain([0]);
        let pipelines = job
            .flows()
            .zip(done)
            .map(|(flow, done)| lowering.pipeline(&flow.inputs, &flow.steps[done..], &flow.outputs))
            .collect();
        let grouped = job
            .shuffle
            .iter()
            .filter(|shuffle| shuffle.work.combines)
            .flat_map(|shuffle| shuffle.work.keys());
        let keys = KeyCode::new(grouped.map(|key| &key.ty), &mut maker);
        let (aggregates, windows) = match job.shuffle.as_ref().map(|shuffle| &shuffle.work.kind) {
            Some(WorkKind::Aggregate(aggregates)) => (
                Some(AggregatorCode::new(aggregates, &mut maker)),
                Vec::new(),
            ),
            Some(WorkKind::Ordered {
                body: Body::Window(all),
                ..
            }) => (
                None,
                all.iter()
                    .map(|it| WindowCode::new(it, &mut maker))
                    .collect(),
            ),
            _ => (None, Vec::new()),
        };
        let takes_one = |work: &&ShuffleWork| {
            work.combines
                && !work.keys().is_empty()
                && matches!(
                    work.kind,
                    WorkKind::Ordered {
                        body: Body::Take(1),
                        ..
                    }
                )
        };
        let first_row = job
            .shuffle
            .as_ref()
            .map(|it| &it.work)
            .filter(takes_one)
            .map(|it| FirstRowCode::new(&it.records[0], &mut maker));
        let matcher = job.shuffle.as_ref().and_then(|shuffle| {
            let WorkKind::Join {
                kind,
                matching: Some(matching),
                ..
            } = &shuffle.work.kind
            else {
                return None;
            };
            Some(MatcherCode::new(
                matching,
                *kind,
                [0, 1].map(|side| &*shuffle.work.records[side].values),
                &mut maker,
            ))
        });
        let states = aggregates.iter().flat_map(|code| code.compiled.types());
        Self {
            shape: job
                .shuffle
                .as_ref()
                .map_or_else(Shape::default, |it| record::shape(&it.work, states)),
            job,
            maker,
            warnings: WarningLog::default(),
            key_filter: None,
            arrival: Mutex::default(),
            scan_filters,
            pipelines,
            keys,
            aggregates,
            windows,
            first_row,
            matcher,
        }
    }

    /// The work of its shuffle.
    ///
    /// # Panics
    /// If it has none.
    pub fn work(&self) -> &'p ShuffleWork {
        &self
            .job
            .shuffle
            .as_ref()
            .expect("the job has a shuffle")
            .work
    }

    /// What plans its shuffle for so many reducers.
    pub fn balancer(&self, reducers: usize, effort: Effort) -> Balancer {
        let work = self.work();
        Balancer {
            shape: self.shape.clone(),
            reducers: reducers.max(1),
            partitioner: work.partitioner,
            layout: work.layout,
            split: work.split(),
            effort,
        }
    }

    /// The map task of one thread for one branch.
    pub fn map_task<'c>(
        &'c self,
        branch: usize,
        output: MapOutput<'c>,
        context: TaskContext<'c>,
    ) -> MapTask<'c> {
        let code = (&self.scan_filters[branch], &self.pipelines[branch]);
        self.map_task_as(branch, &self.job.branches[branch], code, output, context)
    }

    /// The same for a `substitute`, which makes the outputs of that branch from other inputs, and has this `code`.
    pub(crate) fn map_task_as<'c>(
        &'c self,
        branch: usize,
        substitute: &Branch,
        (filter, pipeline): (&'c ScanFilterCode, &'c PipelineCode),
        output: MapOutput<'c>,
        context: TaskContext<'c>,
    ) -> MapTask<'c> {
        let Branch { feed, flow, side } = substitute;
        let has_position = feed
            .source()
            .is_some_and(|source| flow.inputs.last() == Some(&source.scan.position));
        let mut mapper = match output {
            MapOutput::Shuffle(table) => self.shuffle_mapper(
                *side,
                Emitter::new(table, context.store),
                self.expectation(branch),
                context,
            ),
            MapOutput::Unrouted => self.shuffle_mapper(
                *side,
                self.unrouted(context),
                Expectation::default(),
                context,
            ),
            MapOutput::Rows(encode, deliver) => Box::new(RowWriter::new(
                encode,
                deliver,
                self.job.limit,
                context.store,
            )),
        };
        if let Some(check) = self.arrival_check() {
            let log = matches!(output, MapOutput::Shuffle(_)).then_some(&self.arrival);
            mapper = Box::new(ArrivalChecker::new(check, log, mapper));
        }
        MapTask {
            columns: 0..flow.inputs.len() - usize::from(has_position),
            has_position,
            first_part: 0,
            part: 0,
            position: Position::default(),
            filter: ScanFilter::new(filter, context),
            pipeline: Pipeline::new(pipeline, context),
            mapper,
            warnings: &self.warnings,
        }
    }

    fn arrival_check(&self) -> Option<&'p ArrivalCheck> {
        self.job.shuffle.as_ref()?.work.arrival.as_ref()
    }

    fn unrouted(&self, context: TaskContext<'_>) -> Emitter<'static> {
        Emitter::unrouted(&self.shape, context.store)
    }

    /// What is expected of one thread's share of a branch.
    fn expectation(&self, branch: usize) -> Expectation {
        let estimate = self.job.branches[branch].flow.estimates.last();
        Expectation {
            rows: estimate.map(|it| it.rows / mrql_runtime::busy_threads() as f64),
            entries_per_row: self.job.shuffle.as_ref().and_then(|it| it.entries_per_row),
        }
    }

    fn writer<'c>(&'c self, side: usize, emitter: Emitter<'c>) -> ShuffleWriter<'c> {
        ShuffleWriter::new(
            (self.work(), &self.shape),
            side,
            emitter,
            self.key_filter.as_ref(),
        )
    }

    /// A table for the groups of a combiner. It gets its size from history, if a thread will see most groups.
    fn group_table<'c>(
        &'c self,
        expected: Expectation,
        context: TaskContext<'c>,
    ) -> GroupTable<'c> {
        let mut table = GroupTable::new(&self.keys, context.library, context.table_bytes());
        let known = expected
            .entries_per_row
            .and(self.job.known_reduction())
            .zip(expected.rows);
        let known = known.filter(|([_, groups], rows)| *rows >= LEAST_ROWS_PER_GROUP * groups);
        let groups = known.map_or(0, |([_, groups], _)| groups as usize);
        table.expect(groups.min(context.table_bytes() / MOST_GROUP_BYTES));
        table
    }

    /// What gives the rows of one side to `emitter`.
    fn shuffle_mapper<'c>(
        &'c self,
        side: usize,
        emitter: Emitter<'c>,
        expected: Expectation,
        context: TaskContext<'c>,
    ) -> Box<dyn Mapper + 'c> {
        let (work, writer) = (self.work(), self.writer(side, emitter));
        let table = |expected| self.group_table(expected, context);
        match (&work.kind, &self.aggregates, &self.first_row) {
            (_, Some(code), _) if work.combines => Box::new(HashAggregate::new(
                code,
                table(expected),
                expected,
                writer,
                context,
            )),
            (_, _, Some(code)) => Box::new(FirstRow::new(code, table(expected), writer, context)),
            (
                WorkKind::Ordered {
                    body: Body::Take(rows),
                    ..
                },
                ..,
            ) if work.combines => Box::new(TopN::new(
                *rows,
                table(Expectation::default()),
                writer,
                context,
            )),
            _ => Box::new(writer),
        }
    }

    /// A key of its shuffle, as users would write it.
    pub fn label(&self, key: &[u8]) -> String {
        let arena = Arena::new();
        let values: Vec<String> = read_key(&self.shape.keys, key, &arena)
            .row(0)
            .map(mrql_compiler::expr::spell)
            .collect();
        if values.is_empty() {
            "(all rows)".to_owned()
        } else {
            values.join(", ")
        }
    }

    /// The rows into and out of each step, since measures were last taken.
    pub(crate) fn step_counts(&self, tables: &JoinTables) -> StepCounts {
        let mut all = StepCounts::new();
        for (at, pipeline) in self.pipelines.iter().enumerate() {
            let filter = self.scan_filters.get(at);
            filter
                .iter()
                .for_each(|filter| filter.count_steps(tables, &mut all));
            pipeline.count_steps(
                tables,
                |job| filter.map_or(1.0, |filter| filter.passed_share(job)),
                &mut all,
            );
        }
        if let Some(check) = self.arrival_check() {
            all.insert(check.step.0, lock(&self.arrival).sortedness.counts());
        }
        for join in self.job.hash_joins() {
            all.insert(join.step.of_table(join.side).0, tables[&join.job].counts());
        }
        if let Some(step) = self.job.shuffle.as_ref().and_then(|shuffle| shuffle.step) {
            let mut sides = [0; 2];
            self.job
                .branches
                .iter()
                .zip(&self.pipelines)
                .for_each(|(branch, it)| sides[branch.side] += it.rows()[1]);
            let output = self.pipelines[self.job.branches.len()].rows()[0];
            all.insert(
                step.0,
                RowCounts {
                    input: sides[0],
                    other: (self.aggregates.as_ref())
                        .map_or(sides[1], |it| it.entries.load(Relaxed)),
                    output,
                },
            );
        }
        all
    }

    /// What has been measured of each flow since this was last asked.
    pub fn take_measures(&self) -> Vec<Vec<Measure>> {
        self.scan_filters
            .iter()
            .for_each(|filter| lock(&filter.rows).fill([0; 2]));
        self.pipelines
            .iter()
            .map(|flow| {
                lock(&flow.measures)
                    .iter_mut()
                    .map(std::mem::take)
                    .collect()
            })
            .collect()
    }
}
