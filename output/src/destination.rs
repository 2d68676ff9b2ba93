//! Where bytes go: a stream as they come, or a file that appears only when it is whole.

use super::draft::{Draft, folder_of};
use mrql_schema::as_url;
use mrql_storage::{BucketFileSystem, Cloud, FileSystem, LocalFileSystem, TableFinder, Upload};
use rustix::fs::Access;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

pub(super) enum Destination {
    /// Standard output, or else a pipe or a device. It is opened by the first write, since closing
    /// a pipe tells its reader that all has been written.
    Stream {
        path: Option<PathBuf>,
        file: Option<File>,
    },
    /// A file, which appears when it is whole.
    Draft(Draft),
    /// An object, which appears when its upload is completed.
    Object(Box<Upload>),
    /// Whatever the caller does with the bytes.
    Writer(Box<dyn Write + Send>),
}

impl Destination {
    pub fn stdout() -> Self {
        Self::Stream {
            path: None,
            file: None,
        }
    }

    pub fn at(path: &Path, threads: usize) -> io::Result<Self> {
        if let Some(url) = as_url(path) {
            let cloud = Arc::new(Cloud::for_writing(threads));
            let (bucket, key) = cloud.bucket(url)?;
            let upload = bucket.upload(key)?;
            refuse_tables(&BucketFileSystem(cloud), mrql_storage::folder_of(url))?;
            // The object would hide the folder from readers. Whoever may not list the bucket may still write to it.
            let below = bucket.list_all(&[format!("{key}/")]).unwrap_or_default();
            if below
                .iter()
                .any(|listing| !listing.folders.is_empty() || !listing.objects.is_empty())
            {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            return Ok(Self::Object(Box::new(upload)));
        }
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            if ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]
                .iter()
                .any(|name| path == Path::new(name))
            {
                return Ok(Self::stdout());
            }
            // Such a name stands for a file that is open already, which its owner does not expect to be replaced.
            if path.starts_with("/dev/fd") || path.starts_with("/proc") {
                return Ok(Self::Stream {
                    path: Some(path),
                    file: None,
                });
            }
            let Ok(target) = path.read_link() else { break };
            path = folder_of(&path).join(target);
        }
        match path.metadata() {
            Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(old) if !old.is_file() => {
                return Ok(Self::Stream {
                    path: Some(path),
                    file: None,
                });
            }
            Ok(_) => rustix::fs::access(&path, Access::WRITE_OK)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        refuse_tables(&LocalFileSystem, &folder_of(&path).to_string_lossy())?;
        Draft::new(path).map(Self::Draft)
    }

    /// Whether dropping it leaves no trace.
    pub fn is_unseen(&self) -> bool {
        !matches!(self, Self::Stream { file: Some(_), .. })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            Ok(())
        } else {
            self.file()?.write_all(bytes)
        }
    }

    fn file(&mut self) -> io::Result<&mut dyn Write> {
        Ok(match self {
            Self::Writer(writer) => writer,
            Self::Object(upload) => upload,
            Self::Draft(Draft { file, .. })
            | Self::Stream {
                file: Some(file), ..
            } => file,
            Self::Stream {
                path: Some(path),
                file,
            } => file.insert(fs::OpenOptions::new().append(true).open(path)?),
            // `Stdout` itself would search every piece for line ends.
            Self::Stream { path: None, file } => {
                mrql_storage::enlarge_pipe(io::stdout());
                file.insert(io::stdout().as_fd().try_clone_to_owned()?.into())
            }
        })
    }

    /// Does what may wait or fail, once all bytes have been written.
    pub fn prepare(&mut self) -> io::Result<()> {
        match self {
            Self::Draft(draft) => draft.prepare(),
            _ => self.file().map(drop),
        }
    }

    /// Makes a file or an object appear.
    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Draft(draft) => draft.publish(),
            Self::Object(upload) => upload.complete(),
            Self::Stream { .. } | Self::Writer(_) => Ok(()),
        }
    }
}

/// Fails if `folder` is a table that has a log, or is in one.
pub(super) fn refuse_tables(files: &dyn FileSystem, folder: &str) -> io::Result<()> {
    TableFinder::new(files)
        .around(folder)?
        .map_or(Ok(()), |table| Err(table.refuse_write()))
}
