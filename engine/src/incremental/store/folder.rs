//! A private folder with a file for each entry, which is safe to share between runs.
//!
//! A file is written whole under another name and then renamed, and its reader checks it against a checksum. So a
//! run that is killed, or overlaps with another, can at worst make a later one read its input again.

use super::key::Key;
use super::storage::{Content, Region, Storage};
use std::cmp::Reverse;
use std::fmt;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const SUFFIX: &str = ".kept";
const DRAFT_PREFIX: &str = ".tmp";

/// It is made when it is first used.
#[derive(Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    fn path(&self, key: Key) -> PathBuf {
        self.0.join(format!("{key}{SUFFIX}"))
    }

    /// Its entries, with the drafts that killed runs have left. Anything else in the folder is never touched.
    fn files(&self) -> io::Result<Vec<(Option<Key>, PathBuf, Metadata)>> {
        let entries = match self.0.read_dir() {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            entries => entries?.flatten(),
        };
        let own_file = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let stem = name.to_str()?.strip_suffix(SUFFIX)?;
            let key = if stem.starts_with(DRAFT_PREFIX) {
                None
            } else {
                Some(Key::parse(stem)?)
            };
            Some((
                key,
                entry.path(),
                entry.metadata().ok().filter(Metadata::is_file)?,
            ))
        };
        Ok(entries.filter_map(own_file).collect())
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Storage for Folder {
    fn open(&self) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)?;
        let folder = self.0.metadata()?;
        // SAFETY: it takes no argument, and cannot fail.
        if folder.uid() != unsafe { libc::geteuid() } {
            return Err(io::Error::other("it belongs to another user"));
        }
        if folder.mode() & 0o022 != 0 {
            return Err(io::Error::other("other users can write to it"));
        }
        Ok(())
    }

    fn find(&self, key: Key, is_use: bool) -> io::Result<Option<Region>> {
        let file = match File::open(self.path(key)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        if is_use {
            // A cache that cannot be written is still worth reading.
            _ = file.set_modified(SystemTime::now());
        }
        Ok(Some(Region {
            bytes: 0..file.metadata()?.len(),
            file: file.into(),
        }))
    }

    fn write(&self, key: Key, _: u64, content: &mut Content<'_>) -> io::Result<()> {
        let draft = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .suffix(SUFFIX)
            .tempfile_in(&self.0)?;
        let mut out = BufWriter::new(draft.as_file());
        content(&mut out)?;
        out.flush()?;
        drop(out);
        // Renaming over a file would make ext4 write the new one to disk at once.
        self.remove(key)?;
        match draft.persist(self.path(key)) {
            // Another run has evicted the draft.
            Err(failure) if failure.error.kind() == ErrorKind::NotFound => Ok(()),
            persisted => Ok(persisted.map(drop)?),
        }
    }

    fn remove(&self, key: Key) -> io::Result<()> {
        remove_file(&self.path(key))
    }

    fn retain(&self, keeps: &mut dyn FnMut(Option<Key>, u64) -> bool) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|(.., file)| Reverse((file.mtime(), file.mtime_nsec())));
        for (key, path, file) in files {
            if !keeps(key, file.len()) {
                remove_file(&path)?;
            }
        }
        Ok(())
    }
}

/// Deletes a file, unless another run has.
fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|cause| {
        if cause.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(cause)
        }
    })
}
