//! Aggregates and window functions.

use crate::expr::{Action, Column, ColumnMaker, Expr, Op, State};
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

impl CompiledAggregate {
    /// Whether its only state is the number of rows, as that of `count()` is.
    pub fn counts_rows(&self) -> bool {
        matches!((&self.states[..], &self.step[..]), ([_], [Action::Set(state, next)])
            if *next == Expr::apply(Op::WrappingAdd, [state.expr(), Expr::int(1)], Type::Int))
    }

    /// Its result from the states of `other`, if those always hold what its own do, as with `sum(x)` and `avg(x)`.
    pub fn result_from(&self, other: &Self) -> Option<Expr> {
        let others = self
            .merge
            .iter()
            .zip(&other.merge)
            .flat_map(|(own, other)| own.other.iter().zip(&other.other));
        let states = self
            .states
            .iter()
            .zip(&other.states)
            .map(|(own, other)| (&own.column, &other.column));
        let names: Vec<_> = states
            .chain(others)
            .filter(|(own, other)| own.ty == other.ty)
            .collect();
        let renamed = self.renamed(&names);
        (renamed.states == other.states
            && renamed.step == other.step
            && renamed.merge == other.merge)
            .then_some(renamed.result)
    }

    /// If it can merge: for each of its states a column and the aggregate that gives it, and the aggregate that makes
    /// its result from rows of those columns.
    pub fn in_two_steps(&self, maker: &mut ColumnMaker) -> Option<(Vec<(Column, Self)>, Self)> {
        let mut fresh = |aggregate: &Self| {
            let own = aggregate.states.iter().map(|state| &state.column);
            let all = own.chain(aggregate.merge.iter().flat_map(|merge| &merge.other));
            let names: Vec<_> = all
                .map(|it| (it.clone(), maker.make(&it.name, it.ty.clone())))
                .collect();
            aggregate.renamed(
                &names
                    .iter()
                    .map(|(old, new)| (old, new))
                    .collect::<Vec<_>>(),
            )
        };
        // Here the states of the other group are the columns of a row, so `merge` needs others.
        let Merge {
            other: columns,
            actions,
        } = self.merge.clone()?;
        let own = |at: usize| {
            let copy = fresh(self);
            (
                columns[at].clone(),
                Self {
                    result: copy.states[at].column.expr(),
                    ..copy
                },
            )
        };
        let states = (0..self.states.len()).map(own).collect();
        let others: Vec<_> = columns
            .iter()
            .map(|it| maker.make(&it.name, it.ty.clone()))
            .collect();
        Some((
            states,
            Self {
                step: actions,
                ..self.renamed(&columns.iter().zip(&others).collect::<Vec<_>>())
            },
        ))
    }

    /// The same with the second of each pair of columns in place of the first.
    fn renamed(&self, names: &[(&Column, &Column)]) -> Self {
        let mut renamed = self.clone();
        let mut rename = |column: &mut Column| {
            if let Some((_, other)) = names.iter().find(|(own, _)| *own == column) {
                *column = (*other).clone();
            }
        };
        renamed
            .states
            .iter_mut()
            .for_each(|state| rename(&mut state.column));
        renamed
            .step
            .iter_mut()
            .for_each(|action| action.each_column(&mut rename));
        if let Some(merge) = &mut renamed.merge {
            merge.other.iter_mut().for_each(&mut rename);
            merge
                .actions
                .iter_mut()
                .for_each(|action| action.each_column(&mut rename));
        }
        renamed.result.each_column(&mut rename);
        renamed
    }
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
        if let Self::Float(_) = self {
            float_order(value.as_int())
        } else {
            value.as_int()
        }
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
    /// The median absolute deviation.
    Mad,
    Mode,
    /// So many of the most frequent values.
    Top(usize),
    Collect,
    CollectDistinct,
    /// The library has its state. Its columns are all the arguments of `call`.
    Library {
        call: Expr,
        /// The exact aggregate that it approximates, which takes its place in `running` and `trailing`.
        exact: Option<Box<AggregateFunction>>,
    },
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
            AggregateFunction::Collect
                | AggregateFunction::Compiled(CompiledAggregate { merge: None, .. })
        )
    }

    /// Whether its state is small, and the states of two stretches of rows can be merged.
    pub fn merges_cheaply(&self) -> bool {
        matches!(
            &self.function,
            AggregateFunction::Library { .. }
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
    /// The same, for a `sample` of so many rows. The rows that this cannot take may be dropped.
    SampledRow(u64),
    /// Rows tie where these columns are equal.
    Rank(Vec<Column>),
    DenseRank(Vec<Column>),
    Lag {
        value: Column,
        rows: usize,
    },
    /// The `value` in the last earlier row whose `time` is this row's `target`.
    LagByTime {
        value: Column,
        time: Column,
        target: Column,
        /// No row from this one on has a target before this.
        horizon: Column,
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
    /// The aggregate of the last so many rows.
    TrailingRows {
        aggregate: Aggregate,
        rows: usize,
    },
    /// The aggregate of the whole group.
    Whole(Aggregate),
}

impl WindowFunction {
    /// The type of its column.
    pub fn ty(&self) -> Type {
        self.source().map_or(Type::Int, |source| source.ty.clone())
    }

    /// The column whose values it gives, unless it numbers the rows.
    pub fn source(&self) -> Option<&Column> {
        match self {
            Self::Lag { value, .. } | Self::LagByTime { value, .. } | Self::Lead { value, .. } => {
                Some(value)
            }
            _ => self.aggregate().map(|aggregate| &aggregate.output),
        }
    }

    /// Its aggregate, if it has one.
    pub fn aggregate(&self) -> Option<&Aggregate> {
        match self {
            Self::Running(aggregate)
            | Self::Trailing { aggregate, .. }
            | Self::TrailingRows { aggregate, .. }
            | Self::Whole(aggregate) => Some(aggregate),
            _ => None,
        }
    }

    /// The columns that it reads: its aggregate's arguments, then its own.
    pub fn arguments(&self) -> Vec<Column> {
        let own = match self {
            Self::Rank(ties) | Self::DenseRank(ties) => ties.as_slice(),
            Self::LagByTime {
                value,
                time,
                target,
                horizon,
            } => &[value, time, target, horizon].map(Column::clone),
            Self::Lag { value, .. } | Self::Lead { value, .. } => std::slice::from_ref(value),
            Self::SessionNumber { time, .. } | Self::Trailing { time, .. } => {
                std::slice::from_ref(time)
            }
            Self::RowNumber
            | Self::SampledRow(_)
            | Self::Running(_)
            | Self::TrailingRows { .. }
            | Self::Whole(_) => &[],
        };
        self.aggregate()
            .iter()
            .flat_map(|aggregate| &aggregate.arguments)
            .chain(own)
            .cloned()
            .collect()
    }
}
