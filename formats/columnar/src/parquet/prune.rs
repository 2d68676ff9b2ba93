//! Finds the rows of a row group that its statistics, its page indexes and its table's log do not rule out.

use super::file::ParquetFile;
use crate::arrays::{LeafType, ValueContext, widen};
use mrql_input::Scan;
use mrql_schema::Bound;
use mrql_values::{Arena, Type, Value};
use parquet::basic::{ColumnOrder, ConvertedType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as PageIndex;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::reader::ChunkReader;
use parquet::file::statistics::Statistics;
use std::ops::Range;

/// A least or greatest value, as it is stored.
#[derive(Clone, Copy)]
enum Extreme<'s> {
    Number(i64),
    Float(f64),
    Bytes(&'s [u8]),
}

/// One bound, on a column whose stored order is that of its values.
struct Test<'a> {
    bound: &'a Bound,
    chunk: &'a ColumnChunkMetaData,
    meaning: LeafType,
    context: ValueContext<'a, 'a>,
}

/// Those of the first `rows` rows of `group` that may meet the bounds of `scan`, as ascending ranges.
pub(super) fn candidate_rows(
    file: &ParquetFile,
    group: usize,
    rows: usize,
    scan: &Scan,
) -> Result<Vec<Range<usize>>> {
    let arena = Arena::new();
    let tests: Vec<_> = scan
        .bounds
        .iter()
        .filter_map(|bound| Test::new(bound, file, group, scan, &arena))
        .collect();
    let all = file.footer.metadata.row_group(group).num_rows() as usize;
    if rows == 0 || !tests.iter().all(|test| test.chunk_may_pass(all)) {
        return Ok(Vec::new());
    }
    let mut excluded = deleted_rows(file, group);
    for test in &tests {
        test.exclude_pages(file, all, &mut excluded)?;
    }
    excluded.push(rows..usize::MAX);
    excluded.sort_by_key(|range| range.start);
    let mut candidates = Vec::new();
    let mut next = 0;
    for range in excluded {
        candidates.extend((next < range.start).then_some(next..range.start));
        next = next.max(range.end);
    }
    Ok(candidates)
}

/// The rows of `group` that the file's table has deleted.
fn deleted_rows(file: &ParquetFile, group: usize) -> Vec<Range<usize>> {
    if file.deleted.is_empty() {
        return Vec::new();
    }
    let groups = file.footer.metadata.row_groups();
    let start: u64 = groups[..group]
        .iter()
        .map(|earlier| earlier.num_rows() as u64)
        .sum();
    let end = start + groups[group].num_rows() as u64;
    let from_start = &file.deleted[file.deleted.partition_point(|rows| rows.end <= start)..];
    let overlapping = from_start.iter().take_while(|rows| rows.start < end);
    overlapping
        .map(|rows| rows.start.saturating_sub(start) as usize..(rows.end - start) as usize)
        .collect()
}

/// Whether the statistics in the footer leave any row of `group` that may meet the bounds of `scan`.
pub(super) fn may_have_rows(file: &ParquetFile, group: usize, scan: &Scan) -> bool {
    let arena = Arena::new();
    let rows = file.footer.metadata.row_group(group).num_rows() as usize;
    let mut tests = scan
        .bounds
        .iter()
        .filter_map(|bound| Test::new(bound, file, group, scan, &arena));
    tests.all(|test| test.chunk_may_pass(rows))
}

/// Whether values of `meaning` stay in their order when they are read as `ty`, and no warning comes of that.
fn is_order_kept(meaning: LeafType, ty: &Type) -> bool {
    let own = meaning.ty_in_word();
    match ty {
        Type::Int | Type::Decimal(_) => own.as_decimal().is_some(),
        Type::Float => matches!(own, Type::Float | Type::Decimal(_)),
        _ if ty.is_time() => own.is_time(),
        _ if ty.is_duration() => own.is_duration(),
        _ => own == *ty,
    }
}

impl<'a> Test<'a> {
    fn new(
        bound: &'a Bound,
        file: &'a ParquetFile,
        group: usize,
        scan: &'a Scan,
        arena: &'a Arena,
    ) -> Option<Self> {
        let field = &scan.fields[bound.field];
        let zone = &scan.options.spelling.zone;
        let metadata = &file.footer.metadata;
        let column = file
            .column(&field.column)
            .filter(|_| field.path.is_empty())?;
        let meaning = column
            .stored
            .as_ref()
            .ok()?
            .shape
            .meaning()
            .filter(|meaning| is_order_kept(*meaning, &field.ty))?;
        let chunk = metadata.row_group(group).column(column.first_leaf);
        let keeps_order = match meaning {
            LeafType::Int
            | LeafType::Date
            | LeafType::Instant(_)
            | LeafType::Duration(_)
            | LeafType::Float
            | LeafType::Decimal { .. } => true,
            LeafType::LocalTime(_) => zone.to_fixed_offset().is_ok() && !zone.is_unknown(),
            // Binary values may be read with escapes, which are not in the order of their bytes.
            LeafType::Text => chunk.column_descr().converted_type() == ConvertedType::UTF8,
            _ => false,
        };
        let is_known =
            metadata.file_metadata().column_order(column.first_leaf) != ColumnOrder::UNKNOWN;
        (keeps_order && is_known).then_some(Self {
            bound,
            chunk,
            meaning,
            context: ValueContext {
                arena,
                zone,
                wanted: &field.ty,
                drops_nanos: false,
            },
        })
    }

    fn chunk_may_pass(&self, rows: usize) -> bool {
        let Some(statistics) = self.chunk.statistics() else {
            return true;
        };
        let ends = match statistics {
            Statistics::Int32(of) => {
                [of.min_opt(), of.max_opt()].map(|end| Some(Extreme::Number((*end?).into())))
            }
            Statistics::Int64(of) => {
                [of.min_opt(), of.max_opt()].map(|end| Some(Extreme::Number(*end?)))
            }
            Statistics::Float(of) => [of.min_opt(), of.max_opt()]
                .map(|end| Some(Extreme::Float(crate::float32::widen(*end?)))),
            Statistics::Double(of) => {
                [of.min_opt(), of.max_opt()].map(|end| Some(Extreme::Float(*end?)))
            }
            // Old writers compared bytes as signed.
            Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_)
                if !statistics.is_min_max_deprecated() =>
            {
                [statistics.min_bytes_opt(), statistics.max_bytes_opt()]
                    .map(|end| end.map(Extreme::Bytes))
            }
            _ => return true,
        };
        statistics.null_count_opt() != Some(rows as u64) && self.may_pass(ends)
    }

    /// Adds the rows of each page that has no passing row.
    fn exclude_pages(
        &self,
        file: &ParquetFile,
        rows: usize,
        excluded: &mut Vec<Range<usize>>,
    ) -> Result<()> {
        let (Some(index), Some(offsets)) = (
            self.chunk.column_index_range(),
            self.chunk.offset_index_range(),
        ) else {
            return Ok(());
        };
        let read = |range: Range<u64>| {
            file.bytes
                .get_bytes(range.start, (range.end - range.start) as usize)
        };
        let index = decode_column_index(&read(index)?, self.chunk.column_type())?;
        let offsets = decode_offset_index(&read(offsets)?)?;
        let starts = offsets
            .page_locations()
            .iter()
            .map(|page| page.first_row_index as usize);
        let starts: Vec<_> = starts.chain([rows]).collect();
        if index.num_pages() as usize != starts.len() - 1 || starts[0] != 0 || !starts.is_sorted() {
            return Err(ParquetError::General(
                "its page index is damaged".to_owned(),
            ));
        }
        for (page, rows) in starts
            .array_windows()
            .map(|&[start, end]| start..end)
            .enumerate()
        {
            let ends =
                match &index {
                    PageIndex::INT32(of) => [of.min_value(page), of.max_value(page)]
                        .map(|end| Some(Extreme::Number((*end?).into()))),
                    PageIndex::INT64(of) => [of.min_value(page), of.max_value(page)]
                        .map(|end| Some(Extreme::Number(*end?))),
                    PageIndex::FLOAT(of) => [of.min_value(page), of.max_value(page)]
                        .map(|end| Some(Extreme::Float(crate::float32::widen(*end?)))),
                    PageIndex::DOUBLE(of) => [of.min_value(page), of.max_value(page)]
                        .map(|end| Some(Extreme::Float(*end?))),
                    PageIndex::BYTE_ARRAY(of) | PageIndex::FIXED_LEN_BYTE_ARRAY(of) => {
                        [of.min_value(page), of.max_value(page)].map(|end| end.map(Extreme::Bytes))
                    }
                    _ => [None, None],
                };
            if index.null_count(page) == Some(rows.len() as i64) || !self.may_pass(ends) {
                excluded.push(rows);
            }
        }
        Ok(())
    }

    /// Whether a value between these two may pass.
    fn may_pass(&self, ends: [Option<Extreme<'_>>; 2]) -> bool {
        let constant = self.bound.value.value(self.context.arena);
        let order = |end: Option<Extreme<'_>>| {
            let value = match end? {
                Extreme::Number(number) => self.meaning.number(number, self.context)?,
                Extreme::Float(number) => Value::float(number),
                // A text that was shortened for the index may end inside a character.
                Extreme::Bytes(bytes) if self.meaning == LeafType::Text => {
                    Value::text(str::from_utf8(bytes).ok()?)
                }
                Extreme::Bytes(bytes) => self.meaning.bytes(bytes, self.context)?,
            };
            let value = widen(value, self.context.wanted, self.context).ok()?;
            (value.kind() == constant.kind()).then(|| value.order(constant))
        };
        let [Some(least), Some(most)] = ends.map(order) else {
            return true;
        };
        self.bound.comparison.may_hold(least, most)
    }
}
