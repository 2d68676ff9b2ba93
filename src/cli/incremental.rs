//! `--incremental`, and the caches that end with their process.

use super::options::ExecutionOptions;
use super::{Failure, console};
use crate::session::{history, memory};
use clap::builder::FalseyValueParser;
use mrql_engine::Cache;
use std::fs::File;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Recurring runs")]
pub struct IncrementalOptions {
    /// Cache work in the history folder, so that later queries parse only new data
    #[arg(long, env = "MRQL_INCREMENTAL", value_parser = FalseyValueParser::new())]
    pub incremental: bool,
    /// The maximum size of that cache; the least recently used entries are deleted first
    #[arg(long, value_name = "SIZE", default_value = history::CACHE_SIZE, value_parser = memory::size)]
    pub incremental_size: u64,
}

impl IncrementalOptions {
    /// The cache that outlasts the run, if one is asked for.
    pub fn cache(&self, execution: &ExecutionOptions) -> Result<Option<Cache>, Failure> {
        if !self.incremental {
            return Ok(None);
        }
        refuse_cluster("--incremental (or MRQL_INCREMENTAL)", execution)?;
        let folder = execution.history.folder();
        if folder.is_none() && !execution.quiet {
            console::warning(
                "--incremental keeps nothing, because this user has no cache folder; give --stats-dir",
            );
        }
        Ok(folder.map(|folder| history::cache(&folder, self.incremental_size)))
    }
}

/// What the shell tells the commands that it starts.
#[derive(clap::Args)]
pub struct ShellOptions {
    /// The command is an entry of `mrql shell`
    #[arg(long, hide = true)]
    pub in_shell: bool,
    /// The nameless file in which that shell keeps its cache
    #[arg(long, hide = true, requires = "in_shell")]
    shell_cache: Option<PathBuf>,
}

impl ShellOptions {
    /// The shell's cache, or else the one that `incremental` asks for.
    pub fn cache(
        &self,
        incremental: &IncrementalOptions,
        execution: &ExecutionOptions,
        temp_dir: &Path,
    ) -> Result<Option<Cache>, Failure> {
        let cache = match &self.shell_cache {
            Some(path) => {
                let file = File::options().read(true).write(true).open(path);
                let file = file.map_err(|cause| {
                    Failure::Run(format!("cannot open the shell's cache: {cause}"))
                })?;
                let size = incremental.incremental_size;
                Some(Cache::in_scratch_file(file, temp_dir.to_owned(), size))
            }
            None => incremental.cache(execution)?,
        };
        // Whoever explores a file may well edit it between two entries, be it a log or a table.
        Ok(if self.in_shell {
            cache.map(Cache::checking_logs_whole)
        } else {
            cache
        })
    }
}

/// A file for a cache that ends with this process. It has no name, so not even `kill -9` leaves it behind.
pub fn scratch_file(temp_dir: &Path) -> Result<File, String> {
    tempfile::tempfile_in(temp_dir).map_err(|cause| {
        format!(
            "cannot keep a cache in {}: {cause}; choose another --temp-dir",
            temp_dir.display()
        )
    })
}

pub fn refuse_cluster(option: &str, execution: &ExecutionOptions) -> Result<(), Failure> {
    match execution.engine.platform() {
        Some(_) => Err(Failure::usage(format!(
            "{option} works only on the local engine; remove either it or --engine"
        ))),
        None => Ok(()),
    }
}
