//! The history of recurring jobs: one JSON file for each, private to the user.

use super::Statistics;
use crate::buffer::key_hash;
use crate::{Basis, Partitioner, ShuffleProfile};
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// The version of the files. `tests/fixtures` holds a file of each version.
const VERSION: u64 = 2;
const KEPT_RUNS: usize = 16;
/// The newest runs keep their buckets; the others only their heaviest keys.
const DETAILED_RUNS: usize = 3;
const KEYS_IN_DETAIL: usize = 256;
const KEYS_IN_BRIEF: usize = 16;
const LONGEST_KEY_IN_BRIEF: usize = 256;
const KEY_BYTES_PER_RUN: usize = 32 << 10;
const MARKS_IN_DETAIL: usize = 512;
const LONGEST_LABEL: usize = 200;
/// Past this many jobs, the one that ran longest ago is forgotten.
const KEPT_JOBS: usize = 500;
const ID_DIGITS: usize = 16;
/// Of a file that is being written. A run that is killed leaves it behind.
const DRAFT_PREFIX: &str = ".mrql-history-";

/// Which job a shuffle is, from one run to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobId {
    /// Sixteen hex digits, which name its file.
    pub id: String,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// What it does, for people.
    pub description: String,
}

impl JobId {
    /// The job that `identity` stands for.
    pub fn new(identity: &str, name: Option<String>, description: String) -> Self {
        Self {
            id: format!(
                "{:0ID_DIGITS$x}",
                crate::partition::hash(identity.as_bytes())
            ),
            name,
            description,
        }
    }
}

/// One run of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// When it ended, in seconds since 1970.
    pub finished: u64,
    /// How many reducers it had.
    pub reducers: usize,
    /// How keys were handed to them.
    pub partitioner: Partitioner,
    /// What its prediction came from.
    pub based_on: Basis,
    /// How far history was from that day's sample.
    pub drift: Option<f64>,
    /// The busiest reducer over the mean, as predicted.
    pub predicted_imbalance: Option<f64>,
    /// And as it was.
    pub imbalance: f64,
    /// The size of what its reducers put out.
    pub result_bytes: u64,
    /// Its keys.
    pub statistics: Statistics,
    /// Whether its buckets are those of today's hash of keys. Those of version 1 are not.
    #[serde(default)]
    pub has_column_hash: bool,
}

impl Run {
    /// What it says about keys of these `types`, which need not be those that it had.
    pub(crate) fn for_keys(&self, types: &[Type]) -> Statistics {
        let mut statistics = self.statistics.clone();
        (statistics.heavy)
            .retain_mut(|key| key_hash(types, &key.key).map(|it| key.hash = it).is_some());
        if !self.has_column_hash {
            (statistics.bucket_rows, statistics.bucket_bytes) = Default::default();
        }
        statistics
    }

    pub(crate) fn new(profile: &ShuffleProfile, mut statistics: Statistics) -> Self {
        let mut bytes = 0;
        let fitting = statistics
            .heavy
            .iter()
            .take(KEYS_IN_DETAIL)
            .take_while(|key| {
                bytes += key.key.len();
                bytes <= KEY_BYTES_PER_RUN
            });
        statistics.keep_heaviest(fitting.count());
        statistics.thin_marks(MARKS_IN_DETAIL);
        statistics.heavy.iter_mut().for_each(|key| {
            key.label
                .truncate(key.label.floor_char_boundary(LONGEST_LABEL))
        });
        Self {
            finished: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_secs()),
            reducers: profile.reducers.len(),
            partitioner: profile.partitioner,
            based_on: profile.based_on,
            drift: profile.drift,
            predicted_imbalance: profile.predicted_imbalance(),
            imbalance: profile.imbalance(),
            result_bytes: 0,
            has_column_hash: true,
            statistics,
        }
    }
}

/// The file of one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobHistory {
    version: u64,
    /// Which job it is.
    pub job: JobId,
    /// Its latest runs, oldest first.
    pub runs: Vec<Run>,
}

/// Why history cannot be used. It costs balance, never correctness.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum HistoryError {
    #[error("the job history {} is damaged ({cause}); a new history is started", path.display())]
    Damaged {
        path: PathBuf,
        cause: serde_json::Error,
    },
    #[error("the job history {} is from a newer release (format {version}); it is left as it is", path.display())]
    Newer { path: PathBuf, version: u64 },
    #[error("cannot keep job history in {}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
}

/// A folder of job histories.
#[derive(Clone, Debug)]
pub struct History {
    folder: PathBuf,
}

impl History {
    /// The histories in `folder`, which is made when the first is written.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// Where they are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    pub(super) fn unusable(&self, cause: io::Error) -> HistoryError {
        HistoryError::Unusable {
            path: self.folder.clone(),
            cause,
        }
    }

    /// The ids of all jobs, sorted. Other files in the folder are not ours, and are never touched.
    pub fn ids(&self) -> Result<Vec<String>, HistoryError> {
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| self.unusable(cause))?,
        };
        let names = entries.filter_map(|entry| {
            Some(
                entry
                    .ok()?
                    .file_name()
                    .to_str()?
                    .strip_suffix(".json")?
                    .to_owned(),
            )
        });
        let is_id = |id: &String| {
            id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let mut ids: Vec<String> = names.filter(is_id).collect();
        ids.sort();
        Ok(ids)
    }

    /// The history of the job with this id, if it has one.
    pub fn load(&self, id: &str) -> Result<Option<JobHistory>, HistoryError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let path = self.path(id);
        let bytes = match fs::read(&path) {
            // What is wrong with the folder is said once, when it is written.
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            bytes => bytes.map_err(|cause| self.unusable(cause))?,
        };
        let parsed = serde_json::from_slice::<JobHistory>(&bytes);
        let version = match &parsed {
            Ok(history) => history.version,
            Err(_) => {
                serde_json::from_slice::<Versioned>(&bytes).map_or(VERSION, |file| file.version)
            }
        };
        if version > VERSION {
            return Err(HistoryError::Newer { path, version });
        }
        parsed
            .map(Some)
            .map_err(|cause| HistoryError::Damaged { path, cause })
    }

    /// Adds a run. The file is replaced in one step, and runs that end together each get their turn.
    pub fn record(&self, job: &JobId, run: Run) -> Result<(), HistoryError> {
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder);
        let lock = lock
            .and_then(|()| File::open(&self.folder))
            .map_err(|cause| self.unusable(cause))?;
        // Where the file system has no locks, the worst outcome is one run missing from the history.
        lock.lock().ok();
        let mut runs = match self.load(&job.id) {
            Ok(Some(history)) => history.runs,
            Ok(None) => self.make_room().map(|()| Vec::new())?,
            Err(HistoryError::Damaged { .. }) => Vec::new(),
            Err(error) => return Err(error),
        };
        // Only the newest run says what a bucket's records cost.
        runs.iter_mut()
            .for_each(|run| run.statistics.bucket_bytes.clear());
        runs.push(run);
        runs.drain(..runs.len().saturating_sub(KEPT_RUNS));
        for Run { statistics, .. } in runs.iter_mut().rev().skip(DETAILED_RUNS) {
            statistics
                .heavy
                .retain(|key| key.key.len() <= LONGEST_KEY_IN_BRIEF);
            statistics.heavy.truncate(KEYS_IN_BRIEF);
            (statistics.bucket_rows, statistics.marks) = Default::default();
        }
        let write = || -> io::Result<()> {
            let mut file = self.draft()?;
            file.write_all(&serde_json::to_vec(&JobHistory {
                version: VERSION,
                job: job.clone(),
                runs,
            })?)?;
            Ok(file.persist(self.path(&job.id)).map(drop)?)
        };
        write().map_err(|cause| self.unusable(cause))
    }

    pub(super) fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        tempfile::NamedTempFile::with_prefix_in(DRAFT_PREFIX, &self.folder)
    }

    /// Deletes the unfinished files that killed runs have left.
    pub fn forget_drafts(&self) -> Result<(), HistoryError> {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(DRAFT_PREFIX.as_bytes())
            {
                fs::remove_file(entry.path()).map_err(|cause| self.unusable(cause))?;
            }
        }
        Ok(())
    }

    fn make_room(&self) -> Result<(), HistoryError> {
        let mut ids = self.ids()?;
        if ids.len() < KEPT_JOBS {
            return Ok(());
        }
        ids.sort_by_cached_key(|id| {
            fs::metadata(self.path(id))
                .and_then(|file| file.modified())
                .ok()
        });
        let oldest = ids.iter().find(|id| matches!(self.load(id), Ok(Some(_))));
        oldest.map_or(Ok(()), |id| self.forget(id))
    }

    /// Deletes the history of the job with this id.
    pub fn forget(&self, id: &str) -> Result<(), HistoryError> {
        fs::remove_file(self.path(id)).map_err(|cause| self.unusable(cause))
    }
}
