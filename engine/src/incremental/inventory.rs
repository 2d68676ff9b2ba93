//! The list of the files that the cache has something of. It shows them to the user, and tells when one is gone.

use super::scan::{CachedScan, StoredManifest};
use super::states::KeptStates;
use super::store::{Access, Cache, Key, RELEASE};
use mrql_formats::{FileId, as_url, without_secrets};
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
        None => Some(
            absolute(path)
                .ancestors()
                .find(|it| it.is_dir())?
                .to_owned(),
        ),
    };
    Vec::from_iter(BTreeSet::from_iter(paths.iter().filter_map(folder)))
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_default()
}

impl Inventory {
    fn key() -> Key {
        Key::of((*RELEASE, "inventory"))
    }

    /// Lists the files of `scan`, and drops all that is kept of the files that are gone from its `folders`.
    pub fn update(scan: &CachedScan<'_>, folders: &[PathBuf]) {
        let cache = scan.cache;
        let Self(mut all) = cache.load(Self::key(), Access::Use).unwrap_or_default();
        let mut has_changed = false;
        for (index, kept) in scan.files.iter().enumerate() {
            let file = scan.file(index);
            let local = file.local_file();
            let listed = ListedFile {
                name: match local {
                    Some(_) => absolute(file.name().as_ref()).display().to_string(),
                    None => without_secrets(file.name()),
                },
                local: local.map(|(path, id)| (absolute(path).into(), id)),
            };
            has_changed |= all.get(&kept.key) != Some(&listed);
            all.insert(kept.key, listed);
        }
        let read: HashSet<_> = scan.files.iter().map(|kept| kept.key).collect();
        let mut listings = HashMap::new();
        let is_gone = |key: &Key, listed: &mut ListedFile| {
            let local = listed.local.as_ref().filter(|_| !read.contains(key));
            local.is_some_and(|(path, id)| {
                let path = Path::new(path);
                folders.iter().any(|it| path.starts_with(it)) && is_gone(path, *id, &mut listings)
            })
        };
        let gone: HashSet<_> = all.extract_if(is_gone).map(|(key, _)| key).collect();
        if !gone.is_empty() {
            forget(&gone, cache);
        }
        if has_changed || !gone.is_empty() {
            all.retain(|key, _| read.contains(key) || cache.size_of(*key, Access::Look).is_some());
            cache.save(Self::key(), &Self(all));
        }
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

/// Deletes the manifests with these keys, their columns, and all states that hold their rows.
fn forget(files: &HashSet<Key>, cache: &Cache) {
    for key in files {
        if let Some((_, manifest)) = cache.load::<StoredManifest>(*key, Access::Look) {
            let packs = HashSet::<Key>::from_iter(manifest.packs());
            packs.into_iter().for_each(|pack| cache.remove(pack));
        }
        cache.remove(*key);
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
