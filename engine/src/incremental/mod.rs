//! Incremental runs: a map's output depends only on its bytes and its plan, so it is kept for the next run.
//!
//! A file is cut into *stretches* of whole records. For each file, the cache has two kinds of *manifest*:
//!
//! | Manifest | Its key | For each stretch |
//! |---|---|---|
//! | The *survey* | The format and its options | Counts, bad rows, ranges of times, and the types that its values fit |
//! | Outputs | Also the map's plan, types, look-up tables and databases | The same, and the map's unrouted output |
//!
//! ```text
//! FilePlan ─┬─ passed over ───────────────────────────────────┐
//!           ├─ kept ──── load ─┬─▶ merge ─▶ save ─▶ outputs ──┴─▶ Gathered ─▶ the job's shuffle, or its rows
//!           └─ unread ── read ─┘
//! ```

mod cache;
mod cached_scan;
mod explain;
mod file_plan;
mod key;
mod manifest;
mod merge;
mod ranges;
mod ranks;
mod read;
mod storage;
mod stretch_state;
mod time_filter;

pub use cache::Cache;
pub use cached_scan::{CachedScan, Sharer, obstacle};
pub use explain::explain;
pub use key::Key;

use crate::Error;
use crate::Restart;
use crate::progress::Progress;
use file_plan::FilePlan;
use manifest::{Misfit, Outputs};
use mrql_formats::stretch::versioned_files;
use mrql_formats::{Pass, ReadAhead, Widening};
use mrql_values::warnings::Warnings;
use rayon::prelude::*;
use read::Reading;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use stretch_state::StretchState;

/// Each thread reads about so many stretches between two merges, which keep the outputs from growing with the rows.
const STRETCHES_PER_ROUND: usize = 16;
/// After so many late types in one run, each new attempt first looks ahead for more.
const FEW_WIDENINGS: usize = 8;
/// About how many bytes a part of a plain pass has.
const PART_BYTES: u64 = 256 << 10;

/// All that mapping a source gives.
pub struct Gathered {
    /// In input order.
    pub outputs: Outputs,
    /// For each job.
    pub warnings: Vec<Warnings>,
    pub bytes_read: u64,
    pub bytes_reused: u64,
}

impl CachedScan<'_> {
    /// Gathers the outputs of all stretches, and counts all their rows as read by `pass`.
    ///
    /// Unless an error is [`Error::Widen`], a plain pass should follow: that reports it in the usual way.
    pub fn gather(
        &self,
        source: usize,
        pass: &Pass,
        progress: &Progress,
    ) -> Result<Gathered, Error> {
        let mut plans = self.plan()?;
        let read = self.read_missing(&mut plans, source, progress);
        plans.par_iter_mut().for_each(|plan| plan.save(self));
        read?;
        if let Some(widening) = self.first_widening(&plans) {
            return Err(Error::Restart(Restart::Widen(source, widening)));
        }
        let mut gathered = Gathered {
            outputs: self.consumers.iter().map(|_| Vec::new()).collect(),
            warnings: vec![Warnings::default(); self.consumers.len()],
            bytes_read: 0,
            bytes_reused: 0,
        };
        for FilePlan {
            file,
            pieces,
            bytes_read,
            ..
        } in plans
        {
            file.absorb(
                pieces
                    .iter()
                    .filter_map(StretchState::entry)
                    .map(|entry| &entry.stats),
                pass,
            );
            gathered.bytes_read += bytes_read;
            gathered.bytes_reused += file.size().saturating_sub(bytes_read);
            progress.advance(file.size().saturating_sub(bytes_read));
            for piece in pieces {
                let StretchState::Mapped(entry, outputs) = piece else {
                    continue;
                };
                gathered
                    .outputs
                    .iter_mut()
                    .zip(outputs)
                    .for_each(|(all, chunks)| all.extend(chunks));
                gathered
                    .warnings
                    .iter_mut()
                    .zip(entry.warnings)
                    .for_each(|(all, later)| all.append(later));
            }
        }
        Ok(gathered)
    }

    /// The pieces of each file, with all kept outputs loaded.
    fn plan(&self) -> Result<Vec<FilePlan<'_>>, Error> {
        let files = versioned_files(&self.scan).unwrap_or_default();
        let mut plans: Vec<_> = files
            .into_par_iter()
            .map(|file| FilePlan::open(file, self))
            .collect::<Result<_, _>>()?;
        if self.has_positions {
            let ranks = ranks::assign(&Vec::from_iter(plans.iter().map(|plan| plan.outputs.rank)));
            let ranks = ranks
                .ok_or_else(|| Error::Engine("there are too many files to rank".to_owned()))?;
            plans
                .iter_mut()
                .zip(ranks)
                .for_each(|(plan, rank)| plan.set_rank(rank));
        }
        plans.par_iter_mut().try_for_each(|plan| plan.cover(self))?;
        let store = self.consumers[0].sharer.context.store;
        plans
            .par_iter_mut()
            .flat_map(|plan| &mut plan.pieces)
            .for_each(|piece| {
                if let StretchState::Kept(entry) = piece {
                    *piece = match entry
                        .output
                        .as_ref()
                        .and_then(|output| output.load(self.cache, store))
                    {
                        Some(outputs) => StretchState::Mapped(entry.clone(), outputs),
                        None => StretchState::Unread(entry.stretch.clone()),
                    };
                }
            });
        Ok(plans)
    }

    /// Reads the unread pieces, up to the first that has a misfit.
    fn read_missing(
        &self,
        plans: &mut [FilePlan<'_>],
        source: usize,
        progress: &Progress,
    ) -> Result<(), Error> {
        loop {
            let pieces = plans.iter().enumerate().flat_map(|(number, plan)| {
                plan.pieces
                    .iter()
                    .enumerate()
                    .map(move |(at, piece)| ((number, at), plan, piece))
            });
            let unread = pieces
                .take_while(|(.., piece)| !matches!(piece, StretchState::Misfit(_)))
                .filter_map(|(place, plan, piece)| {
                    let StretchState::Unread(stretch) = piece else {
                        return None;
                    };
                    Some((
                        place,
                        Reading {
                            file: plan.file,
                            rank: plan.rank,
                            stretch: stretch.clone(),
                            source,
                            progress,
                        },
                    ))
                });
            ReadAhead::default().advance(unread.clone(), |(_, reading)| reading.file.fetch_ahead());
            let round: Vec<_> = unread
                .take(STRETCHES_PER_ROUND * rayon::current_num_threads())
                .collect();
            if round.is_empty() {
                return Ok(());
            }
            let first_failure = AtomicUsize::new(usize::MAX);
            // A bridge starts them in order, so that little is read past a failure.
            let started = round
                .into_iter()
                .enumerate()
                .par_bridge()
                .filter(|(turn, _)| *turn < first_failure.load(Relaxed));
            let mut done: Vec<_> = started
                .map(|(turn, (place, reading))| {
                    let read = self
                        .read(&reading)
                        .inspect_err(|_| _ = first_failure.fetch_min(turn, Relaxed));
                    (place, reading.stretch, read)
                })
                .collect();
            done.sort_by_key(|(place, ..)| *place);
            let touched = done[0].0.0..=done[done.len() - 1].0.0;
            for ((number, at), stretch, read) in done {
                match read {
                    Ok((entry, outputs)) => plans[number].add(at, entry, outputs, self)?,
                    Err(Error::Restart(Restart::Widen(_, widening))) => {
                        plans[number].pieces[at] =
                            StretchState::Misfit(Misfit { stretch, widening });
                        return Ok(());
                    }
                    Err(error) => return Err(error),
                }
            }
            plans[touched]
                .par_iter_mut()
                .try_for_each(|plan| merge::join_pieces(&mut plan.pieces, self))?;
        }
    }

    /// The news of the first value in the input that does not fit the types, if there is one.
    fn first_widening(&self, plans: &[FilePlan<'_>]) -> Option<Widening> {
        let mut bytes = 0;
        for FilePlan { file, pieces, .. } in plans {
            let mut lines = 0;
            for piece in pieces {
                if let StretchState::Misfit(Misfit { stretch, widening }) = piece {
                    let mut widening = widening
                        .clone()
                        .in_file(file.name())
                        .after(file.line_shift(stretch, lines));
                    let is_one_of_many = self.cache.count_widening() > FEW_WIDENINGS;
                    widening.part =
                        is_one_of_many.then_some((bytes + stretch.bytes.start) / PART_BYTES);
                    return Some(widening);
                }
                lines += piece.entry().map_or(0, |entry| entry.stats.lines());
            }
            bytes += file.size();
        }
        None
    }
}
