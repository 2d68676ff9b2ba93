//! A pipe that is followed. It is copied to a nameless file, which is then read like any file that grows.

use super::Stream;
use super::version::{FileId, FileVersion};
use crate::sync::lock;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// So much of what has been read can be read again, as after a type has widened. The copy runs ahead by no more.
const KEPT_BYTES: u64 = 1 << 30;
/// The start is always kept, since the format and the types are guessed from it.
const START_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub struct PipeCopy {
    file: File,
    id: FileId,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub size: u64,
    /// Counted only as long as there are few.
    pub lines: usize,
    pub has_ended: bool,
    /// Why it cannot be followed any longer.
    pub failure: Option<String>,
    /// How much has been read.
    read: u64,
}

impl PipeCopy {
    pub(super) fn start(
        pipe: impl FnOnce() -> io::Result<Stream> + Send + 'static,
        folder: &Path,
    ) -> io::Result<Arc<Self>> {
        let file = tempfile::tempfile_in(folder)?;
        let id = FileId::of(&file.metadata()?).created_now();
        let copy = Arc::new(Self {
            file,
            id,
            state: Mutex::default(),
            released: Condvar::new(),
        });
        let shared = copy.clone();
        std::thread::Builder::new()
            .name("copy".to_owned())
            .spawn(move || {
                let copied = pipe().and_then(|pipe| shared.fill(pipe));
                let mut state = lock(&shared.state);
                state.has_ended = true;
                state.failure = copied.err().map(|cause| cause.to_string());
            })?;
        Ok(copy)
    }

    fn fill(&self, mut pipe: Stream) -> io::Result<()> {
        let mut buffer = vec![0; 256 << 10];
        loop {
            let bytes = match pipe.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            let advice = "choose another --temp-dir";
            (&self.file).write_all(bytes).map_err(|cause| {
                io::Error::other(format!("its copy cannot be written: {cause}; {advice}"))
            })?;
            let mut state = lock(&self.state);
            state.size += bytes.len() as u64;
            state.lines += memchr::memchr_iter(b'\n', bytes)
                .take(100_usize.saturating_sub(state.lines))
                .count();
            let is_ahead = |state: &mut State| state.size > state.read + KEPT_BYTES;
            drop(
                self.released
                    .wait_while(state, is_ahead)
                    .unwrap_or_else(PoisonError::into_inner),
            );
        }
    }

    pub(super) fn state(&self) -> State {
        lock(&self.state).clone()
    }

    pub(super) fn version(&self, size: u64) -> FileVersion {
        FileVersion {
            id: self.id,
            size,
            ..FileVersion::default()
        }
    }

    /// Says that so many bytes have been read, and gives the disk space of the oldest back.
    pub(super) fn release(&self, read: u64) {
        lock(&self.state).read = read;
        self.released.notify_all();
        #[cfg(target_os = "linux")]
        if let Some(length @ 1..) = read.checked_sub(START_BYTES + KEPT_BYTES) {
            use rustix::fs::FallocateFlags;
            // A file system that has no holes keeps it all.
            _ = rustix::fs::fallocate(
                &self.file,
                FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
                START_BYTES,
                length,
            );
        }
    }

    /// The file, provided that it still has these bytes.
    pub(super) fn file_with(&self, offset: u64, length: usize) -> io::Result<&File> {
        let mut state = lock(&self.state);
        if (offset + length as u64).min(state.read.saturating_sub(KEPT_BYTES))
            > offset.max(START_BYTES)
        {
            let failure = "the result needs rows older than the last 1 GiB of the pipe; declare `types:`, or follow a file";
            return Err(io::Error::other(
                state.failure.insert(failure.to_owned()).clone(),
            ));
        }
        Ok(&self.file)
    }
}
