//! Leaves out the files that would make the rows of another count twice.

use super::compression::without_suffix;
use super::{Decoding, InputFile, Stream};
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

/// `files`, of which one that is named twice is kept once, and so is one that lies beside its compressed copy.
pub fn without_copies(files: Vec<InputFile>, decoding: &Decoding) -> Vec<InputFile> {
    let is_copy = find_copies(&files, decoding);
    files
        .into_iter()
        .zip(is_copy)
        .filter(|(_, is_copy)| !is_copy)
        .map(|(file, _)| file)
        .collect()
}

fn find_copies(files: &[InputFile], decoding: &Decoding) -> Vec<bool> {
    let mut is_copy = vec![false; files.len()];
    let mut by_identity = HashMap::<_, Vec<usize>>::new();
    let mut by_plain_name = HashMap::<_, Vec<usize>>::new();
    for (at, file) in files
        .iter()
        .enumerate()
        .filter(|(_, file)| file.size().is_some())
    {
        let namesakes = by_identity.entry(version(file)).or_default();
        if namesakes
            .iter()
            .any(|other| real_path(&files[*other]) == real_path(file))
        {
            is_copy[at] = true;
            continue;
        }
        namesakes.push(at);
        let twins = by_plain_name.entry(without_suffix(&file.name)).or_default();
        for other in twins
            .iter()
            .copied()
            .filter(|other| files[*other].name != file.name)
        {
            // Of two with the same text, the one that is not compressed is quicker to read.
            let pair = if without_suffix(&file.name) == file.name {
                [at, other]
            } else {
                [other, at]
            };
            if !is_copy[other]
                && let Some(copy) = copy_among(pair.map(|at| &files[at]), decoding)
            {
                is_copy[pair[copy]] = true;
            }
        }
        twins.push(at);
    }
    is_copy
}

/// What two names of one file have in common. Two hard links have too, and those are two files to whoever names both.
fn version(file: &InputFile) -> impl std::hash::Hash + Eq + '_ {
    let member = file.name.strip_prefix(&*file.path().to_string_lossy());
    let url = mrql_schema::as_url(file.path());
    (
        file.version.id,
        file.version.object.map(|object| object.place),
        url,
        member,
    )
}

fn real_path(file: &InputFile) -> PathBuf {
    file.path()
        .canonicalize()
        .unwrap_or_else(|_| file.path().to_owned())
}

/// Which of two files has no text but the start of the other's, as it has while it is being compressed or unpacked.
/// If they are the same, it is the second.
fn copy_among(pair: [&InputFile; 2], decoding: &Decoding) -> Option<usize> {
    let open = |file: &InputFile| {
        let text = if file.size() == Some(0) {
            Box::new(std::io::empty())
        } else {
            file.text(0..u64::MAX / 2, decoding).ok()?
        };
        Some(BufReader::<Stream>::with_capacity(1 << 16, text))
    };
    let mut first = open(pair[0])?;
    let mut second = open(pair[1])?;
    let mut has_common_start = false;
    loop {
        let length = match (first.fill_buf(), second.fill_buf()) {
            (Ok(_), Ok([])) => return Some(1),
            // An empty log may be about to grow, and costs nothing.
            (Ok([]), Ok(_)) => return has_common_start.then_some(0),
            (Ok(left), Ok(right)) => {
                let length = left.len().min(right.len());
                (left[..length] == right[..length]).then_some(length)?
            }
            // A compressed file that is unfinished ends with an error.
            (Ok(_), Err(_)) => return has_common_start.then_some(1),
            (Err(_), Ok(_)) => return has_common_start.then_some(0),
            (Err(_), Err(_)) => return None,
        };
        has_common_start = true;
        first.consume(length);
        second.consume(length);
    }
}
