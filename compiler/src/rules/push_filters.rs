//! Moves each condition as near to its source as it can go.

use super::RuleContext;
use crate::expr::{Column, Expr};
use crate::logical::{Body, Operator, Program, Step};
use crate::syntax::JoinKind;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    // A pipeline is visited before those that it joins, so what it hands them moves on from there.
    program.each_pipeline(|pipeline| {
        for operator in std::mem::take(&mut pipeline.operators) {
            match operator {
                Operator::Step(Step::Filter(condition)) => {
                    condition
                        .conjuncts()
                        .into_iter()
                        .for_each(|it| place(it.clone(), &mut pipeline.operators, context));
                }
                other => pipeline.operators.push(other),
            }
        }
    });
}

fn filter(condition: Expr) -> Operator {
    Operator::Step(Step::Filter(condition))
}

/// Adds `condition` after `operators`, or before as many of them as will have it.
fn place(condition: Expr, operators: &mut Vec<Operator>, context: &RuleContext<'_>) {
    // Before an operator that drops rows, a condition sees rows that it would not have seen.
    let is_harmless = context.library.is_quiet(&condition);
    let reads_only = |keys: &[Column]| {
        !keys.is_empty() && condition.columns().all(|column| keys.contains(column))
    };
    let mut at = operators.len();
    for (before, operator) in operators.iter_mut().enumerate().rev() {
        let made = operator.made();
        let is_independent = condition.columns().all(|column| !made.contains(column));
        let passes = match operator {
            Operator::Step(Step::Derive(..)) => is_independent,
            Operator::Step(Step::Thin { .. }) => false,
            Operator::Step(_) => is_independent && is_harmless,
            Operator::Aggregation(aggregation) => reads_only(&aggregation.keys),
            Operator::Ordered(ordered) if ordered.body == Body::Take(0) => false,
            Operator::Ordered(ordered) => ordered.body == Body::Rows || reads_only(&ordered.keys),
            Operator::Join(join) => {
                let is_of_right =
                    !is_independent && condition.columns().all(|column| made.contains(column));
                if join.kind == JoinKind::Inner && !join.is_nearest() && is_harmless && is_of_right
                {
                    return join.right.operators.push(filter(condition));
                }
                is_independent && is_harmless && join.kind != JoinKind::Full
            }
            Operator::Union(union) => {
                union.other.operators.push(filter(condition.clone()));
                true
            }
        };
        if !passes {
            break;
        }
        // Conditions that end up together keep the order that they were written in.
        if !matches!(operator, Operator::Step(Step::Filter(_))) {
            at = before;
        }
    }
    operators.insert(at, filter(condition));
}
