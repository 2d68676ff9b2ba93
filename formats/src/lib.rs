//! The readers and writers of every format.
//!
//! ```text
//! Declaration ──Source::open──▶ Source ──scan──▶ Scan ──Source::start──▶ Pass ──reader──▶ Reader ──▶ Batch
//!                                 ▲                                                         │
//!                                 └────────────── Source::widen ◀── Error::Widen ───────────┘
//!
//! Batch ──Encoder::encode──▶ bytes ──Output::write──▶ Output::finish
//! ```

mod error;
mod files;
mod format;
mod logs;
mod objects;
mod options;
mod output;
mod parse;
mod read;
mod scan;
mod schema;
mod source;
mod split;
mod tables;
mod typing;

pub use error::{BadRow, Error, Place};
pub use files::{Remote, RemoteFile, as_url};
pub use format::Format;
pub use options::{BadRows, Declaration, Settings};
pub use output::{Encoder, Output, OutputFormat, OutputOptions, Target};
pub use read::{Account, Chunk, Pass, Reader, Summary};
pub use scan::{Bound, Comparison, Extent, Field, Scan};
pub use schema::{Caveat, Column, Schema};
pub use source::Source;
pub use split::{Cuts, Split};
pub use typing::Widening;
