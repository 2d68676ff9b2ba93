//! What groups keep while their rows go by.

mod aggregator;
mod bag;
mod collected;
mod groups;
pub mod growth;
mod key_table;
mod machines;
mod sketches;
mod states;
mod tally;
mod visits;

pub use aggregator::{Aggregator, AggregatorCode};
pub use bag::{interpolate, ordered, ranks};
pub use groups::Groups;
pub use machines::{Machines, MachinesCode};
pub use states::States;
pub use visits::class;
