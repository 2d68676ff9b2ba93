//! Runs the tasks of one stage, and gives their reports.

use super::Driver;
use super::shipping::Packed;
use crate::message::{self, Duty, Input, Report, Stage};
use crate::task::{InMemory, Role};
use crate::{failed, files, link};
use mrql_compiler::plan::{BranchInput, Job, Plan};
use mrql_engine::Error;
use mrql_engine::Phase;

/// Up to this much output of earlier jobs, the driver runs a stage itself, which is quicker than starting a task.
const SMALL_BYTES: u64 = 1 << 20;
/// Up to this size the driver reads the small side of a join itself, so that may be a file that no worker has.
const SMALL_SIDE_BYTES: u64 = 16 << 20;

impl Duty {
    /// How much it reads.
    fn bytes(&self) -> u64 {
        match self {
            Self::Map(share) => share.bytes(),
            Self::Stitch { pieces, .. } => pieces
                .iter()
                .map(|piece| files::size(&[piece.summary.clone(), piece.records.clone()]))
                .sum(),
            Self::Write(part) => files::size(&part.rows),
        }
    }

    fn reads_a_source(&self) -> bool {
        matches!(self, Self::Map(share) if matches!(share.input, Input::Split(..)))
    }

    fn location(&self) -> Option<(&str, u64)> {
        let rows = match self {
            Self::Map(share) => match &share.input {
                Input::Split(_, split) => return split.location(),
                Input::Rows(rows) => rows.first(),
            },
            Self::Stitch { pieces, own, .. } => pieces
                .iter()
                .find(|it| own.contains(&it.segment))
                .map(|it| &it.records),
            Self::Write(part) => part.rows.first(),
        };
        rows.filter(|rows| !rows.lengths.is_empty())
            .map(|rows| (rows.url.as_str(), rows.offset))
    }
}

/// Whether the rows of `job` end in the look-up table of a join, at once or through other jobs.
fn is_looked_up(plan: &Plan, job: usize) -> bool {
    let is_fed = |other: &Job| {
        other
            .branches
            .iter()
            .any(|branch| matches!(branch.feed, BranchInput::Job(it) if it == job))
    };
    plan.jobs.iter().enumerate().any(|(number, other)| {
        other.hash_joins().any(|lookup| lookup.job == job)
            || is_fed(other) && is_looked_up(plan, number)
    })
}

impl Driver<'_> {
    /// The report of each duty, and then of each reducer.
    pub(super) fn stage(
        &self,
        name: &str,
        packed: &Packed,
        duties: Vec<Duty>,
        reducers: usize,
    ) -> Result<Vec<Report>, Error> {
        self.attempt.progress.begin(Phase {
            name: name.to_owned(),
            bytes: None,
        });
        let folder = format!("{}/{}", self.shim.folder, files::unique());
        let bytes: u64 = duties.iter().map(Duty::bytes).sum();
        let is_small = match packed
            .stage
            .jobs
            .iter()
            .any(|job| is_looked_up(self.attempt.plan, job.number))
        {
            true => bytes <= SMALL_SIDE_BYTES,
            false => bytes < SMALL_BYTES && !duties.iter().any(Duty::reads_a_source),
        };
        let reports = match is_small {
            true => self.here(&packed.stage, &folder, duties, reducers)?,
            false => self.on_cluster(name, packed, &folder, &duties, reducers)?,
        };
        self.attempt.outcome().spilled_bytes += reports
            .iter()
            .map(|report| report.spilled_bytes)
            .sum::<u64>();
        Ok(reports)
    }

    fn here(
        &self,
        stage: &Stage,
        folder: &str,
        duties: Vec<Duty>,
        reducers: usize,
    ) -> Result<Vec<Report>, Error> {
        let (context, exchange) = (self.context(stage, folder), InMemory::default());
        let reducers = (0..reducers).map(Role::Reducer);
        let roles = duties
            .into_iter()
            .map(|duty| Role::Duty(Box::new(duty)))
            .chain(reducers);
        roles.map(|role| context.run(role, &exchange)).collect()
    }

    fn on_cluster(
        &self,
        name: &str,
        packed: &Packed,
        folder: &str,
        duties: &[Duty],
        reducers: usize,
    ) -> Result<Vec<Report>, Error> {
        let (link, mut list) = (&self.shim.link, Vec::new());
        for duty in duties {
            let (url, offset) = duty.location().unwrap_or_default();
            let fields = [
                &message::encode(duty)?,
                url.as_bytes(),
                &offset.to_string().into_bytes(),
            ];
            link::write(&mut list, &fields).map_err(failed)?;
        }
        link.write_all(&format!("{folder}/duties"), &list)
            .map_err(failed)?;
        self.shim.run(name, folder, reducers, &packed.files())?;
        let report = |task: String| {
            message::decode(&link.read_all(&format!("{folder}/{task}")).map_err(failed)?)
        };
        let mut reports = (0..duties.len())
            .map(|at| report(format!("m-{at}")))
            .collect::<Result<Vec<Report>, _>>()?;
        for of_job in packed.stage.reducers().filter(|_| reducers > 0) {
            let first = reports.len();
            for number in of_job {
                let mut report = report(format!("r-{number}"))?;
                // The report of a job's first reducer takes in all buckets: a set for each would outgrow the driver.
                if let Some(first) = reports.get_mut(first) {
                    first.statistics.take_buckets(&mut report.statistics);
                }
                reports.push(report);
            }
        }
        Ok(reports)
    }
}
