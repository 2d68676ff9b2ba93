//! Decides which reducer gets which records.
//!
//! Keys fall into [`Buckets`]. The [`Balancer`] predicts each bucket's cost, splits hot keys into
//! pieces, and [`pack`]s buckets and pieces onto reducers. The result is a [`PartitionTable`].

mod balancer;
mod buckets;
mod build;
mod pack;
mod policy;
pub(crate) mod table;

pub use balancer::Partitioning;
pub use buckets::{BUCKETS, BucketId, Buckets, Hashes, Layout, Ranges, hash};
pub use pack::{largest_first, pack};
pub use policy::{Balancer, Basis, Effort, Partitioner};
pub use table::{Destination, PartitionTable, ReducerId, SecondStep, SegmentId, SplitPolicy};
