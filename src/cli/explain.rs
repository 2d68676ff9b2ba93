//! `mrql explain`, which shows a query's plan and writes no results.

use super::incremental::IncrementalOptions;
use super::options::{ExecutionOptions, InputOptions, PartitionOptions, QueryOptions};
use super::{Failure, console, progress, script};
use crate::session::messages;
use mrql_engine::Error;
use mrql_engine::{Encode, Goal, Local, Mode, Sink};
use std::sync::Arc;

const EXAMPLES: &str = "\
Examples:
  mrql explain queries/sessions.mr
  mrql explain --analyze -e 'where status == 404 count by path' access.log";

/// Show the plan of a query
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// Run the query, discarding its results, and add each step's rows and time
    #[arg(long)]
    analyze: bool,
    /// Add the code that the JIT compiles, as Cranelift IR
    #[arg(long)]
    clif: bool,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    #[command(flatten)]
    incremental: IncrementalOptions,
    #[command(flatten)]
    partition: PartitionOptions,
}

impl Explain {
    pub fn execute(self) -> Result<(), Failure> {
        let execution = &self.execution;
        let mut session = script::session(self.query, &self.input, execution)?;
        let tuning = &mut session.request.tuning;
        self.partition.apply(tuning);
        tuning.analyzes = self.analyze;
        tuning.records = false;
        if !self.analyze {
            session.request.goal = Goal::Explain;
        }
        if let Some(cache) = self.incremental.cache(execution)? {
            session.use_cache(cache);
        }
        let mut query = script::compile(&mut session)?;
        let outcome = if self.analyze {
            // Rows that come from the cache pass no step that could count them.
            let engine = match session.request.mode {
                Mode::Incremental(_) => &Local,
                _ => session.engine(),
            };
            let outcome = progress::show(&session, execution, |bar| {
                query.run(engine, &|_| Ok(Box::new(Discard)), &bar.progress)
            })?;
            script::report(&session, &outcome, execution);
            Some(outcome)
        } else {
            script::review(&session, &query, execution)?;
            None
        };
        let mut text = (session.explain(&mut query, outcome.as_ref()))
            .map_err(|error| Failure::in_session(&session, &error))?;
        if self.clif {
            text = format!("{}\n\n{}", text.trim_end(), query.clif()?);
        }
        console::print(format!("{}\n", messages::visible_lines(text.trim_end())))
    }
}

struct Discard;

impl Sink for Discard {
    fn encoder(&self) -> Encode {
        Arc::new(|_, _| {})
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, _: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}
