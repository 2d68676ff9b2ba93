//! The operator that looks rows up in a join table by their keys, and then by the rest of the join's condition.

use super::JoinTable;
use super::matcher::{Matcher, Sides};
use super::probe::Probe;
use crate::Error;
use crate::{Receiver, selection};
use mrql_compiler::syntax::JoinKind;
use mrql_values::{Arena, Batch};

/// One thread's way to a table with a [`RangeIndex`](super::RangeIndex). Its rows are those of a [`Probe`].
pub struct MatchingProbe<'c> {
    pub probe: &'c Probe,
    pub table: &'c JoinTable,
    pub matcher: Matcher<'c>,
    /// For each batch of joined rows.
    pub own: Arena,
}

impl MatchingProbe<'_> {
    /// Hands the joined rows to `next`.
    pub fn run<'a>(
        &mut self,
        left: Batch<'a>,
        arena: &'a Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let Self {
            probe: Probe {
                kind, keys, kept, ..
            },
            table,
            matcher,
            own,
        } = self;
        let (rows, groups) = table
            .index
            .find(table.flatten(left.project(keys, arena), arena), arena);
        let index = table
            .ranges
            .as_ref()
            .expect("the table was built for this join");
        let (sides, kept) = (
            Sides {
                left,
                rows,
                groups,
                index,
                right: &table.columns,
            },
            left.project(kept, arena),
        );
        let is_matched = arena.alloc_slice_fill_copy(left.rows(), false);
        let mut hand_on = |lefts: &[u32], rights: &[u32]| {
            let brought = own
                .alloc_slice_fill_iter(table.columns.iter().map(|column| column.take(rights, own)));
            next(kept.take(lefts, own).with_columns(brought, own), own)?;
            own.reset();
            Ok(())
        };
        match kind {
            JoinKind::Inner => matcher.run(sides, is_matched, &mut hand_on),
            JoinKind::Full => unreachable!("such a full join is shuffled"),
            JoinKind::Left => {
                // A row that has been passed over has no match, and gets row 0.
                let (mut waiting, mut lefts, mut rights) = (0, Vec::new(), Vec::new());
                matcher.run(sides, is_matched, &mut |rows, matches| {
                    lefts.clear();
                    rights.clear();
                    for (row, right) in rows.iter().zip(matches) {
                        lefts.extend(waiting..*row);
                        rights.resize(lefts.len(), 0);
                        lefts.push(*row);
                        rights.push(*right);
                        waiting = row + 1;
                    }
                    hand_on(&lefts, &rights)
                })?;
                let rest = Vec::from_iter(waiting..left.rows() as u32);
                hand_on(&rest, &vec![0; rest.len()])
            }
            JoinKind::Semi | JoinKind::Anti => {
                matcher.run(sides, is_matched, &mut |_, _| Ok(()))?;
                let rows = selection(left.rows(), arena, |row| {
                    is_matched[row] == (*kind == JoinKind::Semi)
                });
                next(kept.select(rows, arena), arena)
            }
        }
    }
}
