//! Makes a join a hash join in the map if its other side fits its share of the budget, and a shuffle if not.

use super::context::{Placement, RuleContext, join_table_limit};
use crate::estimate::StepId;
use crate::logical::{Operator, Program, Strategy};
use crate::syntax::JoinKind;

/// The tables of one map may together take so many times what one may.
const TABLES_PER_MAP: f64 = 2.0;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    let room_of_a_map = TABLES_PER_MAP * join_table_limit(context.tuning) as f64;
    program.each_pipeline_with_needs(|pipeline, needs| {
        let mut room = room_of_a_map;
        for (operator, needed) in pipeline.operators.iter_mut().zip(needs) {
            let Operator::Join(join) = operator else {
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
