//! `trailing`, and `running` of the aggregates that are not compiled: rows enter a frame, and may leave it.

use super::WindowEvaluator;
use super::frame::{Moving, WindowFrame};
use super::row_by_row::RowByRow;
use super::shift::Room;
use super::sliding::Sliding;
use super::spill_queue::values;
use crate::Error;
use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
use mrql_compiler::logical::{AggregateFunction, Gap};
use mrql_values::{Arena, Array, Batch, Value};

pub struct Trailing<'c> {
    aggregate: Box<dyn Moving + 'c>,
    /// How many columns are the aggregate's. The time follows them.
    inputs: usize,
    /// Without one, no row leaves.
    width: Option<Gap>,
    /// The frame of the last row that it has observed.
    frame: WindowFrame,
    /// How many rows have come, if their numbers stand for their times.
    numbered: Option<i64>,
    room: Room,
}

impl<'c> Trailing<'c> {
    pub fn new(
        code: &'c AggregatorCode,
        width: Option<Gap>,
        room: Room,
        context: TaskContext<'c>,
    ) -> Self {
        Self {
            aggregate: match (width, &code.aggregates[0].function) {
                (Some(width), AggregateFunction::Compiled(it)) if it.merge.is_some() => {
                    Box::new(Sliding::new(code, width, context))
                }
                _ => Box::new(RowByRow::new(code, width, context)),
            },
            inputs: code.inputs.len(),
            width,
            frame: WindowFrame::default(),
            numbered: None,
            room,
        }
    }

    /// With a frame of so many `rows`, which come with no time.
    pub fn of_rows(
        code: &'c AggregatorCode,
        rows: usize,
        room: Room,
        context: TaskContext<'c>,
    ) -> Self {
        Self {
            numbered: Some(0),
            ..Self::new(code, Some(Gap::Whole(rows as i64)), room, context)
        }
    }

    /// The next `rows`, with their times.
    fn timed<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Batch<'a> {
        let Some(count) = &mut self.numbered else {
            return rows;
        };
        let numbers = arena.alloc_slice_fill_with(rows.rows(), |at| *count as u64 + at as u64 + 1);
        *count += rows.rows() as i64;
        rows.with_columns(&[Array::of_ints(numbers)], arena)
    }
}

impl WindowEvaluator for Trailing<'_> {
    /// Keeps only the frame, with no aggregate.
    fn observe<'a>(&mut self, _: &[bool], rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let rows = self.timed(rows, arena);
        let width = self.width.expect("only a window with a width is split");
        let times = rows.columns()[self.inputs];
        let Some(last) = times
            .iter()
            .rfind(|time| !time.is_null())
            .map(|time| width.point(time))
        else {
            return Ok(());
        };
        while (self.frame.oldest()).is_some_and(|oldest| width.separates(oldest, last)) {
            self.frame.pop();
        }
        let points = (0..rows.rows())
            .filter(|at| !times.is_null(*at))
            .map(|at| (at, width.point(times.get(at))));
        for (at, point) in points.filter(|(_, point)| !width.separates(*point, last)) {
            self.frame.push(point, rows.row(at));
        }
        self.room.holds(self.frame.bytes)
    }

    /// The point of the last row, and the rows of its frame. It is empty if no row has a time.
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let Some((last, _)) = self.frame.rows.back() else {
            return Ok(Vec::new());
        };
        let mut summary = last.to_le_bytes().to_vec();
        for (_, bytes) in &self.frame.rows {
            summary.extend_from_slice(bytes);
        }
        Ok(summary)
    }

    /// Enters the rows that are in the frame of the last row before its piece.
    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        let mut pieces = Vec::new();
        for (point, rows) in before.iter().filter_map(|it| it.split_first_chunk()) {
            // Each piece has numbered its rows from 1.
            let offset = self.numbered.unwrap_or(0);
            let point = offset + i64::from_le_bytes(*point);
            self.numbered = self.numbered.and(Some(point));
            pieces.push((point, offset, rows));
        }
        let Some((width, &(last, ..))) = self.width.zip(pieces.last()) else {
            return Ok(());
        };
        pieces.retain(|(point, ..)| !width.separates(*point, last));
        let (time, mut arena) = (self.inputs, Arena::new());
        for (_, offset, rows) in pieces {
            arena.reset();
            let mut cells: Vec<_> = values(rows, &arena).collect();
            if offset > 0 {
                for row in cells.chunks_mut(time + 1) {
                    row[time] = Value::int(offset + row[time].as_int());
                }
            }
            let rows = cells.chunks(time + 1);
            let gone = rows.take_while(|row| width.separates(width.point(row[time]), last));
            for cells in cells[gone.count() * (time + 1)..].chunks(Batch::ROWS * (time + 1)) {
                let rows = Batch::from_rows(&arena, cells.len() / (time + 1), time + 1, cells);
                self.aggregate.enter(rows, &arena)?;
                self.room.holds(self.aggregate.bytes())?;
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
        let rows = self.timed(rows, arena);
        let results = self.aggregate.compute(starts, rows, arena)?;
        self.room.holds(self.aggregate.bytes()).map(|()| results)
    }
}
