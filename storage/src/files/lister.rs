//! Lists the paths of a source, wherever they lead, and notes the tables that it meets.

use super::remote_walk::Named;
use super::{Location, glob, order, remote_walk, walk};
use crate::RemoteFileSystem;
use crate::cloud::{self, Cloud, without_secrets};
use crate::file_system::{FileSystem, LocalFileSystem, StoredFile, Table, TableFinder};
use crate::partition::{Discovery, PartName};
use crate::workers::side_by_side;
use mrql_schema::{Error, as_url};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many URLs that are named one by one are asked for at once.
pub(super) const LOOK_UPS: usize = 32;

/// What a source declares its paths to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Nothing,
    DeltaTable,
    /// Files of the format that a Delta table's have.
    Parquet,
    OtherFiles,
}

pub struct Lister<'l> {
    /// A cluster's client, which then reads every URL.
    pub remote: Option<&'l Arc<dyn RemoteFileSystem>>,
    pub cloud: &'l Arc<Cloud>,
    pub declared: Declared,
}

/// What one path names.
pub(super) struct Listed<'p> {
    pub path: &'p Path,
    /// Standard input and a URL on the web have none.
    pub location: Option<Location>,
    /// The files that are wanted, in input order.
    pub entries: Vec<Entry>,
    /// The canonical names of the folders that it names, and of those that hold its files that mrql may have written.
    pub written_folders: BTreeSet<String>,
    pub is_pruned: bool,
    pub table: Option<Table>,
}

/// A file that has been found, and not opened.
pub(super) struct Entry {
    pub path: PathBuf,
    pub stored: Option<StoredFile>,
}

impl Entry {
    pub fn name(&self) -> String {
        match as_url(&self.path) {
            Some(url) if self.stored.is_none() => without_secrets(url),
            _ => self.path.to_string_lossy().into_owned(),
        }
    }
}

impl Lister<'_> {
    /// What each of `paths` names, without the partitions that are passed over.
    pub(super) fn list_all<'p>(
        &self,
        paths: &'p [PathBuf],
        partitions: &mut Discovery<'_>,
    ) -> Result<Vec<Listed<'p>>, Error> {
        loop {
            let mut named = self.look_up_files(paths, partitions)?;
            let locations = paths
                .iter()
                .map(|path| self.locate(path))
                .collect::<Result<Vec<_>, _>>()?;
            // All URLs that can be listed have one file system.
            let remote = locations
                .iter()
                .flatten()
                .find(|it| !matches!(it, Location::Local))
                .map(Location::file_system);
            let remote = remote.unwrap_or_else(|| Arc::new(LocalFileSystem));
            let mut tables = [
                TableFinder::new(&LocalFileSystem),
                TableFinder::new(&*remote),
            ];
            let mut all = Vec::new();
            for (at, (path, location)) in paths.iter().zip(locations).enumerate() {
                let tables = &mut tables[usize::from(as_url(path).is_some())];
                let unlisted = Unlisted {
                    path,
                    location,
                    is_alone: paths.len() == 1,
                    named: named.remove(&at),
                };
                all.push(self.list(unlisted, partitions, tables)?);
            }
            if !partitions.restart_if_stale() {
                return Ok(all);
            }
        }
    }

    pub(super) fn locate(&self, path: &Path) -> Result<Option<Location>, Error> {
        Ok(match (as_url(path), self.remote) {
            (None, _) if path == "-" => None,
            (None, _) => Some(Location::Local),
            (Some(_), Some(remote)) => Some(Location::Cluster(remote.clone())),
            (Some(url), None) if cloud::is_web(url) => None,
            (Some(url), None) if cloud::is_s3(url) => Some(Location::Bucket(self.cloud.clone())),
            (Some(url), None) => {
                let advice = "use s3:// or https://, or say `--engine hadoop` or `--engine spark`";
                return Err(Error::Usage(format!(
                    "only a cluster reads {}; {advice}",
                    without_secrets(url)
                )));
            }
        })
    }

    /// Asks at once for all remote files that `paths` may name one by one, and that are wanted. Gives them by place.
    fn look_up_files(
        &self,
        paths: &[PathBuf],
        partitions: &mut Discovery<'_>,
    ) -> Result<HashMap<usize, Named>, Error> {
        let mut wanted = Vec::new();
        for (at, path) in paths.iter().enumerate() {
            if let Some(url) = as_url(path).filter(|url| remote_walk::may_be_file(url))
                && let Some(location) = self.locate(path)?
            {
                let files = location.file_system();
                let name = without_secrets(url);
                if partitions.keeps(folder_of(
                    &files.canonical(url).map_err(Error::reading(&name))?,
                ))? {
                    wanted.push((at, files, url));
                }
            }
        }
        let look_up = |(at, files, url): (_, Arc<dyn FileSystem>, _)| {
            Ok::<_, Error>((at, remote_walk::look_up(&*files, url)?))
        };
        Ok(side_by_side(wanted, LOOK_UPS, look_up)?
            .into_iter()
            .collect())
    }

    fn list<'p>(
        &self,
        Unlisted {
            path,
            location,
            is_alone,
            named,
        }: Unlisted<'p>,
        partitions: &mut Discovery<'_>,
        tables: &mut TableFinder<'_>,
    ) -> Result<Listed<'p>, Error> {
        let name = name_of(path);
        let failed = Error::reading(&name);
        let refusals = partitions.refusals();
        let (mut entries, whole_folders, mut table) = match (&location, as_url(path)) {
            (None, _) => (
                vec![Entry {
                    path: path.to_owned(),
                    stored: None,
                }],
                Vec::new(),
                None,
            ),
            (Some(location), Some(url)) => {
                let found =
                    remote_walk::find(&*location.file_system(), url, named, partitions, tables)?;
                let entries = found.files.into_iter().map(|(url, file)| Entry {
                    path: url.into(),
                    stored: Some(file),
                });
                (entries.collect(), found.whole_folders, found.table)
            }
            (Some(_), None)
                if path.is_dir()
                    && let Some(table) = tables.around(&name).map_err(&failed)? =>
            {
                (Vec::new(), Vec::new(), Some(table))
            }
            (Some(_), None) => {
                let found = walk::find_kept(path, Some(partitions))?;
                let entries = found
                    .files
                    .into_iter()
                    .map(|path| Entry { path, stored: None });
                (
                    entries.collect(),
                    found
                        .whole_folders
                        .iter()
                        .map(|it| it.to_string_lossy().into_owned())
                        .collect(),
                    None,
                )
            }
        };
        entries
            .iter()
            .for_each(|entry| partitions.observe(folder_of(&entry.name())));
        let mut kept = Vec::new();
        for entry in entries.drain(..) {
            if partitions.keeps(folder_of(&entry.name()))? {
                kept.push(entry);
            }
        }
        order::sort(&mut kept, |entry| entry.name().into());

        // Whoever names one file wants that file, and so does whoever names files and their format.
        let is_one_file =
            is_alone && whole_folders.is_empty() && glob::literal_start(&name) == name;
        let mut written_folders = BTreeSet::new();
        if location.is_some() && !is_one_file && table.is_none() {
            let names = Vec::from_iter(kept.iter().map(Entry::name));
            let parents = names.iter().map(|name| folder_of(name));
            let folders = whole_folders
                .iter()
                .map(String::as_str)
                .chain(parents.filter(|_| self.declared == Declared::Nothing));
            let written = names
                .iter()
                .filter(|name| PartName::of_path(name).is_some())
                .map(|name| folder_of(name));
            let written = whole_folders
                .first()
                .map(String::as_str)
                .into_iter()
                .chain(written);
            written_folders = canonical(written).map_err(&failed)?;
            table = tables
                .around_any(
                    canonical(folders)
                        .map_err(&failed)?
                        .iter()
                        .map(String::as_str),
                )
                .map_err(&failed)?;
        }
        Ok(Listed {
            path,
            location,
            entries: kept,
            written_folders,
            is_pruned: partitions.refusals() > refusals,
            table,
        })
    }
}

/// A path that is about to be listed.
struct Unlisted<'p> {
    path: &'p Path,
    location: Option<Location>,
    /// Whether its source has no other path.
    is_alone: bool,
    named: Option<Named>,
}

/// Local folders by their canonical names. A walk gives URLs so already.
fn canonical<'f>(folders: impl Iterator<Item = &'f str>) -> std::io::Result<BTreeSet<String>> {
    let of_folder = |folder: &str| match as_url(Path::new(folder)) {
        Some(url) => Ok(url.to_owned()),
        None => LocalFileSystem.canonical(folder),
    };
    BTreeSet::from_iter(folders)
        .into_iter()
        .map(of_folder)
        .collect()
}

/// What messages call a path.
pub(super) fn name_of(path: &Path) -> String {
    without_secrets(&path.to_string_lossy())
}

/// The name of a file up to its last slash.
pub fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}
