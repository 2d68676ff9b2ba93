//! The buckets of S3 as a file system. A folder is what the keys of some objects start with.

use super::{FileSystem, HEARTBEAT, Listing, StoredFile, WritableFileSystem};
use crate::cloud::{Bucket, Cloud, Object};
use crate::workers::side_by_side;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::{fmt, thread};

/// How many folders are asked for at once.
const LOOK_UPS: usize = 64;

pub struct BucketFileSystem(pub Arc<Cloud>);

impl fmt::Debug for BucketFileSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("S3")
    }
}

impl From<Arc<Object>> for StoredFile {
    fn from(object: Arc<Object>) -> Self {
        Self {
            size: object.size,
            modified: object.modified.unwrap_or(0) * 1000,
            object: Some(object),
        }
    }
}

impl BucketFileSystem {
    /// The bucket and the keys of `urls`, which are all in one bucket. A listing may have given them, so unlike a URL
    /// that a user gives, they may have `//`.
    fn keys(&self, urls: &[String]) -> io::Result<Option<(Bucket, Vec<String>)>> {
        let Some(top) = urls
            .first()
            .and_then(|first| super::ancestors(first).last())
        else {
            return Ok(None);
        };
        let keys = urls
            .iter()
            .map(|url| url.get(top.len() + 1..).unwrap_or_default().to_owned());
        Ok(Some((self.0.bucket(top)?.0, keys.collect())))
    }
}

fn put(bucket: &Bucket, key: &str, content: &[u8]) -> io::Result<()> {
    let mut upload = bucket.upload(key)?;
    upload.write_all(content)?;
    upload.complete()
}

impl FileSystem for BucketFileSystem {
    fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
        let Some((bucket, prefixes)) = self.keys(prefixes)? else {
            return Ok(Vec::new());
        };
        let listings = bucket
            .list_all(&prefixes)?
            .into_iter()
            .map(|listing| Listing {
                folders: listing.folders,
                files: listing
                    .objects
                    .into_iter()
                    .map(|(name, object)| (name, object.into()))
                    .collect(),
            });
        Ok(listings.collect())
    }

    fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>> {
        let is_folder = |name: &String| match self.list(std::slice::from_ref(name)) {
            Ok(listings) => {
                let last = name.rsplit('/').next();
                Ok(listings
                    .iter()
                    .flat_map(|listing| &listing.folders)
                    .any(|folder| Some(folder.as_str()) == last))
            }
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::NotFound
                ) =>
            {
                Ok(false)
            }
            Err(error) => Err(error),
        };
        side_by_side(names.iter(), LOOK_UPS, is_folder)
    }

    fn file(&self, name: &str) -> io::Result<StoredFile> {
        let (bucket, key) = self.0.bucket(name)?;
        Ok(bucket.object(key)?.into())
    }

    fn read_all(&self, name: &str) -> io::Result<Vec<u8>> {
        let (bucket, key) = self.0.bucket(name)?;
        bucket.download(key)
    }

    /// It fails for a URL that cannot be used.
    fn canonical(&self, name: &str) -> io::Result<String> {
        self.0.bucket(name).map(|_| name.to_owned())
    }
}

impl WritableFileSystem for BucketFileSystem {
    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let (bucket, key) = self.0.bucket(name)?;
        put(&bucket, key, content)
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        Err(io::Error::new(
            ErrorKind::Unsupported,
            "S3 cannot rename an object",
        ))
    }

    fn delete(&self, names: &[String]) -> io::Result<()> {
        self.keys(names)?
            .map_or(Ok(()), |(bucket, keys)| bucket.delete_all(&keys))
    }

    fn delete_folder(&self, name: &str) -> io::Result<()> {
        let Listing { folders, files } = super::list_one(self, format!("{name}/"))?;
        self.delete(&Vec::from_iter(
            files.iter().map(|(file, _)| format!("{name}/{file}")),
        ))?;
        folders
            .iter()
            .try_for_each(|folder| self.delete_folder(&format!("{name}/{folder}")))
    }

    fn delete_if_empty(&self, _: &str) {}

    fn keep_alive(&self, name: &str) -> io::Result<Box<dyn Send + Sync>> {
        let (bucket, key) = self.0.bucket(name)?;
        let key = key.to_owned();
        // A writer that may not delete would leave its journal behind, and the folder unreadable.
        bucket
            .delete_all(std::slice::from_ref(&key))
            .map_err(|cause| match cause.kind() {
                ErrorKind::PermissionDenied => {
                    io::Error::other(format!("{cause}; writing a folder needs leave to delete"))
                }
                _ => cause,
            })?;
        put(&bucket, &key, b"0")?;
        let (stop, stopped) = mpsc::channel();
        let beat = move || {
            let mut beats = 0_u64;
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                beats += 1;
                // If this keeps failing, another writer takes over, which the next step of this one finds out.
                _ = put(&bucket, &key, beats.to_string().as_bytes());
            }
        };
        let thread = thread::Builder::new()
            .name("heartbeat".to_owned())
            .spawn(beat)?;
        Ok(Box::new(Heartbeat {
            stop,
            thread: Some(thread),
        }))
    }
}

/// Dropping it waits for the last beat, so that none comes after its object has been deleted.
struct Heartbeat {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}
