//! From paths to bytes, and the way back: on this machine, in a bucket, on the web or behind a cluster's client.
//!
//! ```text
//! paths ──Resolver──▶ InputFile ──access──▶ text       new files ──Publication──▶ a folder
//!            │                                                          │
//!            └───────────────────── FileSystem ─────────────────────────┘
//! ```
//!
//! It knows archives, compression and encodings, and no format. Only `cloud` knows `object_store` and async.

#![allow(missing_docs)]

mod cloud;
mod file_system;
mod files;
mod partition;
mod pipe_size;
mod publish;
mod remote;
mod signals;
mod sync;
mod workers;

pub use cloud::{Cloud, RANGE_BYTES, RangeCache, ReadAhead, Upload, is_s3};
pub use file_system::{
    BucketFileSystem, FileSystem, HEARTBEAT, Listing, Liveness, LocalFileSystem, RemoteFileSystem,
    StoredFile, TableFinder, TableFormat, WritableFileSystem, ancestors, is_hidden_file,
    is_hidden_folder, join, list_one,
};
pub use files::{
    Access, ArrayWrapper, Change, ContentCheck, Declared, Decoding, DirectText, ELEMENT_END,
    Elements, Ends, FileId, Fingerprint, Growth, Handle, Header, InputFile, LastRecordEnd, Lister,
    Location, Marks, Notes, PAUSE, Portion, RangeReader, RecordRange, Resolved, Resolver, Spool,
    Stream, Unpacking, Watch, Wrapped, counted, drop_leading_nuls, extension_of, fetching_ahead,
    folder_of, is_compression_suffix, is_workbook, not_text, rotated_with, without_copies,
    without_suffix,
};
pub use partition::{Discovery, FolderName, KeyTyping, PartName, value_in, write_name};
pub use pipe_size::enlarge_pipe;
pub use publish::{Changes, Move, Publication, Replacement, check_wanted, pending_write};
pub use remote::Remote;
pub use signals::DeferredSignals;
pub use sync::lock;
pub use workers::{OrderedWorkers, side_by_side};
