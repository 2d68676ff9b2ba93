//! Finds the matches of a pattern in a stream of sorted rows.
//!
//! Of the attempts that succeed the earliest is taken, so only the earliest that is undecided is followed. The rows
//! from its start on are kept, and it is made again once there are twice as many, or its group has ended.

mod attempt;
mod fitting;
mod matches;
mod open_rows;

use crate::{Error, places};
use attempt::{Attempt, Outcome};
use matches::Matches;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Columns};
use mrql_compiler::interpreter::Interpreter;
use mrql_compiler::logical::{Pattern, Within};
use mrql_values::key::Direction;
use mrql_values::{Arena, Array, Batch};
use open_rows::OpenRows;
use std::ops::Range;

/// Takes some matches: the carried columns of their first rows, and then all captures.
pub type Emit<'e> = dyn for<'a> FnMut(Batch<'a>, &'a Arena) -> Result<(), Error> + 'e;

/// A pattern, and the columns of the rows that it is looked for in.
pub struct Layout<'p> {
    pattern: &'p Pattern,
    /// The carried ones come first.
    pub columns: Vec<Column>,
    carried: usize,
}

impl<'p> Layout<'p> {
    pub fn new(pattern: &'p Pattern, carried: &[Column]) -> Self {
        let arguments = Columns::from_iter(pattern.arguments());
        let others = arguments.into_iter().filter(|it| !carried.contains(it));
        Self {
            pattern,
            columns: carried.iter().cloned().chain(others).collect(),
            carried: carried.len(),
        }
    }

    fn place(&self, column: &Column) -> usize {
        places(std::slice::from_ref(column), &self.columns)[0]
    }
}

/// A search, at some place in a stream.
pub struct Search<'p> {
    finder: Finder<'p>,
    open: OpenRows,
    /// How many bytes of open rows make a search worth trying, however few of them are new.
    room: usize,
    /// How many rows it has been given.
    pub given: u64,
}

/// Searches rows that are all at hand.
struct Finder<'p> {
    layout: Layout<'p>,
    library: &'p Library,
    interpreter: Interpreter<'p>,
    /// The places in the stream at which the matches that it gives start.
    wanted: Range<u64>,
}

impl<'p> Search<'p> {
    pub fn new(layout: Layout<'p>, library: &'p Library, room: usize) -> Self {
        Self {
            open: OpenRows::new(&layout.columns, layout.pattern.steps.len()),
            finder: Finder {
                layout,
                library,
                interpreter: Interpreter::new(library),
                wanted: 0..u64::MAX,
            },
            room,
            given: 0,
        }
    }

    /// From now on it gives only the matches that start at these places, and makes no attempt past them.
    pub fn want(&mut self, starts: Range<u64>) {
        self.finder.wanted = starts;
    }

    /// Whether it has given all matches that are wanted.
    pub fn is_done(&self) -> bool {
        self.first_open_row() >= self.finder.wanted.end
    }

    /// Whether the rows of its open attempts take more than its room.
    pub fn is_too_large(&self) -> bool {
        self.open.bytes() > self.room
    }

    /// Goes on with `rows`, of which `starts` says which begin a group.
    pub fn push<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
        emit: &mut Emit<'_>,
    ) -> Result<(), Error> {
        let mut first = 0;
        if self.open.rows() > 0 {
            first = starts.iter().take_while(|starts| !**starts).count();
            self.open.append(rows.slice(0..first, arena), arena);
            self.given += first as u64;
            let has_ended = first < starts.len();
            if has_ended || self.open.has_doubled() || self.is_too_large() {
                self.search_open_rows(has_ended, emit)?;
            }
        }
        if first < starts.len() {
            let rows = rows.slice(first..starts.len(), arena);
            let stream = (self.given, false);
            let decided = self.finder.find(&starts[first..], rows, stream, emit)?;
            self.open = self.open.of(rows.slice(decided..rows.rows(), arena), arena);
            self.given += rows.rows() as u64;
        }
        Ok(())
    }

    /// Decides the open attempts, since their group has no more rows.
    pub fn end_group(&mut self, emit: &mut Emit<'_>) -> Result<(), Error> {
        match self.open.rows() {
            0 => Ok(()),
            _ => self.search_open_rows(true, emit),
        }
    }

    fn search_open_rows(&mut self, has_ended: bool, emit: &mut Emit<'_>) -> Result<(), Error> {
        let arena = Arena::new();
        let rows = self.open.batch(&arena);
        let stream = (self.first_open_row(), has_ended);
        let decided = self.finder.find(&[], rows, stream, emit)?;
        self.open = self
            .open
            .of(rows.slice(decided..rows.rows(), &arena), &arena);
        Ok(())
    }

    fn first_open_row(&self) -> u64 {
        self.given - self.open.rows() as u64
    }
}

impl Finder<'_> {
    /// Emits the matches in `rows`, and says how many of those no later match can have.
    ///
    /// They start at `offset` in the stream, and their last group may go on unless it `has_ended`. With no `starts`
    /// they are one group.
    fn find(
        &mut self,
        starts: &[bool],
        rows: Batch<'_>,
        (offset, has_ended): (u64, bool),
        emit: &mut Emit<'_>,
    ) -> Result<usize, Error> {
        let (layout, count) = (&self.layout, rows.rows());
        let within = layout.pattern.within.as_ref();
        let times = within.map(|it| (it, rows.columns()[layout.place(&it.time.column)]));
        let mut attempt = Attempt::new(layout, rows, (&mut self.interpreter, self.library));
        let mut matches = Matches::new(layout, rows);
        let (mut next, mut end) = (0, 0);
        let decided = loop {
            let start = attempt.next_start(next);
            if start == count || offset + start as u64 >= self.wanted.end {
                break start;
            }
            // A later attempt reaches at least as far as an earlier one.
            end = end.max(start + 1);
            while end < count
                && starts.get(end) != Some(&true)
                && times.is_none_or(|(within, times)| reaches(within, times, start, end))
            {
                end += 1;
            }
            next = match attempt.run(start..end, end < count || has_ended)? {
                Outcome::Undecided => break start,
                Outcome::Failed => start + 1,
                Outcome::Matched { last } => {
                    if offset + start as u64 >= self.wanted.start {
                        matches.push(&attempt, emit)?;
                    }
                    last + 1
                }
            };
        };
        matches.flush(emit).map(|()| decided)
    }
}

/// Whether a match that starts at the row `start` may have `row`.
#[inline]
fn reaches(within: &Within, times: Array<'_>, start: usize, row: usize) -> bool {
    let [first, this] = [start, row].map(|at| within.beyond.point(times.get(at)));
    match within.time.direction {
        Direction::Ascending => !within.beyond.separates(first, this),
        Direction::Descending => !within.beyond.separates(this, first),
    }
}
