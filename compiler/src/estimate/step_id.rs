//! What makes a step of tomorrow's plan the same as one of today's, whatever order the steps are in.

use crate::expr::{Column, Expr};
use crate::logical::{Body, Join, Operator, Ordered, Pipeline, Program, Scan, Step};
use mrql_runtime::partition::hash;
use serde::{Deserialize, Serialize};

/// The number under which a step's rows are counted. Columns have the same ids in every run of one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepId(pub u64);

impl StepId {
    fn new<'c>(what: &str, columns: impl IntoIterator<Item = &'c Column>) -> Self {
        let mut ids: Vec<u32> = columns.into_iter().map(|column| column.id).collect();
        ids.sort_unstable();
        Self(hash(format!("{what} {ids:?}").as_bytes()))
    }

    /// Reading a source. Its input is counted in bytes.
    pub fn of_scan(scan: &Scan) -> Self {
        Self::new("scan", [&scan.position])
    }

    /// A filter. With other constants it is another one, since it may keep other rows.
    pub fn of_filter(condition: &Expr) -> Self {
        Self::new(&condition.to_string(), condition.columns())
    }

    /// A step whose number of rows depends on the data.
    pub fn of_step(step: &Step) -> Option<Self> {
        match step {
            Step::Filter(condition) => Some(Self::of_filter(condition)),
            Step::Derive(..) | Step::Stack { .. } => None,
            Step::Thin { mark, .. } => Some(Self::new("thin", [mark])),
            Step::Explode { element, .. } | Step::Repeat { index: element, .. } => {
                Some(Self::new("explode", [element]))
            }
        }
    }

    /// A join on these keys of both sides, whichever side is which.
    pub fn of_join<'c>(keys: impl IntoIterator<Item = &'c Column>) -> Self {
        Self::new("join", keys)
    }

    /// An operator that may change the number of rows, and has one input or is a join.
    pub fn of_operator(operator: &Operator) -> Option<Self> {
        match operator {
            Operator::Step(step) => Self::of_step(step),
            Operator::Aggregation(aggregation) => Some(Self::new("aggregate", &aggregation.keys)),
            Operator::Ordered(Ordered {
                keys,
                body: Body::Take(rows),
                ..
            }) => Some(Self::new(&format!("take {rows}"), keys)),
            Operator::Join(join) => Some(Self::of_keys(join)),
            Operator::Ordered(_) | Operator::Union(_) => None,
        }
    }

    /// The table that this join makes of one `side`. Its rows go in, and its distinct keys come out.
    pub fn of_table(self, side: Self) -> Self {
        Self(self.0.rotate_left(1) ^ side.0)
    }

    /// The look-up of the windows of `ordered`, and the table for that.
    pub fn of_look_up(ordered: &Ordered) -> Self {
        Self::new(
            "look up",
            ordered.windows().iter().map(|window| &window.output),
        )
    }

    /// Whether rows arrive in the order of this `key`.
    pub fn of_arrival(key: &Column) -> Self {
        Self::new("arrival", [key])
    }

    /// The same as [`of_join`](Self::of_join).
    pub fn of_keys(join: &Join) -> Self {
        Self::of_join(join.left_keys.iter().chain(&join.right_keys))
    }

    /// One side of a join, by the scans that feed it. The id of two joined sides is the wrapping sum of theirs.
    pub fn of_side(pipeline: &Pipeline) -> Self {
        let branches = pipeline
            .operators
            .iter()
            .filter_map(Operator::branch)
            .map(|branch| Self::of_side(branch).0);
        Self(branches.fold(Self::of_scan(&pipeline.scan).0, u64::wrapping_add))
    }
}

/// The number under which the counts of a checked program are kept. Its constants and paths are no part of it.
pub fn query_id(program: &mut Program) -> u64 {
    let mut parts = String::new();
    program.each_pipeline(|pipeline| {
        let fields = pipeline.scan.fields.iter().map(|(column, _)| column);
        parts.extend(fields.map(|column| format!("{} {};", column.id, column.name)));
        for operator in &pipeline.operators {
            parts += &match operator {
                Operator::Step(Step::Filter(value) | Step::Derive(_, value)) => {
                    StepId::new("step", value.columns()).0.to_string()
                }
                Operator::Aggregation(aggregation) => aggregation.identity.shape.clone(),
                Operator::Ordered(ordered) => ordered.identity.shape.clone(),
                Operator::Join(join) => join.identity.shape.clone(),
                Operator::Step(_) | Operator::Union(_) => ";".to_owned(),
            };
        }
    });
    hash(parts.as_bytes())
}
