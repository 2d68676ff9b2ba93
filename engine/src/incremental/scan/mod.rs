//! One reading of a source through the cache, for the jobs that share it.
//!
//! ```text
//! manifests ─▶ needs ─▶ fill ─▶ parts ─▶ map tasks
//!                │        │       │ the row groups that are wanted, from their pages or else from the text
//!                │        │ parses the columns that are lacking, and keeps them
//!                │ for each stretch: which row groups may have a match, and what is lacking
//! ```

mod file;
mod fill;
mod needs;
mod parts;
mod projection;
mod pruning;
mod text;

pub use file::{KeptFile, StoredManifest};
pub use parts::{KeptParts, Part};

use super::store::{Cache, Key, RELEASE, stamp};
use crate::context::TaskContext;
use crate::task::{JobCode, MapOutput, MapTask};
use crate::{Config, Error};
use mrql_compiler::Library;
use mrql_compiler::plan::{Branch, FlowStep};
use mrql_formats::stretch::{FieldIds, FieldNotes, ScanFile, records_key, zone_key};
use mrql_formats::{Pass, Scan};
use mrql_values::warnings::Warnings;
use projection::Projection;
use pruning::Condition;
use rayon::prelude::*;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub struct CachedScan<'s> {
    pub(super) cache: &'s Cache,
    pub(super) config: &'s Config,
    pub(super) library: Library,
    /// The number of its source.
    pub(super) source: usize,
    pub(super) scan: Scan,
    /// What the records of its files depend on.
    pub(super) records_key: Key,
    /// What functions depend on, besides their arguments and the moment.
    pub(super) environment_key: Key,
    pub(super) ids: FieldIds,
    pub(super) projection: Projection,
    /// For each job.
    pub(super) conditions: Vec<Condition>,
    pub(super) files: Vec<KeptFile>,
    /// What is left to map, once the cache has been filled.
    pub(super) parts: Vec<Part>,
    /// About how many stored bytes of the files have been read.
    pub(super) bytes_read: AtomicU64,
}

impl<'s> CachedScan<'s> {
    /// Finds what `cache` has for `scan`, which has the fields of `branches`, one after the other.
    pub fn open(
        cache: &'s Cache,
        mut scan: Scan,
        branches: &[&Branch],
        library: &Library,
        config: &'s Config,
    ) -> Result<Self, Error> {
        if let [only] = branches {
            scan = scan.with_more_bounds(Condition::of_branch(only, library).bounds());
        }
        let (ids, records_key) = (
            FieldIds::new(&scan),
            Key::of((*RELEASE, records_key(&scan))),
        );
        let environment_key = environment_key(library, config);
        let projection = Projection::new(branches, library, environment_key, config);
        let open = |index| {
            let file = ScanFile::new(&scan, index);
            let kept = KeptFile::open(&file, records_key, (&ids, &projection), cache)?;
            let rank = index as u64;
            Ok(KeptFile { rank, ..kept })
        };
        let files = (0..scan.files.len()).into_par_iter().map(open);
        let projected = projection.branches.iter();
        Ok(Self {
            files: files.collect::<Result<_, Error>>()?,
            conditions: Vec::from_iter(
                projected.map(|it| Condition::of_branch(&it.branch, library)),
            ),
            source: branches[0].feed.source().map_or(0, |it| it.scan.source),
            library: library.clone(),
            parts: Vec::new(),
            bytes_read: AtomicU64::new(0),
            cache,
            config,
            scan,
            records_key,
            environment_key,
            ids,
            projection,
        })
    }

    /// Whether no row can make a step of `branch` fail or warn.
    pub fn is_quiet(&self, branch: &Branch) -> bool {
        let mut expressions = branch.flow.steps.iter().filter_map(FlowStep::expression);
        expressions.all(|expr| pruning::is_quiet(expr, &self.library))
    }

    pub(super) fn file(&self, index: usize) -> ScanFile<'_> {
        ScanFile::new(&self.scan, index)
    }

    /// Does `work` with each file and what is kept of it, side by side.
    pub(super) fn each_file(
        &mut self,
        work: impl Fn(&mut KeptFile, &ScanFile<'_>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let files = self.files.par_iter_mut().enumerate();
        files.try_for_each(|(index, kept)| work(kept, &ScanFile::new(&self.scan, index)))
    }

    /// The task for the rows of its parts, of this `branch` of the job that is number `sharer` among its own.
    pub fn map_task<'c>(
        &'c self,
        (sharer, code): (usize, &'c JobCode<'_>),
        branch: usize,
        output: MapOutput<'c>,
        context: TaskContext<'c>,
    ) -> MapTask<'c> {
        let projected = &self.projection.branches[sharer];
        let task = match &projected.code {
            Some((filter, pipeline)) => code.map_task_as(
                branch,
                &projected.branch,
                (filter, pipeline),
                output,
                context,
            ),
            None => code.map_task(branch, output, context),
        };
        task.after_columns(projected.inputs.start)
    }

    /// The notes on the fields of the scan in a file, each with its field.
    fn notes<'k>(&self, kept: &'k KeptFile) -> impl Iterator<Item = (usize, &'k FieldNotes)> {
        kept.manifest.stretches.iter().flat_map(|stretch| {
            let fields = kept.field_ids.iter().enumerate();
            fields.filter_map(|(field, id)| Some((field, &stretch.columns.get(id)?.notes)))
        })
    }

    /// Counts all rows of its text as read by `pass`, and gives the warnings about their values.
    pub fn absorb(&self, pass: &Pass) -> Warnings {
        let mut warnings = Warnings::default();
        for (index, kept) in self.files.iter().enumerate() {
            let mut seen = Vec::new();
            for (field, notes) in self.notes(kept) {
                seen.extend(notes.is_seen.then_some(field));
                warnings.append(notes.warnings.clone());
            }
            let stats = kept.manifest.stretches.iter().map(|it| &it.stats);
            self.file(index).absorb(stats, seen, pass);
        }
        warnings
    }

    /// The bytes of its files that it has read, and those that it was spared.
    pub fn bytes_read_and_reused(&self) -> (u64, u64) {
        let size: u64 = (0..self.files.len()).map(|it| self.file(it).size()).sum();
        let read = self.bytes_read.load(Relaxed);
        (read, size.saturating_sub(read))
    }

    pub fn compile_seconds(&self) -> f64 {
        self.projection.maker.compile_seconds()
    }
}

fn environment_key(library: &Library, config: &Config) -> Key {
    let databases = Vec::from_iter(config.environment.geoip.iter().map(|path| stamp(path)));
    let zone = zone_key(library.environment().timezone());
    Key::of((zone, databases, config.environment.longest_text))
}
