//! A query from its text to its results.

use super::assertion::CheckedAssertion;
use super::attempt::{Attempt, Engine, Uncommitted};
use super::outcome::Outcome;
use super::outlet::Outlet;
use super::redaction::Redaction;
use super::rounds::{Ending, Rounds};
use super::row_by_row::{looks_row_by_row, streamed_sources};
use super::survey::FoundValues;
use crate::Cache;
use crate::progress::Progress;
use crate::sink::Sink;
use crate::{Config, Error, Request, Restart};
use mrql_compiler::{Diagnostic, Plan, Schemas, Target, Tuning, syntax};
use mrql_formats::Bookmark;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Makes the sink of a result.
pub type Open<'o> = dyn Fn(&Target) -> Result<Box<dyn Sink>, Error> + 'o;

/// Where the reading of each source has got to, by its number, for a query that gives each row as it arrives.
pub type Bookmarks = BTreeMap<usize, Bookmark>;

/// A query that has been checked against its inputs, and planned.
pub struct Query(Rounds);

impl Query {
    /// Parses the query, opens its sources, checks it and plans it.
    pub fn new(request: Request) -> Result<Self, Error> {
        let tree = syntax::parse(&request.script.text)?;
        let (config, library) = Config::resolve(request, looks_row_by_row(&tree))?;
        let mut rounds = Rounds::new(config, library, tree);
        rounds.plan()?;
        Ok(Self(rounds))
    }

    /// The plan, which prints as `mrql explain` shows it. After a run it is the one that gave the result.
    pub fn plan(&self) -> &Plan {
        &self.0.compiled.plan
    }

    /// The results that are written, which those of `assert`s are not.
    pub fn results(&self) -> impl Iterator<Item = &Target> + Clone {
        self.plan()
            .results
            .iter()
            .filter(|result| result.assertion.is_none())
    }

    /// Plans it with the wider types that earlier runs with `cache` have found, as a run would.
    pub fn recall_types(&mut self, cache: &Cache) -> Result<(), Error> {
        self.0.until_done(|rounds| {
            let known = (&rounds.catalog, &rounds.library, &rounds.config);
            let restart = crate::incremental::known_restart(&rounds.compiled.plan, cache, known);
            Ok(restart.map_or(Ending::Done(()), Ending::Restart))
        })
    }

    /// What an incremental run of it would find in `cache`, and keep there.
    pub fn explain_incremental(&self, cache: &Cache) -> String {
        let known = (&self.0.catalog, &self.0.library, &self.0.config);
        crate::incremental::explain(self.plan(), cache, known)
    }

    /// Cranelift's text of all code that the plan may run.
    pub fn clif(&self) -> Result<String, Error> {
        crate::task::listing(self.plan(), &self.0.library, &self.0.config.tuning)
    }

    /// What looks like a slip, as far as the input has been read. [`Outcome::notes`] replaces it after a run.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let slips = &self.0.compiled.slips;
        let missing = slips.missing_keys().iter();
        let missing = missing.map(|key| self.0.catalog.explain_missing(key, "the first rows"));
        slips.warnings().iter().cloned().chain(missing).collect()
    }

    /// Every file that it reads; `-` is standard input.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.catalog.sources().flat_map(|source| source.files())
    }

    /// The same as a report may show them: with no secret of a URL, and no value of a parameter.
    pub fn file_names(&self) -> Vec<String> {
        let redaction = Redaction::new(&self.0.config);
        let name = |file: &PathBuf| redaction.file_name(&file.to_string_lossy());
        self.files().map(name).collect()
    }

    /// What the compiler has been told of its sources.
    pub fn schemas(&self) -> &Schemas {
        self.0.catalog.schemas()
    }

    /// The sources that it reads.
    pub fn sources(&self) -> impl Iterator<Item = &mrql_formats::Source> {
        self.0.catalog.sources()
    }

    /// Bookmarks at the start of its sources, if every result is made row by row.
    pub fn first_bookmarks(&self) -> Option<Bookmarks> {
        Some(
            streamed_sources(self.plan())?
                .into_iter()
                .map(|source| (source, Bookmark::default()))
                .collect(),
        )
    }

    /// Narrows it to the rows after `bookmarks`, and gives those that stand after these rows.
    pub fn skip_to(&mut self, bookmarks: Bookmarks) -> Result<Bookmarks, Error> {
        let mut moved = Bookmarks::new();
        for (index, bookmark) in bookmarks {
            let bookmark = self
                .0
                .catalog
                .update(index, |source| source.skip_to(bookmark))?;
            moved.insert(index, bookmark);
        }
        self.0.plan()?;
        Ok(moved)
    }

    /// Notes in `bookmarks` the types that a run has found, so that later rows have the same.
    pub fn note_types(&self, bookmarks: &mut Bookmarks) {
        bookmarks
            .iter_mut()
            .for_each(|(source, bookmark)| self.0.catalog.source(*source).note_types(bookmark));
    }

    /// Whether it calls `now()`, so that a later run may give another result from the same rows.
    pub fn calls_now(&self) -> bool {
        self.0.library.environment().is_now_called()
    }

    /// How it runs.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Plans it again, to run in another way.
    pub fn retune(&mut self, tuning: Tuning) -> Result<(), Error> {
        self.0.config = Config {
            tuning,
            ..self.0.config.clone()
        };
        self.0.compile_seconds = 0.0;
        self.0.plan()
    }

    /// Runs it. `open` makes the sink of each result, once for every attempt; only the sinks of
    /// the attempt that succeeds are finished.
    pub fn run(
        &mut self,
        engine: &dyn Engine,
        open: &Open<'_>,
        progress: &Progress,
    ) -> Result<Outcome, Error> {
        self.run_uncommitted(engine, open, progress)?.commit()
    }

    /// The same, but the caller decides whether the results and the history are kept.
    pub fn run_uncommitted(
        &mut self,
        engine: &dyn Engine,
        open: &Open<'_>,
        progress: &Progress,
    ) -> Result<Uncommitted, Error> {
        let mut surveyed_bytes = 0;
        let mut interrupted: Vec<Option<Outlet>> = Vec::new();
        self.0.until_done(|rounds| {
            let plan = &rounds.compiled.plan;
            let Rounds {
                config,
                catalog,
                library,
                ..
            } = rounds;
            let start = |plan, outlets| {
                Attempt::new(
                    plan,
                    config,
                    catalog,
                    library,
                    progress,
                    &rounds.compiled,
                    outlets,
                )
            };
            if let Some(survey) = &plan.survey {
                let found = FoundValues::default();
                let attempt = start(
                    survey,
                    vec![Outlet::new(Box::new(found.clone()), &survey.results[0])],
                );
                let restart = run(engine, &attempt)?;
                surveyed_bytes += attempt.outcome().bytes_read;
                return Ok(
                    restart.map_or_else(|| Ending::PivotValues(found.take()), Ending::Restart)
                );
            }
            let mut assertions = Vec::new();
            let mut sink = |result: &Target| match &result.assertion {
                Some(assertion) => Ok(assertions
                    .push_mut(CheckedAssertion::new(assertion))
                    .sink(result)),
                None => open(result),
            };
            let mut outlets = Vec::new();
            for (at, result) in plan.results.iter().enumerate() {
                let fresh = Outlet::new(sink(result)?, result);
                outlets.push(match interrupted.get_mut(at).and_then(Option::take) {
                    Some(earlier) => earlier.resumed(fresh)?,
                    None => fresh,
                });
            }
            let attempt = start(plan, outlets);
            if let Some(restart) = run(engine, &attempt)? {
                interrupted = attempt.interrupt(&restart);
                return Ok(Ending::Restart(restart));
            }
            attempt.check_repeated()?;
            library.check_cancellation()?;
            attempt.review()?;
            let mut run = attempt.into_uncommitted();
            run.outcome.compile_seconds += rounds.compile_seconds;
            run.outcome.bytes_read += surveyed_bytes;
            run.outcome.assertions = assertions;
            Ok(Ending::Done(run))
        })
    }
}

/// Runs the jobs of `attempt`, and says why another is needed if one is.
fn run(engine: &dyn Engine, attempt: &Attempt<'_>) -> Result<Option<Restart>, Error> {
    match engine.run(attempt) {
        Ok(()) => Ok(None),
        Err(Error::Restart(restart)) => Ok(Some(restart)),
        Err(error) => Err(error),
    }
}
