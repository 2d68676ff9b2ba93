//! One field of a scan, decoded from one row group a window of rows at a time.

use super::convert::{Convert, Rows};
use super::dictionary::Dictionary;
use super::file::ParquetFile;
use super::meaning::{Context, Meaning};
use super::shape::{Shape, StoredColumn, TextForm};
use super::values::field_value;
use crate::{Field, Scan};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use mrql_values::columns::Array;
use mrql_values::{Arena, Type};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::basic::Encoding;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use std::ops::Range;
use std::sync::Arc;

/// The rows of a row group that are read. They are numbered without gaps, and decoded in windows.
pub(super) struct Selection {
    pub file: Arc<ParquetFile>,
    pub group: usize,
    pub ranges: Vec<Range<usize>>,
    pub window_rows: usize,
}

#[derive(Default)]
pub(super) struct ColumnReader {
    /// It is opened at the first window that is wanted, so that the pages before that are never decompressed.
    decoder: Option<Decoder>,
    /// It outlives the row group.
    dictionary: Option<Dictionary>,
}

struct Decoder {
    windows: ParquetRecordBatchReader,
    shape: Shape,
    /// The latest window, and the number of the row after it.
    array: Option<ArrayRef>,
    end: usize,
}

impl ColumnReader {
    /// Lets go of the row group.
    pub fn close(&mut self) {
        self.decoder = None;
    }

    /// Decodes `window` of the selected rows, unless the file lacks the column.
    pub fn decode(&mut self, window: Range<usize>, selection: &Selection, field: &Field) -> Result<()> {
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None => {
                let Some(column) = selection.file.column(&field.column) else { return Ok(()) };
                let stored = column.stored.as_ref().map_err(|cause| ParquetError::General(cause.clone()))?;
                let chunks = Chunks { selection, first_leaf: column.first_leaf };
                self.decoder.insert(Decoder::open(stored, &chunks, field, window.start)?)
            }
        };
        while decoder.end < window.end {
            let array = decoder.windows.next().transpose()?.map(|batch| batch.column(0).clone());
            let expected = selection.window_rows.min(window.end - decoder.end);
            decoder.array = array.filter(|array| array.len() == expected);
            if decoder.array.is_none() {
                return Err(ParquetError::General("it has fewer rows than its row group".to_owned()));
            }
            decoder.end += expected;
        }
        if let Some(array) = decoder.array.as_ref().and_then(|array| array.as_dictionary_opt()) {
            self.dictionary = Some(Dictionary::of(array, self.dictionary.take()));
        }
        Ok(())
    }

    /// Some rows of the latest window; `None` if the file lacks the column.
    pub fn column<'a>(
        &'a self,
        rows: Rows<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Option<Array<'a>>> {
        let Some(Decoder { array: Some(array), shape, .. }) = &self.decoder else { return Ok(None) };
        let (kind, zone) = (field.ty.kind(), &scan.options.spelling.zone);
        if let (Some(level), Some(meaning), []) = (scan.level, shape.meaning(), &field.path[..]) {
            if let Some((array, dictionary)) = array.as_dictionary_opt().zip(self.dictionary.as_ref()) {
                return Ok(Some(dictionary.column(array, rows, arena)));
            }
            if let Some(column) = level.run(Convert { array, rows, meaning, kind, zone, arena }) {
                return Ok(Some(column));
            }
        }
        let context = Context { arena, zone, wanted: if shape.may_overflow() { &field.ty } else { &Type::Int } };
        let column =
            Array::try_from_fn(kind, rows.count(), arena, |at| field_value(array, rows.get(at), shape, field, context));
        column.map(Some).map_err(|meaning| {
            let advice = if shape.may_overflow() { "; `types:` can make it text or float" } else { "" };
            let ty = if shape.meaning().is_some() { field.ty.clone() } else { meaning.ty() };
            ParquetError::General(format!("it has a value that no {ty} can hold{advice}"))
        })
    }
}

impl Decoder {
    /// A decoder whose first window starts at the selected row `start`.
    fn open(stored: &StoredColumn, chunks: &Chunks<'_>, field: &Field, start: usize) -> Result<Self> {
        let is_text = stored.shape.meaning() == Some(Meaning::Text) && field.ty == Type::Text;
        let form = if is_text && is_all_keys(chunks.leaf(0)) { TextForm::Dictionary } else { TextForm::Views };
        let (levels, shape) = stored.levels(&field.path, form)?;
        let mut passed = start;
        let ranges = chunks.selection.ranges.iter().map(|range| {
            let skipped = passed.min(range.len());
            passed -= skipped;
            range.start + skipped..range.end
        });
        let end = chunks.selection.ranges.last().map_or(0, |range| range.end);
        let rows = RowSelection::from_consecutive_ranges(ranges.filter(|range| !range.is_empty()), end);
        let windows = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            chunks,
            chunks.selection.window_rows,
            Some(rows),
        )?;
        Ok(Self { windows, shape, array: None, end: start })
    }
}

/// Whether every page seems to hold keys into a dictionary. For any other page the library builds a dictionary anew.
fn is_all_keys(chunk: &ColumnChunkMetaData) -> bool {
    let has_keys = |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(data_pages) => data_pages.encodings().all(has_keys),
        None => chunk.encodings().any(has_keys),
    }
}

/// The column chunks of one top-level column, numbered from 0 as in the schema of just that column.
struct Chunks<'s> {
    selection: &'s Selection,
    first_leaf: usize,
}

impl Chunks<'_> {
    fn group(&self) -> &RowGroupMetaData {
        self.metadata().row_group(self.selection.group)
    }

    fn leaf(&self, leaf: usize) -> &ColumnChunkMetaData {
        self.group().column(self.first_leaf + leaf)
    }
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.group().num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        if let Some(path) = self.leaf(leaf).file_path().filter(|path| !path.is_empty()) {
            return Err(ParquetError::General(format!("its values are in another file, {path}; read that instead")));
        }
        let pages =
            SerializedPageReader::new(self.selection.file.bytes.clone(), self.leaf(leaf), self.num_rows(), None)?;
        Ok(Box::new(OneChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group()))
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
