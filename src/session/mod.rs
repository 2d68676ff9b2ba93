//! A query with all that is bound to it. The command line, the Rust API and Python each fill in a [`Session`].
//!
//! ```text
//! Request ─▶ compile ─▶ Query ─▶ check_outputs ─▶ run ─▶ Uncommitted ─▶ commit ─▶ Outcome
//!                                                  └─▶ a sink for each result: a file, a folder, a page or memory
//! ```
//!
//! A session prints nothing. Its callers put errors and warnings in their own words.

mod describing;
pub mod history;
pub mod memory;
pub mod messages;
mod outputs;
mod query_file;
mod returning;

pub use outputs::Output;

use crate::page::Pages;
use crate::sink::{GuardNotes, Pipes};
use mrql_cluster::Cluster;
use mrql_compiler::Diagnostic;
use mrql_engine::{Cache, Engine, Incremental, Local, Mode, Outcome, Query, Uncommitted};
use mrql_engine::{Error, Request};
use mrql_formats::Watch;
use mrql_stdlib::{Environment, EnvironmentSpec};
use std::path::PathBuf;
use std::sync::Arc;

/// Each thread holds buffers for every reducer, so beyond this limit a job is mostly overhead.
pub const MOST_THREADS: u64 = 512;

/// A query, its inputs and options, the engine that runs it, and where its results go.
#[derive(Default)]
pub struct Session {
    /// The query's text, its inputs and its options.
    pub request: Request,
    /// The file that the text came from.
    pub file: Option<PathBuf>,
    /// How results are written.
    pub output: Output,
    runner: Runner,
    pages: Pages,
    pipes: Pipes,
    guard_notes: GuardNotes,
}

#[derive(Default)]
enum Runner {
    #[default]
    Local,
    Incremental(Box<Incremental>),
    Cluster(Arc<Cluster>),
}

impl Session {
    /// A session on the local engine, which returns the result that has no `into`.
    pub fn new(request: Request) -> Self {
        Self {
            request,
            ..Self::default()
        }
    }

    /// Keeps work in `cache`, so that a later run reads only new data.
    pub fn use_cache(&mut self, cache: Cache) {
        self.request.mode = Mode::Incremental(cache.ranges());
        self.runner = Runner::Incremental(Box::new(Incremental(cache)));
    }

    /// The same, for runs that are repeated whenever the files of `watch` change.
    pub fn follow(&mut self, cache: Cache, watch: Arc<Watch>) {
        self.request.mode = Mode::Follow(cache.ranges(), watch);
        self.runner = Runner::Incremental(Box::new(Incremental(cache)));
    }

    /// Runs on `cluster`, which also reads and writes the paths that are URLs.
    pub fn use_cluster(&mut self, cluster: Arc<Cluster>) {
        self.request.mode = Mode::Cluster(cluster.clone());
        self.runner = Runner::Cluster(cluster);
    }

    /// What runs its jobs.
    pub fn engine(&self) -> &dyn Engine {
        match &self.runner {
            Runner::Local => &Local,
            Runner::Incremental(engine) => &**engine,
            Runner::Cluster(cluster) => &**cluster,
        }
    }

    /// Opens the sources, and checks and plans the query. Its `now()` is the moment of this call.
    pub fn compile(&mut self) -> Result<Query, Error> {
        self.request.environment.now = jiff::Timestamp::now().as_microsecond();
        Query::new(self.request.clone())
    }

    /// Completes the results of `run`.
    pub fn commit(&self, run: Uncommitted) -> Result<Outcome, Error> {
        self.pages.note_skipped_rows(run.outcome.bad_rows);
        Ok(self.with_cache_trouble(run.commit()?))
    }

    /// `outcome`, with a warning if something was wrong with the cache.
    fn with_cache_trouble(&self, mut outcome: Outcome) -> Outcome {
        if let Runner::Incremental(engine) = &self.runner {
            outcome.warnings.extend(engine.0.take_trouble());
        }
        outcome
    }

    /// The plan of `query`, with the rows and times of a run if its `outcome` is given.
    pub fn explain(&self, query: &mut Query, outcome: Option<&Outcome>) -> Result<String, Error> {
        let cache = match &self.runner {
            Runner::Incremental(engine) => Some(&engine.0),
            _ => None,
        };
        if let (Some(cache), None) = (cache, outcome) {
            query.recall_types(cache)?;
        }
        let plan = match outcome {
            Some(outcome) => query.plan().analyzed(&outcome.analysis),
            None => query.plan().analyzed(&Default::default()),
        };
        let kept = cache.map(|cache| query.explain_incremental(cache));
        Ok(plan + &kept.unwrap_or_default())
    }

    /// The zone in which times are shown.
    pub fn zone(&self) -> Result<jiff::tz::TimeZone, Error> {
        let spec = EnvironmentSpec {
            geoip: Vec::new(),
            ..self.request.environment.clone()
        };
        Ok(Environment::new(&spec)?.timezone().clone())
    }

    /// What messages call the query.
    pub fn name(&self) -> String {
        self.file
            .as_ref()
            .map_or_else(|| "query".to_owned(), |file| file.display().to_string())
    }

    /// The message of `diagnostic`, followed by the lines of the query that it points at.
    pub fn show(&self, diagnostic: &Diagnostic) -> String {
        messages::against(diagnostic, &self.name(), &self.request.script.text)
    }
}
