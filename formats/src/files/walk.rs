//! Finds the local files that a folder or a glob names, each of them once.

use crate::Error;
use glob::Pattern;
use std::collections::{HashSet, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What `hadoop fs -put` appends to the name of a file until it is whole.
const UNFINISHED: &str = "._COPYING_";

/// One component of a glob.
enum Step {
    Literal(PathBuf),
    Wildcard(Pattern),
    /// `**`
    AnyFolders,
}

/// A path that has matched the first `step` components.
struct Candidate {
    path: PathBuf,
    step: usize,
}

struct Walk {
    steps: Vec<Step>,
    /// Links wait at the back, so that a file is known by its own name where that matches too.
    queue: VecDeque<Candidate>,
    /// The device, inode and step of each candidate so far.
    visited: HashSet<(u64, u64, usize)>,
    files: Vec<PathBuf>,
}

/// The files that a file, folder or glob names, in no particular order.
pub(super) fn find(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_glob = is_wildcard(&path.to_string_lossy()) && !path.exists();
    let (start, steps) = if is_glob { (PathBuf::new(), steps(path)?) } else { (path.to_owned(), Vec::new()) };
    let queue = [Candidate { path: start, step: 0 }].into();
    let mut walk = Walk { steps, queue, visited: HashSet::new(), files: Vec::new() };
    while let Some(candidate) = walk.queue.pop_front() {
        walk.visit(candidate)?;
    }
    Ok(walk.files)
}

/// Whether a folder's listing leaves this name out: a hidden file, a marker such as `_SUCCESS`, an unfinished copy, or
/// the lock of an open workbook. `_day=1` is a partition, and stays.
pub(super) fn is_hidden(name: &str) -> bool {
    has_hidden_start(name) || name.ends_with(UNFINISHED)
}

fn has_hidden_start(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && !name.contains('='))
}

/// Whether `folder` is the `metadata` of an Iceberg table.
pub(super) fn is_iceberg_metadata(folder: &Path) -> bool {
    let is_snapshot = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().contains(".metadata.json");
    folder.ends_with("metadata") && folder.read_dir().is_ok_and(|entries| entries.flatten().any(is_snapshot))
}

fn is_wildcard(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

fn steps(glob: &Path) -> Result<Vec<Step>, Error> {
    let step = |part: &std::ffi::OsStr| match part.to_str() {
        Some("**") => Ok(Step::AnyFolders),
        Some(text) if is_wildcard(text) => Pattern::new(text)
            .map(Step::Wildcard)
            .map_err(|error| Error::Usage(format!("`{}` is not a valid glob: {}", glob.display(), error.msg))),
        _ => Ok(Step::Literal(part.into())),
    };
    glob.iter().map(step).collect()
}

/// A pattern matches a hidden name only if it spells the part that hides it.
fn matches(pattern: &Pattern, name: &str) -> bool {
    let text = pattern.as_str();
    pattern.matches(name)
        && (!has_hidden_start(name) || text.starts_with(&name[..1]))
        && (!name.ends_with(UNFINISHED) || text.contains("COPYING"))
}

impl Walk {
    fn visit(&mut self, Candidate { path, step }: Candidate) -> Result<(), Error> {
        let place = if path.as_os_str().is_empty() { Path::new(".") } else { &path };
        let metadata = place.metadata().ok();
        if metadata.as_ref().is_some_and(|found| !self.visited.insert((found.dev(), found.ino(), step))) {
            return Ok(());
        }
        if !metadata.is_some_and(|found| found.is_dir()) {
            // Opening a file that is missing, or a broken link, gives the error.
            self.files.extend((step == self.steps.len()).then_some(path));
            return Ok(());
        }
        let mut next = Vec::new();
        let children = || list(place).map(|names| names.into_iter().map(|name| (path.join(&name), name)));
        let is_listed = |child: &Path, name: &Path| !is_hidden(&name.to_string_lossy()) && !is_iceberg_metadata(child);
        match self.steps.get(step) {
            None => {
                let listed = children()?.filter(|(child, name)| is_listed(child, name));
                next.extend(listed.filter(|(child, _)| !links_upwards(child, place)).map(|c| (c.0, step)));
            }
            Some(Step::Literal(name)) => {
                next.extend(Some((path.join(name), step + 1)).filter(|(child, _)| child.symlink_metadata().is_ok()));
            }
            Some(Step::Wildcard(pattern)) => {
                let matching = children()?.filter(|(_, name)| matches(pattern, &name.to_string_lossy()));
                next.extend(matching.filter(|(child, _)| !is_iceberg_metadata(child)).map(|c| (c.0, step + 1)));
            }
            Some(Step::AnyFolders) => {
                let folders = children()?.filter(|(child, name)| child.is_dir() && is_listed(child, name));
                next.extend(folders.filter(|(child, _)| !links_upwards(child, place)).map(|c| (c.0, step)));
                self.queue.push_front(Candidate { path: path.clone(), step: step + 1 });
            }
        }
        let (links, others): (Vec<_>, Vec<_>) = next.into_iter().partition(|(path, _)| path.is_symlink());
        others.into_iter().rev().for_each(|(path, step)| self.queue.push_front(Candidate { path, step }));
        self.queue.extend(links.into_iter().map(|(path, step)| Candidate { path, step }));
        Ok(())
    }
}

/// The names in a folder, sorted so that the same one of two hard links is always chosen.
fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let names = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect());
    let mut names: Vec<PathBuf> = names.map_err(Error::reading(&folder.to_string_lossy()))?;
    names.sort();
    Ok(names)
}

/// Whether `child` is a link to `folder`, which holds it, or to a folder above that.
fn links_upwards(child: &Path, folder: &Path) -> bool {
    child.is_symlink() && child.canonicalize().is_ok_and(|to| folder.canonicalize().is_ok_and(|at| at.starts_with(to)))
}
