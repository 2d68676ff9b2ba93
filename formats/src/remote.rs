//! Files that are named by a URL, and read through a cluster's own client.

use std::path::Path;
use std::{fmt, io};

/// The file systems that URLs name.
pub trait Remote: fmt::Debug + Send + Sync {
    /// The files that a file, folder or glob names, in any order, without hidden ones and markers.
    fn list(&self, pattern: &str) -> io::Result<Vec<RemoteFile>>;

    /// `length` bytes from `offset`, or as many as there are.
    fn read(&self, url: &str, offset: u64, length: usize) -> io::Result<Vec<u8>>;
}

/// What a listing says of a file.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct RemoteFile {
    pub url: String,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: i64,
}

/// `path` as text, if it starts with a scheme, as `hdfs:///logs` does.
pub fn as_url(path: &Path) -> Option<&str> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    path.to_str().filter(|url| url.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)))
}
