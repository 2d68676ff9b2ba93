//! What a shuffle did, as `--profile` writes it. Fields may be added, never changed.

use crate::{Basis, Partitioner};
use serde::{Deserialize, Serialize};

/// The work of one reducer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReducerProfile {
    /// The records that it received.
    pub rows: u64,
    /// Their size.
    pub bytes: u64,
    /// The CPU time of its thread.
    pub cpu_seconds: f64,
    /// On a cluster, what Hadoop or Spark says that it has brought there, after any compression.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shuffled_bytes: Option<u64>,
    /// The segments that had records.
    #[serde(default)]
    pub segments: u64,
    /// Those of them that were too large, and were cut again.
    #[serde(default)]
    pub second_passes: u64,
}

impl ReducerProfile {
    /// Adds the work that one more thread has done for it.
    pub(crate) fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
        self.cpu_seconds += other.cpu_seconds;
        self.segments += other.segments;
        self.second_passes += other.second_passes;
    }
}

/// One of the heaviest keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyProfile {
    /// The key, as users would write it.
    pub key: String,
    /// Its records.
    pub rows: u64,
    /// Its share of all records.
    pub share: f64,
    /// The share that it was expected to have.
    pub predicted_share: Option<f64>,
}

/// One shuffle of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShuffleProfile {
    /// The id of its history; absent for a plain sort, which keeps none.
    pub job: Option<String>,
    /// What it is partitioned by, in the user's words.
    pub key: String,
    /// How keys were handed to reducers.
    pub partitioner: Partitioner,
    /// What the prediction came from.
    pub based_on: Basis,
    /// The share of today's sample that history misplaced, from 0 to 1; absent unless there were both.
    pub drift: Option<f64>,
    /// The keys that were split over several reducers, heaviest first.
    pub split_keys: Vec<String>,
    /// One entry for each reducer.
    pub reducers: Vec<ReducerProfile>,
    /// The share of the work that each reducer was expected to get; empty without a prediction.
    pub predicted_shares: Vec<f64>,
    /// The heaviest keys, heaviest first.
    pub heaviest_keys: Vec<KeyProfile>,
    /// How many different keys there were.
    #[serde(default)]
    pub distinct_keys: u64,
    /// What the number of segments came from.
    #[serde(default)]
    pub segments_based_on: Basis,
}

impl ShuffleProfile {
    /// How many segments had records, and where their sizes came from.
    pub fn describe_segments(&self) -> String {
        let mut all = ReducerProfile::default();
        self.reducers.iter().for_each(|reducer| all.add(*reducer));
        let plural = if all.segments == 1 { "" } else { "s" };
        let basis = match self.segments_based_on {
            Basis::History => "history",
            Basis::Sample => "a sample",
            Basis::None => "the input",
        };
        let again = match all.second_passes {
            0 => String::new(),
            count => format!(", {count} cut again"),
        };
        format!("{} segment{plural} sized from {basis}{again}", all.segments)
    }

    /// The records of the busiest reducer over the mean: 1 is perfect.
    pub fn imbalance(&self) -> f64 {
        busiest_over_mean(self.reducers.iter().map(|reducer| reducer.rows as f64))
    }

    /// The same, as it was predicted.
    pub fn predicted_imbalance(&self) -> Option<f64> {
        (!self.predicted_shares.is_empty())
            .then(|| busiest_over_mean(self.predicted_shares.iter().copied()))
    }
}

fn busiest_over_mean(loads: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = loads.len() as f64;
    let (total, busiest) = loads.fold((0.0, 0.0_f64), |(total, busiest), load| {
        (total + load, busiest.max(load))
    });
    if total > 0.0 {
        busiest * count / total
    } else {
        1.0
    }
}
