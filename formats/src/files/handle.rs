//! The stored bytes of an open file, wherever it is.

use crate::Remote;
use crate::sync::lock;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

/// One remote read of this size serves a chunk of a sample and the search for both its ends.
const LEAST_REMOTE_BYTES: usize = 16 << 10;

/// An open file, which many threads may read at once.
pub(crate) enum Handle {
    Local(File),
    /// `recent` is the last small read, and where it started.
    Remote {
        remote: Arc<dyn Remote>,
        url: String,
        recent: Mutex<(u64, Vec<u8>)>,
    },
}

impl Handle {
    /// Fills `buffer` from `offset`, as far as the file goes.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = buffer.len();
        let mut fill = |bytes: &[u8]| {
            let length = bytes.len().min(wanted);
            buffer[..length].copy_from_slice(&bytes[..length]);
            length
        };
        match self {
            Self::Local(file) => read_locally(file, buffer, offset),
            Self::Remote { remote, url, .. } if wanted > LEAST_REMOTE_BYTES => {
                Ok(fill(&remote.read(url, offset, wanted)?))
            }
            Self::Remote { remote, url, recent } => {
                let (start, bytes) = &mut *lock(recent);
                if offset < *start || offset + wanted as u64 > *start + bytes.len() as u64 {
                    (*start, *bytes) = (offset, remote.read(url, offset, LEAST_REMOTE_BYTES)?);
                }
                Ok(fill(&bytes[(offset - *start) as usize..]))
            }
        }
    }
}

fn read_locally(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Reads a range of a file, and fails if the file has become shorter than that.
pub(crate) struct RangeReader(pub Arc<Handle>, pub Range<u64>);

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(handle, left) = self;
        let wanted = (left.end - left.start).min(buffer.len() as u64) as usize;
        let length = handle.read_at(&mut buffer[..wanted], left.start)?;
        if length == 0 && wanted > 0 {
            return Err(io::Error::other("it was cut short while it was being read"));
        }
        left.start += length as u64;
        Ok(length)
    }
}
