//! Tells from the statistics in a footer whether a column's values are within a limit.

use super::file::Footer;
use super::shape::RootColumn;
use crate::arrays::{Limit, big_endian};
use parquet::basic::ColumnOrder;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use std::ops::RangeInclusive;

/// Whether all values of `column` are known to be within `limit`.
pub(super) fn is_within(footer: &Footer, column: &RootColumn, limit: Limit) -> bool {
    let Ok(stored) = &column.stored else {
        return true;
    };
    let metadata = &footer.metadata;
    let mut leaves = (column.first_leaf..).zip(stored.shape.leaves());
    leaves.all(|(leaf, meaning)| {
        limit.range(meaning).is_none_or(|range| {
            let mut groups = metadata.row_groups().iter();
            metadata.file_metadata().column_order(leaf) != ColumnOrder::UNKNOWN
                && groups.all(|group| is_chunk_within(group.column(leaf), &range))
        })
    })
}

fn is_chunk_within(chunk: &ColumnChunkMetaData, range: &RangeInclusive<i128>) -> bool {
    let Some(statistics) = chunk.statistics() else {
        return chunk.num_values() == 0;
    };
    if statistics.null_count_opt() == Some(chunk.num_values() as u64) {
        return true;
    }
    let ends = match statistics {
        Statistics::Int32(of) => [of.min_opt(), of.max_opt()].map(|end| Some((*end?).into())),
        Statistics::Int64(of) => [of.min_opt(), of.max_opt()].map(|end| Some((*end?).into())),
        // Old writers compared bytes as signed.
        _ if statistics.is_min_max_deprecated() => return false,
        _ => [statistics.min_bytes_opt(), statistics.max_bytes_opt()]
            .map(|end| big_endian(end?)?.to_i128()),
    };
    ends.iter()
        .all(|end| end.is_some_and(|end| range.contains(&end)))
}
