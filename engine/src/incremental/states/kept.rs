//! The merged states of some jobs, which stand for the first rows of some files.

use super::Routes;
use crate::Error;
use crate::incremental::scan::CachedScan;
use crate::incremental::store::{Access, Cache, Key, Page};
use mrql_formats::stretch::{ScanFile, StretchStats};
use mrql_formats::{Change, Fingerprint};
use mrql_runtime::{Store, Stored};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// For each job that shares a scan, the blocks that its map has made.
pub type Outputs = Vec<Vec<Stored>>;

/// Its entry has a [marked](Key::marked) key.
#[derive(Serialize, Deserialize)]
pub struct KeptStates {
    /// The key of what the maps saw of `now()`.
    pub moment: Key,
    pub files: Vec<CoveredFile>,
    /// For each job.
    pub blocks: Vec<Vec<Page>>,
    pub routes: Vec<Option<Routes>>,
    /// What reading has found, if the file stores columns. The manifest of any other has that.
    pub stats: Option<StretchStats>,
}

#[derive(Serialize, Deserialize)]
pub struct CoveredFile {
    /// That of its manifest.
    pub key: Key,
    /// Sets it apart from the same file under another name, if that shows, or at another place in the source.
    identity: Key,
    version: Fingerprint,
    pub rank: u64,
    pub rows: u64,
    /// Whether those rows stay as they are when it grows.
    is_closed: bool,
}

/// The identity of each file of `scan`.
pub fn identities(scan: &CachedScan<'_>) -> Vec<Key> {
    let mut counts: HashMap<Key, usize> = HashMap::new();
    let identities = scan.files.iter().map(|kept| {
        let count = counts.entry(kept.key).or_default();
        *count += 1;
        Key::of((kept.key, &kept.field_ids, *count))
    });
    identities.collect()
}

impl CoveredFile {
    /// The first `rows` of a file of `scan`, whose fingerprint has been taken.
    pub fn new(scan: &CachedScan<'_>, file: usize, identity: Key, rows: u64) -> Self {
        let kept = &scan.files[file];
        let first = kept.manifest.stretches.first();
        Self {
            key: kept.key,
            identity,
            version: kept.version.clone().expect("it has been taken"),
            rank: kept.rank,
            rows,
            is_closed: first.is_some_and(|stretch| stretch.range.is_closed()),
        }
    }
}

impl KeptStates {
    /// Keeps `outputs`, if there is room, in place of what `key` has.
    pub fn save(mut self, key: Key, outputs: &Outputs, cache: &Cache) {
        let blocks = Vec::from_iter(outputs.iter().flatten());
        let sizes = blocks.iter().map(|block| block.size());
        let load = |at: usize| blocks[at].load().map_err(io::Error::other);
        let Some(mut pages) = Page::write_all(cache, sizes, load).map(Vec::into_iter) else {
            return;
        };
        let of_job = |blocks: &Vec<Stored>| pages.by_ref().take(blocks.len()).collect();
        self.blocks = outputs.iter().map(of_job).collect();
        Self::remove(key, cache);
        cache.save(key, &self);
    }

    /// Deletes what `key` has.
    pub fn remove(key: Key, cache: &Cache) {
        if let Some(old) = cache.load::<Self>(key, Access::Look) {
            old.pages().take(1).for_each(|page| cache.remove(page.pack));
            cache.remove(key);
        }
    }

    /// They are all in one pack.
    pub fn pages(&self) -> impl Iterator<Item = Page> {
        self.blocks.iter().flatten().copied()
    }

    /// The place among these `files` of `scan` of each that it covers, if they are all there with the rows that they had.
    ///
    /// It also says whether any has been written to or renamed.
    pub fn find_files(
        &self,
        scan: &mut CachedScan<'_>,
        files: Range<usize>,
        identities: &[Key],
    ) -> Result<Option<(Vec<usize>, bool)>, Error> {
        let by_identity: HashMap<_, _> = files.map(|file| (identities[file], file)).collect();
        let (mut places, mut has_changed) = (Vec::new(), false);
        for covered in &self.files {
            let Some(&place) = by_identity.get(&covered.identity) else {
                return Ok(None);
            };
            let file = ScanFile::new(&scan.scan, place);
            match scan.files[place].change_since(&covered.version, &file, scan.cache)? {
                Change::None => {}
                Change::Touched => has_changed = true,
                Change::Appended if covered.is_closed => has_changed = true,
                Change::Appended | Change::Rewritten => return Ok(None),
            }
            places.push(place);
        }
        Ok(Some((places, has_changed)))
    }

    /// Notes the present versions of its files, which are at these `places`, so that they need not be compared again.
    pub fn renew(&mut self, key: Key, places: &[usize], scan: &CachedScan<'_>) {
        for (covered, place) in self.files.iter_mut().zip(places) {
            covered.version = scan.files[*place].version.clone().expect("it is known");
        }
        scan.cache.save(key, self);
    }

    /// Its outputs, unless they have been evicted or damaged.
    pub fn load(&self, cache: &Cache, store: &Arc<Store>) -> Option<Outputs> {
        let of_job = |pages: &Vec<Page>| Page::load_all(pages, cache, store);
        self.blocks.iter().map(of_job).collect()
    }
}
