//! Counts of rows and bad rows. They are kept for each chunk, so that totals do not depend on how far other threads got.
//!
//! Once a chunk and all before it are done with, no limit can end the reading before it, and it is *folded* into those.

use super::missing_date;
use crate::{BadRow, BadRows, Error, Scan};
use mrql_input::laps::Laps;
use mrql_schema::LeftOutLines;
use mrql_storage::{InputFile, lock};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// How many bad rows are reported by name.
const NAMED: usize = 5;
/// [`BadRows::SkipFew`] allows so many, or this share of the rows if that is more.
const FEW_BAD_ROWS: u64 = 10;
const FEW_BAD_SHARE: f64 = 0.01;

/// What one chunk held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChunkStats {
    pub part: u64,
    pub file: usize,
    /// How many stored bytes were read for it.
    pub bytes: u64,
    pub rows: u64,
    pub bad_rows: u64,
    /// Those of the bad rows that are a banner, or a server's messages between its requests.
    pub notices: u64,
    pub first_bad: Vec<BadRow>,
    pub left_out: LeftOutLines,
    pub replaced_bytes: bool,
    pub dropped_nuls: bool,
    pub dropped_unfinished_line: bool,
    /// Of the times that have been given their year or date. They have only one if that has been done right.
    pub laps: Option<Laps>,
    /// The fields that are not in the schema, and were found in a row.
    pub seen: Vec<usize>,
    pub rejects: Vec<u8>,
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
            notices,
            first_bad,
            left_out,
            replaced_bytes,
            dropped_nuls,
            dropped_unfinished_line,
            laps,
            seen,
            rejects,
        } = next;
        self.bytes += bytes;
        self.rows += rows;
        self.bad_rows += bad_rows;
        self.notices += notices;
        self.first_bad.extend(first_bad);
        self.first_bad.truncate(NAMED);
        self.left_out.append(left_out);
        self.replaced_bytes |= replaced_bytes;
        self.dropped_nuls |= dropped_nuls;
        if rows + bad_rows > 0 || dropped_unfinished_line {
            self.dropped_unfinished_line = dropped_unfinished_line;
        }
        append_laps(&mut self.laps, laps.as_ref());
        self.seen = BTreeSet::from_iter(self.seen.drain(..).chain(seen))
            .into_iter()
            .collect();
        self.rejects.extend(rejects);
    }

    /// The numbers of all lines that it names.
    pub fn line_numbers_mut(&mut self) -> impl Iterator<Item = &mut u64> {
        let bad = self.first_bad.iter_mut().map(|row| &mut row.place.line);
        bad.chain(self.left_out.numbers_mut())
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
    /// Where skipped lines are kept, if they are.
    rejects_folder: OnceLock<PathBuf>,
}

#[derive(Default)]
struct State {
    /// The parts below `unfolded`: one entry for each file.
    folded: Vec<Counted>,
    unfolded: u64,
    /// The later ones, by part, and which of them their readers are done with.
    recent: BTreeMap<u64, Vec<Counted>>,
    done: BTreeSet<u64>,
    rejects: Option<Arc<File>>,
    rejected_bytes: u64,
    failure: Option<Error>,
}

/// The statistics of consecutive chunks, and the places of their skipped lines in the temporary file.
struct Counted {
    stats: ChunkStats,
    rejects: Vec<Range<u64>>,
}

impl State {
    fn store(&mut self, lines: &[u8], folder: &Path) -> io::Result<Range<u64>> {
        let file = match &self.rejects {
            Some(file) => file,
            None => self
                .rejects
                .insert(Arc::new(tempfile::tempfile_in(folder)?)),
        };
        let start = self.rejected_bytes;
        file.write_all_at(lines, start)?;
        self.rejected_bytes += lines.len() as u64;
        Ok(start..self.rejected_bytes)
    }

    fn fold(&mut self, next: Counted) {
        let Some(last) = self
            .folded
            .last_mut()
            .filter(|last| last.stats.file == next.stats.file)
        else {
            return self.folded.push(next);
        };
        last.stats.append(next.stats);
        last.rejects.extend(next.rejects);
    }

    /// What is known of the chunks up to `last_part`, in input order.
    fn up_to(&self, last_part: Option<u64>) -> impl Iterator<Item = &Counted> {
        self.folded.iter().chain(
            self.recent
                .range(..=last_part.unwrap_or(u64::MAX))
                .flat_map(|(_, all)| all),
        )
    }
}

impl ReadStats {
    pub fn keep_rejects(&self, folder: &Path) {
        self.rejects_folder.get_or_init(|| folder.to_owned());
    }

    pub fn keeps_rejects(&self) -> bool {
        self.rejects_folder.get().is_some()
    }

    /// Chunks with the same part stay in the order in which they are recorded.
    pub fn record(&self, mut stats: ChunkStats) {
        let (mut state, lines, mut rejects) = (
            lock(&self.state),
            std::mem::take(&mut stats.rejects),
            Vec::new(),
        );
        if let Some(folder) = self.rejects_folder.get().filter(|_| !lines.is_empty()) {
            match state.store(&lines, folder) {
                Ok(range) => rejects.push(range),
                Err(error) => state.failure = Some(unkept(folder, error)),
            }
        }
        state
            .recent
            .entry(stats.part)
            .or_default()
            .push(Counted { stats, rejects });
    }

    /// Notes that the rows of `part` have been handed on, and gives the first part of which that is not yet known.
    ///
    /// Whoever finds that a limit has been reached sets `stopped` before it says that its own part is done.
    pub fn finish_part(&self, part: u64, stopped: &AtomicBool) -> u64 {
        let state = &mut *lock(&self.state);
        state.done.insert(part);
        while !stopped.load(Ordering::Relaxed) && state.done.remove(&state.unfolded) {
            state
                .recent
                .remove(&state.unfolded)
                .into_iter()
                .flatten()
                .for_each(|next| state.fold(next));
            state.unfolded += 1;
        }
        state.unfolded
    }

    /// The statistics of the chunks up to `last_part`, in input order and with their rejected lines.
    pub fn chunks(&self, last_part: Option<u64>) -> Result<Vec<ChunkStats>, Error> {
        let mut state = lock(&self.state);
        state.failure.take().map_or(Ok(()), Err)?;
        let whole = |counted: &Counted| {
            let mut rejects = Vec::new();
            if let Some((file, folder)) = state.rejects.as_ref().zip(self.rejects_folder.get()) {
                copy(file, &counted.rejects, &mut rejects)
                    .map_err(|cause| unkept(folder, cause))?;
            }
            Ok(ChunkStats {
                rejects,
                ..counted.stats.clone()
            })
        };
        state.up_to(last_part).map(whole).collect()
    }

    pub fn summary(
        &self,
        scan: &Scan,
        last_part: Option<u64>,
        mut warnings: Vec<String>,
    ) -> Result<Summary, Error> {
        let mut state = lock(&self.state);
        state.failure.take().map_or(Ok(()), Err)?;
        let chunks = || state.up_to(last_part).map(|counted| &counted.stats);
        let rejects = state
            .up_to(last_part)
            .flat_map(|counted| counted.rejects.iter().cloned());
        if let Some(stats) = chunks().find(|stats| stats.replaced_bytes) {
            let name = &scan.files[stats.file].name;
            warnings.push(format!(
                "{name} has invalid bytes, read as \\xNN; if it is not UTF-8, give `--encoding`"
            ));
        }
        if let Some(stats) = chunks().find(|stats| stats.dropped_nuls) {
            let (name, cause) = (
                &scan.files[stats.file].name,
                "rotation by truncating, or a crash, leaves them",
            );
            warnings.push(format!(
                "{name} has NUL bytes at the start of a line, which were dropped; {cause}"
            ));
        }
        let left_out = chunks().map(|stats| (&*scan.files[stats.file].name, &stats.left_out));
        warnings.extend(LeftOutLines::notes(left_out));
        if let Some(stats) = chunks().find(|stats| stats.dropped_unfinished_line) {
            let name = &scan.files[stats.file].name;
            warnings.push(format!(
                "{name} was being written to, so its unfinished last line is left out"
            ));
        }
        for of_file in Vec::from_iter(chunks()).chunk_by(|left, right| left.file == right.file) {
            let mut laps = None;
            for stats in of_file {
                append_laps(&mut laps, stats.laps.as_ref());
            }
            if let Some(laps) = laps.filter(|laps| laps.count() != 0) {
                return Err(missing_date::uncounted(
                    &scan.files[of_file[0].file],
                    laps.period,
                ));
            }
        }
        let seen: BTreeSet<_> = chunks()
            .flat_map(|stats| &stats.seen)
            .map(|&slot| &scan.fields[slot].column)
            .collect();
        let bytes_read = chunks().map(|stats| stats.bytes).sum();
        let size: Option<u64> = scan.files.iter().map(InputFile::size).sum();
        let is_cut_short = last_part.is_some() && size.is_none_or(|size| bytes_read < size);
        let is_followed = scan.files.iter().any(|file| file.is_followed);
        let summary = Summary {
            bytes_read,
            is_partial: is_cut_short || is_followed,
            rows_read: chunks().map(|stats| stats.rows).sum(),
            bad_rows: chunks().map(|stats| stats.bad_rows).sum(),
            first_bad: chunks()
                .flat_map(|stats| &stats.first_bad)
                .take(NAMED)
                .cloned()
                .collect(),
            warnings,
            seen_keys: seen.into_iter().cloned().collect(),
            rejects: state.rejects.clone().map(|file| (file, rejects.collect())),
        };
        let notices: u64 = chunks().map(|stats| stats.notices).sum();
        // After a limit, the rows that were not read are taken to be good.
        let share_read = size
            .filter(|_| is_cut_short)
            .map_or(1.0, |size| bytes_read as f64 / size as f64);
        let all_rows = (summary.rows_read + summary.bad_rows) as f64 / share_read;
        let allowed = FEW_BAD_ROWS.max((all_rows * FEW_BAD_SHARE) as u64);
        match summary.first_bad.first().filter(|_| !is_followed) {
            Some(first) if summary.rows_read == 0 => Err(Error::NoGoodRows {
                format: scan.format,
                count: summary.bad_rows,
                first: first.clone(),
            }),
            Some(first)
                if scan.bad_rows == BadRows::SkipFew && summary.bad_rows - notices > allowed =>
            {
                Err(Error::TooManyBadRows {
                    count: summary.bad_rows,
                    rows: summary.rows_read + summary.bad_rows,
                    first: first.clone(),
                })
            }
            _ => Ok(summary),
        }
    }
}

fn append_laps(all: &mut Option<Laps>, later: Option<&Laps>) {
    match (all.as_mut(), later) {
        (Some(all), Some(later)) if all.period == later.period => all.append(later),
        (Some(_), _) => {}
        (None, _) => *all = later.cloned(),
    }
}

fn copy(file: &File, ranges: &[Range<u64>], out: &mut impl Write) -> io::Result<()> {
    ranges.iter().try_for_each(|range| {
        let mut lines = vec![0; (range.end - range.start) as usize];
        file.read_exact_at(&mut lines, range.start)?;
        out.write_all(&lines)
    })
}

fn unkept(folder: &Path, cause: io::Error) -> Error {
    Error::Write {
        file: format!(
            "the skipped lines to {} (choose another --temp-dir)",
            folder.display()
        ),
        cause,
    }
}

/// What a pass has read.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The stored bytes.
    pub bytes_read: u64,
    /// Whether there may be more rows: a limit has ended the reading, or a file is followed.
    pub is_partial: bool,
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
        self.rejects
            .iter()
            .try_for_each(|(file, ranges)| copy(file, ranges, out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finish(stats: &ReadStats, part: u64, stopped: &AtomicBool) {
        stats.record(ChunkStats {
            part,
            rows: 1,
            rejects: format!("{part} ").into(),
            ..ChunkStats::default()
        });
        stats.finish_part(part, stopped);
    }

    #[test]
    fn any_number_of_chunks_take_one_entry_in_input_order() {
        let (stats, stopped) = (ReadStats::default(), AtomicBool::new(false));
        stats.keep_rejects(&std::env::temp_dir());
        (0..1000).for_each(|turn| finish(&stats, turn ^ 3, &stopped));
        let [all] = &stats.chunks(None).unwrap()[..] else {
            panic!("they have not been folded")
        };
        assert_eq!(all.rows, 1000);
        assert_eq!(
            all.rejects,
            (0..1000)
                .map(|part| format!("{part} "))
                .collect::<String>()
                .as_bytes()
        );
    }

    #[test]
    fn chunks_that_were_read_past_a_limit_do_not_count() {
        let (stats, stopped) = (ReadStats::default(), AtomicBool::new(false));
        [0, 2, 3]
            .into_iter()
            .for_each(|part| finish(&stats, part, &stopped));
        stopped.store(true, Ordering::Relaxed);
        finish(&stats, 1, &stopped);
        assert_eq!(
            stats
                .chunks(Some(1))
                .unwrap()
                .iter()
                .map(|chunk| chunk.rows)
                .sum::<u64>(),
            2
        );
    }
}
