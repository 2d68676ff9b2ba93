//! Says which reducer gets which records.
//!
//! Keys fall into [`Buckets`]. Buckets, and the pieces of split keys, are [`pack`]ed onto reducers. The result is a
//! [`PartitionTable`].

mod buckets;
mod pack;
mod policy;
pub(crate) mod table;

pub use buckets::{BUCKETS, BucketId, Buckets, Hashes, Layout, Ranges, hash};
pub use pack::{largest_first, pack};
pub use policy::{Basis, Effort, Partitioner};
pub use table::{Destination, PartitionTable, ReducerId, SecondStep, SegmentId, SplitPolicy};
