//! Where the entries of a cache are: in a folder that outlasts the run, or in a file that does not.

use super::key::Key;
use mrql_runtime::Origin;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Writes the bytes of an entry.
pub type Content<'c> = dyn FnMut(&mut dyn Write) -> io::Result<()> + 'c;

/// Bytes by their key. An entry appears whole or not at all. It displays as the folder that messages name.
pub trait Storage: Debug + std::fmt::Display + Send + Sync {
    /// Gets ready for a run.
    fn open(&self) -> io::Result<()>;

    /// The bytes of an entry, if there is one. If `is_use`, it then counts as the last that was used.
    fn find(&self, key: Key, is_use: bool) -> io::Result<Option<Region>>;

    /// Keeps the `size` bytes of `content`, in place of any that `key` has.
    fn write(&self, key: Key, size: u64, content: &mut Content<'_>) -> io::Result<()>;

    /// Deletes an entry, if there is one.
    fn remove(&self, key: Key) -> io::Result<()>;

    /// Shows `keeps` the key and the size of each entry, the last that was used first, and deletes those that it
    /// refuses. What a killed run has left unfinished has no key.
    fn retain(&self, keeps: &mut dyn FnMut(Option<Key>, u64) -> bool) -> io::Result<()>;

    /// Ends a run.
    fn close(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Some bytes of a file. It never reads or writes those around them.
#[derive(Clone, Debug)]
pub struct Region {
    pub file: Arc<File>,
    pub bytes: Range<u64>,
}

impl Region {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// Fills `buffer` with its bytes from `offset` on.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset + buffer.len() as u64 > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.file.read_exact_at(buffer, self.bytes.start + offset)
    }

    pub fn read_all(&self) -> io::Result<Vec<u8>> {
        self.fetch(0, self.size() as usize)
    }
}

impl Origin for Region {
    fn fetch(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_at(&mut bytes, offset).map(|()| bytes)
    }
}

/// What has been written is no longer part of it.
impl Write for Region {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let room = self.size().min(buffer.len() as u64) as usize;
        let written = self.file.write_at(&buffer[..room], self.bytes.start)?;
        self.bytes.start += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
