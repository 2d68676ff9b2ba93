//! The part of a row group that a scan reads.

use super::file::ParquetFile;
use parquet::column::page::PageReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use std::ops::Range;
use std::sync::Arc;

/// Some rows of a row group. They are numbered without gaps, and decoded in windows.
pub(super) struct Selection {
    pub file: Arc<ParquetFile>,
    pub group: usize,
    pub ranges: Vec<Range<usize>>,
    pub window_rows: usize,
}

impl Selection {
    pub fn group(&self) -> &RowGroupMetaData {
        self.file.footer.metadata.row_group(self.group)
    }

    /// Where the selected rows with these numbers lie in the row group.
    pub fn locate(&self, selected: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut before = 0;
        let overlaps = self.ranges.iter().map(move |range| {
            let [start, end] = [selected.start, selected.end]
                .map(|row| row.saturating_sub(before).min(range.len()));
            before += range.len();
            range.start + start..range.start + end
        });
        overlaps.filter(|range| !range.is_empty())
    }

    /// The pages of one leaf, decompressed and checked against their checksums.
    pub fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>> {
        let chunk = self.group().column(leaf);
        let rows = self.group().num_rows() as usize;
        if let Some(path) = chunk.file_path().filter(|path| !path.is_empty()) {
            return Err(ParquetError::General(format!(
                "its values are in another file, {path}; read that instead"
            )));
        }
        Ok(Box::new(SerializedPageReader::new(
            self.file.bytes.for_chunk(chunk),
            chunk,
            rows,
            None,
        )?))
    }
}
