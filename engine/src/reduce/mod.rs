//! The reducers of the three kinds of shuffle.

mod aggregate;
mod block_join;
mod merge_join;
mod ordered;

pub use aggregate::AggregateReducer;
pub use block_join::BlockJoinReducer;
pub use merge_join::MergeJoinReducer;
pub use ordered::OrderedReducer;

use crate::Error;
use crate::pipeline::Pipeline;
use crate::sink::Encode;
use mrql_runtime::SegmentWriter;
use mrql_values::{Arena, Batch};

/// The steps after a reducer, and the encoding of the job's output.
pub struct ReduceOutput<'c> {
    pub pipeline: Pipeline<'c>,
    pub encode: &'c Encode,
}

impl ReduceOutput<'_> {
    fn write<'a>(
        &mut self,
        rows: Batch<'a>,
        arena: &'a Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        self.pipeline.push(rows, arena, &mut |rows, _| {
            Ok(out.append(|bytes| (self.encode)(&rows, bytes))?)
        })
    }
}
