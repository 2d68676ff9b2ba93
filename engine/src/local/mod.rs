//! The bundled engine: every task on a pool of threads in this process.

mod collector;
mod incremental;
mod inputs;
mod join_sides;
mod partition;
mod replay;
mod reservoir;
mod scheduler;
mod turn;

pub use incremental::Incremental;

use crate::Error;
use crate::incremental::Cache;
use crate::run::{Attempt, Engine};
use mrql_runtime::Store;
use turn::{Started, Turn};

/// Compiling and interpreting recurse once for each level of an expression, and a flow once for each stage.
const STACK_BYTES: usize = 16 << 20;

/// A thread has buffers that no share of the budget counts, so each needs this much budget. Any budget allows a few.
const THREAD_BYTES: usize = 8 << 20;
const LEAST_THREADS: usize = 4;

/// Runs jobs on this machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Local;

impl Engine for Local {
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error> {
        Self::run_with(attempt, None)
    }
}

impl Local {
    fn run_with(attempt: &Attempt<'_>, cache: Option<&Cache>) -> Result<(), Error> {
        let tuning = &attempt.config.tuning;
        let threads = tuning
            .threads
            .clamp(1, (tuning.memory / THREAD_BYTES).max(LEAST_THREADS));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .build();
        let pool = pool.map_err(|error| {
            Error::Engine(format!("cannot start {} threads: {error}", tuning.threads))
        })?;
        let store = Store::new(tuning.memory, threads, tuning.temp_dir.clone());
        pool.install(|| scheduler::run(attempt, cache, &store))?;
        attempt.outcome().spilled_bytes = store.spilled_bytes();
        Ok(())
    }
}
