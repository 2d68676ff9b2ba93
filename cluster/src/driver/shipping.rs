//! Puts what tasks need into the shim's outbox, from where each file travels to a worker once.

use super::Driver;
use crate::files::{self, unique};
use crate::message::{self, Stage, StagedJob};
use crate::task::StageContext;
use crate::{failed, link};
use mrql_compiler::rules;
use mrql_compiler::rules::Misprediction;
use mrql_engine::Error;
use mrql_engine::Restart;
use mrql_runtime::{Store, Stored};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// A stage that is in the outbox.
pub(super) struct Packed {
    pub stage: Stage,
    name: PathBuf,
}

impl Packed {
    /// The names of the files that its tasks need, starting with its own.
    pub fn files(&self) -> Vec<&Path> {
        let lookups = self
            .stage
            .jobs
            .iter()
            .flat_map(|job| job.lookups.values())
            .map(Path::new);
        let databases = self.stage.environment.geoip.iter().map(PathBuf::as_path);
        [self.name.as_path()]
            .into_iter()
            .chain(lookups)
            .chain(databases)
            .collect()
    }
}

impl Driver<'_> {
    /// The stage of the jobs with these `numbers`, without their partition tables.
    pub(super) fn new_stage(&self, numbers: impl Iterator<Item = usize>) -> Result<Stage, Error> {
        let config = self.attempt.config;
        let mut environment = config.environment.clone();
        for (number, database) in environment.geoip.iter_mut().enumerate() {
            let name = format!("mrql-geoip-{number}.mmdb");
            self.shim.put_in_outbox(database, &name)?;
            *database = name.into();
        }
        let jobs = numbers
            .map(|number| self.staged_job(number))
            .collect::<Result<_, _>>()?;
        Ok(Stage {
            jobs,
            environment,
            tuning: self.tuning.clone(),
            keeps_rejects: config.keeps_rejects,
        })
    }

    fn staged_job(&self, number: usize) -> Result<StagedJob, Error> {
        let (job, mut lookups) = (self.attempt.plan.jobs[number].clone(), BTreeMap::new());
        for join in job.hash_joins() {
            if files::size(&self.outputs[&join.job]) > rules::join_table_limit(&self.tuning) {
                return Err(Restart::Replan(Misprediction::LargeSide(join.side)).into());
            }
            if let std::collections::btree_map::Entry::Vacant(entry) = lookups.entry(join.job) {
                entry.insert(self.pack_rows(join.job)?);
            }
        }
        Ok(StagedJob {
            job,
            number,
            table: None,
            lookups,
        })
    }

    /// Writes the rows of `job` to the outbox, a chunk at a time, and gives the name of the file.
    fn pack_rows(&self, job: usize) -> Result<String, Error> {
        let name = format!("mrql-lookup-{}", unique());
        let mut file = File::create(self.shim.outbox().join(&name)).map_err(failed)?;
        let chunks = files::chunks(&self.outputs[&job], &self.shim.link, &Store::unlimited());
        link::write_count(&mut file, chunks.len()).map_err(failed)?;
        for chunk in chunks.into_iter().map(Stored::into_bytes) {
            link::write_field(&mut file, &chunk?).map_err(failed)?;
        }
        Ok(name)
    }

    pub(super) fn pack(&self, stage: Stage) -> Result<Packed, Error> {
        let name = PathBuf::from(format!("mrql-plan-{}", unique()));
        fs::write(self.shim.outbox().join(&name), message::encode(&stage)?).map_err(failed)?;
        Ok(Packed { stage, name })
    }

    /// What lets the driver do the work of tasks itself, and write to `folder`.
    pub(super) fn context<'s>(&'s self, stage: &'s Stage, folder: &'s str) -> StageContext<'s> {
        StageContext::new(
            stage,
            self.attempt.library,
            &self.shim.link,
            self.shim.outbox(),
            folder,
        )
    }
}
