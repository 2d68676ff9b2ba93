//! Stopping a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The error of a run that is no longer wanted.
#[derive(Debug, thiserror::Error)]
#[error("the run was cancelled")]
pub struct Cancelled;

/// Says whether a run is no longer wanted. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes readers and operators fail at their next chunk or batch.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails if the run has been cancelled.
    #[inline]
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Relaxed) {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }
}
