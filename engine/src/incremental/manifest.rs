//! What the cache has of one input file under one key, and how that is stored.
//!
//! A manifest is its checksum, then its entries. A large output is a file of its own, which the manifest names.

use super::cache::Cache;
use super::key::Key;
use mrql_formats::{Fingerprint, RecordRange, StretchStats, Widening};
use mrql_runtime::{Store, Stored};
use mrql_values::warnings::Warnings;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::io::{self, Read};
use std::sync::Arc;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// An output of up to this size stays in its manifest.
const MOST_INLINE_BYTES: u64 = 8 << 10;

/// For each job that shares a scan, the chunks that its map has made: unrouted records, or else batches of rows.
pub type Outputs = Vec<Vec<Stored>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub version: Fingerprint,
    /// The high bits of its rows' positions, if outputs hold those.
    pub rank: u64,
    /// In the order of the file. They do not overlap, and need not cover it.
    pub entries: Vec<Entry>,
    /// A stretch in which a value did not fit the types of the key.
    pub misfit: Option<Misfit>,
}

/// What reading one stretch gave.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub stretch: RecordRange,
    pub stats: StretchStats,
    /// The key of the time filters that it was read with.
    pub filters: Key,
    /// Whether all its rows passed those.
    pub is_unfiltered: bool,
    /// For each job.
    pub warnings: Vec<Warnings>,
    /// Absent in a survey, and until it has been written.
    pub output: Option<KeptOutput>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Misfit {
    pub stretch: RecordRange,
    pub widening: Widening,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptOutput {
    /// For each job, the size of each chunk.
    sizes: Vec<Vec<usize>>,
    place: Place,
}

#[derive(Clone, Serialize, Deserialize)]
enum Place {
    Inline(Vec<u8>),
    File { key: Key, checksum: u128 },
}

fn wrong_checksum() -> io::Error {
    io::Error::other("a checksum is wrong")
}

impl Manifest {
    pub fn load(cache: &Cache, key: Key) -> Option<Self> {
        cache.read(key, |file, size| {
            let mut bytes = Vec::with_capacity(size as usize + 1);
            file.read_to_end(&mut bytes)?;
            let (checksum, content) = bytes.split_first_chunk().ok_or_else(wrong_checksum)?;
            if *checksum != checksum_of(key, content) {
                return Err(wrong_checksum());
            }
            Ok(
                bincode::serde::decode_from_slice(content, bincode::config::standard())
                    .map_err(io::Error::other)?
                    .0,
            )
        })
    }

    /// Writes it, and deletes those of the `replaced` output files that it does not name.
    pub fn save(&self, cache: &Cache, key: Key, replaced: &HashSet<Key>) {
        let content = bincode::serde::encode_to_vec(self, bincode::config::standard())
            .expect("it is plain data");
        let checksum = checksum_of(key, &content);
        let size = (checksum.len() + content.len()) as u64;
        if cache.write(key, size, &mut |out| {
            out.write_all(&checksum)
                .and_then(|()| out.write_all(&content))
        }) {
            replaced
                .difference(&self.output_files())
                .for_each(|key| cache.remove(*key));
        }
    }

    pub fn output_files(&self) -> HashSet<Key> {
        let file = |entry: &Entry| match entry.output.as_ref()?.place {
            Place::File { key, .. } => Some(key),
            Place::Inline(_) => None,
        };
        self.entries.iter().filter_map(file).collect()
    }
}

/// It covers the key, so that a manifest under another's name is damaged too.
fn checksum_of(key: Key, content: &[u8]) -> [u8; 16] {
    (xxh3_128(content) ^ xxh3_128(key.to_string().as_bytes())).to_le_bytes()
}

impl KeptOutput {
    /// Keeps `outputs`, if there is room. `name` sets them apart from all others.
    pub fn save(outputs: &Outputs, name: Key, cache: &Cache) -> Option<Self> {
        let sizes: Vec<Vec<usize>> = outputs
            .iter()
            .map(|chunks| chunks.iter().map(Stored::size).collect())
            .collect();
        let (size, mut checksum) = (sizes.iter().flatten().sum::<usize>() as u64, Xxh3::new());
        let mut write = |out: &mut dyn io::Write| {
            outputs.iter().flatten().try_for_each(|chunk| {
                let bytes = chunk.load().map_err(io::Error::other)?;
                checksum.update(&bytes);
                out.write_all(&bytes)
            })
        };
        if size <= MOST_INLINE_BYTES {
            let mut bytes = Vec::new();
            return write(&mut bytes).ok().map(|()| Self {
                sizes,
                place: Place::Inline(bytes),
            });
        }
        // Runs that overlap make different bytes of one stretch, so each gives them a name of its own.
        let key = Key::of((
            name,
            std::process::id(),
            std::time::SystemTime::now()
                .duration_since(std::time::UNIX_EPOCH)
                .ok(),
        ));
        cache.write(key, size, &mut write).then(|| Self {
            sizes,
            place: Place::File {
                key,
                checksum: checksum.digest128(),
            },
        })
    }

    /// The outputs, unless they have been evicted or damaged.
    pub fn load(&self, cache: &Cache, store: &Arc<Store>) -> Option<Outputs> {
        match &self.place {
            Place::Inline(bytes) => self
                .read(bytes.as_slice(), store)
                .ok()?
                .map(|(outputs, _)| outputs),
            Place::File { key, checksum } => {
                cache.read(*key, |file, _| match self.read(file, store)? {
                    Some((_, found)) if found != *checksum => Err(wrong_checksum()),
                    read => Ok(read.map(|(outputs, _)| outputs)),
                })?
            }
        }
    }

    /// The outputs and their checksum, unless `store` cannot take them, which is no fault of the cache.
    fn read(
        &self,
        mut bytes: impl Read,
        store: &Arc<Store>,
    ) -> io::Result<Option<(Outputs, u128)>> {
        let (mut outputs, mut checksum) = (Outputs::new(), Xxh3::new());
        for sizes in &self.sizes {
            let chunks = outputs.push_mut(Vec::new());
            for size in sizes {
                let mut chunk = vec![0; *size];
                bytes.read_exact(&mut chunk)?;
                checksum.update(&chunk);
                let Ok(chunk) = store.put(chunk) else {
                    return Ok(None);
                };
                chunks.push(chunk);
            }
        }
        Ok(Some((outputs, checksum.digest128())))
    }
}
