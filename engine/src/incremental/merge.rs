//! Merges neighbouring stretches, so that their number does not grow with the number of runs.
//!
//! A file is divided into aligned blocks of several sizes, each [`FAN_IN`] times the one before. The stretches of a
//! block become one when the file has grown past it. So each byte of output is rewritten only a few times.

use super::cached_scan::CachedScan;
use super::manifest::{Entry, Outputs};
use super::stretch_state::StretchState;
use crate::Error;
use mrql_formats::RecordRange;
use std::ops::Range;

const FAN_IN: u64 = 16;
/// How many sizes of blocks there are below that of a whole stretch, and above it where outputs shrink by merging.
const SMALLER_SIZES: u32 = 2;
const LARGER_SIZES: u32 = 3;

/// The runs of `stretches` to merge. Only those that are `Some` can be, and blocks have at most `largest` bytes.
fn runs(stretches: &[Option<&RecordRange>], stretch_bytes: u64, largest: u64) -> Vec<Range<usize>> {
    let smallest = (stretch_bytes / FAN_IN.pow(SMALLER_SIZES)).max(1);
    let mut runs = Vec::new();
    let mut first = 0;
    let are_neighbours = |left: &Option<&RecordRange>, right: &Option<&RecordRange>| {
        left.zip(*right)
            .is_some_and(|(left, right)| left.bytes.end == right.bytes.start && right.is_closed())
    };
    for neighbours in stretches.chunk_by(are_neighbours) {
        let end = neighbours
            .last()
            .copied()
            .flatten()
            .map_or(0, |last| last.bytes.end);
        let block = |stretch: &Option<&RecordRange>| {
            let middle = stretch.map_or(0, |it| it.bytes.start.midpoint(it.bytes.end));
            let sizes = std::iter::successors(Some(smallest), |size| Some(size * FAN_IN))
                .take_while(|size| *size <= largest);
            let size = sizes
                .filter(|size| middle / size < end / size)
                .last()
                .unwrap_or(smallest);
            (size, middle / size)
        };
        for run in neighbours.chunk_by(|left, right| block(left) == block(right)) {
            runs.extend((run.len() > 1).then_some(first..first + run.len()));
            first += run.len();
        }
    }
    runs
}

/// Adds the `next` stretch to `entry`, but for its output.
fn append(entry: &mut Entry, next: Entry) {
    entry.stretch = entry.stretch.join(&next.stretch);
    entry.stats.append(next.stats);
    entry.is_unfiltered &= next.is_unfiltered;
    entry
        .warnings
        .iter_mut()
        .zip(next.warnings)
        .for_each(|(warnings, later)| warnings.append(later));
    entry.output = None;
}

/// The entries of a survey, with the small ones merged.
pub fn join_small_entries(mut entries: Vec<Entry>, stretch_bytes: u64) -> Vec<Entry> {
    let stretches: Vec<_> = entries.iter().map(|entry| Some(&entry.stretch)).collect();
    for run in runs(&stretches, stretch_bytes, stretch_bytes)
        .into_iter()
        .rev()
    {
        let later: Vec<_> = entries.drain(run.start + 1..run.end).collect();
        later
            .into_iter()
            .for_each(|next| append(&mut entries[run.start], next));
    }
    entries
}

/// Merges those of a file's `pieces` that have been mapped, as far as they are due.
pub fn join_pieces(pieces: &mut Vec<StretchState>, scan: &CachedScan<'_>) -> Result<(), Error> {
    // A long stretch would have to be read again as soon as a condition on time cut through it.
    let shrinks = !scan.filters_time()
        && scan
            .consumers
            .iter()
            .all(|consumer| consumer.sharer.code.combines());
    let stretch_bytes = scan.cache.stretch_bytes;
    let largest = stretch_bytes * FAN_IN.pow(if shrinks { LARGER_SIZES } else { 0 });
    let stretches: Vec<_> = pieces
        .iter()
        .map(|piece| {
            if let StretchState::Mapped(entry, _) = piece {
                Some(&entry.stretch)
            } else {
                None
            }
        })
        .collect();
    for run in runs(&stretches, stretch_bytes, largest).into_iter().rev() {
        let mut mapped = pieces.drain(run.clone()).filter_map(|piece| match piece {
            StretchState::Mapped(entry, outputs) => Some((entry, outputs)),
            _ => None,
        });
        let (mut entry, mut outputs) = mapped.next().expect("a run has several pieces");
        for (next, more) in mapped {
            append(&mut entry, next);
            outputs
                .iter_mut()
                .zip(more)
                .for_each(|(chunks, more)| chunks.extend(more));
        }
        entry.filters = scan.filters_key;
        let combined = scan
            .consumers
            .iter()
            .zip(outputs)
            .map(|(it, chunks)| it.sharer.code.recombine(chunks, it.sharer.context));
        pieces.insert(
            run.start,
            StretchState::Mapped(entry, combined.collect::<Result<Outputs, _>>()?),
        );
    }
    Ok(())
}
