//! Names kept states by all that they depend on.

use super::Sharer;
use crate::Error;
use crate::incremental::scan::CachedScan;
use crate::incremental::store::Key;
use mrql_compiler::expr::{Action, Expr};
use mrql_compiler::interpreter::evaluate_constant;
use mrql_compiler::logical::{AggregateFunction, JobIdentity};
use mrql_compiler::plan::{Branch, FlowStep, Job, ShuffleWork, WorkKind};
use mrql_runtime::{Layout, Stored};
use mrql_values::{Arena, columnar, row};
use xxhash_rust::xxh3::xxh3_128;

/// The key of the rows that `job` has left in `chunks`, however they are cut into batches.
pub fn key_of_rows(job: &Job, chunks: &[Stored]) -> Result<Key, Error> {
    // Hashed groups come in an order that changes with the partition table, and that no result shows.
    let is_ordered = job
        .shuffle
        .as_ref()
        .is_none_or(|shuffle| shuffle.work.layout == Layout::Ranges);
    let (mut sum, mut count, mut bytes, mut arena) = (0_u128, 0_u64, Vec::new(), Arena::new());
    for chunk in chunks {
        for batch in columnar::batches(&chunk.load()?) {
            let batch = batch.decode(&arena);
            for at in 0..batch.rows() {
                bytes.clear();
                bytes.extend_from_slice(&if is_ordered { count } else { 0 }.to_le_bytes());
                row::write_all(batch.row(at), &mut bytes);
                (sum, count) = (sum.wrapping_add(xxh3_128(&bytes)), count + 1);
            }
            arena.reset();
        }
    }
    Ok(Key::of(sum))
}

/// The key of what `sharers` make of the records of `scan` in this `branch`, but for the moment.
pub fn key_of_maps(scan: &CachedScan<'_>, sharers: &[Sharer<'_>], branch: usize) -> Key {
    let of_sharer = |sharer: &Sharer<'_>| {
        let job = sharer.code.job;
        Key::of((key_of_branch(job, &job.branches[branch]), sharer.tables))
    };
    let maps = Vec::from_iter(sharers.iter().map(of_sharer));
    Key::of((scan.records_key, &scan.ids, scan.environment_key, maps))
}

fn key_of_branch(job: &Job, branch: &Branch) -> Key {
    let step = |step: &FlowStep| match step {
        FlowStep::Row(step) => Key::of(step),
        FlowStep::HashJoin(join) => {
            let kind = (join.kind, join.matches_null);
            Key::of((kind, &join.keys, &join.matching, &join.brought))
        }
    };
    let steps: Vec<_> = branch.flow.steps.iter().map(step).collect();
    let work = job.shuffle.as_ref().map(|shuffle| ShuffleWork {
        identity: JobIdentity::default(),
        ..shuffle.work.clone()
    });
    let Branch { flow, side, .. } = branch;
    Key::of((&flow.inputs, steps, &flow.outputs, side, work))
}

/// The key of what the same maps see of `now()`. That of `date(now())` is the same all day.
pub fn key_of_moment(scan: &CachedScan<'_>, sharers: &[Sharer<'_>], branch: usize) -> Key {
    let mut moments = Vec::new();
    for job in sharers.iter().map(|sharer| sharer.code.job) {
        let steps = job.branches[branch].flow.steps.iter();
        let expressions = steps.filter_map(FlowStep::expression).chain(combined(job));
        expressions.for_each(|expr| find_moments(expr, &mut moments));
    }
    let value = |expr: &Expr| {
        let value = mrql_values::warnings::collect(|| evaluate_constant(expr, &scan.library));
        value.0.map_err(|_| scan.config.environment.now)
    };
    Key::of(Vec::from_iter(moments.into_iter().map(value)))
}

/// Adds the largest parts of `expr` that call `now()` and read nothing else.
fn find_moments<'e>(expr: &'e Expr, moments: &mut Vec<&'e Expr>) {
    if expr.columns().next().is_some() {
        (expr.operands().iter()).for_each(|operand| find_moments(operand, moments));
    } else if expr.nodes().any(|node| node.arguments_of("now").is_some()) {
        moments.push(expr);
    }
}

/// What the combiner of `job` evaluates.
fn combined(job: &Job) -> impl Iterator<Item = &Expr> {
    let aggregates = match job.shuffle.as_ref().map(|shuffle| &shuffle.work.kind) {
        Some(WorkKind::Aggregate(aggregates)) => aggregates.as_slice(),
        _ => &[],
    };
    let compiled = aggregates.iter().filter_map(|it| match &it.function {
        AggregateFunction::Compiled(compiled) => Some(compiled),
        _ => None,
    });
    let actions = compiled.flat_map(|compiled| {
        let merging = compiled.merge.iter().flat_map(|merge| &merge.actions);
        compiled.step.iter().chain(merging)
    });
    actions.flat_map(Action::expressions)
}
