//! Folders and globs to files, in input order.

use super::InputFile;
use crate::{Error, Remote, as_url};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The files that `paths` name: as given, with each folder and glob sorted in itself.
pub(crate) fn resolve(paths: &[PathBuf], remote: Option<&Arc<dyn Remote>>) -> Result<Vec<InputFile>, Error> {
    if paths.is_empty() {
        return Ok(vec![InputFile::find(Path::new("-"))?]);
    }
    let mut files = Vec::new();
    for path in paths {
        let found = match as_url(path) {
            Some(url) => list(url, remote)?,
            None => find(path)?.iter().map(|path| InputFile::find(path)).collect::<Result<_, _>>()?,
        };
        if found.is_empty() {
            return Err(Error::NoFiles(path.to_string_lossy().into_owned()));
        }
        files.extend(found);
    }
    Ok(files)
}

fn find(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let (name, mut files) = (path.to_string_lossy(), Vec::new());
    if name == "-" {
        files.push(path.to_owned());
    } else if name.contains(['*', '?', '[']) && !path.exists() {
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&name, options);
        for found in matches.map_err(|error| Error::Usage(format!("`{name}` is not a valid glob: {}", error.msg)))? {
            let found = found.map_err(|e| Error::Read { file: e.path().display().to_string(), cause: e.into() })?;
            collect(found, &mut files)?;
        }
    } else {
        collect(path.to_owned(), &mut files)?;
    }
    files.sort_by_cached_key(|path| (order(path), path.clone()));
    // `**` matches both a folder and what is in it.
    files.dedup();
    Ok(files)
}

fn list(url: &str, remote: Option<&Arc<dyn Remote>>) -> Result<Vec<InputFile>, Error> {
    let advice = "only a cluster reads those; say `--engine hadoop` or `--engine spark`";
    let remote = remote.ok_or_else(|| Error::Usage(format!("{url} is a URL, and {advice}")))?;
    let mut files = remote.list(url).map_err(Error::reading(url))?;
    files.sort_by_cached_key(|file| (order(Path::new(&file.url)), file.url.clone()));
    Ok(files.into_iter().map(|file| InputFile::listed(file, remote)).collect())
}

/// Adds a file, or all files under a folder but for hidden ones and markers such as `_SUCCESS`.
fn collect(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    let name = path.to_string_lossy();
    for entry in path.read_dir().map_err(Error::reading(&name))? {
        let entry = entry.map_err(Error::reading(&name))?;
        // A link to a folder could lead in a circle, or to files that are read already.
        let is_linked_folder = entry.file_type().is_ok_and(|kind| kind.is_symlink()) && entry.path().is_dir();
        if !is_linked_folder && !entry.file_name().to_string_lossy().starts_with(['.', '_']) {
            collect(entry.path(), files)?;
        }
    }
    Ok(())
}

/// A part of a name. Digits compare as the number that they spell: by length, then by text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum NamePart {
    Digits(usize, Vec<u8>),
    Other(Vec<u8>),
}

/// A file's place in its rotated set, oldest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    /// `a.log.2`
    Numbered(std::cmp::Reverse<u32>),
    /// `a.log-20240302`, `a.log.2024-03-02`
    Dated(Vec<NamePart>),
    Current,
}

fn order(path: &Path) -> (Vec<NamePart>, Age) {
    let name = path.to_string_lossy();
    let name = [".gz", ".zst", ".bz2"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '_'));
    let suffix = &name[stem.len()..];
    if suffix.starts_with(['.', '-', '_']) && suffix.bytes().filter(u8::is_ascii_digit).count() >= 6 {
        return (name_parts(stem), Age::Dated(name_parts(suffix)));
    }
    // `part.001` is one part of a file that was cut up, and no rotation.
    let rotation = name.rsplit_once('.').filter(|(_, number)| *number == "0" || !number.starts_with('0'));
    match rotation.map(|(stem, number)| (stem, number.parse())) {
        Some((stem, Ok(number @ ..1000))) => (name_parts(stem), Age::Numbered(std::cmp::Reverse(number))),
        _ => (name_parts(name), Age::Current),
    }
}

fn name_parts(name: &str) -> Vec<NamePart> {
    let part = |part: &[u8]| {
        if !part[0].is_ascii_digit() {
            return NamePart::Other(part.to_vec());
        }
        let digits: Vec<u8> = part.iter().copied().skip_while(|&digit| digit == b'0').collect();
        NamePart::Digits(digits.len(), digits)
    };
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_by_their_numbers_and_rotated_sets_oldest_first() {
        for names in [
            &["a.log.10.gz", "a.log.2.gz", "a.log.1", "a.log", "b.log"][..],
            &["a.log-20240301.gz", "a.log-20240302", "a.log"],
            &["day2.csv", "day10.csv"],
            &["web1.2", "web1.1", "web1", "web2"],
            &["part.001", "part.002", "part.010"],
        ] {
            assert!(names.is_sorted_by_key(|name| order(Path::new(name))), "{names:?}");
        }
    }
}
