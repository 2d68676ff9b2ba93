//! Runs the tasks of one stage, and gives their reports.

use super::Run;
use crate::message::{self, Duty, Input, Report, Stage};
use crate::task::{Context, InMemory, Role};
use crate::{failed, files, link};
use mrql_compiler::{Error, Phase};
use mrql_runtime::partition::ReducerId;

/// The driver is done with so much of earlier jobs' output before an engine would have started a task.
const SMALL_BYTES: u64 = 1 << 20;

impl Duty {
    /// How much it reads of earlier tasks' output, unless it reads a source.
    fn written_bytes(&self) -> Option<u64> {
        match self {
            Self::Map(share) => matches!(share.input, Input::Rows(_)).then(|| share.bytes()),
            Self::Stitch { pieces, .. } => {
                Some(pieces.iter().map(|piece| files::size(&[piece.summary.clone(), piece.records.clone()])).sum())
            }
            Self::Write(part) => Some(files::size(&part.rows)),
        }
    }

    fn location(&self) -> Option<(&str, u64)> {
        let rows = match self {
            Self::Map(share) => match &share.input {
                Input::Split(_, split) => return split.location(),
                Input::Rows(rows) => rows.first(),
            },
            Self::Stitch { pieces, own } => pieces.iter().find(|it| own.contains(&it.segment)).map(|it| &it.records),
            Self::Write(part) => part.rows.first(),
        };
        rows.filter(|rows| !rows.lengths.is_empty()).map(|rows| (rows.url.as_str(), rows.offset))
    }
}

impl Run<'_> {
    /// The report of each duty, and then of each reducer.
    pub(super) fn stage(
        &self,
        name: &str,
        stage: &Stage,
        duties: Vec<Duty>,
        reducers: usize,
    ) -> Result<Vec<Report>, Error> {
        self.attempt.progress.begin(Phase { name: name.to_owned(), bytes: None });
        let folder = format!("{}/{}", self.shim.folder, files::unique());
        let reports = match duties.iter().map(Duty::written_bytes).sum() {
            Some(..SMALL_BYTES) => self.here(stage, &folder, duties, reducers)?,
            _ => self.on_cluster(name, stage, &folder, &duties, reducers)?,
        };
        self.attempt.outcome().spilled_bytes += reports.iter().map(|report| report.spilled_bytes).sum::<u64>();
        Ok(reports)
    }

    fn here(&self, stage: &Stage, folder: &str, duties: Vec<Duty>, reducers: usize) -> Result<Vec<Report>, Error> {
        let (context, exchange) =
            (Context::new(stage, self.attempt.library, &self.shim.link, folder), InMemory::default());
        let reducers = (0..reducers as u32).map(|id| Role::Reducer(ReducerId(id)));
        let roles = duties.into_iter().map(|duty| Role::Duty(Box::new(duty))).chain(reducers);
        roles.map(|role| context.run(role, &exchange)).collect()
    }

    fn on_cluster(
        &self,
        name: &str,
        stage: &Stage,
        folder: &str,
        duties: &[Duty],
        reducers: usize,
    ) -> Result<Vec<Report>, Error> {
        let (link, mut list) = (&self.shim.link, Vec::new());
        for duty in duties {
            let (url, offset) = duty.location().unwrap_or_default();
            let fields = [&message::encode(duty)?, url.as_bytes(), &offset.to_string().into_bytes()];
            link::write(&mut list, &fields).map_err(failed)?;
        }
        link.write_all(&format!("{folder}/duties"), &list).map_err(failed)?;
        link.write_all(&format!("{folder}/stage"), &message::encode(stage)?).map_err(failed)?;
        self.shim.run(name, folder, reducers, stage.environment.geoip.as_deref())?;
        let tasks = (0..duties.len()).map(|at| format!("m-{at}")).chain((0..reducers).map(|at| format!("r-{at}")));
        let mut reports: Vec<Report> = Vec::new();
        for task in tasks {
            let mut report: Report = message::decode(&link.read_all(&format!("{folder}/{task}")).map_err(failed)?)?;
            // The first reducer's report takes in all buckets, because a set for each would outgrow the driver.
            if let Some(first) = reports.get_mut(duties.len()) {
                first.statistics.take_buckets(&mut report.statistics);
            }
            reports.push(report);
        }
        Ok(reports)
    }
}
