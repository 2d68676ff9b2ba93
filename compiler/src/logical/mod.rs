//! The typed pipeline: what a query means, before it is cut into jobs.
//!
//! Order is data here. Each row carries the columns that define its place, starting with its
//! position in the input, and operators that depend on order name those columns. `sort by` and a
//! bare `group by` only change that list; rows move when something has to see them in order.

mod aggregate;
pub mod builtin_aggregates;
mod caption;
mod matching;
mod operator;
mod pattern;

pub use aggregate::{
    Aggregate, AggregateFunction, CompiledAggregate, Gap, Merge, Window, WindowFunction,
};
pub use caption::{Caption, Passage, Role, Story};
pub use matching::{Inequality, Matching};
pub use operator::{Aggregation, Body, Join, Operator, Ordered, Step, Strategy, Union};
pub use pattern::{Capture, Pattern, PatternStep, Quantifier, Within};

use crate::expr::{Column, ColumnMaker, Columns};
use mrql_schema::{Field, PartitionBy};
use mrql_values::key::Direction;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The results of a query.
#[derive(Debug)]
pub struct Program {
    /// In the order written.
    pub results: Vec<Output>,
    /// What made its columns.
    pub maker: ColumnMaker,
    /// Keys that are read though nothing uses them, because the query would mean something else if a row had one.
    pub watched: Columns,
}

/// A pipeline whose rows are written.
#[derive(Debug)]
pub struct Output {
    /// Its rows.
    pub pipeline: Pipeline,
    /// The columns that are written, under their names.
    pub columns: Vec<(String, Column)>,
    /// Its `into`.
    pub path: Option<PathBuf>,
    /// Its `partition by`.
    pub partition_by: Option<PartitionBy>,
    /// Present if its rows are not written, but are the first that break an `assert`.
    pub assertion: Option<Assertion>,
    /// How a page shows it.
    pub caption: Caption,
}

/// An `assert`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assertion {
    /// What is said if it fails.
    pub message: String,
}

impl Assertion {
    /// How many of the rows that break it are shown. One more is looked for, to say that there are more.
    pub const SHOWN_ROWS: usize = 5;
}

/// A scan, and what is done to its rows.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Pipeline {
    pub scan: Scan,
    pub operators: Vec<Operator>,
}

/// One reading of a source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    /// Which source of the [`Schemas`](crate::Schemas).
    pub source: usize,
    /// What is read, and the column that it becomes.
    pub fields: Vec<(Column, Field)>,
    /// The place of each row in the input.
    pub position: Column,
    /// Whether the query would show a column that first appears late.
    pub whole_row: bool,
}

/// A column to sort by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SortKey {
    pub column: Column,
    pub direction: Direction,
}

impl SortKey {
    /// `column`, smallest first.
    pub fn ascending(column: &Column) -> Self {
        Self {
            column: column.clone(),
            direction: Direction::Ascending,
        }
    }

    /// Sorts by each of `lists` in turn. A column that has come before decides nothing, and is left out.
    pub fn chain(lists: &[&[SortKey]]) -> Vec<SortKey> {
        let mut seen = Columns::new();
        lists
            .iter()
            .copied()
            .flatten()
            .filter(|key| seen.insert(key.column.clone()))
            .cloned()
            .collect()
    }
}

/// Which recurring job an operator belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobIdentity {
    /// The stages up to it, without their literals.
    pub shape: String,
    /// The same as they were written, for people.
    pub text: String,
    /// How many stages of the whole query that group or join have come before.
    pub shuffles: usize,
}

impl Program {
    /// Calls `visit` on every pipeline, each before those that it joins or unites.
    pub fn each_pipeline(&mut self, mut visit: impl FnMut(&mut Pipeline)) {
        self.results
            .iter_mut()
            .for_each(|result| result.pipeline.each(&mut visit));
    }

    /// Calls `visit` on every pipeline, each after those that it joins or unites. With it come, for each of its
    /// operators that is a join, the columns that are used after that.
    pub fn each_pipeline_with_needs(&mut self, mut visit: impl FnMut(&mut Pipeline, Vec<Columns>)) {
        for result in &mut self.results {
            result.pipeline.each_with_needs(
                result.columns.iter().map(|(_, it)| it.clone()).collect(),
                &mut visit,
            );
        }
    }
}

impl Pipeline {
    fn each_with_needs(
        &mut self,
        mut needed: Columns,
        visit: &mut impl FnMut(&mut Pipeline, Vec<Columns>),
    ) {
        let mut needs = vec![Columns::new(); self.operators.len()];
        for (operator, after) in self.operators.iter_mut().zip(&mut needs).rev() {
            match operator {
                Operator::Join(join) => {
                    join.right
                        .each_with_needs(join.needs_of_right(&needed), visit);
                    after.clone_from(&needed);
                }
                Operator::Union(union) => union.other.each_with_needs(needed.clone(), visit),
                _ => {}
            }
            operator.trace_back(&mut needed);
        }
        visit(self, needs);
    }

    /// Calls `visit` on this pipeline, and then on all that it joins or unites.
    pub fn each(&mut self, visit: &mut impl FnMut(&mut Pipeline)) {
        visit(self);
        self.operators
            .iter_mut()
            .filter_map(Operator::branch_mut)
            .for_each(|branch| branch.each(visit));
    }

    /// Every column that is made anywhere in it.
    pub fn made(&self) -> Columns {
        let read = self
            .scan
            .fields
            .iter()
            .map(|(column, _)| column)
            .chain([&self.scan.position])
            .cloned();
        read.chain(self.operators.iter().flat_map(Operator::made))
            .collect()
    }
}
