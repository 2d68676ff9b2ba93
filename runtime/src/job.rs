//! A whole MapReduce job, for a mapper and a reducer written in Rust.

use crate::shuffle::{self, Reducer};
use crate::statistics::{HistoryError, JobId};
use crate::{
    Balancer, Block, Effort, Emitter, Error, ExpectedSize, Groups, History, Layout, Partitioner,
};
use crate::{Rows, Segment, SegmentWriter, Shape, ShuffleProfile, SplitPolicy, Store};
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Batch, Constant};
use rayon::prelude::*;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A job that runs on the current rayon pool.
pub struct Job {
    /// How its shuffle is partitioned.
    pub balancer: Balancer,
    /// Its memory budget.
    pub store: Arc<Store>,
    /// Where it keeps its history, and under which name.
    pub history: Option<(History, String)>,
    /// Whether it samples its input before it maps.
    pub samples: bool,
}

/// What a [`Job`] made and did.
pub struct JobOutcome {
    /// The reducers' output; sorted by key if the layout is [`Layout::Ranges`].
    pub segments: Vec<Segment>,
    /// How the work was shared.
    pub profile: ShuffleProfile,
    /// The wall time of the reduce phase.
    pub reduce_seconds: f64,
    /// Why history could not be used, if it could not.
    pub warning: Option<HistoryError>,
}

impl Job {
    /// A job on rows of this shape with the statistical partitioner. It splits no keys, never spills and keeps no history.
    pub fn new(shape: Shape, reducers: usize) -> Self {
        let (partitioner, layout, split) = (Partitioner::Stats, Layout::Hashes, SplitPolicy::Never);
        let balancer = Balancer {
            shape,
            reducers: reducers.max(1),
            partitioner,
            layout,
            split,
            effort: Effort::Thorough,
        };
        Self {
            balancer,
            store: Store::unlimited(),
            history: None,
            samples: true,
        }
    }

    /// Maps each of `inputs`, and reduces with one `reducer()` for each task.
    pub fn run<I: AsRef<[u8]> + Sync, R: Reducer>(
        &self,
        inputs: &[I],
        map: impl Fn(&I, &mut Emitter<'_>) -> Result<(), R::Error> + Sync,
        reducer: impl Fn() -> R + Sync,
    ) -> Result<JobOutcome, R::Error> {
        let map_every = |stride: usize, table| -> Result<Vec<Block>, R::Error> {
            let tasks = inputs
                .par_chunks(inputs.len().div_ceil(rayon::current_num_threads()).max(1))
                .map(|inputs| {
                    let mut emitter = Option::map_or_else(
                        table,
                        || Emitter::unrouted(&self.balancer.shape, &self.store),
                        |table| Emitter::new(table, &self.store),
                    );
                    inputs
                        .iter()
                        .step_by(stride)
                        .try_for_each(|input| map(input, &mut emitter))?;
                    Ok(emitter.finish()?)
                });
            Ok(tasks
                .collect::<Result<Vec<_>, R::Error>>()?
                .into_iter()
                .flatten()
                .collect())
        };
        let history = self.history.as_ref();
        let history = history
            .map(|(history, name)| (history, JobId::new(name, Some(name.clone()), name.clone())));
        let (runs, warning) = match history.as_ref().map(|(history, job)| history.load(&job.id)) {
            Some(Ok(Some(past))) => (past.runs, None),
            other => (Vec::new(), other.and_then(Result::err)),
        };
        let bytes = inputs.iter().map(|input| input.as_ref().len() as u64).sum();
        let sample = || {
            self.balancer.sample(bytes, &self.store, |some| {
                map_every((bytes / some).max(1) as usize, None)
            })
        };
        let sample = (self.samples && self.balancer.partitioner == Partitioner::Stats)
            .then(sample)
            .transpose()?;
        let size = ExpectedSize::new(
            sample.as_ref().map(|it| it.projected(1.0)),
            &runs,
            bytes,
            false,
        );
        let partitioning = self.balancer.plan(&runs, sample, size, &self.store)?;
        let blocks = map_every(1, Some(&partitioning.table))?;

        let (started, segments) = (
            Instant::now(),
            Mutex::new(std::collections::BTreeMap::new()),
        );
        let deliver = |id, segment| {
            segments
                .lock()
                .expect("no code panics under this lock")
                .insert(id, segment);
            Ok(())
        };
        let report = shuffle::reduce(
            &partitioning.table,
            blocks,
            &self.store,
            || Ok(reducer()),
            deliver,
        )?;
        let reduce_seconds = started.elapsed().as_secs_f64();
        let (profile, run) = partitioning.conclude(report, |key| self.label(key));
        let unsaved = history.and_then(|(history, job)| history.record(&job, run).err());
        let segments = segments
            .into_inner()
            .expect("no code panics under this lock")
            .into_values()
            .collect();
        Ok(JobOutcome {
            segments,
            profile,
            reduce_seconds,
            warning: warning.or(unsaved),
        })
    }

    fn label(&self, mut key: &[u8]) -> String {
        let arena = Arena::new();
        let label = |ty| match key::read(&mut key, ty, Direction::Ascending, &arena).into() {
            Constant::Text(text) => text,
            other => format!("{other:?}"),
        };
        Vec::from_iter(self.balancer.shape.keys.iter().map(label)).join(", ")
    }
}

/// The state of one group, for a [`Reducer`] that takes one group at a time.
pub trait Group: Default {
    /// Takes the group's next rows.
    fn add<'a>(&mut self, rows: Rows<'a>, arena: &'a Arena);
    /// Writes the group's result.
    fn finish(self, out: &mut Vec<u8>);
}

impl<G: Group> Reducer for G {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        let mut is_open = false;
        groups.each_batch::<Error>(Batch::ROWS, &mut |rows, arena| {
            for group in rows.groups() {
                if group.starts[0] && std::mem::replace(&mut is_open, true) {
                    out.append(|out| std::mem::take(self).finish(out))?;
                }
                self.add(group, arena);
            }
            Ok(())
        })?;
        out.append(|out| std::mem::take(self).finish(out))
    }
}
