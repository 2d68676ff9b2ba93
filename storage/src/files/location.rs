//! Where the files of a path are, and so what lists and reads them.

use super::InputFile;
use crate::cloud::Cloud;
use crate::file_system::{BucketFileSystem, FileSystem, LocalFileSystem, StoredFile};
use crate::{Remote, RemoteFileSystem};
use mrql_schema::Error;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone)]
pub enum Location {
    Local,
    Bucket(Arc<Cloud>),
    Cluster(Arc<dyn RemoteFileSystem>),
}

impl Location {
    pub fn file_system(&self) -> Arc<dyn FileSystem> {
        match self {
            Self::Local => Arc::new(LocalFileSystem),
            Self::Bucket(cloud) => Arc::new(BucketFileSystem(cloud.clone())),
            Self::Cluster(remote) => remote.clone(),
        }
    }

    /// The file that a listing has shown, or that a table's log has. The files of a log never change.
    pub fn open(&self, name: &str, stored: &StoredFile) -> Result<InputFile, Error> {
        match (self, &stored.object) {
            (Self::Local, _) => InputFile::find(Path::new(name)),
            (Self::Bucket(_), Some(object)) => Ok(InputFile::of_object(object.clone())),
            (Self::Bucket(cloud), None) => {
                let object = cloud
                    .bucket(name)
                    .and_then(|(bucket, key)| bucket.immutable(key, stored.size, stored.modified));
                Ok(InputFile::of_object(object.map_err(Error::reading(name))?))
            }
            (Self::Cluster(remote), _) => Ok(InputFile::listed(
                name,
                stored,
                remote.clone() as Arc<dyn Remote>,
            )),
        }
    }
}
