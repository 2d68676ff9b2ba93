//! `trailing`, and `running` of the aggregates that are not compiled: rows enter a frame one by one, and may leave it.

use super::WindowEvaluator;
use super::frame::{Rolling, WindowFrame};
use super::rolling::rolling;
use super::spill_queue::values;
use crate::Error;
use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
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
    frame: WindowFrame,
    bytes: usize,
    limit: usize,
    text: &'c str,
    /// Of its results.
    kind: Kind,
}

impl<'c> Trailing<'c> {
    pub fn new(
        code: &'c AggregatorCode,
        width: Option<Gap>,
        text: &'c str,
        context: TaskContext<'c>,
    ) -> Self {
        let (aggregate, limit) = (rolling(code, context), context.store.budget() / 4);
        Self {
            aggregate,
            inputs: code.inputs.len(),
            width,
            frame: WindowFrame::new(),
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
            let point = width.point(row[self.inputs]);
            while self
                .frame
                .front()
                .is_some_and(|(oldest, _)| width.separates(*oldest, point))
            {
                self.aggregate.remove(&self.frame, arena)?;
                self.bytes -= self
                    .frame
                    .pop_front()
                    .map_or(0, |(_, bytes)| bytes.len() + ROW_OVERHEAD);
            }
            self.push_row(point, row.iter().copied());
        }
        self.aggregate.add(&row[..self.inputs], arena)?;
        self.check_size().map(|()| true)
    }

    fn push_row<'a>(&mut self, point: i64, row: impl IntoIterator<Item = Value<'a>>) {
        let mut bytes = Vec::new();
        row::write_all(row, &mut bytes);
        self.bytes += bytes.len() + ROW_OVERHEAD;
        self.frame.push_back((point, bytes));
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.bytes.max(self.aggregate.bytes()) > self.limit {
            return Err(Error::TooLarge(format!(
                "what `{}` has to remember",
                self.text
            )));
        }
        Ok(())
    }
}

impl WindowEvaluator for Trailing<'_> {
    /// Keeps only the frame, with no aggregate.
    fn observe<'a>(&mut self, _: &[bool], rows: Batch<'a>, _: &'a Arena) -> Result<(), Error> {
        let width = self.width.expect("only a window with a width is split");
        let times = rows.columns()[self.inputs];
        let Some(last) = times
            .iter()
            .rfind(|time| !time.is_null())
            .map(|time| width.point(time))
        else {
            return Ok(());
        };
        while let Some((_, bytes)) = self
            .frame
            .pop_front_if(|(oldest, _)| width.separates(*oldest, last))
        {
            self.bytes -= bytes.len() + ROW_OVERHEAD;
        }
        let points = (0..rows.rows())
            .filter(|at| !times.is_null(*at))
            .map(|at| (at, width.point(times.get(at))));
        for (at, point) in points.filter(|(_, point)| !width.separates(*point, last)) {
            self.push_row(point, rows.row(at));
        }
        self.check_size()
    }

    /// The point of the last row, and the rows of its frame. It is empty if no row has a time.
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let last = self.frame.back().map(|(point, _)| point.to_le_bytes());
        Ok(last
            .iter()
            .flatten()
            .chain(self.frame.iter().flat_map(|(_, bytes)| bytes))
            .copied()
            .collect())
    }

    /// Enters the rows that are in the frame of the last row before its piece.
    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        let latest_first = before
            .iter()
            .rev()
            .filter_map(|summary| summary.split_first_chunk());
        let mut summaries = latest_first
            .map(|(point, rows)| (i64::from_le_bytes(*point), rows))
            .peekable();
        let Some((width, &(last, _))) = self.width.zip(summaries.peek()) else {
            return Ok(());
        };
        let near: Vec<_> = summaries
            .take_while(|(point, _)| !width.separates(*point, last))
            .collect();
        let (time, mut arena) = (self.inputs, Arena::new());
        for (_, rows) in near.into_iter().rev() {
            arena.reset();
            let cells: Vec<_> = values(rows, &arena).collect();
            for row in cells
                .chunks(time + 1)
                .filter(|row| !width.separates(width.point(row[time]), last))
            {
                self.enter(row, &arena)?;
            }
        }
        Ok(())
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
                self.frame.clear();
                self.bytes = 0;
            }
            row.clear();
            row.extend(rows.row(at));
            results.push(match self.enter(&row, &scratch)? {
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
}
