//! `mrql run`.

use super::follow::FollowOptions;
use super::incremental::{self, IncrementalOptions, ShellOptions};
use super::invocation::Invocation;
use super::local_times::TextOutputs;
use super::options::{
    ExecutionOptions, InputOptions, PartitionOptions, QueryOptions, StyleOptions,
};
use super::records::RecordOptions;
use super::{Failure, follow, progress, script};
use crate::sink;
use mrql_engine::{Goal, Mode};
use mrql_formats::FormulaGuard;
use mrql_output::Target;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  mrql run -e 'where status >= 500 count by path limit 10' 'access.log*'
  zcat app.jsonl.gz | mrql run -e 'group by user.id aggregate p99 = quantile(ms, 0.99)'
  mrql run -e 'group by hour(time) count' access.log --chart
  mrql run -e 'from csv(header: false, delimiter: \";\") count by c2' export.txt
  mrql run queries/traffic.mr access.log -o traffic.html
  mrql run daily.mr --set day=2024-03-02 -o daily.parquet --memory 2G
  mrql run -e 'where time > now() - 5m count by status' access.log --follow";

/// Run a query
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunCommand {
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    input: InputOptions,
    /// Write the result here, whole or not at all; the extension picks format and compression
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    style: StyleOptions,
    #[command(flatten)]
    records: RecordOptions,
    #[command(flatten)]
    incremental: IncrementalOptions,
    #[command(flatten)]
    follow: FollowOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    #[command(flatten)]
    partition: PartitionOptions,
    #[command(flatten)]
    shell: ShellOptions,
}

impl RunCommand {
    pub fn execute(self) -> Result<(), Failure> {
        let started = Instant::now();
        let mut session = script::session(self.query.clone(), &self.input, &self.execution)?;
        session.write_to(self.output.as_ref(), self.style.format)?;
        session.output.with_query = self.style.with_query;
        session.output.side_files = self.records.places().collect();
        let request = &mut session.request;
        self.partition.apply(&mut request.tuning);
        if self.style.local_times {
            request.script.local_times = Some(Arc::new(TextOutputs {
                format: self.style.format,
                output: self.output.clone(),
            }));
        }
        request.keeps_rejects = self.records.keeps_rejects();
        if self.style.spreadsheet_safe {
            request.reading.formula_guard = FormulaGuard::Everywhere;
        }
        let cache =
            (self.shell).cache(&self.incremental, &self.execution, &request.tuning.temp_dir)?;
        if self.follow.follow {
            incremental::refuse_cluster("--follow", &self.execution)?;
        } else if !matches!(request.mode, Mode::Cluster(_)) {
            super::huge_pages::allow_later(request.tuning.memory);
        }
        let mut invocation = Invocation {
            session,
            records: self.records,
            execution: self.execution,
            draws_chart: self.style.chart,
            is_in_shell: self.shell.in_shell,
        };
        if self.follow.follow {
            let size = self.incremental.incremental_size;
            return follow::follow(invocation, self.follow.every, cache, size);
        }
        if let Some(cache) = cache {
            invocation.session.use_cache(cache);
        }
        if sink::place(self.output.as_ref()) == Target::Stdout {
            invocation.session.request.goal = Goal::Stream;
        }
        run_once(invocation, started)
    }
}

fn run_once(mut invocation: Invocation, started: Instant) -> Result<(), Failure> {
    let mut query = script::compile(&mut invocation.session)?;
    let session = &invocation.session;
    session.check_outputs(&query)?;
    let records = invocation.records.open()?;
    let open = session.opener(&query, |result| invocation.sink(result));
    let run = progress::show(session, &invocation.execution, |bar| {
        let open = |result: &_| Ok(bar.yielding_to(open(result)?));
        query.run_uncommitted(session.engine(), &open, &bar.progress)
    })?;
    let outcome = invocation.commit(run, &query, records, started)?;
    script::report(session, &outcome, &invocation.execution);
    Failure::check_assertions(&outcome)
}
