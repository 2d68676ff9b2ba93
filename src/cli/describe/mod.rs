//! `mrql describe`: a first look at some files.

mod report;
mod suggestions;

use super::incremental::{self, IncrementalOptions, ShellOptions};
use super::options::{self, ExecutionOptions, InputOptions};
use super::{Failure, console, progress, script};
use crate::{describe, sink};
use mrql_formats::mask_secrets;
use mrql_output::{OutputFormat, OutputOptions};
use std::path::PathBuf;

/// Summarise each column of some files, and suggest queries to try
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mrql describe access.log\n  mrql describe 'exports/*.csv' -f json"
)]
pub struct Describe {
    /// Files, folders or globs, read as one source ("-" is standard input)
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Write only the table of columns, in this format [default: a report for people]
    #[arg(short, long, value_parser = options::one_of(OutputFormat::names(), OutputFormat::named))]
    format: Option<OutputFormat>,
    /// Write the table of columns here; the extension picks format and compression
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    #[command(flatten)]
    incremental: IncrementalOptions,
    #[command(flatten)]
    shell: ShellOptions,
}

impl Describe {
    pub fn execute(self) -> Result<(), Failure> {
        incremental::refuse_cluster("describe", &self.execution)?;
        if self.format.is_none() && self.output.as_deref().is_some_and(mrql_compiler::is_page) {
            return Err(Failure::usage(
                "`describe` makes no page; write a .md, .csv, .json or .xlsx file",
            ));
        }
        let place = sink::place(self.output.as_ref());
        place.check_name(self.format)?;
        let mut session = script::unbound(&self.input, &self.execution)?;
        session.request.script.files = self.files.clone();
        let temp_dir = &session.request.tuning.temp_dir;
        if let Some(cache) = (self.shell).cache(&self.incremental, &self.execution, temp_dir)? {
            session.use_cache(cache);
        }
        session.select_all();
        let mut query = script::compile(&mut session)?;
        session.refuse_clashes(&query, vec![place.clone()])?;
        let (profiles, outcome) = progress::show(&session, &self.execution, |bar| {
            session.profile(&mut query, &bar.progress)
        })?;
        script::report(&session, &outcome, &self.execution);

        if self.output.is_some()
            || self
                .format
                .is_some_and(|format| format != OutputFormat::Table)
        {
            let options = OutputOptions {
                format: self.format,
                terminal_width: console::terminal_width(),
                ..session.options_at(&place)
            };
            sink::write_rows(
                sink::formatted(place, &describe::columns(), &options)?,
                profiles.iter().map(describe::row),
            )?;
            if !self.execution.quiet {
                for note in session.guard_notes() {
                    console::note(&note);
                }
            }
            return Ok(());
        }
        let source = query.sources().next().expect("the query has one source");
        if profiles.is_empty() {
            console::note(&format!(
                "{} has no rows, and no columns",
                self.files[0].display()
            ));
            return Ok(());
        }
        report::print(source, &profiles)?;
        let files = self
            .files
            .iter()
            .map(|file| mask_secrets(&file.to_string_lossy()).to_string());
        let files = files.map(|file| {
            if file.starts_with('-') && file != "-" {
                format!("./{file}")
            } else {
                file
            }
        });
        console::print(suggestions::commands(
            profiles,
            &Vec::from_iter(files.chain(self.input.arguments())),
        ))
    }
}
