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
    let point = match beyond {
        Gap::Whole(_) => time.expr().retype(Type::Int),
        Gap::Float(_) => time.expr(),
    };
    let mut states = States::new(maker);
    let new_start = |_| states.slot("start", &point.ty, Constant::Null);
    let starts = Vec::from_iter(conditions.iter().map(new_start));
    let advance = |step: usize| {
        let (start, may_advance) = match step.checked_sub(1).map(|it| starts[it].get()) {
            Some(start) => (start.clone(), is_near(start, point.clone(), beyond)),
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

/// Whether `later` is less than `beyond` after `start`, with no overflow. It is not true if either is null.
fn is_near(start: Expr, later: Expr, beyond: Gap) -> Expr {
    let is_less = |left: Expr, right| left.test(Op::Compare(Comparison::Less), right);
    match beyond {
        Gap::Whole(beyond) => {
            let reaches_all = is_less(Expr::int(i64::MAX - beyond), start.clone());
            let end = Expr::apply(Op::WrappingAdd, [start, Expr::int(beyond)], Type::Int);
            reaches_all.choose(later.clone().presence_test(), is_less(later, end))
        }
        Gap::Float(beyond) => {
            let is_same = later
                .clone()
                .test(Op::Compare(Comparison::Equal), start.clone());
            let span = later.calculate(Arithmetic::Subtract, start);
            is_same.test(Op::Or, is_less(span, Expr::float(beyond)))
        }
    }
}
