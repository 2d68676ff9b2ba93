//! `trailing`, and `running` of the aggregates that are not compiled: rows enter a frame one by one, and may leave it.

use super::WindowEvaluator;
use super::frame::{Frame, Rolling};
use super::rolling::rolling;
use super::spill_queue::values;
use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
use mrql_compiler::Error;
use mrql_compiler::logical::Gap;
use mrql_values::{Arena, Array, Batch, Kind, Value, row};

/// What a row in the frame takes besides its bytes, here and in the aggregate.
const ROW_OVERHEAD: usize = 96;

pub struct Trailing<'c> {
    aggregate: Box<dyn Rolling + 'c>,
    /// How many columns are the aggregate's. The time follows them.
    inputs: usize,
    /// Without one, no row leaves.
    width: Option<Gap>,
    frame: Frame,
    bytes: usize,
    limit: usize,
    text: &'c str,
    /// Of its results.
    kind: Kind,
}

impl<'c> Trailing<'c> {
    pub fn new(code: &'c AggregatorCode, width: Option<Gap>, text: &'c str, context: TaskContext<'c>) -> Self {
        let (aggregate, limit) = (rolling(code, context), context.store.budget() / 4);
        Self {
            aggregate,
            inputs: code.inputs.len(),
            width,
            frame: Frame::new(),
            bytes: 0,
            limit,
            text,
            kind: code.aggregates[0].output.ty.kind(),
        }
    }

    /// Moves the frame on to `row`, and says whether that has a place in it.
    fn enter<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<bool, Error> {
        if let Some(width) = self.width {
            if row[self.inputs].is_null() {
                return Ok(false);
            }
            let (point, mut bytes) = (width.point(row[self.inputs]), Vec::new());
            while self.frame.front().is_some_and(|(oldest, _)| width.separates(*oldest, point)) {
                self.aggregate.remove(&self.frame, arena)?;
                self.bytes -= self.frame.pop_front().map_or(0, |(_, bytes)| bytes.len() + ROW_OVERHEAD);
            }
            row::write_all(row.iter().copied(), &mut bytes);
            self.bytes += bytes.len() + ROW_OVERHEAD;
            self.frame.push_back((point, bytes));
        }
        self.aggregate.add(&row[..self.inputs], arena)?;
        if self.bytes.max(self.aggregate.bytes()) > self.limit {
            return Err(Error::TooLarge(format!("what `{}` has to remember", self.text)));
        }
        Ok(true)
    }

    fn each<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        mut after: impl FnMut(&mut Self, bool, &Arena) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut row, mut arena) = (Vec::new(), Arena::new());
        for (at, starts) in starts.iter().enumerate() {
            if *starts {
                self.aggregate.clear();
                self.frame.clear();
                self.bytes = 0;
            }
            row.clear();
            row.extend(rows.row(at));
            let has_entered = self.enter(&row, &arena)?;
            after(self, has_entered, &arena)?;
            arena.reset();
        }
        Ok(())
    }
}

impl WindowEvaluator for Trailing<'_> {
    fn observe<'a>(&mut self, starts: &[bool], rows: Batch<'a>, _: &'a Arena) -> Result<(), Error> {
        self.each(starts, rows, |_, _, _| Ok(()))
    }

    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        Ok(self.frame.iter().flat_map(|(_, bytes)| bytes).copied().collect())
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        before.iter().try_for_each(|summary| {
            let arena = Arena::new();
            let cells: Vec<_> = values(summary, &arena).collect();
            cells.chunks(self.inputs + 1).try_for_each(|row| self.enter(row, &arena).map(drop))
        })
    }

    fn compute<'a>(&mut self, starts: &[bool], rows: Batch<'a>, arena: &'a Arena) -> Result<Array<'a>, Error> {
        let mut results = Vec::with_capacity(starts.len());
        self.each(starts, rows, |this, has_entered, scratch| {
            results.push(if has_entered {
                this.aggregate.result(&this.frame, scratch)?.copy_into(arena)
            } else {
                Value::NULL
            });
            Ok(())
        })?;
        Ok(Array::from_values(self.kind, &results, arena))
    }
}
