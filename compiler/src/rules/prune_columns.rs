//! Neither reads nor computes what no result depends on.

use super::RuleContext;
use crate::expr::Columns;
use crate::logical::{Body, Operator, Pipeline, Program, Step};

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    for result in &mut program.results {
        prune(
            &mut result.pipeline,
            result
                .columns
                .iter()
                .map(|(_, column)| column.clone())
                .collect(),
            &program.watched,
        );
    }
}

fn prune(pipeline: &mut Pipeline, mut needed: Columns, watched: &Columns) {
    let mut kept = Vec::new();
    for mut operator in std::mem::take(&mut pipeline.operators).into_iter().rev() {
        match &mut operator {
            Operator::Step(Step::Derive(column, _)) if !needed.contains(column) => continue,
            Operator::Step(_) => {}
            Operator::Aggregation(aggregation) => aggregation
                .aggregates
                .retain(|it| needed.contains(&it.output)),
            Operator::Ordered(ordered) => match &mut ordered.body {
                Body::Window(windows) => {
                    windows.retain(|window| needed.contains(&window.output));
                    if windows.is_empty() {
                        continue;
                    }
                }
                Body::Match(pattern) => pattern.prune(&needed),
                Body::Rows | Body::Take(_) => {}
            },
            Operator::Join(join) => {
                if !join.is_nearest()
                    && !join
                        .right_order
                        .iter()
                        .all(|key| needed.contains(&key.column))
                {
                    join.right_order.clear();
                }
                let needs = join.needs_of_right(&needed);
                operator.trace_back(&mut needed);
                operator
                    .branch_mut()
                    .into_iter()
                    .for_each(|right| prune(right, needs.clone(), watched));
                kept.push(operator);
                continue;
            }
            Operator::Union(union) => prune(&mut union.other, needed.clone(), watched),
        }
        operator.trace_back(&mut needed);
        kept.push(operator);
    }
    pipeline.operators.extend(kept.into_iter().rev());
    pipeline
        .scan
        .fields
        .retain(|(column, _)| needed.contains(column) || watched.contains(column));
}
