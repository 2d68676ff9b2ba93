//! From the paths that a user gives to files, in input order.

use super::consistency::{Patience, tops_of};
use super::lister::Declared;
use super::lister::{Entry, LOOK_UPS, Listed, Lister, folder_of, name_of};
use super::{InputFile, Location, Spool, Unpacking, archive, glob, order, walk};
use crate::cloud::{Found, without_secrets};
use crate::file_system::TableFormat;
use crate::partition::{Discovery, PartName};
use crate::workers::side_by_side;
use mrql_schema::typing::Spelling;
use mrql_schema::{Error, as_url};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Finds the files of one source.
pub struct Resolver<'r> {
    pub lister: Lister<'r>,
    pub temp_dir: &'r Path,
    pub unpacking: Unpacking,
    pub threads: usize,
}

/// The files of a source.
pub enum Resolved {
    Files(Vec<InputFile>),
    /// Every partition has been passed over. These files only show which columns there are.
    Examples(Vec<InputFile>),
    /// The folder of a table, whose log says which files it has.
    Delta(Location, String),
}

impl Resolver<'_> {
    /// The files that `paths` name: as given, with each folder, glob and archive sorted in itself.
    pub fn resolve(
        &self,
        paths: &[PathBuf],
        partitions: &mut Discovery<'_>,
    ) -> Result<Resolved, Error> {
        if self.lister.declared == Declared::DeltaTable {
            return self.delta_table(paths);
        }
        if paths.is_empty() {
            return Ok(Resolved::Files(vec![InputFile::find(Path::new("-"))?]));
        }
        match self.between_writes(paths, partitions, |listed, partitions| {
            self.open_all(listed, partitions)
        })? {
            Resolved::Files(files) if files.is_empty() => {}
            resolved => return Ok(resolved),
        }
        for folder in partitions.pruned().into_iter().rev() {
            partitions.keep_only(folder);
            let mut listed = self.lister.list_all(paths, partitions)?;
            if let Some(table) = self.table_among(&listed)? {
                return Ok(table);
            }
            listed.retain(|listed| !listed.entries.is_empty());
            if let Some(example) = listed.first_mut() {
                example.entries.truncate(1);
                return self
                    .open_all(&listed[..1], partitions)
                    .map(Resolved::Examples);
            }
        }
        Err(no_files(&paths[0]))
    }

    /// The files that `open` finds under `paths`, which are followed. No partition is passed over.
    pub fn follow(
        &self,
        paths: &[PathBuf],
        partitions: &mut Discovery<'_>,
        open: impl Fn() -> Result<Vec<InputFile>, Error>,
    ) -> Result<Resolved, Error> {
        let local = Vec::from_iter(paths.iter().filter(|path| as_url(path).is_none()).cloned());
        let (mut keeps_all, spelling) = (|_: &[_]| true, Spelling::default());
        let mut unpruned = Discovery::new(&mut keeps_all, &spelling, Vec::new());
        let files = match self.between_writes(&local, &mut unpruned, |_, _| open())? {
            Resolved::Files(files) if self.lister.declared != Declared::DeltaTable => files,
            _ => {
                return Err(Error::Usage(
                    "a Delta table cannot be followed; use `--incremental`".to_owned(),
                ));
            }
        };
        let given = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy()));
        for file in &files {
            let mut starts = given.iter().map(|path| glob::literal_start(path));
            let start = starts
                .find(|start| Path::new(&file.name).starts_with(start))
                .unwrap_or_default();
            partitions.observe_below(folder_of(&file.name), start);
        }
        Ok(Resolved::Files(files))
    }

    fn delta_table(&self, paths: &[PathBuf]) -> Result<Resolved, Error> {
        if let [path] = paths
            && let Some(location) = self.lister.locate(path)?
        {
            let name = path.to_string_lossy();
            let folder = match as_url(path) {
                Some(url) => location
                    .file_system()
                    .canonical(url)
                    .map_err(Error::reading(&without_secrets(url)))?,
                None => name.into_owned(),
            };
            return Ok(Resolved::Delta(
                location,
                folder.trim_end_matches('/').to_owned(),
            ));
        }
        Err(Error::Usage(
            "`delta` reads one folder, which is local, in S3 or on a cluster; use `union` for several".to_owned(),
        ))
    }

    /// What `open` makes of a listing of `paths` that has all of each write or none of it.
    fn between_writes<'p>(
        &self,
        paths: &'p [PathBuf],
        partitions: &mut Discovery<'_>,
        open: impl Fn(&[Listed<'p>], &mut Discovery<'_>) -> Result<Vec<InputFile>, Error>,
    ) -> Result<Resolved, Error> {
        let mut listed = self.lister.list_all(paths, partitions)?;
        let patience = Patience::start();
        loop {
            if let Some(table) = self.table_among(&listed)? {
                return Ok(table);
            }
            let opened = open(&listed, partitions);
            let mut has_waited = false;
            for (location, of_location) in by_file_system(&listed) {
                let tops = of_location
                    .iter()
                    .flat_map(|it| &it.written_folders)
                    .flat_map(|folder| tops_of(folder));
                has_waited |= patience.await_writes(
                    &*location.file_system(),
                    &tops.collect(),
                    &name_of(of_location[0].path),
                )?;
            }
            let before = written_files(&listed);
            if before.is_empty() && !has_waited {
                return opened.map(Resolved::Files);
            }
            listed = self.lister.list_all(paths, partitions)?;
            // A local file may have been overwritten under its name.
            let is_gone = |file: &InputFile| {
                PartName::of_path(&file.name).is_some()
                    && as_url(file.path()).is_none()
                    && file.size().is_some()
                    && file.open().is_err()
            };
            if !has_waited
                && written_files(&listed) == before
                && !opened.iter().flatten().any(is_gone)
            {
                return opened.map(Resolved::Files);
            }
            patience.check(&name_of(&paths[0]))?;
        }
    }

    /// The Delta table that the only path names. Any other table that has been met is refused.
    fn table_among(&self, listed: &[Listed<'_>]) -> Result<Option<Resolved>, Error> {
        let Some((found, table)) = listed.iter().find_map(|it| Some((it, it.table.as_ref()?)))
        else {
            return Ok(None);
        };
        let name = name_of(found.path);
        let files = found
            .location
            .as_ref()
            .expect("a table has a location")
            .file_system();
        let is_named = files
            .canonical(&name)
            .is_ok_and(|name| name.trim_end_matches('/') == table.folder);
        if is_named
            && listed.len() == 1
            && table.format == TableFormat::Delta
            && matches!(self.lister.declared, Declared::Nothing | Declared::Parquet)
        {
            return self.delta_table(&[found.path.to_owned()]).map(Some);
        }
        Err(Error::reading(&name)(table.refuse_read()))
    }

    fn open_all(
        &self,
        all: &[Listed<'_>],
        partitions: &mut Discovery<'_>,
    ) -> Result<Vec<InputFile>, Error> {
        let (mut files, mut spool) = (Vec::new(), Spool::new(self.temp_dir));
        spool.unpacking = self.unpacking;
        let unlisted = all
            .iter()
            .filter(|listed| listed.location.is_none())
            .flat_map(|listed| &listed.entries);
        let urls = unlisted.filter_map(|entry| as_url(&entry.path));
        let mut on_web =
            side_by_side(Vec::from_iter(urls), LOOK_UPS, |url| self.find_on_web(url))?.into_iter();
        for Listed {
            path,
            location,
            entries,
            is_pruned,
            ..
        } in all
        {
            let before = files.len();
            if as_url(path).is_none() {
                let find = |entry: &Entry| {
                    let file = InputFile::find(&entry.path)?;
                    archive::kind_of(&file).map(|kind| (file, kind))
                };
                for (file, kind) in side_by_side(entries, self.threads, find)? {
                    files.extend(archive::expand_as(file, kind, &mut spool)?);
                }
            } else {
                for entry in entries {
                    let file = match (location, &entry.stored) {
                        (Some(location), Some(stored)) => location.open(&entry.name(), stored)?,
                        _ => on_web.next().expect("each has been found"),
                    };
                    files.extend(archive::expand(file, &mut spool)?);
                }
            }
            if files.len() == before && !(entries.is_empty() && *is_pruned) {
                return Err(no_files(path));
            }
            // An archive may have folders of its own.
            let given = name_of(path);
            for file in &files[before..] {
                partitions.observe_below(folder_of(&file.name), glob::literal_start(&given));
            }
        }
        Ok(files)
    }

    fn find_on_web(&self, url: &str) -> Result<InputFile, Error> {
        Ok(
            match self
                .lister
                .cloud
                .find_on_web(url, self.temp_dir)
                .map_err(Error::reading(&without_secrets(url)))?
            {
                Found::Object(object) => InputFile::of_object(object),
                Found::Download(download) => InputFile::downloaded(download),
            },
        )
    }
}

/// The paths of each file system, and of each bucket.
fn by_file_system<'l, 'p>(
    all: &'l [Listed<'p>],
) -> impl Iterator<Item = (&'l Location, Vec<&'l Listed<'p>>)> {
    let mut groups = HashMap::<_, (_, Vec<_>)>::new();
    for listed in all {
        if let Some(location) = &listed.location {
            let top = as_url(listed.path).and_then(|url| crate::file_system::ancestors(url).last());
            groups
                .entry(top)
                .or_insert((location, Vec::new()))
                .1
                .push(listed);
        }
    }
    groups.into_values()
}

/// The files that mrql may have written as a part of a folder.
fn written_files(all: &[Listed<'_>]) -> Vec<String> {
    let entries = all
        .iter()
        .filter(|listed| !listed.written_folders.is_empty())
        .flat_map(|listed| &listed.entries);
    entries
        .map(Entry::name)
        .filter(|name| PartName::of_path(name).is_some())
        .collect()
}

fn no_files(path: &Path) -> Error {
    Error::NoFiles(name_of(path))
}

/// All local files that `path` names.
pub(super) fn find(path: &Path, spool: &mut Spool) -> Result<Vec<InputFile>, Error> {
    let (mut paths, mut files) = (walk::find(path)?, Vec::new());
    order::sort(&mut paths, PathBuf::clone);
    for path in paths {
        files.extend(archive::expand(InputFile::find(&path)?, spool)?);
    }
    Ok(files)
}
