//! Makes a join a hash join in the map if its other side fits its share of the budget, and is worth a table.
//! Any other is a shuffle.

use super::context::{Placement, RuleContext, join_table_limit};
use super::order_joins::may_not_end;
use crate::estimate::StepId;
use crate::logical::{Operator, Pipeline, Program, Step, Strategy};
use crate::syntax::JoinKind;

/// The tables of one map may together take so many times what one may.
const TABLES_PER_MAP: f64 = 2.0;
/// A right side of over so many rows, and so many times those of the left, is not worth a table. In a shuffle the left
/// side goes first, and its keys drop most of the other's rows.
const MANY_ROWS: f64 = 250_000.0;
const LOPSIDED_RATIO: f64 = 16.0;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    let room_of_a_map = TABLES_PER_MAP * join_table_limit(context.tuning) as f64;
    program.each_pipeline_with_needs(|pipeline, needs| {
        let mut room = room_of_a_map;
        for (at, needed) in needs.into_iter().enumerate() {
            if is_lopsided(pipeline, at, context) {
                continue;
            }
            let Operator::Join(join) = &mut pipeline.operators[at] else {
                continue;
            };
            // The table of a full join notes which keys have had a match, so one run of one process must see all rows.
            let can_note = context.placement == Placement::Local && join.matching.is_none();
            if join.kind == JoinKind::Full && !can_note {
                continue;
            }
            if join.is_nearest() && context.tuning.reducers.is_some() {
                // Whoever counts reducers wants the work spread over them, and only the sort has any.
                continue;
            }
            let bytes = match join.strategy {
                // The stage that made the join knows its other side to be small.
                Strategy::Hash => 0.0,
                Strategy::Shuffle => {
                    join.right
                        .each(&mut |pipeline| context.estimator.sample(pipeline));
                    context
                        .estimator
                        .pipeline(&join.right)
                        .table_bytes(&join.needs_of_right(&needed))
                }
            };
            (join.strategy, room) =
                match bytes <= room && context.fits(StepId::of_side(&join.right), bytes) {
                    true => (Strategy::Hash, room - bytes),
                    false => (Strategy::Shuffle, room),
                };
        }
    });
}

/// Whether the operator `at` is a join whose sides cannot change places, and whose right side is far the larger.
fn is_lopsided(pipeline: &Pipeline, at: usize, context: &RuleContext<'_>) -> bool {
    let (Operator::Join(join), estimator) = (&pipeline.operators[at], context.estimator) else {
        return false;
    };
    let has_key_filter = join.strategy == Strategy::Shuffle
        && matches!(join.kind, JoinKind::Left | JoinKind::Semi | JoinKind::Anti)
        && join.matching.is_none()
        && context.placement == Placement::Local
        && context.tuning.reducers.is_none();
    let after = &pipeline.operators[at + 1..];
    // After a shuffle, an error could not name its line of the input.
    let may_fail = |operator: &Operator| matches!(operator, Operator::Step(Step::Filter(value) | Step::Derive(_, value)) if context.library.can_fail(value));
    let mut in_map = after
        .iter()
        .take_while(|it| matches!(it, Operator::Step(_) | Operator::Join(_)));
    if !has_key_filter || may_not_end(pipeline, after.iter(), context) || in_map.any(may_fail) {
        return false;
    }
    estimator.sample(&join.right);
    let right = estimator.pipeline(&join.right).rows;
    right > MANY_ROWS && {
        estimator.sample(pipeline);
        let before = pipeline.operators[..at].iter();
        let left = before.fold(estimator.scan(&pipeline.scan), |rows, it| {
            estimator.operator(it, rows)
        });
        right > LOPSIDED_RATIO * left.rows
    }
}
