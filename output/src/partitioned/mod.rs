//! A result that is written as `key=value` folders.
//!
//! ```text
//! batches ──encoder──▶ pieces, each of one partition ──▶ rows, in memory or on disk ──at the end──▶ a file each
//! ```
//!
//! No file is written before all rows are in. So a partition gets one file however its rows are spread, and few files
//! are open at a time however many partitions there are.

mod compatibility;
mod encoder;
mod files;
mod folder;
mod layout;
mod rows;
#[cfg(test)]
mod tests;

pub use encoder::PartitionEncoder;
pub use files::{PartFormat, PartitionFiles};
pub use folder::{FolderWrite, OutputFolder};

use super::OutputOptions;
use super::destination::Destination;
use mrql_schema::{Cancellation, Error, PartitionBy, WriteMode, as_url};
use mrql_storage::{Cloud, LocalFileSystem, WritableFileSystem, check_wanted, side_by_side};
use mrql_values::Type;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// Partitions of up to this many bytes are written side by side. A larger one has all threads to itself.
const SMALL_BYTES: u64 = 2 << 20;
/// Each holds the buffers of one file.
const MOST_LOCAL_WRITERS: usize = 8;
/// They mostly wait for the store.
const UPLOADS: usize = 16;

/// A partitioned result that this process writes, to a local folder or to S3. Dropped before it is
/// [committed](Self::commit), it leaves the folder as it was.
pub struct PartitionedOutput {
    folder: OutputFolder,
    /// The connections, if the folder is in a bucket.
    cloud: Option<Arc<Cloud>>,
    files: PartitionFiles,
    write: Option<FolderWrite>,
    threads: usize,
}

impl PartitionedOutput {
    /// Gets ready to write rows of `columns` below `path`. Past `memory` bytes they wait in `temp_dir`.
    pub fn create(
        path: &Path,
        columns: &[(String, Type)],
        by: PartitionBy,
        options: &OutputOptions,
        room: (usize, &Path),
    ) -> Result<Self, Error> {
        let format = PartFormat::new(path, columns, Some(by), options)?;
        let cloud = as_url(path).map(|_| Arc::new(Cloud::for_writing(options.threads)));
        let folder = match &cloud {
            Some(cloud) => OutputFolder::in_bucket(cloud, path, format.clone())?,
            None => OutputFolder::local(path, format.clone())?,
        };
        Ok(Self {
            folder,
            cloud,
            files: PartitionFiles::new(format, by, room)?,
            write: None,
            threads: options.threads,
        })
    }

    /// What makes the pieces that [`write`](Self::write) takes.
    pub fn encoder(&self) -> PartitionEncoder {
        self.files.encoder()
    }

    /// Takes the next rows of the result.
    pub fn write(&mut self, pieces: &[u8]) -> Result<(), Error> {
        self.files.write(pieces)
    }

    /// Writes the files, locks the folder, checks that they fit it, and does all that can still be taken back.
    pub fn begin(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        let mut write = self.folder.start()?;
        let partitions = self.files.partitions();
        match &self.cloud {
            // S3 cannot rename, so its objects are written in their places.
            Some(cloud) => {
                let urls = write.begin_remotely(&partitions, cancellation)?;
                self.write_files(UPLOADS, cancellation, |number| {
                    let (bucket, key) = cloud.bucket(&urls[number])?;
                    Ok(Destination::Object(Box::new(bucket.upload(key)?)))
                })?;
            }
            None => {
                self.stage(&write.staging_folder(), cancellation)?;
                write.begin_locally(&partitions, cancellation)?;
            }
        }
        self.write = Some(write);
        Ok(())
    }

    fn stage(&self, staging: &str, cancellation: &Cancellation) -> Result<(), Error> {
        fs::create_dir(staging).map_err(|cause| self.folder.failure(cause))?;
        let mut staged = Vec::from_iter(
            (0..self.files.partitions().len()).map(|number| format!("{staging}/{number}")),
        );
        let writers = self.threads.min(MOST_LOCAL_WRITERS);
        let create = |number: usize| {
            Ok(Destination::Writer(Box::new(File::create_new(
                &staged[number],
            )?)))
        };
        self.write_files(writers, cancellation, create)?;
        staged.push(staging.to_owned());
        LocalFileSystem
            .sync(&staged)
            .map_err(|cause| self.folder.failure(cause))
    }

    /// Makes the write final.
    pub fn commit(self) -> Result<(), Error> {
        self.write.expect("it has begun").commit()
    }

    /// Writes the file of each partition to where `create` says, which is given the partition's number.
    fn write_files(
        &self,
        writers: usize,
        cancellation: &Cancellation,
        create: impl Fn(usize) -> io::Result<Destination> + Sync,
    ) -> Result<(), Error> {
        let partitions = self.files.partitions().into_iter().enumerate();
        let (small, large) =
            partitions.partition(|(_, partition)| self.files.size(partition) <= SMALL_BYTES);
        let write = |(number, partition)| {
            self.files
                .write_file(partition, || create(number), || check_wanted(cancellation))
        };
        side_by_side::<_, (), _>(small, writers, write)?;
        Vec::into_iter(large).try_for_each(write)
    }
}
