//! What a run has of one stretch.

use super::manifest::{Entry, Misfit, Outputs};
use mrql_formats::RecordRange;

/// One stretch of a file in this run.
pub enum StretchState {
    Unread(RecordRange),
    /// No job wants any of its rows.
    PassedOver(Entry),
    /// Its output is in the cache.
    Kept(Entry),
    /// Its output is at hand. The entry has that too if the cache has it.
    Mapped(Entry, Outputs),
    /// It ends the attempt.
    Misfit(Misfit),
}

impl StretchState {
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::PassedOver(entry) | Self::Kept(entry) | Self::Mapped(entry, _) => Some(entry),
            Self::Unread(_) | Self::Misfit(_) => None,
        }
    }
}
