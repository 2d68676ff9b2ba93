//! The local engine with a cache: sources are mapped through it, and the outputs then go their usual way.

use super::{Local, Started, Turn};
use crate::Error;
use crate::Restart;
use crate::incremental::{Cache, CachedScan, Key, Sharer, obstacle};
use crate::run::{Attempt, Engine};
use mrql_compiler::plan::{FlowStep, Job};

/// Runs jobs on this machine, and maps only what this cache does not have.
#[derive(Debug)]
pub struct Incremental(pub Cache);

impl Engine for Incremental {
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error> {
        if !self.0.open() {
            return Local.run(attempt);
        }
        let ran = Local::run_with(attempt, Some(&self.0));
        if !matches!(ran, Err(Error::Restart(_))) {
            self.0.close();
        }
        ran
    }
}

impl<'a> Turn<'a> {
    /// The keys of the rows that the maps of `job` look up, if there is a cache.
    pub(super) fn table_keys(&self, job: &Job) -> Result<Vec<Key>, Error> {
        let steps = job
            .branches
            .iter()
            .flat_map(|branch| &branch.flow.steps)
            .filter(|_| self.cache.is_some());
        let tables = steps.filter_map(|step| {
            if let FlowStep::HashJoin(join) = step {
                Some(join)
            } else {
                None
            }
        });
        tables
            .map(|join| {
                Key::of_rows(
                    &self.attempt.plan.jobs[join.job],
                    &self.pending.outputs[&join.job],
                )
            })
            .collect()
    }

    /// Maps one branch of `jobs` through the cache, if it can be. Otherwise it is left to be mapped as usual.
    pub(super) fn gather(&self, jobs: &mut [Started<'a>], branch: usize) -> Result<(), Error> {
        let sources = jobs
            .iter()
            .map(|job| job.code.job.branches[branch].feed.source());
        let Some((cache, sources)) = self.cache.zip(sources.collect::<Option<Vec<_>>>()) else {
            return Ok(());
        };
        let (attempt, scan, number) = (
            self.attempt,
            self.attempt.scan(&sources),
            sources[0].scan.source,
        );
        if obstacle(jobs[0].code.job, &scan).is_some() {
            return Ok(());
        }
        let source = attempt.catalog.source(number);
        let pass = source.start(&scan)?;
        if attempt.config.keeps_rejects {
            pass.keep_rejects();
        }
        self.announce(jobs[0].number, "map", source.bytes());
        let sharers = jobs.iter().map(|job| Sharer {
            code: &job.code,
            context: self.context(job, jobs.len()),
            tables: &job.table_keys,
        });
        let cached = CachedScan::new(cache, scan, branch, sharers.collect(), attempt.config);
        let gathered = match cached.gather(number, &pass, attempt.progress) {
            Ok(gathered) => gathered,
            Err(restart @ Error::Restart(Restart::Widen(..) | Restart::Shortfall(..))) => {
                return Err(restart);
            }
            Err(_) => return Ok(()),
        };
        drop(cached);
        self.outcome().add_pass(number, pass.finish(None)?);
        self.outcome().bytes_read += gathered.bytes_read;
        self.outcome().bytes_reused += gathered.bytes_reused;
        for ((job, chunks), warnings) in
            jobs.iter_mut().zip(gathered.outputs).zip(gathered.warnings)
        {
            job.gathered.insert(branch, chunks);
            self.outcome().add_value_warnings([(0, warnings)].into());
        }
        Ok(())
    }
}
