//! Hands out row groups in order, but for those whose statistics rule out every row.

use super::file::Opened;
use super::group::Group;
use super::meaning::{Context, Meaning};
use crate::files::InputFile;
use crate::scan::Coverage;
use crate::{Bound, Chunk, Comparison, Error, Scan};
use mrql_values::{Arena, Type, Value};
use parquet::basic::ConvertedType;
use parquet::file::statistics::Statistics;
use std::ops::Range;
use std::sync::Arc;

/// A sample takes the first rows of about this many row groups, since each costs a page of every column.
const SAMPLE_GROUPS: usize = 16;
/// What a row is taken to weigh as text, which is what a sample's size is given in.
const SAMPLE_ROW_BYTES: u64 = 100;

#[derive(Default)]
pub(crate) struct Groups {
    next_file: usize,
    /// A file's place in the input, the file, and its next row group.
    current: Option<(usize, Arc<Opened>, usize)>,
    part: u64,
}

pub(crate) struct Claim {
    pub chunk: Chunk,
    pub file: usize,
    pub group: Result<Group, Error>,
}

impl Groups {
    pub fn next(&mut self, scan: &Scan, coverage: Coverage) -> Option<Claim> {
        let sample = if let Coverage::Sample { bytes } = coverage { Some(bytes) } else { None };
        let file_step = sample.map_or(1, |_| scan.files.len().div_ceil(SAMPLE_GROUPS));
        loop {
            let Some((file, opened, group)) =
                self.current.take().filter(|(file, opened, group)| *group < own_groups(&scan.files[*file], opened).end)
            else {
                let file = self.next_file;
                self.next_file += file_step;
                match Opened::new(scan.files.get(file)?) {
                    Ok(opened) => {
                        let first = own_groups(&scan.files[file], &opened).start;
                        self.current = Some((file, Arc::new(opened), first));
                    }
                    Err(error) => {
                        return Some(Claim { chunk: self.chunk(0, 1), file, group: Err(error) });
                    }
                }
                continue;
            };
            let (groups, stored) = (own_groups(&scan.files[file], &opened).len(), opened.metadata.row_group(group));
            let step = sample.map_or(1, |_| (groups * scan.files.len()).div_ceil(SAMPLE_GROUPS).min(groups));
            let all = stored.num_rows().max(0) as u64;
            let taken = SAMPLE_GROUPS.min(groups * scan.files.len()) as u64;
            let rows = sample.map_or(all, |bytes| all.min(bytes.div_ceil(SAMPLE_ROW_BYTES * taken)));
            let bytes = (stored.compressed_size() as f64 * rows as f64 / all.max(1) as f64) as u64;
            let is_wanted = scan.bounds.iter().all(|bound| may_meet(bound, &opened, group, scan));
            self.current = Some((file, opened.clone(), group + step));
            let (chunk, rows) = (self.chunk(bytes, step * file_step), if is_wanted { rows as usize } else { 0 });
            return Some(Claim { chunk, file, group: Ok(Group::new(opened, file, group, rows)) });
        }
    }

    fn chunk(&mut self, bytes: u64, parts: usize) -> Chunk {
        self.part += parts as u64;
        Chunk { part: self.part - parts as u64, bytes }
    }
}

/// The row groups in a file's window, if they were all of one size.
fn own_groups(file: &InputFile, opened: &Opened) -> Range<usize> {
    let groups = opened.metadata.num_row_groups();
    let Some((window, size)) = file.window.as_ref().zip(file.size()) else { return 0..groups };
    let group_at = |offset: u64| (u128::from(offset) * groups as u128 / u128::from(size)) as usize;
    group_at(window.start)..group_at(window.end)
}

fn may_meet(bound: &Bound, opened: &Opened, group: usize, scan: &Scan) -> bool {
    let (field, arena) = (&scan.fields[bound.field], Arena::new());
    let (constant, context) =
        (bound.value.value(&arena), Context { arena: &arena, zone: &scan.options.spelling.zone, wanted: &field.ty });
    let range = || {
        let node = opened.column(&field.column).filter(|node| field.path.is_empty() && node.ty() == field.ty)?;
        let stored = opened.metadata.row_group(group).column(node.leaves.start);
        // Binary values may be read with escapes, which are not in the order of their bytes.
        let is_binary = field.ty == Type::Text && stored.column_descr().converted_type() != ConvertedType::UTF8;
        let statistics = stored.statistics().filter(|_| !is_binary)?;
        extremes(statistics, node.meaning()?, context)
            .filter(|ends| ends.iter().all(|end| end.kind() == constant.kind()))
    };
    let Some([least, most]) = range().map(|ends| ends.map(|end| end.order(constant))) else { return true };
    match bound.comparison {
        Comparison::Less => least.is_lt(),
        Comparison::LessOrEqual => least.is_le(),
        Comparison::Equal => least.is_le() && most.is_ge(),
        Comparison::GreaterOrEqual => most.is_ge(),
        Comparison::Greater => most.is_gt(),
    }
}

/// The least and the greatest value, for the meanings whose stored order is that of their values.
fn extremes<'a>(statistics: &Statistics, meaning: Meaning, context: Context<'a, '_>) -> Option<[Value<'a>; 2]> {
    let is_signed = match meaning {
        Meaning::LocalTime(_) => context.zone.to_fixed_offset().is_ok(),
        _ => matches!(meaning, Meaning::Int | Meaning::Date | Meaning::Instant(_)),
    };
    let numbers = |least: i64, most: i64| Some([meaning.number(least, context)?, meaning.number(most, context)?]);
    match statistics {
        Statistics::Int32(of) if is_signed => numbers((*of.min_opt()?).into(), (*of.max_opt()?).into()),
        Statistics::Int64(of) if is_signed => numbers(*of.min_opt()?, *of.max_opt()?),
        Statistics::Float(of) => Some([*of.min_opt()?, *of.max_opt()?].map(|end| Value::float(end.into()))),
        Statistics::Double(of) => Some([*of.min_opt()?, *of.max_opt()?].map(Value::float)),
        // Old writers compared bytes as signed.
        Statistics::ByteArray(of) if meaning == Meaning::Text && !statistics.is_min_max_deprecated() => {
            let text = |bytes| Some(Value::text(context.arena.alloc_str(str::from_utf8(bytes).ok()?)));
            Some([text(of.min_opt()?.data())?, text(of.max_opt()?.data())?])
        }
        _ => None,
    }
}
