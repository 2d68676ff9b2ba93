//! From the paths that a user gives to files, in input order.

use super::order::sort_key;
use super::{InputFile, Spool, archive, walk};
use crate::{Error, Remote, as_url};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The files that `paths` name: as given, with each folder, glob and archive sorted in itself.
pub(crate) fn resolve(
    paths: &[PathBuf],
    remote: Option<&Arc<dyn Remote>>,
    temp_dir: &Path,
) -> Result<Vec<InputFile>, Error> {
    if paths.is_empty() {
        return Ok(vec![InputFile::find(Path::new("-"))?]);
    }
    let (mut files, mut spool) = (Vec::new(), Spool::new(temp_dir));
    for path in paths {
        let found = match as_url(path) {
            Some(url) => list(url, remote)?,
            None if path == "-" => vec![InputFile::find(path)?],
            None => find(path, &mut spool)?,
        };
        if found.is_empty() {
            return Err(Error::NoFiles(path.to_string_lossy().into_owned()));
        }
        files.extend(found);
    }
    Ok(files)
}

pub(super) fn find(path: &Path, spool: &mut Spool) -> Result<Vec<InputFile>, Error> {
    let (mut paths, mut files) = (walk::find(path)?, Vec::new());
    paths.sort_by_cached_key(|path| sort_key(path));
    for path in paths {
        files.extend(archive::expand(InputFile::find(&path)?, spool)?);
    }
    Ok(files)
}

fn list(url: &str, remote: Option<&Arc<dyn Remote>>) -> Result<Vec<InputFile>, Error> {
    let advice = "only a cluster reads those; say `--engine hadoop` or `--engine spark`";
    let remote = remote.ok_or_else(|| Error::Usage(format!("{url} is a URL, and {advice}")))?;
    let mut files = remote.list(url).map_err(Error::reading(url))?;
    files.sort_by_cached_key(|file| sort_key(Path::new(&file.url)));
    Ok(files.into_iter().map(|file| InputFile::listed(file, remote)).collect())
}

/// A warning if one of `files` belongs to a Delta or Iceberg table, whose log is not read.
pub(crate) fn lake_table_warning(files: &[InputFile]) -> Option<String> {
    let parents: HashSet<_> = files.iter().filter_map(|file| file.path().parent()).collect();
    let mut parents: Vec<_> =
        parents.into_iter().filter_map(|parent| Path::new(".").join(parent).canonicalize().ok()).collect();
    parents.sort();
    let mut seen = HashSet::new();
    parents.iter().flat_map(|parent| parent.ancestors()).filter(|folder| seen.insert(*folder)).find_map(|folder| {
        let kind = match folder.join("_delta_log").is_dir() {
            true => "a Delta",
            false => walk::is_iceberg_metadata(&folder.join("metadata")).then_some("an Iceberg")?,
        };
        let effect = "its log is not read, so files and rows that were removed from it are read too";
        Some(format!("{} is {kind} table; {effect}", folder.display()))
    })
}
