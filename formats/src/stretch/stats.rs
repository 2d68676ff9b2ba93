//! What a stretch held, besides its rows.

use super::ScanFile;
use super::checks::{Check, check_of, checks, needed_checks};
use crate::read::ChunkStats;
use crate::{Error, Pass, Scan, TimeRange};
use mrql_storage::RecordRange;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The counts, bad rows and times of a stretch, and which types its values are known to fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StretchStats {
    /// Its lines are numbered as if the stretch were the first of its file.
    rows: ChunkStats,
    lines: u64,
    checks: BTreeSet<Check>,
    /// By the check of their field.
    times: BTreeMap<Check, TimeRange>,
}

impl StretchStats {
    /// How many line feeds it has.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Whether any of its rows is bad.
    pub fn has_bad_rows(&self) -> bool {
        self.rows.bad_rows > 0
    }

    /// Whether a range of times has been noted.
    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    /// The times in a field, by the name that [`field_name`] gives it, if they have been noted.
    pub fn times(&self, field: u64) -> Option<TimeRange> {
        self.times.get(&field).copied()
    }

    /// Takes in those of the stretch that follows.
    pub fn append(&mut self, mut next: Self) {
        for line in next.rows.line_numbers_mut() {
            *line += self.lines;
        }
        self.rows.append(next.rows);
        self.lines += next.lines;
        self.checks.retain(|check| next.checks.contains(check));
        self.times.retain(|field, range| {
            next.times
                .get(field)
                .map(|more| *range = range.join(*more))
                .is_some()
        });
    }

    /// Takes in what another scan has found in the same stretch.
    pub fn add_findings(&mut self, other: &Self) {
        self.checks.extend(&other.checks);
        self.times.extend(&other.times);
    }

    /// The part of it that holds for any scan.
    pub fn for_any_scan(&self) -> Self {
        let mut stats = self.clone();
        (stats.rows.seen, stats.rows.rejects) = Default::default();
        stats
    }
}

/// A name for a field and the way in which it is read, which is the same in every scan.
pub fn field_name(scan: &Scan, field: usize) -> u64 {
    check_of(scan, &scan.fields[field])
}

/// Tells of a stretch whether its values are known to fit the types of `scan`.
pub fn type_test(scan: &Scan) -> impl Fn(&StretchStats) -> bool + Sync + use<> {
    let needed = needed_checks(&scan.clone().indexed());
    move |stats| {
        needed
            .iter()
            .all(|any| any.iter().any(|check| stats.checks.contains(check)))
    }
}

impl ScanFile<'_> {
    /// What `pass`, which has read all of `stretch`, found there.
    pub fn stats(&self, stretch: &RecordRange, pass: &Pass) -> Result<StretchStats, Error> {
        let chunks = pass.stats().chunks(None)?;
        let mut rows = ChunkStats::default();
        let scan = pass.scan();
        chunks.into_iter().for_each(|chunk| rows.append(chunk));
        for line in rows.line_numbers_mut() {
            *line -= stretch.lines_before;
        }
        let noted = std::mem::take(&mut rows.times)
            .into_iter()
            .chain(std::iter::repeat(TimeRange::default()));
        let times = scan
            .timed
            .iter()
            .map(|field| field_name(scan, *field))
            .zip(noted)
            .collect();
        let lines = (pass.last_line() + 1).saturating_sub(scan.files[0].first_line());
        Ok(StretchStats {
            rows,
            lines,
            checks: checks(scan),
            times,
        })
    }

    /// Counts the `stretches` of this file, all of them in order, as read by `pass`. Files must come in order too.
    pub fn absorb<'s>(&self, stretches: impl Iterator<Item = &'s StretchStats>, pass: &Pass) {
        let mut all = StretchStats::default();
        stretches.for_each(|stats| all.append(stats.clone()));
        // A survey may have read times that the query does not use.
        all.rows
            .laps
            .take_if(|_| pass.scan().slot("time").is_none());
        all.rows
            .first_bad
            .iter_mut()
            .for_each(|row| self.name().clone_into(&mut row.place.file));
        pass.stats().record(ChunkStats {
            file: self.index,
            bytes: 0,
            ..all.rows
        });
    }
}
