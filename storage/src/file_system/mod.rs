//! Folders and the files in them: on this machine, in a bucket, or behind a cluster's client.
//!
//! A *name* is a path or a URL. That of a folder has no slash at its end.

mod bucket;
mod hidden;
mod local;
mod table_format;

pub use bucket::BucketFileSystem;
pub use hidden::{is_hidden_file, is_hidden_folder};
pub use local::LocalFileSystem;
pub(crate) use table_format::Table;
pub use table_format::{TableFinder, TableFormat};

use crate::Remote;
use crate::cloud::Object;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

/// How often a [heartbeat](WritableFileSystem::keep_alive) is written.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// What a reader needs of a file system.
pub trait FileSystem: fmt::Debug + Send + Sync {
    /// What each prefix matches. A prefix is a folder, a slash, and the start of the names that are wanted in it. A
    /// folder that does not exist holds nothing.
    fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>>;

    /// Whether each name is that of a folder. One that may not be looked at counts as absent.
    fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>>;

    /// The file of exactly this name.
    fn file(&self, name: &str) -> io::Result<StoredFile>;

    /// The content of a file that fits in memory.
    fn read_all(&self, name: &str) -> io::Result<Vec<u8>>;

    /// The one spelling of a name that has several, such as `hdfs://host:8020/a` for `hdfs:///a`.
    fn canonical(&self, name: &str) -> io::Result<String> {
        Ok(name.to_owned())
    }

    /// What can be told at once of the process that [keeps `name` alive](WritableFileSystem::keep_alive).
    fn liveness(&self, _name: &str) -> Liveness {
        Liveness::Unknown
    }
}

/// What a writer needs of a file system. Deleting what does not exist is no failure.
pub trait WritableFileSystem: FileSystem {
    /// Writes a small file, which appears whole or not at all.
    fn write(&self, name: &str, content: &[u8]) -> io::Result<()>;

    /// Moves a file, and makes the folders above its new name.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// Deletes files.
    fn delete(&self, names: &[String]) -> io::Result<()>;

    /// Deletes a folder with all that it holds.
    fn delete_folder(&self, name: &str) -> io::Result<()>;

    /// Deletes a folder unless it holds something.
    fn delete_if_empty(&self, name: &str);

    /// Makes the names in these folders survive a power cut.
    fn sync(&self, _folders: &[String]) -> io::Result<()> {
        Ok(())
    }

    /// Makes the file `name`, and its folder. Until the result is dropped, the file shows that this process is
    /// alive: it is empty and locked, or else it is written anew at every [`HEARTBEAT`].
    fn keep_alive(&self, name: &str) -> io::Result<Box<dyn Send + Sync>>;
}

/// The file systems of a cluster, as its driver sees them.
pub trait RemoteFileSystem: Remote + FileSystem {}

/// Whether a process still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    /// Only watching its heartbeat can tell.
    Unknown,
}

/// What a folder holds, by the last parts of the names.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub folders: Vec<String>,
    pub files: Vec<(String, StoredFile)>,
}

/// What is known of a file without opening it.
#[derive(Clone, Debug)]
pub struct StoredFile {
    /// In bytes.
    pub size: u64,
    /// Milliseconds since 1970, by the clock of the file system.
    pub modified: i64,
    pub object: Option<Arc<Object>>,
}

impl StoredFile {
    /// A file of `size` bytes that was last written `modified` milliseconds after 1970.
    pub fn new(size: u64, modified: i64) -> Self {
        Self {
            size,
            modified,
            object: None,
        }
    }

    /// A value that changes whenever the file is written.
    pub fn version(&self) -> (i64, Option<u128>) {
        (
            self.modified,
            self.object.as_ref().map(|object| object.id.version),
        )
    }
}

/// What one prefix matches.
pub fn list_one(files: &dyn FileSystem, prefix: String) -> io::Result<Listing> {
    Ok(files.list(&[prefix])?.pop().unwrap_or_default())
}

/// The name of `relative` in `folder`. Either may be empty.
pub fn join(folder: &str, relative: &str) -> String {
    if folder.is_empty() || relative.is_empty() || folder == "/" {
        format!("{folder}{relative}")
    } else {
        format!("{folder}/{relative}")
    }
}

/// `folder` and the folders above it, up to the top of its bucket, host or path.
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    let top = folder.find("://").map_or(0, |at| at + "://".len());
    std::iter::successors(Some(folder), move |folder| {
        Some(&folder[..top + folder[top..].rfind('/')?])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ancestors_end_at_the_top() {
        assert_eq!(
            Vec::from_iter(ancestors("s3://b/x/y")),
            ["s3://b/x/y", "s3://b/x", "s3://b"]
        );
        assert_eq!(
            Vec::from_iter(ancestors("file:///x")),
            ["file:///x", "file://"]
        );
        assert_eq!(Vec::from_iter(ancestors("/x/y")), ["/x/y", "/x", ""]);
        assert_eq!(Vec::from_iter(ancestors("x/y")), ["x/y", "x"]);
    }
}
