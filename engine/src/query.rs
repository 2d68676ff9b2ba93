//! A query from its text to its results.

use crate::{Attempt, Engine, Outcome, Progress, Sink};
use mrql_compiler::check::{self, Assumption};
use mrql_compiler::rules::{self, RuleContext};
use mrql_compiler::{Catalog, Diagnostic, Error, Library, Plan, Request, Target, Tuning, plan, syntax};
use mrql_formats::Widening;
use std::path::PathBuf;
use std::time::Instant;

/// Makes the sink of a result.
pub type Open<'o> = dyn Fn(&Target) -> Result<Box<dyn Sink>, Error> + 'o;

/// A query that has been checked against its inputs, and planned.
pub struct Query {
    request: Request,
    tree: syntax::Program,
    library: Library,
    catalog: Catalog,
    /// The shapes of the joins whose other side has proved too large to look up.
    large_joins: Vec<String>,
    plan: Plan,
    warnings: Vec<Diagnostic>,
    assumptions: Vec<Assumption>,
    compile_seconds: f64,
}

impl Query {
    /// Parses the query, opens its sources, checks it and plans it.
    pub fn new(mut request: Request) -> Result<Self, Error> {
        let started = Instant::now();
        let tree = syntax::parse(&request.text)?;
        let library = Library::new(&request.environment, request.functions.clone())?;
        request.settings.timezone = library.environment().timezone().clone();
        let (catalog, large_joins, plan, warnings, assumptions) = Default::default();
        let compile_seconds = started.elapsed().as_secs_f64();
        let mut query =
            Self { request, tree, library, catalog, large_joins, plan, warnings, assumptions, compile_seconds };
        query.compile()?;
        Ok(query)
    }

    fn compile(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        let checked = loop {
            match check::check(&self.tree, &self.request, &self.library, &mut self.catalog) {
                Err(Error::Mistyped(_)) if self.catalog.settle(&self.request.text) => {}
                checked => break checked?,
            }
        };
        let (mut program, tuning) = (checked.program, &self.request.tuning);
        let facts =
            RuleContext { library: &self.library, catalog: &self.catalog, tuning, large_joins: &self.large_joins };
        rules::RULES.iter().for_each(|(_, rule)| rule(&mut program, &facts));
        self.plan = plan::cut(program, &self.catalog, tuning);
        (self.warnings, self.assumptions) = (checked.warnings, checked.assumptions);
        self.compile_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// The plan, which prints as `mrql explain` shows it. After a run it is the one that gave the result.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Cranelift's text of all code that the plan may run.
    pub fn clif(&self) -> Result<String, Error> {
        crate::listing(&self.plan, &self.request.tuning)
    }

    /// What looks like a slip, as far as the input has been read. [`Outcome::notes`] replaces it after a run.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.warnings.iter().cloned().chain(self.assumptions.iter().map(|it| it.warning("the first rows"))).collect()
    }

    /// Every file that it reads; `-` is standard input.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.catalog.sources().flat_map(|source| source.files())
    }

    /// Plans it again, to run in another way.
    pub fn retune(&mut self, tuning: Tuning) -> Result<(), Error> {
        (self.request.tuning, self.compile_seconds) = (tuning, 0.0);
        self.compile()
    }

    /// Runs it. `open` makes the sink of each result, once for every attempt; only the sinks of
    /// the attempt that succeeds are finished.
    pub fn run(&mut self, engine: &dyn Engine, open: &Open<'_>, progress: &Progress) -> Result<Outcome, Error> {
        loop {
            let sinks = self.plan.results.iter().map(open).collect::<Result<_, _>>()?;
            let attempt = Attempt::new(&self.plan, &self.request, &self.catalog, &self.library, progress, sinks);
            let ran = engine.run(&attempt);
            match (ran, attempt.has_streamed()) {
                (Ok(()), _) => {
                    let mut outcome = attempt.finish()?;
                    outcome.compile_seconds += self.compile_seconds;
                    let unseen = self.assumptions.iter().filter(|it| !outcome.may_have(&it.name));
                    outcome.notes =
                        self.warnings.iter().cloned().chain(unseen.map(|it| it.warning("the input"))).collect();
                    return Ok(outcome);
                }
                (Err(Error::Widen(_, widening)), true) => {
                    return Err(mrql_formats::Error::CannotRestart(widening).into());
                }
                (Err(Error::Widen(source, widening)), false) => {
                    drop(attempt);
                    self.widen(source, &widening)?;
                }
                (Err(Error::Replan(shape)), false) => {
                    drop(attempt);
                    self.large_joins.push(shape);
                    self.compile()?;
                }
                (Err(error), _) => return Err(error),
            }
        }
    }

    fn widen(&mut self, source: usize, widening: &Widening) -> Result<(), Error> {
        self.catalog.widen(source, widening)?;
        self.compile().map_err(|error| match error {
            Error::Query(mut diagnostic) | Error::Mistyped(mut diagnostic) => {
                diagnostic.message = format!("{widening}: {}", diagnostic.message);
                Error::Widened(diagnostic)
            }
            other => other,
        })
    }
}
