//! Puts a run of inner joins in the cheapest order, and chooses which side of each is built into a table.

mod graph;
mod search;

use super::RuleContext;
use crate::expr::Columns;
use crate::logical::{Operator, Pipeline, Program, Step};
use crate::syntax::JoinKind;
use graph::JoinGraph;

/// The search tries 3^n pairs of sets. A longer run of joins is ordered in stretches.
const MOST_RELATIONS: usize = 8;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    if context.tuning.keeps_plan {
        return;
    }
    program.each_pipeline_with_needs(|pipeline, needs| {
        let mut rest: Vec<(Operator, Columns)> =
            std::mem::take(&mut pipeline.operators).into_iter().zip(needs).collect();
        while let Some(first) = rest.iter().position(|(operator, _)| is_inner_join(operator)) {
            pipeline.operators.extend(rest.drain(..first).map(|(operator, _)| operator));
            let length = run_length(&rest, context);
            let (run, needs): (Vec<_>, Vec<_>) = rest.drain(..length).unzip();
            reorder(pipeline, run, &needs[length - 1], context);
        }
        pipeline.operators.extend(rest.into_iter().map(|(operator, _)| operator));
    });
}

fn is_inner_join(operator: &Operator) -> bool {
    matches!(operator, Operator::Join(join) if join.kind == JoinKind::Inner)
}

/// How many of `operators` are inner joins, or steps between them that may just as well see other rows.
fn run_length(operators: &[(Operator, Columns)], context: &RuleContext<'_>) -> usize {
    let may_move = |operator: &&Operator| match operator {
        Operator::Step(Step::Filter(value) | Step::Derive(_, value)) => context.library.is_quiet(value),
        other => is_inner_join(other),
    };
    let movable = operators.iter().map(|(operator, _)| operator).take_while(may_move);
    let joins = (1..).zip(movable).filter(|(_, operator)| is_inner_join(operator));
    joins.take(MOST_RELATIONS - 1).last().map_or(0, |(length, _)| length)
}

/// Extends `pipeline` by `run`, or by something cheaper that gives the same rows with the columns `needed`.
fn reorder(pipeline: &mut Pipeline, run: Vec<Operator>, needed: &Columns, context: &RuleContext<'_>) {
    let graph = JoinGraph::new(pipeline, &run, needed, context);
    match search::better_order(&graph, context) {
        Some(trees) => *pipeline = graph.pipeline(&trees),
        None => pipeline.operators.extend(run),
    }
}
