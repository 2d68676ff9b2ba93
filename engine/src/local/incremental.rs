//! The local engine with a cache: sources are read through it, and the rows or states then go their usual way.

use super::turn::KeptSource;
use super::{Local, Started, Turn};
use crate::incremental::{Cache, CachedScan, Inventory, Key, Sharer};
use crate::incremental::{folders_of, gather, key_of_rows};
use crate::run::{Attempt, Engine};
use crate::{Error, Restart};
use mrql_compiler::plan::{FlowStep, Job};
use mrql_formats::stretch::{is_parsed, is_versioned};
use std::sync::Arc;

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
                key_of_rows(
                    &self.attempt.plan.jobs[join.job],
                    &self.pending.outputs[&join.job],
                )
            })
            .collect()
    }

    /// Reads one branch of `jobs` through the cache, if it can be. Otherwise it is left to be read as usual.
    ///
    /// Jobs that combine their rows are mapped at once. For others the columns are made ready.
    pub(super) fn use_cache(&self, jobs: &mut [Started<'a>], branch: usize) -> Result<(), Error> {
        let branches = Vec::from_iter(jobs.iter().map(|job| &job.code.job.branches[branch]));
        let sources: Option<Vec<_>> = branches.iter().map(|it| it.feed.source()).collect();
        let Some((cache, sources)) = self.cache.zip(sources) else {
            return Ok(());
        };
        let attempt = self.attempt;
        let (scan, source) = (attempt.scan(&sources), sources[0].scan.source);
        let combines = jobs.iter().all(|job| job.code.combines());
        if !is_versioned(&scan) || !is_parsed(&scan) && !combines {
            return Ok(());
        }
        let pass = attempt.catalog.source(source).start(&scan)?;
        if attempt.config.keeps_rejects {
            pass.keep_rejects();
        }
        self.announce(jobs[0].number, "read", self.size(branches[0]));
        let Ok(mut scan) = CachedScan::open(cache, scan, &branches, &self.library, attempt.config)
        else {
            return Ok(());
        };
        let folders = folders_of(&attempt.catalog.request(source).paths);
        Inventory::update(&scan, &folders);
        if combines {
            let sharers = Vec::from_iter(jobs.iter().map(|job| Sharer {
                code: &job.code,
                context: self.context(job, jobs.len()),
                tables: &job.table_keys,
                balancer: self.balancer_of_states(job),
            }));
            let maps = (&sharers[..], branch);
            let gathered = gather(&mut scan, maps, &folders, &pass, attempt.progress);
            let Some(mapped) = unless_failed(gathered)? else {
                return Ok(());
            };
            let outputs = mapped.outputs.into_iter().zip(mapped.routes);
            for (job, (mut blocks, routes)) in jobs.iter_mut().zip(outputs) {
                if let Some((routes, balancer)) = routes.zip(self.balancer_of_states(job)) {
                    let bytes = blocks.iter().map(|block| block.size() as u64).sum();
                    let (table, routed) = routes.split_off(&mut blocks);
                    job.partitioning = Some(balancer.keeping(table, bytes));
                    job.blocks = routed;
                }
                job.is_refresh = mapped.is_refresh;
                job.gathered.insert(branch, blocks);
            }
            let kept = KeptSource {
                scan,
                source,
                pass,
                warnings: mapped.warnings,
            };
            return self.count_as_read(&kept, None);
        }
        let is_ready = match jobs.iter().any(|job| job.code.job.limit.is_some()) {
            // Kept rows come in other batches, so a step would see other rows past the limit.
            true => branches.iter().all(|it| scan.is_quiet(it)) && scan.take_as_kept(),
            false => unless_failed(scan.fill(attempt.progress))?.is_some(),
        };
        if is_ready {
            let kept = Arc::new(KeptSource {
                warnings: scan.absorb(&pass),
                scan,
                source,
                pass,
            });
            for (sharer, job) in jobs.iter_mut().enumerate() {
                job.kept.insert(branch, (sharer, kept.clone()));
            }
        }
        Ok(())
    }

    /// Adds to the outcome what a plain pass would have, which a limit may have ended at `last_part`.
    pub(super) fn count_as_read(
        &self,
        kept: &KeptSource<'_>,
        last_part: Option<u64>,
    ) -> Result<(), Error> {
        let mut outcome = self.outcome();
        outcome.add_value_warnings([(0, kept.warnings.clone())].into());
        outcome.add_pass(kept.source, kept.pass.finish(last_part)?);
        let (read, reused) = kept.scan.bytes_read_and_reused();
        outcome.bytes_read += read;
        outcome.bytes_reused += reused;
        outcome.compile_seconds += kept.scan.compile_seconds();
        Ok(())
    }
}

/// What the cache has given. Any error but a restart is for a plain pass to report, in its usual way.
fn unless_failed<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::Restart(restart @ (Restart::Widen(..) | Restart::Shortfall(..)))) => {
            Err(restart.into())
        }
        outcome => Ok(outcome.ok()),
    }
}
