//! All entries in one file that has no name, so that the kernel deletes them however their processes end.
//!
//! ```text
//! | where the index is | entry | gap | entry | index | entry |
//! ```
//!
//! Processes use the file one after the other, as the queries of a shell do, and any of them may be killed. So a run
//! writes only where the stored index names nothing, and its last act is one small write that points to its own
//! index. What a run deletes becomes a gap for the next.

use super::key::Key;
use super::storage::{Content, Region, Storage};
use crate::lock;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The start and the end of the index, which are both 0 until there is one.
const HEADER_BYTES: u64 = 16;

#[derive(Debug)]
pub struct ScratchFile {
    file: Arc<File>,
    /// Where the file was made, for messages.
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    index: Index,
    /// Whether the index has been read from the file.
    is_loaded: bool,
    gaps: Vec<Range<u64>>,
    /// All bytes from here on are free.
    end: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Index {
    entries: HashMap<Key, Entry>,
    /// Counts reads and writes.
    clock: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    bytes: Range<u64>,
    last_use: u64,
}

impl State {
    /// Takes the first free place that is large enough.
    fn allocate(&mut self, size: u64) -> Range<u64> {
        let gap = self.gaps.iter_mut().find(|gap| gap.end - gap.start >= size);
        let start = gap.map_or(&mut self.end, |gap| &mut gap.start);
        *start += size;
        *start - size..*start
    }

    /// Frees all but the entries and the stored index, which is at `index`.
    fn find_gaps(&mut self, index: Range<u64>) {
        let mut taken: Vec<_> = self
            .index
            .entries
            .values()
            .map(|entry| entry.bytes.clone())
            .chain([index])
            .collect();
        taken.sort_by_key(|bytes| bytes.start);
        self.gaps.clear();
        self.end = HEADER_BYTES;
        for bytes in taken {
            if bytes.start > self.end {
                self.gaps.push(self.end..bytes.start);
            }
            self.end = self.end.max(bytes.end);
        }
    }
}

impl ScratchFile {
    /// The storage in `file`, which is empty or has been one.
    pub fn new(file: File, folder: PathBuf) -> Self {
        Self {
            file: file.into(),
            folder,
            state: Mutex::default(),
        }
    }

    fn region(&self, bytes: Range<u64>) -> Region {
        Region {
            file: self.file.clone(),
            bytes,
        }
    }

    fn place_of_index(&self) -> io::Result<Range<u64>> {
        let mut header = [[0; 8]; 2];
        if self.file.metadata()?.len() >= HEADER_BYTES {
            self.file.read_exact_at(header.as_flattened_mut(), 0)?;
        }
        Ok(u64::from_le_bytes(header[0])..u64::from_le_bytes(header[1]))
    }
}

impl fmt::Display for ScratchFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.display().fmt(f)
    }
}

impl Storage for ScratchFile {
    fn open(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        if state.is_loaded {
            return Ok(());
        }
        let place = self.place_of_index()?;
        if !place.is_empty() {
            let bytes = self.region(place.clone()).read_all()?;
            let decoded = bincode::serde::decode_from_slice(&bytes, bincode::config::standard());
            state.index = decoded.map_err(io::Error::other)?.0;
        }
        state.find_gaps(place);
        state.is_loaded = true;
        Ok(())
    }

    fn find(&self, key: Key, is_use: bool) -> io::Result<Option<Region>> {
        let index = &mut lock(&self.state).index;
        let Some(entry) = index.entries.get_mut(&key) else {
            return Ok(None);
        };
        if is_use {
            index.clock += 1;
            entry.last_use = index.clock;
        }
        Ok(Some(self.region(entry.bytes.clone())))
    }

    fn write(&self, key: Key, size: u64, content: &mut Content<'_>) -> io::Result<()> {
        let bytes = lock(&self.state).allocate(size);
        let mut out = BufWriter::new(self.region(bytes.clone()));
        content(&mut out)?;
        out.flush()?;
        let index = &mut lock(&self.state).index;
        index.clock += 1;
        index.entries.insert(
            key,
            Entry {
                bytes,
                last_use: index.clock,
            },
        );
        Ok(())
    }

    fn remove(&self, key: Key) -> io::Result<()> {
        lock(&self.state).index.entries.remove(&key);
        Ok(())
    }

    fn retain(&self, keeps: &mut dyn FnMut(Option<Key>, u64) -> bool) -> io::Result<()> {
        let entries = &mut lock(&self.state).index.entries;
        let mut all = Vec::from_iter(entries.drain());
        all.sort_by_key(|(_, entry)| Reverse(entry.last_use));
        entries.extend(
            all.into_iter()
                .filter(|(key, entry)| keeps(Some(*key), entry.bytes.end - entry.bytes.start)),
        );
        Ok(())
    }

    fn close(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        let index = bincode::serde::encode_to_vec(&state.index, bincode::config::standard())
            .expect("it is plain data");
        let place = state.allocate(index.len() as u64);
        self.file.write_all_at(&index, place.start)?;
        self.file.write_all_at(
            [place.start, place.end]
                .map(u64::to_le_bytes)
                .as_flattened(),
            0,
        )?;
        state.find_gaps(place);
        self.file.set_len(state.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(storage: &ScratchFile) -> HashMap<u8, Vec<u8>> {
        let read = |name: u8| {
            let entry = storage.find(Key::of(name), true).unwrap()?;
            Some((name, entry.read_all().unwrap()))
        };
        (0..8).filter_map(read).collect()
    }

    #[test]
    fn a_process_finds_what_the_last_finished_run_has_left_and_space_is_used_again() {
        let file = tempfile::tempfile().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut finished = HashMap::new();
        for _ in 0..500 {
            let storage = ScratchFile::new(file.try_clone().unwrap(), PathBuf::new());
            storage.open().unwrap();
            let mut expected = contents(&storage);
            assert_eq!(expected, finished);
            for _ in 0..4 {
                let name = random.u8(..8);
                if random.u8(..4) == 0 {
                    storage.remove(Key::of(name)).unwrap();
                    expected.remove(&name);
                } else {
                    let bytes = vec![random.u8(..); random.usize(..1000)];
                    storage
                        .write(Key::of(name), bytes.len() as u64, &mut |out| {
                            out.write_all(&bytes)
                        })
                        .unwrap();
                    expected.insert(name, bytes);
                }
            }
            assert_eq!(contents(&storage), expected);
            let is_killed = random.bool();
            if !is_killed {
                storage.close().unwrap();
                finished = expected;
            }
            assert!(file.metadata().unwrap().len() < 24_000);
        }
    }
}
