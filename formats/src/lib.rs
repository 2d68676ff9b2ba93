//! The readers and writers of every format.
//!
//! ```text
//! Declaration ──Source::open──▶ Source ──scan──▶ Scan ──Source::start──▶ Pass ──reader──▶ Reader ──▶ Batch
//!                                 ▲                                                         │
//!                                 └────────────── Source::widen ◀── Error::Widen ───────────┘
//!
//! Batch ──Encoder::encode──▶ bytes ──Output::write──▶ Output::finish
//! ```
//!
//! Each module imports only those before it: `format`, `formula`, `diagnostic`, `schema`, `remote`, `cloud`, `storage`,
//! `typing`, `error`, `cancellation`, `signals`, `publish`, `table_schema`, `c_stream`, `frame`, `options`, `partition`,
//! `record_layout`, `files`, `settings`, `scan`, `parse`,
//! `definition`, the families (`logs`, `objects`, `tables`),
//! `registry`, `detect`, `read`, `split`, `stretch`, `delta`, `arrivals`, `bookmark`, `source`, `output`.

mod arrivals;
mod bookmark;
mod c_stream;
mod cloud;
mod definition;
mod delta;
mod detect;
mod diagnostic;
mod envelope;
mod error;
mod files;
mod filter;
mod format;
mod formula;
mod frame;
mod logs;
mod objects;
mod options;
mod output;
mod parse;
mod partition;
mod publish;
mod read;
mod record_layout;
mod registry;
mod remote;
mod scan;
mod settings;
mod several;
mod signals;
mod source;
mod split;
mod storage;
pub mod stretch;
mod sync;
mod table_schema;
mod tables;
mod typing;
mod workers;

pub use bookmark::Bookmark;
pub use c_stream::CStream;
pub use cloud::{RangeCache, ReadAhead, is_s3};
pub use diagnostic::{BadRow, Place};
pub use error::Error;
pub use files::{Change, ContentCheck, FileVersion, Unpacking, Watch};
pub use filter::RowFilter;
pub use format::Format;
pub use formula::{FormulaGuard, GuardFlag};
pub use frame::Frame;
pub use mrql_schema::{
    Bound, Cancellation, Caveat, Column, Comparison, Extent, Field, FolderFilter, PartitionBy,
    PartitionKey, PartitionValue, Schema, Severity, WriteMode, as_url, mask_secrets,
    without_secrets,
};
pub use options::{BadRows, Declaration};
pub use output::{
    Encoder, FolderWrite, Output, OutputFolder, OutputFormat, OutputOptions, PartFormat,
    PartitionEncoder, PartitionFiles, PartitionedOutput, Target,
};
pub use read::{Pass, Reader, Summary, TimeRange};
pub use registry::options_of;
pub use remote::Remote;
pub use scan::{Chunk, Scan};
pub use settings::Settings;
pub use signals::DeferredSignals;
pub use source::Source;
pub use split::{Cuts, InputSplit, SplitStats, splits};
pub use storage::{
    FileSystem, HEARTBEAT, Listing, Liveness, RemoteFileSystem, StoredFile, WritableFileSystem,
};
pub use stretch::{ScanFile, Stretch, StretchStats};
pub use tables::arrow::{FrameBuilder, FrameEncoder};
pub use tables::panics::silence_caught_panics;
pub use tables::parquet::stored_rows;
pub use typing::Widening;
