//! One job of a plan: a stage that maps and reduces, then one for split keys and one for part files, if it needs them.
//! Jobs that share a scan share the first stage.

use super::Driver;
use super::drafts::Drafts;
use super::shipping::Packed;
use crate::files::{self, Extent};
use crate::message::{Duty, Report, Share, Stage, StoredPiece};
use mrql_compiler::plan::WorkKind;
use mrql_engine::Error;
use mrql_engine::{JobCode, JobTimes};
use mrql_formats::Cuts;
use mrql_runtime::partition::{ReducerId, SegmentId};
use mrql_runtime::{PartitionTable, Partitioning, ReducerProfile, Statistics, shuffle};
use mrql_values::warnings::Warnings;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

/// Under a limit, each wave of map tasks is this many times as large as the one before. Each wave costs the start of
/// a job in the engine, so they grow quickly.
const WAVE_GROWTH: usize = 16;

/// A job whose first stage has run.
pub(super) struct Reduced {
    packed: Arc<Packed>,
    /// Its place among the stage's jobs.
    place: usize,
    /// What its map tasks wrote, if it has no shuffle.
    rows: Vec<Extent>,
    shuffle: Option<(Partitioning, Vec<Report>)>,
    times: JobTimes,
}

impl Driver<'_> {
    pub(super) fn job(&mut self, number: usize, drafts: &mut Drafts) -> Result<(), Error> {
        let name = format!("job {} of {}", number + 1, self.attempt.plan.jobs.len());
        if !self.reduced.contains_key(&number) {
            let stage = self.new_stage(self.attempt.plan.sharers(number))?;
            let jobs = match self.map_and_reduce(&name, stage.clone(), Cuts::WithinFiles) {
                Err(Error::Format(error)) if matches!(*error, mrql_formats::Error::Straddles) => {
                    self.map_and_reduce(&name, stage, Cuts::BetweenFiles)?
                }
                done => done?,
            };
            self.reduced
                .extend(self.attempt.plan.sharers(number).zip(jobs));
        }
        let Reduced {
            packed,
            place,
            mut rows,
            shuffle,
            mut times,
        } = self
            .reduced
            .remove(&number)
            .expect("its first stage has just run");
        let started = Instant::now();
        if let Some((partitioning, reports)) = shuffle {
            rows = self.conclude(&name, &packed, place, &partitioning, reports)?;
        }
        if let Some(result) = self.attempt.plan.jobs[number].result {
            self.write_part_files(&name, &packed, result, &rows, drafts)?;
        }
        times.reduce_seconds = started.elapsed().as_secs_f64();
        self.attempt.outcome().jobs.push(times);
        self.outputs.insert(number, rows);
        Ok(())
    }

    fn map_and_reduce(
        &self,
        name: &str,
        mut stage: Stage,
        cuts: Cuts,
    ) -> Result<Vec<Reduced>, Error> {
        let started = Instant::now();
        let shares = self.shares(&stage.jobs, cuts)?;
        let partition = |job: usize| match stage.jobs.len() {
            1 => self.partition(&stage, job, &shares),
            _ => self.partition(&stage, job, &self.shares(&stage.jobs[job..=job], cuts)?),
        };
        let partitionings = stage
            .jobs
            .iter()
            .enumerate()
            .map(|(at, it)| it.job.shuffle.as_ref().map(|_| partition(at)));
        let partitionings = partitionings
            .map(Option::transpose)
            .collect::<Result<Vec<_>, _>>()?;
        for (job, partitioning) in stage.jobs.iter_mut().zip(&partitionings) {
            job.table = partitioning
                .as_ref()
                .map(|partitioning| partitioning.table.clone());
        }
        let packed = Arc::new(self.pack(stage)?);
        let plan_seconds = started.elapsed().as_secs_f64();

        let (maps, reducers) = self.first_stage(name, &packed, &shares)?;
        let map_seconds = started.elapsed().as_secs_f64() - plan_seconds;
        let rows = self.gather(&packed.stage.jobs, &shares, maps)?;
        // The time of a shared stage counts for its first job.
        let (mut reducers, mut times) = (
            reducers.into_iter(),
            JobTimes {
                plan_seconds,
                map_seconds,
                reduce_seconds: 0.0,
            },
        );
        let reduced = |(place, (rows, partitioning)): (usize, (_, Option<Partitioning>))| {
            let shuffle = partitioning.map(|partitioning| {
                let reports = reducers
                    .by_ref()
                    .take(partitioning.table.reducers())
                    .collect();
                (partitioning, reports)
            });
            Reduced {
                packed: packed.clone(),
                place,
                rows,
                shuffle,
                times: std::mem::take(&mut times),
            }
        };
        Ok(rows
            .into_iter()
            .zip(partitionings)
            .enumerate()
            .map(reduced)
            .collect())
    }

    /// Runs the stage, and gives the reports of its map tasks and of its reducers. Under a limit, tasks start in
    /// waves until they have found enough rows, so the last shares may have no report.
    fn first_stage(
        &self,
        name: &str,
        packed: &Packed,
        shares: &[Share],
    ) -> Result<(Vec<Report>, Vec<Report>), Error> {
        let duties = |shares: &[Share]| shares.iter().cloned().map(Duty::Map).collect();
        let Some(limit) = packed.stage.jobs[0].job.limit else {
            let mut maps = self.stage(
                name,
                packed,
                duties(shares),
                packed.stage.reducers().flatten().count(),
            )?;
            let reducers = maps.split_off(shares.len());
            return Ok((maps, reducers));
        };
        let (mut maps, mut wave) = (Vec::<Report>::new(), 1);
        while maps.len() < shares.len()
            && maps.iter().all(|report| report.failure.is_none())
            && maps
                .iter()
                .flat_map(|report| &report.mapped)
                .map(|mapped| mapped.rows)
                .sum::<u64>()
                < limit
        {
            let next = &shares[maps.len()..shares.len().min(maps.len() + wave)];
            maps.extend(self.stage(name, packed, duties(next), 0)?);
            wave *= WAVE_GROWTH;
        }
        Ok((maps, Vec::new()))
    }

    /// Joins the pieces of split keys, notes what the reducers of one of the stage's jobs did, and gives their output
    /// in order.
    fn conclude(
        &self,
        name: &str,
        packed: &Packed,
        job: usize,
        partitioning: &Partitioning,
        reports: Vec<Report>,
    ) -> Result<Vec<Extent>, Error> {
        let (mut segments, mut pieces) = (BTreeMap::<SegmentId, Extent>::new(), Vec::new());
        let (mut reducers, mut statistics) = (Vec::new(), Vec::new());
        let mut warnings = BTreeMap::<u64, Warnings>::new();
        for report in reports {
            report
                .failure
                .map_or(Ok(()), |failure| Err(failure.after(0)))?;
            let Report {
                received,
                cpu_seconds,
                shuffled_bytes,
                segment_counts: [segments_had, second_passes],
                ..
            } = report;
            reducers.push(ReducerProfile {
                rows: received.rows,
                bytes: received.bytes,
                cpu_seconds,
                shuffled_bytes,
                segments: segments_had,
                second_passes,
            });
            statistics.push(report.statistics);
            segments.extend(report.segments);
            pieces.extend(report.pieces);
            warnings.extend(report.warnings);
        }
        let staged = &packed.stage.jobs[job];
        let code = JobCode::new(&staged.job, self.attempt.library, &self.tuning);
        let (owners, duties): (Vec<_>, Vec<_>) =
            second_step(job, &partitioning.table, &code.work().kind, pieces).unzip();
        for (owner, report) in
            owners
                .into_iter()
                .zip(self.stage(&format!("{name}, split keys"), packed, duties, 0)?)
        {
            report
                .failure
                .map_or(Ok(()), |failure| Err(failure.after(0)))?;
            reducers[owner.index()].cpu_seconds += report.cpu_seconds;
            segments.extend(report.segments);
            report
                .warnings
                .into_iter()
                .for_each(|(segment, more)| warnings.entry(segment).or_default().append(more));
        }
        self.attempt.outcome().add_value_warnings(warnings);
        let rows: Vec<_> = segments
            .into_values()
            .filter(|extent| !extent.lengths.is_empty())
            .collect();
        let report = shuffle::Report {
            reducers,
            statistics: Statistics::sum(statistics),
        };
        self.attempt.outcome().add_shuffle(
            self.attempt.config,
            &code,
            partitioning,
            report,
            files::size(&rows),
        );
        Ok(rows)
    }
}

/// One task for each reducer that has pieces to finish, so that the second step is as balanced as the first.
fn second_step(
    job: usize,
    table: &PartitionTable,
    work: &WorkKind,
    mut pieces: Vec<StoredPiece>,
) -> impl Iterator<Item = (ReducerId, Duty)> {
    pieces.sort_by_key(|piece| piece.segment);
    let mut tasks = BTreeMap::<ReducerId, (Vec<StoredPiece>, Vec<SegmentId>)>::new();
    for of_key in pieces
        .chunk_by(|left, right| table.split_key(left.segment) == table.split_key(right.segment))
    {
        // An aggregate makes one row of a key, in the place of its first piece.
        let writers = if matches!(work, WorkKind::Aggregate(_)) {
            &of_key[..1]
        } else {
            of_key
        };
        for piece in writers {
            let (known, own) = tasks
                .entry(table.segments()[piece.segment.index()].reducer)
                .or_default();
            if known.last().is_none_or(|last| last.segment < piece.segment) {
                known.extend_from_slice(of_key);
            }
            own.push(piece.segment);
        }
    }
    tasks
        .into_iter()
        .map(move |(reducer, (pieces, own))| (reducer, Duty::Stitch { job, pieces, own }))
}
