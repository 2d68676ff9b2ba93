//! One job of a plan: a stage that maps and reduces, then one for split keys and one for part files, if it needs them.

use super::Driver;
use super::results::Drafts;
use crate::files::{self, Extent};
use crate::message::{Duty, Report, Stage, StoredPiece};
use mrql_compiler::plan::WorkKind;
use mrql_compiler::{Error, rules};
use mrql_engine::{JobCode, JobTimes};
use mrql_formats::Cuts;
use mrql_runtime::partition::{ReducerId, SegmentId};
use mrql_runtime::{PartitionTable, Partitioning, ReducerProfile, Statistics, Store, Stored, shuffle};
use mrql_values::warnings::Warnings;
use std::collections::BTreeMap;
use std::time::Instant;

impl Driver<'_> {
    pub(super) fn job(&mut self, number: usize, drafts: &Drafts<'_>) -> Result<(), Error> {
        let (request, job) = (self.attempt.request, self.attempt.plan.jobs[number].clone());
        let too_large = |job: &usize| files::size(&self.outputs[job]) > rules::join_table_limit(&self.tuning);
        if let Some(lookup) = job.hash_joins().find(|lookup| too_large(&lookup.job)) {
            return Err(Error::Replan(lookup.side.0));
        }
        let load = |job: usize| {
            let chunks = files::chunks(&self.outputs[&job], &self.shim.link, &Store::unlimited());
            Ok((job, chunks.into_iter().map(Stored::into_bytes).collect::<Result<_, _>>()?))
        };
        let mut stage = Stage {
            lookups: job.hash_joins().map(|lookup| load(lookup.job)).collect::<Result<_, Error>>()?,
            job,
            number,
            table: None,
            environment: request.environment.clone(),
            tuning: self.tuning.clone(),
            keeps_rejects: request.keeps_rejects,
        };
        let name = format!("job {} of {}", number + 1, self.attempt.plan.jobs.len());
        let (rows, mut times) = match self.map_and_reduce(&name, &mut stage, Cuts::WithinFiles) {
            Err(Error::Format(error)) if matches!(*error, mrql_formats::Error::Straddles) => {
                self.map_and_reduce(&name, &mut stage, Cuts::BetweenFiles)?
            }
            done => done?,
        };
        let started = Instant::now();
        stage.lookups.clear();
        self.write_part_files(&name, &stage, &rows, drafts)?;
        times.reduce_seconds += started.elapsed().as_secs_f64();
        self.attempt.outcome().jobs.push(times);
        self.outputs.insert(number, rows);
        Ok(())
    }

    fn map_and_reduce(&self, name: &str, stage: &mut Stage, cuts: Cuts) -> Result<(Vec<Extent>, JobTimes), Error> {
        let started = Instant::now();
        let shares = self.shares(&stage.job, cuts)?;
        let partitioning = stage.job.shuffle.as_ref().map(|_| self.partition(stage, &shares)).transpose()?;
        stage.table = partitioning.as_ref().map(|partitioning| partitioning.table.clone());
        let plan_seconds = started.elapsed().as_secs_f64();

        let reducers = stage.table.as_ref().map_or(0, PartitionTable::reducers);
        let mut maps = self.stage(name, stage, shares.iter().cloned().map(Duty::Map).collect(), reducers)?;
        let (reduced, map_seconds) = (maps.split_off(shares.len()), started.elapsed().as_secs_f64() - plan_seconds);
        let mut rows = self.gather(&stage.job, &shares, maps)?;
        if let Some(partitioning) = partitioning {
            rows = self.conclude(name, stage, &partitioning, reduced)?;
        }
        let reduce_seconds = started.elapsed().as_secs_f64() - plan_seconds - map_seconds;
        Ok((rows, JobTimes { plan_seconds, map_seconds, reduce_seconds }))
    }

    /// Joins the pieces of split keys, notes what the reducers did, and gives their output in order.
    fn conclude(
        &self,
        name: &str,
        stage: &Stage,
        partitioning: &Partitioning,
        reports: Vec<Report>,
    ) -> Result<Vec<Extent>, Error> {
        let (mut segments, mut pieces) = (BTreeMap::<SegmentId, Extent>::new(), Vec::new());
        let (mut reducers, mut statistics) = (Vec::new(), Vec::new());
        let mut warnings = BTreeMap::<u64, Warnings>::new();
        for report in reports {
            report.failure.map_or(Ok(()), |failure| Err(failure.after(0)))?;
            let Report { received, cpu_seconds, shuffled_bytes, .. } = report;
            reducers.push(ReducerProfile { rows: received.rows, bytes: received.bytes, cpu_seconds, shuffled_bytes });
            statistics.push(report.statistics);
            segments.extend(report.segments);
            pieces.extend(report.pieces);
            warnings.extend(report.warnings);
        }
        let code = JobCode::new(&stage.job, self.attempt.library, &stage.tuning);
        let (owners, duties): (Vec<_>, Vec<_>) = second_step(&partitioning.table, &code.work().kind, pieces).unzip();
        for (owner, report) in owners.into_iter().zip(self.stage(&format!("{name}, split keys"), stage, duties, 0)?) {
            report.failure.map_or(Ok(()), |failure| Err(failure.after(0)))?;
            reducers[owner.index()].cpu_seconds += report.cpu_seconds;
            segments.extend(report.segments);
            report.warnings.into_iter().for_each(|(segment, more)| warnings.entry(segment).or_default().append(more));
        }
        self.attempt.outcome().add_value_warnings(warnings);
        let rows: Vec<_> = segments.into_values().filter(|extent| !extent.lengths.is_empty()).collect();
        let report = shuffle::Report { reducers, statistics: Statistics::sum(statistics) };
        self.attempt.conclude(&code, partitioning, report, files::size(&rows));
        Ok(rows)
    }
}

/// One task for each reducer that has pieces to finish, so that the second step is as balanced as the first.
fn second_step(
    table: &PartitionTable,
    work: &WorkKind,
    mut pieces: Vec<StoredPiece>,
) -> impl Iterator<Item = (ReducerId, Duty)> {
    pieces.sort_by_key(|piece| piece.segment);
    let mut tasks = BTreeMap::<ReducerId, (Vec<StoredPiece>, Vec<SegmentId>)>::new();
    for of_key in pieces.chunk_by(|left, right| table.split_key(left.segment) == table.split_key(right.segment)) {
        // An aggregate makes one row of a key, in the place of its first piece.
        let writers = if matches!(work, WorkKind::Aggregate(_)) { &of_key[..1] } else { of_key };
        for piece in writers {
            let (known, own) = tasks.entry(table.segments()[piece.segment.index()].reducer).or_default();
            if known.last().is_none_or(|last| last.segment < piece.segment) {
                known.extend_from_slice(of_key);
            }
            own.push(piece.segment);
        }
    }
    tasks.into_iter().map(|(reducer, (pieces, own))| (reducer, Duty::Stitch { pieces, own }))
}
