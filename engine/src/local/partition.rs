//! Fixes a shuffle's partition table, from its history and a sample of today's input.

use super::{Scheduler, Started};
use crate::Error;
use crate::progress::Progress;
use crate::task::MapOutput;
use mrql_compiler::plan::{Job, Splitting};
use mrql_runtime::{Balancer, Block, Effort, Partitioner, Partitioning};

/// What a pipe is taken to hold.
const PIPE_BYTES: u64 = 256 << 20;
/// A shuffle below this size is not worth sharing out.
const ONE_REDUCER_BYTES: u64 = 128 << 10;
/// One below this size takes a few milliseconds, however it is shared out.
const SMALL_SHUFFLE_BYTES: u64 = 4 << 20;
/// A reducer of this size sorts within the cache.
const REDUCER_BYTES: usize = 3 << 20;
/// With several for each thread, a thread that finishes early finds more to do.
const REDUCERS_PER_THREAD: usize = 4;
const MOST_REDUCERS: usize = 512;
/// With a combiner, a sample overstates the shuffle, perhaps by far.
const MOST_COMBINED_REDUCERS: usize = 64;

impl Scheduler<'_> {
    /// Whether all input of `job` is Parquet.
    fn reads_parquet(&self, job: &Job) -> bool {
        job.branches.iter().all(|branch| {
            let source = self.attempt.source(branch);
            source.is_some_and(|source| {
                matches!(source.format(), mrql_formats::PARQUET | mrql_formats::DELTA)
            })
        })
    }

    pub(super) fn partition(&self, job: &Started<'_>) -> Result<Partitioning, Error> {
        let (work, tuning) = (job.code.work(), &self.attempt.config.tuning);
        let sizes: Vec<u64> = job
            .code
            .job
            .branches
            .iter()
            .map(|branch| self.size(branch).unwrap_or(PIPE_BYTES))
            .collect();
        let (total, least) = (
            sizes.iter().sum(),
            REDUCERS_PER_THREAD * rayon::current_num_threads(),
        );
        let effort = if tuning.reducers.is_some() {
            Effort::Thorough
        } else {
            Effort::Quick
        };
        let reducers = tuning.reducers.unwrap_or(least).max(1);
        let mut balancer = Balancer {
            reducers,
            partitioner: work.partitioner,
            layout: work.layout,
            split: work.split(),
            effort,
        };

        // Each thread sends one small state, whatever the input.
        let is_tiny = effort == Effort::Quick
            && work.combines
            && work.keys().is_empty()
            && work.splitting == Splitting::Anywhere;
        let is_sampled = tuning.samples && work.partitioner == Partitioner::Stats && !is_tiny;
        let take_sample = || {
            balancer.sample(total, self.store, |bytes| {
                self.map_sample(job, &sizes, bytes)
            })
        };
        let (sample, history) =
            if effort == Effort::Quick && work.combines && self.reads_parquet(job.code.job) {
                // A sample of Parquet decodes whole pages, which costs more than balancing a small shuffle can gain.
                let history = self.attempt.past_runs(work);
                let was_small = history
                    .last()
                    .is_some_and(|run| run.statistics.bytes < SMALL_SHUFFLE_BYTES);
                ((is_sampled && !was_small).then(take_sample), history)
            } else {
                rayon::join(
                    || is_sampled.then(take_sample),
                    || self.attempt.past_runs(work),
                )
            };
        let sample = sample.transpose()?;
        job.code.take_measures();
        job.code.warnings.take(None);
        if tuning.reducers.is_none() {
            let last_time = history.last().map(|run| run.statistics.bytes);
            let bytes = sample
                .as_ref()
                .map(|sample| sample.projected_bytes())
                .or(last_time)
                .unwrap_or(total);
            let most = if work.combines {
                MOST_COMBINED_REDUCERS
            } else {
                MOST_REDUCERS
            };
            let by_size = bytes as usize / REDUCER_BYTES.min(self.store.worker_share() / 4).max(1);
            balancer.reducers = if is_tiny || bytes < ONE_REDUCER_BYTES {
                1
            } else {
                by_size.min(most).max(least)
            };
        }
        Ok(balancer.plan(&history, sample.as_ref())?)
    }

    /// Maps about `bytes` of the job's input, from each branch by its size.
    fn map_sample(
        &self,
        job: &Started<'_>,
        sizes: &[u64],
        bytes: u64,
    ) -> Result<Vec<Block>, Error> {
        let (fraction, mut blocks) = (
            bytes as f64 / sizes.iter().sum::<u64>().max(1) as f64,
            Vec::new(),
        );
        for (number, (branch, size)) in job.code.job.branches.iter().zip(sizes).enumerate() {
            let (bytes, context) = (
                (*size as f64 * fraction).ceil() as u64,
                self.context(job, 1),
            );
            if let Some(chunks) = job.gathered.get(&number) {
                blocks.extend(job.code.sample_unrouted(
                    number,
                    chunks,
                    fraction.min(1.0),
                    context,
                )?);
                continue;
            }
            let tasks = || vec![job.code.map_task(number, MapOutput::Sample, context)];
            // A row that fails is for the real pass to report, in its turn.
            let mapped = self.sample_input(job.number, branch, bytes)?.map(
                self.workers(Some(bytes.min(*size))),
                tasks,
                &Progress::default(),
            );
            blocks.extend(mapped.into_iter().flatten().flatten());
        }
        Ok(blocks)
    }
}
