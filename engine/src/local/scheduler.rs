//! Gives each job its turn. Small jobs run ahead, beside the earlier jobs that they do not depend on.
//!
//! None of that shows: the outcomes of turns are joined in the order of the plan, and the earliest job's error counts.

use super::turn::{Pending, Turn};
use crate::incremental::Cache;
use crate::run::{Attempt, Outcome};
use crate::sink::GATHERING_BYTES;
use crate::{Error, lock};
use mrql_compiler::plan::Plan;
use mrql_formats::Cancellation;
use mrql_runtime::{Store, Stored};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

/// A job with more input keeps all cores busy alone.
const MOST_BYTES_AHEAD: u64 = 64 << 20;
/// The join tables of a job may take about so many times the bytes of its input.
const INFLATION: u64 = 32;

/// Runs all jobs on the threads of the current pool.
pub fn run<'a>(
    attempt: &'a Attempt<'a>,
    cache: Option<&'a Cache>,
    store: &'a Arc<Store>,
) -> Result<(), Error> {
    let jobs = 0..attempt.plan.jobs.len();
    let touched = Vec::from_iter(jobs.clone().map(|job| touched_jobs(attempt.plan, job)));
    let scheduler = Scheduler {
        attempt,
        cache,
        store,
        predecessors: predecessors(&touched),
        touched,
        state: Mutex::new(State {
            waiting: jobs.collect(),
            ..State::default()
        }),
    };
    rayon::scope(|scope| scheduler.start_turns(scope));
    let ended = std::mem::take(&mut lock(&scheduler.state).ended);
    for outcome in ended.into_values() {
        attempt.outcome().append(outcome?);
    }
    Ok(())
}

/// The jobs that the turn of `job` may map or reduce.
fn started_jobs(plan: &Plan, job: usize) -> impl Iterator<Item = usize> {
    plan.sharers(job).chain(plan.fed_by(job))
}

/// Those, and the jobs whose rows they read.
fn touched_jobs(plan: &Plan, job: usize) -> Vec<usize> {
    let with_inputs = |job: usize| [job].into_iter().chain(plan.jobs[job].inputs());
    started_jobs(plan, job).flat_map(with_inputs).collect()
}

/// For each turn, those that must end before it starts: the last earlier one to touch each job that it touches.
fn predecessors(touched: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut last = BTreeMap::new();
    let of_turn = |(turn, jobs): (usize, &Vec<usize>)| {
        let earlier = jobs.iter().filter_map(|job| last.insert(*job, turn));
        earlier.filter(|earlier| *earlier != turn).collect()
    };
    touched.iter().enumerate().map(of_turn).collect()
}

struct Scheduler<'a> {
    attempt: &'a Attempt<'a>,
    cache: Option<&'a Cache>,
    store: &'a Arc<Store>,
    touched: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    waiting: BTreeSet<usize>,
    running: BTreeMap<usize, Cancellation>,
    ended: BTreeMap<usize, Result<Outcome, Error>>,
    pending: Pending<'a>,
}

impl<'a> Scheduler<'a> {
    /// Starts all turns that may start now. Each starts more when it ends.
    fn start_turns<'s>(&'s self, scope: &rayon::Scope<'s>) {
        let mut state = lock(&self.state);
        while let Some(job) = self.next_job(&state) {
            state.waiting.remove(&job);
            let cancellation = state.running.entry(job).or_default().clone();
            let pending = state.pending.take(&self.touched[job]);
            scope.spawn(move |scope| {
                self.take_turn(job, pending, cancellation);
                self.start_turns(scope);
            });
        }
    }

    fn take_turn(&self, job: usize, pending: Pending<'a>, cancellation: Cancellation) {
        let mut turn = Turn {
            attempt: self.attempt,
            cache: self.cache,
            store: self.store,
            library: self.attempt.library.for_job(cancellation),
            pending,
            outcome: Mutex::default(),
        };
        let ran = turn.run(job).map(|()| std::mem::take(&mut *turn.outcome()));
        let mut state = lock(&self.state);
        if ran.is_err() {
            state.waiting.retain(|other| *other < job);
            state
                .running
                .range(job..)
                .for_each(|(_, later)| later.cancel());
        }
        state.running.remove(&job);
        state.ended.insert(job, ran);
        state.pending.extend(turn.pending);
    }

    fn next_job(&self, state: &State<'_>) -> Option<usize> {
        let first = *state.waiting.first()?;
        if state
            .running
            .keys()
            .next()
            .is_none_or(|running| first < *running)
        {
            return Some(first);
        }
        // The cache serves one job at a time, and the times of `--analyze` are those of a job alone.
        let is_serial = self.cache.is_some() || self.attempt.config.tuning.analyzes;
        if is_serial || state.running.len() >= mrql_runtime::busy_threads() {
            return None;
        }
        let is_ready = |job: &usize| {
            self.predecessors[*job]
                .iter()
                .all(|it| state.ended.contains_key(it))
        };
        let mut ready = state.waiting.iter().copied().filter(is_ready);
        ready.find(|job| self.may_run_ahead(*job, &state.pending))
    }

    /// Whether the turn of `job` is small, reads no pipe, and writes nothing that cannot be taken back.
    fn may_run_ahead(&self, job: usize, pending: &Pending<'_>) -> bool {
        let (attempt, plan) = (self.attempt, self.attempt.plan);
        let results =
            Vec::from_iter(started_jobs(plan, job).filter_map(|job| plan.jobs[job].result));
        let sources = plan.jobs[job]
            .branches
            .iter()
            .filter_map(|branch| attempt.source(branch));
        let Some(source_bytes) = sources.map(|source| source.bytes()).sum::<Option<u64>>() else {
            return false;
        };
        let rows = self.touched[job]
            .iter()
            .filter_map(|job| pending.outputs.get(job));
        let bytes = source_bytes + rows.flatten().map(Stored::size).sum::<usize>() as u64;
        let gathering = results
            .iter()
            .filter(|it| attempt.gathers_rows(**it))
            .count()
            * GATHERING_BYTES;
        bytes <= MOST_BYTES_AHEAD
            && bytes * INFLATION + gathering as u64 <= self.store.worker_share() as u64
            && !results.iter().any(|result| attempt.is_stream(*result))
    }
}
