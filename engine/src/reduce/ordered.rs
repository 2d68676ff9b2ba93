//! Passes each group's rows on in order: all of them, its first ones, or with windows computed along them.

use super::{BATCH_ROWS, ReduceOutput};
use crate::context::TaskContext;
use crate::record::{bundle, places_in, unbundle};
use crate::window::{WindowCode, WindowEvaluator};
use crate::{Error, places, selection};
use mrql_compiler::expr::{Column, Columns};
use mrql_compiler::logical::Body;
use mrql_compiler::plan::ShuffleWork;
use mrql_runtime::{Groups, Piece, Reducer, SegmentWriter, Shape, Visit};
use std::cell::Cell;

/// Shows the same rows to a visitor each time that it is called.
type Pass<'p> = dyn FnMut(&mut Visit<'_, Error>) -> Result<(), Error> + 'p;

pub struct OrderedReducer<'c> {
    /// How many rows of each group are kept.
    wanted: Option<u64>,
    windows: &'c [WindowCode],
    shape: &'c Shape,
    /// Where the carried columns are in the shuffle, and then those that only windows read.
    read: Vec<usize>,
    carried: usize,
    /// For each window, where its arguments are among those.
    arguments: Vec<Vec<usize>>,
    output: ReduceOutput<'c>,
    context: TaskContext<'c>,
}

/// The summaries of the other pieces of a split key.
#[derive(Clone, Copy, Default)]
struct Neighbours<'p> {
    before: &'p [Piece],
    after: &'p [Piece],
}

/// A summary is the piece's count of rows, then a part for each window.
fn parts(pieces: &[Piece], at: usize) -> Vec<&[u8]> {
    pieces
        .iter()
        .filter_map(|piece| unbundle(&piece.summary).nth(at))
        .collect()
}

impl<'c> OrderedReducer<'c> {
    pub fn new(
        (work, shape): (&ShuffleWork, &'c Shape),
        body: &Body,
        carried: &[Column],
        windows: &'c [WindowCode],
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let inputs: Columns = windows.iter().flat_map(|it| it.inputs.clone()).collect();
        let others = inputs.into_iter().filter(|input| !carried.contains(input));
        let read = Vec::from_iter(carried.iter().cloned().chain(others));
        let arguments = windows
            .iter()
            .map(|window| places(&window.inputs, &read))
            .collect();
        let wanted = if let Body::Take(rows) = body {
            Some(*rows)
        } else {
            None
        };
        Self {
            wanted,
            windows,
            shape,
            read: places_in(shape, work, &read),
            carried: carried.len(),
            arguments,
            output,
            context,
        }
    }

    fn start(&self) -> Vec<Box<dyn WindowEvaluator + 'c>> {
        self.windows
            .iter()
            .map(|window| window.start(self.context))
            .collect()
    }

    /// Shows all rows to the windows that are `chosen`, and counts them.
    fn observe(
        &self,
        pass: &mut Pass<'_>,
        windows: &mut [Box<dyn WindowEvaluator + 'c>],
        chosen: fn(&dyn WindowEvaluator) -> bool,
    ) -> Result<u64, Error> {
        let mut count = 0;
        pass(&mut |rows, arena| {
            count += rows.count() as u64;
            let windows = windows.iter_mut().zip(&self.arguments);
            for (window, arguments) in windows.filter(|(window, _)| chosen(window.as_ref())) {
                let places = arena.alloc_slice_fill_iter(arguments.iter().map(|at| self.read[*at]));
                window.observe(rows.starts, rows.columns(places, arena), arena)?;
            }
            Ok(())
        })?;
        Ok(count)
    }

    fn write(
        &mut self,
        pass: &mut Pass<'_>,
        around: Neighbours<'_>,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let mut windows = self.start();
        if windows.iter().any(|window| window.looks_ahead()) {
            self.observe(pass, &mut windows, |window| window.looks_ahead())?;
        }
        (1..).zip(&mut windows).try_for_each(|(at, window)| {
            window.prepare(&parts(around.before, at), &parts(around.after, at))
        })?;
        let counts = parts(around.before, 0)
            .into_iter()
            .filter_map(|count| count.first_chunk().copied());
        let taken: Cell<u64> = Cell::new(counts.map(u64::from_le_bytes).sum());
        let mut goes_on = !around.before.is_empty();
        pass(&mut |mut rows, arena| {
            if std::mem::take(&mut goes_on) {
                let starts = arena.alloc_slice_copy(rows.starts);
                starts[0] = false;
                rows.starts = starts;
            }
            if let Some(wanted) = self.wanted {
                let is_taken = |row: usize| {
                    taken.set(if rows.starts[row] { 1 } else { taken.get() + 1 });
                    taken.get() <= wanted
                };
                rows = rows.select(selection(rows.count(), arena, is_taken), arena);
            }
            let read = rows.columns(&self.read, arena);
            let made = windows
                .iter_mut()
                .zip(&self.arguments)
                .map(|(window, it)| window.compute(rows.starts, read.project(it, arena), arena));
            let made = made.collect::<Result<Vec<_>, _>>()?;
            let rows = read
                .column_range(0..self.carried)
                .with_columns(&made, arena);
            self.output.write(rows, arena, out)
        })
    }
}

impl Reducer for OrderedReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        if self.start().iter().all(|window| !window.looks_ahead()) {
            groups.for_the_last_time();
        }
        self.write(
            &mut |visit| groups.each_batch(BATCH_ROWS, visit),
            Neighbours::default(),
            out,
        )
    }

    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        let (mut windows, mut summary) = (self.start(), Vec::new());
        bundle(
            &self
                .observe(
                    &mut |visit| piece.each_batch(BATCH_ROWS, visit),
                    &mut windows,
                    |_| true,
                )?
                .to_le_bytes(),
            &mut summary,
        );
        windows
            .iter_mut()
            .try_for_each(|window| window.summary().map(|part| bundle(&part, &mut summary)))?;
        Ok(summary)
    }

    fn stitch(
        &mut self,
        _: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let shape = self.shape;
        self.write(
            &mut |visit| pieces[index].each_batch(shape, BATCH_ROWS, visit),
            Neighbours {
                before: &pieces[..index],
                after: &pieces[index + 1..],
            },
            out,
        )
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.finish()
    }
}
