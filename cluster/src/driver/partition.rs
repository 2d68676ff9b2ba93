//! Fixes a shuffle's partition table, from its history and a sample that the driver reads.

use super::Run;
use crate::message::{Share, Stage};
use crate::task::Context;
use mrql_compiler::Error;
use mrql_runtime::{Balancer, Effort, Partitioner, Partitioning};

/// A larger input gets no larger a sample than one of this size, because one machine has to read it.
const MOST_SAMPLED_INPUT: u64 = 16 << 30;
/// Enough work to be worth a task's start, and little enough to sort in its memory.
const REDUCER_BYTES: u64 = 64 << 20;
const MOST_REDUCERS: u64 = 4096;
/// What the sample is sized for while the number of reducers is open.
const PRESUMED_REDUCERS: usize = 4;

impl Run<'_> {
    pub(super) fn partition(&self, stage: &Stage, shares: &[Share]) -> Result<Partitioning, Error> {
        let context = Context::new(stage, self.attempt.library, &self.shim.link, "");
        let (work, total) = (context.code.work(), shares.iter().map(Share::bytes).sum::<u64>());
        let mut balancer = Balancer {
            reducers: self.tuning.reducers.unwrap_or(PRESUMED_REDUCERS.max(shares.len() / 4)).max(1),
            partitioner: work.partitioner,
            layout: work.layout,
            split: work.split(),
            effort: Effort::Thorough,
        };
        let (mut sample, sampled_input) = (None, total.min(MOST_SAMPLED_INPUT));
        if self.tuning.samples && work.partitioner == Partitioner::Stats {
            let lookups = context.lookups()?;
            sample = Some(balancer.sample(sampled_input, &context.store, |bytes| {
                let own = |share: &Share| (share.bytes() as f64 * bytes as f64 / total.max(1) as f64).ceil() as u64;
                Ok::<_, Error>(shares.iter().flat_map(|share| context.sample(share, own(share), &lookups)).collect())
            })?);
        }
        let history = self.attempt.past_runs(work);
        if self.tuning.reducers.is_none() {
            let scale = total as f64 / sampled_input.max(1) as f64;
            let today = sample.as_ref().map(|sample| (sample.projected_bytes() as f64 * scale) as u64);
            let last_time = history.last().map(|run| run.statistics.bytes);
            // With a combiner, a sample overstates the shuffle, perhaps by far.
            let bytes = if work.combines { last_time.or(today) } else { today.or(last_time) };
            balancer.reducers = bytes.unwrap_or(total).div_ceil(REDUCER_BYTES).clamp(1, MOST_REDUCERS) as usize;
        }
        Ok(balancer.plan(&history, sample.as_ref())?)
    }
}
