//! One reading of a source for the jobs that share it, and the keys of what it keeps.

use super::cache::Cache;
use super::key::{self, Key, RELEASE};
use super::manifest::Entry;
use super::time_filter::{Passing, TimeFilter};
use crate::Config;
use crate::context::TaskContext;
use crate::task::JobCode;
use mrql_compiler::Library;
use mrql_compiler::plan::{Branch, BranchInput, Job};
use mrql_formats::stretch::{field_name, fields_key, records_key, type_test, versioned_files};
use mrql_formats::{Scan, ScanFile, StretchStats};
use std::collections::HashSet;
use std::sync::Mutex;

/// One of the jobs that share a scan.
pub struct Sharer<'s> {
    pub code: &'s JobCode<'s>,
    pub context: TaskContext<'s>,
    /// The key of the rows of each of its look-up tables.
    pub tables: &'s [Key],
}

/// What a job does with the rows of the scan.
pub(super) struct Consumer<'s> {
    pub sharer: Sharer<'s>,
    filter: TimeFilter,
    /// The place of its first field among the scan's.
    pub first_field: usize,
}

pub struct CachedScan<'s> {
    pub(super) cache: &'s Cache,
    pub(super) scan: Scan,
    pub(super) branch: usize,
    pub(super) consumers: Vec<Consumer<'s>>,
    library: &'s Library,
    config: &'s Config,
    /// What the records of a file depend on, and what the outputs do.
    records_key: Key,
    outputs_key: Key,
    pub(super) filters_key: Key,
    /// Otherwise they change with `now()`, and only the survey is kept.
    pub(super) keeps_outputs: bool,
    pub(super) has_positions: bool,
    field_names: Vec<u64>,
    fits_types: Box<dyn Fn(&StretchStats) -> bool + Sync>,
    /// The columns that only the survey wanted, and that have had a value of another type.
    pub(super) unsurveyed: Mutex<HashSet<String>>,
}

pub(super) fn time_filter(branch: &Branch, library: &Library) -> TimeFilter {
    match &branch.feed {
        BranchInput::Source(source) => TimeFilter::new(source, &branch.flow, library),
        BranchInput::Job(_) => TimeFilter::default(),
    }
}

fn field_count(branch: &Branch) -> usize {
    branch
        .feed
        .source()
        .map_or(0, |source| source.scan.fields.len())
}

/// Why nothing of a job's reading of `scan` can be kept, if that is so.
pub fn obstacle(job: &Job, scan: &Scan) -> Option<&'static str> {
    match versioned_files(scan) {
        None => Some("a pipe has other rows each time"),
        Some(_) => job.limit.map(|_| "the `limit` stops the reading early"),
    }
}

impl<'s> CachedScan<'s> {
    /// `scan` has the fields of this branch of each of `sharers`, one after the other.
    pub fn new(
        cache: &'s Cache,
        mut scan: Scan,
        branch: usize,
        sharers: Vec<Sharer<'s>>,
        config: &'s Config,
    ) -> Self {
        let library = sharers[0].context.library;
        let (mut consumers, mut keys, mut first_field) = (Vec::new(), Vec::new(), 0);
        let (mut keeps_outputs, mut has_positions) = (true, false);
        for sharer in sharers {
            let (job, own) = (sharer.code.job, &sharer.code.job.branches[branch]);
            let filter = time_filter(own, library);
            keys.push((Key::of_branch(job, own, &filter), sharer.tables));
            keeps_outputs &= !key::depends_on_now(job, own, &filter);
            has_positions |= own.flow.inputs.len() > field_count(own);
            consumers.push(Consumer {
                sharer,
                filter,
                first_field,
            });
            first_field += field_count(own);
        }
        if let [only] = &consumers[..] {
            scan = scan.with_more_bounds(only.filter.bounds());
        }
        let records_key = Key::of((*RELEASE, records_key(&scan)));
        Self {
            outputs_key: Key::of((
                records_key,
                fields_key(&scan),
                Key::of_request(config),
                keys,
            )),
            filters_key: Key::of(Vec::from_iter(
                consumers
                    .iter()
                    .map(|consumer| consumer.filter.conditions()),
            )),
            field_names: (0..scan.fields().len())
                .map(|field| field_name(&scan, field))
                .collect(),
            fits_types: Box::new(type_test(&scan)),
            unsurveyed: Mutex::default(),
            cache,
            scan,
            branch,
            consumers,
            library,
            config,
            records_key,
            keeps_outputs,
            has_positions,
        }
    }

    pub(super) fn survey_key(&self, file: &ScanFile<'_>) -> Key {
        Key::of((self.records_key, file.key()))
    }

    pub(super) fn outputs_key(&self, file: &ScanFile<'_>) -> Key {
        Key::of((self.outputs_key, file.key(), file.name_in_rows()))
    }

    /// Whether any job has a condition on time.
    pub(super) fn filters_time(&self) -> bool {
        self.consumers
            .iter()
            .any(|consumer| !consumer.filter.is_empty())
    }

    /// Whether this many of a stretch's rows pass the time filter of every job.
    pub(super) fn passes(&self, stats: &StretchStats, wanted: Passing) -> bool {
        self.consumers.iter().all(
            |Consumer {
                 filter,
                 first_field,
                 ..
             }| {
                filter.passing(
                    |field| stats.times(self.field_names[first_field + field]),
                    self.library,
                ) == wanted
            },
        )
    }

    /// Whether a stretch has no row for any job, and reading it would change no type, message or status.
    pub(super) fn may_pass_over(&self, stats: &StretchStats) -> bool {
        // Reading a value can raise a warning.
        let must_read =
            self.config.is_strict || (self.config.keeps_rejects && stats.has_bad_rows());
        !must_read && self.passes(stats, Passing::None) && (self.fits_types)(stats)
    }

    /// Whether reading the stretch of `entry` now would give its output.
    pub(super) fn may_reuse(&self, entry: &Entry) -> bool {
        entry.filters == self.filters_key
            || (entry.is_unfiltered && self.passes(&entry.stats, Passing::All))
    }

    pub(super) fn keeps_rejects(&self) -> bool {
        self.config.keeps_rejects
    }
}
