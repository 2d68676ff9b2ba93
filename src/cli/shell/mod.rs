//! `mrql shell`.

mod completion;
mod definitions;
mod pager;
mod tokens;

use super::incremental::{self, IncrementalOptions};
use super::options::{
    ExecutionOptions, InputOptions, PartitionOptions, QueryOptions, SHELL_ENTRIES, StyleOptions,
};
use super::{Failure, console, schema, script};
use crate::session::{Session, messages};
use completion::Vocabulary;
use definitions::{Definitions, Program};
use mrql_compiler::syntax::spell_name;
use mrql_engine::Query;
use mrql_runtime::program;
use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{ColorMode, CompletionType, Config, Editor};
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const HELP: &str = "\
Type a query, such as `limit 5`. Tab completes columns and functions, and a \\ at the end of a line continues it.
A `let`, `fn`, `reducer`, `source` or `param` is kept for later queries.
  .schema           the columns
  .describe         the values of each column
  .definitions      what is kept
  .explain QUERY    the plan
  .functions WORD   the functions
  .quit             leave; so does Ctrl-D. Ctrl-C stops a query.
";
const KEPT_LINES: usize = 1000;

type Prompt = Editor<Vocabulary, FileHistory>;

/// Query some files at a prompt, with history and completion
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Shell {
    /// Files, folders or globs, read as one source
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    style: StyleOptions,
    #[command(flatten)]
    incremental: IncrementalOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    #[command(flatten)]
    partition: PartitionOptions,
    #[arg(skip)]
    definitions: Definitions,
    /// The file of a cache that ends with the shell.
    #[arg(skip)]
    cache: Option<OwnedFd>,
}

impl Shell {
    pub fn execute(mut self) -> Result<(), Failure> {
        let once_only = || {
            Failure::usage(
                "the shell reads its input for every query, so it needs files, not a pipe",
            )
        };
        if self.files.iter().any(|file| file.as_os_str() == "-") {
            return Err(once_only());
        }
        let source = schema::open(self.files.clone(), &self.input)?;
        source.bytes().ok_or_else(once_only)?;
        self.cache = self.own_cache()?;

        let mut prompt = prompt().map_err(failed)?;
        let columns = source.schema().columns.iter();
        prompt.set_helper(Some(Vocabulary::new(
            columns.map(|column| column.name.as_str()),
        )));
        let is_typed = io::stdin().is_terminal();
        let mut history = self
            .execution
            .history_folder()
            .filter(|_| is_typed)
            .map(|folder| folder.join(SHELL_ENTRIES));
        if is_typed {
            // There is no such file before the first query.
            history.as_ref().map(|file| prompt.load_history(file));
            // A handled signal, unlike an ignored one, is back to its default in a child.
            signal_hook::flag::register(
                signal_hook::consts::SIGINT,
                Arc::new(AtomicBool::new(false)),
            )
            .map_err(failed)?;
            console::print(HELP)?;
        }

        while let Some(entry) = read(&mut prompt)? {
            if let Some(Err(error)) = history
                .as_deref()
                .map(|file| remember(&mut prompt, &entry, file))
            {
                console::warning(&format!("cannot keep the lines that you type: {error}"));
                history = None;
            }
            let done = match entry
                .split_once(char::is_whitespace)
                .unwrap_or((&entry, ""))
            {
                (".quit" | ".exit" | "quit" | "exit", _) => break,
                (".schema", _) => schema::describe(&source),
                (".describe", _) => self.describe(),
                (".definitions", _) => {
                    console::print(messages::visible_lines(&self.definitions.listing()))
                }
                (".functions", word) => start(
                    mrql()?
                        .arg("functions")
                        .args(word.split_whitespace().take(1)),
                ),
                (".explain", query) => self.explain(query),
                (command, _) if command.starts_with('.') || command == "help" => {
                    console::print(HELP)
                }
                _ => self.enter(&entry, prompt.helper_mut().expect("it has been set")),
            };
            match done {
                Err(Failure::ClosedPipe) => break,
                done => done.unwrap_or_else(|failure| _ = console::failure(failure)),
            }
        }
        Ok(())
    }

    /// A file for the queries to inherit, unless they have the cache of `--incremental`, or none.
    fn own_cache(&self) -> Result<Option<OwnedFd>, Failure> {
        let has_lasting_cache = self.incremental.cache(&self.execution)?.is_some();
        if has_lasting_cache
            || self.execution.history_folder().is_none()
            || self.execution.engine.platform().is_some()
        {
            return Ok(None);
        }
        match incremental::scratch_file(&self.execution.tuning()?.temp_dir) {
            // A duplicate is not closed when a child starts.
            Ok(file) => rustix::io::dup(file).map(Some).map_err(failed),
            Err(trouble) => {
                console::warning(&trouble);
                Ok(None)
            }
        }
    }

    /// Keeps the definitions of `entry`, if they make sense, and runs its results.
    fn enter(&mut self, entry: &str, vocabulary: &mut Vocabulary) -> Result<(), Failure> {
        let (all, own, results) = self
            .definitions
            .with(entry)
            .map_err(|mistake| mistaken(&mistake, entry))?;
        let trials = own
            .relations()
            .map(|name| format!("from {}", spell_name(name)));
        for trial in trials.chain((!own.is_empty()).then(|| "count".to_owned())) {
            let (_, query) = self.compile(program(&all, &trial)?)?;
            vocabulary.add_names(
                query
                    .results()
                    .flat_map(|result| &result.columns)
                    .map(|(name, _)| name.as_str()),
            );
        }
        vocabulary.add_words(own.words());
        self.definitions = all;
        if results.is_empty() {
            Ok(())
        } else {
            self.run(self.definitions.program(&results, entry))
        }
    }

    /// The `--input`s that give the shell's files to the sources of `program` that have no path.
    fn inputs(&self, program: &Program) -> Vec<(String, PathBuf)> {
        program
            .pathless
            .iter()
            .flat_map(|name| self.files.iter().map(|file| (name.clone(), file.clone())))
            .collect()
    }

    fn compile(&self, program: Program) -> Result<(Session, Query), Failure> {
        let (input, files) = (self.inputs(&program), self.files.clone());
        let query = QueryOptions {
            expression: Some(program.text),
            files,
            input,
            ..Default::default()
        };
        let mut session = script::session(query, &self.input, &self.execution)?;
        self.partition.apply(&mut session.request.tuning);
        session.request.goal = mrql_engine::Goal::Check;
        let query = ManuallyDrop::into_inner(script::compile(&mut session)?);
        Ok((session, query))
    }

    fn explain(&self, entry: &str) -> Result<(), Failure> {
        let (session, query) = self.compile(program(&self.definitions, entry)?)?;
        script::review(&session, &query, &self.execution)?;
        console::print(format!(
            "{}\n",
            messages::visible_lines(query.plan().to_string().trim_end())
        ))
    }

    /// Runs `mrql describe`, which keeps all columns for the queries after it.
    fn describe(&self) -> Result<(), Failure> {
        let mut command = self.command("describe")?;
        if let Some(folder) = self.execution.history.folder() {
            command.args([OsString::from("--stats-dir"), folder.into()]);
        }
        let size = self.incremental.incremental_size;
        command.arg(format!("--incremental-size={size}"));
        command.args(self.incremental.incremental.then_some("--incremental"));
        start(
            command
                .args(self.input.arguments())
                .arg("--")
                .args(&self.files),
        )
    }

    /// A command of mrql that uses the shell's cache.
    fn command(&self, name: &str) -> Result<Command, Failure> {
        let mut command = mrql()?;
        command.args([name, "--in-shell"]);
        if let Some(cache) = &self.cache {
            command.arg(format!("--shell-cache=/dev/fd/{}", cache.as_raw_fd()));
        }
        Ok(command)
    }

    /// Runs `program` with the shell's own files and options.
    fn run(&self, program: Program) -> Result<(), Failure> {
        let mut command = self.command("run")?;
        command.arg(format!("--expression={}", program.text));
        for (name, file) in self.inputs(&program) {
            command
                .arg([OsString::from(format!("--input={name}=")), file.into()].join("".as_ref()));
        }
        start(command.args(program::arguments().into_iter().skip(2)))
    }
}

/// The program for `entry`, whose own definitions are not kept.
fn program(definitions: &Definitions, entry: &str) -> Result<Program, Failure> {
    let (all, _, results) = definitions
        .with(entry)
        .map_err(|mistake| mistaken(&mistake, entry))?;
    Ok(all.program(&results, entry))
}

fn mistaken(mistake: &mrql_compiler::Diagnostic, entry: &str) -> Failure {
    Failure::usage(messages::against(mistake, "query", entry))
}

fn failed(cause: impl std::fmt::Display) -> Failure {
    Failure::Run(format!("the shell cannot go on: {cause}"))
}

fn prompt() -> rustyline::Result<Prompt> {
    let colours = if console::has_colour() {
        ColorMode::Enabled
    } else {
        ColorMode::Disabled
    };
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .color_mode(colours);
    Editor::with_config(config.max_history_size(KEPT_LINES)?.build())
}

/// The next entry that is not blank.
fn read(prompt: &mut Prompt) -> Result<Option<String>, Failure> {
    let mut entry = String::new();
    loop {
        match prompt.readline(if entry.is_empty() { "mrql> " } else { "    > " }) {
            Ok(line) => match line.trim().strip_suffix('\\') {
                Some(start) => entry += &format!("{start}\n"),
                None if entry.is_empty() && line.trim().is_empty() => {}
                None if !line.trim().is_empty() && tokens::goes_on(&format!("{entry}{line}")) => {
                    entry += &format!("{line}\n")
                }
                None => return Ok(Some(entry + line.trim())),
            },
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) => {
                return Ok(Some(entry).filter(|unfinished| !unfinished.is_empty()));
            }
            Err(error) => return Err(failed(error)),
        }
    }
}

fn remember(prompt: &mut Prompt, entry: &str, file: &Path) -> rustyline::Result<()> {
    prompt.add_history_entry(entry)?;
    // With stars for its secrets it would be another query.
    if mrql_formats::mask_secrets(entry) != entry {
        return Ok(());
    }
    file.parent().map_or(Ok(()), |folder| {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)
    })?;
    let mut kept =
        FileHistory::with_config(&Config::builder().max_history_size(KEPT_LINES)?.build());
    kept.add(entry)?;
    kept.append(file)
}

fn mrql() -> Result<Command, Failure> {
    program::command().map_err(failed)
}

/// Each query is a process of its own, so that Ctrl-C ends it at once, frees all it held, and spares the shell.
fn start(command: &mut Command) -> Result<(), Failure> {
    pager::run(command.stdin(Stdio::null())).map_err(failed)
}
