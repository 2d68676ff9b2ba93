//! A join in the reduce. Grouping has brought the rows of a key together, the right ones first.
//!
//! Each batch is joined with itself. The right rows of its last key are held, on disk if need be, for the left rows of
//! later batches. With an inequality each side is sorted by it, so most of what is held can be passed over.

use super::ReduceOutput;
use crate::context::TaskContext;
use crate::hash_join::{BuiltColumn, Matcher, MatcherCode, RangeIndex, Sides};
use crate::record::SIDE_ORDER;
use crate::{Error, number_groups, places, selection};
use mrql_compiler::logical::Inequality;
use mrql_compiler::plan::ShuffleWork;
use mrql_compiler::syntax::JoinKind;
use mrql_runtime::{Groups, Reducer, Rows, SegmentWriter, Shape, Store, Stored};
use mrql_values::columnar::{self, Encoded};
use mrql_values::{Arena, Array, Batch, Constant, Kind, OwnedArray};
use std::sync::Arc;

/// About what a row takes while it is joined, and what each of its columns does.
const ROW_BYTES: usize = 128;
const COLUMN_BYTES: usize = 32;
const MOST_BATCH_ROWS: usize = 8 << 10;

pub struct JoinReducer<'c> {
    kind: JoinKind,
    bounds: &'c [Inequality],
    /// Present if the join asks for more than equal keys.
    matcher: Option<Matcher<'c>>,
    /// The keys, and then the side.
    keys: Vec<usize>,
    sides: [SideColumns; 2],
    held: Vec<Held>,
    store: &'c Arc<Store>,
    arena: Arena,
    output: ReduceOutput<'c>,
}

/// The columns of the left side or of the right.
struct SideColumns {
    /// Where they are in the shuffle.
    places: Vec<usize>,
    kinds: Vec<Kind>,
    /// Which of them each inequality compares.
    compared: Vec<usize>,
}

/// Rows of one side, with the group of each in ascending order, and whether each has had a match.
struct Side<'a> {
    rows: Batch<'a>,
    groups: &'a [u32],
    is_matched: &'a mut [bool],
}

/// Right rows of the key that the last batch ended with.
struct Held {
    rows: Stored,
    is_matched: Vec<bool>,
    /// For each inequality, the value that is most likely to meet it.
    extremes: Vec<Constant>,
}

/// The least or the greatest value of `column`.
fn extreme(column: &Array<'_>, is_least: bool) -> Constant {
    let values = column.iter().filter(|value| !value.is_null());
    let found = match is_least {
        true => values.min_by(|one, other| one.order(*other)),
        false => values.max_by(|one, other| one.order(*other)),
    };
    found.map_or(Constant::Null, Constant::from)
}

fn owned(column: &Array<'_>, kind: Kind) -> OwnedArray {
    let mut owned = OwnedArray::with_capacity(kind, column.len());
    owned.append(column, &Arena::new());
    owned
}

impl<'c> JoinReducer<'c> {
    pub fn new(
        (work, shape): (&'c ShuffleWork, &Shape),
        (kind, bounds): (JoinKind, &'c [Inequality]),
        code: Option<&'c MatcherCode>,
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let mut places_left = shape.keys.len() + shape.order.len()..;
        let sides = [0, 1].map(|side| {
            let columns = &work.records[side].values;
            let compared = bounds.iter().map(|it| [&it.left, &it.right][side]);
            SideColumns {
                places: places_left.by_ref().take(columns.len()).collect(),
                kinds: columns.iter().map(|column| column.ty.kind()).collect(),
                compared: places(compared, columns),
            }
        });
        Self {
            kind,
            bounds,
            matcher: code.map(|code| Matcher::new(code, context.library)),
            keys: (0..shape.keys.len()).collect(),
            sides,
            held: Vec::new(),
            store: context.store,
            arena: Arena::new(),
            output,
        }
    }

    /// For each inequality, the value in these `rows` of a side that is most likely to meet it.
    fn extremes(&self, side: usize, rows: Batch<'_>) -> Vec<Constant> {
        let compared = self.bounds.iter().zip(&self.sides[side].compared);
        let of = |(bound, at): (&Inequality, &usize)| {
            extreme(&rows.columns()[*at], bound.is_from_below() == (side == 1))
        };
        compared.map(of).collect()
    }

    fn may_match(&self, left: &[Constant], right: &[Constant], arena: &Arena) -> bool {
        let pairs = self.bounds.iter().zip(left.iter().zip(right));
        pairs.into_iter().all(|(bound, (left, right))| {
            let (left, right) = (left.value(arena), right.value(arena));
            !left.is_null()
                && !right.is_null()
                && match bound.is_from_below() {
                    true => left.order(right).is_ge(),
                    false => left.order(right).is_le(),
                }
        })
    }

    fn join_batch<'a>(
        &mut self,
        rows: Rows<'a>,
        arena: &'a Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        // The group that goes on from the last batch is 0.
        let groups = number_groups(rows.starts, 1, arena);
        let last = groups[groups.len() - 1];
        let orders = rows.column(self.keys.len(), arena).words();
        let side = |side: usize, is_chosen: &dyn Fn(usize) -> bool| {
            let is_own = |row| orders[row] == SIDE_ORDER[side] as u64 && is_chosen(row);
            let own = selection(rows.count(), arena, is_own);
            Side {
                rows: rows
                    .select(own, arena)
                    .columns(&self.sides[side].places, arena),
                groups: arena.alloc_slice_fill_iter(own.iter().map(|row| groups[*row as usize])),
                is_matched: arena.alloc_slice_fill_copy(own.len(), false),
            }
        };
        let mut left = side(0, &|_| true);
        let mut right = if self.kind == JoinKind::Full {
            // Only this kind gets right rows with a null key. They match nothing.
            let keys = rows.columns(&self.keys, arena);
            let has_key = |row| keys.columns().iter().all(|key| !key.is_null(row));
            let [keyed, keyless] = [side(1, &has_key), side(1, &|row| !has_key(row))];
            self.write_alone(1, keyless.rows, keyless.is_matched, out)?;
            keyed
        } else {
            side(1, &|_| true)
        };
        self.match_held(&mut left, arena, out)?;
        self.match_sides(&mut left, &mut right, out)?;
        self.write_alone(0, left.rows, left.is_matched, out)?;
        if last > 0 {
            self.release(out)?;
        }
        let closed = right.groups.partition_point(|group| *group < last);
        let (is_matched, later) = right.is_matched.split_at(closed);
        self.write_alone(1, right.rows.slice(0..closed, arena), is_matched, out)?;
        self.hold(right.rows.slice(closed..right.rows.rows(), arena), later)
    }

    fn hold(&mut self, rows: Batch<'_>, is_matched: &[bool]) -> Result<(), Error> {
        let is_one_enough = self.matcher.is_none() && !self.kind.gives_pairs();
        if rows.rows() > 0 && (self.held.is_empty() || !is_one_enough) {
            let mut bytes = Vec::new();
            columnar::write(&rows, &mut bytes);
            let is_kept = self.kind.keeps_unmatched(1);
            self.held.push(Held {
                rows: self.store.put(bytes)?,
                is_matched: if is_kept {
                    is_matched.to_vec()
                } else {
                    Vec::new()
                },
                extremes: self.extremes(1, rows),
            });
        }
        Ok(())
    }

    /// Ends the key whose right rows are held.
    fn release(&mut self, out: &mut SegmentWriter) -> Result<(), Error> {
        for held in std::mem::take(&mut self.held) {
            if held.is_matched.contains(&false) {
                let (bytes, arena) = (held.rows.load()?, Arena::new());
                let rows = Encoded::take(&mut &bytes[..]).decode(&arena);
                self.write_alone(1, rows, &held.is_matched, out)?;
            }
        }
        Ok(())
    }

    /// Matches the rows of `left` that go on with the last batch's key.
    fn match_held<'a>(
        &mut self,
        left: &mut Side<'a>,
        arena: &'a Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let count = left.groups.partition_point(|group| *group == 0);
        if count == 0 || self.held.is_empty() {
            return Ok(());
        }
        let mut left = Side {
            rows: left.rows.slice(0..count, arena),
            groups: &left.groups[..count],
            is_matched: &mut left.is_matched[..count],
        };
        let (extremes, mut all) = (self.extremes(0, left.rows), std::mem::take(&mut self.held));
        for held in &mut all {
            if !self.may_match(&extremes, &held.extremes, arena) {
                continue;
            }
            let (bytes, arena) = (held.rows.load()?, Arena::new());
            let rows = Encoded::take(&mut &bytes[..]).decode(&arena);
            let mut right = Side {
                rows,
                groups: arena.alloc_slice_fill_copy(rows.rows(), 0),
                is_matched: match held.is_matched.is_empty() {
                    true => arena.alloc_slice_fill_copy(rows.rows(), false),
                    false => &mut held.is_matched,
                },
            };
            self.match_sides(&mut left, &mut right, out)?;
        }
        self.held = all;
        Ok(())
    }

    /// Writes the pairs that match, and marks their rows.
    fn match_sides(
        &mut self,
        left: &mut Side<'_>,
        right: &mut Side<'_>,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        if left.groups.is_empty() || right.groups.is_empty() {
            return Ok(());
        }
        let mut write = |lefts: &[u32], rights: &[u32]| {
            rights
                .iter()
                .for_each(|row| right.is_matched[*row as usize] = true);
            let brought = right.rows.take(rights, &self.arena).columns();
            let pairs = left
                .rows
                .take(lefts, &self.arena)
                .with_columns(brought, &self.arena);
            self.output.write(pairs, &self.arena, out)?;
            self.arena.reset();
            Ok(())
        };
        let Some(matcher) = &mut self.matcher else {
            let pairs = self.kind.gives_pairs().then_some(&mut write as _);
            return match_equal([left.groups, right.groups], left.is_matched, pairs);
        };
        let SideColumns {
            kinds, compared, ..
        } = &self.sides[1];
        let column = |at: usize| owned(&right.rows.columns()[at], kinds[at]);
        let index = RangeIndex::build(
            right.groups.to_vec(),
            self.bounds,
            compared.iter().map(|at| column(*at)).collect(),
        );
        let built = Vec::from_iter((0..kinds.len()).map(|at| BuiltColumn::Plain(column(at))));
        let sides = Sides {
            left: left.rows,
            rows: &Vec::from_iter(0..left.groups.len() as u32),
            groups: left.groups,
            index: &index,
            right: &built,
        };
        matcher.run(sides, left.is_matched, &mut write)
    }

    /// Writes those `rows` of a side that the join keeps without a partner, with nulls for the other side.
    fn write_alone(
        &mut self,
        side: usize,
        rows: Batch<'_>,
        is_matched: &[bool],
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let keeps_matched = side == 0 && self.kind == JoinKind::Semi;
        if !keeps_matched && !self.kind.keeps_unmatched(side) {
            return Ok(());
        }
        let all = Vec::from_iter(
            (0..)
                .zip(is_matched)
                .filter(|(_, it)| **it == keeps_matched)
                .map(|(row, _)| row),
        );
        for kept in all.chunks(Batch::ROWS) {
            let arena = &self.arena;
            let nulls = self.sides[1 - side].kinds.iter();
            let nulls = nulls.map(|kind| Array::nulls(*kind, kept.len(), arena));
            let mut sides = [rows.take(kept, arena), Batch::new(arena, kept.len(), nulls)];
            sides.rotate_left(side);
            self.output
                .write(sides[0].with_columns(sides[1].columns(), arena), arena, out)?;
            self.arena.reset();
        }
        Ok(())
    }
}

/// Marks the left rows whose group the right side has, and gives `pairs` each with each right row of that.
fn match_equal(
    [left, right]: [&[u32]; 2],
    is_matched: &mut [bool],
    mut pairs: Option<&mut crate::hash_join::Pairs<'_>>,
) -> Result<(), Error> {
    let groups = left[left.len() - 1].max(right[right.len() - 1]) as usize + 1;
    let mut starts = vec![0_u32; groups + 1];
    right
        .iter()
        .for_each(|group| starts[*group as usize + 1] += 1);
    (1..=groups).for_each(|group| starts[group] += starts[group - 1]);
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    for ((row, group), is_matched) in (0..).zip(left).zip(is_matched) {
        let matches = starts[*group as usize]..starts[*group as usize + 1];
        *is_matched |= !matches.is_empty();
        let Some(pairs) = &mut pairs else { continue };
        for other in matches {
            lefts.push(row);
            rights.push(other);
            if lefts.len() == Batch::ROWS {
                pairs(&lefts, &rights)?;
                lefts.clear();
                rights.clear();
            }
        }
    }
    pairs.map_or(Ok(()), |pairs| pairs(&lefts, &rights))
}

impl Reducer for JoinReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        let columns: usize = self.sides.iter().map(|side| side.places.len()).sum();
        let fitting = self.store.worker_share() / 8 / (ROW_BYTES + COLUMN_BYTES * columns);
        groups
            .for_the_last_time()
            .each_batch(fitting.clamp(1, MOST_BATCH_ROWS), &mut |rows, arena| {
                self.join_batch(rows, arena, out)
            })?;
        self.release(out)
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.finish()
    }
}
