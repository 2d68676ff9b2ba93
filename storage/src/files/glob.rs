//! Globs.

use crate::file_system::{is_hidden_file, is_hidden_folder};
use glob::Pattern;
use mrql_schema::Error;
use std::path::{Path, PathBuf};

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// One component of a glob.
pub(super) enum Step {
    Literal(PathBuf),
    Wildcard(Pattern),
    /// `**`
    AnyFolders,
}

pub(super) fn steps(glob: &Path) -> Result<Vec<Step>, Error> {
    let step = |part: &std::ffi::OsStr| match part.to_str() {
        Some("**") => Ok(Step::AnyFolders),
        Some(text) if is_wildcard(text) => {
            Pattern::new(text).map(Step::Wildcard).map_err(|error| {
                Error::Usage(format!(
                    "`{}` is not a valid glob: {}",
                    glob.display(),
                    error.msg
                ))
            })
        }
        _ => Ok(Step::Literal(part.into())),
    };
    glob.iter().map(step).collect()
}

pub(super) fn is_wildcard(name: &str) -> bool {
    name.contains(WILDCARDS)
}

/// What a name in a listing stands for.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    File,
    Folder,
}

impl Kind {
    /// Whether reading a folder leaves this name out.
    pub fn hides(self, name: &str) -> bool {
        match self {
            Self::File => is_hidden_file(name),
            Self::Folder => is_hidden_folder(name),
        }
    }
}

/// The step at which a name in a folder goes on, if it matches `steps[step]`. Past the last step, all but hidden names do.
pub(super) fn next_step(steps: &[Step], step: usize, name: &str, kind: Kind) -> Option<usize> {
    match steps.get(step) {
        None | Some(Step::AnyFolders) => {
            (!kind.hides(name.trim_start_matches('/'))).then_some(step)
        }
        Some(Step::Literal(literal)) => (literal == Path::new(name)).then_some(step + 1),
        Some(Step::Wildcard(pattern)) => matches(pattern, name, kind).then_some(step + 1),
    }
}

/// A pattern matches a hidden name only if it spells the part that hides it, as `.*` and `*._COPYING_` do.
fn matches(pattern: &Pattern, name: &str, kind: Kind) -> bool {
    let text = pattern.as_str();
    let spells_start =
        text.starts_with(['.', '_', '~']) && kind.hides(&name[..name.ceil_char_boundary(2)]);
    pattern.matches(name) && (!kind.hides(name) || spells_start || text.contains("COPYING"))
}

/// The part of `path` before its first component with a wildcard.
pub(super) fn literal_start(path: &str) -> &str {
    match path.find(WILDCARDS) {
        Some(at) if !Path::new(path).exists() => &path[..path[..at].rfind('/').unwrap_or(0)],
        _ => path,
    }
}
