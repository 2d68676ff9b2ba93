//! One file of a scan, and what the cache still has of it.

use super::projection::Projection;
use crate::Error;
use crate::incremental::columns::Manifest;
use crate::incremental::store::{Access, Cache, Key};
use foldhash::HashSet;
use mrql_formats::stretch::{ColumnId, FieldIds, ScanFile};
use mrql_formats::{Change, Fingerprint};

/// The entry of a file.
pub type StoredManifest = (Fingerprint, Manifest);

pub struct KeptFile {
    /// That of its entry. It is the same under any name of the file.
    pub key: Key,
    pub manifest: Manifest,
    /// The id of each field of the scan, and of each column of its projection.
    pub field_ids: Vec<ColumnId>,
    pub column_ids: Vec<ColumnId>,
    /// Its place among the files, in the positions of its rows.
    pub rank: u64,
    /// So many of its first rows need not be mapped, since kept states stand for them.
    pub covered_rows: u64,
    /// What it is now, once that has been found out.
    pub version: Option<Fingerprint>,
    /// Whether the manifest has to be written again.
    pub is_stale: bool,
    /// Whether what was kept of it has just been found not to hold.
    pub is_rewritten: bool,
    /// All that the manifest has referred to in this run.
    pub packs: HashSet<Key>,
}

impl KeptFile {
    /// Finds what `cache` has of `file`, whose records depend on `records`.
    pub fn open(
        file: &ScanFile<'_>,
        records: Key,
        (ids, projection): (&FieldIds, &Projection),
        cache: &Cache,
    ) -> Result<Self, Error> {
        let (key, field_ids) = (Key::of((records, file.key())), ids.in_file(file));
        let mut kept = Self {
            key,
            manifest: Manifest::default(),
            column_ids: Vec::from_iter(projection.columns.iter().map(|it| it.id(&field_ids))),
            field_ids,
            rank: 0,
            covered_rows: 0,
            version: None,
            is_stale: true,
            is_rewritten: false,
            packs: HashSet::default(),
        };
        if let Some((old, manifest)) = cache.load::<StoredManifest>(key, Access::Use) {
            let change = kept.change_since(&old, file, cache)?;
            (kept.manifest, kept.is_stale) = (manifest, change != Change::None);
            kept.packs.extend(kept.manifest.packs());
            kept.is_rewritten = change == Change::Rewritten;
            kept.manifest.survive(change);
        }
        Ok(kept)
    }

    /// What has become of `file` since it was `old`.
    pub fn change_since(
        &mut self,
        old: &Fingerprint,
        file: &ScanFile<'_>,
        cache: &Cache,
    ) -> Result<Change, Error> {
        let change = file.change_since(old, cache.log_check, &mut self.version)?;
        if change == Change::None {
            self.version.get_or_insert_with(|| old.clone());
        }
        Ok(change)
    }

    /// Finds out its version, which must be done before it is read.
    pub fn take_fingerprint(&mut self, file: &ScanFile<'_>, cache: &Cache) -> Result<(), Error> {
        if self.version.is_none() {
            self.version = Some(file.fingerprint(cache.log_check)?);
        }
        Ok(())
    }

    /// Writes its manifest if that has changed, and deletes the packs that it no longer refers to.
    pub fn save(&mut self, cache: &Cache) {
        let Some(version) = self.version.as_ref().filter(|_| self.is_stale) else {
            return;
        };
        self.manifest.compact(cache);
        if cache.save(self.key, &(version, &self.manifest)) {
            let packs = self.manifest.packs().collect();
            self.packs
                .difference(&packs)
                .for_each(|it| cache.remove(*it));
            (self.packs, self.is_stale) = (packs, false);
        }
    }
}
