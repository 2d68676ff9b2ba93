//! The engine that plans each job's stages, hands them to the cluster, and gathers the reports.

mod drafts;
mod file_system;
mod inputs;
mod job;
mod partition;
mod read_ahead;
mod results;
mod shipping;
mod stage;

pub use results::PartFiles;

use crate::files::Extent;
use crate::shim::Shim;
use crate::{Options, failed, lock, on_one_thread};
use mrql_compiler::Tuning;
use mrql_engine::Error;
use mrql_engine::{Attempt, Engine};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// A Hadoop or Spark cluster. Its shim starts when it is first needed, and serves every later run.
pub struct Cluster {
    /// Each write to a folder holds it as its file system.
    this: Weak<Self>,
    options: Options,
    shim: OnceLock<Result<Shim, String>>,
    /// What the last run has left for its sinks to publish, by their URLs.
    drafts: Mutex<BTreeMap<String, drafts::Draft>>,
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Cluster").field(&self.options).finish()
    }
}

impl Cluster {
    /// A cluster that has not been contacted yet.
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            options,
            shim: OnceLock::new(),
            drafts: Mutex::default(),
        })
    }

    pub(crate) fn shim(&self) -> Result<&Shim, Error> {
        self.shim
            .get_or_init(|| Shim::start(&self.options).map_err(|error| error.to_string()))
            .as_ref()
            .map_err(failed)
    }

    /// Ends the shim, and waits until it has removed the work folder.
    pub fn close(&self) {
        if let Some(Ok(shim)) = self.shim.get() {
            shim.close();
        }
    }
}

impl Engine for Cluster {
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error> {
        refuse_the_impossible(attempt)?;
        let (shim, tuning) = (self.shim()?, &attempt.config.tuning);
        let tuning = Tuning {
            threads: 1,
            memory: tuning.memory.min(shim.task_memory),
            ..tuning.clone()
        };
        let mut drafts = drafts::start(attempt, &self.this.upgrade().expect("it is in use"))?;
        let (outputs, reduced) = Default::default();
        let mut run = Driver {
            attempt,
            options: &self.options,
            shim,
            tuning,
            outputs,
            reduced,
        };
        on_one_thread(|| {
            (0..attempt.plan.jobs.len()).try_for_each(|job| run.job(job, &mut drafts))
        })?;
        attempt.review()?;
        // Only now, so that a later job that fails, or starts the query again, leaves nothing on the terminal.
        on_one_thread(|| run.fetch_results(&drafts))?;
        let with_url = |(result, draft)| Some((attempt.folder(result)?.0, draft));
        lock(&self.drafts).extend(drafts.into_iter().filter_map(with_url));
        Ok(())
    }
}

fn refuse_the_impossible(attempt: &Attempt<'_>) -> Result<(), Error> {
    let refusal = if attempt
        .catalog
        .sources()
        .any(|source| source.bytes().is_none())
    {
        "a cluster cannot read standard input or a pipe; save it to a file first"
    } else if attempt.config.tuning.analyzes {
        "steps are measured only on the local engine; on a cluster, --profile shows what each reducer did"
    } else if attempt.library.has_custom_functions() {
        "a cluster cannot call the functions of an embedding program"
    } else {
        return Ok(());
    };
    Err(Error::Usage(refusal.to_owned()))
}

/// Runs the jobs of one attempt, and keeps their output between them.
struct Driver<'a> {
    attempt: &'a Attempt<'a>,
    options: &'a Options,
    shim: &'a Shim,
    /// The tuning of one task.
    tuning: Tuning,
    /// The rows of the jobs so far.
    outputs: BTreeMap<usize, Vec<Extent>>,
    /// The jobs whose first stage has run, together with an earlier job's.
    reduced: BTreeMap<usize, job::Reduced>,
}
