//! The order of a folder's files: by name with digits as numbers, and a rotated set oldest first.

use super::compression::without_suffix;
use std::path::Path;

pub(super) fn sort_key(path: &Path) -> impl Ord + use<> {
    (order(path), path.to_owned())
}

/// Whether `path` is a name that rotation could give a copy of the file at `earlier`.
pub(super) fn is_rotation_of(path: &Path, earlier: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (name, earlier_name) = (name(path), name(earlier));
    let is_alike = name.starts_with(&earlier_name) || order(Path::new(&name)).0 == order(Path::new(&earlier_name)).0;
    is_alike && name != earlier_name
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
    let name = without_suffix(&name);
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
            &["a.log.3.lz4", "a.log.2.xz", "a.log.1.snappy", "a.log"],
            &["day2.csv", "day10.csv"],
            &["web1.2", "web1.1", "web1", "web2"],
            &["part.001", "part.002", "part.010"],
        ] {
            assert!(names.is_sorted_by_key(|name| order(Path::new(name))), "{names:?}");
        }
    }
}
