//! The files under a path at one moment, as far as that can be told without opening them.

use super::compression::without_suffix;
use super::version::{Change, FileVersion};
use super::walk;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub(super) struct Listing(BTreeMap<PathBuf, FileVersion>);

impl Listing {
    pub fn of(path: &Path) -> Self {
        let stamped = |path: PathBuf| {
            let version = FileVersion::of_unopened(&path.metadata().ok()?);
            Some((path, version))
        };
        Self(
            walk::find(path)
                .unwrap_or_default()
                .into_iter()
                .filter_map(stamped)
                .collect(),
        )
    }

    /// Whether a file has come, gone or been touched since `earlier`.
    pub fn differs_from(&self, earlier: &Self) -> bool {
        let mut pairs = self.0.values().zip(earlier.0.values());
        self.0.keys().ne(earlier.0.keys())
            || pairs.any(|(now, then)| now.compare(then) != Change::None)
    }

    /// The files of `earlier` that are gone, and have been neither renamed, compressed nor replaced.
    pub fn vanished_since<'e>(&self, earlier: &'e Self) -> Vec<&'e Path> {
        let plain_name = |path: &Path| without_suffix(&path.to_string_lossy()).to_owned();
        let (names, ids): (HashSet<_>, HashSet<_>) = self
            .0
            .iter()
            .map(|(path, file)| (plain_name(path), file.id))
            .unzip();
        let gone = earlier
            .0
            .iter()
            .filter(|(path, file)| !ids.contains(&file.id) && !names.contains(&plain_name(path)));
        gone.map(|(path, _)| path.as_path()).collect()
    }
}
