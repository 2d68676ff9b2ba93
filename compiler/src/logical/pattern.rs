//! What `match` looks for in the rows of a group.

use super::{Gap, SortKey};
use crate::expr::{Column, Columns, Expr};
use serde::{Deserialize, Serialize};

/// Steps that rows must fit one after the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// The body as it was written.
    pub text: String,
    /// The first takes a row.
    pub steps: Vec<PatternStep>,
    /// An int with a bit for each step, the lowest for the first. It is set if the row may fit.
    pub fits: Column,
    /// How far from its first row a match may reach.
    pub within: Option<Within>,
}

/// One step of a [`Pattern`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PatternStep {
    /// How many rows it takes.
    pub quantifier: Quantifier,
    /// What a row must fit besides its bit. It reads that row, and the captures of earlier steps.
    pub dependent: Option<Expr>,
    /// What a match keeps of those rows.
    pub captures: Vec<Capture>,
}

/// How many rows a step takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quantifier {
    /// The first that fits.
    One,
    /// So many, and any more that come before the next step's row. Its captures are lists.
    AtLeast(usize),
    /// None: a row that fits ends the attempt.
    No,
}

/// A column of a match, from a column of the rows of one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Capture {
    pub source: Column,
    pub output: Column,
}

/// The reach of a match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Within {
    /// The rows come in its order, and it is never null.
    pub time: SortKey,
    /// The least distance that is too far.
    pub beyond: Gap,
}

impl Pattern {
    /// The captures of all steps.
    pub fn captures(&self) -> impl Iterator<Item = &Capture> {
        self.steps.iter().flat_map(|step| &step.captures)
    }

    /// The columns of the rows that it reads.
    pub fn arguments(&self) -> Vec<Column> {
        let is_of_row = |column: &&Column| self.captures().all(|it| it.output != **column);
        let sources = self.captures().map(|capture| &capture.source);
        let time = self.within.iter().map(|within| &within.time.column);
        let tested = self.tested().filter(is_of_row);
        let all = tested.chain(sources).chain(time).chain([&self.fits]);
        all.cloned().collect()
    }

    /// Drops the captures that are neither `needed` nor read by a condition.
    pub fn prune(&mut self, needed: &Columns) {
        let tested: Columns = self.tested().cloned().collect();
        let is_used = |it: &Capture| needed.contains(&it.output) || tested.contains(&it.output);
        (self.steps.iter_mut()).for_each(|step| step.captures.retain(is_used));
    }

    /// The columns that its dependent conditions read, with repeats.
    pub fn tested(&self) -> impl Iterator<Item = &Column> {
        let conditions = self.steps.iter().flat_map(|step| &step.dependent);
        conditions.flat_map(Expr::columns)
    }
}
