//! Puts a run of inner joins in the cheapest order, and chooses which side of each is built into a table.

mod graph;
mod search;

use super::{Placement, RuleContext};
use crate::expr::Columns;
use crate::logical::{Body, Operator, Ordered, Pipeline, Program, SortKey, Step};
use crate::syntax::JoinKind;
use graph::JoinGraph;

/// The search tries 3^n pairs of sets. A longer run of joins is ordered in stretches.
const MOST_RELATIONS: usize = 8;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    if context.placement == Placement::Incremental {
        return;
    }
    program.each_pipeline_with_needs(|pipeline, needs| {
        let mut rest: Vec<(Operator, Columns)> = std::mem::take(&mut pipeline.operators)
            .into_iter()
            .zip(needs)
            .collect();
        while let Some(first) = rest
            .iter()
            .position(|(operator, _)| is_inner_join(operator))
        {
            pipeline
                .operators
                .extend(rest.drain(..first).map(|(operator, _)| operator));
            let length = run_length(&rest, context);
            let (run, needs): (Vec<_>, Vec<_>) = rest.drain(..length).unzip();
            let mut graph = JoinGraph::new(pipeline, &run, &needs[length - 1], context);
            graph.may_not_end = may_not_end(pipeline, rest.iter().map(|(it, _)| it), context);
            match search::better_order(&graph, context) {
                Some(trees) => *pipeline = graph.pipeline(&trees),
                None => pipeline.operators.extend(run),
            }
        }
        pipeline
            .operators
            .extend(rest.into_iter().map(|(operator, _)| operator));
    });
}

fn is_inner_join(operator: &Operator) -> bool {
    matches!(operator, Operator::Join(join) if join.kind == JoinKind::Inner && join.matching.is_none())
}

/// How many of `operators` are inner joins, or steps between them that may just as well see other rows.
fn run_length(operators: &[(Operator, Columns)], context: &RuleContext<'_>) -> usize {
    let may_move = |operator: &&Operator| match operator {
        Operator::Step(Step::Filter(value) | Step::Derive(_, value)) => {
            context.library.is_quiet(value)
        }
        other => is_inner_join(other),
    };
    let movable = operators
        .iter()
        .map(|(operator, _)| operator)
        .take_while(may_move);
    let joins = (1..)
        .zip(movable)
        .filter(|(_, operator)| is_inner_join(operator));
    joins
        .take(MOST_RELATIONS - 1)
        .last()
        .map_or(0, |(length, _)| length)
}

/// Whether the rows of `pipeline` come from a pipe, or the operators `after` it may not take them all.
pub(super) fn may_not_end<'o>(
    pipeline: &Pipeline,
    after: impl Iterator<Item = &'o Operator>,
    context: &RuleContext<'_>,
) -> bool {
    context.schemas.sources[pipeline.scan.source]
        .bytes
        .is_none()
        || is_limited(pipeline, after)
}

/// Whether `operators`, which follow `pipeline`, stop taking rows when they have enough. After a sort they cannot.
fn is_limited<'o>(pipeline: &Pipeline, mut operators: impl Iterator<Item = &'o Operator>) -> bool {
    let first = operators.find(|it| !matches!(it, Operator::Step(_) | Operator::Join(_)));
    let Some(Operator::Ordered(Ordered {
        keys,
        order,
        body: Body::Take(_),
        ..
    })) = first
    else {
        return false;
    };
    let is_sorted = |key: &SortKey| key.column != pipeline.scan.position && !is_union(pipeline);
    keys.is_empty() && !order.first().is_some_and(is_sorted)
}

fn is_union(pipeline: &Pipeline) -> bool {
    pipeline
        .operators
        .iter()
        .any(|operator| matches!(operator, Operator::Union(_)))
}
