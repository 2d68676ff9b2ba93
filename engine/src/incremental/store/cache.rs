//! What incremental runs keep. It is bounded, and trouble with it costs time and never correctness.

use super::folder::Folder;
use super::key::Key;
use super::scratch::ScratchFile;
use super::storage::{Content, Region, Storage};
use crate::lock;
use mrql_formats::ContentCheck;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One part in so many of the limit is not for columns, so that they never crowd out what describes or sums them up.
const RESERVED_SHARE: u64 = 8;
/// It follows the bytes that it is of.
pub(super) const CHECKSUM_BYTES: usize = 8;
/// How many bytes of a file a stretch has at most. More would share more of a dictionary, and fewer pass over more.
const STRETCH_BYTES: u64 = 8 << 20;

/// What `--incremental`, `--follow` and the shell keep.
#[derive(Debug)]
pub struct Cache {
    pub(super) storage: Arc<dyn Storage>,
    pub(super) limit: u64,
    pub(crate) stretch_bytes: u64,
    pub(crate) log_check: ContentCheck,
    /// Whether it serves one query, so that what a run has not used is of no more use.
    is_for_one_query: bool,
    run: Mutex<RunState>,
    trouble: Mutex<Option<String>>,
}

/// Why an entry is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The run needs it, so it is among the last to be evicted.
    Use,
    /// That says nothing of whether it is needed.
    Look,
}

/// What the current run has done with the cache.
#[derive(Debug, Default)]
struct RunState {
    used: HashSet<Key>,
    used_bytes: u64,
    has_written: bool,
    cannot_write: bool,
    is_full: bool,
    widenings: usize,
    /// The entries that were opened last, oldest first: one for each thread, since that reads a pack page after page.
    open: VecDeque<(Key, Region)>,
}

impl RunState {
    fn note_use(&mut self, key: Key, size: u64) {
        if self.used.insert(key) {
            self.used_bytes += size;
        }
    }
}

impl Cache {
    /// The cache in `folder`, which is made when it is first used. It holds at most `limit` bytes between runs.
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self::in_storage(Arc::new(Folder(folder)), limit)
    }

    /// The cache in a nameless `file` of `folder`, which is empty or has been one. Only one run at a time may use it.
    pub fn in_scratch_file(file: File, folder: PathBuf, limit: u64) -> Self {
        Self::in_storage(Arc::new(ScratchFile::new(file, folder)), limit)
    }

    pub(super) fn in_storage(storage: Arc<dyn Storage>, limit: u64) -> Self {
        Self {
            storage,
            limit,
            stretch_bytes: STRETCH_BYTES,
            log_check: ContentCheck::Samples,
            is_for_one_query: false,
            run: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    /// The same, but each run deletes all that it has not used.
    #[must_use]
    pub fn for_one_query(self) -> Self {
        Self {
            is_for_one_query: true,
            ..self
        }
    }

    /// The same, but a log that has been written to is checked whole, as a table is.
    #[must_use]
    pub fn checking_logs_whole(self) -> Self {
        Self {
            log_check: ContentCheck::Whole,
            ..self
        }
    }

    /// Cuts files into stretches of about this size. Results stay the same.
    #[must_use]
    pub fn with_stretch_bytes(self, bytes: u64) -> Self {
        Self {
            stretch_bytes: bytes.max(1),
            ..self
        }
    }

    /// How many bytes it holds.
    pub fn size(&self) -> io::Result<u64> {
        let mut total = 0;
        self.storage.retain(&mut |_, size| {
            total += size;
            true
        })?;
        Ok(total)
    }

    /// Deletes all that it holds.
    pub fn clear(&self) -> io::Result<()> {
        lock(&self.run).open.clear();
        self.storage.retain(&mut |_, _| false)
    }

    /// The first thing that has gone wrong since this was last asked. It has cost time, never correctness.
    pub fn take_trouble(&self) -> Option<String> {
        lock(&self.trouble).take()
    }

    /// Starts a run, and says whether the cache can be used.
    pub(crate) fn open(&self) -> bool {
        lock(&self.run).open.clear();
        self.storage
            .open()
            .inspect_err(|cause| self.cannot_keep(cause))
            .is_ok()
    }

    /// Counts an attempt that has ended with a wider type, and says how many of this run have.
    pub(crate) fn count_widening(&self) -> usize {
        let mut run = lock(&self.run);
        run.widenings += 1;
        run.widenings
    }

    /// Ends a run.
    pub(crate) fn close(&self) {
        let run = std::mem::take(&mut *lock(&self.run));
        if let Err(cause) = self.evict(&run).and_then(|()| self.storage.close()) {
            self.report_unusable(&cause);
        }
    }

    /// Deletes the entries that were used longest ago until the rest fit.
    fn evict(&self, run: &RunState) -> io::Result<()> {
        if !run.has_written && run.used_bytes <= self.limit {
            return Ok(());
        }
        let mut total = 0;
        self.storage.retain(&mut |key, size| {
            total += size;
            total <= self.limit
                && (!self.is_for_one_query || key.is_some_and(|key| run.used.contains(&key)))
        })
    }

    /// The keys of all that it holds.
    pub(crate) fn keys(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        let listed = self.storage.retain(&mut |key, _| {
            keys.extend(key);
            true
        });
        listed.unwrap_or_else(|cause| self.report_unusable(&cause));
        keys
    }

    /// The size of an entry, if there is one.
    pub(crate) fn size_of(&self, key: Key, access: Access) -> Option<u64> {
        self.read(key, access, |entry| Ok(entry.size()))
    }

    /// What [`save`](Self::save) has kept, unless it has been evicted or damaged.
    pub(crate) fn load<T: DeserializeOwned>(&self, key: Key, access: Access) -> Option<T> {
        let bytes = self.load_bytes(key, access)?;
        let decoded = bincode::serde::decode_from_slice(&bytes, bincode::config::standard());
        decoded.ok().map(|(value, _)| value)
    }

    /// Keeps `value`, if there is room, and says whether it did.
    pub(crate) fn save(&self, key: Key, value: &impl Serialize) -> bool {
        let bytes = bincode::serde::encode_to_vec(value, bincode::config::standard());
        self.save_bytes(key, &bytes.expect("it is plain data"))
    }

    pub(super) fn load_bytes(&self, key: Key, access: Access) -> Option<Vec<u8>> {
        self.read(key, access, |entry| {
            let mut bytes = entry.read_all()?;
            bytes.truncate(verified(&bytes, key, 0)?.len());
            Ok(bytes)
        })
    }

    pub(super) fn save_bytes(&self, key: Key, bytes: &[u8]) -> bool {
        self.write(key, (bytes.len() + CHECKSUM_BYTES) as u64, &mut |out| {
            out.write_all(bytes)?;
            out.write_all(&checksum(bytes, key, 0))
        })
    }

    /// Gives `read` the entry of `key`, if there is one. An error means that it is damaged.
    pub(super) fn read<T>(
        &self,
        key: Key,
        access: Access,
        read: impl FnOnce(&Region) -> io::Result<T>,
    ) -> Option<T> {
        let found = self.find(key, access).transpose()?;
        let outcome = found.and_then(|entry| {
            let content = read(&entry)?;
            if access == Access::Use {
                lock(&self.run).note_use(key, entry.size());
            }
            Ok(content)
        });
        if let Err(cause) = &outcome {
            self.report(format!(
                "the incremental cache in {} is damaged ({cause}); it is rebuilt",
                self.storage
            ));
            self.remove(key);
        }
        outcome.ok()
    }

    fn find(&self, key: Key, access: Access) -> io::Result<Option<Region>> {
        if access == Access::Look
            && let Some((_, entry)) = lock(&self.run).open.iter().find(|(it, _)| *it == key)
        {
            return Ok(Some(entry.clone()));
        }
        let found = self.storage.find(key, access == Access::Use)?;
        if let Some(entry) = &found {
            let open = &mut lock(&self.run).open;
            if open.len() >= rayon::current_num_threads() {
                open.pop_front();
            }
            open.push_back((key, entry.clone()));
        }
        Ok(found)
    }

    /// Whether so many more bytes of columns fit beside what this run uses. Once some have not, none do.
    pub(crate) fn has_room_for_columns(&self, size: u64) -> bool {
        let mut run = lock(&self.run);
        run.is_full |= run.used_bytes + size > self.limit - self.limit / RESERVED_SHARE;
        if run.is_full {
            self.report_full();
        }
        !run.is_full
    }

    /// Whether a write of this run has failed.
    pub(crate) fn is_unwritable(&self) -> bool {
        lock(&self.run).cannot_write
    }

    /// Keeps the `size` bytes of `content`, if there is room beside what this run uses, and says whether it did.
    pub(super) fn write(&self, key: Key, size: u64, content: &mut Content<'_>) -> bool {
        {
            let mut run = lock(&self.run);
            if run.cannot_write {
                return false;
            }
            if run.used_bytes + size > self.limit {
                self.report_full();
                return false;
            }
            run.note_use(key, size);
            run.has_written = true;
            run.open.retain(|(open, _)| *open != key);
        }
        self.storage
            .write(key, size, content)
            .inspect_err(|cause| self.cannot_keep(cause))
            .is_ok()
    }

    pub(crate) fn remove(&self, key: Key) {
        lock(&self.run).open.retain(|(open, _)| *open != key);
        // What stays is evicted in its turn.
        _ = self.storage.remove(key);
    }

    fn report_full(&self) {
        self.report(format!(
            "the incremental cache in {} is full, so some input is parsed in every run; raise --incremental-size",
            self.storage
        ));
    }

    fn cannot_keep(&self, cause: &io::Error) {
        lock(&self.run).cannot_write = true;
        self.report_unusable(cause);
    }

    fn report_unusable(&self, cause: &io::Error) {
        self.report(format!(
            "cannot keep the incremental cache in {}: {cause}",
            self.storage
        ));
    }

    fn report(&self, trouble: String) {
        lock(&self.trouble).get_or_insert(trouble);
    }
}

/// It covers where the bytes belong, so that those of another entry or place are damaged too.
pub(super) fn checksum(bytes: &[u8], key: Key, offset: u64) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(bytes, key.short() ^ offset).to_le_bytes()
}

/// The bytes before the checksum that `stored` ends with, if that is right.
pub(super) fn verified(stored: &[u8], key: Key, offset: u64) -> io::Result<&[u8]> {
    match stored.split_last_chunk() {
        Some((bytes, found)) if *found == checksum(bytes, key, offset) => Ok(bytes),
        _ => Err(io::Error::other("a checksum is wrong")),
    }
}
