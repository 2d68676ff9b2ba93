//! A file that has no name, or a hidden one, until it takes the place of its path in one step.
//!
//! A file system may put a rename on the disk before the bytes that it names, so a power cut could leave neither the
//! old file nor the new one. A draft that replaces a file is therefore synced first. A new file destroys nothing, and
//! does not wait for the disk.

use super::permissions;
use rustix::fs::Access;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Hidden, so that reading the folder passes over it.
pub(super) const DRAFT_PREFIX: &str = ".mrql-";

pub(super) struct Draft {
    pub file: File,
    hidden: Option<TempPath>,
    path: PathBuf,
    is_synced: bool,
}

impl Draft {
    pub fn new(path: PathBuf) -> io::Result<Self> {
        let folder = folder_of(&path);
        let (file, hidden) = match nameless::create(folder) {
            Some(file) => (file, None),
            None => {
                // Asking first gives the error without the draft's name in it.
                rustix::fs::access(folder, Access::WRITE_OK)?;
                // Whoever may not read the old file must not be able to open its successor in the meantime.
                let mode = if path.exists() { 0o600 } else { 0o666 };
                let mut builder = tempfile::Builder::new();
                builder
                    .prefix(DRAFT_PREFIX)
                    .permissions(Permissions::from_mode(mode));
                let (file, hidden) = builder.tempfile_in(folder)?.into_parts();
                (file, Some(hidden))
            }
        };
        Ok(Self {
            file,
            hidden,
            path,
            is_synced: false,
        })
    }

    /// If there is a file to replace, takes over its permissions and waits for the disk. No write may follow.
    pub fn prepare(&mut self) -> io::Result<()> {
        if !self.is_synced
            && let Ok(old) = self.path.metadata()
        {
            permissions::inherit(&self.file, &self.path, &old)?;
            self.file.sync_all()?;
            self.is_synced = true;
        }
        Ok(())
    }

    pub fn publish(mut self) -> io::Result<()> {
        if self.hidden.is_none() {
            match nameless::link(&self.file, &self.path) {
                // A link cannot replace a file, so that takes a hidden name and a rename.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                linked => return linked,
            }
        }
        self.prepare()?;
        let folder = folder_of(&self.path);
        let hidden = match self.hidden {
            Some(hidden) => hidden,
            None => tempfile::Builder::new()
                .prefix(DRAFT_PREFIX)
                .make_in(folder, |hidden| nameless::link(&self.file, hidden))?
                .into_temp_path(),
        };
        hidden.persist(&self.path)?;
        if self.is_synced {
            // Not every folder can be opened or synced. A power cut then leaves the old file or the new, both whole.
            _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Files that the kernel removes however the process ends, unless they have been given a name.
#[cfg(target_os = "linux")]
mod nameless {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};
    use std::{fs::File, io};

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(
            folder,
            OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC,
            Mode::from_raw_mode(0o666),
        );
        file.ok()
            .map(File::from)
            .filter(|file| handle(file).exists())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            handle(file),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

/// Only Linux has files with no name.
#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
