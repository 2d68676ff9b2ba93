//! `explode`: a row for each element of a list.

use crate::Error;
use crate::Receiver;
use mrql_values::{Arena, Array, Batch, Kind, Slots, Value};
use std::ops::Range;

/// Its rows have the columns `kept`, the element, and perhaps its index.
pub struct Explode {
    pub list: usize,
    pub element: Kind,
    pub kept: Vec<usize>,
    pub has_index: bool,
}

impl Explode {
    /// Hands the rows to `next` a batch at a time, each in the arena `own`. Each list is numbered from `first_index`.
    pub fn run<'a>(
        &self,
        batch: Batch<'a>,
        first_index: u64,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let column = batch.columns()[self.list].flatten(arena);
        let Slots::Lists(views) = column.slots() else {
            return Ok(());
        };
        let mut total = 0;
        let lists = &*arena.alloc_slice_fill_with(views.len(), |row| {
            let elements = if column.is_null(row) {
                &[]
            } else {
                views[row].as_slice()
            };
            total += elements.len();
            List {
                elements,
                start: total - elements.len(),
            }
        });
        let (kept, all) = (batch.project(&self.kept, arena), adjoining(lists));
        let needs_rows = !self.kept.is_empty() || self.has_index || all.is_none();
        let mut next_row = 0;
        for start in (0..total).step_by(Batch::ROWS) {
            let places = start..total.min(start + Batch::ROWS);
            let rows = match needs_rows {
                true => rows_of_elements(lists, &mut next_row, places.clone(), own),
                false => &[],
            };
            let located = rows.iter().zip(places.clone()).map(|(row, place)| {
                let list = &lists[*row as usize];
                (list.elements, place - list.start)
            });
            let elements = match all {
                Some(all) => &all[places.clone()],
                None => own.alloc_slice_fill_iter(located.clone().map(|(list, at)| list[at])),
            };
            let indexes = located.take(if self.has_index { rows.len() } else { 0 });
            let made = [
                Array::from_values(self.element, elements, own),
                Array::of_ints(
                    own.alloc_slice_fill_iter(indexes.map(|(_, at)| first_index + at as u64)),
                ),
            ];
            let kept = match self.kept.is_empty() {
                true => Batch::new(own, places.len(), []),
                false => kept.take(rows, own),
            };
            next(
                kept.with_columns(&made[..1 + usize::from(self.has_index)], own),
                own,
            )?;
            own.reset();
        }
        Ok(())
    }
}

/// The list of a row, and the place of its first element among those of all rows.
struct List<'a> {
    elements: &'a [Value<'a>],
    start: usize,
}

/// The elements of all `lists`, if each list starts where the last one ends.
fn adjoining<'a>(lists: &[List<'a>]) -> Option<&'a [Value<'a>]> {
    let mut filled = lists
        .iter()
        .filter(|list| !list.elements.is_empty())
        .map(|list| Value::list(list.elements));
    let first = filled.next()?;
    // SAFETY: all lists are built in arenas, those of an `OwnedArray` too.
    let all = filled.try_fold(first, |all, list| unsafe { all.followed_by(list) });
    all.map(Value::as_list)
}

/// The row of the element at each of `places`. The lists before `next_row` start before those, and it is moved on.
fn rows_of_elements<'o>(
    lists: &[List<'_>],
    next_row: &mut usize,
    places: Range<usize>,
    arena: &'o Arena,
) -> &'o [u32] {
    let mut latest = next_row.saturating_sub(1) as u32;
    let rows = arena.alloc_slice_fill_copy(places.len(), 0);
    // Of the rows that start at one place, all but the last are empty. No loop depends on the length of a list.
    while let Some(list) = lists.get(*next_row).filter(|list| list.start < places.end) {
        rows[list.start - places.start] = *next_row as u32;
        *next_row += 1;
    }
    for row in &mut *rows {
        latest = latest.max(*row);
        *row = latest;
    }
    rows
}
