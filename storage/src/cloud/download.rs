//! Brings the whole content of a URL into a temporary file, with one plain GET.
//!
//! An answer with a size and an ETag becomes a [`Transfer`], which is read while it arrives. Of any other, the size
//! and the version are known only at its end, so it is a [`Download`].

use super::ObjectId;
use super::failure::Failure;
use super::http::Resource;
use super::network::retrying;
use super::version::{Version, content_range};
use crate::sync::lock;
use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, StatusCode};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use xxhash_rust::xxh3::Xxh3;

/// So many downloads run at once.
const MOST_DOWNLOADS: usize = 32;
/// Enough to see the signature of a format.
const START_BYTES: usize = 4;

/// The whole content of a URL.
pub struct Download {
    pub name: String,
    pub id: ObjectId,
    /// It has no name.
    pub file: File,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: Option<i64>,
}

/// The answer to a plain GET, of which only the start has been read.
pub(super) struct Begun {
    pub answer: Response,
    pub start: Vec<u8>,
    _turn: OwnedSemaphorePermit,
}

impl Begun {
    async fn next_bytes(&mut self) -> Result<Option<Bytes>, Failure> {
        if self.start.is_empty() {
            return Ok(self.answer.chunk().await?);
        }
        Ok(Some(std::mem::take(&mut self.start).into()))
    }
}

/// What the downloads of one source share.
pub(super) struct Downloads {
    folder: PathBuf,
    turns: Arc<Semaphore>,
    /// One file holds all transfers, so that they share a descriptor.
    file: File,
    reserved: AtomicU64,
}

impl Downloads {
    pub fn new(folder: &Path) -> Result<Self, Failure> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| no_room(folder, &cause))?;
        let turns = Arc::new(Semaphore::new(MOST_DOWNLOADS));
        Ok(Self {
            folder: folder.to_owned(),
            turns,
            file,
            reserved: AtomicU64::new(0),
        })
    }

    pub async fn begin(&self, resource: &Resource) -> Result<Begun, Failure> {
        let turn = self
            .turns
            .clone()
            .acquire_owned()
            .await
            .expect("it is never closed");
        let mut answer = resource.send(Method::GET, HeaderMap::new()).await?;
        let is_whole =
            |(range, size): (Range<u64>, Option<u64>)| range.start == 0 && size == Some(range.end);
        if answer.status() == StatusCode::PARTIAL_CONTENT
            && !content_range(&answer).is_some_and(is_whole)
        {
            return Err(Failure::new(
                "the server sent a part of the file, though all of it was requested",
            ));
        }
        let mut start = Vec::new();
        while start.len() < START_BYTES
            && let Some(bytes) = answer.chunk().await?
        {
            start.extend_from_slice(&bytes);
        }
        Ok(Begun {
            answer,
            start,
            _turn: turn,
        })
    }

    /// A file with all of an answer, its size and its hash.
    pub async fn finish(&self, mut begun: Begun) -> Result<(File, u64, u128), Failure> {
        let no_room = |cause| no_room(&self.folder, &cause);
        let mut file = tempfile::tempfile_in(&self.folder).map_err(no_room)?;
        let mut hash = Xxh3::new();
        let mut size = 0;
        while let Some(bytes) = begun.next_bytes().await? {
            file.write_all(&bytes).map_err(no_room)?;
            hash.update(&bytes);
            size += bytes.len() as u64;
        }
        if Version::of(&begun.answer).is_some_and(|version| version.size != size) {
            return Err(Failure::cut_short());
        }
        Ok((file, size, hash.digest128()))
    }
}

fn no_room(folder: &Path, cause: &io::Error) -> Failure {
    Failure::new(format!(
        "it cannot be kept in {}: {cause}; choose another --temp-dir",
        folder.display()
    ))
}

/// A download whose bytes can be read as soon as they have arrived.
pub(super) struct Transfer {
    resource: Resource,
    version: Version,
    downloads: Arc<Downloads>,
    /// Where it starts in the shared file.
    offset: u64,
    is_started: AtomicBool,
    /// How many bytes have arrived, or why no more will.
    progress: watch::Sender<Result<u64, Failure>>,
}

impl Transfer {
    /// Nothing is requested before it is started or read.
    pub fn new(resource: Resource, version: Version, downloads: Arc<Downloads>) -> Arc<Self> {
        let offset = downloads.reserved.fetch_add(version.size, Relaxed);
        let progress = watch::Sender::new(Ok(0));
        Arc::new(Self {
            resource,
            version,
            downloads,
            offset,
            is_started: AtomicBool::new(false),
            progress,
        })
    }

    /// Lets it run in the background, from `begun` if there is such an answer.
    pub fn start(self: &Arc<Self>, begun: Option<Begun>) {
        if self.is_started.swap(true, Relaxed) {
            return;
        }
        let transfer = self.clone();
        let begun = Mutex::new(begun);
        tokio::spawn(async move {
            if let Err(failure) = retrying(|| transfer.receive(lock(&begun).take())).await {
                _ = transfer.progress.send_replace(Err(failure));
            }
        });
    }

    async fn receive(&self, begun: Option<Begun>) -> Result<(), Failure> {
        let mut begun = match begun {
            Some(begun) => begun,
            None => self.downloads.begin(&self.resource).await?,
        };
        if !self.version.is_that_of(&begun.answer) {
            return Err(Failure::changed());
        }
        let Downloads { file, folder, .. } = &*self.downloads;
        let mut arrived = 0;
        while let Some(bytes) = begun.next_bytes().await? {
            let end = arrived + bytes.len() as u64;
            if end > self.version.size {
                return Err(Failure::new(
                    "the server sent more bytes than it had announced",
                ));
            }
            file.write_all_at(&bytes, self.offset.saturating_add(arrived))
                .map_err(|cause| no_room(folder, &cause))?;
            arrived = end;
            // An earlier attempt may have got further.
            self.progress.send_modify(|progress| {
                *progress = progress.clone().map(|earlier| earlier.max(arrived))
            });
        }
        if arrived < self.version.size {
            Err(Failure::cut_short())
        } else {
            Ok(())
        }
    }

    pub async fn read(self: &Arc<Self>, range: Range<u64>) -> Result<Bytes, Failure> {
        self.start(None);
        let mut progress = self.progress.subscribe();
        let is_settled = |progress: &Result<u64, Failure>| !matches!(progress, Ok(arrived) if *arrived < range.end);
        progress
            .wait_for(is_settled)
            .await
            .expect("the sender is part of this")
            .clone()?;
        let Downloads { file, folder, .. } = &*self.downloads;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.read_exact_at(&mut bytes, self.offset + range.start)
            .map_err(|cause| no_room(folder, &cause))?;
        Ok(bytes.into())
    }
}
