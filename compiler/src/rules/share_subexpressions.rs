//! Makes a call once, where neighbouring steps repeat it.

use super::RuleContext;
use crate::expr::{ColumnMaker, Expr};
use crate::logical::{Operator, Program, Step};

/// So many calls are compared with all others, which bounds the time for a huge query.
const MOST_CANDIDATES: usize = 512;

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    let (mut maker, mut allowance) = (std::mem::take(&mut program.maker), MOST_CANDIDATES);
    program.each_pipeline(|pipeline| {
        let mut at = 0;
        while at < pipeline.operators.len() {
            match share(&mut pipeline.operators[at..], &mut maker, &mut allowance) {
                Some(derive) => pipeline.operators.insert(at, Operator::Step(derive)),
                None => at += 1,
            }
        }
    });
    program.maker = maker;
}

/// If the first operator makes a call that it or the next steps repeat, has them all read a column, and gives its step.
fn share(
    operators: &mut [Operator],
    maker: &mut ColumnMaker,
    allowance: &mut usize,
) -> Option<Step> {
    let derived = if let Operator::Step(Step::Derive(column, _)) = &operators[0] {
        Some(column.clone())
    } else {
        None
    };
    let mut values: Vec<&mut Expr> = operators
        .iter_mut()
        .map_while(Operator::expression_mut)
        .collect();
    let is_repeated = |call: &&Expr| {
        values
            .iter()
            .flat_map(|value| value.nodes())
            .filter(|node| node == call)
            .nth(1)
            .is_some()
    };
    let candidates = values.first()?.certain_calls().into_iter().take(*allowance);
    let call = candidates
        .inspect(|_| *allowance -= 1)
        .find(is_repeated)?
        .clone();
    let own = derived.filter(|_| *values[0] == call);
    let column = own
        .clone()
        .unwrap_or_else(|| maker.make(&call.to_string(), call.ty.clone()));
    for value in &mut values[usize::from(own.is_some())..] {
        value.rewrite(&mut |node| {
            if *node == call {
                *node = column.expr();
            }
        });
    }
    own.is_none().then_some(Step::Derive(column, call))
}
