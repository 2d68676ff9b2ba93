//! Runs a plan: the map and reduce tasks of each job, and the engine that schedules them on this machine.
//!
//! ```text
//! reader ─batch─▶ Chain ─▶ Mapper ─blocks─▶ Reducer ─▶ Chain ─▶ Encode ─▶ Sink, or the next job
//! ```

mod attempt;
mod call;
mod chain;
mod code;
mod explode;
mod feed;
mod local;
mod lookup;
pub mod map;
mod outcome;
mod progress;
mod query;
mod record;
mod reduce;
pub mod rows;
mod sink;
mod state;
mod task;
mod window;

pub use attempt::{Attempt, Engine, Uncommitted};
pub use code::{Code, Coder, Runner};
pub use feed::{Lane, MapInput};
pub use local::Local;
pub use lookup::{JoinTable, JoinTables};
pub use mrql_compiler::plan::JobTimes;
pub use outcome::Outcome;
pub use progress::{Phase, Progress};
pub use query::{Open, Query};
pub use sink::{Encode, Sink};
pub use task::{JobCode, TaskContext, listing};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even after a panic elsewhere, which ends the run in any case.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
