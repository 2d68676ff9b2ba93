//! Passes each group's rows on in order: all of them, its first ones, or with windows computed along them.

use super::ReduceOutput;
use crate::Error;
use crate::context::TaskContext;
use crate::places;
use crate::record::{Decoder, bundle, unbundle};
use crate::window::{WindowCode, WindowEvaluator};
use mrql_compiler::expr::Column;
use mrql_compiler::logical::Body;
use mrql_compiler::plan::RecordColumns;
use mrql_runtime::{Cursor, Piece, Reducer, SegmentWriter, Sorted};
use mrql_values::Arena;

pub struct OrderedReducer<'c> {
    /// How many rows of each group are kept.
    wanted: Option<u64>,
    windows: &'c [WindowCode],
    /// Reads the carried columns, then the windows' arguments.
    decoder: Decoder<'c>,
    carried: usize,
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
        layout: &'c RecordColumns,
        body: &Body,
        carried: &[Column],
        windows: &'c [WindowCode],
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let read: Vec<Column> = carried
            .iter()
            .chain(windows.iter().flat_map(|window| &window.inputs))
            .cloned()
            .collect();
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
            decoder: Decoder::new(layout, &read, 0),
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
        mut cursor: Cursor<'_>,
        windows: &mut [Box<dyn WindowEvaluator + 'c>],
        chosen: fn(&dyn WindowEvaluator) -> bool,
    ) -> Result<u64, Error> {
        let (mut arena, mut count) = (Arena::new(), 0);
        while let Some(records) = cursor.next_batch()? {
            let (rows, starts) = (
                self.decoder.read(&records, &arena),
                Vec::from_iter(records.iter().map(|record| record.starts_group)),
            );
            for (window, arguments) in windows
                .iter_mut()
                .zip(&self.arguments)
                .filter(|(window, _)| chosen(window.as_ref()))
            {
                window.observe(&starts, rows.project(arguments, &arena), &arena)?;
            }
            count += records.len() as u64;
            arena.reset();
        }
        Ok(count)
    }

    fn pass<'s>(
        &mut self,
        open: impl Fn() -> Cursor<'s>,
        around: Neighbours<'_>,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let (mut windows, mut arena) = (self.start(), Arena::new());
        if windows.iter().any(|window| window.looks_ahead()) {
            self.observe(open(), &mut windows, |window| window.looks_ahead())?;
        }
        (1..).zip(&mut windows).try_for_each(|(at, window)| {
            window.prepare(&parts(around.before, at), &parts(around.after, at))
        })?;
        let counts = parts(around.before, 0)
            .into_iter()
            .filter_map(|count| count.first_chunk().copied());
        let (mut taken, mut cursor): (u64, _) = (counts.map(u64::from_le_bytes).sum(), open());
        while let Some(mut records) = cursor.next_batch()? {
            records[0].starts_group &= around.before.is_empty();
            if let Some(wanted) = self.wanted {
                records.retain(|record| {
                    taken = if record.starts_group { 1 } else { taken + 1 };
                    taken <= wanted
                });
            }
            let (rows, starts) = (
                self.decoder.read(&records, &arena),
                Vec::from_iter(records.iter().map(|record| record.starts_group)),
            );
            let made = windows
                .iter_mut()
                .zip(&self.arguments)
                .map(|(window, it)| window.compute(&starts, rows.project(it, &arena), &arena));
            let made = made.collect::<Result<Vec<_>, _>>()?;

            self.output.write(
                rows.column_range(0..self.carried)
                    .with_columns(&made, &arena),
                &arena,
                out,
            )?;
            arena.reset();
        }
        Ok(())
    }
}

impl Reducer for OrderedReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        self.pass(|| records.cursor(), Neighbours::default(), out)
    }

    fn survey(&mut self, piece: &Sorted) -> Result<Vec<u8>, Error> {
        let (mut windows, mut summary) = (self.start(), Vec::new());
        bundle(
            &self
                .observe(piece.cursor(), &mut windows, |_| true)?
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
        self.pass(
            || Cursor::over(&pieces[index].records),
            Neighbours {
                before: &pieces[..index],
                after: &pieces[index + 1..],
            },
            out,
        )
    }
}
