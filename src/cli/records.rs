//! The files that record what a run did. Like results, they appear whole or not at all.

use super::Failure;
use crate::sink::{self, SideFile};
use mrql_engine::Outcome;
use mrql_formats::Error;
use mrql_output::Target;
use serde::Serialize;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Records of the run")]
pub struct RecordOptions {
    /// Keep the lines that were skipped as bad
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Write statistics about the run as JSON
    #[arg(long, value_name = "FILE.json")]
    profile: Option<PathBuf>,
    /// Write statistics about the run as a web page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl RecordOptions {
    pub fn keeps_rejects(&self) -> bool {
        self.rejects.is_some()
    }

    pub fn places(&self) -> impl Iterator<Item = Target> {
        [&self.rejects, &self.profile, &self.report]
            .into_iter()
            .flatten()
            .map(|path| sink::place(Some(path)))
    }

    /// Done before the run, so that no work is lost to a path that cannot be written.
    pub fn open(&self) -> Result<Records, Error> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(SideFile::open).transpose();
        Ok(Records {
            rejects: open(&self.rejects)?,
            profile: open(&self.profile)?,
            report: open(&self.report)?,
        })
    }
}

pub struct Records {
    rejects: Option<SideFile>,
    profile: Option<SideFile>,
    report: Option<SideFile>,
}

impl Records {
    /// Fills the files, which stay unseen until they are [published](Self::publish).
    pub fn write(
        mut self,
        outcome: &Outcome,
        profile: &impl Serialize,
        page: impl FnOnce() -> String,
    ) -> Result<Self, Failure> {
        if let Some(file) = &mut self.rejects {
            file.fill(|out| outcome.write_rejects(out))?;
        }
        if let Some(file) = &mut self.profile {
            file.fill(|out| {
                out.write_all((serde_json::to_string_pretty(profile)? + "\n").as_bytes())
            })?;
        }
        if let Some(file) = &mut self.report {
            file.prepare(&page())?;
        }
        Ok(self)
    }

    pub fn publish(self) -> Result<(), Failure> {
        Ok([self.rejects, self.profile, self.report]
            .into_iter()
            .flatten()
            .try_for_each(SideFile::publish)?)
    }
}
