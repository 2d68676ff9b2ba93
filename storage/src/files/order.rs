//! The order of a folder's files: by name with digits as numbers, and a rotated set oldest first.
//!
//! Rotation marks a copy with a counter or a date, after the name (`a.log.1`) or before the extension (`a.1.log`). The
//! second kind looks just like the parts of a table (`part.1.csv`), so it takes the other names to tell them apart.

use super::compression::without_suffix;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const SEPARATORS: [char; 3] = ['.', '-', '_'];

/// Puts `files` into input order.
pub(super) fn sort<T>(files: &mut [T], path_of: impl Fn(&T) -> PathBuf) {
    let names: Vec<_> = files
        .iter()
        .map(|file| path_of(file).to_string_lossy().into_owned())
        .collect();
    let logs = live_names(&names);
    files.sort_by_cached_key(|file| {
        let path = path_of(file);
        (place(&path.to_string_lossy(), &logs), path)
    });
}

/// The older and the newer files of the rotated set of `file`, among `all`. Each list starts with the nearest.
pub fn rotated_with<'a, T>(
    file: &T,
    all: &'a [T],
    name_of: impl Fn(&T) -> &String,
) -> [Vec<&'a T>; 2] {
    let logs = live_names(&Vec::from_iter(
        all.iter().map(|file| name_of(file).clone()),
    ));
    let (own_set, own_age) = place(name_of(file), &logs);
    let mut places = Vec::from_iter(
        all.iter()
            .map(|other| (place(name_of(other), &logs), other)),
    );
    places.retain(|((set, _), _)| *set == own_set);
    places.sort_by(|left, right| left.0.cmp(&right.0));
    let older = places.iter().rev().filter(|((_, age), _)| *age < own_age);
    let newer = places.iter().filter(|((_, age), _)| *age > own_age);
    [
        older.map(|it| it.1).collect(),
        newer.map(|it| it.1).collect(),
    ]
}

/// Whether `path` is a name that rotation could give a copy of the file at `earlier`.
pub(super) fn is_rotation_of(path: &Path, earlier: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let earlier = earlier.file_name().unwrap_or_default().to_string_lossy();
    let is_marked_after =
        name.starts_with(&*earlier) || by_suffix(&name).0 == by_suffix(&earlier).0;
    let is_copy = |marked: Marked<'_>| {
        // A numbered copy moves on by a rename, unless it is compressed on the way.
        let is_compressed_now = is_compressed(&name) && !is_compressed(&earlier);
        let is_of_set =
            |other: Marked<'_>| other.live == marked.live && counter(other.mark).is_some();
        marked.live == earlier
            || (is_compressed_now && marked_before_extension(&earlier).any(is_of_set))
    };
    name != earlier && (is_marked_after || marked_before_extension(&name).any(is_copy))
}

/// One way to read a name as that of a copy: `a.1.log` is `a.log` with the mark `.1`.
struct Marked<'n> {
    live: String,
    mark: &'n str,
    extension: &'n str,
}

/// The ways to take a mark out of `name`, the longest mark first. A mark has digits, separators and a time's `T`.
fn marked_before_extension(name: &str) -> impl Iterator<Item = Marked<'_>> {
    let name = without_suffix(name);
    let dot = name
        .rfind('.')
        .filter(|dot| name[dot + 1..].chars().all(|c| c.is_ascii_alphabetic()));
    let (base, extension) = name.split_at(dot.unwrap_or(0));
    let earliest = base
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == 'T' || SEPARATORS.contains(&c))
        .len();
    base[earliest..]
        .match_indices(SEPARATORS)
        .filter_map(move |(at, _)| {
            let (stem, mark) = base.split_at(earliest + at);
            let starts_with_digit = mark[1..].starts_with(|c: char| c.is_ascii_digit());
            starts_with_digit.then(|| Marked {
                live: [stem, extension].concat(),
                mark,
                extension,
            })
        })
}

/// The names that a file may be a copy of: those that are there, and that of a `.log` with compressed copies.
fn live_names(names: &[String]) -> HashSet<String> {
    let mut live: HashSet<_> = names
        .iter()
        .map(|name| without_suffix(name).to_owned())
        .collect();
    for name in names.iter().filter(|name| is_compressed(name)) {
        let copies = marked_before_extension(name)
            .filter(|it| it.extension == ".log" && counter(it.mark).is_some());
        // Under a date, the counter goes up.
        live.extend(
            copies
                .map(|copy| copy.live)
                .filter(|name| !ends_with_date(name)),
        );
    }
    live
}

/// The name of the set that `name` belongs to, and its place in that.
fn place(name: &str, live_names: &HashSet<String>) -> (Vec<NamePart>, Age) {
    let Some(Marked {
        live,
        mark,
        extension,
    }) = marked_before_extension(name).find(|it| live_names.contains(&it.live))
    else {
        return by_suffix(name);
    };
    let age = match counter(mark).filter(|_| !ends_with_date(&live)) {
        Some(number) => Age::Numbered(Reverse(number)),
        None => Age::Ascending(name_parts(&[mark, extension].concat())),
    };
    (name_parts(&live), age)
}

/// The same, going only by a mark after the name.
fn by_suffix(name: &str) -> (Vec<NamePart>, Age) {
    let name = without_suffix(name);
    let (stem, suffix) = split_digits(name);
    if suffix.starts_with(SEPARATORS) && is_date(suffix) {
        return (name_parts(stem), Age::Ascending(name_parts(suffix)));
    }
    match name
        .rfind('.')
        .and_then(|dot| Some((dot, counter(&name[dot..])?)))
    {
        Some((dot, number)) => (name_parts(&name[..dot]), Age::Numbered(Reverse(number))),
        None => (name_parts(name), Age::Current),
    }
}

/// The number in a mark such as `.2`. `.001` is that of one part of a file that was cut up, and no rotation.
fn counter(mark: &str) -> Option<u32> {
    let digits = mark
        .strip_prefix('.')
        .filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
    digits.parse().ok().filter(|number| *number < 1000)
}

/// Splits off the digits and separators at the end.
fn split_digits(name: &str) -> (&str, &str) {
    name.split_at(
        name.trim_end_matches(|c: char| c.is_ascii_digit() || SEPARATORS.contains(&c))
            .len(),
    )
}

fn is_date(mark: &str) -> bool {
    mark.bytes().filter(u8::is_ascii_digit).count() >= 6
}

/// Whether a date comes right before the extension.
fn ends_with_date(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(base, _)| is_date(split_digits(base).1))
}

fn is_compressed(name: &str) -> bool {
    without_suffix(name) != name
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
    /// `a.log.2`, `a.2.log`: the highest number is the oldest.
    Numbered(Reverse<u32>),
    /// `a.log-20240302`, `a-2024-03-02-1.log`, `a-2.log`: the highest is the newest.
    Ascending(Vec<NamePart>),
    Current,
}

fn name_parts(name: &str) -> Vec<NamePart> {
    let part = |part: &[u8]| {
        if !part[0].is_ascii_digit() {
            return NamePart::Other(part.to_vec());
        }
        let digits: Vec<u8> = part
            .iter()
            .copied()
            .skip_while(|&digit| digit == b'0')
            .collect();
        NamePart::Digits(digits.len(), digits)
    };
    name.as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        .map(part)
        .collect()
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
            &[
                "d/access.10.log",
                "d/access.2.log",
                "d/access.1.log",
                "d/access.log",
                "d/error.1.log",
                "d/error.log",
            ],
            &["access.3.log.gz", "access.2.log.gz", "access.1.log"],
            &[
                "web-1.2.jsonl",
                "web-1.1.jsonl",
                "web-1.jsonl",
                "web-2.1.jsonl",
                "web-2.jsonl",
            ],
            &[
                "app-2026-03-01-2.log.gz",
                "app-2026-03-02-1.log.gz",
                "app-2026-03-02-10.log.gz",
                "app.log",
            ],
            &[
                "app.2026-03-02.0.log.gz",
                "app.2026-03-02.1.log.gz",
                "app.2026-03-03.0.log",
            ],
            &[
                "app.2026-03-02.0.log",
                "app.2026-03-02.1.log",
                "app.2026-03-02.log",
            ],
            &[
                "app_2026-03-02T09-00-00.000.log",
                "app_2026-03-02T10-00-00.000.log",
                "app.log",
            ],
            &["app_1.log", "app_2.log", "app.log"],
            &["part.1.csv.gz", "part.2.csv.gz", "part.10.csv.gz"],
            &["worker.1.log", "worker.2.log"],
        ] {
            let mut sorted = Vec::from_iter(names.iter().rev().copied());
            sort(&mut sorted, |name| name.into());
            assert_eq!(sorted, names);
        }
    }

    #[test]
    fn a_copy_has_the_name_of_its_original_with_a_mark() {
        for (name, earlier, expected) in [
            ("a.log.1", "a.log", true),
            ("a.1.log", "a.log", true),
            ("a.2.log.gz", "a.1.log", true),
            ("a-2026-03-02-1.log.gz", "a.log", true),
            ("a.log", "a.log", false),
            ("a.log", "a.1.log", false),
            ("a2.log", "a.log", false),
            ("part.2.csv", "part.1.csv", false),
            ("a-2026-03-03.csv.gz", "a-2026-03-02.csv", false),
        ] {
            assert_eq!(
                is_rotation_of(Path::new(name), Path::new(earlier)),
                expected,
                "{name} {earlier}"
            );
        }
    }
}
