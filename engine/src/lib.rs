//! Runs a plan: the map and reduce tasks of each job, and the engine that schedules them on this machine.
//!
//! ```text
//! MapInput ─batch─▶ Pipeline ─▶ Mapper ─blocks─▶ Reducer ─▶ Pipeline ─▶ Encode ─▶ Sink, or the next job
//! ```
//!
//! Each module imports only from those in earlier rows:
//!
//! | Modules | What they hold |
//! |---|---|
//! | `error`, `config`, `catalog` | Why a run fails or starts again; what is said about it; its open sources |
//! | `routine`, `record`, `sink` | Compiled code and its interpreter; the columns of a shuffle; where results go |
//! | `groups` | The hash tables that number keys |
//! | `hash_join`, `context` | Join tables and their probe; what a task has to work with |
//! | `pipeline`, `aggregate` | The operators that need no shuffle; the states of aggregates |
//! | `window` | Window functions |
//! | `map`, `reduce` | The operators before and after a shuffle |
//! | `task` | Map and reduce tasks, for every engine |
//! | `incremental` | The cache of what map tasks have made of each stretch of a file |
//! | `run`, `local` | A query from text to results; the bundled engine |

mod aggregate;
mod bloom;
mod catalog;
mod config;
mod context;
mod error;
mod groups;
mod growth;
mod hash_join;
mod incremental;
mod local;
mod map;
mod pattern;
mod pipeline;
mod position;
mod progress;
mod record;
mod reduce;
mod routine;
mod run;
mod sink;
mod task;
mod window;

pub use catalog::Catalog;
pub use config::{Config, Goal, Mode, Request};
pub use context::TaskContext;
pub use error::{Error, Restart};
pub use hash_join::{JoinTable, JoinTables};
pub use incremental::{Cache, Inventory, KeptInput};
pub use local::{Incremental, Local};
pub use map::Deliver;
pub use mrql_compiler::plan::JobTimes;
pub use progress::{Phase, Progress};
pub use routine::{Code, CodeMaker, Runner};
pub use run::{
    Attempt, Bookmarks, CheckedAssertion, Engine, GLANCE_BYTES, Open, Outcome, Query, Uncommitted,
};
pub use sink::{Encode, Sink};
pub use task::{JobCode, MapInput, MapOutput, MapTask, ReduceTask, listing};

use mrql_compiler::expr::Column;
use mrql_storage::lock;
use mrql_values::{Arena, Batch};
use std::collections::HashMap;

/// Receives batches, with an arena that lives as long as each.
type Receiver<'r> = dyn for<'a> FnMut(Batch<'a>, &'a Arena) -> Result<(), Error> + 'r;

/// Where each of `wanted` is first among `columns`.
fn places<'c>(wanted: impl IntoIterator<Item = &'c Column>, columns: &[Column]) -> Vec<usize> {
    let by_id: HashMap<u32, usize> = columns
        .iter()
        .enumerate()
        .rev()
        .map(|(at, column)| (column.id, at))
        .collect();
    let place = |wanted: &Column| {
        *by_id
            .get(&wanted.id)
            .unwrap_or_else(|| unreachable!("the plan provides {wanted}"))
    };
    wanted.into_iter().map(place).collect()
}

/// The rows, of so many, for which `is_kept` holds. It takes no branch on that.
#[inline(always)]
fn selection(rows: usize, arena: &Arena, is_kept: impl Fn(usize) -> bool) -> &[u32] {
    let flags = arena.alloc_slice_fill_copy(rows, 0);
    mrql_values::simd::widest(
        #[inline(always)]
        || {
            for (row, flag) in flags.iter_mut().enumerate() {
                *flag = u8::from(is_kept(row));
            }
        },
    );
    let selection = arena.alloc_slice_fill_copy(rows + 64, 0);
    let count = mrql_values::simd::places_of_ones(flags, selection);
    &selection[..count]
}

/// The group of each row, where `starts` says which rows begin one, and `open` groups came before.
fn number_groups<'a>(starts: &[bool], mut open: u32, arena: &'a Arena) -> &'a [u32] {
    arena.alloc_slice_fill_iter(starts.iter().map(|starts| {
        open += u32::from(*starts);
        open - 1
    }))
}

pub use position::Position;
