//! `trailing` of a compiled aggregate that can merge, a batch at a time, though it cannot take a row back.
//!
//! The frame is two stacks. The newer rows have one state, and each older row has that of itself and the older rows
//! after it. When a newer row is to leave, they all become older. So each row is stepped twice, and its result is a
//! merge of two states. The moves of a whole batch are worked out first, and each kind is then one compiled loop.

use super::frame::Moving;
use crate::Error;
use crate::aggregate::{AggregatorCode, CompiledAggregates};
use crate::context::TaskContext;
use mrql_compiler::logical::Gap;
use mrql_values::{Arena, Array, Batch, Kind, OwnedArray, Value};
use std::collections::VecDeque;
use std::ops::Range;

pub struct Sliding<'c> {
    width: Gap,
    /// Between batches, group 0 has the state of the newer rows.
    of_newer: CompiledAggregates<'c>,
    scratch: CompiledAggregates<'c>,
    /// The time of each row in the frame.
    points: VecDeque<i64>,
    /// The arguments of the newer rows.
    newer: Columns,
    /// The states of the older rows, the latest row's first, and how many of those are still in the frame.
    older: Columns,
    older_left: usize,
}

/// Rows that outlive their batches.
struct Columns {
    kinds: Vec<Kind>,
    arrays: Vec<OwnedArray>,
    rows: usize,
}

impl Columns {
    fn new(kinds: Vec<Kind>) -> Self {
        let arrays = kinds.iter().map(|kind| OwnedArray::with_capacity(*kind, 0));
        Self {
            arrays: arrays.collect(),
            kinds,
            rows: 0,
        }
    }

    fn append<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) {
        (self.arrays.iter_mut().zip(rows.columns())).for_each(|(own, it)| own.append(it, arena));
        self.rows += rows.rows();
    }

    /// Columns like these, with a copy of `kept` of the `rows`.
    fn with<'a>(&self, rows: Batch<'a>, kept: Range<usize>, arena: &'a Arena) -> Self {
        let mut columns = Self::new(self.kinds.clone());
        columns.append(rows.slice(kept, arena), arena);
        columns
    }

    fn batch<'a>(&'a self, arena: &'a Arena) -> Batch<'a> {
        Batch::new(
            arena,
            self.rows,
            self.arrays.iter().map(OwnedArray::as_array),
        )
    }
}

/// What a batch does to the two stacks. Only the rows that have a time are numbered.
#[derive(Default)]
struct Moves {
    /// Those rows.
    timed: Vec<u32>,
    /// For each, which stack of newer rows it joins; and how many stacks have been left behind.
    stacks: Vec<u32>,
    last_stack: u32,
    /// Where the last stack starts among the newer rows.
    boundary: usize,
    /// The newer rows that become older, the latest of each turn first, and the turn of each.
    turned: Vec<u32>,
    turns: Vec<u32>,
    /// Where the last turn starts among those, if there has been one.
    last_turn: Option<usize>,
    /// The merges with the states of an earlier batch's turn, and with those of this one's.
    with_kept: Merges,
    with_turned: Merges,
}

/// Some rows that have older ones in their frames, and for each the place of the state of those.
#[derive(Default)]
struct Merges {
    rows: Vec<u32>,
    states: Vec<u32>,
}

impl<'c> Sliding<'c> {
    pub fn new(code: &'c AggregatorCode, width: Gap, context: TaskContext<'c>) -> Self {
        let compiled = || CompiledAggregates::new(&code.compiled, context.library);
        Self {
            width,
            of_newer: compiled(),
            scratch: compiled(),
            points: VecDeque::new(),
            newer: Columns::new(code.inputs.iter().map(|it| it.ty.kind()).collect()),
            older: Columns::new(code.compiled.kinds().collect()),
            older_left: 0,
        }
    }

    fn moves(&mut self, starts: &[bool], times: Array<'_>) -> Moves {
        let (mut moves, mut turn) = (Moves::default(), 0);
        for (row, (starts, time)) in (0..).zip(starts.iter().zip(times.iter())) {
            let place = self.newer.rows + moves.timed.len();
            if *starts {
                self.points.clear();
                (self.older_left, moves.boundary) = (0, place);
                moves.last_stack += 1;
            }
            if time.is_null() {
                continue;
            }
            let (point, before) = (self.width.point(time), self.points.len());
            while (self
                .points
                .pop_front_if(|it| self.width.separates(*it, point)))
            .is_some()
            {}
            match self.older_left.checked_sub(before - self.points.len()) {
                Some(left) => self.older_left = left,
                None => {
                    (self.older_left, moves.boundary) = (self.points.len(), place);
                    moves.last_turn = Some(moves.turned.len());
                    for older in (place - self.older_left..place).rev() {
                        moves.turned.push(older as u32);
                        moves.turns.push(turn);
                    }
                    (moves.last_stack, turn) = (moves.last_stack + 1, turn + 1);
                }
            }
            if self.older_left > 0 {
                let Merges { rows, states } = match moves.last_turn {
                    None => &mut moves.with_kept,
                    Some(_) => &mut moves.with_turned,
                };
                rows.push(moves.timed.len() as u32);
                states.push((moves.last_turn.unwrap_or(0) + self.older_left - 1) as u32);
            }
            self.points.push_back(point);
            moves.timed.push(row);
            moves.stacks.push(moves.last_stack);
        }
        moves
    }

    /// Moves the frame through `rows`. It leaves the state of each that has a time in `scratch`, and gives those rows.
    fn advance<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Vec<u32>, Error> {
        let inputs = self.newer.kinds.len();
        let moves = self.moves(starts, rows.columns()[inputs]);
        let arguments = rows.column_range(0..inputs).select(&moves.timed, arena);
        self.newer.append(arguments, arena);

        self.of_newer.states.resize(moves.last_stack as usize + 1);
        let of_newer = self.of_newer.scan(&moves.stacks, arguments, arena)?;
        self.of_newer.states.copy(Some(moves.last_stack), 0);
        self.of_newer.states.resize(1);

        let newer = self.newer.batch(arena);
        self.scratch.states.clear();
        (self.scratch.states).resize(moves.turns.last().map_or(0, |last| *last as usize + 1));
        let turned = (self.scratch).scan(&moves.turns, newer.take(&moves.turned, arena), arena)?;

        self.scratch.states.clear();
        self.scratch.states.resize(moves.timed.len());
        let merges = [
            (self.older.batch(arena), &moves.with_kept),
            (turned, &moves.with_turned),
        ];
        for (older, Merges { rows, states }) in merges {
            if !rows.is_empty() {
                self.scratch.merge(rows, older.take(states, arena), arena)?;
            }
        }
        let all = Vec::from_iter(0..moves.timed.len() as u32);
        self.scratch.merge(&all, of_newer, arena)?;

        if let Some(start) = moves.last_turn {
            self.older = self
                .older
                .with(turned, start..start + self.older_left, arena);
        }
        if moves.boundary > 0 {
            self.newer = self.newer.with(newer, moves.boundary..newer.rows(), arena);
        }
        Ok(moves.timed)
    }
}

impl Moving for Sliding<'_> {
    fn enter<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        self.advance(&vec![false; rows.rows()], rows, arena)
            .map(drop)
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let timed = self.advance(starts, rows, arena)?;
        let all = Vec::from_iter(0..timed.len() as u32);
        let results = self.scratch.results(&all, arena)?.columns()[0];
        if timed.len() == starts.len() {
            return Ok(results);
        }
        let mut found = timed.into_iter().zip(results.iter()).peekable();
        Ok(Array::from_fn(results.kind(), starts.len(), arena, |row| {
            let own = found.next_if(|(timed, _)| *timed as usize == row);
            own.map_or(Value::NULL, |(_, result)| result)
        }))
    }

    fn bytes(&self) -> usize {
        let arrays = self.newer.arrays.iter().chain(&self.older.arrays);
        self.points.len() * size_of::<i64>() + arrays.map(OwnedArray::bytes).sum::<usize>()
    }
}
