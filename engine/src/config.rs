//! All that is said about a run: as it is put together, and as it is resolved once.

use crate::Error;
use mrql_compiler::rules::Placement;
use mrql_compiler::{Library, Script, Tuning};
use mrql_formats::{
    BadRows, Cancellation, RangeCache, ReadOptions, RemoteFileSystem, Settings, Watch,
};
use mrql_stdlib::{EnvironmentSpec, Function};
use mrql_values::text::zone;
use std::sync::Arc;

/// A query and its options, as the command line or a program puts them together.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Its text, and what is bound to that.
    pub script: Script,
    /// How sources are read. The format and the types are for the first source.
    pub reading: ReadOptions,
    /// The time zone, the moment, and the country database.
    pub environment: EnvironmentSpec,
    /// Functions of the embedding program's own.
    pub functions: Vec<Function>,
    /// Whether skipped lines are kept.
    pub keeps_rejects: bool,
    /// Whether a warning about the data or the query fails the run.
    pub is_strict: bool,
    /// What changes only its cost.
    pub tuning: Tuning,
    /// Where it runs, and how often.
    pub mode: Mode,
    /// What stops it from another thread.
    pub cancellation: Cancellation,
    /// What it is compiled for.
    pub goal: Goal,
}

/// Where a query runs, and how often.
#[derive(Clone, Debug, Default)]
pub enum Mode {
    /// Once, on this machine.
    #[default]
    Local,
    /// On this machine, building on earlier runs. The cache keeps what opening a source takes of its objects.
    Incremental(Arc<dyn RangeCache>),
    /// The same, again whenever the files that are watched change.
    Follow(Arc<dyn RangeCache>, Arc<Watch>),
    /// On a cluster, which also reads the paths that are URLs.
    Cluster(Arc<dyn RemoteFileSystem>),
}

impl Mode {
    /// What the planner needs to know of it.
    pub fn placement(&self) -> Placement {
        match self {
            Self::Local => Placement::Local,
            Self::Incremental(_) | Self::Follow(..) => Placement::Incremental,
            Self::Cluster(_) => Placement::Cluster,
        }
    }
}

/// What a query is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// A run.
    #[default]
    Run,
    /// A run to standard output. If it works row by row, the rows of a slow pipe are given as they come.
    Stream,
    /// Its mistakes, as far as a bounded part of the input shows them.
    Check,
    /// The same, and its plan, with estimates from a sample.
    Explain,
}

impl Goal {
    pub(crate) fn runs(self) -> bool {
        matches!(self, Self::Run | Self::Stream)
    }
}

/// A [`Request`] in which everything that follows from several options has been worked out. It does not change.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Config {
    pub script: Script,
    pub settings: Settings,
    pub environment: EnvironmentSpec,
    pub keeps_rejects: bool,
    pub is_strict: bool,
    pub tuning: Tuning,
    pub placement: Placement,
    pub goal: Goal,
}

impl Config {
    /// Resolves `request`, whose query works row by row or not, and makes the functions that it may call.
    pub(crate) fn resolve(request: Request, is_row_by_row: bool) -> Result<(Self, Library), Error> {
        let Request {
            script,
            tuning,
            mode,
            goal,
            ..
        } = request;
        let longest_text = (tuning.memory / 8).max(2 * request.reading.max_record_bytes);
        let environment = EnvironmentSpec {
            longest_text: Some(longest_text),
            ..request.environment
        };
        let library = Library::new(&environment, request.functions)?
            .with_cancellation(request.cancellation.clone());
        let mut settings = Settings {
            timezone: match environment.timezone {
                None if script.may_call_now() => zone::utc_or_unknown(),
                _ => library.environment().timezone().clone(),
            },
            temp_dir: tuning.temp_dir.clone(),
            threads: tuning.threads,
            heeds_pauses: goal == Goal::Stream && is_row_by_row,
            reading: request.reading,
            cancellation: request.cancellation,
            ..Settings::default()
        };
        let placement = mode.placement();
        match mode {
            Mode::Local => {}
            Mode::Incremental(cache) => settings.range_cache = Some(cache),
            Mode::Follow(cache, watch) => {
                settings.range_cache = Some(cache);
                settings.watch = Some(watch);
                settings.awaits_line_end = true;
                settings.reading.bad_rows.get_or_insert(BadRows::Skip);
            }
            Mode::Cluster(remote) => settings.remote = Some(remote),
        }
        let config = Self {
            script,
            settings,
            environment,
            keeps_rejects: request.keeps_rejects,
            is_strict: request.is_strict,
            tuning,
            placement,
            goal,
        };
        Ok((config, library))
    }
}
