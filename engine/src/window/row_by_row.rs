//! Moves a frame one row at a time, for the aggregates that cannot merge or are not compiled.

use super::frame::{Moving, Rolling, WindowFrame};
use super::rolling::rolling;
use crate::Error;
use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
use mrql_compiler::logical::Gap;
use mrql_values::{Arena, Array, Batch, Kind, Value};

pub struct RowByRow<'c> {
    aggregate: Box<dyn Rolling + 'c>,
    /// How many columns are the aggregate's. The time follows them.
    inputs: usize,
    /// Without one, no row leaves.
    width: Option<Gap>,
    frame: WindowFrame,
    /// Of its results.
    kind: Kind,
}

impl<'c> RowByRow<'c> {
    pub fn new(code: &'c AggregatorCode, width: Option<Gap>, context: TaskContext<'c>) -> Self {
        Self {
            aggregate: rolling(code, context),
            inputs: code.inputs.len(),
            width,
            frame: WindowFrame::default(),
            kind: code.aggregates[0].output.ty.kind(),
        }
    }

    /// Moves the frame on to `row`, and says whether that has a place in it.
    fn step<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<bool, Error> {
        if let Some(width) = self.width {
            if row[self.inputs].is_null() {
                return Ok(false);
            }
            let point = width.point(row[self.inputs]);
            while (self.frame.oldest()).is_some_and(|oldest| width.separates(oldest, point)) {
                self.aggregate.remove(&self.frame, arena)?;
                self.frame.pop();
            }
            self.frame.push(point, row.iter().copied());
        }
        self.aggregate
            .add(&row[..self.inputs], arena)
            .map(|()| true)
    }
}

impl Moving for RowByRow<'_> {
    fn enter<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        (0..rows.rows())
            .try_for_each(|at| self.step(&Vec::from_iter(rows.row(at)), arena).map(drop))
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let (mut results, mut row, mut scratch) =
            (Vec::with_capacity(starts.len()), Vec::new(), Arena::new());
        for (at, starts) in starts.iter().enumerate() {
            if *starts {
                self.aggregate.clear();
                self.frame.rows.clear();
                self.frame.bytes = 0;
            }
            row.clear();
            row.extend(rows.row(at));
            results.push(match self.step(&row, &scratch)? {
                true => self
                    .aggregate
                    .result(&self.frame, &scratch)?
                    .copy_into(arena),
                false => Value::NULL,
            });
            scratch.reset();
        }
        Ok(Array::from_values(self.kind, &results, arena))
    }

    fn bytes(&self) -> usize {
        self.frame.bytes.max(self.aggregate.bytes())
    }
}
