//! Finds the local files that a folder or a glob names, each of them once.

use super::glob::{Kind, Step, is_wildcard, next_step, steps};
use crate::partition::Discovery;
use mrql_schema::Error;
use std::collections::{HashSet, VecDeque};
use std::fs::DirEntry;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A path that has matched the first `step` components.
struct Candidate {
    path: PathBuf,
    step: usize,
}

struct Walk<'w, 'd> {
    partitions: Option<&'w mut Discovery<'d>>,
    steps: Vec<Step>,
    /// Links wait at the back, so that a file is known by its own name where that matches too.
    queue: VecDeque<Candidate>,
    /// The device, inode and step of each candidate so far.
    visited: HashSet<(u64, u64, usize)>,
    found: Found,
}

/// What a path names, in no particular order.
#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<PathBuf>,
    /// The folders of which all files are wanted.
    pub whole_folders: Vec<PathBuf>,
}

/// The files that a file, folder or glob names, in no particular order.
pub(super) fn find(path: &Path) -> Result<Vec<PathBuf>, Error> {
    Ok(find_kept(path, None)?.files)
}

/// The same, without a look into the folders that `partitions` passes over.
pub(super) fn find_kept(
    path: &Path,
    partitions: Option<&mut Discovery<'_>>,
) -> Result<Found, Error> {
    let is_glob = is_wildcard(&path.to_string_lossy()) && !path.exists();
    let (start, steps) = if is_glob {
        (PathBuf::new(), steps(path)?)
    } else {
        (path.to_owned(), Vec::new())
    };
    let queue = [Candidate {
        path: start,
        step: 0,
    }]
    .into();
    let mut walk = Walk {
        partitions,
        steps,
        queue,
        visited: HashSet::new(),
        found: Found::default(),
    };
    while let Some(candidate) = walk.queue.pop_front() {
        walk.visit(candidate)?;
    }
    Ok(walk.found)
}

impl Walk<'_, '_> {
    fn visit(&mut self, Candidate { path, step }: Candidate) -> Result<(), Error> {
        let place = if path.as_os_str().is_empty() {
            Path::new(".")
        } else {
            &path
        };
        let metadata = place.metadata().ok();
        if let Some(partitions) = &mut self.partitions
            && metadata.as_ref().is_some_and(|found| found.is_dir())
            && !partitions.keeps(&path.to_string_lossy())?
        {
            return Ok(());
        }
        if metadata
            .as_ref()
            .is_some_and(|found| !self.visited.insert((found.dev(), found.ino(), step)))
        {
            return Ok(());
        }
        if !metadata.is_some_and(|found| found.is_dir()) {
            // Opening a file that is missing, or a broken link, gives the error.
            self.found
                .files
                .extend((step == self.steps.len()).then_some(path));
            return Ok(());
        }
        match self.steps.get(step) {
            None => self.found.whole_folders.push(place.to_owned()),
            Some(Step::AnyFolders) => self.queue.push_front(Candidate {
                path: path.clone(),
                step: step + 1,
            }),
            Some(_) => {}
        }
        let children = self.matching_children(&path, place, step)?;
        if let Some(partitions) = &mut self.partitions {
            for (Candidate { path, .. }, _) in &children {
                let name = path.to_string_lossy();
                if name.contains('=') && path.is_dir() {
                    partitions.observe(&name);
                }
            }
        }
        let (links, others): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|(_, is_link)| *is_link);
        for (child, _) in others.into_iter().rev() {
            self.queue.push_front(child);
        }
        self.queue.extend(links.into_iter().map(|(link, _)| link));
        Ok(())
    }

    /// What matches `step` in the folder at `place`, which the glob spells as `folder`, and whether each is a link.
    fn matching_children(
        &self,
        folder: &Path,
        place: &Path,
        step: usize,
    ) -> Result<Vec<(Candidate, bool)>, Error> {
        // A literal needs no listing, which the folder may not allow.
        if let Some(Step::Literal(name)) = self.steps.get(step) {
            let path = folder.join(name);
            let is_link = path.symlink_metadata().map(|found| found.is_symlink());
            let child = Candidate {
                path,
                step: step + 1,
            };
            return Ok(Vec::from_iter(is_link.map(|is_link| (child, is_link))));
        }
        let matching = |(name, is_link): (PathBuf, bool)| {
            let path = folder.join(&name);
            let next = next_step(
                &self.steps,
                step,
                &name.to_string_lossy(),
                kind_of(&path, &name),
            )?;
            let is_circle = next <= step && is_link && links_upwards(&path, place);
            (!is_circle).then_some((Candidate { path, step: next }, is_link))
        };
        Ok(list(place)?.into_iter().filter_map(matching).collect())
    }
}

/// What `child` is. The file system is asked only if the answer decides whether its `name` is hidden.
fn kind_of(child: &Path, name: &Path) -> Kind {
    let name = name.to_string_lossy();
    if Kind::File.hides(&name) != Kind::Folder.hides(&name) && child.is_dir() {
        Kind::Folder
    } else {
        Kind::File
    }
}

/// The names in a folder, each with whether it is a link. They are sorted, so that the same one of two hard links is always chosen.
fn list(folder: &Path) -> Result<Vec<(PathBuf, bool)>, Error> {
    let named = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        Ok((entry.file_name().into(), is_link))
    };
    let names = folder
        .read_dir()
        .and_then(|entries| entries.map(named).collect());
    let mut names: Vec<_> = names.map_err(Error::reading(&folder.to_string_lossy()))?;
    names.sort();
    Ok(names)
}

/// Whether `link` leads to `folder`, which holds it, or to a folder above that.
fn links_upwards(link: &Path, folder: &Path) -> bool {
    link.canonicalize()
        .is_ok_and(|to| folder.canonicalize().is_ok_and(|at| at.starts_with(to)))
}
