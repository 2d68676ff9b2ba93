//! `funnel`, in one pass over rows in the order of their time.
//!
//! For each step it keeps the latest start of a chain of rows that has got that far. No earlier start can get further.

use super::states::States;
use crate::expr::{Action, Arithmetic, Column, ColumnMaker, Comparison, Expr, Op};
use crate::logical::{CompiledAggregate, Gap};
use mrql_values::{Constant, Type};

/// How many of `conditions` a chain of rows fits, whose `time` spans less than `beyond`.
pub fn funnel(
    maker: &mut ColumnMaker,
    time: &Column,
    beyond: Gap,
    conditions: &[Column],
) -> CompiledAggregate {
    let (point, beyond) = match beyond {
        Gap::Whole(beyond) => (time.expr().retype(Type::Int), Expr::int(beyond)),
        Gap::Float(beyond) => (time.expr(), Expr::float(beyond)),
    };
    let mut states = States::new(maker);
    let new_start = |_| states.slot("start", &point.ty, Constant::Null);
    let starts = Vec::from_iter(conditions.iter().map(new_start));
    let advance = |step: usize| {
        let (start, may_advance) = match step.checked_sub(1).map(|it| starts[it].get()) {
            Some(start) => {
                let span = point.clone().calculate(Arithmetic::Subtract, start.clone());
                let is_near = span.test(Op::Compare(Comparison::Less), beyond.clone());
                (start, is_near)
            }
            None => (point.clone(), point.clone().presence_test()),
        };
        let advances = conditions[step].expr().test(Op::And, may_advance);
        Action::When(advances, vec![starts[step].set(start)])
    };
    // The last step comes first, so that no row takes two steps of one chain.
    let step = (0..conditions.len()).rev().map(advance).collect();
    let reached = starts.iter().map(|start| {
        let is_reached = start.get().presence_test();
        is_reached.choose(Expr::int(1), Expr::int(0))
    });
    let depth = reached.reduce(|sum, one| sum.calculate(Arithmetic::Add, one));
    CompiledAggregate {
        merge: None,
        ..states.finish(step, Vec::new(), depth.expect("there is a condition"))
    }
}
