//! A query from its text to its results, on any engine.

mod assertion;
mod attempt;
mod outcome;
mod outlet;
mod planning;
mod query;
mod redaction;
mod rounds;
mod row_by_row;
mod sampler;
mod survey;

pub use assertion::{CheckedAssertion, serves_assertion};
pub use attempt::{Attempt, Engine, Uncommitted};
pub use outcome::Outcome;
pub use query::{Bookmarks, Open, Query};
pub use rounds::GLANCE_BYTES;
