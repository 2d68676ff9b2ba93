//! Runs of consecutive files that are read side by side. Readers in different lanes share no lock, and never wait for
//! each other, so that several files are opened and decompressed at once.

use super::feed::Feed;
use super::handoff::ChunkHandoff;
use crate::Scan;
use crate::registry::is_text;
use mrql_input::Coverage;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

/// So that a part still fits in 31 bits.
const MOST_LANES: usize = 64;

/// Some consecutive files, whose chunks are handed out in order.
pub(super) struct Lane {
    pub feed: Mutex<Feed>,
    pub handoff: ChunkHandoff,
    pub stopped: AtomicBool,
}

/// The lanes of a pass, in input order. There is at least one.
pub(super) fn lanes(scan: &Scan, coverage: Coverage) -> Vec<Lane> {
    let starts = first_files(scan);
    let lane = |files: Range<usize>| Lane {
        feed: Mutex::new(Feed::new(scan, coverage, files, &starts)),
        handoff: ChunkHandoff::default(),
        stopped: AtomicBool::new(false),
    };
    if coverage != Coverage::Whole {
        return vec![lane(0..scan.files.len())];
    }
    let ends = starts[1..].iter().copied().chain([scan.files.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(start, end)| lane(*start..end))
        .collect()
}

/// The first file of each lane, such that lanes have about the same size.
fn first_files(scan: &Scan) -> Vec<usize> {
    let sizes = scan
        .files
        .iter()
        .map(|file| file.share().map(|bytes| u128::from(bytes) + 1));
    // Threads share row groups and record batches as they are, and a pipe has to be read in its turn.
    let Some(sizes) = sizes.collect::<Option<Vec<_>>>().filter(|_| is_text(scan)) else {
        return vec![0];
    };
    let total = sizes.iter().sum::<u128>();
    let count = scan.lanes.min(MOST_LANES) as u128;
    let mut starts = vec![0];
    let mut before = 0;
    let mut current = 0;
    for (file, size) in sizes.into_iter().enumerate() {
        let lane_of_middle = (before + size / 2) * count / total;
        if lane_of_middle > current && file > 0 {
            starts.push(file);
        }
        before += size;
        current = lane_of_middle;
    }
    starts
}
