//! The states of aggregates, for many groups at once. Combiners, reducers and windows share them.

mod accumulator;
mod aggregator;
mod collect;
mod compiled;
mod distinct;
mod quantile;
mod registry;
mod sketches;

pub use aggregator::{Aggregator, AggregatorCode};
pub use compiled::CompiledAggregates;
pub use distinct::class;
pub use quantile::{interpolate, ordered, ranks};
