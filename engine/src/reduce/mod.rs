//! The reducers of the three kinds of shuffle.

mod aggregate;
mod join;
mod ordered;

pub use aggregate::AggregateReducer;
pub use join::JoinReducer;
pub use ordered::OrderedReducer;

use crate::Error;
use crate::pipeline::Pipeline;
use crate::sink::Encode;
use mrql_runtime::SegmentWriter;
use mrql_values::{Arena, Batch};

/// How many rows of a segment a reducer takes at a time. Their columns stay in the nearest caches.
const BATCH_ROWS: usize = 2 * Batch::ROWS;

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
