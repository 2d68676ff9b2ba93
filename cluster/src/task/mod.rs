//! One task: a function from a stage and a duty, or a reducer's blocks, to files and a report.

mod exchange;
mod map;
mod part_file;
mod reduce;

pub(crate) use exchange::{Exchange, InMemory};

use crate::files::{Extent, NewFile, unique};
use crate::link::Link;
use crate::message::{self, Duty, FatalError, Report, Stage};
use crate::{failed, on_one_thread};
use mrql_compiler::{Error, Library, rules};
use mrql_engine::{JobCode, JoinTable, JoinTables, TaskContext};
use mrql_runtime::partition::ReducerId;
use mrql_runtime::{Segment, Store};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Which task of a stage.
pub(crate) enum Role {
    Duty(Box<Duty>),
    Reducer(ReducerId),
}

/// Runs the task that a shim has started on this process's standard streams. `name` is `m-` or `r-` and
/// a number; `plan` and `geoip` are where the engine has put the stage and the databases of addresses.
pub fn run_task(folder: &str, name: &str, plan: &Path, geoip: Vec<PathBuf>) -> Result<(), Error> {
    // `Stdout` itself would search every block for line ends.
    let requests = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(failed)?);
    let link = Arc::new(Link::new(io::stdin(), requests));
    // A task that wrote to a folder of its own machine would succeed, and leave the driver nothing.
    if !link.exists(folder).map_err(failed)? {
        return Err(failed(format!(
            "this worker has no {folder}; --work-dir must name a folder that all workers share"
        )));
    }
    let mut stage: Stage = message::decode(&fs::read(plan).map_err(|cause| failed(format!("no plan came: {cause}")))?)?;
    (stage.environment.geoip, stage.tuning.temp_dir) = (geoip, std::env::temp_dir());
    let role = match name.strip_prefix("r-") {
        Some(number) => Role::Reducer(ReducerId(number.parse().map_err(failed)?)),
        None => Role::Duty(message::decode(&link.ask("duty", &[]).map_err(failed)?.concat())?),
    };
    let library = Library::new(&stage.environment, Vec::new())?;
    let report = on_one_thread(|| StageContext::new(&stage, &library, &link, folder).run(role, &*link))?;
    link.write_all(&format!("{folder}/{name}"), &message::encode(&report)?).map_err(failed)
}

/// What the tasks of a stage work with in one process.
pub(crate) struct StageContext<'a> {
    stage: &'a Stage,
    library: &'a Library,
    link: &'a Arc<Link>,
    folder: &'a str,
    pub store: Arc<Store>,
    pub code: JobCode<'a>,
}

impl<'a> StageContext<'a> {
    pub fn new(stage: &'a Stage, library: &'a Library, link: &'a Arc<Link>, folder: &'a str) -> Self {
        let store = Store::new(stage.tuning.memory, 1, stage.tuning.temp_dir.clone());
        Self { stage, library, link, folder, store, code: JobCode::new(&stage.job, library, &stage.tuning) }
    }

    pub fn hash_joins(&self) -> Result<JoinTables, Error> {
        let mut tables = JoinTables::new();
        for lookup in self.stage.job.hash_joins() {
            // After a union, several branches look into one table.
            if let std::collections::btree_map::Entry::Vacant(entry) = tables.entry(lookup.job) {
                let chunks = self.stage.lookups[&lookup.job].iter().map(Ok);
                entry.insert(JoinTable::build(lookup, chunks, rules::join_table_limit(&self.stage.tuning))?);
            }
        }
        Ok(tables)
    }

    pub fn context<'c>(&'c self, lookups: &'c JoinTables) -> TaskContext<'c> {
        TaskContext { library: self.library, store: &self.store, join_tables: lookups, sharers: 1 }
    }

    /// An error that is the data's or the query's is in the report; any other is worth another attempt.
    pub fn run(&self, role: Role, exchange: &dyn Exchange) -> Result<Report, Error> {
        let (mut report, spilled) = (Report::default(), self.store.spilled_bytes());
        let rows = OutputFile(Mutex::new(NewFile::new(self.link, format!("{}/rows-{}", self.folder, unique()))));
        let done = match &role {
            Role::Reducer(id) => self.reduce(*id, exchange, &rows, &mut report),
            Role::Duty(duty) => match &**duty {
                Duty::Map(share) => self.map(share, exchange, &rows, &mut report),
                Duty::Stitch { pieces, own } => self.stitch(pieces, own, &rows, &mut report),
                Duty::Write(file) => self.write(file),
            },
        };
        report.failure = done.err().map(FatalError::of).transpose()?;
        if let (Some(_), Some(table), Role::Duty(duty)) = (&report.failure, &self.stage.table, &role)
            && matches!(**duty, Duty::Map(_))
        {
            exchange::call_off(table, exchange)?;
        }
        report.warnings = self.code.warnings.take(None);
        report.spilled_bytes = self.store.spilled_bytes() - spilled;
        let file = rows.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !file.is_empty() {
            file.close().map_err(failed)?;
        }
        Ok(report)
    }
}

/// The one file that holds all output of an attempt.
struct OutputFile<'l>(Mutex<NewFile<'l>>);

impl OutputFile<'_> {
    fn start(&self) -> Extent {
        lock(&self.0).end()
    }

    /// Adds a chunk to `extent`, which is the last in the file.
    fn extend(&self, extent: &mut Extent, chunk: &[u8]) -> Result<(), Error> {
        extent.lengths.extend(Some(chunk.len()).filter(|length| *length > 0));
        lock(&self.0).write_all(chunk).map_err(failed)
    }

    fn keep(&self, segment: Segment) -> Result<Extent, Error> {
        let mut extent = self.start();
        segment.chunks.into_iter().try_for_each(|chunk| self.extend(&mut extent, &chunk.load()?)).map(|()| extent)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
