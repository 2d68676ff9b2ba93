//! From paths to bytes of UTF-8: finding files, and undoing their compression and encoding.

mod array;
mod compression;
mod file;
mod handle;
mod header;
mod paths;
mod pipe;
mod transcode;

pub(crate) use array::{ELEMENT_END, Elements};
pub(crate) use file::{Access, InputFile, counted, not_text};
pub(crate) use handle::{Handle, RangeReader};
pub(crate) use header::Header;
pub(crate) use paths::resolve;

/// Bytes that can only be read in order.
pub(crate) type Stream = Box<dyn std::io::Read + Send>;
