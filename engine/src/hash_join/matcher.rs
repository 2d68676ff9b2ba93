//! Finds the pairs of a join that asks for more than equal keys, in a map or in a reduce.

use super::column::BuiltColumn;
use super::range_index::{Candidates, RangeIndex};
use crate::Error;
use crate::places;
use crate::routine::{Code, CodeMaker, Runner};
use mrql_compiler::Library;
use mrql_compiler::expr::{Action, Column, Columns, Routine};
use mrql_compiler::logical::Matching;
use mrql_compiler::syntax::JoinKind;
use mrql_values::{Arena, Batch};
use std::sync::Arc;

/// Receives some left rows in ascending order, and the right row that goes with each.
pub type Pairs<'p> = dyn FnMut(&[u32], &[u32]) -> Result<(), Error> + 'p;

/// Which of a row's matches are handed on.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    All,
    Nearest,
    /// It is only noted that there is one.
    None,
}

pub struct MatcherCode {
    wanted: Wanted,
    /// The place of the left column of each inequality.
    compared: Vec<usize>,
    /// The rest of the condition, and the places of its inputs among the left columns and then among the right.
    rest: Option<(Arc<Code>, [Vec<usize>; 2])>,
}

impl MatcherCode {
    /// The code for rows that have the columns of these `sides`.
    pub fn new(
        matching: &Matching,
        kind: JoinKind,
        sides: [&[Column]; 2],
        maker: &mut CodeMaker,
    ) -> Self {
        let rest = matching.rest.as_ref().map(|condition| {
            let read: Columns = condition.columns().cloned().collect();
            let inputs = sides
                .map(|side| Vec::from_iter(read.iter().filter(|it| side.contains(it)).cloned()));
            let actions = vec![Action::Keep(condition.clone())];
            let code = maker.code(Routine {
                inputs: inputs.concat(),
                actions,
                ..Routine::default()
            });
            (code, [0, 1].map(|side| places(&inputs[side], sides[side])))
        });
        let wanted = match kind {
            JoinKind::Semi | JoinKind::Anti => Wanted::None,
            _ if matching.is_nearest => Wanted::Nearest,
            _ => Wanted::All,
        };
        Self {
            wanted,
            compared: places(matching.bounds.iter().map(|bound| &bound.left), sides[0]),
            rest,
        }
    }
}

/// Some left rows, and the right rows that they are matched with.
#[derive(Clone, Copy)]
pub struct Sides<'s> {
    pub left: Batch<'s>,
    /// The left rows whose keys the right side has, and the group of each in `index`.
    pub rows: &'s [u32],
    pub groups: &'s [u32],
    pub index: &'s RangeIndex,
    pub right: &'s [BuiltColumn],
}

/// One thread's [`MatcherCode`].
pub struct Matcher<'c> {
    code: &'c MatcherCode,
    rest: Option<(Runner<'c>, &'c [Vec<usize>; 2])>,
    /// The pairs that are yet to be tried: their left rows, and their right rows.
    pending: [Vec<u32>; 2],
    arena: Arena,
}

impl<'c> Matcher<'c> {
    pub fn new(code: &'c MatcherCode, library: &'c Library) -> Self {
        let rest = code
            .rest
            .as_ref()
            .map(|(code, inputs)| (Runner::new(code, library), inputs));
        Self {
            code,
            rest,
            pending: Default::default(),
            arena: Arena::new(),
        }
    }

    /// Gives `pairs` the matches in the order of both sides, and marks in `is_matched` the left rows that have one.
    pub fn run(
        &mut self,
        sides: Sides<'_>,
        is_matched: &mut [bool],
        pairs: &mut Pairs<'_>,
    ) -> Result<(), Error> {
        let compared: Vec<_> = self
            .code
            .compared
            .iter()
            .map(|at| sides.left.columns()[*at])
            .collect();
        let (stretches, mut sorted) = (
            sides.index.search(&compared, sides.rows, sides.groups),
            Vec::new(),
        );
        if self.code.wanted == Wanted::Nearest || stretches.iter().all(Candidates::is_settled) {
            self.add_last_rows(sides, &stretches);
            return self.flush(sides, is_matched, pairs);
        }
        for (row, stretch) in sides.rows.iter().zip(stretches) {
            let mut candidates = sides.index.rows(stretch);
            match self.code.wanted {
                Wanted::All | Wanted::Nearest => {
                    sorted.clear();
                    sorted.extend(candidates);
                    sorted.sort_unstable();
                    sorted
                        .iter()
                        .try_for_each(|right| self.add([*row, *right], sides, is_matched, pairs))?;
                }
                Wanted::None if self.rest.is_none() => {
                    is_matched[*row as usize] |= candidates.next().is_some()
                }
                Wanted::None => {
                    while let Some(right) = candidates.next().filter(|_| !is_matched[*row as usize])
                    {
                        self.add([*row, right], sides, is_matched, pairs)?;
                    }
                }
            }
        }
        self.flush(sides, is_matched, pairs)
    }

    /// Pairs each row with the last entry of its stretch. It takes no branch on whether there is one.
    fn add_last_rows(&mut self, sides: Sides<'_>, stretches: &[Candidates]) {
        self.pending
            .iter_mut()
            .for_each(|rows| rows.resize(stretches.len(), 0));
        let ([lefts, rights], mut count) = (&mut self.pending, 0);
        for (row, stretch) in sides.rows.iter().zip(stretches) {
            let (right, is_there) = sides.index.last_row(*stretch);
            (lefts[count], rights[count]) = (*row, right);
            count += usize::from(is_there);
        }
        self.pending
            .iter_mut()
            .for_each(|rows| rows.truncate(count));
    }

    #[inline(always)]
    fn add(
        &mut self,
        pair: [u32; 2],
        sides: Sides<'_>,
        is_matched: &mut [bool],
        pairs: &mut Pairs<'_>,
    ) -> Result<(), Error> {
        self.pending
            .iter_mut()
            .zip(pair)
            .for_each(|(rows, row)| rows.push(row));
        if self.pending[0].len() < Batch::ROWS {
            Ok(())
        } else {
            self.flush(sides, is_matched, pairs)
        }
    }

    fn flush(
        &mut self,
        sides: Sides<'_>,
        is_matched: &mut [bool],
        pairs: &mut Pairs<'_>,
    ) -> Result<(), Error> {
        let (arena, [mut lefts, mut rights]) =
            (&self.arena, self.pending.each_ref().map(Vec::as_slice));
        if let Some((runner, [of_left, of_right])) =
            self.rest.as_mut().filter(|_| !lefts.is_empty())
        {
            let brought = arena.alloc_slice_fill_iter(
                of_right
                    .iter()
                    .map(|at| sides.right[*at].take(rights, arena)),
            );
            let kept = runner.select(
                sides
                    .left
                    .project(of_left, arena)
                    .take(lefts, arena)
                    .with_columns(brought, arena),
                arena,
            )?;
            [lefts, rights] = [lefts, rights]
                .map(|all| &*arena.alloc_slice_fill_iter(kept.iter().map(|at| all[*at as usize])));
        }
        lefts
            .iter()
            .for_each(|row| is_matched[*row as usize] = true);
        if self.code.wanted != Wanted::None && !lefts.is_empty() {
            pairs(lefts, rights)?;
        }
        self.pending.iter_mut().for_each(Vec::clear);
        self.arena.reset();
        Ok(())
    }
}
