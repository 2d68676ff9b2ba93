//! Aggregates and window functions.

use crate::expr::{Action, Column, Expr, State};
use mrql_values::key::float_order;
use mrql_values::{Type, Value};
use serde::{Deserialize, Serialize};

/// An aggregate as states, a step, a merge and a result: a user's `reducer`, or a simple built-in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompiledAggregate {
    /// What a group keeps.
    pub states: Vec<State>,
    /// What each row does to them.
    pub step: Vec<Action>,
    /// Present if the order of rows does not matter.
    pub merge: Option<Merge>,
    /// The aggregate, from the states.
    pub result: Expr,
}

/// How two groups' states become one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    /// The other group's states, one for each of this group's.
    pub other: Vec<Column>,
    /// What they do to this group's.
    pub actions: Vec<Action>,
}

/// A distance between two times, or two numbers of one type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Gap {
    Whole(i64),
    Float(f64),
}

impl Gap {
    /// A value that is not null, as an integer of the same order.
    #[inline]
    pub fn point(self, value: Value<'_>) -> i64 {
        if let Self::Float(_) = self { float_order(value.as_int()) } else { value.as_int() }
    }

    /// Whether the [`point`](Self::point) `later` is at least this far after `earlier`.
    #[inline]
    pub fn separates(self, earlier: i64, later: i64) -> bool {
        let float = |point| f64::from_bits(float_order(point) as u64);
        match self {
            Self::Whole(gap) => later.saturating_sub(earlier) >= gap,
            Self::Float(gap) => float(later) - float(earlier) >= gap,
        }
    }
}

/// How an aggregate is computed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum AggregateFunction {
    Compiled(CompiledAggregate),
    /// Of one argument without its nulls, or of the combinations of several.
    CountDistinct,
    /// The first argument is the time, the others the visitor.
    Sessions {
        gap: Gap,
    },
    Quantile(f64),
    ApproxDistinct,
    ApproxQuantile(f64),
    Collect,
}

/// One aggregate of a group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregate {
    /// The column that it makes.
    pub output: Column,
    /// The call as it was written.
    pub text: String,
    /// How it is computed.
    pub function: AggregateFunction,
    /// The columns that it reads.
    pub arguments: Vec<Column>,
}

impl Aggregate {
    /// Whether it must get its rows in the group's order.
    pub fn needs_order(&self) -> bool {
        matches!(
            &self.function,
            AggregateFunction::Collect | AggregateFunction::Compiled(CompiledAggregate { merge: None, .. })
        )
    }

    /// Whether its state is small, and the states of two stretches of rows can be merged.
    pub fn merges_cheaply(&self) -> bool {
        matches!(
            &self.function,
            AggregateFunction::ApproxDistinct
                | AggregateFunction::ApproxQuantile(_)
                | AggregateFunction::Compiled(CompiledAggregate { merge: Some(_), .. })
        )
    }

    /// If it is a count that adds up over rows with different values of some columns, those.
    pub fn adds_up_by(&self) -> Option<&[Column]> {
        match self.function {
            AggregateFunction::CountDistinct => Some(&self.arguments),
            AggregateFunction::Sessions { .. } => Some(&self.arguments[1..]),
            _ => None,
        }
    }
}

/// One column computed along a group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The column that it makes.
    pub output: Column,
    /// The call as it was written.
    pub text: String,
    /// What it computes.
    pub function: WindowFunction,
}

/// The kinds of [`Window`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum WindowFunction {
    RowNumber,
    /// Rows tie where these columns are equal.
    Rank(Vec<Column>),
    Lag {
        value: Column,
        rows: usize,
    },
    Lead {
        value: Column,
        rows: usize,
    },
    SessionNumber {
        time: Column,
        gap: Gap,
    },
    Running(Aggregate),
    Trailing {
        aggregate: Aggregate,
        time: Column,
        width: Gap,
    },
    /// The aggregate of the whole group.
    Whole(Aggregate),
}

impl WindowFunction {
    /// The type of its column.
    pub fn ty(&self) -> Type {
        match self {
            Self::Lag { value, .. } | Self::Lead { value, .. } => value.ty.clone(),
            _ => self.aggregate().map_or(Type::Int, |aggregate| aggregate.output.ty.clone()),
        }
    }

    /// Its aggregate, if it has one.
    pub fn aggregate(&self) -> Option<&Aggregate> {
        match self {
            Self::Running(aggregate) | Self::Trailing { aggregate, .. } | Self::Whole(aggregate) => Some(aggregate),
            _ => None,
        }
    }

    /// The columns that it reads: its aggregate's arguments, then its own.
    pub fn arguments(&self) -> Vec<Column> {
        let own = match self {
            Self::Rank(ties) => ties.as_slice(),
            Self::Lag { value, .. } | Self::Lead { value, .. } => std::slice::from_ref(value),
            Self::SessionNumber { time, .. } | Self::Trailing { time, .. } => std::slice::from_ref(time),
            Self::RowNumber | Self::Running(_) | Self::Whole(_) => &[],
        };
        self.aggregate().iter().flat_map(|aggregate| &aggregate.arguments).chain(own).cloned().collect()
    }
}
