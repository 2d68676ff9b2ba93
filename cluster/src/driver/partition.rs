//! Fixes a shuffle's partition table, from its history and a sample that the driver reads.

use super::Driver;
use super::read_ahead::ReadAhead;
use crate::message::{Share, Stage};
use mrql_engine::Error;
use mrql_runtime::{Effort, ExpectedSize, Partitioner, Partitioning};
use std::sync::Arc;

/// A larger input gets no larger a sample than one of this size, because one machine has to read it.
const MOST_SAMPLED_INPUT: u64 = 16 << 30;
/// Sampling a share costs an open file and at least one read, however small its part of the sample is.
const MOST_SAMPLED_SHARES: usize = 4096;
/// Enough work to be worth a task's start, and little enough to sort in its memory.
const REDUCER_BYTES: u64 = 64 << 20;
const MOST_REDUCERS: u64 = 4096;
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
        let presumed = PRESUMED_REDUCERS.max(shares.len() / 4);
        let mut balancer =
            context.code[job].balancer(self.tuning.reducers.unwrap_or(presumed), Effort::Thorough);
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
        let scale = total as f64 / sampled_input.max(1) as f64;
        let sampled = sample.as_ref().map(|sample| sample.projected(scale));
        let size = ExpectedSize::new(sampled, &history, total, work.combines);
        if self.tuning.reducers.is_none() {
            let wanted = size.load.bytes.div_ceil(REDUCER_BYTES);
            balancer.reducers = wanted.clamp(1, MOST_REDUCERS) as usize;
        }
        Ok(balancer.plan(&history, sample, size, &context.store)?)
    }
}
