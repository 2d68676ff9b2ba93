//! What groups keep while their rows go by.

mod accumulator;
mod aggregator;
mod bag;
mod collected;
mod groups;
pub mod growth;
mod key_table;
mod machines;
mod sketches;
mod states;
mod visits;

pub use aggregator::{Aggregator, AggregatorCode};
pub use bag::{interpolate, ordered, ranks};
pub use groups::Groups;
pub use machines::{CompiledAggregates, CompiledAggregatesCode};
pub use states::States;
pub use visits::class;
