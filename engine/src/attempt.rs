//! One try at running a plan, as an engine sees it.

use super::{Encode, JobCode, Outcome, Progress, Sink, lock, rows};
use mrql_compiler::plan::{Job, Plan, SourceScan, Work};
use mrql_compiler::{Catalog, Error, Library, Request};
use mrql_formats::{Extent, OutputOptions, Scan};
use mrql_runtime::shuffle::Report;
use mrql_runtime::statistics::{HistoryError, JobId, Run};
use mrql_runtime::{History, Partitioning};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

/// Schedules the tasks of a plan.
pub trait Engine {
    /// Runs every job of the attempt, and writes every result to it.
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error>;
}

/// A plan, and all that is needed to run it. Nothing of it lasts unless it is finished.
#[allow(missing_docs)]
pub struct Attempt<'a> {
    pub plan: &'a Plan,
    pub request: &'a Request,
    pub catalog: &'a Catalog,
    pub library: &'a Library,
    pub progress: &'a Progress,
    sinks: Vec<Mutex<Box<dyn Sink>>>,
    has_streamed: AtomicBool,
    outcome: Mutex<Outcome>,
    runs: Mutex<Vec<(JobId, Run)>>,
    history_trouble: Mutex<Option<HistoryError>>,
}

impl<'a> Attempt<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        request: &'a Request,
        catalog: &'a Catalog,
        library: &'a Library,
        progress: &'a Progress,
        sinks: Vec<Box<dyn Sink>>,
    ) -> Self {
        let (sinks, (has_streamed, outcome, runs, history_trouble)) =
            (sinks.into_iter().map(Mutex::new).collect(), Default::default());
        Self { plan, request, catalog, library, progress, sinks, has_streamed, outcome, runs, history_trouble }
    }

    /// What has been done so far.
    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        lock(&self.outcome)
    }

    /// The scan that gives the fields of all `readings`, which are of one source, one after the other.
    pub fn scan(&self, readings: &[&SourceScan]) -> Scan {
        let fields = readings.iter().flat_map(|reading| &reading.scan.fields).map(|(_, field)| field.clone()).collect();
        let extent =
            if readings.iter().any(|reading| reading.scan.whole_row) { Extent::WholeRow } else { Extent::Named };
        let scan = self.catalog.source(readings[0].scan.source).scan(fields, extent);
        if let [only] = readings { scan.with_bounds(only.bounds.clone()) } else { scan }
    }

    /// What turns the rows that `job` puts out into bytes.
    pub fn encoder(&self, job: &Job) -> Encode {
        job.result.map_or_else(|| Arc::new(rows::encode) as Encode, |result| lock(&self.sinks[result]).encoder())
    }

    /// Whether what is written to this result cannot be taken back.
    pub fn is_stream(&self, result: usize) -> bool {
        lock(&self.sinks[result]).is_stream()
    }

    /// The [`Sink::folder`] of a result.
    pub fn folder(&self, result: usize) -> Option<(String, OutputOptions)> {
        lock(&self.sinks[result]).folder().map(|(url, options)| (url.to_owned(), options.clone()))
    }

    /// Writes the next rows of a result, in the bytes of its [`encoder`](Self::encoder).
    pub fn write(&self, result: usize, bytes: &[u8]) -> Result<(), Error> {
        self.has_streamed.fetch_or(self.is_stream(result), Relaxed);
        lock(&self.sinks[result]).write(bytes)
    }

    pub(crate) fn has_streamed(&self) -> bool {
        self.has_streamed.load(Relaxed)
    }

    fn history(&self) -> Option<History> {
        self.request.tuning.history.as_ref().map(History::new)
    }

    /// The earlier runs of a shuffle, oldest first.
    pub fn past_runs(&self, work: &Work) -> Vec<Run> {
        let Some((history, job)) = self.history().zip(work.job(&self.request.tuning)) else { return Vec::new() };
        history.load(&job.id).map(|past| past.map(|past| past.runs).unwrap_or_default()).unwrap_or_else(|trouble| {
            lock(&self.history_trouble).get_or_insert(trouble);
            Vec::new()
        })
    }

    /// Adds a shuffle to the profile and, if the attempt is finished, to the history.
    pub fn conclude(&self, code: &JobCode<'_>, partitioning: &Partitioning, report: Report, result_bytes: u64) {
        let (mut profile, run) = partitioning.conclude(report, |key| code.label(key));
        let job = code.work().job(&self.request.tuning);
        profile.job = job.as_ref().map(|job| job.id.clone());
        profile.key = code.work().keys().iter().map(|key| &*key.name).collect::<Vec<_>>().join(", ");
        self.outcome().shuffles.push(profile);
        lock(&self.runs).extend(job.map(|job| (job, Run { result_bytes, ..run })));
    }

    /// Completes the results, and only then records the run.
    pub(crate) fn finish(mut self) -> Result<Outcome, Error> {
        std::mem::take(&mut self.sinks)
            .into_iter()
            .filter_map(|sink| sink.into_inner().ok())
            .try_for_each(Sink::finish)?;
        let (mut trouble, mut recorded) = (lock(&self.history_trouble).take(), Vec::new());
        for (job, run) in std::mem::take(&mut *lock(&self.runs)) {
            // Passes of one window, and uses of one `let`, are one run of one job.
            if let Some(history) = self.history().filter(|_| self.request.tuning.records && !recorded.contains(&job.id))
            {
                trouble = trouble.or(history.record(&job, run).err());
            }
            recorded.push(job.id);
        }
        let mut outcome = std::mem::take(&mut *self.outcome());
        outcome.warnings.extend(trouble.map(|trouble| trouble.to_string()));
        Ok(outcome)
    }
}
