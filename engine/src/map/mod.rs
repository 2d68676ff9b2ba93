//! The ends of map tasks: what becomes of the rows that leave a branch.

mod arrival;
mod first_row;
mod hash_aggregate;
mod key_filter;
mod row_writer;
mod shuffle_writer;
mod top_n;
mod trial;

pub use arrival::{ArrivalChecker, ArrivalLog};
pub use first_row::{FirstRow, FirstRowCode};
pub use hash_aggregate::HashAggregate;
pub use key_filter::KeyFilter;
pub use row_writer::{Deliver, RowWriter};
pub use shuffle_writer::ShuffleWriter;
pub use top_n::TopN;
pub use trial::Expectation;

use crate::Error;
use mrql_runtime::Block;
use mrql_values::{Arena, Batch};

/// Takes one thread's rows, part after part.
pub trait Mapper {
    /// Says which part of the input the next rows are from.
    fn begin(&mut self, part: u64);

    /// Takes some rows.
    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error>;

    /// Whether the rest of this part could not change the result.
    fn has_enough(&self) -> bool {
        false
    }

    /// Ends a part, which an error may have cut short.
    fn end(&mut self, _ending: Ending) -> Result<(), Error> {
        Ok(())
    }

    /// All that it has emitted.
    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error>;
}

/// How a part ended.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Ending {
    Whole,
    Failed,
}
