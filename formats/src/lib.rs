//! Values and schemas, and the readers and writers of every format.
//!
//! ```text
//! Declaration ──Source::open──▶ Source ──scan──▶ Scan ──Source::start──▶ Pass ──reader──▶ Reader ──▶ Batch
//!                                 ▲                                                         │
//!                                 └────────────── Source::widen ◀── Error::Widen ───────────┘
//!
//! Batch ──Encoder::encode──▶ bytes ──Output::write──▶ Output::finish
//! ```

mod error;
mod format;
mod input;
pub mod json;
mod options;
mod output;
mod parquet;
mod parse;
mod pass;
mod scan;
mod schema;
mod source;
mod split;
pub mod text;
mod typing;
pub mod value;
mod vector;

pub use error::{BadRow, Error, Place};
pub use format::Format;
pub use input::{Remote, RemoteFile, as_url};
pub use options::{BadRows, Declaration, Settings};
pub use output::{Encoder, Output, OutputFormat, OutputOptions, Target};
pub use pass::{Account, Chunk, Pass, Reader, Summary};
pub use scan::{Bound, Comparison, Extent, Field, Scan};
pub use schema::{Caveat, Column, Schema};
pub use source::Source;
pub use split::{Cuts, Split};
pub use typing::Widening;
pub use value::{Arena, Batch, Constant, Kind, Type, Value, View};
pub use vector::Level;

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
