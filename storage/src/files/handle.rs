//! The stored bytes of an open file, wherever it is.

use super::pipe_copy::PipeCopy;
use super::spool::{Spooled, read_locally};
use super::version::FileVersion;
use crate::Remote;
use crate::cloud::ObjectReader;
use crate::sync::lock;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// One remote read of this size serves a chunk of a sample and the search for both its ends.
const LEAST_REMOTE_BYTES: usize = 16 << 10;

/// An open file, which many threads may read at once.
#[derive(Debug)]
pub enum Handle {
    Local(File, FileVersion),
    Spooled(Spooled),
    Copied(Arc<PipeCopy>),
    Object(ObjectReader),
    /// `recent` is the last small read, and where it started.
    Remote {
        remote: Arc<dyn Remote>,
        url: String,
        recent: Mutex<(u64, Vec<u8>)>,
    },
}

impl Handle {
    /// Whether the file has at most grown since it was found. Asked after a read, it vouches for that read.
    pub fn is_intact(&self) -> bool {
        match self {
            Self::Local(file, version) => version.matches(file),
            Self::Spooled(_) | Self::Copied(_) | Self::Object(_) | Self::Remote { .. } => true,
        }
    }

    /// Fills `buffer` from `offset`, as far as the file goes.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = buffer.len();
        let mut fill = |bytes: &[u8]| {
            let length = bytes.len().min(wanted);
            buffer[..length].copy_from_slice(&bytes[..length]);
            length
        };
        match self {
            Self::Local(file, _) => read_locally(file, buffer, offset),
            Self::Object(reader) => reader.read_at(buffer, offset),
            Self::Copied(copy) => read_locally(copy.file_with(offset, wanted)?, buffer, offset),
            Self::Spooled(content) => content.read_at(buffer, offset),
            Self::Remote { remote, url, .. } if wanted > LEAST_REMOTE_BYTES => {
                Ok(fill(&remote.read(url, offset, wanted)?))
            }
            Self::Remote {
                remote,
                url,
                recent,
            } => {
                let (start, bytes) = &mut *lock(recent);
                if offset < *start || offset + wanted as u64 > *start + bytes.len() as u64 {
                    (*start, *bytes) = (offset, remote.read(url, offset, LEAST_REMOTE_BYTES)?);
                }
                Ok(fill(&bytes[(offset - *start) as usize..]))
            }
        }
    }
}

/// Reads a range of a file, and fails if the file no longer has those bytes. Seeking moves the start of the range.
pub struct RangeReader(pub Arc<Handle>, pub Range<u64>);

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(handle, left) = self;
        let wanted = left.end.saturating_sub(left.start).min(buffer.len() as u64) as usize;
        let length = handle.read_at(&mut buffer[..wanted], left.start)?;
        if (length == 0 && wanted > 0) || !handle.is_intact() {
            return Err(io::Error::other(
                "it was cut short or rewritten while it was being read",
            ));
        }
        left.start += length as u64;
        Ok(length)
    }
}

impl Seek for RangeReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.1.start.checked_add_signed(step),
            SeekFrom::End(step) => self.1.end.checked_add_signed(step),
        };
        self.1.start = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.1.start)
    }
}
