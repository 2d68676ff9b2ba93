//! How far a run has come, for another thread to show.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How far a run has come.
#[derive(Debug, Default)]
pub struct Progress {
    phase: Mutex<Phase>,
    done: AtomicU64,
}

/// A stretch of a run that works through a number of bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    /// Such as `job 1 of 2: map`; empty before the first.
    pub name: String,
    /// Unknown for a pipe.
    pub bytes: Option<u64>,
}

impl Progress {
    /// The current phase, and how many of its bytes are done.
    pub fn now(&self) -> (Phase, u64) {
        (super::lock(&self.phase).clone(), self.done.load(Relaxed))
    }

    /// Starts the next phase.
    pub fn begin(&self, phase: Phase) {
        *super::lock(&self.phase) = phase;
        self.done.store(0, Relaxed);
    }

    /// Counts more bytes as done.
    pub fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }
}
