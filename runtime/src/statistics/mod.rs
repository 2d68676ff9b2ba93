//! What is known about a job's keys: counted in a run, or predicted from history.

mod bucket_counts;
mod census;
mod counts;
mod forecast;
mod history;
mod steps;

pub(crate) use census::Census;
pub use counts::{HeavyKey, Load, Statistics};
pub(crate) use forecast::Forecast;
pub use history::{History, HistoryError, JobHistory, JobId, Run};
pub use steps::{RowCounts, StepCounts};
