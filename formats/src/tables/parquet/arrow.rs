//! Decodes a column of any type and encoding with the Arrow reader.

use super::convert::{AsciiCheck, Convert, RowIndices};
use super::leaf_type::ValueContext;
use super::selection::Selection;
use super::shape::{Shape, StoredColumn};
use super::values::field_value;
use crate::{Field, Scan};
use arrow_array::{ArrayRef, NullArray};
use mrql_values::Array;
use mrql_values::{Arena, Type};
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
        let chunks = Chunks { selection, first_leaf };
        let windows = ParquetRecordBatchReader::try_new_with_row_groups(&levels, &chunks, window_rows, Some(rows))?;
        let (array, check) = (Arc::new(NullArray::new(0)), AsciiCheck::default());
        Ok(Self { windows, window_rows, shape, array, end: start, is_ascii: false, check })
    }

    /// Decodes up to the window that ends before the selected row `end`.
    pub fn decode(&mut self, end: usize) -> Result<()> {
        while self.end < end {
            let expected = self.window_rows.min(end - self.end);
            let batch = self.windows.next().transpose()?.filter(|batch| batch.num_rows() == expected);
            let batch =
                batch.ok_or_else(|| ParquetError::General("it has fewer rows than its row group".to_owned()))?;
            (self.array, self.is_ascii, self.end) = (batch.column(0).clone(), false, self.end + expected);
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
    ) -> Result<Array<'a>> {
        let Self { array, shape, is_ascii, .. } = self;
        let (kind, zone) = (field.ty.kind(), &scan.options.spelling.zone);
        if let (Some(level), Some(meaning), []) = (scan.level, shape.meaning(), &field.path[..])
            && let Some(column) = level.run(Convert { array, rows, meaning, kind, is_ascii: *is_ascii, zone, arena })
        {
            return Ok(column);
        }
        let context = ValueContext { arena, zone, wanted: if shape.may_overflow() { &field.ty } else { &Type::Int } };
        let value = |at| field_value(array, rows.get(at), shape, field, context);
        Array::try_from_fn(kind, rows.count(), arena, value).map_err(|meaning| {
            let advice = if shape.may_overflow() { "; `types:` can make it text or float" } else { "" };
            let ty = if shape.meaning().is_some() { field.ty.clone() } else { meaning.ty() };
            ParquetError::General(format!("it has a value that no {ty} can hold{advice}"))
        })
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
        Ok(Box::new(OneChunk(Some(self.selection.pages(self.first_leaf + leaf)?))))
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
