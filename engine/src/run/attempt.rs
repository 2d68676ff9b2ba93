//! One try at running a plan, as an engine sees it.

use super::outcome::Outcome;
use super::outcome::Presence;
use super::outlet::Outlet;
use super::planning::Compiled;
use crate::Restart;
use crate::lock;
use crate::progress::Progress;
use crate::sink::{Encode, Sink};
use crate::{Catalog, Config, Error};
use mrql_compiler::check::Slips;
use mrql_compiler::plan::{Branch, Job, Plan, ShuffleWork, SourceScan};
use mrql_compiler::rules::Placement;
use mrql_compiler::{Diagnostic, Library};
use mrql_formats::{Cancellation, DeferredSignals, Scan, Source};
use mrql_output::OutputOptions;
use mrql_runtime::History;
use mrql_runtime::statistics::{HistoryError, Run};
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Schedules the tasks of a plan.
pub trait Engine {
    /// Runs every job of the attempt, and writes every result to it.
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error>;
}

/// A plan, and all that is needed to run it. Nothing of it lasts unless it is finished.
#[allow(missing_docs)]
pub struct Attempt<'a> {
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub catalog: &'a Catalog,
    pub library: &'a Library,
    pub progress: &'a Progress,
    /// Whether a late value could change how earlier rows are computed.
    pub(crate) may_need_floats: bool,
    outlets: Vec<Mutex<Outlet>>,
    outcome: Mutex<Outcome>,
    slips: &'a Slips,
    history_trouble: Mutex<Option<HistoryError>>,
}

impl<'a> Attempt<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        config: &'a Config,
        catalog: &'a Catalog,
        library: &'a Library,
        progress: &'a Progress,
        compiled: &'a Compiled,
        outlets: Vec<Outlet>,
    ) -> Self {
        Self {
            plan,
            config,
            catalog,
            library,
            progress,
            may_need_floats: compiled.may_need_floats,
            outlets: outlets.into_iter().map(Mutex::new).collect(),
            outcome: Mutex::default(),
            slips: &compiled.slips,
            history_trouble: Mutex::default(),
        }
    }

    /// What has been done so far.
    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        lock(&self.outcome)
    }

    /// The source that `branch` reads, unless its rows are those of a job.
    pub(crate) fn source(&self, branch: &Branch) -> Option<&'a Source> {
        branch
            .feed
            .source()
            .map(|reading| self.catalog.source(reading.scan.source))
    }

    /// The scan that gives the fields of all `readings`, which are of one source, one after the other.
    pub fn scan(&self, readings: &[&SourceScan]) -> Scan {
        let scan = self.catalog.scan(
            &readings
                .iter()
                .map(|reading| &reading.scan)
                .collect::<Vec<_>>(),
        );
        if let [only] = readings {
            scan.with_bounds(only.bounds.clone())
        } else {
            scan
        }
    }

    /// What turns the rows that `job` puts out into bytes.
    pub fn encoder(&self, job: &Job) -> Encode {
        job.result.map_or_else(
            || Arc::new(mrql_values::columnar::write_compact) as Encode,
            |result| lock(&self.outlets[result]).encoder.clone(),
        )
    }

    /// Whether what is written to this result cannot be taken back.
    pub fn is_stream(&self, result: usize) -> bool {
        lock(&self.outlets[result]).sink.is_stream()
    }

    /// The [`Sink::folder`] of a result.
    pub fn folder(&self, result: usize) -> Option<(String, OutputOptions)> {
        lock(&self.outlets[result])
            .sink
            .folder()
            .map(|(url, options)| (url.to_owned(), options.clone()))
    }

    /// Writes the next rows of a result, in the bytes of its [`encoder`](Self::encoder).
    pub fn write(&self, result: usize, bytes: &[u8]) -> Result<(), Error> {
        lock(&self.outlets[result]).write(bytes)
    }

    pub(crate) fn gathers_rows(&self, result: usize) -> bool {
        lock(&self.outlets[result]).sink.gathers_rows()
    }

    pub(crate) fn end_rows(&self, result: usize) -> Result<(), Error> {
        lock(&self.outlets[result]).sink.end_rows()
    }

    pub(crate) fn flush(&self, result: usize) -> Result<(), Error> {
        lock(&self.outlets[result]).sink.flush()
    }

    /// Fails unless it has given all the rows that earlier attempts have streamed.
    pub(crate) fn check_repeated(&self) -> Result<(), Error> {
        self.outlets
            .iter()
            .try_for_each(|outlet| lock(outlet).check_repeated())
    }

    /// For each result, what the attempt after `restart` goes on with.
    pub(crate) fn interrupt(self, restart: &Restart) -> Vec<Option<Outlet>> {
        let outlets = self.outlets.into_iter();
        outlets
            .map(|it| {
                it.into_inner()
                    .unwrap_or_else(PoisonError::into_inner)
                    .interrupted(restart)
            })
            .collect()
    }

    fn history(&self) -> Option<History> {
        self.config.tuning.history.as_ref().map(History::new)
    }

    /// The earlier runs of a shuffle, oldest first.
    pub fn past_runs(&self, work: &ShuffleWork) -> Vec<Run> {
        let Some((history, job)) = self.history().zip(work.job(&self.config.tuning)) else {
            return Vec::new();
        };
        history
            .load(&job.id)
            .map(|past| past.map(|past| past.runs).unwrap_or_default())
            .unwrap_or_else(|trouble| {
                lock(&self.history_trouble).get_or_insert(trouble);
                Vec::new()
            })
    }

    /// Gathers the warnings once all jobs have run. It fails if the input lacks a key, or under `--strict` if there are any, so an engine that
    /// writes results itself calls this first.
    pub fn review(&self) -> Result<(), Error> {
        let mut outcome = self.outcome();
        outcome.close_value_warnings(self.library.environment().is_now_called())?;
        outcome.notes = self.slips.warnings().to_vec();
        for key in self.slips.missing_keys() {
            match outcome.presence(key.source, &key.name) {
                Presence::Possible => {}
                Presence::NotSoFar => outcome
                    .notes
                    .push(self.catalog.explain_missing(key, "the rows that were read")),
                Presence::Absent => {
                    return Err(Error::Unsuited(
                        self.catalog.explain_missing(key, "the input").into(),
                    ));
                }
            }
        }
        let notes = outcome.notes.iter().map(Diagnostic::in_one_line);
        let all: Vec<_> = notes
            .chain(outcome.warnings.iter().cloned())
            .chain(outcome.skipped_rows())
            .collect();
        if self.config.is_strict && !all.is_empty() {
            Err(Error::Strict(all))
        } else {
            Ok(())
        }
    }

    pub(crate) fn into_uncommitted(self) -> Uncommitted {
        let outcome = std::mem::take(&mut *self.outcome());
        let (history, history_trouble) = (self.history(), lock(&self.history_trouble).take());
        // A run that fails is repeated. That does no harm to a file, but would append to a folder twice.
        let mut sinks = Vec::from_iter(self.plan.results.iter().zip(self.outlets));
        sinks.sort_by_key(|(result, _)| result.partition_by.is_some());
        let sinks = sinks
            .into_iter()
            .filter_map(|(_, outlet)| Some(outlet.into_inner().ok()?.sink))
            .collect();
        Uncommitted {
            outcome,
            sinks,
            cancellation: self.library.cancellation().clone(),
            query: (self.config.placement != Placement::Incremental).then_some(self.plan.query),
            history: history.filter(|_| self.config.tuning.records),
            history_trouble,
        }
    }
}

/// A run that has succeeded, and has not yet changed a file or the history. Dropped, it never does.
#[must_use]
pub struct Uncommitted {
    /// What it did.
    pub outcome: Outcome,
    sinks: Vec<Box<dyn Sink>>,
    cancellation: Cancellation,
    /// What its step counts are kept under, unless they may be of only a part of the input.
    query: Option<u64>,
    history: Option<History>,
    history_trouble: Option<HistoryError>,
}

impl Uncommitted {
    /// Completes the results, and only then records the run.
    pub fn commit(self) -> Result<Outcome, Error> {
        let Self {
            mut outcome,
            mut sinks,
            cancellation,
            query,
            history,
            mut history_trouble,
        } = self;
        sinks
            .iter_mut()
            .try_for_each(|sink| sink.prepare(&cancellation))?;
        cancellation.check()?;
        publish(sinks, &cancellation)?;
        let mut recorded = Vec::new();
        for (job, run) in std::mem::take(&mut outcome.unrecorded_runs) {
            // Passes of one window, and uses of one `let`, are one run of one job.
            if let Some(history) = history.as_ref().filter(|_| !recorded.contains(&job.id)) {
                history_trouble = history_trouble.or(history.record(&job, run).err());
            }
            recorded.push(job.id);
        }
        if let Some((history, query)) = history.zip(query) {
            let counts = std::mem::take(&mut outcome.step_counts);
            history_trouble =
                history_trouble.or(history.record_steps(query, recorded, counts).err());
        }
        outcome
            .warnings
            .extend(history_trouble.map(|trouble| trouble.to_string()));
        Ok(outcome)
    }
}

/// Puts all results in their places. A signal ends the process only when that has been done, or taken back.
fn publish(sinks: Vec<Box<dyn Sink>>, cancellation: &Cancellation) -> Result<(), Error> {
    let _signals = DeferredSignals::start();
    // Bound after the signals, so that it is dropped before them.
    let mut sinks = sinks;
    sinks
        .iter_mut()
        .try_for_each(|sink| sink.begin(cancellation))?;
    sinks.into_iter().try_for_each(Sink::finish)?;
    // The status will be that of a run that has written nothing, and a second `append` would repeat the rows.
    if DeferredSignals::will_end_process() {
        _ = writeln!(
            std::io::stderr(),
            "mrql: stopped by a signal, after all results had been written"
        );
    }
    Ok(())
}
