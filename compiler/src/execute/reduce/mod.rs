//! The reducers of the three kinds of shuffle.

mod aggregate;
mod join;
mod ordered;

pub use aggregate::AggregateReducer;
pub use join::JoinReducer;
pub use ordered::OrderedReducer;

use super::chain::Chain;
use crate::{Encode, Error};
use mrql_formats::{Arena, Batch};
use mrql_runtime::SegmentWriter;

/// The steps after a reducer, and the encoding of the job's output.
pub struct Tail<'c> {
    pub chain: Chain<'c>,
    pub encode: &'c Encode,
}

impl Tail<'_> {
    fn write<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena, out: &mut SegmentWriter) -> Result<(), Error> {
        self.chain.push(rows, arena, &mut |rows, _| Ok(out.append(|bytes| (self.encode)(&rows, bytes))?))
    }
}
