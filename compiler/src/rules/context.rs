//! What rules may know besides the program.

use crate::estimate::{Estimator, StepId};
use crate::{Library, Schemas, Tuning};
use serde::{Deserialize, Serialize};

/// On a cluster every task fetches and builds a join table, so a larger side is faster to shuffle.
const BROADCAST_BYTES: f64 = (16 << 20) as f64;
/// After so many sides have proved too large, estimates are not to be trusted, and every join is shuffled.
const MOST_MISPREDICTIONS: usize = 4;

/// Where a plan runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Once, on this machine.
    Local,
    /// On this machine, where later runs build on this one's output. They need the same plan, so joins keep their order.
    Incremental,
    /// On several machines.
    Cluster,
}

/// Why a plan has had to be given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Misprediction {
    /// This side of a join is too large for a join table.
    LargeSide(StepId),
    /// An input that history had in order is not. The next plan relies on the order of none.
    Unsorted,
}

/// What rules may know besides the program.
pub struct RuleContext<'a> {
    /// Its functions.
    pub library: &'a Library,
    /// Its sources.
    pub schemas: &'a Schemas,
    /// How it is to run.
    pub tuning: &'a Tuning,
    /// Where it is to run.
    pub placement: Placement,
    /// How many rows its steps give.
    pub estimator: &'a Estimator<'a>,
    /// What earlier plans for this run have wrongly taken for granted.
    pub mispredicted: &'a [Misprediction],
}

/// The most bytes that a join table may take. Past them the query is planned again.
pub fn join_table_limit(tuning: &Tuning) -> u64 {
    tuning.memory as u64 / 8
}

impl RuleContext<'_> {
    /// Whether a side that is expected to take `bytes` can be a join table.
    pub(super) fn fits(&self, side: StepId, bytes: f64) -> bool {
        let is_large_side = |it: &&Misprediction| matches!(it, Misprediction::LargeSide(_));
        bytes <= join_table_limit(self.tuning) as f64
            && (bytes <= BROADCAST_BYTES || self.placement != Placement::Cluster)
            && !self.mispredicted.contains(&Misprediction::LargeSide(side))
            && self.mispredicted.iter().filter(is_large_side).count() < MOST_MISPREDICTIONS
    }
}
