//! `explode`: a row for each element of a list.

use crate::Error;
use crate::Receiver;
use mrql_values::{Arena, Array, Batch, Kind, Slots, Value};

/// Its rows have the columns `kept`, the element, and perhaps its index.
pub struct Explode {
    pub list: usize,
    pub element: Kind,
    pub kept: Vec<usize>,
    pub has_index: bool,
}

/// The next batch of an [`Explode`]. Where no column needs them, indexes and rows stay empty.
#[derive(Default)]
struct Pending<'a> {
    elements: Vec<Value<'a>>,
    indexes: Vec<u64>,
    rows: Vec<u32>,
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
        let kept = batch.project(&self.kept, arena);
        let mut flush = |elements: &[Value<'a>], indexes: &[u64], rows: &[u32]| {
            let kept = if self.kept.is_empty() {
                Batch::new(own, elements.len(), [])
            } else {
                kept.take(rows, own)
            };
            let made = [
                Array::from_values(self.element, elements, own),
                Array::of_ints(indexes),
            ];
            next(
                kept.with_columns(&made[..1 + usize::from(self.has_index)], own),
                own,
            )?;
            own.reset();
            Ok(())
        };
        let lists = batch.columns()[self.list].flatten(arena);
        let Slots::Lists(views) = lists.slots() else {
            return flush(&[], &[], &[]);
        };
        let list_at = |row: usize| {
            Value::list(if lists.is_null(row) {
                &[]
            } else {
                views[row].as_slice()
            })
        };
        let needs_only_elements = self.kept.is_empty() && !self.has_index;
        let (mut pending, mut next_row) = (Pending::default(), 0);
        while next_row < views.len() {
            let (row, mut list) = (next_row as u32, list_at(next_row));
            next_row += 1;
            while needs_only_elements
                && next_row < views.len()
                // SAFETY: readers, functions and constants build all lists in arenas.
                && let Some(both) = unsafe { list.followed_by(list_at(next_row)) }
            {
                (list, next_row) = (both, next_row + 1);
            }
            let (mut rest, mut index) = (list.as_list(), first_index);
            while needs_only_elements && let Some(whole) = rest.split_off(..Batch::ROWS) {
                // So many need no copy, once those before them have gone.
                flush(&pending.elements, &[], &[])?;
                pending.elements.clear();
                flush(whole, &[], &[])?;
            }
            while !rest.is_empty() {
                let Pending {
                    elements,
                    indexes,
                    rows,
                } = &mut pending;
                let now;
                (now, rest) = rest.split_at(rest.len().min(Batch::ROWS - elements.len()));
                elements.extend_from_slice(now);
                if !self.kept.is_empty() {
                    rows.resize(elements.len(), row);
                }
                if self.has_index {
                    indexes.extend(index..index + now.len() as u64);
                    index += now.len() as u64;
                }
                if elements.len() == Batch::ROWS {
                    flush(elements, indexes, rows)?;
                    elements.clear();
                    indexes.clear();
                    rows.clear();
                }
            }
        }
        flush(&pending.elements, &pending.indexes, &pending.rows)
    }
}
