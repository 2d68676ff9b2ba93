//! Small summaries behind the `approx_` aggregates.
//!
//! A sketch depends only on the values that went into it, not on the order of adds and merges, so
//! how a job is split never changes its result.

mod distinct;
mod quantile;

pub use distinct::DistinctSketch;
pub use quantile::QuantileSketch;
