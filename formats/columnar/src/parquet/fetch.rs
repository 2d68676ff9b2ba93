//! Fetches, of Parquet in objects, the column chunks that the next row groups need.

use super::file::{Footer, ParquetFile, stored_range};
use super::prune::may_have_rows;
use super::statistics;
use mrql_input::Scan;
use mrql_storage::{InputFile, Portion, RANGE_BYTES, ReadAhead};
use std::ops::Range;

/// Two chunks with no more than this between them are fetched in one request.
const MOST_GAP_BYTES: u64 = 16 << 10;
/// So much of each chunk is fetched before its row group is opened. Its reader asks for the rest.
const CHUNK_START_BYTES: u64 = 2 * RANGE_BYTES;

#[derive(Default)]
pub(super) struct FetchAhead {
    groups: ReadAhead,
    /// The footers that were too many to keep.
    footers: ReadAhead,
}

impl FetchAhead {
    /// Called before the first of `files` is opened.
    pub fn before_file(&mut self, files: &[InputFile], scan: &Scan) {
        let is_needed =
            |file: &InputFile| file.parsed.is_none() && !statistics::rule_out(file, scan);
        self.footers.advance(files, |file| {
            if is_needed(file) {
                file.fetch(Portion::End)
            } else {
                0
            }
        });
    }

    /// Called for each row group in turn. No more than `wanted` are still to be read.
    pub fn before_group(
        &mut self,
        scan: &Scan,
        current: usize,
        opened: &ParquetFile,
        group: usize,
        wanted: usize,
    ) {
        let later = (current + 1..scan.files.len()).map_while(|file| {
            let footer = scan.files[file].parsed.as_ref()?.downcast_ref::<Footer>()?;
            Some((file, 0..footer.metadata.num_row_groups()))
        });
        let files = [(current, group..opened.footer.metadata.num_row_groups())]
            .into_iter()
            .chain(later);
        let upcoming = files
            .flat_map(|(file, groups)| groups.map(move |group| (file, group)))
            .take(wanted);
        self.groups.advance(upcoming, |(number, group)| {
            let file = &scan.files[number];
            let Some(object) = file.object() else {
                return 0;
            };
            let ranges = match number == current {
                true => needed_ranges(opened, group, scan),
                false => ParquetFile::open(file, scan)
                    .map(|other| needed_ranges(&other, group, scan))
                    .unwrap_or_default(),
            };
            ranges.into_iter().map(|range| object.fetch(range)).sum()
        });
    }
}

/// The starts of the chunks that `scan` reads of a row group, with neighbours joined.
fn needed_ranges(file: &ParquetFile, group: usize, scan: &Scan) -> Vec<Range<u64>> {
    if !may_have_rows(file, group, scan) {
        return Vec::new();
    }
    let stored = file.footer.metadata.row_group(group);
    let root_of = |leaf: usize| stored.schema_descr().get_column_root_idx(leaf);
    // A key inside an object may need few of that object's leaves.
    let whole = scan
        .fields
        .iter()
        .filter(|field| field.path.is_empty())
        .filter_map(|field| file.column(&field.column));
    let leaves = whole.flat_map(|column| {
        (column.first_leaf..stored.num_columns())
            .take_while(|leaf| root_of(*leaf) == root_of(column.first_leaf))
    });
    let mut chunks: Vec<_> = leaves
        .map(|leaf| stored_range(stored.column(leaf)))
        .collect();
    chunks.sort_by_key(|chunk| chunk.start);
    let mut ranges = Vec::<Range<u64>>::new();
    for chunk in chunks {
        let end = chunk.end.min(chunk.start + CHUNK_START_BYTES);
        match ranges
            .last_mut()
            .filter(|last| chunk.start <= last.end + MOST_GAP_BYTES)
        {
            Some(last) => last.end = last.end.max(end),
            None => ranges.push(chunk.start..end),
        }
    }
    ranges
}
