//! What a run did.

use super::assertion::CheckedAssertion;
use super::redaction::Redaction;
use crate::task::JobCode;
use crate::{Config, Error};
use mrql_compiler::Diagnostic;
use mrql_compiler::plan::{Analysis, JobTimes};
use mrql_formats::{BadRow, Summary};
use mrql_runtime::shuffle::Report;
use mrql_runtime::statistics::{JobId, Run, StepCounts};
use mrql_runtime::{Partitioning, ShuffleProfile};
use mrql_values::warnings::{Subject, Warnings};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// What a run did. It serialises as `--profile` writes it: fields may be added, never changed.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// The good rows of all sources, each source counted once.
    pub rows_read: u64,
    /// The rows that were skipped.
    pub bad_rows: u64,
    /// The stored bytes of input that were read, in all readings of sources.
    pub bytes_read: u64,
    /// Those that an incremental run did not have to read.
    pub bytes_reused: u64,
    /// What went to disk, after compression.
    pub spilled_bytes: u64,
    /// Parsing, checking, planning and making machine code.
    pub compile_seconds: f64,
    /// One entry for each shuffle, in plan order.
    pub shuffles: Vec<ShuffleProfile>,
    /// The wall time of each job's phases, in plan order.
    pub jobs: Vec<JobTimes>,
    /// The first few skipped rows of each source.
    #[serde(skip)]
    pub first_bad: Vec<BadRow>,
    /// What the user should know of the input and of the history, each once.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// What has been assumed of the input, as it usually is. `--strict` allows it.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// What looks like a slip in the query.
    #[serde(skip)]
    pub notes: Vec<Diagnostic>,
    /// Each `assert`, in the order of the query.
    #[serde(skip)]
    pub assertions: Vec<CheckedAssertion>,
    /// The rows and time of each step, if [`Tuning::analyzes`](mrql_compiler::Tuning::analyzes).
    #[serde(skip)]
    pub analysis: Analysis,
    /// What finished shuffles will add to the history.
    #[serde(skip)]
    pub unrecorded_runs: Vec<(JobId, Run)>,
    /// And the rows of the steps of finished jobs.
    #[serde(skip)]
    pub(crate) step_counts: StepCounts,
    #[serde(skip)]
    value_warnings: Warnings,
    /// By source, its longest pass.
    #[serde(skip)]
    passes: BTreeMap<usize, Summary>,
    #[serde(skip)]
    seen_keys: Vec<String>,
}

/// Whether an input has a key.
pub(crate) enum Presence {
    /// A row has it, if only with null, or there is no row.
    Possible,
    /// No row that was read has it, and there may be more.
    NotSoFar,
    Absent,
}

impl Outcome {
    /// Takes in what one pass over `source` has read.
    pub fn add_pass(&mut self, source: usize, summary: Summary) {
        self.bytes_read += summary.bytes_read;
        self.seen_keys.extend(summary.seen_keys.iter().cloned());
        summary
            .warnings
            .iter()
            .for_each(|warning| self.warn(warning.clone()));
        self.keep_longest_pass(source, summary);
    }

    fn keep_longest_pass(&mut self, source: usize, summary: Summary) {
        let length = |pass: &Summary| pass.rows_read + pass.bad_rows;
        if self
            .passes
            .get(&source)
            .is_none_or(|earlier| length(earlier) < length(&summary))
        {
            self.passes.insert(source, summary);
        }
        self.rows_read = self.passes.values().map(|pass| pass.rows_read).sum();
        self.bad_rows = self.passes.values().map(|pass| pass.bad_rows).sum();
        self.first_bad = self
            .passes
            .values()
            .flat_map(|pass| pass.first_bad.clone())
            .collect();
    }

    /// Takes in the warnings about the values of some parts or segments, which come after all so far.
    pub fn add_value_warnings(&mut self, by_number: BTreeMap<u64, Warnings>) {
        by_number
            .into_values()
            .for_each(|warnings| self.value_warnings.append(warnings));
    }

    /// Adds a shuffle to the profile and, if the attempt is finished, to the history.
    pub fn add_shuffle(
        &mut self,
        config: &Config,
        code: &JobCode<'_>,
        partitioning: &Partitioning,
        report: Report,
        result_bytes: u64,
    ) {
        let run = Run {
            result_bytes,
            ..self.add_profile(config, code, partitioning, report)
        };
        let job = code.work().job(&config.tuning);
        self.unrecorded_runs.extend(job.map(|job| (job, run)));
    }

    /// The same, but it only gives the shuffle's entry for the history.
    pub(crate) fn add_profile(
        &mut self,
        config: &Config,
        code: &JobCode<'_>,
        partitioning: &Partitioning,
        report: Report,
    ) -> Run {
        let (mut profile, run) = partitioning.conclude(report, |key| code.label(key));
        let redaction = Redaction::new(config);
        let keys = code.work().keys().iter();
        profile.job = code.work().job(&config.tuning).map(|job| job.id);
        profile.key = Vec::from_iter(keys.map(|key| redaction.key_name(&key.name))).join(", ");
        redaction.hide_keys(&mut profile);
        self.shuffles.push(profile);
        run
    }

    /// Takes in what some `later` jobs have done.
    pub(crate) fn append(&mut self, later: Self) {
        self.bytes_read += later.bytes_read;
        self.bytes_reused += later.bytes_reused;
        self.compile_seconds += later.compile_seconds;
        self.shuffles.extend(later.shuffles);
        self.jobs.extend(later.jobs);
        self.analysis.flows.extend(later.analysis.flows);
        self.analysis.jobs.extend(later.analysis.jobs);
        self.analysis.shuffles.extend(later.analysis.shuffles);
        self.unrecorded_runs.extend(later.unrecorded_runs);
        self.step_counts.extend(later.step_counts);
        self.value_warnings.append(later.value_warnings);
        self.seen_keys.extend(later.seen_keys);
        later
            .warnings
            .into_iter()
            .for_each(|warning| self.warn(warning));
        for (source, summary) in later.passes {
            self.keep_longest_pass(source, summary);
        }
    }

    /// The `assert`s that some row breaks.
    pub fn failed_assertions(&self) -> impl Iterator<Item = &CheckedAssertion> {
        self.assertions
            .iter()
            .filter(|assertion| !assertion.holds())
    }

    /// Moves the warnings about values among the others, or fails at one that may have made the result wrong.
    pub(crate) fn close_value_warnings(&mut self, is_now_called: bool) -> Result<(), Error> {
        let mut raised = std::mem::take(&mut self.value_warnings);
        if !is_now_called {
            raised.take(Subject::NoOffset);
        }
        if let Some(fatal) = raised.iter().find(|warning| warning.is_error()) {
            return Err(Error::Evaluation(fatal.to_string()));
        }
        let years = raised.take(Subject::MissingYear);
        self.remarks.extend(years.iter().map(ToString::to_string));
        raised
            .iter()
            .for_each(|warning| self.warn(warning.to_string()));
        Ok(())
    }

    /// Says how many rows were skipped, and names the first few.
    pub fn skipped_rows(&self) -> Option<String> {
        let rows = if self.bad_rows == 1 { "row" } else { "rows" };
        let first: String = self
            .first_bad
            .iter()
            .map(|row| format!("\n{row}"))
            .collect();
        (self.bad_rows > 0).then(|| format!("{} bad {rows}{first}", self.bad_rows))
    }

    /// Adds a warning, unless it has been given.
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Writes the skipped lines, if [`Config::keeps_rejects`](crate::Config::keeps_rejects).
    pub fn write_rejects(&self, out: &mut impl Write) -> io::Result<()> {
        self.passes
            .values()
            .try_for_each(|pass| pass.write_rejects(out))
    }

    /// What the rows of `source`, or of all sources, say of a key that no schema lists.
    pub(crate) fn presence(&self, source: Option<usize>, key: &str) -> Presence {
        let passes = self.passes.iter();
        let passes = passes.filter(|(number, _)| source.is_none_or(|it| it == **number));
        let mut read = passes
            .map(|(_, pass)| pass)
            .filter(|pass| pass.rows_read > 0)
            .peekable();
        if read.peek().is_none() || self.seen_keys.iter().any(|seen| seen == key) {
            Presence::Possible
        } else if read.any(|pass| pass.is_partial) {
            Presence::NotSoFar
        } else {
            Presence::Absent
        }
    }
}
