//! The turn of one job: its map, with those of the jobs that share its scan, and its reduce.

use super::collector::Collector;
use crate::context::TaskContext;
use crate::hash_join::{JoinTable, JoinTables};
use crate::incremental::{Cache, CachedScan, Key};
use crate::progress::Phase;
use crate::run::{Attempt, Outcome};
use crate::sink::Encode;
use crate::task::{JobCode, MapInput, MapOutput, MapTask, workers};
use crate::{Error, Restart, lock};
use mrql_compiler::plan::{BranchInput, JobTimes};
use mrql_compiler::{Library, rules};
use mrql_formats::Pass;
use mrql_runtime::shuffle::{self, Report};
use mrql_runtime::{
    Basis, Block, InOrder, PartitionTable, Partitioning, Store, Stored, busy_threads,
};
use mrql_values::warnings::Warnings;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// What the turn of a job works with. It shares nothing that changes with the turns beside it.
pub struct Turn<'a> {
    pub attempt: &'a Attempt<'a>,
    pub cache: Option<&'a Cache>,
    pub store: &'a Arc<Store>,
    /// The run's, with a cancellation of its own.
    pub library: Library,
    pub pending: Pending<'a>,
    /// What this turn alone has done.
    pub outcome: Mutex<Outcome>,
}

/// What turns leave for later ones, by job.
#[derive(Default)]
pub struct Pending<'a> {
    /// The rows that have not been read yet.
    pub outputs: BTreeMap<usize, Vec<Stored>>,
    /// The jobs that were mapped together with an earlier one, or inside its reduce.
    pub mapped: BTreeMap<usize, Started<'a>>,
}

impl Pending<'_> {
    /// Takes out all that belongs to `jobs`.
    pub fn take(&mut self, jobs: &[usize]) -> Self {
        Self {
            outputs: jobs
                .iter()
                .filter_map(|job| self.outputs.remove_entry(job))
                .collect(),
            mapped: jobs
                .iter()
                .filter_map(|job| self.mapped.remove_entry(job))
                .collect(),
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.outputs.extend(other.outputs);
        self.mapped.extend(other.mapped);
    }
}

/// A job that is ready to be mapped, or has been.
pub struct Started<'a> {
    pub number: usize,
    pub code: JobCode<'a>,
    pub join_tables: JoinTables,
    /// In an incremental run, the key of the rows of each table.
    pub table_keys: Vec<Key>,
    /// By branch, the output of its map, if that has come through the cache or has run inside the last reduce.
    pub gathered: BTreeMap<usize, Vec<Stored>>,
    /// By branch, its place among the jobs that share a scan, and their source, if that comes from kept columns.
    pub kept: BTreeMap<usize, (usize, Arc<KeptSource<'a>>)>,
    /// Whether it goes on from the states of an earlier run.
    pub is_refresh: bool,
    pub encode: Encode,
    pub partitioning: Option<Partitioning>,
    pub blocks: Vec<Block>,
    pub collector: Mutex<Collector<'a>>,
    pub times: JobTimes,
}

/// A source whose rows come from kept columns.
pub struct KeptSource<'a> {
    pub scan: CachedScan<'a>,
    pub source: usize,
    /// It has counted all rows as read, and these are the warnings about their values.
    pub pass: Pass,
    pub warnings: Warnings,
}

impl<'a> Turn<'a> {
    /// Maps the job with this number, unless an earlier turn has, and reduces it.
    pub fn run(&mut self, number: usize) -> Result<(), Error> {
        if !self.pending.mapped.contains_key(&number) {
            let jobs = &self.attempt.plan.jobs;
            let mut sharers = self
                .attempt
                .plan
                .sharers(number)
                .map(|job| self.start(job))
                .collect::<Result<Vec<_>, _>>()?;
            let started = Instant::now();
            (0..jobs[number].branches.len())
                .try_for_each(|branch| self.use_cache(&mut sharers, branch))?;
            let gathering = started.elapsed();
            sharers.iter_mut().try_for_each(|job| self.balance(job))?;
            let started = Instant::now();
            let branches = self.order_branches(&mut sharers[0]);
            branches
                .into_iter()
                .try_for_each(|branch| self.map(&mut sharers, branch))?;
            sharers[0].times.map_seconds = (gathering + started.elapsed()).as_secs_f64();
            self.pending
                .mapped
                .extend(sharers.into_iter().map(|job| (job.number, job)));
        }
        let job = self
            .pending
            .mapped
            .remove(&number)
            .expect("it has just been mapped");
        self.finish(job)
    }

    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        lock(&self.outcome)
    }

    pub fn context<'c>(&'c self, job: &'c Started<'_>, sharers: usize) -> TaskContext<'c> {
        TaskContext {
            library: &self.library,
            store: self.store,
            join_tables: &job.join_tables,
            sharers,
        }
    }

    pub fn announce(&self, job: usize, phase: &str, bytes: Option<u64>) {
        self.attempt.progress.begin(Phase {
            name: format!(
                "job {} of {}: {phase}",
                job + 1,
                self.attempt.plan.jobs.len()
            ),
            bytes,
        });
    }

    fn start(&mut self, number: usize) -> Result<Started<'a>, Error> {
        let (started, attempt) = (Instant::now(), self.attempt);
        let (job, tuning, mut join_tables) = (
            &attempt.plan.jobs[number],
            &attempt.config.tuning,
            JoinTables::new(),
        );
        let table_keys = self.table_keys(job)?;
        for join in job.hash_joins() {
            // After a union, several branches look into one table.
            if let Some(rows) = self.pending.outputs.remove(&join.job) {
                let chunks = rows.into_iter().map(|chunk| Ok(chunk.into_bytes()?));
                join_tables.insert(
                    join.job,
                    JoinTable::build(join, chunks, rules::join_table_limit(tuning))?,
                );
            }
        }
        // The rows of a full join's table that have no match are not known yet.
        let tables = join_tables.keys().filter(|table| job.reads(**table));
        self.pending
            .outputs
            .extend(tables.map(|table| (*table, Vec::new())));
        let (code, encode, collector) = (
            JobCode::new(job, attempt.library, tuning),
            attempt.encoder(job),
            Mutex::new(Collector::new(attempt, job, self.store)),
        );
        code.maker.compile_ahead();
        let mut job = Started {
            number,
            code,
            join_tables,
            table_keys,
            gathered: BTreeMap::new(),
            kept: BTreeMap::new(),
            is_refresh: false,
            encode,
            partitioning: None,
            blocks: Vec::new(),
            collector,
            times: JobTimes::default(),
        };
        job.times.plan_seconds = started.elapsed().as_secs_f64();
        Ok(job)
    }

    /// Fixes the partition table of a job that has a shuffle, unless its kept states have brought one.
    fn balance(&self, job: &mut Started<'_>) -> Result<(), Error> {
        let started = Instant::now();
        if job.code.job.shuffle.is_some() && job.partitioning.is_none() {
            job.partitioning = Some(self.partition(job)?);
        }
        job.times.plan_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Maps one branch of the first job. Any others have only that one, on the same source.
    fn map(&mut self, jobs: &mut [Started<'a>], branch: usize) -> Result<(), Error> {
        if jobs[0].gathered.contains_key(&branch) {
            return jobs.iter_mut().try_for_each(|job| self.replay(job, branch));
        }
        if lock(&jobs[0].collector).has_enough() {
            return Ok(());
        }
        let branches: Vec<_> = jobs
            .iter()
            .map(|job| &job.code.job.branches[branch])
            .collect();
        if let BranchInput::Job(job) = branches[0].feed
            && let Some(table) = jobs[0].join_tables.get(&job)
        {
            self.pending
                .outputs
                .insert(job, table.unmatched(self.store)?);
        }
        let kept = jobs[0].kept.get(&branch).map(|(_, kept)| kept.clone());
        let parts = kept.as_ref().map(|kept| kept.scan.parts(|_| true));
        let (input, bytes) = match &parts {
            Some(parts) => (MapInput::listed(parts), Some(parts.stored_bytes())),
            None => {
                let lanes = self.lanes(jobs[0].number, branches[0]);
                let input = self.input(&branches, &jobs[0].join_tables, lanes)?;
                (input, self.size(branches[0]))
            }
        };
        self.announce(jobs[0].number, "map", bytes);
        let orders: Vec<_> = jobs
            .iter()
            .map(|job| {
                InOrder::new(|segment| {
                    lock(&job.collector)
                        .take(segment)
                        .map(|enough| stop_if(enough, &input))
                })
            })
            .collect();
        let deliveries: Vec<_> = orders
            .iter()
            .map(|order| move |part, segment| order.add(part, segment))
            .collect();
        let tasks = || -> Vec<MapTask<'_>> {
            let task = |at: usize| {
                let job = &jobs[at];
                let output = match &job.partitioning {
                    Some(partitioning) => MapOutput::Shuffle(&partitioning.table),
                    None => MapOutput::Rows(&job.encode, &deliveries[at]),
                };
                let context = self.context(job, jobs.len());
                match &kept {
                    Some(kept) => kept.scan.map_task((at, &job.code), branch, output, context),
                    None => (job.code.map_task(branch, output, context)).after(&branches[..at]),
                }
            };
            (0..jobs.len()).map(task).collect()
        };
        lock(&jobs[0].collector).begin_branch();
        let workers = match jobs.iter().any(Started::has_large_tables) {
            true => workers(bytes).min(busy_threads()),
            false => workers(bytes),
        };
        let mapped = input.map(workers, tasks, self.attempt.progress);
        if mapped.is_ok() {
            // Parts are not numbered on from one lane to the next, so those of later lanes are still waiting.
            orders.iter().try_for_each(InOrder::pass_on_the_rest)?;
        }
        let last_part = lock(&jobs[0].collector).last_needed_part();
        let blocks = match mapped {
            Err((part, _)) if last_part.is_some_and(|last| last <= part) => Vec::new(),
            Err((part, Error::Restart(Restart::Widen(source, mut widening)))) => {
                widening.part = Some(input.parts_before(part));
                return Err(Error::Restart(Restart::Widen(source, widening)));
            }
            mapped => mapped.map_err(|(_, error)| error)?,
        };
        if let Some(kept) = &kept {
            self.count_as_read(kept, last_part)?;
        }
        jobs.iter().for_each(|job| {
            self.outcome()
                .add_value_warnings(job.code.warnings.take(last_part))
        });
        if let MapInput::Source(source, pass) = &input {
            self.outcome().add_pass(*source, pass.finish(last_part)?);
        }
        drop(orders);
        drop(input);
        let later = &self.attempt.plan.jobs[jobs[0].number + 1..];
        if let BranchInput::Job(job) = branches[0].feed
            && later.iter().all(|later| !later.reads(job))
        {
            self.pending.outputs.remove(&job);
        }
        jobs.iter_mut()
            .zip(blocks)
            .for_each(|(job, blocks)| job.blocks.extend(blocks));
        Ok(())
    }

    /// Reduces a job that has been mapped, and leaves its output where it belongs.
    fn finish(&mut self, mut job: Started<'a>) -> Result<(), Error> {
        let started = Instant::now();
        let mut next = match self.attempt.plan.fed_by(job.number) {
            Some(next) => Some(self.start(next)?),
            None => None,
        };
        let blocks = std::mem::take(&mut job.blocks);
        let mut received = 0;
        if let Some(partitioning) = &job.partitioning {
            let report = self.reduce(&job, &partitioning.table, blocks, next.as_mut())?;
            received = report.reducers.iter().map(|reducer| reducer.rows).sum();
            let (config, bytes) = (self.attempt.config, lock(&job.collector).bytes);
            let mut outcome = self.outcome();
            // History would cost such a refresh a tenth of its time, and the next one would not read it either.
            if job.is_refresh && partitioning.size.based_on == Basis::None {
                outcome.add_profile(config, &job.code, partitioning, report);
            } else {
                outcome.add_shuffle(config, &job.code, partitioning, report, bytes);
            }
        }
        self.pending
            .outputs
            .insert(job.number, lock(&job.collector).finish()?);
        job.times.reduce_seconds = started.elapsed().as_secs_f64();
        self.outcome()
            .add_value_warnings(job.code.warnings.take(None));
        let mut outcome = self.outcome();
        outcome.compile_seconds += job.code.maker.compile_seconds();
        outcome.jobs.push(job.times);
        outcome
            .step_counts
            .extend(job.code.step_counts(&job.join_tables));
        if self.attempt.config.tuning.analyzes {
            outcome
                .analysis
                .jobs
                .insert(job.number, (job.times, received));
            let shuffle = job
                .partitioning
                .as_ref()
                .and(outcome.shuffles.last().cloned());
            (outcome.analysis.shuffles).extend(shuffle.map(|it| (job.number, it)));
            outcome.analysis.flows.extend(
                (0..)
                    .map(|flow| (job.number, flow))
                    .zip(job.code.take_measures()),
            );
        }
        drop(outcome);
        if let Some(mut next) = next {
            self.balance(&mut next)?;
            let started = Instant::now();
            self.replay(&mut next, 0)?;
            next.times.map_seconds = started.elapsed().as_secs_f64();
            self.pending.mapped.insert(next.number, next);
        }
        Ok(())
    }

    /// Reduces the `blocks` of `job` into its collector, or into the combiners of the `next` job.
    fn reduce(
        &self,
        job: &Started<'a>,
        table: &PartitionTable,
        blocks: Vec<Block>,
        next: Option<&mut Started<'a>>,
    ) -> Result<Report, Error> {
        let mut sizes = vec![0; table.segments().len()];
        for block in &blocks {
            sizes[block.segment.index()] += block.bytes.size() as u64;
        }
        self.announce(job.number, "reduce", Some(sizes.iter().sum()));
        let order = InOrder::new(|segment| lock(&job.collector).take(segment).map(drop));
        let combined = Mutex::default();
        let next_code = next.as_ref().map(|next| &next.code);
        let reducer = || {
            let context = self.context(job, 1);
            Ok(match next_code {
                Some(next) => job.code.feeding_reducer(next, &combined, context),
                None => job.code.reducer(&job.encode, context),
            })
        };
        let report = shuffle::reduce(table, blocks, self.store, reducer, |id, segment| {
            self.attempt.progress.advance(sizes[id.index()]);
            order.add(id.0.into(), segment)
        })?;
        if let Some(next) = next {
            let blocks = std::mem::take(&mut *lock(&combined));
            let chunks = blocks.into_iter().map(|block| block.bytes);
            next.gathered.insert(0, chunks.collect());
        }
        Ok(report)
    }
}

fn stop_if(has_enough: bool, input: &MapInput<'_>) {
    if has_enough {
        input.stop();
    }
}
