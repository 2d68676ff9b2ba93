//! Decodes a column of any type and encoding with the Arrow reader.

use super::selection::Selection;
use super::shape::StoredColumn;
use crate::arrays::{AsciiCheck, Misfit, RowIndices, Shape, TypedArray};
use arrow_array::{ArrayRef, NullArray};
use mrql_input::Scan;
use mrql_schema::Field;
use mrql_values::{Arena, Array};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use std::sync::Arc;

pub(super) struct ArrowDecoder {
    windows: ParquetRecordBatchReader,
    window_rows: usize,
    shape: Shape,
    /// The latest window, and the number of the selected row after it.
    array: ArrayRef,
    end: usize,
    is_ascii: bool,
    check: AsciiCheck,
}

impl ArrowDecoder {
    /// A decoder whose first window starts at the selected row `start`. It does not decompress the pages before that.
    pub fn open(
        stored: &StoredColumn,
        first_leaf: usize,
        field: &Field,
        selection: &Selection,
        start: usize,
    ) -> Result<Self> {
        let ((levels, shape), window_rows) = (stored.levels(&field.path)?, selection.window_rows);
        let end = selection.ranges.last().map_or(0, |range| range.end);
        let rows = RowSelection::from_consecutive_ranges(selection.locate(start..usize::MAX), end);
        let chunks = Chunks {
            selection,
            first_leaf,
        };
        let windows = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            &chunks,
            window_rows,
            Some(rows),
        )?;
        let array = Arc::new(NullArray::new(0));
        let check = AsciiCheck::default();
        Ok(Self {
            windows,
            window_rows,
            shape,
            array,
            end: start,
            is_ascii: false,
            check,
        })
    }

    /// Decodes up to the window that ends before the selected row `end`.
    pub fn decode(&mut self, end: usize) -> Result<()> {
        while self.end < end {
            let expected = self.window_rows.min(end - self.end);
            let batch = self
                .windows
                .next()
                .transpose()?
                .filter(|batch| batch.num_rows() == expected);
            let batch = batch.ok_or_else(|| {
                ParquetError::General("it has fewer rows than its row group".to_owned())
            })?;
            self.array = batch.column(0).clone();
            self.is_ascii = false;
            self.end += expected;
        }
        self.is_ascii = self.check.is_ascii(&self.array);
        Ok(())
    }

    /// Some rows of the latest window.
    pub fn column<'a>(
        &'a self,
        rows: RowIndices<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Misfit> {
        let typed = TypedArray {
            array: &*self.array,
            shape: &self.shape,
            is_ascii: self.is_ascii,
        };
        typed.column(rows, field, scan, arena)
    }
}

/// The column chunks of one top-level column, numbered from 0 as in the schema of just that column.
struct Chunks<'s> {
    selection: &'s Selection,
    first_leaf: usize,
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.selection.group().num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(
            self.selection.pages(self.first_leaf + leaf)?,
        ))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.selection.group()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.selection.file.footer.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
