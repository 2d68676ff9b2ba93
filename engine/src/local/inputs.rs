//! The input of a branch: a pass over its source, or the rows that an earlier job has left.

use super::Turn;
use crate::Error;
use crate::hash_join::JoinTables;
use crate::task::{MapInput, workers};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{Branch, BranchInput, Flow, FlowStep, Job, SourceScan};
use mrql_formats::{Bound, Comparison, Source};

/// Compressed input of this share of the budget still fits in it once it is inflated.
const SMALL_INPUT_SHARE: u64 = 20;

fn readings<'b>(branches: &[&'b Branch]) -> Vec<&'b SourceScan> {
    branches
        .iter()
        .filter_map(|branch| branch.feed.source())
        .collect()
}

impl Turn<'_> {
    /// The size of the input of `branch`, unless it is a pipe.
    pub(super) fn size(&self, branch: &Branch) -> Option<u64> {
        match &branch.feed {
            BranchInput::Source(reading) => {
                self.attempt.catalog.source(reading.scan.source).bytes()
            }
            BranchInput::Job(job) => Some(
                self.pending.outputs[job]
                    .iter()
                    .map(|chunk| chunk.size() as u64)
                    .sum(),
            ),
        }
    }

    /// In how many lanes the job with this number reads the source of `branch`.
    ///
    /// With no shuffle, the rows of later lanes have to wait for their turn. That is worth it only to decompress several
    /// files at once, and only if no limit ends the reading, and not all rows of a large input would wait.
    pub(super) fn lanes(&self, job: usize, branch: &Branch) -> usize {
        let jobs = &self.attempt.plan.jobs;
        let reader = jobs[job].scans_with.unwrap_or(job);
        let mut sharers = jobs
            .iter()
            .filter(|other| other.scans_with == Some(reader))
            .chain([&jobs[reader]]);
        let is_compressed = self
            .attempt
            .source(branch)
            .is_some_and(Source::is_compressed);
        let is_small = self
            .size(branch)
            .is_some_and(|bytes| bytes < self.store.budget() as u64 / SMALL_INPUT_SHARE);
        let drops_rows = |job: &Job| {
            job.flows()
                .flat_map(|flow| &flow.steps)
                .any(|it| matches!(it, FlowStep::Row(Step::Filter(_))))
        };
        let may_wait = |job: &Job| {
            job.limit.or(job.sample).is_none()
                && (is_small || job.result.is_none() || drops_rows(job))
        };
        let gains = |job: &Job| job.shuffle.is_some() || is_compressed && may_wait(job);
        if sharers.all(gains) {
            workers(self.size(branch))
        } else {
            1
        }
    }

    /// All rows for `branches`, which have one input.
    pub(super) fn input(
        &self,
        branches: &[&Branch],
        tables: &JoinTables,
        lanes: usize,
    ) -> Result<MapInput<'_>, Error> {
        Ok(match &branches[0].feed {
            BranchInput::Job(job) => MapInput::rows(&self.pending.outputs[job]),
            BranchInput::Source(reading) => {
                let mut scan = self.attempt.scan(&readings(branches)).with_lanes(lanes);
                if let [only] = branches {
                    scan = scan.with_bounds(
                        [
                            reading.bounds.clone(),
                            self.join_bounds(reading, &only.flow, tables),
                        ]
                        .concat(),
                    );
                }
                let pass = self
                    .attempt
                    .catalog
                    .source(reading.scan.source)
                    .start(&scan)?;
                if self.attempt.config.keeps_rejects {
                    pass.keep_rejects();
                }
                MapInput::Source(reading.scan.source, pass)
            }
        })
    }

    /// The ranges that fields must lie in to find a match in the hash joins of `flow`.
    fn join_bounds(&self, source: &SourceScan, flow: &Flow, tables: &JoinTables) -> Vec<Bound> {
        let mut bounds = Vec::new();
        for join in flow.dropping_joins(self.attempt.library) {
            for (place, key) in join.keys.iter().enumerate() {
                let field = source
                    .scan
                    .fields
                    .iter()
                    .position(|(column, _)| column == key);
                let Some((field, range)) = field.zip(tables[&join.job].range(place)) else {
                    continue;
                };
                let sides = [Comparison::GreaterOrEqual, Comparison::LessOrEqual]
                    .into_iter()
                    .zip(range);
                bounds.extend(sides.map(|(comparison, value)| Bound {
                    field,
                    comparison,
                    value,
                }));
            }
        }
        bounds
    }

    /// About `bytes` from all over the input of `branch`.
    pub(super) fn sample_input(
        &self,
        job: usize,
        branch: &Branch,
        bytes: u64,
    ) -> Result<MapInput<'_>, Error> {
        Ok(match &branch.feed {
            BranchInput::Job(job) => MapInput::sample_of_rows(&self.pending.outputs[job], bytes),
            BranchInput::Source(reading) => {
                let source = self.attempt.catalog.source(reading.scan.source);
                let scan = self
                    .attempt
                    .scan(&[reading])
                    .with_lanes(self.lanes(job, branch));
                // Read whole, a small input gives its rows their true positions, by which a hot key may be cut.
                let is_small = source.bytes().is_some_and(|all| all <= bytes);
                MapInput::Source(
                    reading.scan.source,
                    if is_small {
                        source.start(&scan)?
                    } else {
                        source.sample(&scan, bytes)?
                    },
                )
            }
        })
    }
}
