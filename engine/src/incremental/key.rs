//! Names what is kept by all that it depends on.

use super::time_filter::TimeFilter;
use crate::{Config, Error};
use mrql_compiler::expr::{Action, Expr, ExprKind, Op};
use mrql_compiler::logical::{AggregateFunction, JobIdentity};
use mrql_compiler::plan::{Branch, FlowStep, Job, ShuffleWork, WorkKind};
use mrql_runtime::{Layout, Stored};
use mrql_values::{Arena, columnar, row};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_128;

/// A hash that is long enough to stand for what was hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(u128);

/// This build of the program. Another may encode records in another way, whatever its version.
pub static RELEASE: LazyLock<Key> = LazyLock::new(|| {
    Key::of((
        env!("CARGO_PKG_VERSION"),
        mrql_runtime::program::code()
            .ok()
            .as_deref()
            .and_then(stamp),
    ))
});

impl Key {
    pub fn of(value: impl Serialize) -> Self {
        Self::of_bytes(
            &bincode::serde::encode_to_vec(value, bincode::config::standard())
                .expect("it is plain data"),
        )
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes))
    }

    /// The key that displays as `text`, if one does.
    pub fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16)
            .ok()
            .map(Self)
            .filter(|key| key.to_string() == text)
    }

    /// The key of the rows that `job` has left in `chunks`, however they are cut into batches.
    pub fn of_rows(job: &Job, chunks: &[Stored]) -> Result<Self, Error> {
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
        Ok(Self(sum))
    }

    /// The key of what `config` says about a map's output, beyond its plan.
    pub fn of_request(config: &Config) -> Self {
        Self::of((
            Vec::from_iter(config.environment.geoip.iter().map(|path| stamp(path))),
            config.keeps_rejects,
        ))
    }

    /// The key of what one branch of `job` does to rows that pass its `filter`.
    pub fn of_branch(job: &Job, branch: &Branch, filter: &TimeFilter) -> Self {
        let step = |step: &FlowStep| match step {
            FlowStep::Row(step) => Self::of(step),
            FlowStep::HashJoin(join) => {
                Self::of((join.kind, &join.keys, &join.matching, &join.brought))
            }
        };
        let steps: Vec<_> = filter.other_steps(&branch.flow).map(step).collect();
        let work = job.shuffle.as_ref().map(|shuffle| ShuffleWork {
            identity: JobIdentity::default(),
            ..shuffle.work.clone()
        });
        Self::of((
            &branch.flow.inputs,
            steps,
            &branch.flow.outputs,
            branch.side,
            work,
        ))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

fn stamp(path: &Path) -> Option<impl Serialize + use<>> {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

pub fn calls_now(expr: &Expr) -> bool {
    expr.nodes()
        .any(|node| matches!(&node.kind, ExprKind::Apply(Op::Call(name), _) if name == "now"))
}

/// Whether what one branch of `job` does to rows that pass its `filter` changes with `now()`.
pub fn depends_on_now(job: &Job, branch: &Branch, filter: &TimeFilter) -> bool {
    let in_step = |step: &FlowStep| step.expression().is_some_and(calls_now);
    let combined = match job.shuffle.as_ref().map(|shuffle| &shuffle.work) {
        Some(ShuffleWork {
            kind: WorkKind::Aggregate(aggregates),
            combines: true,
            ..
        }) => aggregates.as_slice(),
        _ => &[],
    };
    let in_aggregate = |function: &AggregateFunction| {
        let AggregateFunction::Compiled(compiled) = function else {
            return false;
        };
        let actions = compiled
            .step
            .iter()
            .chain(compiled.merge.iter().flat_map(|merge| &merge.actions));
        actions.flat_map(Action::expressions).any(calls_now)
    };
    filter.other_steps(&branch.flow).any(in_step)
        || combined.iter().any(|it| in_aggregate(&it.function))
}
