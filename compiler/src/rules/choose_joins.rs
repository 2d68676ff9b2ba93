//! Joins in the map where one side looks small, and otherwise makes the larger side the one that is split.

use super::RuleContext;
use crate::Tuning;
use crate::logical::{Body, Operator, Ordered, Pipeline, Program, Scan, Strategy};
use crate::plan;
use crate::syntax::JoinKind;
use mrql_runtime::History;

/// A side that is expected to be larger is faster to shuffle than to load on one thread.
const SMALL_BYTES: u64 = 16 << 20;
/// A pipe cannot be read again if it proves too large, so it counts as larger than any file.
const PIPE_BYTES: u64 = u64::MAX / 4;
/// What a first run guesses that grouping leaves of its input.
const GROUPED_FRACTION: u64 = 16;
const ROW_BYTES: u64 = 200;

/// The most bytes of rows that a look-up table may hold. Past them the query is planned again.
pub fn lookup_limit(tuning: &Tuning) -> u64 {
    (tuning.memory as u64 / 16).min(1 << 30)
}

pub fn apply(program: &mut Program, facts: &RuleContext<'_>) {
    program.each_pipeline(|pipeline| {
        let mut done = Pipeline { scan: pipeline.scan.clone(), operators: Vec::new() };
        for mut operator in std::mem::take(&mut pipeline.operators) {
            if let Operator::Join(join) = &mut operator {
                let small = SMALL_BYTES.min(lookup_limit(facts.tuning));
                let (left, mut right) = (size(&done, facts), size(&join.right, facts));
                if join.kind == JoinKind::Inner && right > small && right > left {
                    std::mem::swap(&mut done, &mut join.right);
                    std::mem::swap(&mut join.left_keys, &mut join.right_keys);
                    (right, join.name) = (left, facts.catalog.name(join.right.scan.source).to_owned());
                    join.right_order.clear();
                }
                let fits = (right <= small || join.strategy == Strategy::Lookup)
                    && !facts.large_joins.contains(&join.identity.shape);
                join.strategy = if fits { Strategy::Lookup } else { Strategy::Shuffle };
            }
            done.operators.push(operator);
        }
        *pipeline = done;
    });
}

/// About how many bytes come out of `pipeline`.
fn size(pipeline: &Pipeline, facts: &RuleContext<'_>) -> u64 {
    let Scan { source, .. } = pipeline.scan;
    let read = facts.catalog.source(source).bytes().unwrap_or(PIPE_BYTES);
    pipeline.operators.iter().fold(read, |bytes, operator| match operator {
        Operator::Aggregation(aggregation) if aggregation.keys.is_empty() => ROW_BYTES,
        Operator::Aggregation(aggregation) => {
            let job = plan::Work::aggregate(aggregation.clone(), facts.tuning).job(facts.tuning);
            let history = facts
                .tuning
                .history
                .as_ref()
                .zip(job)
                .and_then(|(folder, job)| History::new(folder).load(&job.id).ok()?);
            history.and_then(|history| Some(history.runs.last()?.result_bytes)).unwrap_or(bytes / GROUPED_FRACTION)
        }
        Operator::Ordered(Ordered { keys, body: Body::Take(rows), .. }) if keys.is_empty() => {
            bytes.min(rows.saturating_mul(ROW_BYTES))
        }
        Operator::Union(union) => bytes.saturating_add(size(&union.other, facts)),
        Operator::Join(join) => bytes.max(size(&join.right, facts)),
        Operator::Step(_) | Operator::Ordered(_) => bytes,
    })
}
