//! The operator that looks rows up in a join table.

use super::JoinTable;
use crate::Error;
use crate::{Receiver, selection};
use mrql_compiler::syntax::JoinKind;
use mrql_values::{Arena, Batch};

/// Its rows have the columns `kept`, then those that the table brings.
pub struct Probe {
    pub job: usize,
    pub kind: JoinKind,
    pub keys: Vec<usize>,
    pub kept: Vec<usize>,
}

impl Probe {
    /// Hands the joined rows to `next`. If a row may have many matches, each batch of them is in the arena `own`.
    pub fn run<'a>(
        &self,
        table: &JoinTable,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let (kept, index) = (batch.project(&self.kept, arena), &table.index);
        let keys = table.flatten(batch.project(&self.keys, arena), arena);
        let (rows, firsts) = match self.kind {
            JoinKind::Inner => index.find(keys, arena),
            JoinKind::Semi => return next(kept.select(index.find(keys, arena).0, arena), arena),
            JoinKind::Anti => {
                let is_matched = arena.alloc_slice_fill_copy(batch.rows(), false);
                for row in index.find(keys, arena).0 {
                    is_matched[*row as usize] = true;
                }
                let unmatched = selection(batch.rows(), arena, |row| !is_matched[row]);
                return next(kept.select(unmatched, arena), arena);
            }
            JoinKind::Left | JoinKind::Full => {
                let firsts = index.first_matches(keys, table.fallback, arena);
                table.note_matches(firsts);
                (
                    &*arena.alloc_slice_fill_iter(0..batch.rows() as u32),
                    firsts,
                )
            }
        };
        if index.is_unique() {
            return next(
                with_matches(kept.select(rows, arena), table, firsts, arena),
                arena,
            );
        }
        index.preload(firsts, arena);
        let (mut lefts, mut rights) = (
            Vec::with_capacity(Batch::ROWS),
            Vec::with_capacity(Batch::ROWS),
        );
        let mut flush = |lefts: &mut Vec<u32>, rights: &mut Vec<u32>| {
            next(with_matches(kept.take(lefts, own), table, rights, own), own)?;
            own.reset();
            lefts.clear();
            rights.clear();
            Ok(())
        };
        for (row, first) in rows.iter().zip(firsts) {
            for right in std::iter::successors(Some(*first), |right| {
                Some(index.next(*right)).filter(|next| *next != 0)
            }) {
                lefts.push(*row);
                rights.push(right);
                if lefts.len() == Batch::ROWS {
                    flush(&mut lefts, &mut rights)?;
                }
            }
        }
        flush(&mut lefts, &mut rights)
    }
}

/// `left`, with the columns of the rows `matches` of the table.
fn with_matches<'a>(
    left: Batch<'a>,
    table: &'a JoinTable,
    matches: &'a [u32],
    arena: &'a Arena,
) -> Batch<'a> {
    left.with_columns(
        arena.alloc_slice_fill_iter(
            table
                .columns
                .iter()
                .map(|column| column.take(matches, arena)),
        ),
        arena,
    )
}
