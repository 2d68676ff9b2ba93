//! From paths to bytes of UTF-8: finding files, and undoing their compression and encoding.

mod ahead;
mod archive;
mod array;
mod compression;
mod consistency;
mod copies;
mod decoding;
mod direct;
mod elements;
mod file;
mod fingerprint;
mod glob;
mod hadoop;
mod handle;
mod header;
mod lister;
mod listing;
mod location;
mod marks;
mod notes;
mod nuls;
mod order;
mod pauses;
mod pipe;
mod pipe_copy;
mod record_range;
mod remote_walk;
mod resolve;
mod spool;
mod wrapper;

mod transcode;
mod version;
mod walk;
mod watch;

pub use ahead::{Portion, fetching_ahead};
pub use archive::is_workbook;
pub use array::ELEMENT_END;
pub use compression::{extension_of, is_compression_suffix, without_suffix};
pub use copies::without_copies;
pub use decoding::Decoding;
pub use direct::DirectText;
pub use elements::Elements;
pub use file::{Access, InputFile, counted, not_text};
pub use handle::{Handle, RangeReader};
pub use header::Header;
pub use lister::{Declared, Lister, folder_of};
pub use location::Location;
pub use marks::{LastRecordEnd, Marks};
pub use notes::Notes;
pub use nuls::drop_leading_nuls;
pub use order::rotated_with;
pub use pauses::PAUSE;
pub use record_range::{Ends, RecordRange};
pub use resolve::{Resolved, Resolver};
pub use spool::Spool;
pub use spool::Unpacking;
pub use wrapper::{ArrayWrapper, Wrapped};

pub use fingerprint::{ContentCheck, Fingerprint};
pub use version::{Change, FileId};
pub use watch::Growth;
pub use watch::Watch;

/// Bytes that can only be read in order.
pub type Stream = Box<dyn std::io::Read + Send>;
