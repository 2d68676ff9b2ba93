//! Files that are named by a URL, and read through a cluster's own client.

use std::{fmt, io};

/// Reads the files that URLs name.
pub trait Remote: fmt::Debug + Send + Sync {
    /// `length` bytes from `offset`, or as many as there are.
    fn read(&self, url: &str, offset: u64, length: usize) -> io::Result<Vec<u8>>;
}
