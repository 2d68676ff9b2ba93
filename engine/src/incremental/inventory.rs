//! The list of the files that the cache has something of. It shows them to the user, and tells when one is gone.

use super::scan::{CachedScan, StoredManifest};
use super::states::KeptStates;
use super::store::{Access, Cache, Key, RELEASE};
use mrql_formats::{Change, FileId, as_url, without_secrets};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Each file by the key of its manifest.
#[derive(Default, Serialize, Deserialize)]
pub struct Inventory(HashMap<Key, ListedFile>);

#[derive(PartialEq, Serialize, Deserialize)]
struct ListedFile {
    name: String,
    /// Its absolute path and which file that was, unless it is from a URL.
    local: Option<(OsString, FileId)>,
}

/// What the cache has of one input file.
#[derive(Debug, Default)]
pub struct KeptInput {
    /// The columns whose values are kept, in some stretch at least.
    pub columns: BTreeSet<String>,
    /// The size of those.
    pub bytes: u64,
    /// How many jobs have states that hold some of its rows.
    pub jobs: usize,
}

/// The folders that are read for these files, folders and globs. A URL stands for itself.
pub fn folders_of(paths: &[PathBuf]) -> Vec<PathBuf> {
    let folder = |path: &PathBuf| match as_url(path) {
        Some(url) => Some(without_secrets(url).into()),
        None => {
            let path = std::path::absolute(path).ok()?;
            path.ancestors().find(|it| it.is_dir())?.canonicalize().ok()
        }
    };
    Vec::from_iter(BTreeSet::from_iter(paths.iter().filter_map(folder)))
}

/// `path` in its canonical folder, however the user has spelled that. `folders` remembers those.
fn absolute(path: &Path, folders: &mut HashMap<PathBuf, PathBuf>) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_default();
    let Some((folder, name)) = path.parent().zip(path.file_name()) else {
        return path;
    };
    let canonical = || folder.canonicalize().unwrap_or_else(|_| folder.into());
    let folder = folders.entry(folder.into()).or_insert_with(canonical);
    folder.join(name)
}

impl Inventory {
    fn key() -> Key {
        Key::of((*RELEASE, "inventory"))
    }

    /// Lists the files of `scan`, and drops all that is kept of the files that are gone from its `folders`,
    /// or have been rewritten.
    pub fn update(scan: &CachedScan<'_>, folders: &[PathBuf]) {
        let cache = scan.cache;
        let mut inventory: Self = cache.load(Self::key(), Access::Use).unwrap_or_default();
        let has_changed = inventory.add_files(scan);
        let read: HashSet<_> = scan.files.iter().map(|kept| kept.key).collect();
        let mut gone = inventory.deleted(folders, &read);
        gone.extend(outdated_readings(scan, &inventory.0, &read));
        for key in &gone {
            inventory.0.remove(key);
            forget_columns(*key, cache);
        }
        let rewritten = scan.files.iter().filter(|kept| kept.is_rewritten);
        forget_states(
            &rewritten.map(|it| it.key).chain(gone.clone()).collect(),
            cache,
        );
        if has_changed || !gone.is_empty() {
            let is_kept =
                |key: &Key| read.contains(key) || cache.size_of(*key, Access::Look).is_some();
            inventory.0.retain(|key, _| is_kept(key));
            cache.save(Self::key(), &inventory);
        }
    }

    /// Lists the files of `scan`, and says whether any is new or has moved.
    fn add_files(&mut self, scan: &CachedScan<'_>) -> bool {
        let mut has_changed = false;
        let mut canonical = HashMap::new();
        let mut absolute = |path: &Path| absolute(path, &mut canonical);
        for (index, kept) in scan.files.iter().enumerate() {
            let file = scan.file(index);
            let local = file.local_file();
            let listed = ListedFile {
                // A member of an archive has a longer name than its path.
                name: match local {
                    Some(_) => absolute(file.name().as_ref()).display().to_string(),
                    None => without_secrets(file.name()),
                },
                local: local.map(|(path, id)| (absolute(path).into(), id)),
            };
            has_changed |= self.0.get(&kept.key) != Some(&listed);
            self.0.insert(kept.key, listed);
        }
        has_changed
    }

    /// The listed files that are gone from these `folders`. Those that are being `read` are not.
    fn deleted(&self, folders: &[PathBuf], read: &HashSet<Key>) -> HashSet<Key> {
        let mut listings = HashMap::new();
        let mut deleted = HashSet::new();
        for (key, listed) in self.0.iter().filter(|(key, _)| !read.contains(key)) {
            let Some((path, id)) = &listed.local else {
                continue;
            };
            let path = Path::new(path);
            if folders.iter().any(|it| path.starts_with(it)) && is_gone(path, *id, &mut listings) {
                deleted.insert(*key);
            }
        }
        deleted
    }

    /// What this build of the program keeps in `cache`, by the name of each file.
    pub fn list(cache: &Cache) -> BTreeMap<String, KeptInput> {
        let Self(all) = cache.load(Self::key(), Access::Look).unwrap_or_default();
        let mut inputs: BTreeMap<String, KeptInput> = BTreeMap::new();
        for (key, file) in &all {
            let Some((_, manifest)) = cache.load::<StoredManifest>(*key, Access::Look) else {
                continue;
            };
            let size = |pack| Some((pack, cache.size_of(pack, Access::Look)?));
            let packs = HashSet::<Key>::from_iter(manifest.packs());
            let sizes: HashMap<_, _> = packs.into_iter().filter_map(size).collect();
            let input = inputs.entry(file.name.clone()).or_default();
            input.bytes += sizes.values().sum::<u64>();
            for (id, (name, _)) in &manifest.columns {
                let columns = manifest
                    .stretches
                    .iter()
                    .filter_map(|it| it.columns.get(id));
                let mut pages = columns.flat_map(|it| &it.chunks).filter_map(|it| it.values);
                if pages.any(|page| sizes.contains_key(&page.pack)) {
                    input.columns.insert(name.clone());
                }
            }
        }
        for (_, states) in all_states(cache) {
            for file in states.files.iter().filter_map(|file| all.get(&file.key)) {
                inputs.entry(file.name.clone()).or_default().jobs += 1;
            }
        }
        inputs.retain(|_, input| input.bytes > 0 || input.jobs > 0);
        inputs
    }
}

/// Whether the file that was at `path` is no longer in its folder under any name. `listings` remembers folders.
fn is_gone(path: &Path, id: FileId, listings: &mut HashMap<PathBuf, HashSet<FileId>>) -> bool {
    match path.metadata() {
        Ok(found) if FileId::of(&found) == id => return false,
        Err(cause) if cause.kind() != ErrorKind::NotFound => return false,
        _ => {}
    }
    let folder = path.parent().unwrap_or(path);
    let list = || {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let files = entries.filter_map(|entry| entry.path().metadata().ok());
        files.map(|file| FileId::of(&file)).collect()
    };
    !listings
        .entry(folder.into())
        .or_insert_with(list)
        .contains(&id)
}

/// The manifests of the files of `scan` under other options or another header, which the files no longer agree with.
fn outdated_readings(
    scan: &CachedScan<'_>,
    all: &HashMap<Key, ListedFile>,
    read: &HashSet<Key>,
) -> HashSet<Key> {
    let changed = (0..scan.files.len()).filter(|at| scan.files[*at].is_stale);
    let changed: HashMap<_, _> = changed
        .filter_map(|at| Some((scan.file(at).local_file()?.1, at)))
        .collect();
    let outdated = |(key, listed): (&Key, &ListedFile)| {
        let at = *changed.get(&listed.local.as_ref()?.1)?;
        let (old, _) = scan.cache.load::<StoredManifest>(*key, Access::Look)?;
        let change = (scan.file(at)).change_since(&old, scan.cache.log_check, &mut None);
        (change.ok()? == Change::Rewritten).then_some(*key)
    };
    let others = all.iter().filter(|(key, _)| !read.contains(key));
    others.filter_map(outdated).collect()
}

/// Deletes the manifest with this key, and its columns.
fn forget_columns(key: Key, cache: &Cache) {
    if let Some((_, manifest)) = cache.load::<StoredManifest>(key, Access::Look) {
        let packs = HashSet::<Key>::from_iter(manifest.packs());
        packs.into_iter().for_each(|pack| cache.remove(pack));
    }
    cache.remove(key);
}

/// Deletes all states that hold rows of the `files` whose manifests have these keys.
fn forget_states(files: &HashSet<Key>, cache: &Cache) {
    if files.is_empty() {
        return;
    }
    for (key, states) in all_states(cache) {
        if states.files.iter().any(|file| files.contains(&file.key)) {
            KeptStates::remove(key, cache);
        }
    }
}

fn all_states(cache: &Cache) -> impl Iterator<Item = (Key, KeptStates)> {
    let keys = cache.keys().into_iter().filter(|key| key.is_marked());
    keys.filter_map(|key| Some((key, cache.load(key, Access::Look)?)))
}
