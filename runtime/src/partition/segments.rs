//! How many segments a shuffle is cut into. Each should fit the cache while it is grouped and sorted.

use crate::Store;

/// The memory to aim for in a segment. `examples/segments.rs` measures it.
pub(crate) const SEGMENT_BYTES: usize = 2 << 20;
/// What grouping and sorting take for each row, besides its columns.
pub(crate) const WORKING_BYTES_PER_ROW: usize = 48;
/// With more, a map task gathers too much for the cache before each has a block. Larger segments take a second pass.
const MOST_SEGMENTS: usize = 512;
/// What a map task should be able to gather for each segment, since each block that spills is written on its own.
const LEAST_GATHERED_BYTES: usize = 16 << 10;
const LEAST_OF_MOST_SEGMENTS: usize = 16;
const MOST_GATHERED_BYTES: usize = 8 << 20;

/// How many bytes a map task gathers at most before it parts them into blocks.
pub(crate) fn most_gathered_bytes(store: &Store) -> usize {
    (store.worker_share() / 6).min(MOST_GATHERED_BYTES)
}

/// How many segments one pass can fill within the budget of `store`.
pub(crate) fn most_segments(store: &Store) -> usize {
    (most_gathered_bytes(store) / LEAST_GATHERED_BYTES).clamp(LEAST_OF_MOST_SEGMENTS, MOST_SEGMENTS)
}
