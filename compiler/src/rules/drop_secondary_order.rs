//! Stops ordering a group's rows when no aggregate depends on their order.

use super::RuleContext;
use crate::logical::{Aggregate, Operator, Program};

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    program.each_pipeline(|pipeline| {
        for operator in &mut pipeline.operators {
            if let Operator::Aggregation(aggregation) = operator
                && !aggregation.aggregates.iter().any(Aggregate::needs_order)
            {
                aggregation.order.clear();
            }
        }
    });
}
