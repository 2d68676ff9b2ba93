//! The reducers of each kind of shuffle.

mod aggregate;
mod join;
mod ordered;
mod pattern;

pub use aggregate::AggregateReducer;
pub use join::JoinReducer;
pub use ordered::OrderedReducer;
pub use pattern::PatternReducer;

use crate::map::Mapper;
use crate::pipeline::Pipeline;
use crate::sink::Encode;
use crate::{Error, lock};
use mrql_runtime::{Block, SegmentWriter};
use mrql_values::{Arena, Batch};
use std::sync::Mutex;

/// How many rows of a segment a reducer takes at a time. Their columns stay in the nearest caches.
const BATCH_ROWS: usize = 2 * Batch::ROWS;

/// Where the rows of a reduce task go.
pub enum Destination<'c> {
    /// Into its segments, in this encoding.
    Segments(&'c Encode),
    /// Into the combiner of the next job, until that is finished and has left its blocks.
    NextJob {
        combiner: Option<Box<dyn Mapper + 'c>>,
        blocks: &'c Mutex<Vec<Block>>,
    },
}

/// The steps after a reducer, and where their rows go.
pub struct ReduceOutput<'c> {
    pub pipeline: Pipeline<'c>,
    pub destination: Destination<'c>,
}

impl ReduceOutput<'_> {
    fn write<'a>(
        &mut self,
        rows: Batch<'a>,
        arena: &'a Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let destination = &mut self.destination;
        (self.pipeline).push(rows, arena, &mut |rows, arena| match destination {
            Destination::Segments(encode) => Ok(out.append(|bytes| encode(&rows, bytes))?),
            Destination::NextJob { combiner, .. } => {
                let combiner = combiner.as_mut().expect("no row comes after the end");
                combiner.push(rows, arena)
            }
        })
    }

    fn finish(&mut self) -> Result<(), Error> {
        if let Destination::NextJob { combiner, blocks } = &mut self.destination
            && let Some(combiner) = combiner.take()
        {
            let own = combiner.finish()?;
            lock(blocks).extend(own);
        }
        Ok(())
    }
}
