//! Tells a file that has only grown from one that was truncated, rewritten or replaced.

use crate::cloud::ObjectId;
use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

/// How many bytes at each end are compared. A few lines, so that they include a time even in a repetitive log.
const EDGE_BYTES: u64 = 2 << 10;

/// What a file keeps when it is renamed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    device: u64,
    inode: u64,
    /// An inode is used again once its file has been deleted.
    created: Option<SystemTime>,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        let created = metadata
            .created()
            .ok()
            .filter(|created| *created >= SystemTime::UNIX_EPOCH);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            created,
        }
    }

    pub fn created_now(self) -> Self {
        Self {
            created: Some(SystemTime::now()),
            ..self
        }
    }
}

/// What a file was when it was found.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FileVersion {
    pub id: FileId,
    pub size: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
    /// When its content, its name or its owner last changed. Unlike `modified`, no program can set it.
    pub changed: (i64, i64),
    /// A checksum of the first and the last bytes.
    pub edges: u32,
    /// Of what a URL names, this is all that is known.
    pub object: Option<ObjectId>,
}

/// What has become of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    None,
    /// Nothing but its name or its stamps.
    Touched,
    /// It still starts with all the whole lines that it had.
    Appended,
    /// Anything else.
    Rewritten,
}

impl FileVersion {
    pub fn of(file: &File, metadata: &Metadata) -> io::Result<Self> {
        Ok(Self {
            edges: edges(file, metadata.len())?,
            ..Self::of_unopened(metadata)
        })
    }

    /// All but its edges.
    pub fn of_unopened(metadata: &Metadata) -> Self {
        Self {
            id: FileId::of(metadata),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            ..Self::default()
        }
    }

    /// What the stamps say has become of a file since it was `earlier`.
    ///
    /// They cannot tell an append from a rewrite that is at least as long. So whoever relies on [`Change::Appended`] compares
    /// some of the old bytes too: their edges within a run, a fingerprint between runs, and the text of a followed file.
    pub fn compare(&self, earlier: &Self) -> Change {
        if self.object != earlier.object
            || self.id.inode != earlier.id.inode
            || self.size < earlier.size
        {
            Change::Rewritten
        } else if (self.size, self.modified) != (earlier.size, earlier.modified) {
            Change::Appended
        } else if self.changed != earlier.changed {
            Change::Touched
        } else {
            Change::None
        }
    }

    /// Whether `file` still starts with the bytes that it had.
    pub fn matches(&self, file: &File) -> bool {
        match file
            .metadata()
            .map(|now| Self::of_unopened(&now).compare(self))
        {
            Ok(Change::None | Change::Touched) => true,
            Ok(Change::Appended) => edges(file, self.size).is_ok_and(|edges| edges == self.edges),
            Ok(Change::Rewritten) | Err(_) => false,
        }
    }
}

fn edges(file: &File, size: u64) -> io::Result<u32> {
    let mut checksum = flate2::Crc::new();
    let mut buffer = [0; EDGE_BYTES as usize];
    let buffer = &mut buffer[..size.min(EDGE_BYTES) as usize];
    for offset in [0, size.saturating_sub(EDGE_BYTES)] {
        file.read_exact_at(buffer, offset)?;
        checksum.update(buffer);
    }
    Ok(checksum.sum())
}
