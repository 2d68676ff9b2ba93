//! What decides how a shuffle is partitioned.

use serde::{Deserialize, Serialize};

/// How keys are handed to reducers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Partitioner {
    /// By their predicted cost.
    #[default]
    Stats,
    /// By their hash alone.
    Hash,
}

/// What a prediction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Earlier runs, refined by today's sample if there is one.
    History,
    /// Today's sample alone.
    Sample,
    /// There was no prediction.
    #[default]
    None,
}

/// How much balance is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effort {
    /// An idle thread takes the next segment, whichever reducer it belongs to.
    Quick,
    /// Each reducer may have a machine to itself, so the busiest sets the pace.
    Thorough,
}

impl Effort {
    /// How many pieces or ranges make up a reducer's fair share. More of them pack more evenly.
    pub(crate) fn grain(self) -> f64 {
        match self {
            Self::Quick => 1.0,
            Self::Thorough => 24.0,
        }
    }

    /// The part of a fair share above which a key is split. A key that is spread over many reducers
    /// spreads the error of its prediction too, so it pays to split well below a full share.
    pub(crate) fn hot(self) -> f64 {
        match self {
            Self::Quick => 1.0,
            Self::Thorough => 0.25,
        }
    }
}
