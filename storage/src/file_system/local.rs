//! The file system of this machine.

use super::{FileSystem, Listing, Liveness, StoredFile, WritableFileSystem};
use crate::workers::side_by_side;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// They wait for the disk, which commits the changes of all of them at once.
const SYNCING_THREADS: usize = 16;

#[derive(Debug)]
pub struct LocalFileSystem;

fn stored(metadata: &Metadata) -> StoredFile {
    StoredFile::new(
        metadata.len(),
        metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000,
    )
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if is_absent(&error) => Ok(()),
        outcome => outcome,
    }
}

fn list(prefix: &str) -> io::Result<Listing> {
    let (folder, start) = prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1));
    let mut listing = Listing::default();
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(listing),
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        if !entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(start.as_bytes())
        {
            continue;
        }
        let Ok(name) = entry.file_name().into_string() else {
            return Err(io::Error::other(format!(
                "the name of {} is not UTF-8",
                entry.path().display()
            )));
        };
        // A broken link counts as a file, and an entry that has just been deleted as nothing.
        match fs::metadata(entry.path()).or_else(|_| entry.metadata()) {
            Ok(metadata) if metadata.is_dir() => listing.folders.push(name),
            Ok(metadata) => listing.files.push((name, stored(&metadata))),
            Err(error) => unless_absent(Err(error))?,
        }
    }
    Ok(listing)
}

impl FileSystem for LocalFileSystem {
    fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
        prefixes.iter().map(|prefix| list(prefix)).collect()
    }

    fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>> {
        Ok(names.iter().map(|name| Path::new(name).is_dir()).collect())
    }

    fn file(&self, name: &str) -> io::Result<StoredFile> {
        Ok(stored(&fs::symlink_metadata(name)?))
    }

    fn read_all(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read(name)
    }

    /// Of a name that does not exist, the links in the part that does are followed.
    fn canonical(&self, name: &str) -> io::Result<String> {
        let path = std::path::absolute(if name.is_empty() { "." } else { name })?;
        let resolve = |above: &Path| {
            Some(
                above
                    .canonicalize()
                    .ok()?
                    .join(path.strip_prefix(above).ok()?),
            )
        };
        let resolved = path
            .ancestors()
            .find_map(resolve)
            .unwrap_or_else(|| path.clone());
        Ok(resolved.to_string_lossy().trim_end_matches('/').to_owned())
    }

    fn liveness(&self, name: &str) -> Liveness {
        let file = match File::open(name) {
            Ok(file) => file,
            Err(error) if is_absent(&error) => return Liveness::Dead,
            Err(_) => return Liveness::Unknown,
        };
        // A cluster's driver that writes to a `file://` URL has a heartbeat, and no lock.
        if file.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            return Liveness::Unknown;
        }
        match file.try_lock_shared() {
            Ok(()) => Liveness::Dead,
            Err(TryLockError::WouldBlock) => Liveness::Alive,
            Err(TryLockError::Error(_)) => Liveness::Unknown,
        }
    }
}

impl WritableFileSystem for LocalFileSystem {
    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let draft = format!("{name}.draft");
        let mut file = File::create(&draft)?;
        file.write_all(content)?;
        if !content.is_empty() {
            file.sync_data()?;
        }
        fs::rename(draft, name)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        if let Some(folder) = Path::new(to).parent() {
            fs::create_dir_all(folder)?;
        }
        fs::rename(from, to)
    }

    fn delete(&self, names: &[String]) -> io::Result<()> {
        names
            .iter()
            .try_for_each(|name| unless_absent(fs::remove_file(name)))
    }

    fn delete_folder(&self, name: &str) -> io::Result<()> {
        unless_absent(fs::remove_dir_all(name))
    }

    fn delete_if_empty(&self, name: &str) {
        _ = fs::remove_dir(name);
    }

    /// It syncs files as well.
    fn sync(&self, folders: &[String]) -> io::Result<()> {
        let sync = |name: &String| match File::open(name).and_then(|opened| opened.sync_all()) {
            // Some file systems cannot sync a folder.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported
                ) =>
            {
                Ok(())
            }
            outcome => unless_absent(outcome),
        };
        side_by_side(folders.iter(), SYNCING_THREADS, sync).map(drop)
    }

    fn keep_alive(&self, name: &str) -> io::Result<Box<dyn Send + Sync>> {
        let folder = Path::new(name).parent().unwrap_or(Path::new("."));
        // The file gets its name only once it is locked. Until then, another writer may clear it or its folder away.
        let draft = format!("{name}.draft");
        loop {
            if let Err(error) = fs::create_dir(folder)
                && !folder.is_dir()
            {
                return Err(error);
            }
            let locked = File::create(&draft).and_then(|file| {
                // Where there are no locks, others take the file for a heartbeat that has stopped.
                _ = file.lock();
                fs::rename(&draft, name).map(|()| file)
            });
            match locked {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                locked => return Ok(Box::new(locked?)),
            }
        }
    }
}
