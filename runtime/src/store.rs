//! The memory budget, and bytes that go to disk when they pass it.

use crate::Error;
use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Holds bytes between tasks: in memory while the budget allows, else compressed on disk.
///
/// A third of the budget is for these bytes and half for the workers' own tables and sort buffers;
/// the rest is slack for readers and the allocator. All spills share one file that has no name, so
/// they take one descriptor and vanish however the process ends.
#[derive(Debug)]
pub struct Store {
    budget: usize,
    workers: usize,
    held: AtomicUsize,
    folder: PathBuf,
    file: OnceLock<io::Result<File>>,
    spilled: AtomicU64,
}

/// Bytes in a [`Store`].
#[derive(Debug)]
pub struct Stored {
    store: Arc<Store>,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Memory(Vec<u8>),
    Disk {
        offset: u64,
        compressed: usize,
        length: usize,
    },
    Elsewhere {
        origin: Arc<dyn Origin>,
        offset: u64,
        length: usize,
    },
}

/// A file that another process has written.
pub trait Origin: std::fmt::Debug + Send + Sync {
    /// Exactly these bytes of it.
    fn fetch(&self, offset: u64, length: usize) -> io::Result<Vec<u8>>;
}

impl Store {
    /// A store for `workers` threads that together keep within `budget` bytes, and spill in `folder`.
    pub fn new(budget: usize, workers: usize, folder: PathBuf) -> Arc<Self> {
        let (held, spilled) = Default::default();
        Arc::new(Self {
            budget,
            workers: workers.max(1),
            held,
            folder,
            file: OnceLock::new(),
            spilled,
        })
    }

    /// A store that never spills.
    pub fn unlimited() -> Arc<Self> {
        Self::new(usize::MAX / 4, 1, std::env::temp_dir())
    }

    /// The whole budget, in bytes.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// How many bytes one worker may hold in its own tables and buffers.
    pub fn worker_share(&self) -> usize {
        self.budget / 2 / self.workers
    }

    /// How many bytes have gone to disk, after compression.
    pub fn spilled_bytes(&self) -> u64 {
        self.spilled.load(Relaxed)
    }

    /// Keeps `bytes`, in memory if there is room.
    pub fn put(self: &Arc<Self>, mut bytes: Vec<u8>) -> Result<Stored, Error> {
        if bytes.len() < bytes.capacity() / 2 {
            bytes = bytes.as_slice().to_vec();
        }
        if self.held.fetch_add(bytes.capacity(), Relaxed) + bytes.capacity() <= self.budget / 3 {
            return Ok(Stored {
                store: self.clone(),
                place: Place::Memory(bytes),
            });
        }
        self.held.fetch_sub(bytes.capacity(), Relaxed);
        let packed = lz4_flex::block::compress(&bytes);
        let offset = self.spilled.fetch_add(packed.len() as u64, Relaxed);
        self.file()?
            .write_all_at(&packed, offset)
            .map_err(|cause| self.failed(cause))?;
        Ok(Stored {
            store: self.clone(),
            place: Place::Disk {
                offset,
                compressed: packed.len(),
                length: bytes.len(),
            },
        })
    }

    /// Bytes of `origin`, which are fetched whenever they are loaded.
    pub fn refer(self: &Arc<Self>, origin: Arc<dyn Origin>, offset: u64, length: usize) -> Stored {
        Stored {
            store: self.clone(),
            place: Place::Elsewhere {
                origin,
                offset,
                length,
            },
        }
    }

    fn file(&self) -> Result<&File, Error> {
        let file = self
            .file
            .get_or_init(|| tempfile::tempfile_in(&self.folder));
        file.as_ref()
            .map_err(|cause| self.failed(io::Error::new(cause.kind(), cause.to_string())))
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::Spill {
            folder: self.folder.clone(),
            cause,
        }
    }
}

impl Stored {
    /// How many bytes there are, before compression.
    pub fn size(&self) -> usize {
        match &self.place {
            Place::Memory(bytes) => bytes.len(),
            Place::Disk { length, .. } | Place::Elsewhere { length, .. } => *length,
        }
    }

    /// Starts to bring the first bytes into the cache, if they are in memory.
    pub(crate) fn prefetch(&self) {
        const LINE: usize = 64;
        if let Place::Memory(bytes) = &self.place {
            let lines = bytes.iter().step_by(LINE).take(LINE);
            lines.for_each(|byte| crate::prefetch(byte));
        }
    }

    /// The bytes, which stay in the store.
    pub fn load(&self) -> Result<Cow<'_, [u8]>, Error> {
        match self.place {
            Place::Memory(ref bytes) => Ok(Cow::Borrowed(bytes)),
            Place::Elsewhere {
                ref origin,
                offset,
                length,
            } => origin
                .fetch(offset, length)
                .map(Cow::Owned)
                .map_err(Error::Fetch),
            Place::Disk {
                offset,
                compressed,
                length,
            } => {
                let mut packed = vec![0; compressed];
                let read = self.store.file()?.read_exact_at(&mut packed, offset);
                let bytes = read.and_then(|()| {
                    lz4_flex::block::decompress(&packed, length).map_err(io::Error::other)
                });
                bytes
                    .map(Cow::Owned)
                    .map_err(|cause| self.store.failed(cause))
            }
        }
    }

    /// The bytes, which from now on count against the caller's share.
    pub fn into_bytes(mut self) -> Result<Vec<u8>, Error> {
        match &mut self.place {
            Place::Memory(bytes) => {
                self.store.held.fetch_sub(bytes.capacity(), Relaxed);
                Ok(std::mem::take(bytes))
            }
            Place::Disk { .. } | Place::Elsewhere { .. } => self.load().map(Cow::into_owned),
        }
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        if let Place::Memory(bytes) = &self.place {
            self.store.held.fetch_sub(bytes.capacity(), Relaxed);
        }
    }
}
