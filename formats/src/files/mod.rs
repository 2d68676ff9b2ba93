//! From paths to bytes of UTF-8: finding files, and undoing their compression and encoding.

mod array;
mod compression;
mod file;
mod handle;
mod paths;
mod pipe;
mod remote;
mod transcode;

pub(crate) use array::{ELEMENT_END, Elements};
pub(crate) use file::{Access, InputFile, counted, not_text};
pub(crate) use handle::{Handle, Stretch};
pub(crate) use paths::resolve;
pub use remote::{Remote, RemoteFile, as_url};

/// Bytes that can only be read in order.
pub(crate) type Stream = Box<dyn std::io::Read + Send>;
