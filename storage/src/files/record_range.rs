//! A part of a file: a split of a cluster, a stretch of `--incremental`, or what `--follow` has not read yet.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Consecutive records of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordRange {
    /// Counted from the file's first row in its decoded text, unless its `ends` say otherwise.
    pub bytes: Range<u64>,
    pub ends: Ends,
    /// The lines of rows before it, where they are needed and have been counted.
    pub lines_before: u64,
    /// A line from further up without which it cannot be read, if there is one.
    pub directive: Vec<u8>,
}

/// How the bytes of a range relate to its records.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ends {
    /// It starts and ends between records.
    Closed,
    /// It ends with the file, in a record that may yet go on.
    Open,
    /// They are all stored bytes of a file that cannot be cut.
    WholeFile,
    /// They are any stored bytes, and it has the records that start there.
    Window,
}

impl RecordRange {
    pub fn new(bytes: Range<u64>, ends: Ends) -> Self {
        Self {
            bytes,
            ends,
            lines_before: 0,
            directive: Vec::new(),
        }
    }

    /// Whether it has the same records after its file has been appended to.
    pub fn is_closed(&self) -> bool {
        self.ends == Ends::Closed
    }

    /// Whether its last record may yet go on.
    pub fn is_open(&self) -> bool {
        self.ends == Ends::Open
    }

    /// Whether it is all of a file that cannot be cut.
    pub fn is_whole_file(&self) -> bool {
        self.ends == Ends::WholeFile
    }

    /// This range and the `next`, which starts where it ends.
    pub fn join(&self, next: &Self) -> Self {
        Self {
            bytes: self.bytes.start..next.bytes.end,
            ends: next.ends,
            ..self.clone()
        }
    }
}
