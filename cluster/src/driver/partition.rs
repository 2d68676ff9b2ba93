//! Fixes a shuffle's partition table, from its history and a sample that the driver reads.

use super::Driver;
use super::read_ahead::ReadAhead;
use crate::message::{Share, Stage};
use mrql_engine::Error;
use mrql_runtime::{Balancer, Effort, Partitioner, Partitioning};
use std::sync::Arc;

/// A larger input gets no larger a sample than one of this size, because one machine has to read it.
const MOST_SAMPLED_INPUT: u64 = 16 << 30;
/// Sampling a share costs an open file and at least one read, however small its part of the sample is.
const MOST_SAMPLED_SHARES: usize = 4096;
/// Enough work to be worth a task's start, and little enough to sort in its memory.
const REDUCER_BYTES: u64 = 64 << 20;
const MOST_REDUCERS: u64 = 4096;
const MOST_CORRECTION: u64 = 16;
/// What the sample is sized for while the number of reducers is open.
const PRESUMED_REDUCERS: usize = 4;

impl Driver<'_> {
    /// That of one of the stage's jobs, for `shares` that only it reads.
    pub(super) fn partition(
        &self,
        stage: &Stage,
        job: usize,
        shares: &[Share],
    ) -> Result<Partitioning, Error> {
        let context = self.context(stage, "");
        let (work, total) = (
            context.code[job].work(),
            shares.iter().map(Share::bytes).sum::<u64>(),
        );
        let mut balancer = Balancer {
            reducers: self
                .tuning
                .reducers
                .unwrap_or(PRESUMED_REDUCERS.max(shares.len() / 4))
                .max(1),
            partitioner: work.partitioner,
            layout: work.layout,
            split: work.split(),
            effort: Effort::Thorough,
        };
        let (mut sample, sampled_input) = (None, total.min(MOST_SAMPLED_INPUT));
        if self.tuning.samples && work.partitioner == Partitioner::Stats {
            let tables = context.join_tables(
                job,
                stage.jobs[job]
                    .job
                    .branches
                    .iter()
                    .map(|branch| &branch.flow),
            )?;
            let chosen: Vec<_> = shares
                .iter()
                .step_by(shares.len().div_ceil(MOST_SAMPLED_SHARES))
                .collect();
            let theirs = chosen.iter().map(|share| share.bytes()).sum::<u64>().max(1);
            sample = Some(balancer.sample(sampled_input, &context.store, |bytes| {
                let take = |share: &&Share| {
                    let own = (share.bytes() as f64 * bytes as f64 / theirs as f64).ceil() as u64;
                    context.sample(
                        job,
                        share,
                        own,
                        &tables,
                        Arc::new(ReadAhead::new(self.shim.link.clone())),
                    )
                };
                Ok::<_, Error>(chosen.iter().flat_map(take).collect())
            })?);
        }
        let history = self.attempt.past_runs(work);
        if self.tuning.reducers.is_none() {
            let scale = total as f64 / sampled_input.max(1) as f64;
            let today = sample
                .as_ref()
                .map(|sample| (sample.projected_bytes() as f64 * scale) as u64);
            let last_time = history.last().map(|run| run.statistics.bytes);
            let today = today.map_or(Today::Input(total), |bytes| match work.combines {
                true => Today::Combined(bytes),
                false => Today::Sampled(bytes),
            });
            balancer.reducers = reducers(today, last_time);
        }
        Ok(balancer.plan(&history, sample.as_ref())?)
    }
}

/// What is known of the bytes in today's shuffle.
enum Today {
    /// An estimate from a sample.
    Sampled(u64),
    /// An upper bound, because a combiner shrinks all rows more than it shrinks a sample.
    Combined(u64),
    /// Only the size of the input.
    Input(u64),
}

/// The last run corrects a rough figure, but only so far, because it may have been a trial on one small file.
fn reducers(today: Today, last_time: Option<u64>) -> usize {
    let bytes = match today {
        Today::Sampled(bytes) => bytes,
        Today::Combined(rough) | Today::Input(rough) => {
            last_time.map_or(rough, |last| last.max(rough / MOST_CORRECTION))
        }
    };
    bytes.div_ceil(REDUCER_BYTES).clamp(1, MOST_REDUCERS) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_trial_does_not_send_a_large_input_to_one_reducer() {
        assert_eq!(reducers(Today::Combined(64 << 30), Some(1 << 20)), 64);
        assert_eq!(reducers(Today::Input(64 << 30), Some(1 << 20)), 64);
        assert_eq!(reducers(Today::Combined(64 << 30), Some(8 << 30)), 128);
        assert_eq!(reducers(Today::Sampled(64 << 30), Some(1 << 20)), 1024);
    }
}
