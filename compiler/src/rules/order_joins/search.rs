//! Finds the cheapest tree of joins, by dynamic programming over the sets of relations.

use super::graph::{JoinGraph, LeftSides, Set};
use crate::estimate::{Estimate, StepId};
use crate::rules::RuleContext;
use crate::syntax::JoinKind;

/// Costs, where looking one row up costs 1.
const BUILT_BYTE: f64 = 0.15;
const MATCH: f64 = 2.0;
const SHUFFLED_ROW: f64 = 25.0;
/// A match after a key's first is reached by a link, which misses the cache in a table of over so many rows.
const LINKED_MATCH: f64 = 12.0;
const MOST_CACHED_ROWS: f64 = 500_000.0;
/// The order written stays unless another saves this share of its cost and this much, so that plans are stable.
const LEAST_SHARE_SAVED: f64 = 0.1;
const LEAST_COST_SAVED: f64 = 20_000.0;

/// One way to join a set of relations.
#[derive(Clone, Copy)]
struct Tree {
    set: Set,
    /// The left side of its last join; nothing for a single relation.
    left: Set,
    side: StepId,
    estimate: Estimate,
    cost: f64,
    shuffles: bool,
}

/// How to join the relations, if there is a way that is clearly cheaper than the one written.
pub fn better_order(graph: &JoinGraph, context: &RuleContext<'_>) -> Option<LeftSides> {
    let mut best: Vec<Option<Tree>> = vec![None; graph.all() + 1];
    for (at, relation) in graph.relations.iter().enumerate() {
        let set = 1 << at;
        let estimate = graph.steps_of(set).fold(relation.estimate, |rows, step| {
            context.estimator.step(step, rows)
        });
        best[set] = Some(Tree {
            set,
            left: 0,
            side: relation.side,
            estimate,
            cost: 0.0,
            shuffles: false,
        });
    }
    let written = (1..graph.relations.len()).try_fold(best[1]?, |left, at| {
        join(left, best[1 << at]?, graph, context)
    })?;
    if graph.is_order_seen && graph.may_not_end && !written.shuffles {
        // Any other order needs a sort, which gives no row before it has all.
        return None;
    }
    for set in (1..=graph.all()).filter(|set| !set.is_power_of_two()) {
        let lefts = (1..set).filter(|left| left & !set == 0);
        let trees = lefts.filter_map(|left| join(best[left]?, best[set ^ left]?, graph, context));
        best[set] = trees.min_by(|one, other| one.cost.total_cmp(&other.cost));
    }
    let sort = if graph.is_order_seen {
        written.estimate.rows * SHUFFLED_ROW
    } else {
        0.0
    };
    let written_cost = written.cost + if written.shuffles { sort } else { 0.0 };
    let saved = written_cost - (best[graph.all()]?.cost + sort);
    // Both sides of a shuffle cost nearly the same, but only the left one can be split.
    let least_share = if written.shuffles {
        0.0
    } else {
        LEAST_SHARE_SAVED
    };
    let joined = best.iter().flatten().filter(|tree| tree.left != 0);
    (saved > LEAST_COST_SAVED.max(least_share * written_cost))
        .then(|| joined.map(|tree| (tree.set, tree.left)).collect())
}

fn join(left: Tree, right: Tree, graph: &JoinGraph, context: &RuleContext<'_>) -> Option<Tree> {
    let (sides, estimator) = ([left.set, right.set], context.estimator);
    let step = StepId::of_join(graph.keys(sides)?.into_iter().flatten());
    let matches = estimator.join(JoinKind::Inner, step, left.estimate, right.estimate);
    let table_bytes = right.estimate.table_bytes(graph.columns(right.set));
    let is_hashed = context.fits(right.side, table_bytes);
    let links = match right.estimate.rows > MOST_CACHED_ROWS {
        true => matches.rows * estimator.repeats(step, right.side),
        false => 0.0,
    };
    let cost = match is_hashed {
        true => left.estimate.rows + table_bytes * BUILT_BYTE + links * LINKED_MATCH,
        false => left.estimate.rows * SHUFFLED_ROW + right.estimate.rows * (SHUFFLED_ROW + 1.0),
    };
    Some(Tree {
        set: left.set | right.set,
        left: left.set,
        side: StepId(left.side.0.wrapping_add(right.side.0)),
        estimate: graph
            .steps_after(sides)
            .fold(matches, |rows, step| estimator.step(step, rows)),
        cost: left.cost + right.cost + cost + matches.rows * MATCH,
        shuffles: left.shuffles || right.shuffles || !is_hashed,
    })
}
