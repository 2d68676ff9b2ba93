//! What a user says about a cluster.

use std::path::PathBuf;

/// What schedules the tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// MapReduce jobs, through `hadoop jar`.
    Hadoop,
    /// Spark jobs, through `spark-submit`.
    Spark,
}

/// How to reach a cluster, and how to use it.
#[derive(Clone, Debug)]
pub struct Options {
    /// What schedules the tasks.
    pub platform: Platform,
    /// For `spark-submit`, or Hadoop's generic options.
    pub arguments: Vec<String>,
    /// A folder that all workers can reach. Without one, it is on the engine's default file system.
    pub work_dir: Option<String>,
    /// About how much input one map task reads, and how much of a result one part file holds.
    pub split_bytes: u64,
    /// The build of mrql that workers run. Without one, it is this process's own.
    pub worker_binary: Option<PathBuf>,
    /// A shim that has been built already.
    pub jar: Option<PathBuf>,
    /// Where the engine's own messages are kept.
    pub log: Option<PathBuf>,
}
