//! One field of a scan, decoded from a row group a window of rows at a time.

use super::arrow::ArrowDecoder;
use super::dictionary::{Dictionary, DictionaryPage};
use super::keys::{Found, KeyReader, NULL_KEY, holds_keys};
use super::lists::ListReader;
use super::selection::Selection;
use super::shape::StoredColumn;
use crate::arrays::{Misfit, RowIndices, declared_digits};
use mrql_input::Scan;
use mrql_schema::Field;
use mrql_values::{Arena, Array, Type};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};
use std::ops::Range;

#[derive(Default)]
pub(super) struct ColumnReader {
    /// It is opened at the first window that is wanted.
    decoder: Option<Decoder>,
    /// It outlives the row group, since the next often has the same.
    dictionary: Option<Dictionary>,
    /// The keys of the latest window.
    keys: Vec<u32>,
}

enum Decoder {
    Keys(KeyReader),
    Lists(ListReader),
    Arrow(ArrowDecoder),
}

impl ColumnReader {
    /// Lets go of the row group.
    pub fn close(&mut self) {
        self.decoder = None;
    }

    /// Decodes `window` of the selected rows, unless the file lacks the column.
    pub fn decode(
        &mut self,
        window: Range<usize>,
        selection: &Selection,
        field: &Field,
        scan: &Scan,
    ) -> Result<()> {
        let Some(column) = selection.file.column(&field.column) else {
            return Ok(());
        };
        let stored = column
            .stored
            .as_ref()
            .map_err(|cause| ParquetError::General(cause.clone()))?;
        if self.decoder.is_none() {
            self.decoder = self.open_keys(
                stored,
                column.first_leaf,
                window.start,
                selection,
                field,
                scan,
            )?;
        }
        if let Some(Decoder::Arrow(decoder)) = &mut self.decoder {
            return decoder.decode(window.end);
        }
        if self.read_keys(window.clone(), selection)? == Found::OtherEncoding {
            let mut decoder =
                ArrowDecoder::open(stored, column.first_leaf, field, selection, window.start)?;
            decoder.decode(window.end)?;
            self.decoder = Some(Decoder::Arrow(decoder));
        }
        Ok(())
    }

    /// Some rows of the latest window; `None` if the file lacks the column.
    pub fn column<'a>(
        &'a self,
        rows: RowIndices<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Option<Array<'a>>, Misfit> {
        match (&self.decoder, &self.dictionary) {
            (Some(Decoder::Arrow(decoder)), _) => {
                decoder.column(rows, field, scan, arena).map(Some)
            }
            (Some(Decoder::Keys(_)), Some(dictionary)) => {
                Ok(Some(dictionary.column(rows.of(&self.keys, arena), arena)))
            }
            (Some(Decoder::Lists(reader)), Some(dictionary)) => {
                Ok(Some(reader.column(rows, dictionary, arena)))
            }
            _ => Ok(None),
        }
    }

    /// Takes in the column's dictionary and gives a reader of its keys, if it has a dictionary that is worth that.
    /// The first window will begin at the selected row `start`.
    fn open_keys(
        &mut self,
        stored: &StoredColumn,
        first_leaf: usize,
        start: usize,
        selection: &Selection,
        field: &Field,
        scan: &Scan,
    ) -> Result<Option<Decoder>> {
        let (Some(level), Some((leaf, meaning))) = (scan.level, stored.leaf(&field.path)) else {
            return Ok(None);
        };
        let leaf = first_leaf + leaf;
        // The values of a dictionary are not checked against a number of digits.
        if declared_digits(field, scan).is_some() {
            return Ok(None);
        }
        let chunk = selection.group().column(leaf);
        let column = chunk.column_descr();
        // Of lists, only the Arrow reader can pass over whole pages.
        let skips_rows = start > 0 || !matches!(selection.ranges[..], [Range { start: 0, .. }]);
        let (kind, is_list) = match (column.max_rep_level(), &field.ty) {
            (0, ty) => (ty.kind(), false),
            (1, Type::List(element)) if !skips_rows => (element.kind(), true),
            _ => return Ok(None),
        };
        // A writer gives a dictionary up when the values hardly repeat. Not all writers say whether they did.
        let was_given_up = chunk
            .page_encoding_stats_mask()
            .is_some_and(|pages| !pages.encodings().all(holds_keys));
        if was_given_up || !chunk.encodings().any(holds_keys) {
            return Ok(None);
        }
        let mut pages = selection.pages(leaf)?;
        let Some(Page::DictionaryPage {
            buf: bytes,
            num_values,
            encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY,
            ..
        }) = pages.get_next_page()?
        else {
            return Ok(None);
        };
        let length = num_values as usize;
        let zone = &scan.options.spelling.zone;
        let page = DictionaryPage {
            bytes,
            length,
            column,
            meaning,
            kind,
            zone,
            level,
        };
        self.dictionary = Dictionary::of(page, self.dictionary.take());
        let keys = KeyReader::new(pages, column, length);
        Ok(self.dictionary.is_some().then(|| match is_list {
            true => Decoder::Lists(ListReader::new(keys, column)),
            false => Decoder::Keys(keys),
        }))
    }

    fn read_keys(&mut self, window: Range<usize>, selection: &Selection) -> Result<Found> {
        if let Some(Decoder::Lists(reader)) = &mut self.decoder {
            return reader.read(window.end, selection.window_rows);
        }
        let (Some(Decoder::Keys(reader)), Some(dictionary)) =
            (&mut self.decoder, &mut self.dictionary)
        else {
            return Ok(Found::OtherEncoding);
        };
        self.keys.resize(window.len(), 0);
        let mut found = Found::Keys;
        let mut filled = 0;
        for range in selection.locate(window) {
            found = found.max(reader.read(range.start, &mut self.keys[filled..][..range.len()])?);
            filled += range.len();
            if found == Found::OtherEncoding {
                break;
            }
        }
        if found == Found::KeysAndNulls {
            let null = dictionary.null_key();
            self.keys
                .iter_mut()
                .for_each(|key| *key = if *key == NULL_KEY { null } else { *key });
        }
        Ok(found)
    }
}
