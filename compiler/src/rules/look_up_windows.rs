//! Computes windows over whole groups that need no order as an aggregate and a look-up, so that no row is shuffled.

use super::{Placement, RuleContext};
use crate::estimate::StepId;
use crate::expr::Expr;
use crate::logical::{Operator, Program, Step};
use mrql_values::Type;

/// With smaller groups, a table of their results costs more than the shuffle.
const LEAST_ROWS_PER_GROUP: f64 = 8.0;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    // Whoever counts reducers wants the work spread over them. And if the table overflows, a pipe cannot be read again.
    let has_pipe = context.schemas.sources.iter().any(|it| it.bytes.is_none());
    if context.placement != Placement::Local || context.tuning.reducers.is_some() || has_pipe {
        return;
    }
    let mut maker = std::mem::take(&mut program.maker);
    program.each_pipeline(|pipeline| {
        let mut rows = context.estimator.scan(&pipeline.scan);
        for mut operator in std::mem::take(&mut pipeline.operators) {
            // A look-up knows a null in only one key.
            if let Operator::Ordered(ordered) = &mut operator
                && let Some(aggregation) = ordered.as_aggregation().filter(|it| it.keys.len() <= 1)
            {
                let outputs = ordered.windows().iter().map(|window| &window.output);
                let groups =
                    (context.estimator).operator(&Operator::Aggregation(aggregation), rows);
                let bytes = groups.table_bytes(ordered.keys.iter().chain(outputs));
                ordered.needs_no_shuffle = groups.rows * LEAST_ROWS_PER_GROUP <= rows.rows
                    && context.fits(StepId::of_look_up(ordered), bytes);
                if ordered.needs_no_shuffle && ordered.keys.is_empty() {
                    let key = ordered.keys.push_mut(maker.make("all_rows", Type::Int));
                    let constant = Step::Derive(key.clone(), Expr::int(0));
                    pipeline.operators.push(Operator::Step(constant));
                }
            }
            rows = context.estimator.operator(&operator, rows);
            pipeline.operators.push(operator);
        }
    });
    program.maker = maker;
}
