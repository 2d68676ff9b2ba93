//! Counts of rows and bad rows. They are kept for each chunk, so that totals do not depend on how far other threads got.

use super::TimeRange;
use crate::sync::lock;
use crate::{BadRow, Error, Scan};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// How many bad rows are reported by name.
const NAMED: usize = 5;

/// What one chunk held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChunkStats {
    pub part: u64,
    pub file: usize,
    /// How many stored bytes were read for it.
    pub bytes: u64,
    pub rows: u64,
    pub bad_rows: u64,
    pub first_bad: Vec<BadRow>,
    /// Rows of nothing but delimiters.
    pub empty_rows: u64,
    pub replaced_bytes: bool,
    pub dropped_nuls: bool,
    /// A warning about its file.
    pub doubt: Option<String>,
    /// The fields that are not in the schema, and were found in a row.
    pub seen: Vec<usize>,
    pub rejects: Vec<u8>,
    /// For each of the scan's [`timed`](Scan::timed) fields, unless it has no row.
    pub times: Vec<TimeRange>,
}

impl ChunkStats {
    /// Takes in what the next chunk of its file held.
    pub fn append(&mut self, next: Self) {
        let Self {
            part: _,
            file: _,
            bytes,
            rows,
            bad_rows,
            first_bad,
            empty_rows,
            replaced_bytes,
            dropped_nuls,
            doubt,
            seen,
            rejects,
            times,
        } = next;
        self.bytes += bytes;
        self.rows += rows;
        self.bad_rows += bad_rows;
        self.first_bad.extend(first_bad);
        self.first_bad.truncate(NAMED);
        self.empty_rows += empty_rows;
        self.replaced_bytes |= replaced_bytes;
        self.dropped_nuls |= dropped_nuls;
        if rows + bad_rows > 0 {
            self.doubt = doubt;
        }
        self.seen = BTreeSet::from_iter(self.seen.drain(..).chain(seen)).into_iter().collect();
        self.rejects.extend(rejects);
        self.add_times(times.into_iter());
    }

    pub fn add_times(&mut self, times: impl ExactSizeIterator<Item = TimeRange>) {
        self.times.resize(self.times.len().max(times.len()), TimeRange::default());
        self.times.iter_mut().zip(times).for_each(|(range, more)| *range = range.join(more));
    }

    pub fn add_bad(&mut self, row: impl FnOnce() -> BadRow) {
        self.bad_rows += 1;
        if self.first_bad.len() < NAMED {
            self.first_bad.push(row());
        }
    }
}

#[derive(Default)]
pub(crate) struct ReadStats {
    state: Mutex<State>,
    keeps_rejects: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Each with the place of its rejects in the file.
    chunks: Vec<(ChunkStats, Range<u64>)>,
    rejects: Option<Arc<File>>,
    rejected_bytes: u64,
    failure: Option<io::Error>,
}

impl State {
    fn store(&mut self, lines: &[u8]) -> io::Result<()> {
        let file = match &self.rejects {
            Some(file) => file,
            None => self.rejects.insert(Arc::new(tempfile::tempfile()?)),
        };
        file.write_all_at(lines, self.rejected_bytes)?;
        self.rejected_bytes += lines.len() as u64;
        Ok(())
    }
}

impl ReadStats {
    pub fn keep_rejects(&self) {
        self.keeps_rejects.store(true, Ordering::Relaxed);
    }

    pub fn keeps_rejects(&self) -> bool {
        self.keeps_rejects.load(Ordering::Relaxed)
    }

    pub fn record(&self, mut stats: ChunkStats) {
        let (mut state, lines) = (lock(&self.state), std::mem::take(&mut stats.rejects));
        let start = state.rejected_bytes;
        if !lines.is_empty()
            && let Err(error) = state.store(&lines)
        {
            state.failure = Some(error);
        }
        let range = start..state.rejected_bytes;
        state.chunks.push((stats, range));
    }

    /// The statistics of the chunks up to `last_part`, each with its rejected lines.
    pub fn chunks(&self, last_part: Option<u64>) -> Result<Vec<ChunkStats>, Error> {
        let mut state = lock(&self.state);
        state.failure.take().map_or(Ok(()), |cause| Err(unkept(cause)))?;
        let whole = |(stats, range): &(ChunkStats, Range<u64>)| {
            let mut rejects = vec![0; (range.end - range.start) as usize];
            state.rejects.iter().try_for_each(|file| file.read_exact_at(&mut rejects, range.start)).map_err(unkept)?;
            Ok(ChunkStats { rejects, ..stats.clone() })
        };
        state.chunks.iter().filter(|(stats, _)| stats.part <= last_part.unwrap_or(u64::MAX)).map(whole).collect()
    }

    pub fn summary(&self, scan: &Scan, last_part: Option<u64>, mut warnings: Vec<String>) -> Result<Summary, Error> {
        let mut state = lock(&self.state);
        state.failure.take().map_or(Ok(()), |cause| Err(unkept(cause)))?;
        state.chunks.sort_by_key(|(stats, _)| stats.part);
        let counted = &state.chunks[..state.chunks.partition_point(|(t, _)| t.part <= last_part.unwrap_or(u64::MAX))];
        let chunks = || counted.iter().map(|(stats, _)| stats);
        if let Some(stats) = chunks().find(|stats| stats.replaced_bytes) {
            let name = &scan.files[stats.file].name;
            warnings.push(format!("{name} has invalid bytes, read as U+FFFD; `--encoding` names another encoding"));
        }
        if let Some(stats) = chunks().find(|stats| stats.dropped_nuls) {
            let (name, cause) = (&scan.files[stats.file].name, "rotation by truncating, or a crash, leaves them");
            warnings.push(format!("{name} has NUL bytes at the start of a line, which were dropped; {cause}"));
        }
        if let Some(stats) = chunks().find(|stats| stats.empty_rows > 0) {
            let (name, count) = (&scan.files[stats.file].name, chunks().map(|stats| stats.empty_rows).sum::<u64>());
            warnings
                .push(format!("rows of nothing but delimiters were taken for blank lines: {count}, first in {name}"));
        }
        warnings.extend(
            chunks().find_map(|stats| Some(format!("{} {}", scan.files[stats.file].name, stats.doubt.as_ref()?))),
        );
        let seen: BTreeSet<_> = chunks().flat_map(|stats| &stats.seen).map(|&slot| &scan.fields[slot].column).collect();
        let summary = Summary {
            bytes_read: chunks().map(|stats| stats.bytes).sum(),
            rows_read: chunks().map(|stats| stats.rows).sum(),
            bad_rows: chunks().map(|stats| stats.bad_rows).sum(),
            first_bad: chunks().flat_map(|stats| &stats.first_bad).take(NAMED).cloned().collect(),
            warnings,
            seen_keys: seen.into_iter().cloned().collect(),
            rejects: state.rejects.clone().map(|file| (file, counted.iter().map(|(_, range)| range.clone()).collect())),
        };
        match summary.first_bad.first() {
            Some(first) if summary.rows_read == 0 && !scan.files.iter().any(|file| file.is_followed) => {
                Err(Error::NoGoodRows { format: scan.format, count: summary.bad_rows, first: first.clone() })
            }
            _ => Ok(summary),
        }
    }
}

fn unkept(cause: io::Error) -> Error {
    Error::Write { file: "the temporary file of skipped lines".to_owned(), cause }
}

/// What a pass has read.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The stored bytes.
    pub bytes_read: u64,
    /// The good rows.
    pub rows_read: u64,
    /// The rows that were skipped.
    pub bad_rows: u64,
    /// The first few of those.
    pub first_bad: Vec<BadRow>,
    /// What else the user should know of how the input was read.
    pub warnings: Vec<String>,
    /// The keys that were asked for though the schema lacks them, and that some row has, if only with null.
    pub seen_keys: Vec<String>,
    rejects: Option<(Arc<File>, Vec<Range<u64>>)>,
}

impl Summary {
    /// Writes the skipped lines in input order, if [`Pass::keep_rejects`](crate::Pass::keep_rejects) was called.
    pub fn write_rejects(&self, out: &mut impl Write) -> io::Result<()> {
        let Some((file, ranges)) = &self.rejects else { return Ok(()) };
        ranges.iter().try_for_each(|range| {
            let mut lines = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut lines, range.start)?;
            out.write_all(&lines)
        })
    }
}
