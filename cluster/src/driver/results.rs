//! A result comes to the driver's sink, or stays on the cluster as a folder of ordered part files.

use super::Driver;
use crate::failed;
use crate::files::{self, Extent};
use crate::link::Link;
use crate::message::{Duty, PartFile, Stage};
use crate::rows::respell;
use crate::shim::Shim;
use mrql_compiler::Error;
use mrql_engine::{Attempt, Encode, Sink};
use mrql_formats::{OutputFormat, OutputOptions};
use mrql_runtime::Store;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The sink of a result that a cluster leaves as part files in a new folder.
pub struct PartFiles {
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
        Some((self.url.trim_end_matches('/'), &self.options))
    }

    fn write(&mut self, _: &[u8]) -> Result<(), Error> {
        Err(Error::Usage(format!("only a cluster can write {}", self.url)))
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}

/// The hidden folders that take the places of an attempt's results once all are whole.
pub(super) struct Drafts<'l> {
    link: &'l Link,
    by_result: BTreeMap<usize, Draft>,
}

struct Draft {
    url: String,
    hidden: String,
    /// With its dot.
    extension: String,
    options: OutputOptions,
}

impl<'l> Drafts<'l> {
    pub fn new(attempt: &Attempt<'_>, shim: &'l Shim) -> Result<Self, Error> {
        let (link, mut by_result) = (&*shim.link, BTreeMap::<_, Draft>::new());
        for result in 0..attempt.plan.results.len() {
            let Some((url, options)) = attempt.folder(result) else { continue };
            if by_result.values().any(|other| other.url == url) {
                return Err(Error::Usage(format!("two results go to {url}; rename one")));
            }
            refuse_existing(link, &url)?;
            let (parent, name) = url.rsplit_once('/').unwrap_or_default();
            let hidden = format!("{parent}/_mrql-{}", files::unique());
            shim.remove_at_end(&hidden)?;
            let extension = extension(name, options.format);
            by_result.insert(result, Draft { url, hidden, extension, options });
        }
        Ok(Self { link, by_result })
    }

    /// If one cannot take its place, none stays.
    pub fn publish(self) -> Result<(), Error> {
        let mut placed = Vec::new();
        let mut publish = || {
            for Draft { url, hidden, .. } in self.by_result.values() {
                self.link.delete(&format!("{hidden}/_attempts")).map_err(failed)?;
                refuse_existing(self.link, url)?;
                self.link.publish(hidden, url).map_err(failed)?;
                placed.push(url);
            }
            // Last, because an object store renames a folder file by file.
            placed.iter().try_for_each(|url| self.link.write_all(&format!("{url}/_SUCCESS"), &[])).map_err(failed)
        };
        // The error that ended the run matters more than one in clearing up after it.
        publish().inspect_err(|_| placed.iter().for_each(|url| drop(self.link.delete(url))))
    }
}

fn refuse_existing(link: &Link, url: &str) -> Result<(), Error> {
    match link.exists(url).map_err(failed)? {
        true => Err(failed(format!("{url} exists already; remove it, or name a new folder"))),
        false => Ok(()),
    }
}

/// The extensions of the part files in a folder of this name.
fn extension(name: &str, format: Option<OutputFormat>) -> String {
    let compression = [".gz", ".zst", ".bz2"].into_iter().find(|suffix| name.ends_with(suffix)).unwrap_or_default();
    let named =
        name[..name.len() - compression.len()].rsplit_once('.').and_then(|(_, it)| OutputFormat::of_extension(it));
    match format.or(named).unwrap_or(OutputFormat::Csv) {
        OutputFormat::Markdown => format!(".md{compression}"),
        format => format!(".{format}{compression}"),
    }
}

impl Driver<'_> {
    /// Writes the results that are not folders to their sinks.
    pub(super) fn fetch_results(&self, drafts: &Drafts<'_>) -> Result<(), Error> {
        for (job, rows) in self.attempt.plan.jobs.iter().zip(self.outputs.values()) {
            let Some(result) = job.result.filter(|result| !drafts.by_result.contains_key(result)) else { continue };
            let encode = self.attempt.encoder(job);
            for chunk in files::chunks(rows, &self.shim.link, &Store::unlimited()) {
                self.attempt.write(result, &respell(&chunk.load()?, &*encode))?;
            }
        }
        Ok(())
    }

    /// Writes `rows` to their draft, if the job's result is a folder.
    pub(super) fn write_part_files(
        &self,
        name: &str,
        stage: &Stage,
        rows: &[Extent],
        drafts: &Drafts<'_>,
    ) -> Result<(), Error> {
        let draft = stage.job.result.and_then(|result| drafts.by_result.get_key_value(&result));
        let Some((result, draft)) = draft else { return Ok(()) };
        let columns = &self.attempt.plan.results[*result].columns;
        let part = |(number, rows)| {
            let (folder, name) = (draft.hidden.clone(), format!("part-{number:05}{}", draft.extension));
            Duty::Write(PartFile { rows, columns: columns.clone(), options: draft.options.clone(), folder, name })
        };
        let duties = (0..).zip(files::shares(rows, self.options.split_bytes)).map(part).collect();
        let reports = self.stage(&format!("{name}, part files"), stage, duties, 0)?;
        reports.into_iter().find_map(|report| report.failure).map_or(Ok(()), |failure| Err(failure.after(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_files_are_named_for_their_format() {
        assert_eq!(extension("day.2024-03-02", None), ".csv");
        assert_eq!(extension("out.jsonl.gz", None), ".jsonl.gz");
        assert_eq!(extension("out", Some(OutputFormat::Parquet)), ".parquet");
    }
}
