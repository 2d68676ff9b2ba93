//! Takes a job's segments in order, and writes them or keeps them.

use super::reservoir::Reservoir;
use crate::Error;
use crate::run::{Attempt, serves_assertion};
use crate::sink::GATHERING_BYTES;
use mrql_compiler::plan::{Branch, Job};
use mrql_formats::Source;
use mrql_runtime::{Segment, Store, Stored};
use mrql_values::columnar;
use std::sync::Arc;

pub struct Collector<'a> {
    attempt: &'a Attempt<'a>,
    job: &'a Job,
    store: &'a Arc<Store>,
    /// Whether a result is kept back until the job's turn ends.
    holds: bool,
    kept: Vec<Stored>,
    /// How many more rows a limit lets through.
    wanted: Option<u64>,
    reservoir: Option<Reservoir>,
    /// How many parts of this branch have been taken.
    parts: u64,
    pub bytes: u64,
}

/// Whether reading this may end with a wider type, and can then start again.
fn may_restart(source: &Source) -> bool {
    source.may_widen() && source.bytes().is_some()
}

/// Whether `job` shares its scan with so many earlier ones whose sinks gather rows that the budget has no room for its own.
fn waits_for_room(attempt: &Attempt<'_>, job: &Job, store: &Store) -> bool {
    let gathers =
        |job: &Job| job.shuffle.is_none() && job.result.is_some_and(|it| attempt.gathers_rows(it));
    let Some(leader) = job.scans_with.filter(|_| gathers(job)) else {
        return false;
    };
    let sharers = attempt
        .plan
        .sharers(leader)
        .map(|it| &attempt.plan.jobs[it]);
    let earlier = sharers.filter(|other| gathers(other) && other.result < job.result);
    earlier.count() >= (store.budget() / 2 / GATHERING_BYTES).max(1)
}

impl<'a> Collector<'a> {
    pub fn new(attempt: &'a Attempt<'a>, job: &'a Job, store: &'a Arc<Store>) -> Self {
        let sources = || {
            job.branches
                .iter()
                .filter_map(|branch| attempt.source(branch))
        };
        // The rows of a pipe do not wait for an `assert`.
        let is_piped = sources().any(|source| source.bytes().is_none());
        let waits_for = |leader: usize| !(is_piped && serves_assertion(attempt.plan, leader));
        let is_early = job.scans_with.is_some_and(waits_for) || sources().any(may_restart);
        let may_change = attempt.may_need_floats && !is_piped;
        let holds = (job.shuffle.is_none() && is_early || may_change)
            && job.result.is_some_and(|result| attempt.is_stream(result))
            || waits_for_room(attempt, job, store);
        Self {
            attempt,
            job,
            store,
            holds,
            kept: Vec::new(),
            wanted: job.limit,
            reservoir: job.sample.map(Reservoir::new),
            parts: 0,
            bytes: 0,
        }
    }

    pub fn begin_branch(&mut self) {
        self.parts = 0;
    }

    pub fn has_enough(&self) -> bool {
        self.wanted == Some(0)
    }

    /// The part of this branch in which the limit was reached.
    pub fn last_needed_part(&self) -> Option<u64> {
        self.parts.checked_sub(1).filter(|_| self.has_enough())
    }

    /// Takes the next segment, and says whether a limit has been reached.
    pub fn take(&mut self, segment: Segment) -> Result<bool, Error> {
        self.parts += u64::from(!self.has_enough());
        for mut chunk in segment.chunks {
            match &mut self.wanted {
                Some(0) => break,
                Some(wanted) => {
                    chunk = self
                        .store
                        .put(columnar::first_rows(&chunk.load()?, wanted))?
                }
                None => {}
            }
            if let Some(reservoir) = &mut self.reservoir {
                chunk = self.store.put(reservoir.filter(&chunk.load()?))?;
                if chunk.size() == 0 {
                    continue;
                }
            }
            self.bytes += chunk.size() as u64;
            match self.job.result.filter(|_| !self.holds) {
                Some(result) => self.attempt.write(result, &chunk.load()?)?,
                None => self.kept.push(chunk),
            }
        }
        let has_paused =
            |branch: &Branch| self.attempt.source(branch).is_some_and(Source::has_paused);
        if let Some(result) = self
            .job
            .result
            .filter(|_| !self.holds && self.job.shuffle.is_none())
            && self.job.branches.iter().any(has_paused)
        {
            self.attempt.flush(result)?;
        }
        Ok(self.has_enough())
    }

    /// Writes what is left of a result, or gives the rows for a later job.
    pub fn finish(&mut self) -> Result<Vec<Stored>, Error> {
        let kept = std::mem::take(&mut self.kept);
        let Some(result) = self.job.result else {
            return Ok(kept);
        };
        for chunk in kept {
            self.attempt.write(result, &chunk.load()?)?;
        }
        self.attempt.end_rows(result).map(|()| Vec::new())
    }
}
