//! A result that tasks write as part files. They wait in its staging folder until all results are complete.

use super::Cluster;
use crate::failed;
use crate::files::Extent;
use crate::message::PartFile;
use mrql_compiler::Target;
use mrql_engine::Attempt;
use mrql_engine::Error;
use mrql_formats::{Cancellation, FileSystem, WritableFileSystem};
use mrql_output::{FolderWrite, OutputFolder, OutputOptions, PartFormat};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The empty file by which other programs know that a folder is complete.
const MARKER: &str = "_SUCCESS";

/// The drafts of one attempt, by the numbers of their results.
pub(super) type Drafts = BTreeMap<usize, Draft>;

pub(super) struct Draft {
    cluster: Arc<Cluster>,
    url: String,
    folder: OutputFolder,
    format: PartFormat,
    /// It is dropped before the marker is put back.
    write: Option<FolderWrite>,
    staging: String,
    /// The partition and the staged name of each file, in the order of the result.
    files: Vec<(String, String)>,
    /// Whether the marker of an earlier write has been taken away.
    owes_marker: bool,
}

/// Checks every result that goes to a folder, and only then starts a write for each.
pub(super) fn start(attempt: &Attempt<'_>, cluster: &Arc<Cluster>) -> Result<Drafts, Error> {
    let mut drafts = Drafts::new();
    for (number, result) in attempt.plan.results.iter().enumerate() {
        let Some((url, options)) = attempt.folder(number) else {
            continue;
        };
        let url = cluster.canonical(&url).map_err(failed)?;
        for other in drafts.values() {
            if other.url == url {
                return Err(Error::Usage(format!("two results go to {url}; rename one")));
            }
            if Path::new(&url).starts_with(&other.url) || Path::new(&other.url).starts_with(&url) {
                return Err(Error::Usage(format!(
                    "one of {url} and {} is inside the other; move it",
                    other.url
                )));
            }
        }
        refuse_inputs(&url, attempt)?;
        drafts.insert(number, Draft::new(cluster, result, url, &options)?);
    }
    for draft in drafts.values_mut() {
        let write = draft.write.insert(draft.folder.start()?);
        draft.staging = write.staging_folder();
        let shim = cluster.shim()?;
        if write.is_folder_new() {
            shim.remove_at_end_if_empty(&draft.url)?;
        }
        shim.remove_at_end(&draft.staging)?;
        shim.link
            .make_folder(&draft.staging)
            .map_err(|cause| draft.folder.failure(cause))?;
    }
    Ok(drafts)
}

fn refuse_inputs(url: &str, attempt: &Attempt<'_>) -> Result<(), Error> {
    let mut inputs = attempt.catalog.sources().flat_map(|source| source.files());
    let is_inside = |input: &&PathBuf| match (url.strip_prefix("file://"), input.canonicalize()) {
        (Some(folder), Ok(local)) => local.starts_with(folder),
        _ => input.starts_with(url),
    };
    let Some(input) = inputs.find(is_inside) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "{url} is also an input, as {}; write the output somewhere else",
        input.display()
    )))
}

impl Draft {
    fn new(
        cluster: &Arc<Cluster>,
        result: &Target,
        url: String,
        options: &OutputOptions,
    ) -> Result<Self, Error> {
        let format = PartFormat::new(
            Path::new(&url),
            &result.columns,
            result.partition_by,
            options,
        )?;
        Ok(Self {
            cluster: cluster.clone(),
            folder: OutputFolder::on_cluster(
                cluster.clone(),
                cluster.clone(),
                &url,
                format.clone(),
            )?,
            url,
            format,
            write: None,
            staging: String::new(),
            files: Vec::new(),
            owes_marker: false,
        })
    }

    /// The duty to write `rows`, which have this `number` among the stretches of the result.
    pub fn part_file(&self, number: usize, rows: Vec<Extent>) -> PartFile {
        PartFile {
            rows,
            format: self.format.clone(),
            staging: self.staging.clone(),
            number,
        }
    }

    /// Notes that the task of `part` has written a file for each of `partitions`.
    pub fn add_files(&mut self, part: &PartFile, partitions: Vec<String>) {
        self.files.extend(
            partitions
                .into_iter()
                .enumerate()
                .map(|(at, partition)| (partition, part.staged(at))),
        );
    }

    /// Locks the folder, and moves the new files into it.
    pub fn begin(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        let partitions = Vec::from_iter(self.files.iter().map(|(partition, _)| partition.as_str()));
        let urls = self
            .write
            .as_mut()
            .expect("it has been started")
            .begin_remotely(&partitions, cancellation)?;
        let failed = |cause| self.folder.failure(cause);
        self.owes_marker = self.cluster.file(&self.marker()).is_ok();
        self.cluster.delete(&[self.marker()]).map_err(failed)?;
        for ((_, staged), url) in self.files.iter().zip(urls) {
            self.cluster.rename(staged, &url).map_err(failed)?;
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<(), Error> {
        self.owes_marker = false;
        self.write.take().expect("it has begun").commit()?;
        self.cluster.write(&self.marker(), b"").map_err(|cause| {
            failed(format!(
                "the rows are in {}, but its {MARKER} cannot be written: {cause}",
                self.url
            ))
        })
    }

    fn marker(&self) -> String {
        format!("{}/{MARKER}", self.url)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let is_undone = self.write.take().is_some_and(FolderWrite::abort);
        if self.owes_marker && is_undone {
            // The run has a failure of its own to report.
            _ = self.cluster.write(&self.marker(), b"");
        }
    }
}
