//! `mrql run`.

use super::incremental::IncrementalOptions;
use super::options::{ExecutionOptions, InputOptions, PartitionOptions, QueryOptions, StyleOptions};
use super::records::RecordOptions;
use super::script::Script;
use super::trial::Trial;
use super::{Failure, chart, console, progress, report};
use crate::sink;
use mrql_compiler::{LocalTimes, Target};
use mrql_formats::{OutputFormat, OutputOptions};
use std::path::{Path, PathBuf};
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  mrql run -e 'where status >= 500 count by path limit 10' 'access.log*'
  zcat app.jsonl.gz | mrql run -e 'group by user.id aggregate p99 = quantile(ms, 0.99)'
  mrql run -e 'group by hour(time) count' access.log --chart
  mrql run -e 'from csv(header: false, delimiter: \";\") count by c2' export.txt
  mrql run daily.mr --set day=2024-03-02 -o daily.parquet --memory 2G";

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
    execution: ExecutionOptions,
    #[command(flatten)]
    partition: PartitionOptions,
}

impl RunCommand {
    pub fn execute(self) -> Result<(), Failure> {
        let started = Instant::now();
        let tuning = self.partition.apply(self.execution.tuning()?);
        let incremental = self.incremental.engine(&self.execution)?;
        let local_times = self.local_times();
        let mut script = Script::new(self.query, &self.input, &self.execution, tuning)?;
        script.request.local_times = local_times;
        script.request.keeps_rejects = self.records.keeps_rejects();
        let mut query = script.compile()?;
        super::schema::note_richer_ways(query.sources().filter(|_| !self.execution.quiet));

        let results = query.results();
        if self.output.is_some() && results.clone().all(|result| result.path.is_some()) {
            return Err(Failure::usage("every result of the query has an `into`, so nothing would go to --output"));
        }
        let place = |result: &Target| sink::place(result.path.as_ref().or(self.output.as_ref()));
        sink::refuse_clashes(results.map(place).chain(self.records.places()), script.inputs(&query))?;
        let records = self.records.open()?;

        let for_files = OutputOptions { spreadsheet_safe: self.style.spreadsheet_safe, ..OutputOptions::default() };
        let for_result =
            OutputOptions { format: self.style.format, terminal_width: console::terminal_width(), ..for_files.clone() };
        let open = |result: &Target| match result.path {
            Some(_) => self.execution.engine.sink(place(result), &result.columns, &for_files),
            None if self.style.chart => chart::sink(place(result), result, &for_result, &script.request.tuning),
            None => self.execution.engine.sink(place(result), &result.columns, &for_result),
        };
        let engine = incremental.as_ref().map_or_else(|| self.execution.engine.engine(), |engine| engine);
        let run = progress::run_uncommitted(&script, &mut query, &self.execution, engine, open)?;

        // The records are written first and published last, so that a failure of either side changes no file.
        let trial = Trial { title: "This run", outcome: &run.outcome, seconds: started.elapsed().as_secs_f64() };
        let records = records.write(&run.outcome, &run.outcome, || report::page(&script, query.plan(), &[trial]))?;
        let mut outcome = run.commit()?;
        outcome.warnings.extend(incremental.and_then(|engine| engine.0.take_trouble()));
        if !self.execution.quiet {
            script.warn_of(&outcome);
        }
        console::skipped_rows(&outcome);
        records.publish()?;
        Failure::check_assertions(&outcome)
    }

    fn local_times(&self) -> LocalTimes {
        let extension = self.output.as_deref().and_then(Path::extension).map(|it| it.to_string_lossy().to_lowercase());
        match self.style.format.or_else(|| OutputFormat::of_extension(&extension?)) {
            _ if !self.style.local_times => LocalTimes::Nowhere,
            Some(OutputFormat::Parquet) => LocalTimes::InNamedFiles,
            _ => LocalTimes::Everywhere,
        }
    }
}
