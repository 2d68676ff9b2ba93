//! The options that several commands take. Help, completions and the man page are made from these.

use super::Failure;
use super::engine::EngineOptions;
use crate::session::{MOST_THREADS, history, memory};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ValueHint};
use mrql_compiler::{Evaluation, TimeBound, Tuning};
use mrql_formats::{BadRows, Format, FormulaGuard, ReadOptions};
use mrql_output::OutputFormat;
use mrql_runtime::Partitioner;
use mrql_stdlib::EnvironmentSpec;
use std::path::PathBuf;

/// Each thread holds buffers for every reducer, so beyond this limit a job is mostly overhead.
const MOST_REDUCERS: u64 = 4096;
/// What the history folder holds beside the histories of jobs and the cache.
pub const SHELL_ENTRIES: &str = "shell.txt";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Query")]
pub struct QueryOptions {
    /// The file of the query; with -e, this is the first FILE
    #[arg(value_name = "QUERY.mr", required_unless_present = "expression", help_heading = None)]
    pub first: Option<PathBuf>,
    /// Files, folders or globs for the query's first source ("-" is standard input)
    #[arg(value_name = "FILE", help_heading = None)]
    pub files: Vec<PathBuf>,
    /// The text of the query
    #[arg(short, long, value_name = "TEXT")]
    pub expression: Option<String>,
    /// Replace the value of a `param`
    #[arg(long, value_name = "NAME=VALUE", value_parser = binding::<String>)]
    pub set: Vec<(String, String)>,
    /// Replace the path of a source; repeat it for several paths
    #[arg(long, value_name = "NAME=PATH", value_parser = binding::<PathBuf>)]
    pub input: Vec<(String, PathBuf)>,
    /// Read only the first source's rows from this `time` on: "2026-03-02 14:00", or 15m for so long before now
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub since: Option<TimeBound>,
    /// Read only those before this `time`
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub until: Option<TimeBound>,
    /// Let groups come in any order
    #[arg(long)]
    pub unordered: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// The format of the first source [default: by its extension, else by its first lines]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(mrql_formats::format_names(), mrql_formats::format_named))]
    input_format: Option<Format>,
    /// Column types of the first source, in place of the guessed ones: "zip text, price float"
    #[arg(long, value_name = "LIST")]
    types: Option<String>,
    /// The encoding of text input, such as latin1 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Read and write .csv and .tsv files as they are, with no ' before text that a spreadsheet would run
    #[arg(long)]
    verbatim: bool,
    /// What to do with a row that is not of its format [default: a log may have 10, or 1%; a table none]
    #[arg(long, value_name = "ACTION", value_parser = choice(&[("skip", BadRows::Skip), ("fail", BadRows::Fail)]))]
    bad_rows: Option<BadRows>,
    /// The maximum size of a record, up to 1G; this stops an unclosed quote from making the whole file one record
    #[arg(long, value_name = "SIZE", default_value = "64M", value_parser = memory::record_size)]
    max_record_size: usize,
    /// The zone of times with no offset, and of `hour`, `bin` and the like: Europe/Berlin, +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// A GeoIP database for `country`, `city`, `asn` and the like; if repeated, the last that has the field is used
    #[arg(long, value_name = "FILE.mmdb", env = "MRQL_GEOIP")]
    geoip: Vec<PathBuf>,
}

impl InputOptions {
    /// How sources are read, but for the time zone, which is part of the environment.
    pub fn reading(&self) -> ReadOptions {
        ReadOptions {
            format: self.input_format,
            types: self.types.clone(),
            encoding: self.encoding.clone(),
            formula_guard: if self.verbatim {
                FormulaGuard::Nowhere
            } else {
                FormulaGuard::InNamedFiles
            },
            bad_rows: self.bad_rows,
            max_record_bytes: self.max_record_size,
            ..ReadOptions::default()
        }
    }

    /// The options that decide how a file is read, as another command takes them.
    pub fn arguments(&self) -> Vec<String> {
        let options = [
            (
                "input-format",
                self.input_format.map(|format| format.to_string()),
            ),
            ("types", self.types.clone()),
            ("encoding", self.encoding.clone()),
            (
                "bad-rows",
                self.bad_rows.map(|action| {
                    if action == BadRows::Skip {
                        "skip"
                    } else {
                        "fail"
                    }
                    .to_owned()
                }),
            ),
            (
                "max-record-size",
                (self.max_record_size != ReadOptions::default().max_record_bytes)
                    .then(|| self.max_record_size.to_string()),
            ),
            ("timezone", self.timezone.clone()),
        ];
        let with_values = options
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        with_values
            .chain(self.verbatim.then(|| "--verbatim".to_owned()))
            .collect()
    }

    pub fn environment(&self) -> EnvironmentSpec {
        let now = jiff::Timestamp::now().as_microsecond();
        EnvironmentSpec {
            timezone: self.timezone.clone(),
            now,
            geoip: self.geoip.clone(),
            longest_text: None,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct StyleOptions {
    /// The format of the result [default: by the extension of --output, else table on a terminal, else csv]
    #[arg(short, long, value_parser = one_of(OutputFormat::names(), OutputFormat::named))]
    pub format: Option<OutputFormat>,
    /// Draw bars beside the last numeric column of the result, and a series over time as a line
    #[arg(long)]
    pub chart: bool,
    /// Guard formulas in all CSV and TSV, also in pipes, and not only in .csv and .tsv files
    #[arg(long, conflicts_with = "verbatim")]
    pub spreadsheet_safe: bool,
    /// Show the query, its parameters and its paths on a page
    #[arg(long)]
    pub with_query: bool,
    /// Write times with the offset of --timezone, and not in UTC
    #[arg(long)]
    pub local_times: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionOptions {
    /// How many threads do each kind of work, up to 512 [default: all cores]
    #[arg(short = 'j', long, value_name = "N", value_parser = count(MOST_THREADS))]
    threads: Option<usize>,
    /// The budget past which the job spills to disk, at least 1M: 512M, 4G [default: half of what the machine or
    /// its cgroup allows, and at least 16M]
    #[arg(long, value_name = "SIZE", value_parser = memory::budget)]
    memory: Option<usize>,
    /// Where the job spills, and archives are unpacked [default: $TMPDIR, else /tmp]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    temp_dir: Option<PathBuf>,
    /// Evaluate expressions without machine code
    #[arg(long, hide = true)]
    interpret: bool,
    /// Show no progress, warnings or notes; skipped rows are still reported
    #[arg(short, long)]
    pub quiet: bool,
    /// Fail on any warning about the data or the query
    #[arg(long)]
    pub strict: bool,

    /// Exactly this many reduce tasks, up to 4096 [default: the planner's choice]
    #[arg(long, value_name = "N", value_parser = count(MOST_REDUCERS), help_heading = "Balancing")]
    reducers: Option<usize>,
    /// Do not aggregate on the map side
    #[arg(long, help_heading = "Balancing")]
    no_combine: bool,
    /// Do not sample the input to predict the load
    #[arg(long, help_heading = "Balancing")]
    no_sample: bool,
    /// Neither read nor keep history
    #[arg(long, help_heading = "History")]
    no_history: bool,
    /// The name that this job's history is kept under [default: the job is known by its pipeline]
    #[arg(long, value_name = "NAME", help_heading = "History")]
    job: Option<String>,
    #[command(flatten)]
    pub history: HistoryOptions,
    #[command(flatten)]
    pub engine: EngineOptions,
}

impl ExecutionOptions {
    pub fn tuning(&self) -> Result<Tuning, Failure> {
        if let Some(folder) = self.temp_dir.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Failure::usage(format!(
                "--temp-dir {} is not a folder",
                folder.display()
            )));
        }
        self.engine.check()?;
        let usual = Tuning::default();
        Ok(Tuning {
            threads: self.threads.unwrap_or(usual.threads),
            reducers: self.reducers,
            combines: !self.no_combine,
            samples: !self.no_sample,
            history: self.history_folder(),
            job: self.job.clone(),
            memory: self.memory.unwrap_or_else(memory::default_budget),
            temp_dir: self
                .temp_dir
                .clone()
                .unwrap_or_else(|| usual.temp_dir.clone()),
            evaluation: if self.interpret {
                Evaluation::Interpreted
            } else {
                Evaluation::Compiled
            },
            ..usual
        })
    }

    pub fn history_folder(&self) -> Option<PathBuf> {
        self.history.folder().filter(|_| !self.no_history)
    }
}

/// What `compare` varies, and so does not take.
#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Balancing")]
pub struct PartitionOptions {
    /// How keys are handed to reducers: by their predicted cost, or by their hash alone
    #[arg(long, value_name = "KIND", default_value = "stats")]
    #[arg(value_parser = choice(&[("stats", Partitioner::Stats), ("hash", Partitioner::Hash)]))]
    pub partitioner: Partitioner,
    /// Do not split hot keys over several reducers
    #[arg(long)]
    pub no_split: bool,
}

impl PartitionOptions {
    pub fn apply(self, tuning: &mut Tuning) {
        tuning.partitioner = self.partitioner;
        tuning.splits = !self.no_split;
    }
}

#[derive(Args)]
#[command(next_help_heading = "History")]
pub struct HistoryOptions {
    /// Where the history of jobs is kept [default: mrql/history in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "MRQL_STATS_DIR", value_hint = ValueHint::DirPath, global = true)]
    stats_dir: Option<PathBuf>,
}

impl HistoryOptions {
    /// Absent only for a user with no home.
    pub fn folder(&self) -> Option<PathBuf> {
        self.stats_dir.clone().or_else(history::default_folder)
    }

    /// Whether the folder is the one in the user's cache.
    pub fn is_default(&self) -> bool {
        self.stats_dir.is_none()
    }
}

fn binding<T: for<'a> From<&'a str>>(text: &str) -> Result<(String, T), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.into())),
        _ => Err("expected a name, then `=`"),
    }
}

fn count(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

pub fn one_of<T: Clone + Send + Sync + 'static>(
    names: impl Into<PossibleValuesParser>,
    named: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    names
        .into()
        .try_map(move |name| named(&name).ok_or("not one of the names"))
}

fn choice<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let named = |name: String| {
        choices
            .iter()
            .find(|(other, _)| *other == name)
            .map(|(_, value)| *value)
    };
    PossibleValuesParser::new(choices.iter().map(|(name, _)| name))
        .try_map(move |name| named(name).ok_or("not one of the names"))
}
