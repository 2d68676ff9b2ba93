//! The states of aggregates, for many groups at once. Combiners, reducers and windows share them.

mod accumulator;
mod aggregator;
mod collect;
mod compiled;
mod distinct;
mod library;
mod mad;
mod mode;
mod order_statistics;
mod packed_values;
mod quantile;
mod registry;
mod sessions;
mod spill;
mod spread;
mod visitors;

pub use accumulator::Pieces;
pub use aggregator::{Aggregator, AggregatorCode};
pub use compiled::CompiledAggregates;
pub use mad::mad_of_sorted;
pub use mode::Choice;
pub use order_statistics::{interpolate, interpolated_kind, ordered, ranks};
pub use spread::{class, spreads};
