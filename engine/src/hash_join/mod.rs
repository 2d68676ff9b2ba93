//! The hash join: one side is built into a table in memory, and the rows of the other probe it in the map.
//!
//! The rows of a table are numbered from 1. Row 0 stands for no match, and holds the nulls that a left join brings.

mod column;
mod index;
mod matcher;
mod matching_probe;
mod probe;
mod range_index;

pub use column::BuiltColumn;
pub use matcher::{Matcher, MatcherCode, Pairs, Sides};
pub use matching_probe::MatchingProbe;
pub use probe::Probe;
pub use range_index::RangeIndex;

use crate::Error;
use crate::Restart;
use crate::places;
use index::Index;
use mrql_compiler::logical::Matching;
use mrql_compiler::plan::HashJoin;
use mrql_compiler::rules::Misprediction;
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::statistics::RowCounts;
use mrql_runtime::{SegmentWriter, Store, Stored};
use mrql_values::columnar::{self, Encoded};
use mrql_values::{Arena, Batch, Constant, Kind, Value};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// About what a row takes in a table's index, and in the view of a text.
const INDEX_BYTES_PER_ROW: usize = 24;
const VIEW_BYTES: usize = 8;
/// And in a [`RangeIndex`].
const RANGE_BYTES_PER_ROW: usize = 40;

/// The join tables of a job, by the job that made their rows.
pub type JoinTables = BTreeMap<usize, JoinTable>;

/// The rows of one side of a join, by key.
pub struct JoinTable {
    index: Index,
    /// For a join that asks for more than equal keys. A key's group there is its first row.
    ranges: Option<RangeIndex>,
    /// The columns that the join brings.
    columns: Vec<BuiltColumn>,
    key_kinds: Vec<Kind>,
    rows: usize,
    /// The row that a key with no match gets in a left join: that of null, if null matches.
    fallback: u32,
    /// For a full join, whether each key's first row has had a match.
    is_matched: Vec<AtomicBool>,
}

impl JoinTable {
    /// Builds the table of the rows in `chunks` on the threads of the current pool. If it would pass `limit` bytes, the
    /// query must be planned again.
    pub fn build<B: AsRef<[u8]>>(
        join: &HashJoin,
        chunks: impl Iterator<Item = Result<B, Error>>,
        limit: u64,
    ) -> Result<Self, Error> {
        let views = join
            .keys
            .iter()
            .chain(&join.brought)
            .filter(|column| column.ty.kind().borrows())
            .count();
        // The chunks may be compact, and a table is not.
        let word_bytes = (join.keys.len() + join.brought.len()) * size_of::<u64>();
        let index_bytes = INDEX_BYTES_PER_ROW
            + word_bytes
            + join.matching.as_ref().map_or(0, |_| RANGE_BYTES_PER_ROW);
        let (mut loaded, mut rows, mut bytes) = (Vec::new(), 0, 0);
        for chunk in chunks {
            let chunk = loaded.push_mut(chunk?);
            rows += columnar::batches(B::as_ref(chunk))
                .map(|batch| batch.rows)
                .sum::<usize>();
            bytes += B::as_ref(chunk).len();
            if (bytes + rows * (index_bytes + views * VIEW_BYTES)) as u64 > limit
                || rows >= u32::MAX as usize / 2
            {
                return Err(Restart::Replan(Misprediction::LargeSide(join.side)).into());
            }
        }
        let batches: Vec<Encoded<'_>> = loaded
            .iter()
            .flat_map(|chunk| columnar::batches(chunk.as_ref()))
            .collect();
        let key_kinds: Vec<Kind> = join.keys.iter().map(|key| key.ty.kind()).collect();
        let build_index = || {
            let keys = key_kinds
                .par_iter()
                .enumerate()
                .map(|(at, kind)| column::gather(&batches, at, *kind, column::filler(*kind)));
            Index::build(
                keys.collect(),
                if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) && join.matching.is_none() {
                    index::Matches::Any
                } else {
                    index::Matches::All
                },
            )
        };
        let build_column = |(at, kind): (usize, Kind)| {
            let first = if join.kind.keeps_unmatched(0) {
                Value::NULL
            } else {
                column::filler(kind)
            };
            BuiltColumn::new(&batches, key_kinds.len() + at, kind, first)
        };
        let kinds: Vec<Kind> = join.brought.iter().map(|column| column.ty.kind()).collect();
        let (index, columns) = rayon::join(build_index, || {
            kinds
                .into_par_iter()
                .enumerate()
                .map(build_column)
                .collect()
        });
        let ranges = join.matching.as_ref().map(|Matching { bounds, .. }| {
            let mut groups: Vec<u32> = [range_index::NO_GROUP]
                .into_iter()
                .chain(1..=rows as u32)
                .collect();
            for row in (1..=rows).filter(|row| index.next(*row as u32) != 0) {
                groups[index.next(row as u32) as usize] = groups[row];
            }
            let compared =
                places(bounds.iter().map(|bound| &bound.right), &join.brought).into_iter();
            let values = compared.map(|at| {
                column::gather(
                    &batches,
                    key_kinds.len() + at,
                    join.brought[at].ty.kind(),
                    Value::NULL,
                )
            });
            RangeIndex::build(groups, bounds, values.collect())
        });
        let (arena, flags) = (
            Arena::new(),
            usize::from(join.kind == JoinKind::Full) * (rows + 1),
        );
        let searched = batches.iter().filter(|_| join.matches_null);
        let null = searched
            .flat_map(|it| it.column(0, &arena).iter())
            .position(|key| key.is_null());
        Ok(Self {
            fallback: null.map_or(0, |row| row as u32 + 1),
            is_matched: std::iter::repeat_with(AtomicBool::default)
                .take(flags)
                .collect(),
            index,
            ranges,
            columns,
            key_kinds,
            rows,
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// Its rows as the input, and as the output those that are no key's second or later match.
    pub(crate) fn counts(&self) -> RowCounts {
        RowCounts {
            input: self.rows as u64,
            other: 0,
            output: (self.rows - self.index.links()) as u64,
        }
    }

    /// Notes that the keys with these first rows have had a match, if it is the table of a full join.
    fn note_matches(&self, firsts: &[u32]) {
        let flags = firsts
            .iter()
            .map_while(|row| self.is_matched.get(*row as usize));
        flags
            .filter(|flag| !flag.load(Relaxed))
            .for_each(|flag| flag.store(true, Relaxed));
    }

    /// The columns that it brings, of the rows that have had no match, in order.
    pub(crate) fn unmatched(&self, store: &Arc<Store>) -> Result<Vec<Stored>, Error> {
        let (mut out, mut rows) = (SegmentWriter::new(store), Vec::new());
        for row in 1..=self.rows as u32 {
            match self.is_matched[row as usize].load(Relaxed) {
                true => self.note_matches(&[self.index.next(row)]),
                false => rows.push(row),
            }
        }
        for rows in rows.chunks(Batch::ROWS) {
            let arena = Arena::new();
            let columns = self.columns.iter().map(|column| column.take(rows, &arena));
            out.append(|out| {
                columnar::write_compact(&Batch::new(&arena, rows.len(), columns), out)
            })?;
        }
        Ok(out.finish()?.chunks)
    }

    fn flatten<'a>(&self, keys: Batch<'a>, arena: &'a Arena) -> Batch<'a> {
        Batch::new(
            arena,
            keys.rows(),
            keys.columns()
                .iter()
                .zip(&self.key_kinds)
                .map(|(key, kind)| key.flatten_as(*kind, arena)),
        )
    }

    /// The rows of `keys` that may have a match. It costs less than finding the matches.
    pub(crate) fn candidates<'a>(&self, keys: Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        self.index.candidates(self.flatten(keys, arena), arena)
    }

    /// The least and the greatest value of the key at `place`, if it is an int, a date or a time, and there is a row.
    pub(crate) fn range(&self, place: usize) -> Option<[Constant; 2]> {
        let kind = self.key_kinds[place];
        Some(self.index.ranges[place]?.map(|bound| Value::from_word(kind, bound as u64).into()))
    }
}
