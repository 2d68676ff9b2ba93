//! Refuses outputs that would destroy an input, or each other.

use mrql_engine::Error;
use mrql_engine::Query;
use mrql_formats::{as_url, without_secrets};
use mrql_output::Target;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

/// What two names of one file have in common. Pipes, terminals and devices have none: they may be shared.
#[derive(PartialEq)]
enum Identity {
    Inode(u64, u64),
    Future(PathBuf),
    /// An output that is a folder, or may become one. All below it is part of it.
    Tree(PathBuf),
}

impl Identity {
    fn of_existing(file: &Metadata) -> Option<Self> {
        file.is_file().then(|| Self::Inode(file.dev(), file.ino()))
    }

    fn of_stream(stream: impl AsFd) -> Option<Self> {
        Self::of_existing(
            &File::from(stream.as_fd().try_clone_to_owned().ok()?)
                .metadata()
                .ok()?,
        )
    }

    fn of_path(path: &Path) -> Option<Self> {
        if let Some(url) = as_url(path) {
            return Some(Self::Tree(url.into()));
        }
        if let Ok(file) = fs::metadata(path) {
            return if file.is_dir() {
                path.canonicalize().ok().map(Self::Tree)
            } else {
                Self::of_existing(&file)
            };
        }
        let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
        let end = std::iter::successors(std::path::absolute(path).ok(), follow)
            .take(MOST_LINKS)
            .last()?;
        Some(Self::Future(
            end.parent()?.canonicalize().ok()?.join(end.file_name()?),
        ))
    }
}

/// Fails if one of `outputs` of `query` is the same file as another, or as one of `inputs` or a folder of partitions
/// above one, under whatever name.
pub fn refuse_clashes<'a>(
    query: &Query,
    outputs: impl Iterator<Item = Target>,
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let folders = query
        .results()
        .filter(|result| result.partition_by.is_some());
    let folders: Vec<_> = folders
        .filter_map(|result| result.path.as_deref())
        .collect();
    let mut taken: Vec<(Identity, String)> = Vec::new();
    for output in outputs {
        if let Target::Path(path) = &output {
            refuse_inside(path, &folders)?;
        }
        let (identity, name) = match output {
            Target::Stdout => (
                Identity::of_stream(io::stdout()),
                "standard output".to_owned(),
            ),
            // Opening it gives the error.
            Target::Path(path) if path.is_dir() && !folders.contains(&path.as_path()) => continue,
            Target::Path(path) => (
                Identity::of_path(&path),
                without_secrets(&path.to_string_lossy()),
            ),
        };
        let Some(identity) = identity else { continue };
        if let Some((_, other)) = taken.iter().find(|(other, _)| *other == identity) {
            return Err(Error::Usage(format!(
                "two outputs are the same file, {other} and {name}; rename one"
            )));
        }
        taken.push((identity, name));
    }
    // Only a file that exists can be an input, and there may be thousands to look at.
    taken.retain(|(identity, _)| !matches!(identity, Identity::Future(_)));
    for input in inputs.take_while(|_| !taken.is_empty()) {
        let identity = if input.as_os_str() == "-" {
            Identity::of_stream(io::stdin())
        } else {
            Identity::of_path(input)
        };
        let holds_input = |output: &Identity| match output {
            Identity::Tree(top) => input
                .canonicalize()
                .as_ref()
                .unwrap_or(input)
                .starts_with(top),
            file => Some(file) == identity.as_ref(),
        };
        if let Some((_, name)) = taken.iter().find(|(output, _)| holds_input(output)) {
            let input = input.display();
            return Err(Error::Usage(format!(
                "{name} is also an input, as {input}; write the output somewhere else"
            )));
        }
    }
    Ok(())
}

/// Fails if `path` is below one of `folders`, which may hold only partitions.
fn refuse_inside(path: &Path, folders: &[&Path]) -> Result<(), Error> {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let Some(folder) = folders.iter().find(|it| {
        absolute(path)
            .ancestors()
            .skip(1)
            .any(|above| above == absolute(it))
    }) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "{} is inside {}, which is also an output; move one",
        path.display(),
        folder.display()
    )))
}
