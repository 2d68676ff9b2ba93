//! The databases of a run. They may be large, so they are read only if the query looks an address up.

use super::{Database, last_bytes};
use crate::{EnvironmentError, Fault};
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// The format has this before its metadata, which takes at most so many bytes at the end of the file.
const MARKER: &[u8] = b"\xab\xcd\xefMaxMind.com";
const METADATA_BYTES: u64 = 128 << 10;

#[derive(Debug, Default)]
pub struct Databases {
    /// They are held open, so an update that renames a new file into place does not disturb the run.
    files: Vec<(PathBuf, File)>,
    read: OnceLock<Result<Vec<Arc<Database>>, String>>,
}

impl Databases {
    /// Fails at once for a file that is missing, or of another kind.
    pub fn open(paths: &[PathBuf]) -> Result<Self, EnvironmentError> {
        let mut databases = Self::default();
        for path in paths {
            let file = File::open(path).map_err(|error| EnvironmentError::BadDatabase {
                path: path.clone(),
                reason: error.to_string(),
            })?;
            if !has_marker(&file) {
                Database::read(path, &file)?;
            }
            databases.files.push((path.clone(), file));
        }
        Ok(databases)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// All of them, which the first call reads.
    pub fn get(&self) -> Result<&[Arc<Database>], Fault> {
        let read = |(path, file): &(PathBuf, File)| {
            Database::read(path, file)
                .map(Arc::new)
                .map_err(|error| error.to_string())
        };
        let all = self
            .read
            .get_or_init(|| self.files.iter().map(read).collect());
        all.as_deref().map_err(Fault::new)
    }
}

fn has_marker(file: &File) -> bool {
    let end = last_bytes(file, METADATA_BYTES).unwrap_or_default();
    memchr::memmem::rfind(&end, MARKER).is_some()
}
