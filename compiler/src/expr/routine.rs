//! The unit of compilation: what is done to each row of a batch.

use super::{Column, Expr};
use mrql_values::{Constant, Kind};
use serde::{Deserialize, Serialize};

/// A variable that a group keeps from row to row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// How expressions name it.
    pub column: Column,
    /// What it starts as.
    pub initial: Constant,
    /// Promises that it is never null, which spares compiled code the check.
    pub never_null: bool,
}

impl State {
    /// Its kind, if it is a number that is never null. Such a state is stored as one word, and any other as two.
    pub fn bare_kind(&self) -> Option<Kind> {
        let kind = self.column.ty.kind();
        (self.never_null && !matches!(kind, Kind::Null | Kind::Text | Kind::Json | Kind::List)).then_some(kind)
    }

    /// How many words `states` take together.
    pub fn words(states: &[Self]) -> usize {
        states.iter().map(|state| if state.bare_kind().is_some() { 1 } else { 2 }).sum()
    }
}

/// One thing done to a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Computes a column.
    Let(Column, Expr),
    /// Drops the row unless the condition is true.
    Keep(Expr),
    /// Changes a state of the row's group.
    Set(Column, Expr),
    /// Does the actions if the condition is true. Columns that they compute are theirs alone.
    When(Expr, Vec<Action>),
}

/// Actions done to each row in turn. Filters, keys, and the step, merge and result of aggregates are all routines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routine {
    /// The columns of the batch.
    pub inputs: Vec<Column>,
    /// The states of each group.
    pub states: Vec<State>,
    /// What is done.
    pub actions: Vec<Action>,
    /// The columns that come out, for the rows that are kept.
    pub outputs: Vec<Column>,
}

impl Action {
    /// The outermost expressions of this action and those inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, value) | Self::Keep(value) | Self::Set(_, value) => vec![value],
            Self::When(condition, actions) => {
                [condition].into_iter().chain(actions.iter().flat_map(Self::expressions)).collect()
            }
        }
    }
}

impl Routine {
    /// Every expression, at any depth.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        self.actions.iter().flat_map(Action::expressions).flat_map(Expr::nodes)
    }

    /// Whether some rows may not come out.
    pub fn filters(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Keep(_)))
    }

    /// The input that `output` is, if the routine can hand it on untouched.
    pub fn passes(&self, output: &Column) -> Option<usize> {
        self.inputs.iter().position(|input| input == output).filter(|_| !self.filters())
    }
}
