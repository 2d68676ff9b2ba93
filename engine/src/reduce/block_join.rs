//! A join in the reduce that asks for more than equal keys.
//!
//! The rows of both sides are gathered into blocks that fit in memory, which hold many small keys or a part of a large
//! one. Each left block is looked up in an index of each right block of its keys.

use super::ReduceOutput;
use crate::Error;
use crate::context::TaskContext;
use crate::hash_join::{BuiltColumn, Matcher, MatcherCode, RangeIndex, Sides};
use crate::record::{SIDE_ORDER, bundle, read_columns, unbundle};
use crate::{places, selection};
use mrql_compiler::expr::Column;
use mrql_compiler::logical::Matching;
use mrql_compiler::plan::ShuffleWork;
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::{Reducer, SegmentWriter, Sorted, Store, Stored};
use mrql_values::{Arena, Array, Batch, OwnedArray};
use std::sync::Arc;

/// About what a row takes besides its bytes while it is joined, and what each of its columns does.
const ROW_BYTES: usize = 64;
const COLUMN_BYTES: usize = 16;
/// Blocks of small keys end at this size, which stays in the cache.
const SMALL_KEYS_BYTES: usize = 256 << 10;

pub struct BlockJoinReducer<'c> {
    kind: JoinKind,
    matching: &'c Matching,
    /// The columns of the left side and of the right.
    columns: [&'c [Column]; 2],
    matcher: Matcher<'c>,
    store: &'c Arc<Store>,
    output: ReduceOutput<'c>,
}

/// Rows of one side: a bundle of them, each of which starts with the number of its key.
#[derive(Default)]
struct Rows {
    bytes: Vec<u8>,
    /// In memory, once they are being joined.
    size: usize,
}

/// The key's number and the values of each row in `bytes`.
fn unpack(bytes: &[u8]) -> (Vec<u32>, Vec<&[u8]>) {
    let rows = unbundle(bytes).filter_map(<[u8]>::split_first_chunk);
    rows.map(|(group, values)| (u32::from_le_bytes(*group), values))
        .unzip()
}

fn decode<'a>(rows: &[&'a [u8]], columns: &[Column], arena: &'a Arena) -> Batch<'a> {
    read_columns(
        arena.alloc_slice_copy(rows),
        columns.iter().map(|column| column.ty.kind()),
        arena,
    )
}

impl<'c> BlockJoinReducer<'c> {
    pub fn new(
        work: &'c ShuffleWork,
        (kind, matching): (JoinKind, &'c Matching),
        code: &'c MatcherCode,
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let (columns, matcher) = (
            [0, 1].map(|side| &*work.records[side].values),
            Matcher::new(code, context.library),
        );
        Self {
            kind,
            matching,
            columns,
            matcher,
            store: context.store,
            output,
        }
    }

    fn index(&self, block: &[u8]) -> (RangeIndex, Vec<BuiltColumn>) {
        let ((groups, rows), columns, mut arena) = (unpack(block), self.columns[1], Arena::new());
        // The index takes columns of its own.
        let compared = places(
            self.matching.bounds.iter().map(|bound| &bound.right),
            columns,
        );
        let all = || (0..columns.len()).chain(compared.iter().copied());
        let mut arrays: Vec<_> = all()
            .map(|at| OwnedArray::with_capacity(columns[at].ty.kind(), rows.len()))
            .collect();
        for rows in rows.chunks(Batch::ROWS) {
            let batch = decode(rows, columns, &arena);
            arrays
                .iter_mut()
                .zip(all())
                .for_each(|(array, at)| array.append(&batch.columns()[at], &arena));
            arena.reset();
        }
        let index = RangeIndex::build(
            groups,
            &self.matching.bounds,
            arrays.split_off(columns.len()),
        );
        (index, arrays.into_iter().map(BuiltColumn::Plain).collect())
    }

    /// Joins the rows `left` with all right rows of their keys, which are those `stored` and those `held`.
    fn join(
        &mut self,
        left: Rows,
        stored: &[Stored],
        held: &Rows,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let (groups, rows) = unpack(&left.bytes);
        if rows.is_empty() {
            return Ok(());
        }
        let mut is_matched = vec![false; rows.len()];
        stored.iter().try_for_each(|block| {
            self.join_block((&groups, &rows), &block.load()?, &mut is_matched, out)
        })?;
        self.join_block((&groups, &rows), &held.bytes, &mut is_matched, out)?;
        let mut arena = Arena::new();
        for (rows, is_matched) in rows.chunks(Batch::ROWS).zip(is_matched.chunks(Batch::ROWS)) {
            let is_kept = |row: usize| {
                self.kind != JoinKind::Inner && is_matched[row] == (self.kind == JoinKind::Semi)
            };
            let kept = Vec::from_iter(
                selection(rows.len(), &arena, is_kept)
                    .iter()
                    .map(|row| rows[*row as usize]),
            );
            let nulls = Vec::from_iter(
                self.columns[1]
                    .iter()
                    .map(|it| Array::nulls(it.ty.kind(), kept.len(), &arena)),
            );
            self.output.write(
                decode(&kept, self.columns[0], &arena).with_columns(&nulls, &arena),
                &arena,
                out,
            )?;
            arena.reset();
        }
        Ok(())
    }

    fn join_block(
        &mut self,
        (groups, rows): (&[u32], &[&[u8]]),
        block: &[u8],
        is_matched: &mut [bool],
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let ((index, right), all) = (self.index(block), Vec::from_iter(0..Batch::ROWS as u32));
        let (mut arena, mut own) = (Arena::new(), Arena::new());
        let batches = groups
            .chunks(Batch::ROWS)
            .zip(rows.chunks(Batch::ROWS))
            .zip(is_matched.chunks_mut(Batch::ROWS));
        for ((groups, rows), is_matched) in batches {
            let left = decode(rows, self.columns[0], &arena);
            let sides = Sides {
                left,
                rows: &all[..rows.len()],
                groups,
                index: &index,
                right: &right,
            };
            self.matcher.run(sides, is_matched, &mut |lefts, rights| {
                let brought =
                    own.alloc_slice_fill_iter(right.iter().map(|column| column.take(rights, &own)));
                self.output.write(
                    left.take(lefts, &own).with_columns(brought, &own),
                    &own,
                    out,
                )?;
                own.reset();
                Ok(())
            })?;
            arena.reset();
        }
        Ok(())
    }
}

impl Reducer for BlockJoinReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        let (mut cursor, limit) = (records.cursor(), self.store.worker_share() / 4);
        let (mut sides, mut stored, mut group, mut row) = (
            [Rows::default(), Rows::default()],
            Vec::new(),
            0_u32,
            Vec::new(),
        );
        while let Some(records) = cursor.next_batch()? {
            for record in records {
                let [left, right] = &mut sides;
                if record.starts_group
                    && (left.size + right.size > SMALL_KEYS_BYTES.min(limit) || !stored.is_empty())
                {
                    self.join(
                        std::mem::take(left),
                        &std::mem::take(&mut stored),
                        &std::mem::take(right),
                        out,
                    )?;
                    group = 0;
                } else if left.size > limit {
                    self.join(std::mem::take(left), &stored, right, out)?;
                } else if right.size > limit {
                    stored.push(self.store.put(std::mem::take(right).bytes)?);
                }
                group += u32::from(record.starts_group);
                let side = usize::from(record.order() == [SIDE_ORDER[1]]);
                row.clear();
                [&group.to_le_bytes(), record.value()]
                    .iter()
                    .for_each(|part| row.extend_from_slice(part));
                bundle(&row, &mut sides[side].bytes);
                sides[side].size +=
                    2 * row.len() + ROW_BYTES + COLUMN_BYTES * self.columns[side].len();
            }
        }
        let [left, right] = sides;
        self.join(left, &stored, &right, out)
    }
}
