//! Finds the files that a URL names in a bucket or on a cluster, as [`walk`](super::walk) finds local ones. The folders
//! of one level are listed at once.

use super::glob::{self, Kind, Step, WILDCARDS};
use crate::cloud::without_secrets;
use crate::file_system::{FileSystem, Listing, StoredFile, Table, TableFinder, join};
use crate::partition::Discovery;
use mrql_schema::Error;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::Path;

/// A folder that has matched the first `step` components.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate {
    folder: String,
    step: usize,
}

struct Walk<'w> {
    /// The glob, which may also be the name of a file.
    url: &'w str,
    steps: Vec<Step>,
    visited: HashSet<Candidate>,
    /// The next level.
    next: Vec<Candidate>,
    found: Found,
}

/// What a URL names.
#[derive(Default)]
pub(super) struct Found {
    pub files: BTreeMap<String, StoredFile>,
    /// The folders of which all files are wanted.
    pub whole_folders: Vec<String>,
    /// One of those that is a table. The walk ends there.
    pub table: Option<Table>,
}

impl Found {
    fn only(name: &str, file: StoredFile) -> Self {
        Self {
            files: [(name.to_owned(), file)].into(),
            ..Self::default()
        }
    }
}

/// What is known of the file that a URL names as it stands.
pub(super) type Named = io::Result<StoredFile>;

/// Whether a URL could be that of a file. It could be that of a folder all the same.
pub(super) fn may_be_file(url: &str) -> bool {
    !glob::is_wildcard(url) && !url.ends_with('/') && url.matches('/').count() > 2
}

/// Asks for the file at `url`. It is no failure yet if that is missing or refused, since a folder may be there.
pub(super) fn look_up(files: &dyn FileSystem, url: &str) -> Result<Named, Error> {
    match files.file(url) {
        Err(cause) if !matches!(cause.kind(), NotFound | PermissionDenied) => {
            Err(Error::reading(&without_secrets(url))(cause))
        }
        named => Ok(named),
    }
}

/// The files that a file's URL, a folder or a glob names.
pub(super) fn find(
    files: &dyn FileSystem,
    url: &str,
    named: Option<Named>,
    partitions: &mut Discovery<'_>,
    tables: &mut TableFinder<'_>,
) -> Result<Found, Error> {
    let name = without_secrets(url);
    let failed = Error::reading(&name);
    let url = &files.canonical(url).map_err(&failed)?;
    // Some stores show a folder as an empty object.
    if let Some(Ok(file)) = &named
        && file.size > 0
    {
        return Ok(Found::only(url, file.clone()));
    }
    let (top, path) = url.split_at(
        url.match_indices('/')
            .nth(2)
            .map_or(url.len(), |(at, _)| at),
    );
    let steps = glob::steps(Path::new(path.trim_start_matches('/')))?;
    let refusals = partitions.refusals();
    let mut walk = Walk {
        url,
        steps,
        visited: HashSet::new(),
        next: Vec::new(),
        found: Found::default(),
    };
    let mut is_empty = true;
    walk.enter(top.to_owned(), 0);
    while !walk.next.is_empty() {
        let mut level = Vec::new();
        walk.next
            .iter()
            .for_each(|candidate| partitions.observe(&candidate.folder));
        for candidate in std::mem::take(&mut walk.next) {
            if partitions.keeps(&candidate.folder)? {
                level.push(candidate);
            }
        }
        let prefixes: Vec<_> = level
            .iter()
            .map(|candidate| walk.prefix(candidate))
            .collect();
        let listings = files.list(&prefixes).map_err(&failed)?;
        for ((candidate, prefix), listing) in level.iter().zip(prefixes).zip(listings) {
            is_empty &= listing.files.is_empty() && listing.folders.is_empty();
            let is_whole = prefix.ends_with('/');
            let table = if is_whole {
                tables.at(&candidate.folder, &listing).map_err(&failed)?
            } else {
                None
            };
            if candidate.step == walk.steps.len() {
                if table.is_some() {
                    return Ok(Found {
                        table,
                        ..Found::default()
                    });
                }
                walk.found.whole_folders.push(candidate.folder.clone());
            }
            walk.visit(candidate, listing);
        }
    }
    if let Some(literal) = walk.found.files.remove(url) {
        return Ok(Found::only(url, literal));
    }
    match named.filter(|_| is_empty && partitions.refusals() == refusals) {
        Some(named) => Ok(Found::only(url, named.map_err(failed)?)),
        None => Ok(walk.found),
    }
}

impl Walk<'_> {
    /// Adds a folder to the next level. Literal components need no listing, unless they could name a file.
    fn enter(&mut self, folder: String, step: usize) {
        let is_glob = self
            .steps
            .iter()
            .any(|step| !matches!(step, Step::Literal(_)));
        match self.steps.get(step) {
            Some(Step::Literal(name)) if !is_glob || step + 1 < self.steps.len() => {
                return self.enter(join(&folder, &name.to_string_lossy()), step + 1);
            }
            Some(Step::AnyFolders) => self.enter(folder.clone(), step + 1),
            _ => {}
        }
        let candidate = Candidate { folder, step };
        if self.visited.insert(candidate.clone()) {
            self.next.push(candidate);
        }
    }

    /// What all names that can match start with.
    fn prefix(&self, Candidate { folder, step }: &Candidate) -> String {
        let start = match self.steps.get(*step) {
            Some(Step::Literal(name)) => name.to_str(),
            Some(Step::Wildcard(pattern)) => pattern.as_str().split(WILDCARDS).next(),
            Some(Step::AnyFolders) | None => None,
        };
        format!("{folder}/{}", start.unwrap_or_default())
    }

    fn visit(
        &mut self,
        Candidate { folder, step }: &Candidate,
        Listing { folders, files }: Listing,
    ) {
        for (name, file) in files {
            let url = format!("{folder}/{name}");
            let is_literal = url == self.url && glob::is_wildcard(self.url);
            if is_literal
                || glob::next_step(&self.steps, *step, &name, Kind::File) == Some(self.steps.len())
            {
                self.found.files.insert(url, file);
            }
        }
        for name in folders {
            if let Some(next) = glob::next_step(&self.steps, *step, &name, Kind::Folder) {
                self.enter(format!("{folder}/{name}"), next);
            }
        }
    }
}
