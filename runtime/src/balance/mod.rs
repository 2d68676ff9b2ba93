//! Predicts the cost of each bucket from history and a sample, splits hot keys into pieces, and makes the partition table.

mod balancer;
mod build;
mod sample;
mod size;

pub use balancer::Partitioning;
pub use sample::Sample;
pub use size::ExpectedSize;

use crate::Shape;
use crate::partition::{Effort, Layout, Partitioner, SplitPolicy};
use serde::{Deserialize, Serialize};

/// Plans the partitioning of one shuffle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Balancer {
    /// The columns of its rows.
    pub shape: Shape,
    /// How many reduce tasks there are; at least 1.
    pub reducers: usize,
    /// [`Partitioner::Hash`] always has [`Layout::Hashes`].
    pub partitioner: Partitioner,
    /// Whether the result's segments must be in key order.
    pub layout: Layout,
    /// How a hot key may be split.
    pub split: SplitPolicy,
    /// How much balance is worth.
    pub effort: Effort,
}
