//! The end of a job that has no shuffle: each part's rows become one segment.

use super::{Ending, Mapper};
use crate::Error;
use crate::sink::Encode;
use mrql_runtime::{Block, Segment, SegmentWriter, Store};
use mrql_values::{Arena, Batch};
use std::sync::Arc;

/// Receives the segment of a part.
pub type Deliver<'d> = dyn Fn(u64, Segment) -> Result<(), Error> + Sync + 'd;

/// Encodes rows, and delivers them part by part.
pub struct RowWriter<'c> {
    encode: &'c Encode,
    deliver: &'c Deliver<'c>,
    out: SegmentWriter,
    limit: Option<u64>,
    part: u64,
    rows: u64,
}

impl<'c> RowWriter<'c> {
    /// With a `limit`, it needs no more rows than that of any part.
    pub fn new(
        encode: &'c Encode,
        deliver: &'c Deliver<'c>,
        limit: Option<u64>,
        store: &Arc<Store>,
    ) -> Self {
        Self {
            encode,
            deliver,
            out: SegmentWriter::new(store),
            limit,
            part: 0,
            rows: 0,
        }
    }
}

impl Mapper for RowWriter<'_> {
    fn begin(&mut self, part: u64) {
        (self.part, self.rows) = (part, 0);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let wanted = self.limit.map_or(u64::MAX, |limit| limit - self.rows);
        let count = wanted.min(rows.rows() as u64);
        if count == 0 {
            return Ok(());
        }
        self.rows += count;
        let rows = rows.slice(0..count as usize, arena);
        Ok(self.out.append(|out| (self.encode)(&rows, out))?)
    }

    fn has_enough(&self) -> bool {
        self.limit.is_some_and(|limit| self.rows >= limit)
    }

    fn end(&mut self, ending: Ending) -> Result<(), Error> {
        let segment = self.out.finish()?;
        // The rows before an error may be all that a limit needs. Otherwise the output must stop before them.
        if ending == Ending::Whole || self.limit.is_some() {
            (self.deliver)(self.part, segment)
        } else {
            Ok(())
        }
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        Ok(Vec::new())
    }
}
