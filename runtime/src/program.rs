//! The program that is running, for the parts of it that start it again, ship it, or tell one build from another.
//!
//! It is the process's own executable, unless an interpreter has loaded it as a library. That must [`locate`] it, and
//! name itself its [`Host`] if it runs the command.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use tempfile::TempDir;

static HOST: OnceLock<Host> = OnceLock::new();
static LIBRARY: OnceLock<PathBuf> = OnceLock::new();

/// How the program runs inside an interpreter.
#[derive(Debug)]
pub struct Host {
    /// What starts it again: a program, and its first arguments.
    pub command: (PathBuf, Vec<OsString>),
    /// Its own name, and then its arguments.
    pub arguments: Vec<OsString>,
    /// The script that makes an executable of its [`code`], when it stands before its bytes.
    pub loader: Vec<u8>,
}

impl Host {
    /// Makes it the host for the rest of the process, unless there is one.
    pub fn install(self) {
        HOST.get_or_init(|| self);
    }
}

/// Its own name, and then its arguments.
pub fn arguments() -> Vec<OsString> {
    HOST.get().map_or_else(
        || std::env::args_os().collect(),
        |host| host.arguments.clone(),
    )
}

/// Says that its machine code is in `library`, for the rest of the process.
pub fn locate(library: PathBuf) {
    LIBRARY.get_or_init(|| library);
}

/// The file that holds its machine code.
pub fn code() -> io::Result<PathBuf> {
    LIBRARY
        .get()
        .cloned()
        .map_or_else(std::env::current_exe, Ok)
}

/// What starts it again on this machine.
pub fn command() -> io::Result<Command> {
    let Some(Host {
        command: (interpreter, arguments),
        ..
    }) = HOST.get()
    else {
        return code().map(Command::new);
    };
    let mut command = Command::new(interpreter);
    command.args(arguments);
    Ok(command)
}

/// The program as one file, which can be copied to another machine.
#[derive(Debug)]
pub struct Executable {
    path: PathBuf,
    /// It holds the file, if that had to be made.
    _folder: Option<TempDir>,
}

impl Executable {
    /// That of the running program.
    pub fn new() -> io::Result<Self> {
        let Some(host) = HOST.get() else {
            return code().map(Self::at);
        };
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("mrql");
        let mut file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o755)
            .open(&path)?;
        file.write_all(&host.loader)?;
        io::copy(&mut File::open(code()?)?, &mut file)?;
        Ok(Self {
            path,
            _folder: Some(folder),
        })
    }

    /// One that exists.
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            _folder: None,
        }
    }

    /// Where it is, for as long as this lives.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
