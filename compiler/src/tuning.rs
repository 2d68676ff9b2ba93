//! The settings of a run that change its cost, and never its result.

use mrql_runtime::Partitioner;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// How a query runs. None of it changes the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuning {
    /// At least 1.
    pub threads: usize,
    /// Without a number, each shuffle gets as many as its size calls for.
    pub reducers: Option<usize>,
    /// How keys are handed to reducers.
    pub partitioner: Partitioner,
    /// Whether maps may aggregate.
    pub combines: bool,
    /// Whether hot keys may be split.
    pub splits: bool,
    /// Whether today's input is sampled.
    pub samples: bool,
    /// The folder of job histories.
    pub history: Option<PathBuf>,
    /// Whether this run is added to the history, or only reads it.
    pub records: bool,
    /// Names the job, which is otherwise known by its pipeline.
    pub job: Option<String>,
    /// The budget in bytes, past which the job spills.
    pub memory: usize,
    /// Where it spills.
    pub temp_dir: PathBuf,
    /// What evaluates expressions.
    pub evaluation: Evaluation,
    /// Whether each step's rows and time are measured, for [`Plan::analyzed`](crate::Plan::analyzed).
    pub analyzes: bool,
}

/// What evaluates expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Evaluation {
    Compiled,
    Interpreted,
}

impl Default for Tuning {
    /// All cores, 1 GiB, and no history.
    fn default() -> Self {
        Self {
            threads: mrql_runtime::cores(),
            reducers: None,
            partitioner: Partitioner::Stats,
            combines: true,
            splits: true,
            samples: true,
            history: None,
            records: true,
            job: None,
            memory: 1 << 30,
            temp_dir: std::env::temp_dir(),
            evaluation: Evaluation::Compiled,
            analyzes: false,
        }
    }
}
