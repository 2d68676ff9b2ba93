//! Publishes the files of a result in a folder: it names them, and says what the journal is to list.

use super::layout::{self, Place};
use super::{PartFormat, compatibility};
use crate::destination::refuse_tables;
use crate::permissions;
use mrql_schema::{Cancellation, Error};
use mrql_storage::{
    BucketFileSystem, Changes, Cloud, LocalFileSystem, Location, Move, PartName, Publication,
    RemoteFileSystem, Replacement, WritableFileSystem, ancestors, check_wanted, join,
};
use rustix::fs::{Access, Mode};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

/// A folder that a result may be written to, as far as that can be told without its rows.
#[derive(Clone)]
pub struct OutputFolder {
    files: Arc<dyn WritableFileSystem>,
    location: Location,
    name: String,
    format: PartFormat,
}

impl OutputFolder {
    pub(super) fn local(path: &Path, format: PartFormat) -> Result<Self, Error> {
        Self::local_through(Arc::new(LocalFileSystem), path, format)
    }

    pub(super) fn local_through(
        files: Arc<dyn WritableFileSystem>,
        path: &Path,
        format: PartFormat,
    ) -> Result<Self, Error> {
        let failed = |cause| Error::Write {
            file: format.folder.clone(),
            cause,
        };
        let path = std::path::absolute(path).map_err(failed)?;
        let name = path
            .to_str()
            .ok_or_else(|| failed(io::Error::other("its path is not UTF-8")))?;
        let nearest = if path.exists() {
            &path
        } else {
            path.parent().unwrap_or(&path)
        };
        fs::read_dir(nearest).map_err(failed)?;
        rustix::fs::access(nearest, Access::WRITE_OK).map_err(|cause| failed(cause.into()))?;
        Self::checked(files, Location::Local, name, format)
    }

    pub(super) fn in_bucket(
        cloud: &Arc<Cloud>,
        url: &Path,
        format: PartFormat,
    ) -> Result<Self, Error> {
        let files = Arc::new(BucketFileSystem(cloud.clone()));
        Self::checked(
            files,
            Location::Bucket(cloud.clone()),
            &url.to_string_lossy(),
            format,
        )
    }

    /// A folder that a cluster's driver reaches through `files`, and reads through `reader`.
    pub fn on_cluster(
        files: Arc<dyn WritableFileSystem>,
        reader: Arc<dyn RemoteFileSystem>,
        url: &str,
        format: PartFormat,
    ) -> Result<Self, Error> {
        Self::checked(files, Location::Cluster(reader), url, format)
    }

    fn checked(
        files: Arc<dyn WritableFileSystem>,
        location: Location,
        name: &str,
        format: PartFormat,
    ) -> Result<Self, Error> {
        let folder = Self {
            files,
            location,
            name: name.trim_end_matches('/').to_owned(),
            format,
        };
        folder.check().map_err(|cause| folder.failure(cause))?;
        Ok(folder)
    }

    fn check(&self) -> io::Result<()> {
        refuse_tables(&*self.files, &self.name)?;
        // Reading the name would give that file. Some stores show a folder as an empty object.
        let is_remote = !matches!(self.location, Location::Local);
        if is_remote && self.files.file(&self.name).is_ok_and(|file| file.size > 0) {
            return Err(io::Error::other(
                "there is a file of this name; remove it, or name another folder",
            ));
        }
        layout::check_top(&*self.files, &self.name, &self.format)
    }

    /// Makes the folder, and the hidden file that shows that this write is alive.
    pub fn start(&self) -> Result<FolderWrite, Error> {
        let publication = Publication::start(self.files.clone(), &self.name)
            .map_err(|cause| self.failure(cause))?;
        Ok(FolderWrite {
            folder: self.clone(),
            publication,
        })
    }

    /// The error for a failure to write it.
    pub fn failure(&self, cause: io::Error) -> Error {
        Error::Write {
            file: self.format.folder.clone(),
            cause,
        }
    }
}

/// One write to an [`OutputFolder`]. Dropped before it is [committed](Self::commit), it leaves the folder as it was.
pub struct FolderWrite {
    folder: OutputFolder,
    publication: Publication,
}

impl FolderWrite {
    /// The folder in which new files may wait. Their names must have no extension, so that no glob finds them.
    pub fn staging_folder(&self) -> String {
        self.publication.staging_folder()
    }

    /// Whether the folder was not there before this write.
    pub fn is_folder_new(&self) -> bool {
        self.publication.is_folder_new()
    }

    /// Locks the folder, and finds the place of each of `partitions` in it.
    fn places(&self, partitions: &[&str], cancellation: &Cancellation) -> io::Result<Vec<Place>> {
        let OutputFolder {
            files,
            location,
            name,
            format,
        } = &self.folder;
        self.publication.lock(cancellation)?;
        let layout = layout::plan(&**files, name, format, partitions)?;
        compatibility::check(location, name, format, layout.staying)?;
        check_wanted(cancellation)?;
        Ok(layout.places)
    }

    /// Begins to publish the files that are staged under the numbers of `partitions`.
    ///
    /// A file that replaces others is moved only after the commit, over the old one if that has its kind of name.
    /// So even a reader that knows nothing of journals finds the rows of each partition once.
    pub(super) fn begin_locally(
        &mut self,
        partitions: &[&str],
        cancellation: &Cancellation,
    ) -> Result<(), Error> {
        let folder = self.folder.clone();
        let staging = self.staging_folder();
        let places = self
            .places(partitions, cancellation)
            .map_err(|cause| folder.failure(cause))?;
        let mut changes = Changes::default();
        let mut sources = Vec::new();
        for (
            number,
            Place {
                path,
                mut replaced,
                next_number,
            },
        ) in places.into_iter().enumerate()
        {
            let staged = format!("{staging}/{number}");
            let name_for = |number| {
                join(
                    &path,
                    &PartName::numbered(number).with(&folder.format.extension),
                )
            };
            if replaced.is_empty() {
                changes.added.push(name_for(next_number));
                sources.push(staged);
                continue;
            }
            prepare_replacement(&folder.name, &staged, &replaced)
                .map_err(|cause| failure_in(&folder, &path, cause))?;
            let has_own_name = |old: &String| {
                PartName::of_path(old).is_some_and(|part| *old == name_for(part.number))
            };
            let name = replaced
                .iter()
                .position(has_own_name)
                .map_or_else(|| name_for(next_number), |at| replaced.remove(at));
            changes.replacements.push(Replacement {
                moved: Some(Move {
                    staged: number.to_string(),
                    name,
                }),
                deleted: replaced,
            });
        }
        let added = changes.added.clone();
        // Where letter case does not count, `k=a` may be the `k=A` of the listing. Undoing would delete its file.
        let check_free = |name: &String| match folder.files.file(&join(&folder.name, name)) {
            Ok(_) => Err(failure_in(
                &folder,
                name,
                io::ErrorKind::AlreadyExists.into(),
            )),
            Err(_) => Ok(()),
        };
        added.iter().try_for_each(check_free)?;
        self.publication
            .begin(changes)
            .map_err(|cause| folder.failure(cause))?;
        for (staged, name) in sources.iter().zip(&added) {
            check_free(name)?;
            folder
                .files
                .rename(staged, &join(&folder.name, name))
                .map_err(|cause| failure_in(&folder, name, cause))?;
        }
        Ok(())
    }

    /// Begins to publish one file for each item of `partitions`, and gives the URLs at which the caller is to put them.
    /// A partition may be named several times. A result with no `partition by` has the one partition "".
    pub fn begin_remotely(
        &mut self,
        partitions: &[&str],
        cancellation: &Cancellation,
    ) -> Result<Vec<String>, Error> {
        let folder = self.folder.clone();
        let distinct = Vec::from_iter(BTreeSet::from_iter(partitions.iter().copied()));
        let found = self
            .places(&distinct, cancellation)
            .map_err(|cause| folder.failure(cause))?;
        let mut places = BTreeMap::from_iter(distinct.into_iter().zip(found));
        let mut changes = Changes::default();
        for partition in partitions {
            let place = places.get_mut(partition).expect("each has a place");
            let writer = folder.format.by.map(|_| self.publication.id().as_str());
            let name = PartName::padded(place.next_number, writer).with(&folder.format.extension);
            changes.added.push(join(&place.path, &name));
            place.next_number += 1;
        }
        let deleted = Vec::from_iter(places.into_values().flat_map(|place| place.replaced));
        if !deleted.is_empty() {
            changes.replacements.push(Replacement {
                moved: None,
                deleted,
            });
        }
        let urls = changes
            .added
            .iter()
            .map(|name| join(&folder.name, name))
            .collect();
        self.publication
            .begin(changes)
            .map_err(|cause| folder.failure(cause))?;
        Ok(urls)
    }

    /// Takes the write back, as dropping it does, and says whether the folder is as it was.
    pub fn abort(mut self) -> bool {
        self.publication.abort()
    }

    /// Makes the write final.
    pub fn commit(self) -> Result<(), Error> {
        self.publication
            .commit()
            .map_err(|cause| self.folder.failure(cause))
    }
}

fn failure_in(folder: &OutputFolder, path: &str, cause: io::Error) -> Error {
    Error::Write {
        file: join(&folder.format.folder, path),
        cause,
    }
}

/// Makes sure that `staged` can take the place of `replaced`, since that cannot be taken back. It gets their access rights.
fn prepare_replacement(folder: &str, staged: &str, replaced: &[String]) -> io::Result<()> {
    let new = File::open(staged)?;
    for old in replaced {
        let old = join(folder, old);
        let partition = ancestors(&old).nth(1).unwrap_or(folder);
        rustix::fs::access(partition, Access::WRITE_OK | Access::EXEC_OK)?;
        let parent = fs::metadata(partition)?;
        let own = new.metadata()?;
        if parent.dev() != own.dev() {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        // In a sticky folder, only root and the owners of the folder and of a file may delete that file.
        let may_delete = [0, parent.uid(), fs::symlink_metadata(&old)?.uid()];
        if Mode::from_raw_mode(parent.mode() as _).contains(Mode::SVTX)
            && !may_delete.contains(&own.uid())
        {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    let first = join(folder, &replaced[0]);
    permissions::inherit(&new, Path::new(&first), &fs::metadata(&first)?)
}
