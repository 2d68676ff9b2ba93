//! What `mrql run` adds to a session: a terminal, a chart, and the records of the run.

use super::options::ExecutionOptions;
use super::records::{RecordOptions, Records};
use super::trial::Trial;
use super::{Failure, chart, console, report};
use crate::session::Session;
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::{Outcome, Query, Sink, Uncommitted};
use mrql_output::{OutputFormat, OutputOptions};
use std::time::Instant;

/// All that the command line says of a run, once its query has been read.
pub struct Invocation {
    pub session: Session,
    pub records: RecordOptions,
    pub execution: ExecutionOptions,
    pub draws_chart: bool,
    pub is_in_shell: bool,
}

impl Invocation {
    pub fn has_chart(&self, result: &Target) -> bool {
        self.draws_chart && result.path.is_none() && self.session.page_of(result).is_none()
    }

    pub fn output_options(&self, result: &Target) -> OutputOptions {
        let mut options = self.session.output_options(result);
        if result.path.is_none() {
            options.terminal_width = console::terminal_width();
        }
        // The shell has a pager, and a table that is asked for by name has all its rows.
        if self.is_in_shell && options.terminal_width.is_some() {
            options.format.get_or_insert(OutputFormat::Table);
        }
        options
    }

    pub fn sink(&self, result: &Target) -> Result<Box<dyn Sink>, Error> {
        let options = self.output_options(result);
        if self.has_chart(result) {
            chart::sink(self.session.place(result), result, &options, &self.session)
        } else {
            self.session.sink(result, &options)
        }
    }

    /// Completes the results of a run and its `records`.
    pub fn commit(
        &self,
        run: Uncommitted,
        query: &Query,
        records: Records,
        started: Instant,
    ) -> Result<Outcome, Failure> {
        // The records are written first and published last, so that a failure of either side changes no file.
        let trial = Trial {
            title: "This run",
            outcome: &run.outcome,
            seconds: started.elapsed().as_secs_f64(),
        };
        let records = records.write(&run.outcome, &run.outcome, || {
            report::page(&self.session, query, &[trial])
        })?;
        let outcome = self.session.commit(run)?;
        records.publish().map(|()| outcome)
    }
}
