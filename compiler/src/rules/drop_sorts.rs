//! Follows the order that rows really come in, drops the sorts that it satisfies, and lets `limit` stop reading.

use super::{Placement, RuleContext};
use crate::logical::{
    Body, JobIdentity, Operator, Ordered, Pipeline, Program, SortKey, Step, Strategy,
};
use mrql_runtime::Partitioner;

/// A sample with no shuffle remembers a word for each of its rows, which may take a small part of the budget.
const BUDGET_PER_SAMPLED_ROW: u64 = 128;

/// The keys that rows come sorted by, if they come in any known order.
type Arrival = Option<Vec<SortKey>>;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    program
        .results
        .iter_mut()
        .for_each(|result| drop(follow(&mut result.pipeline, context)));
}

fn satisfies(arrival: &Arrival, order: &[SortKey]) -> bool {
    order.is_empty() || arrival.as_ref().is_some_and(|keys| keys.starts_with(order))
}

fn sort(order: Vec<SortKey>) -> Operator {
    Operator::Ordered(Ordered {
        keys: Vec::new(),
        order,
        body: Body::Rows,
        needs_no_shuffle: false,
        identity: JobIdentity::default(),
    })
}

fn follow(pipeline: &mut Pipeline, context: &RuleContext<'_>) -> Arrival {
    let mut arrival = Some(vec![SortKey::ascending(&pipeline.scan.position)]);
    let then =
        |arrival: Arrival, more: &[SortKey]| arrival.map(|keys| SortKey::chain(&[&keys, more]));
    for mut operator in std::mem::take(&mut pipeline.operators) {
        arrival = match &mut operator {
            Operator::Step(Step::Explode { index, .. } | Step::Repeat { index, .. }) => {
                then(arrival, &[SortKey::ascending(index)])
            }
            Operator::Step(Step::Stack { .. }) => None,
            Operator::Step(_) => arrival,
            Operator::Aggregation(aggregation) => aggregation.keys.is_empty().then(Vec::new),
            Operator::Ordered(ordered) => {
                let order = ordered.total_order();
                let (is_sorted, is_keyed) = (satisfies(&arrival, &order), !ordered.keys.is_empty());
                // Hashed groups come out in no order.
                let is_hashed = is_keyed && context.tuning.partitioner == Partitioner::Hash;
                match ordered.body {
                    Body::Rows if is_sorted => continue,
                    Body::Rows if is_hashed => pipeline
                        .operators
                        .push(std::mem::replace(&mut operator, sort(order.clone()))),
                    Body::Take(_) => ordered.needs_no_shuffle = is_sorted && !is_keyed,
                    _ => {
                        let most = context.tuning.memory as u64 / BUDGET_PER_SAMPLED_ROW;
                        let fits = ordered.sample().is_some_and(|(_, size)| size <= most);
                        ordered.needs_no_shuffle =
                            is_sorted && fits && context.placement == Placement::Local;
                    }
                }
                matches!(&operator, Operator::Ordered(last) if !is_hashed || last.keys.is_empty())
                    .then_some(order)
            }
            Operator::Join(join) => {
                let (right, order) = (
                    follow(&mut join.right, context),
                    std::mem::take(&mut join.right_order),
                );
                let arrival = arrival.filter(|_| join.strategy == Strategy::Hash);
                if (arrival.is_some() || join.is_nearest()) && !satisfies(&right, &order) {
                    join.right.operators.push(sort(order.clone()));
                }
                if join.is_nearest() {
                    arrival
                } else {
                    let first = Vec::from_iter(join.presence.iter().map(SortKey::ascending));
                    arrival.map(|keys| SortKey::chain(&[&first, &keys, &order]))
                }
            }
            Operator::Union(union) => {
                let sides = [arrival, follow(&mut union.other, context)];
                sides
                    .iter()
                    .zip(&union.side_orders)
                    .all(|(side, order)| satisfies(side, order))
                    .then(|| union.order.clone())
            }
        };
        pipeline.operators.push(operator);
    }
    arrival
}
