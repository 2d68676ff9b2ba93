//! One task: a function from a stage and a duty, or a reducer's blocks, to files and a report.

mod exchange;
mod map;
mod part_file;
mod reduce;

pub(crate) use exchange::{Exchange, InMemory};

use crate::files::{Extent, NewFile, unique};
use crate::link::{self, Link};
use crate::message::{self, Duty, FatalError, Report, Stage};
use crate::{failed, lock, on_one_thread};
use mrql_compiler::plan::Flow;
use mrql_compiler::{Library, rules};
use mrql_engine::Error;
use mrql_engine::{JobCode, JoinTable, JoinTables, TaskContext};
use mrql_runtime::{Segment, Store};
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// Which task of a stage.
pub(crate) enum Role {
    Duty(Box<Duty>),
    /// With the engine's number.
    Reducer(usize),
}

/// Runs the task that a shim has started on this process's standard streams. `name` is `m-` or `r-` and
/// a number; `plan` is where the engine has put the stage, and beside it the other files that it ships.
pub fn run_task(folder: &str, name: &str, plan: &Path) -> Result<(), Error> {
    // `Stdout` itself would search every block for line ends.
    let requests = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(failed)?);
    let link = Arc::new(Link::new(io::stdin(), requests));
    // A task that wrote to a folder of its own machine would succeed, and leave the driver nothing.
    if !link.exists(folder).map_err(failed)? {
        return Err(failed(format!(
            "this worker has no {folder}; --work-dir must name a folder that all workers share"
        )));
    }
    let mut stage: Stage = message::decode(
        &fs::read(plan).map_err(|cause| failed(format!("no plan came: {cause}")))?,
    )?;
    let shipped = plan.parent().unwrap_or(plan);
    stage
        .environment
        .geoip
        .iter_mut()
        .for_each(|database| *database = shipped.join(&database));
    stage.tuning.temp_dir = std::env::temp_dir();
    let role = match name.strip_prefix("r-") {
        Some(number) => Role::Reducer(number.parse().map_err(failed)?),
        None => Role::Duty(message::decode(
            &link.ask("duty", &[]).map_err(failed)?.concat(),
        )?),
    };
    let library = Library::new(&stage.environment, Vec::new())?;
    let report = on_one_thread(|| {
        StageContext::new(&stage, &library, &link, shipped, folder).run(role, &*link)
    })?;
    link.write_all(&format!("{folder}/{name}"), &message::encode(&report)?)
        .map_err(failed)
}

/// What the tasks of a stage work with in one process.
pub(crate) struct StageContext<'a> {
    stage: &'a Stage,
    library: &'a Library,
    link: &'a Arc<Link>,
    /// The local folder of the files that the engine ships.
    shipped: &'a Path,
    folder: &'a str,
    pub store: Arc<Store>,
    /// That of each job.
    pub code: Vec<JobCode<'a>>,
}

impl<'a> StageContext<'a> {
    pub fn new(
        stage: &'a Stage,
        library: &'a Library,
        link: &'a Arc<Link>,
        shipped: &'a Path,
        folder: &'a str,
    ) -> Self {
        let store = Store::new(stage.tuning.memory, 1, stage.tuning.temp_dir.clone());
        let code = stage
            .jobs
            .iter()
            .map(|staged| JobCode::new(&staged.job, library, &stage.tuning))
            .collect();
        Self {
            stage,
            library,
            link,
            shipped,
            folder,
            store,
            code,
        }
    }

    /// The tables for the hash joins in some `flows` of a job.
    pub fn join_tables<'f>(
        &self,
        job: usize,
        flows: impl IntoIterator<Item = &'f Flow>,
    ) -> Result<JoinTables, Error> {
        let mut tables = JoinTables::new();
        for join in flows.into_iter().flat_map(Flow::hash_joins) {
            // After a union, several branches look into one table.
            if let std::collections::btree_map::Entry::Vacant(entry) = tables.entry(join.job) {
                let file = File::open(self.shipped.join(&self.stage.jobs[job].lookups[&join.job]));
                let chunks = file
                    .and_then(|file| link::read(&mut BufReader::new(file)))
                    .map_err(failed)?;
                let limit = rules::join_table_limit(&self.stage.tuning);
                entry.insert(JoinTable::build(join, chunks.into_iter().map(Ok), limit)?);
            }
        }
        Ok(tables)
    }

    fn context<'c>(&'c self, join_tables: &'c JoinTables, sharers: usize) -> TaskContext<'c> {
        TaskContext {
            library: self.library,
            store: &self.store,
            join_tables,
            sharers,
        }
    }

    /// An error that is the data's or the query's is in the report; any other is worth another attempt.
    pub fn run(&self, role: Role, exchange: &dyn Exchange) -> Result<Report, Error> {
        let (mut report, spilled) = (Report::default(), self.store.spilled_bytes());
        let new_file = |_| {
            OutputFile(Mutex::new(NewFile::new(
                self.link,
                format!("{}/rows-{}", self.folder, unique()),
            )))
        };
        let files: Vec<_> = self.stage.jobs.iter().map(new_file).collect();
        let done = match &role {
            Role::Reducer(number) => self.reduce(*number, exchange, &files[0], &mut report),
            Role::Duty(duty) => match &**duty {
                Duty::Map(share) => self.map(share, exchange, &files, &mut report),
                Duty::Stitch { job, pieces, own } => {
                    self.stitch(*job, pieces, own, &files[0], &mut report)
                }
                Duty::Write(file) => self.write(file, &mut report),
            },
        };
        report.failure = done.err().map(FatalError::of).transpose()?;
        if report.failure.is_some()
            && matches!(&role, Role::Duty(duty) if matches!(**duty, Duty::Map(_)))
        {
            exchange::call_off(self.stage, exchange)?;
        }
        report.warnings = self
            .code
            .iter()
            .flat_map(|code| code.warnings.take(None))
            .collect();
        report.spilled_bytes = self.store.spilled_bytes() - spilled;
        for file in files {
            let file = file.0.into_inner().unwrap_or_else(PoisonError::into_inner);
            if !file.is_empty() {
                file.close().map_err(failed)?;
            }
        }
        Ok(report)
    }
}

/// The file that holds all output of an attempt for one job.
struct OutputFile<'l>(Mutex<NewFile<'l>>);

impl OutputFile<'_> {
    fn start(&self) -> Extent {
        lock(&self.0).end()
    }

    /// Adds a chunk to `extent`, which is the last in the file.
    fn extend(&self, extent: &mut Extent, chunk: &[u8]) -> Result<(), Error> {
        extent
            .lengths
            .extend(Some(chunk.len()).filter(|length| *length > 0));
        lock(&self.0).write_all(chunk).map_err(failed)
    }

    fn keep(&self, segment: Segment) -> Result<Extent, Error> {
        let mut extent = self.start();
        segment
            .chunks
            .into_iter()
            .try_for_each(|chunk| self.extend(&mut extent, &chunk.load()?))
            .map(|()| extent)
    }
}
