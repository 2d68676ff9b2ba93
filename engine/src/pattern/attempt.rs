//! One attempt at a match. A step whose condition names no earlier step takes constant time, however many rows it has.

use super::Layout;
use super::fitting::FittingRows;
use crate::Error;
use mrql_compiler::Library;
use mrql_compiler::expr::Column;
use mrql_compiler::interpreter::Interpreter;
use mrql_compiler::logical::{PatternStep, Quantifier};
use mrql_values::{Arena, Array, Batch, Value};
use std::ops::Range;

pub enum Outcome {
    Matched {
        last: usize,
    },
    Failed,
    /// Rows that are yet to come decide it.
    Undecided,
}

/// The means to make one attempt after the other in some rows.
pub struct Attempt<'a, 'p> {
    steps: &'p [PatternStep],
    rows: Batch<'a>,
    /// For each step.
    fitting: Vec<FittingRows>,
    taken: Vec<Taken>,
    /// The columns that conditions may read.
    readable: Vec<Readable<'a>>,
    interpreter: &'a mut Interpreter<'p>,
    library: &'p Library,
    scratch: Arena,
}

/// The rows that a step has taken.
enum Taken {
    /// All that fit among these.
    Among(Range<usize>),
    /// Those of a step with a dependent condition.
    Listed(Vec<u32>),
}

struct Readable<'a> {
    column: u32,
    values: Array<'a>,
    /// The step that has captured it, unless it is of the row that is tried.
    step: Option<usize>,
    /// The values in the first rows of that step. They are added as conditions need them.
    list: Vec<Value<'a>>,
}

impl<'a, 'p> Attempt<'a, 'p> {
    pub fn new(
        layout: &Layout<'p>,
        rows: Batch<'a>,
        (interpreter, library): (&'a mut Interpreter<'p>, &'p Library),
    ) -> Self {
        let (steps, scratch) = (&layout.pattern.steps[..], Arena::new());
        let values = |column: &Column| rows.columns()[layout.place(column)];
        let readable = |column: &Column, source: &Column, step| Readable {
            column: column.id,
            values: values(source),
            step,
            list: Vec::new(),
        };
        let own = layout.columns.iter().map(|it| readable(it, it, None));
        let is_tested =
            |it: &Readable<'_>| layout.pattern.tested().any(|column| column.id == it.column);
        let captured = steps.iter().enumerate().flat_map(|(at, step)| {
            (step.captures.iter()).map(move |it| readable(&it.output, &it.source, Some(at)))
        });
        let fits = values(&layout.pattern.fits).flatten(&scratch);
        let nothing = |step: &PatternStep| match step.dependent {
            Some(_) => Taken::Listed(Vec::new()),
            None => Taken::Among(0..0),
        };
        Self {
            fitting: Vec::from_iter((0..steps.len()).map(|at| FittingRows::new(fits.words(), at))),
            taken: steps.iter().map(nothing).collect(),
            readable: captured.chain(own).filter(is_tested).collect(),
            steps,
            rows,
            interpreter,
            library,
            scratch: Arena::new(),
        }
    }

    /// The first row from this one on that starts an attempt, or else the number of rows.
    #[inline]
    pub fn next_start(&self, row: usize) -> usize {
        self.fitting[0].first(row..self.rows.rows())
    }

    /// The rows that `step` has in the last attempt.
    #[inline]
    pub fn rows_of(&self, step: usize) -> &[u32] {
        self.taken[step].rows(&self.fitting[step])
    }

    /// Makes the attempt that starts with the first row of `reach`, to which more may come unless it `is_complete`.
    pub fn run(&mut self, reach: Range<usize>, is_complete: bool) -> Result<Outcome, Error> {
        let out_of_rows = || match is_complete {
            true => Outcome::Failed,
            false => Outcome::Undecided,
        };
        let (mut step, mut first) = (0, reach.start);
        self.readable.iter_mut().for_each(|it| it.list.clear());
        loop {
            self.taken[step].start(first);
            let quantifier = self.steps[step].quantifier;
            if let Quantifier::AtLeast(least) = quantifier {
                self.take(step, first + 1..reach.end, least - 1)?;
                if self.rows_of(step).len() < least {
                    return Ok(out_of_rows());
                }
            }
            let is_guard = |step: &&PatternStep| step.quantifier == Quantifier::No;
            let next = step + 1 + self.steps[step + 1..].iter().take_while(is_guard).count();
            let is_last = next == self.steps.len();
            let last = |this: &Self| this.rows_of(step).last().map_or(first, |it| *it as usize);
            if step + 1 == self.steps.len() && quantifier == Quantifier::One {
                return Ok(Outcome::Matched { last: first });
            }
            match self.wait(step, next, last(self) + 1..reach.end)? {
                Some((winner, row)) if winner == next => (step, first) = (next, row),
                Some(_) => return Ok(Outcome::Failed),
                None if is_last && is_complete => return Ok(Outcome::Matched { last: last(self) }),
                None => return Ok(out_of_rows()),
            }
        }
    }

    /// The first of `rows` that fits a step after `step` up to `next`, with the latest such step. If `step` may take
    /// more rows, it takes those before that one.
    fn wait(
        &mut self,
        step: usize,
        next: usize,
        mut rows: Range<usize>,
    ) -> Result<Option<(usize, usize)>, Error> {
        let rivals = step + 1..self.steps.len().min(next + 1);
        let (is_greedy, mut offered) = (self.steps[step].quantifier != Quantifier::One, rows.start);
        loop {
            let fitting = self.fitting[rivals.clone()].iter();
            let row = fitting.fold(rows.end, |first, it| it.first(rows.start..first));
            if is_greedy {
                self.take(step, offered..row, usize::MAX)?;
            }
            if row == rows.end {
                return Ok(None);
            }
            for rival in rivals.clone().rev() {
                if !self.fitting[rival].among(row..row + 1).is_empty() && self.holds(rival, row)? {
                    return Ok(Some((rival, row)));
                }
            }
            (offered, rows.start) = (row, row + 1);
        }
    }

    /// Lets `step` take the first of `rows` that fit it, at `most` so many. They follow those that it was offered before.
    fn take(&mut self, step: usize, rows: Range<usize>, most: usize) -> Result<(), Error> {
        let candidates = self.fitting[step].among(rows.clone());
        if let Taken::Among(taken) = &mut self.taken[step] {
            let last = candidates[..most.min(candidates.len())].last();
            taken.end = last.map_or(taken.end, |row| *row as usize + 1);
            return Ok(());
        }
        let (mut row, mut left) = (self.fitting[step].first(rows.clone()), most);
        while row < rows.end && left > 0 {
            if self.holds(step, row)?
                && let Taken::Listed(taken) = &mut self.taken[step]
            {
                taken.push(row as u32);
                left -= 1;
            }
            row = self.fitting[step].first(row + 1..rows.end);
        }
        Ok(())
    }

    /// Whether `row` fits the dependent condition of `step`, if that has one.
    #[inline]
    fn holds(&mut self, step: usize, row: usize) -> Result<bool, Error> {
        let Some(condition) = &self.steps[step].dependent else {
            return Ok(true);
        };
        self.library.check_cancellation()?;
        self.scratch.reset();
        for Readable {
            values,
            step: owner,
            list,
            ..
        } in &mut self.readable
        {
            if let Some(owner) = owner.filter(|it| *it < step) {
                let rows = &self.taken[owner].rows(&self.fitting[owner])[list.len()..];
                list.extend(rows.iter().map(|row| values.get(*row as usize)));
            }
        }
        let value = |column: &Column| {
            let found = self.readable.iter().find(|it| it.column == column.id);
            let found = found.expect("the layout has what is read");
            match found.step.map(|owner| self.steps[owner].quantifier) {
                None => found.values.get(row),
                Some(Quantifier::One) => found.list[0],
                Some(_) => Value::list(&found.list),
            }
        };
        let truth = self
            .interpreter
            .evaluate(condition, &value, &self.scratch)?;
        Ok(truth.is_true())
    }
}

impl Taken {
    #[inline]
    fn start(&mut self, row: usize) {
        match self {
            Self::Among(rows) => *rows = row..row + 1,
            Self::Listed(rows) => {
                rows.clear();
                rows.push(row as u32);
            }
        }
    }

    #[inline]
    fn rows<'r>(&'r self, fitting: &'r FittingRows) -> &'r [u32] {
        match self {
            Self::Among(rows) => fitting.among(rows.clone()),
            Self::Listed(rows) => rows,
        }
    }
}
