//! Reads a slice of a record batch, batch by batch. With a filter, its columns come first, and the others are converted
//! only for the rows that pass.

use super::column::ColumnReader;
use super::slices::{Slice, Slices};
use super::{guarded, refusal};
use crate::arrays::{RowIndices, check_digits};
use arrow_schema::ArrowError;
use mrql_input::{ChunkDecoder, Claim, Coverage, RowFilter, Scan};
use mrql_schema::{Error, Field};
use mrql_storage::lock;
use mrql_values::{Arena, Batch};
use std::sync::{Arc, Mutex};

/// One thread's decoder for one scan.
#[derive(Default)]
pub(super) struct SliceDecoder {
    /// What all decoders of the pass claim from.
    slices: Arc<Mutex<Slices>>,
    /// One for each field.
    columns: Vec<ColumnReader>,
    file: usize,
    /// How many rows the slice has, and how many have been given out or dropped by the filter.
    rows: usize,
    done: usize,
    /// The rows of the next batch: those from `start` to `done`, or if any are listed, those.
    start: usize,
    passing: Vec<u32>,
    scratch: Arena,
}

fn in_column(field: &Field, cause: &str) -> ArrowError {
    refusal(format!("in column `{}`: {cause}", field.column))
}

impl ChunkDecoder for SliceDecoder {
    fn claim(
        &mut self,
        scan: &Scan,
        coverage: Coverage,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Claim<()>> {
        let mut slices = lock(&self.slices);
        if is_stopped() {
            return None;
        }
        let claim = slices.next(scan, coverage, is_stopped)?;
        drop(slices);
        Some(claim.opened(|slice, number| self.open(slice, number, scan)))
    }

    fn close(&mut self) {
        self.columns.iter_mut().for_each(ColumnReader::close);
        self.rows = 0;
        self.done = 0;
    }

    fn rows_read(&self) -> u64 {
        self.done as u64
    }

    fn advance(
        &mut self,
        scan: &Scan,
        filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<bool, Error> {
        self.passing.clear();
        let Some(filter) = filter else {
            return Ok(self.next_range().count() > 0);
        };
        while self.passing.len() < Batch::ROWS / 2 && self.done < self.rows {
            self.scratch.reset();
            let rows = self.next_range();
            let start = self.start as u32;
            let mut passing = std::mem::take(&mut self.passing);
            let batch = self.convert(filter.fields().iter().copied(), rows, scan, &self.scratch)?;
            let selected = filter.select(batch, &self.scratch);
            if passing.is_empty() && selected.len() == rows.count() {
                return Ok(true);
            }
            passing.extend(selected.iter().map(|row| start + row));
            self.passing = passing;
        }
        Ok(!self.passing.is_empty())
    }

    fn batch<'a>(&'a mut self, scan: &Scan, arena: &'a Arena) -> Result<Batch<'a>, Error> {
        let rows = match &self.passing[..] {
            [] => RowIndices::Range {
                start: self.start,
                count: self.done - self.start,
            },
            passing => RowIndices::Picked(passing),
        };
        self.convert(0..scan.fields.len(), rows, scan, arena)
    }
}

impl SliceDecoder {
    pub fn new(slices: Arc<Mutex<Slices>>) -> Self {
        Self {
            slices,
            ..Self::default()
        }
    }

    fn open(&mut self, slice: Slice, file_number: usize, scan: &Scan) -> Result<(), Error> {
        self.columns
            .resize_with(scan.fields.len(), ColumnReader::default);
        let (Slice { batch, rows }, file) = (slice, &scan.files[file_number]);
        for (at, field) in scan.fields.iter().enumerate() {
            if let Some(Ok(shape)) = batch.projection.column(at).map(|(column, _)| &column.shape) {
                check_digits(shape, field, scan, file)?;
            }
        }
        let decoded = batch.decoded(file)?;
        guarded(file, || {
            for (at, (reader, field)) in self.columns.iter_mut().zip(&scan.fields).enumerate() {
                let Some(((column, slot), decoded)) =
                    batch.projection.column(at).zip(decoded.as_ref())
                else {
                    continue;
                };
                let shape = column
                    .shape
                    .clone()
                    .map_err(|cause| in_column(field, &cause))?;
                reader.open(
                    decoded.column(slot).slice(rows.start, rows.len()),
                    batch.rows,
                    shape,
                    field,
                    scan,
                );
            }
            Ok(())
        })?;
        self.file = file_number;
        self.rows = rows.len();
        Ok(())
    }

    fn next_range(&mut self) -> RowIndices<'static> {
        self.start = self.done;
        self.done = self.rows.min(self.done + Batch::ROWS);
        RowIndices::Range {
            start: self.start,
            count: self.done - self.start,
        }
    }

    fn convert<'a>(
        &'a self,
        fields: impl ExactSizeIterator<Item = usize>,
        rows: RowIndices<'_>,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let file = &scan.files[self.file];
        let stored = |slot: usize, field: &Field| {
            self.columns[slot]
                .column(rows, field, scan, arena)
                .map_err(|cause| in_column(field, &cause))
        };
        guarded(file, || {
            scan.batch(file, fields, rows.count(), arena, stored)
        })
    }
}
