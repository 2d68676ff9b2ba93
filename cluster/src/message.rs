//! What the driver tells tasks, and what they report.

use crate::failed;
use crate::files::Extent;
use mrql_compiler::Tuning;
use mrql_compiler::plan::Job;
use mrql_engine::{Error, Restart};
use mrql_formats::{InputSplit, Place, SplitStats};
use mrql_output::PartFormat;
use mrql_runtime::partition::SegmentId;
use mrql_runtime::statistics::Load;
use mrql_runtime::{PartitionTable, Statistics};
use mrql_stdlib::EnvironmentSpec;
use mrql_values::warnings::Warnings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The bytes of `message`, after the version that wrote them.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    bincode::serde::encode_to_vec((VERSION, message), bincode::config::standard()).map_err(failed)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let config = bincode::config::standard();
    let (version, length): (String, _) =
        bincode::serde::decode_from_slice(bytes, config).map_err(failed)?;
    if version != VERSION {
        return Err(failed(format!(
            "mrql {VERSION} cannot work with mrql {version}; give --worker-binary the driver's"
        )));
    }
    bincode::serde::decode_from_slice(&bytes[length..], config)
        .map(|(message, _)| message)
        .map_err(failed)
}

/// What all tasks of a stage share. The engine brings it to them as a file, which the later stages of its jobs use too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    /// There are several if they share a scan.
    pub jobs: Vec<StagedJob>,
    /// Its databases go by the names under which they are shipped.
    pub environment: EnvironmentSpec,
    /// With the memory of one task.
    pub tuning: Tuning,
    pub keeps_rejects: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StagedJob {
    pub job: Job,
    /// The job's place in its plan.
    pub number: usize,
    /// Absent if the job has no shuffle.
    pub table: Option<PartitionTable>,
    /// The names of the shipped files that hold the small sides of its joins, by the job that made them.
    pub lookups: BTreeMap<usize, String>,
}

impl Stage {
    /// The engine's numbers for the reducers of each job. They follow each other.
    pub fn reducers(&self) -> impl Iterator<Item = Range<usize>> {
        self.jobs.iter().scan(0, |end, job| {
            let start = *end;
            *end += job.table.as_ref().map_or(0, PartitionTable::reducers);
            Some(start..*end)
        })
    }
}

/// What one of the engine's map tasks is to do.
#[derive(Clone, Serialize, Deserialize)]
pub enum Duty {
    Map(Share),
    /// The second step of one of the stage's jobs, for the pieces of `own`. `pieces` are all those of their keys, in
    /// order.
    Stitch {
        job: usize,
        pieces: Vec<StoredPiece>,
        own: Vec<SegmentId>,
    },
    Write(PartFile),
}

/// One task's share of the input of a branch.
#[derive(Clone, Serialize, Deserialize)]
pub struct Share {
    pub branch: usize,
    /// The numbers that its parts may have.
    pub parts: Range<u64>,
    pub input: Input,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Input {
    /// Of the source with this number.
    Split(usize, Box<InputSplit>),
    Rows(Vec<Extent>),
}

/// A surveyed piece of a split key.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredPiece {
    pub segment: SegmentId,
    pub summary: Extent,
    pub records: Extent,
}

/// A stretch of a result, which becomes one file, or one file in each of its partitions.
#[derive(Clone, Serialize, Deserialize)]
pub struct PartFile {
    pub rows: Vec<Extent>,
    pub format: PartFormat,
    /// The URL of the folder in which the result's files wait.
    pub staging: String,
    /// Its place among the stretches of the result.
    pub number: usize,
}

impl PartFile {
    /// The URL of the file for the partition with this place among its own.
    pub fn staged(&self, partition: usize) -> String {
        format!("{}/{}-{partition}", self.staging, self.number)
    }
}

/// What a map task has made for one job.
#[derive(Serialize, Deserialize)]
pub struct Mapped {
    /// The output of a job that has no shuffle.
    pub extent: Extent,
    /// How many rows that has, if the job has a limit.
    pub rows: u64,
    /// The warnings about values, by the number of the part.
    pub warnings: BTreeMap<u64, Warnings>,
}

/// What a task did. Of all attempts at a task, the driver reads the report of one, and only the files that it names.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub failure: Option<FatalError>,
    pub account: Option<SplitStats>,
    /// The output of a map task, for each job of the stage.
    pub mapped: Vec<Mapped>,
    /// The output of a reducer, or of a second step.
    pub segments: Vec<(SegmentId, Extent)>,
    /// The partitions in which it has written a part file. A result with no `partition by` has the one partition "".
    pub partitions: Vec<String>,
    /// Whether a part file has a guard before some formula.
    pub has_guarded_formula: bool,
    pub pieces: Vec<StoredPiece>,
    /// What a reducer received.
    pub received: Load,
    /// In how many segments, and how many of those took a second pass.
    pub segment_counts: [u64; 2],
    /// The same, as the engine has counted it.
    pub shuffled_bytes: Option<u64>,
    pub statistics: Statistics,
    pub cpu_seconds: f64,
    pub spilled_bytes: u64,
    /// The warnings about values, by the number of the segment.
    pub warnings: BTreeMap<u64, Warnings>,
}

/// An error that another attempt would meet as well.
#[derive(Serialize, Deserialize)]
pub enum FatalError {
    Restart(Restart),
    Straddles,
    /// A message, and the line that it is about, counted from the start of the split.
    Other(Option<Place>, String),
}

impl FatalError {
    /// Gives back an error that may be the machine's fault, for the engine to try again.
    pub fn of(error: Error) -> Result<Self, Error> {
        use mrql_formats::Error::{Changed, Read, Straddles, Write};
        Ok(match error {
            Error::Runtime(_) | Error::Engine(_) => return Err(error),
            Error::Restart(restart) => Self::Restart(restart),
            Error::Format(ref cause) => match **cause {
                Read { .. } | Write { .. } | Changed(_) => return Err(error),
                Straddles => Self::Straddles,
                _ => Self::Other(cause.place().cloned(), cause.to_string()),
            },
            other => Self::Other(None, other.to_string()),
        })
    }

    /// The error, for a split that has `lines` of its file before it.
    pub fn after(self, lines: u64) -> Error {
        match self {
            Self::Restart(Restart::Widen(source, widening)) => {
                Restart::Widen(source, widening.after(lines)).into()
            }
            Self::Restart(restart) => restart.into(),
            Self::Straddles => mrql_formats::Error::Straddles.into(),
            Self::Other(None, message) => failed(message),
            Self::Other(Some(place), message) => {
                let in_file = Place {
                    line: place.line + lines,
                    ..place.clone()
                };
                failed(message.replacen(&place.to_string(), &in_file.to_string(), 1))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_another_version_is_refused() {
        assert_eq!(decode::<u8>(&encode(&7_u8).unwrap()).unwrap(), 7);
        let foreign =
            bincode::serde::encode_to_vec(("0.0.1", 7_u8), bincode::config::standard()).unwrap();
        assert!(
            decode::<u8>(&foreign)
                .unwrap_err()
                .to_string()
                .contains("cannot work with mrql 0.0.1")
        );
    }
}
