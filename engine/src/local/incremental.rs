//! The local engine with a cache: sources are mapped through it, and the outputs then go their usual way.

use super::{Local, Scheduler, Started};
use crate::Error;
use crate::Restart;
use crate::incremental::{Cache, CachedScan, Key, Sharer, obstacle};
use crate::lock;
use crate::run::{Attempt, Engine};
use mrql_compiler::plan::{FlowStep, Job};
use mrql_runtime::{InOrder, SegmentWriter, Stored};
use mrql_values::{Arena, columnar};
use rayon::prelude::*;
use std::sync::Mutex;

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

impl<'a> Scheduler<'a> {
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
            .map(|join| Key::of_rows(&self.attempt.plan.jobs[join.job], &self.outputs[&join.job]))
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
        attempt.outcome().add_pass(number, pass.finish(None)?);
        attempt.outcome().bytes_read += gathered.bytes_read;
        attempt.outcome().bytes_reused += gathered.bytes_reused;
        for ((job, chunks), warnings) in
            jobs.iter_mut().zip(gathered.outputs).zip(gathered.warnings)
        {
            job.gathered.insert(branch, chunks);
            self.attempt.add_warnings([(0, warnings)].into());
        }
        Ok(())
    }

    /// Hands on the output that has been gathered for one branch of `job`.
    pub(super) fn replay(&self, job: &mut Started<'a>, branch: usize) -> Result<(), Error> {
        let chunks = job.gathered.remove(&branch).unwrap_or_default();
        let Some(partitioning) = &job.partitioning else {
            return self.write_rows(job, chunks);
        };
        let workers = self.workers(Some(chunks.iter().map(|chunk| chunk.size() as u64).sum()));
        let (chunks, context) = (Mutex::new(chunks.into_iter()), self.context(job, 1));
        let route = |_| {
            job.code.route(
                branch,
                std::iter::from_fn(|| lock(&chunks).next()),
                &partitioning.table,
                context,
            )
        };
        let blocks: Vec<_> = (0..workers)
            .into_par_iter()
            .with_max_len(1)
            .map(route)
            .collect::<Result<_, _>>()?;
        job.blocks.extend(blocks.into_iter().flatten());
        Ok(())
    }

    fn write_rows(&self, job: &Started<'a>, chunks: Vec<Stored>) -> Result<(), Error> {
        let order = InOrder::new(|segment| lock(&job.collector).take(segment).map(drop));
        (0..)
            .zip(chunks)
            .par_bridge()
            .try_for_each(|(number, chunk)| {
                let (mut out, mut arena) = (SegmentWriter::new(self.store), Arena::new());
                for batch in columnar::batches(&chunk.load()?) {
                    out.append(|bytes| (job.encode)(&batch.decode(&arena), bytes))?;
                    arena.reset();
                }
                order.add(number, out.finish()?)
            })
    }
}
