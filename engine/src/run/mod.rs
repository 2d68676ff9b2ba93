//! A query from its text to its results, on any engine.

mod attempt;
mod outcome;
mod query;

pub use attempt::{Attempt, Engine, Uncommitted};
pub use outcome::Outcome;
pub use query::{Open, Query};
