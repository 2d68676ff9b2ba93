//! The operators of a pipeline, and the columns that each reads and makes.

use super::{Aggregate, JobIdentity, Matching, Pattern, Pipeline, SortKey, Window, WindowFunction};
use crate::expr::{Column, Columns, Expr};
use crate::syntax::JoinKind;
use serde::{Deserialize, Serialize};

/// One operator.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Operator {
    Step(Step),
    Aggregation(Aggregation),
    Ordered(Ordered),
    Join(Box<Join>),
    Union(Box<Union>),
}

/// An operator that needs no shuffle, and no row of another batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Step {
    Filter(Expr),
    Derive(Column, Expr),
    Explode {
        list: Column,
        element: Column,
        index: Column,
    },
    /// Gives a row `count` times, which `index` numbers from 0.
    Repeat {
        count: Column,
        index: Column,
    },
    /// Gives a row once for each of `columns`, with its `value` and its `place` among them. The rows come in no order.
    Stack {
        columns: Vec<Column>,
        value: Column,
        place: Column,
    },
    /// May drop any row that has no row with a `mark` among the so many `rows` before and after it, nor one itself.
    ///
    /// So the same rows are near a mark after it as before it. The rows of each batch must be neighbours.
    Thin {
        mark: Column,
        rows: usize,
    },
}

/// One row for each group: its keys and aggregates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregation {
    /// With none, there is one row even for no input.
    pub keys: Vec<Column>,
    /// The order in which a group's rows must come; empty if any will do.
    pub order: Vec<SortKey>,
    /// What is computed.
    pub aggregates: Vec<Aggregate>,
    /// Which recurring job it is.
    pub identity: JobIdentity,
}

/// Puts the rows in order, group after group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ordered {
    /// With none, all rows are one group.
    pub keys: Vec<Column>,
    /// The order within a group. No two rows tie in it.
    pub order: Vec<SortKey>,
    /// What is done along each group.
    pub body: Body,
    /// Whether it is a `limit` or a `sample` of rows that already come in this order, or windows that are looked up.
    pub needs_no_shuffle: bool,
    /// Which recurring job it is.
    pub identity: JobIdentity,
}

/// What is done along each group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Body {
    Rows,
    Take(u64),
    Window(Vec<Window>),
    /// One row for each match: its first, and the captures.
    Match(Pattern),
}

/// A join with another pipeline.
#[derive(Clone, Debug)]
pub struct Join {
    /// Which rows are kept.
    pub kind: JoinKind,
    /// What the query calls the other side.
    pub name: String,
    /// The other side.
    pub right: Pipeline,
    /// The keys of this side.
    pub left_keys: Vec<Column>,
    /// The keys of the other side, of the same types.
    pub right_keys: Vec<Column>,
    /// What it asks of a pair of rows besides equal keys.
    pub matching: Option<Matching>,
    /// The order of a row's matches; empty if nothing sees it.
    pub right_order: Vec<SortKey>,
    /// For a full join, a column that is the same in all left rows. So it is null in the right rows with no match.
    pub presence: Option<Column>,
    /// Where it happens.
    pub strategy: Strategy,
    /// Which recurring job it is.
    pub identity: JobIdentity,
}

/// Where a join happens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// In the map, against a table of the other side in memory.
    Hash,
    /// In the reduce.
    Shuffle,
}

/// These rows, then those of another pipeline. Both sides make the same columns.
#[derive(Clone, Debug)]
pub struct Union {
    /// The other side.
    pub other: Pipeline,
    /// The order of this side and of the other.
    pub side_orders: [Vec<SortKey>; 2],
    /// The order of the whole.
    pub order: Vec<SortKey>,
}

impl Step {
    /// Its expression.
    pub fn expression_mut(&mut self) -> Option<&mut Expr> {
        match self {
            Self::Filter(value) | Self::Derive(_, value) => Some(value),
            Self::Explode { .. } | Self::Repeat { .. } | Self::Stack { .. } | Self::Thin { .. } => {
                None
            }
        }
    }

    /// Turns the columns `needed` after this step into those needed before it.
    pub fn trace_back(&self, needed: &mut Columns) {
        match self {
            Self::Filter(condition) => needed.extend(condition.columns().cloned()),
            Self::Derive(column, value) => {
                needed.remove(column);
                needed.extend(value.columns().cloned());
            }
            Self::Explode {
                list,
                element,
                index,
            } => {
                needed.remove(element);
                needed.remove(index);
                needed.insert(list.clone());
            }
            Self::Repeat { count, index } => {
                needed.remove(index);
                needed.insert(count.clone());
            }
            Self::Stack {
                columns,
                value,
                place,
            } => {
                needed.remove(value);
                needed.remove(place);
                needed.extend(columns.iter().cloned());
            }
            Self::Thin { mark, .. } => drop(needed.insert(mark.clone())),
        }
    }
}

impl Body {
    /// The columns that it adds to the rows.
    pub fn made(&self) -> Vec<Column> {
        match self {
            Self::Rows | Self::Take(_) => Vec::new(),
            Self::Window(windows) => windows.iter().map(|it| it.output.clone()).collect(),
            Self::Match(pattern) => pattern.captures().map(|it| it.output.clone()).collect(),
        }
    }

    /// The columns that it reads, with repeats.
    pub fn arguments(&self) -> Vec<Column> {
        match self {
            Self::Rows | Self::Take(_) => Vec::new(),
            Self::Window(all) => all.iter().flat_map(|it| it.function.arguments()).collect(),
            Self::Match(pattern) => pattern.arguments(),
        }
    }
}

impl Ordered {
    /// The order of the rows that come out.
    pub fn total_order(&self) -> Vec<SortKey> {
        SortKey::chain(&[
            &self.keys.iter().map(SortKey::ascending).collect::<Vec<_>>(),
            &self.order,
        ])
    }

    /// If it numbers the rows for a `sample`: the column of the numbers, and the sample's size.
    pub fn sample(&self) -> Option<(&Column, u64)> {
        match self.windows() {
            [
                Window {
                    output,
                    function: WindowFunction::SampledRow(size),
                    ..
                },
            ] => Some((output, *size)),
            _ => None,
        }
    }

    /// The aggregation that gives the values of its windows, if all are of whole groups and it has no order.
    pub fn as_aggregation(&self) -> Option<Aggregation> {
        let aggregate = |window: &Window| match &window.function {
            WindowFunction::Whole(whole) => Some(Aggregate {
                output: window.output.clone(),
                ..whole.clone()
            }),
            _ => None,
        };
        let aggregates: Vec<_> = self
            .windows()
            .iter()
            .map(aggregate)
            .collect::<Option<_>>()?;
        (self.order.is_empty() && !aggregates.is_empty()).then(|| Aggregation {
            keys: self.keys.clone(),
            order: Vec::new(),
            aggregates,
            identity: self.identity.clone(),
        })
    }

    /// Its windows, if it has any.
    pub fn windows(&self) -> &[Window] {
        if let Body::Window(windows) = &self.body {
            windows
        } else {
            &[]
        }
    }
}

impl Join {
    /// Whether it is an as-of join.
    pub fn is_nearest(&self) -> bool {
        self.matching
            .as_ref()
            .is_some_and(|matching| matching.is_nearest)
    }

    /// Whether it can use neither an equality nor an index.
    pub fn tries_all_pairs(&self) -> bool {
        self.matching
            .as_ref()
            .is_some_and(Matching::tries_all_pairs)
    }

    /// The columns `needed` after this join, and those that its [`Matching`] reads.
    pub fn used(&self, needed: &Columns) -> Columns {
        needed
            .iter()
            .chain(self.matching.iter().flat_map(Matching::columns))
            .cloned()
            .collect()
    }

    /// Of the columns that are [used](Self::used), those that its other side brings.
    pub fn brought(&self, needed: &Columns) -> Columns {
        self.used(needed)
            .intersection(&self.right.made())
            .cloned()
            .collect()
    }

    /// All that its other side must provide, when `needed` are needed after it.
    pub fn needs_of_right(&self, needed: &Columns) -> Columns {
        let order = self.right_order.iter().map(|key| &key.column);
        self.brought(needed)
            .into_iter()
            .chain(self.right_keys.iter().chain(order).cloned())
            .collect()
    }
}

impl Operator {
    /// The other pipeline that it reads.
    pub fn branch(&self) -> Option<&Pipeline> {
        match self {
            Self::Join(join) => Some(&join.right),
            Self::Union(union) => Some(&union.other),
            _ => None,
        }
    }

    /// Its condition, if it is a filter.
    pub fn condition(&self) -> Option<&Expr> {
        if let Self::Step(Step::Filter(condition)) = self {
            Some(condition)
        } else {
            None
        }
    }

    /// Its expression, if it is a filter or a derive.
    pub fn expression(&self) -> Option<&Expr> {
        if let Self::Step(Step::Filter(value) | Step::Derive(_, value)) = self {
            Some(value)
        } else {
            None
        }
    }

    /// The other pipeline that it reads, to change it.
    pub fn branch_mut(&mut self) -> Option<&mut Pipeline> {
        match self {
            Self::Join(join) => Some(&mut join.right),
            Self::Union(union) => Some(&mut union.other),
            _ => None,
        }
    }

    /// Its expression.
    pub fn expression_mut(&mut self) -> Option<&mut Expr> {
        if let Self::Step(step) = self {
            step.expression_mut()
        } else {
            None
        }
    }

    /// The columns that it makes or brings in.
    pub fn made(&self) -> Columns {
        match self {
            Self::Step(Step::Filter(_) | Step::Thin { .. }) => Columns::new(),
            Self::Step(Step::Derive(column, _) | Step::Repeat { index: column, .. }) => {
                [column.clone()].into()
            }
            Self::Step(Step::Explode { element, index, .. }) => {
                [element.clone(), index.clone()].into()
            }
            Self::Step(Step::Stack { value, place, .. }) => [value.clone(), place.clone()].into(),
            Self::Aggregation(aggregation) => aggregation
                .aggregates
                .iter()
                .map(|it| it.output.clone())
                .collect(),
            Self::Ordered(ordered) => ordered.body.made().into_iter().collect(),
            Self::Join(join) => join.right.made(),
            Self::Union(union) => union.other.made(),
        }
    }

    /// Turns the columns `needed` after this operator into those needed from the operator before it.
    pub fn trace_back(&self, needed: &mut Columns) {
        let columns = |order: &[SortKey]| {
            order
                .iter()
                .map(|key| key.column.clone())
                .collect::<Vec<_>>()
        };
        match self {
            Self::Step(step) => step.trace_back(needed),
            Self::Aggregation(Aggregation {
                keys,
                order,
                aggregates,
                ..
            }) => {
                let arguments = aggregates.iter().flat_map(|aggregate| &aggregate.arguments);
                *needed = keys
                    .iter()
                    .chain(arguments)
                    .cloned()
                    .chain(columns(order))
                    .collect();
            }
            Self::Ordered(ordered) => {
                let made = self.made();
                needed.retain(|column| !made.contains(column));
                needed.extend(ordered.body.arguments());
                needed.extend(columns(&ordered.total_order()));
            }
            Self::Join(join) => {
                *needed = join
                    .used(needed)
                    .difference(&join.right.made())
                    .chain(&join.left_keys)
                    .cloned()
                    .collect();
            }
            Self::Union(_) => {}
        }
    }
}
