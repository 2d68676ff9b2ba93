//! A result comes to the driver's sink, or stays on the cluster as a folder of ordered part files.

use super::drafts::{Draft, Drafts};
use super::shipping::Packed;
use super::{Cluster, Driver};
use crate::files::{self, Extent};
use crate::lock;
use crate::message::Duty;
use crate::rows::respell;
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_output::OutputOptions;
use mrql_runtime::Store;
use std::sync::Arc;

/// The sink of a result that a cluster leaves as part files in a folder.
pub struct PartFiles {
    /// The cluster that runs the query.
    pub cluster: Arc<Cluster>,
    /// The folder. Its extensions are those of the files.
    pub url: String,
    /// How each file is written.
    pub options: OutputOptions,
}

impl Sink for PartFiles {
    fn encoder(&self) -> Encode {
        Arc::new(mrql_values::columnar::write)
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn folder(&self) -> Option<(&str, &OutputOptions)> {
        Some((&self.url, &self.options))
    }

    fn write(&mut self, _: &[u8]) -> Result<(), Error> {
        Err(Error::Usage(format!(
            "only a cluster can write {}",
            self.url
        )))
    }

    fn begin(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        lock(&self.cluster.drafts)
            .get_mut(&self.url)
            .map_or(Ok(()), |draft| draft.begin(cancellation))
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        let draft = lock(&self.cluster.drafts).remove(&self.url);
        draft.map_or(Ok(()), Draft::commit)
    }
}

impl Drop for PartFiles {
    fn drop(&mut self) {
        lock(&self.cluster.drafts).remove(&self.url);
    }
}

impl Driver<'_> {
    /// Writes the results that are not folders to their sinks.
    pub(super) fn fetch_results(&self, drafts: &Drafts) -> Result<(), Error> {
        for (job, rows) in self.attempt.plan.jobs.iter().zip(self.outputs.values()) {
            let Some(result) = job.result.filter(|result| !drafts.contains_key(result)) else {
                continue;
            };
            let encode = self.attempt.encoder(job);
            for chunk in files::chunks(rows, &self.shim.link, &Store::unlimited()) {
                self.attempt
                    .write(result, &respell(&chunk.load()?, &*encode))?;
            }
        }
        Ok(())
    }

    /// Writes `rows` to the draft of `result`, if that is a folder.
    pub(super) fn write_part_files(
        &self,
        name: &str,
        packed: &Packed,
        result: usize,
        rows: &[Extent],
        drafts: &mut Drafts,
    ) -> Result<(), Error> {
        let Some(draft) = drafts.get_mut(&result) else {
            return Ok(());
        };
        let shares = files::shares(rows, self.options.split_bytes)
            .into_iter()
            .enumerate();
        let parts = Vec::from_iter(shares.map(|(number, rows)| draft.part_file(number, rows)));
        let duties = parts.iter().cloned().map(Duty::Write).collect();
        for (part, report) in
            parts
                .iter()
                .zip(self.stage(&format!("{name}, part files"), packed, duties, 0)?)
        {
            report
                .failure
                .map_or(Ok(()), |failure| Err(failure.after(0)))?;
            draft.add_files(part, report.partitions);
            if report.has_guarded_formula
                && let Some((_, options)) = self.attempt.folder(result)
            {
                options.guarded.raise();
            }
        }
        Ok(())
    }
}
