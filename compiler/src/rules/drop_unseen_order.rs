//! Stops ordering the rows of a window as far as neither its functions nor what follows can tell.

use super::{Placement, RuleContext};
use crate::logical::{Operator, Ordered, Program, Strategy, Window, WindowFunction};

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    // A hot key is cut at values of its order, so where balance counts most, ties stay broken.
    let may_tie = context.tuning.reducers.is_none() && context.placement != Placement::Cluster;
    program.each_pipeline(|pipeline| {
        let mut is_seen = true;
        for operator in pipeline.operators.iter_mut().rev() {
            match operator {
                Operator::Ordered(ordered) => {
                    let needs = ordered.windows().iter();
                    let needs = needs.map(|window| needed_keys(window, ordered, may_tie));
                    if let Some(needed) = needs.max().filter(|_| !is_seen) {
                        ordered.order.truncate(needed);
                    }
                    is_seen = ordered.needs_no_shuffle;
                }
                Operator::Aggregation(_) => is_seen = false,
                Operator::Join(join) => is_seen &= join.strategy == Strategy::Hash,
                Operator::Step(_) | Operator::Union(_) => {}
            }
        }
    });
}

/// How many keys of the order of `ordered` the values of `window` depend on.
fn needed_keys(window: &Window, ordered: &Ordered, may_tie: bool) -> usize {
    match &window.function {
        WindowFunction::Whole(aggregate) if !aggregate.needs_order() => 0,
        WindowFunction::Rank(ties) | WindowFunction::DenseRank(ties) if may_tie => {
            let last = ordered
                .order
                .iter()
                .rposition(|key| ties.contains(&key.column));
            last.map_or(0, |last| last + 1)
        }
        _ => ordered.order.len(),
    }
}
