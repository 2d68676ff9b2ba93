//! Says which reducer gets which rows.
//!
//! Keys fall into buckets. Buckets, and the pieces of split keys, are [`pack`]ed onto reducers. The result is a
//! [`PartitionTable`].

mod buckets;
pub(crate) mod digit;
mod pack;
mod policy;
mod segments;
pub(crate) mod table;

pub use crate::hash::hash;
pub(crate) use buckets::Hashes;
pub use buckets::{BUCKETS, Layout, Ranges};
pub use pack::{largest_first, pack};
pub use policy::{Basis, Effort, Partitioner};
pub(crate) use segments::{
    SEGMENT_BYTES, WORKING_BYTES_PER_ROW, most_gathered_bytes, most_segments,
};
pub use table::{Destination, PartitionTable, ReducerId, SecondStep, SegmentId, SplitPolicy};
pub(crate) use table::{Routing, piece_of};
