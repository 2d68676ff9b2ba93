//! How many rows went into and came out of each step of a query: one JSON file for each, beside the job histories.

use super::history::{History, HistoryError};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// The version of the files. `tests/fixtures` holds a file of each version.
const VERSION: u64 = 1;
/// Steps that the latest plan did not have are kept up to this many in all, so that plans do not alternate.
const KEPT_STEPS: usize = 256;
const KEPT_QUERIES: usize = 500;

/// The rows of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    /// Those that went in.
    pub input: u64,
    /// Those of the other side, if it is a join. For a grouping, the distinct values that its aggregates remembered.
    pub other: u64,
    /// Those that came out.
    pub output: u64,
}

/// The rows of some steps, by a number that stands for the same step in every run.
pub type StepCounts = BTreeMap<u64, RowCounts>;

#[derive(Serialize, Deserialize)]
struct StepFile {
    version: u64,
    /// The ids of the query's jobs. Forgetting one of them forgets this too.
    jobs: Vec<String>,
    steps: StepCounts,
}

fn parse<T: for<'de> Deserialize<'de>>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn is_newer(path: &Path) -> bool {
    parse::<serde_json::Value>(path).is_some_and(|file| file["version"].as_u64() > Some(VERSION))
}

impl History {
    fn step_path(&self, query: u64) -> PathBuf {
        self.folder().join(format!("{query:016x}.steps"))
    }

    fn step_paths(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.folder())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let query = |path: &Path| u64::from_str_radix(path.file_stem()?.to_str()?, 16).ok();
        paths
            .filter(|path| query(path).is_some_and(|query| self.step_path(query) == *path))
            .collect()
    }

    /// What earlier runs of a query have counted. A file that cannot be used has no counts.
    pub fn steps(&self, query: u64) -> StepCounts {
        let file = parse::<StepFile>(&self.step_path(query)).filter(|file| file.version == VERSION);
        file.map(|file| file.steps).unwrap_or_default()
    }

    /// Keeps the counts of a run of `query`, whose jobs have these ids.
    pub fn record_steps(
        &self,
        query: u64,
        jobs: Vec<String>,
        mut steps: StepCounts,
    ) -> Result<(), HistoryError> {
        let path = self.step_path(query);
        if steps.is_empty() || is_newer(&path) {
            return Ok(());
        }
        for (step, counts) in self
            .steps(query)
            .into_iter()
            .take(KEPT_STEPS.saturating_sub(steps.len()))
        {
            steps.entry(step).or_insert(counts);
        }
        let write = || -> io::Result<()> {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(self.folder())?;
            let others = if path.exists() {
                Vec::new()
            } else {
                self.step_paths()
            };
            if others.len() >= KEPT_QUERIES {
                let oldest = others
                    .iter()
                    .min_by_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
                // Another run may just have removed it.
                _ = oldest.map(fs::remove_file);
            }
            let mut file = self.draft()?;
            file.write_all(&serde_json::to_vec(&StepFile {
                version: VERSION,
                jobs,
                steps,
            })?)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|cause| self.unusable(cause))
    }

    /// Deletes the counts of the queries that have one of `jobs`, or of all.
    pub fn forget_steps(&self, jobs: Option<&[String]>) -> Result<(), HistoryError> {
        let has_one = |path: &Path, jobs: &[String]| {
            parse::<StepFile>(path)
                .is_some_and(|file| file.jobs.iter().any(|job| jobs.contains(job)))
        };
        let mut paths = self
            .step_paths()
            .into_iter()
            .filter(|path| jobs.is_none_or(|jobs| has_one(path, jobs)));
        paths
            .try_for_each(fs::remove_file)
            .map_err(|cause| self.unusable(cause))
    }
}
