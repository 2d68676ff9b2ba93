//! Fixes a shuffle's partition table, from its history and a sample of today's input.

use super::{Started, Turn};
use crate::Error;
use crate::progress::Progress;
use crate::task::{MapInput, MapOutput, workers};
use mrql_compiler::estimate::EstimateBasis;
use mrql_compiler::plan::{Branch, Job, Splitting, WorkKind};
use mrql_formats::SAMPLE_ROW_BYTES;
use mrql_runtime::statistics::{HeavyKey, Run};
use mrql_runtime::{Balancer, Block, Effort, ExpectedSize, Partitioner, Partitioning};
use mrql_runtime::{Layout, SplitPolicy, Statistics};

/// What a pipe is taken to hold.
const PIPE_BYTES: u64 = 256 << 20;
/// A shuffle below this size is not worth sharing out.
const ONE_REDUCER_BYTES: u64 = 128 << 10;
/// One below this size takes a few milliseconds, however it is shared out.
const SMALL_SHUFFLE_BYTES: u64 = 4 << 20;
/// With several for each thread, a thread that finishes early finds more to do.
const REDUCERS_PER_THREAD: usize = 4;

/// Whether the `last` run says all that matters. Only a sample knows today's ranges, and where to cut a hot key's order.
fn suffices(last: &Run, balancer: &Balancer, combines: bool) -> bool {
    let Statistics {
        rows, bytes, heavy, ..
    } = &last.statistics;
    let is_hot = |key: &HeavyKey| key.rows.saturating_mul(balancer.reducers as u64) > *rows;
    let needs_cuts = matches!(balancer.split, SplitPolicy::ByOrder(_)) && heavy.iter().any(is_hot);
    combines && *bytes < SMALL_SHUFFLE_BYTES || balancer.layout == Layout::Hashes && !needs_cuts
}

/// How many times larger than their stored `sizes` the inputs of `job` are, in the bytes that a sample is asked in.
fn compression(job: &Job, sizes: &[u64]) -> f64 {
    let inflated = |(branch, size): (&Branch, &u64)| match branch.flow.estimates.first() {
        Some(rows) if rows.basis == EstimateBasis::Metadata && branch.feed.source().is_some() => {
            rows.rows * SAMPLE_ROW_BYTES as f64
        }
        _ => *size as f64,
    };
    let all: f64 = job.branches.iter().zip(sizes).map(inflated).sum();
    all / sizes.iter().sum::<u64>().max(1) as f64
}

impl Started<'_> {
    /// The size of its shuffle, if all its input has come through the cache as states.
    fn kept_state_bytes(&self) -> Option<u64> {
        let size = |(number, branch): (usize, &Branch)| {
            let blocks = branch.feed.source().and(self.gathered.get(&number))?;
            Some(blocks.iter().map(|block| block.size() as u64).sum::<u64>())
        };
        self.code.job.branches.iter().enumerate().map(size).sum()
    }

    /// Whether each map task is expected to fill a large table, which only one with a core to itself is worth.
    pub(super) fn has_large_tables(&self) -> bool {
        let expected = self.partitioning.as_ref().map(|it| it.size.load.bytes);
        self.code.combines() && expected >= Some(SMALL_SHUFFLE_BYTES)
    }
}

impl Turn<'_> {
    /// Whether all input of `job` is Parquet, kept, or the rows of earlier jobs. Those are read so fast that a sample shows.
    fn reads_columns(&self, job: &Started<'_>) -> bool {
        (0..).zip(&job.code.job.branches).all(|(number, branch)| {
            let is_kept = job.gathered.contains_key(&number) || job.kept.contains_key(&number);
            let source = self.attempt.source(branch).filter(|_| !is_kept);
            source.is_none_or(|source| {
                matches!(source.format(), mrql_formats::PARQUET | mrql_formats::DELTA)
            })
        })
    }

    /// The size of each input of `job`.
    fn input_sizes(&self, job: &Started<'_>) -> Vec<u64> {
        let size = |(number, branch): (usize, &Branch)| match job.gathered.get(&number) {
            Some(chunks) if branch.feed.source().is_none() => {
                chunks.iter().map(|chunk| chunk.size() as u64).sum()
            }
            _ => self.size(branch).unwrap_or(PIPE_BYTES),
        };
        job.code.job.branches.iter().enumerate().map(size).collect()
    }

    /// The balancer of `job`, if all that it shuffles is states of one source, which need no more than hashing.
    pub(super) fn balancer_of_states(&self, job: &Started<'_>) -> Option<Balancer> {
        let work = job.code.work();
        let is_even = work.splitting == Splitting::Anywhere && !work.keys().is_empty();
        let is_free =
            work.layout == Layout::Hashes && self.attempt.config.tuning.reducers.is_none();
        (is_even && is_free && job.code.job.branches.len() == 1).then(|| {
            job.code.balancer(
                REDUCERS_PER_THREAD * mrql_runtime::busy_threads(),
                Effort::Quick,
            )
        })
    }

    /// The partitioning of `job`.
    pub(super) fn partition(&self, job: &Started<'_>) -> Result<Partitioning, Error> {
        let (work, tuning) = (job.code.work(), &self.attempt.config.tuning);
        let sizes = self.input_sizes(job);
        let total = sizes.iter().sum();
        let per_thread = match &work.kind {
            // Each piece of its only key gets all rows of the right side.
            WorkKind::Join {
                matching: Some(matching),
                ..
            } if !matching.has_keys => 1,
            _ => REDUCERS_PER_THREAD,
        };
        let effort = if tuning.reducers.is_some() {
            Effort::Thorough
        } else {
            Effort::Quick
        };
        let reducers = tuning
            .reducers
            .unwrap_or(per_thread * mrql_runtime::busy_threads());
        let mut balancer = job.code.balancer(reducers, effort);

        // Each thread sends one small state, whatever the input.
        let is_tiny = effort == Effort::Quick
            && work.combines
            && work.keys().is_empty()
            && work.splitting == Splitting::Anywhere;
        let is_indivisible =
            work.keys().is_empty() && matches!(work.splitting, Splitting::Never(_));
        let is_sampled =
            tuning.samples && work.partitioner == Partitioner::Stats && !is_tiny && !is_indivisible;
        let take_sample = || {
            balancer.sample(total, self.store, |bytes| {
                self.map_sample(job, &sizes, bytes)
            })
        };
        let state_bytes = job.kept_state_bytes();
        // So few states are reduced sooner than their history is read.
        let are_few =
            effort == Effort::Quick && state_bytes.is_some_and(|it| it < ONE_REDUCER_BYTES);
        let (sample, history) = if are_few {
            (None, Vec::new())
        } else if effort == Effort::Quick && self.reads_columns(job) {
            // A sample costs more than it can gain over history.
            let history = self.attempt.past_runs(work);
            let is_known = history
                .last()
                .is_some_and(|run| suffices(run, &balancer, work.combines));
            ((is_sampled && !is_known).then(take_sample), history)
        } else {
            rayon::join(
                || is_sampled.then(take_sample),
                || self.attempt.past_runs(work),
            )
        };
        let sample = sample.transpose()?;
        let sampled = sample.as_ref().map(|sample| match sample.is_whole() {
            true => sample.projected(1.0),
            false => sample.projected(compression(job.code.job, &sizes)),
        });
        let input_bytes = if is_tiny {
            0
        } else {
            state_bytes.unwrap_or(total)
        };
        let size = ExpectedSize::new(sampled, &history, input_bytes, work.combines);
        if tuning.reducers.is_none() && size.load.bytes < ONE_REDUCER_BYTES {
            balancer.reducers = 1;
        }
        Ok(balancer.plan(&history, sample, size, self.store)?)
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
                blocks.extend(
                    job.code
                        .sample_unrouted(chunks, fraction.min(1.0), context)?,
                );
                continue;
            }
            let kept = job.kept.get(&number);
            let kept = kept
                .and_then(|(at, kept)| Some((*at, &kept.scan, kept.scan.sample(*at, fraction)?)));
            let (code, output) = (&job.code, MapOutput::Unrouted);
            let tasks = || match &kept {
                Some((at, scan, _)) => vec![
                    scan.map_task((*at, code), number, output, context)
                        .after_columns(0),
                ],
                None => vec![code.map_task(number, output, context)],
            };
            let input = match &kept {
                Some((.., parts)) => MapInput::listed(parts),
                None => self.sample_input(job.number, branch, bytes)?,
            };
            // A row that fails is for the real pass to report, in its turn.
            let workers = workers(Some(bytes.min(*size)));
            let mapped = input.map(workers, tasks, &Progress::default());
            blocks.extend(mapped.into_iter().flatten().flatten());
            job.code.take_measures();
            job.code.warnings.take(None);
        }
        Ok(blocks)
    }
}
