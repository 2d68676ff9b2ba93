//! Runs a plan on Hadoop or on Spark, which schedule the `mrql` binary as their map and reduce tasks.
//!
//! ```text
//! driver ◀─link─▶ shim ─Hadoop or Spark─▶ shim ◀─link─▶ task ─blocks─▶ the engine's shuffle ─▶ task
//!    │                                                    │                                     │
//!    └─────── duties ─▶ a work folder on a shared file system ◀─ rows and reports ──────────────┘
//! ```
//!
//! The *shim* is the Java in `java/`. One JVM serves the *driver* for a whole query; in each of the
//! engine's tasks, the shim starts `mrql task` and serves that. A *stage* is one job of the engine.

mod driver;
mod files;
mod link;
mod message;
mod options;
pub mod partitioner;
mod rows;
mod shim;
mod task;

pub use driver::{Cluster, PartFiles};
pub use options::{Options, Platform};
pub use shim::{build_jar, jar_folder};
pub use task::run_task;

use mrql_engine::Error;
use mrql_storage::lock;

/// Compiling and interpreting recurse once for each level of an expression, and a flow once for each stage.
const STACK_BYTES: usize = 16 << 20;

fn failed(cause: impl ToString) -> Error {
    Error::Engine(cause.to_string())
}

/// Does `work` on a pool of one thread, so that what it puts out cannot depend on a race.
fn on_one_thread<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(STACK_BYTES)
        .build()
        .map_err(failed)?
        .install(work)
}
