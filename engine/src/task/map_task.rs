//! A map task: one thread's way from the rows of an input, through one branch of a job, to its output.

use crate::map::{Ending, Mapper};
use crate::pipeline::{Pipeline, ScanFilter};
use crate::{Error, Position};
use mrql_compiler::plan::Branch;
use mrql_formats::RowFilter;
use mrql_runtime::Block;
use mrql_values::warnings::WarningLog;
use mrql_values::{Arena, Array, Batch};
use std::ops::Range;

/// One thread's way through one branch. [`JobCode::map_task`](super::JobCode::map_task) makes it.
pub struct MapTask<'c> {
    /// Its columns among those of the input.
    pub(super) columns: Range<usize>,
    pub(super) has_position: bool,
    pub(super) first_part: u64,
    /// The current part, counted from `first_part`.
    pub(super) part: u64,
    pub(super) position: Position,
    pub(super) filter: Option<ScanFilter<'c>>,
    pub(super) pipeline: Pipeline<'c>,
    pub(super) mapper: Box<dyn Mapper + 'c>,
    pub(super) warnings: &'c WarningLog,
}

impl<'c> MapTask<'c> {
    /// The task for an input that starts at this part of the whole.
    pub fn starting_at(self, first_part: u64) -> Self {
        Self { first_part, ..self }
    }

    /// The task for a shared scan, in which the columns of `others` come before its own.
    pub fn after(self, others: &[&Branch]) -> Self {
        let readings = others.iter().filter_map(|branch| branch.feed.source());
        self.after_columns(readings.map(|reading| reading.scan.fields.len()).sum())
    }

    /// The task for an input in which so many columns of other tasks come before its own.
    pub(crate) fn after_columns(self, count: usize) -> Self {
        Self {
            columns: count..count + self.columns.len(),
            ..self
        }
    }

    /// The task that keeps its warnings apart, in `warnings`.
    pub(crate) fn with_warnings(self, warnings: &'c WarningLog) -> Self {
        Self { warnings, ..self }
    }

    /// Says which part the next rows are from. Unless the first has a `position`, that follows from the part.
    pub(super) fn begin(&mut self, part: u64, position: Option<Position>) {
        self.part = part;
        let part = self.first_part + part;
        self.position = position.unwrap_or(Position::of_part(part));
        self.mapper.begin(part);
    }

    /// Maps some rows of the input.
    pub(super) fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let rows = self.filtered(rows, arena)?;
        self.push_filtered(rows, arena)
    }

    /// Its own columns, of those `rows` that pass its filter.
    fn filtered<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<Batch<'a>, Error> {
        let mut rows = rows.column_range(self.columns.clone());
        if let Some(filter) = &mut self.filter {
            let selection = filter.select(rows.project(filter.fields(), arena), arena);
            rows = rows.select(selection, arena);
        }
        self.check_filter().map(|()| rows)
    }

    /// The first of `rows` for which an expression has no value, and why. Each is tried alone, and is not mapped.
    #[cold]
    pub(super) fn first_failure(
        &mut self,
        rows: Batch<'_>,
        scratch: &mut Arena,
    ) -> Option<(usize, String)> {
        (0..rows.rows()).find_map(|row| {
            scratch.reset();
            let arena = &*scratch;
            let alone = self.filtered(rows.slice(row..row + 1, arena), arena).ok()?;
            let alone = self.with_positions(alone, arena).ok()?;
            match self.pipeline.push(alone, arena, &mut |_, _| Ok(())) {
                Err(Error::Evaluation(message)) => Some((row, message)),
                _ => None,
            }
        })
    }

    /// The same for an input that other jobs read too. Each job keeps its own warnings.
    pub(super) fn push_shared<'a>(
        &mut self,
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.warnings.record(self.part, || self.push(rows, arena))
    }

    /// Gives the error that its filter has met, if any.
    pub(super) fn check_filter(&mut self) -> Result<(), Error> {
        self.filter
            .as_mut()
            .and_then(|filter| filter.error.take())
            .map_or(Ok(()), Err)
    }

    /// Maps rows of just its own columns, which have passed its filter.
    pub(super) fn push_filtered<'a>(
        &mut self,
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let rows = self.with_positions(rows, arena)?;
        self.pipeline.push(rows, arena, &mut |rows, arena| {
            self.mapper.push(rows, arena)
        })
    }

    fn with_positions<'a>(
        &mut self,
        mut rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        if self.has_position {
            let positions =
                arena.alloc_slice_fill_with(rows.rows(), |at| (self.position + at as u64).word());
            self.position = self.position + rows.rows() as u64;
            rows = rows.with_columns(&[Array::of_ints(positions)], arena);
        }
        Ok(rows)
    }

    pub(super) fn has_enough(&self) -> bool {
        self.mapper.has_enough()
    }

    pub(super) fn end(&mut self, ending: Ending) -> Result<(), Error> {
        self.mapper.end(ending)
    }

    pub(super) fn finish(self) -> Result<Vec<Block>, Error> {
        self.mapper.finish()
    }
}
