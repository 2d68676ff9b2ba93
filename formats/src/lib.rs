//! Opens a source, and drives the readers of its formats.
//!
//! ```text
//! Declaration ──Source::open──▶ Source ──scan──▶ Scan ──Source::start──▶ Pass ──reader──▶ Reader ──▶ Batch
//!                                 ▲                                                         │
//!                                 └────────────── Source::widen ◀── Error::Widen ───────────┘
//! ```
//!
//! `registry` lists the formats, `detect` finds that of each file, and `read` shares a pass among threads. `split`,
//! `stretch` and `bookmark` each read a part of a source: for a cluster, for `--incremental` and for `--follow`.

mod arrivals;
mod bookmark;
mod detect;
mod read;
mod registry;
mod settings;
mod several;
mod source;
mod split;
pub mod stretch;

pub use bookmark::Bookmark;
pub use mrql_columnar::{
    ARROW, CStream, DELTA, Frame, FrameBuilder, FrameEncoder, PARQUET, silence_caught_panics,
};
pub use mrql_input::{
    BadRows, Chunk, Declaration, FormulaGuard, GuardFlag, RowFilter, SAMPLE_ROW_BYTES, Scan,
};
pub use mrql_schema::{
    BadRow, Bound, Cancellation, Caveat, Column, Comparison, Error, Extent, Field, FolderFilter,
    Format, PartitionBy, PartitionKey, PartitionValue, Place, Schema, Widening, WriteMode, as_url,
    mask_secrets, without_secrets,
};
pub use mrql_storage::{
    Change, ContentCheck, DeferredSignals, FileId, FileSystem, Fingerprint, HEARTBEAT, Listing,
    Liveness, RangeCache, ReadAhead, RecordRange, Remote, RemoteFileSystem, StoredFile, Unpacking,
    Watch, WritableFileSystem, is_s3,
};
pub use mrql_text::logs::lines::LINES;
pub use read::{Pass, Reader, Summary};
pub use registry::{format_named, format_names, option_named, stored_rows};
pub use settings::{ReadOptions, Settings};
pub use source::{Evidence, Source};
pub use split::{Cuts, InputSplit, SplitStats, splits};
