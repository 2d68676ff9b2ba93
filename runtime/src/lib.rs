//! A MapReduce library whose reducers stay balanced on skewed keys. It knows no language or format:
//! its rows are the typed columns of `mrql-values`.
//!
//! ```text
//! History ─┐
//!          ├─ Balancer::plan ─▶ PartitionTable
//! Sample ──┘                         │
//! map task ─ Emitter::emit ─▶ Block ─▶ reduce ─ Reducer ─▶ Segment
//!                                        └─▶ Statistics ─▶ History
//! ```
//!
//! Tasks share only the [`PartitionTable`] and exchange only bytes. [`Job`] ties the parts together
//! for a mapper and a reducer written in Rust; `examples/word_count.rs` shows it.

pub mod balance;
mod buffer;
mod clock;
mod error;
mod hash;
mod job;
pub mod partition;
mod profile;
pub mod program;
mod segment;
pub mod shuffle;
pub mod statistics;
mod store;

pub use balance::{Balancer, ExpectedSize, Partitioning};
pub use buffer::{BlockReader, Extras, Rows, Shape, hash_rows};
pub use clock::thread_seconds;
pub use error::Error;
pub use job::{Group, Job, JobOutcome};
pub use partition::{Basis, Effort, Layout, PartitionTable, Partitioner, SplitPolicy};
pub use profile::{KeyProfile, ReducerProfile, ShuffleProfile};
pub use segment::{InOrder, Segment, SegmentWriter};
pub use shuffle::{Block, Emitter, GroupOrder, Groups, Piece, Reducer, Visit};
pub use statistics::{History, Statistics};
pub use store::{Origin, Store, Stored};

/// How many cores the process may use. Finding that out reads several files, so it is done once.
pub fn cores() -> usize {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// How many threads of the current pool can work at the same time. For work that never waits, more only take memory.
pub fn busy_threads() -> usize {
    rayon::current_num_threads().min(cores())
}

/// Starts loading the cache line at `address`, which may be any address.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address.addr(), options(nostack, nomem, preserves_flags));
    }
    let _ = address;
}
