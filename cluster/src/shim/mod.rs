//! The Java process that serves the driver: how it is built, started and ended.

mod jar;
mod launcher;

pub use jar::{build_jar, jar_folder};

use crate::link::{Link, number, text};
use crate::{Options, Platform, failed};
use mrql_engine::Error;
use mrql_runtime::program::Executable;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::{NamedTempFile, TempDir, TempPath};

/// The line that a shim starts with. Launch scripts and the JVM may print others before it.
const GREETING: &[u8] = b"mrql shim\n";
/// The name under which the binary is shipped. `Task.java` has it too.
const BINARY: &str = "mrql-task";
/// The rest of a container's free memory is for the task's code, its readers and its allocator.
const BUDGET_SHARE: f64 = 0.75;
const LEAST_BUDGET: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Shim {
    pub link: Arc<Link>,
    /// The work folder, which the shim removes when it ends.
    pub folder: String,
    /// The budget of a task that fits its container.
    pub task_memory: usize,
    binary: Executable,
    outbox: TempDir,
    process: Mutex<Child>,
}

impl Shim {
    pub fn start(options: &Options) -> Result<Self, Error> {
        let launcher = launcher::find(options.platform)?;
        let jar = options
            .jar
            .clone()
            .map_or_else(|| build_jar(options.platform), Ok)?;
        let binary = options
            .worker_binary
            .clone()
            .map(Executable::at)
            .map_or_else(Executable::new, Ok)
            .map_err(failed)?;
        let outbox = tempfile::tempdir().map_err(failed)?;
        let mut command = Command::new(&launcher);
        match options.platform {
            Platform::Hadoop => command
                .arg("jar")
                .arg(jar)
                .arg("mrql.HadoopEngine")
                .args(&options.arguments),
            // The driver talks to this very process, so it cannot move to the cluster.
            Platform::Spark => command
                .args(&options.arguments)
                .args(["--deploy-mode", "client", "--class", "mrql.SparkEngine"])
                .arg(jar),
        };
        let log = Log::new(options.log.as_deref())?;
        command.arg(format!(
            "work={}",
            options.work_dir.as_deref().unwrap_or_default()
        ));
        // Ctrl-C must not reach it, since a JVM that has been signalled has only seconds left to clear up.
        command.process_group(0);
        let process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.file)
            .spawn();
        let mut process = process
            .map_err(|cause| failed(format!("cannot start {}: {cause}", launcher.display())))?;
        let (requests, replies) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .expect("both are piped");

        let (mut replies, mut printed) = (BufReader::new(replies), Vec::new());
        while !printed.ends_with(GREETING) {
            if replies.read_until(b'\n', &mut printed).map_err(failed)? == 0 {
                process.wait().map_err(failed)?;
                File::open(&log.path)
                    .and_then(|mut log| log.read_to_end(&mut printed))
                    .map_err(failed)?;
                return Err(failed(format!(
                    "{} failed:\n{}",
                    launcher.display(),
                    last_words(&text(&printed))
                )));
            }
        }
        let link = Arc::new(Link::new(replies, requests));
        let process = Mutex::new(process);
        let mut shim = Self {
            link,
            folder: String::new(),
            task_memory: 0,
            binary,
            outbox,
            process,
        };
        shim.open().inspect_err(|_| shim.close()).map(|()| shim)
    }

    fn open(&mut self) -> Result<(), Error> {
        let reply = self
            .link
            .ask("open", &[])
            .map_err(|cause| failed(format!("cannot use the cluster: {cause}")))?;
        let [folder, megabytes] = reply.as_slice() else {
            return Err(failed("the shim is of another version"));
        };
        self.folder = text(folder);
        self.task_memory = (number::<f64>(megabytes).map_err(failed)?
            * BUDGET_SHARE
            * f64::from(1 << 20)) as usize;
        if self.task_memory < LEAST_BUDGET {
            return Err(failed(
                "the JVM leaves a task no memory in its container; on Hadoop raise mapreduce.map.memory.mb and \
                 mapreduce.reduce.memory.mb or lower their -Xmx, and on Spark raise spark.executor.memoryOverhead",
            ));
        }
        self.remove_at_end(&format!("file://{}", self.outbox().display()))
    }

    /// Has the folder `url` removed when the shim ends, even if that is because the driver was killed.
    pub fn remove_at_end(&self, url: &str) -> Result<(), Error> {
        self.link
            .ask("temporary", &[url.as_bytes()])
            .map(drop)
            .map_err(failed)
    }

    /// The same for a folder that is to stay if it holds anything else.
    pub fn remove_at_end_if_empty(&self, url: &str) -> Result<(), Error> {
        self.link
            .ask("tentative", &[url.as_bytes()])
            .map(drop)
            .map_err(failed)
    }

    /// The local folder of the files that tasks may need. The engine ships each at most once, under its name there.
    pub fn outbox(&self) -> &Path {
        self.outbox.path()
    }

    /// Copies `file` to the outbox, unless that has a file of this name.
    pub fn put_in_outbox(&self, file: &Path, name: &str) -> Result<(), Error> {
        let copy = self.outbox().join(name);
        if !copy.exists() {
            fs::copy(file, copy).map_err(|cause| {
                failed(format!(
                    "cannot send {} to the workers: {cause}",
                    file.display()
                ))
            })?;
        }
        Ok(())
    }

    /// Runs the stage in `folder` as a job of the engine. The engine ships the binary and `files` of the outbox to
    /// its tasks. The first of them is the plan.
    pub fn run(
        &self,
        name: &str,
        folder: &str,
        reducers: usize,
        files: &[&Path],
    ) -> Result<(), Error> {
        self.put_in_outbox(self.binary.path(), BINARY)?;
        let (name, reducers) = (format!("mrql: {name}"), reducers.to_string());
        let paths: Vec<_> = files
            .iter()
            .chain([&Path::new(BINARY)])
            .map(|file| self.outbox().join(file))
            .collect();
        let mut arguments = vec![name.as_bytes(), folder.as_bytes(), reducers.as_bytes()];
        arguments.extend(paths.iter().map(|path| path.as_os_str().as_bytes()));
        self.link.ask("run", &arguments).map(drop).map_err(failed)
    }

    pub fn close(&self) {
        self.link.close();
        // Whatever its status, the run's own outcome is known by now.
        _ = self
            .process
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .wait();
    }
}

/// Where the engine's own messages go. Unless the user has asked for them, they are kept only while it starts.
struct Log {
    file: File,
    path: PathBuf,
    _temporary: Option<TempPath>,
}

impl Log {
    fn new(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path else {
            let (file, path) = NamedTempFile::new().map_err(failed)?.into_parts();
            return Ok(Self {
                file,
                path: path.to_path_buf(),
                _temporary: Some(path),
            });
        };
        let file = File::create(path)
            .map_err(|cause| failed(format!("cannot write {}: {cause}", path.display())))?;
        Ok(Self {
            file,
            path: path.to_owned(),
            _temporary: None,
        })
    }
}

/// The end of what a process has printed, without stack traces.
fn last_words(printed: &str) -> String {
    const LINES: usize = 5;
    let lines: Vec<_> = printed
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('\t'))
        .collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}
