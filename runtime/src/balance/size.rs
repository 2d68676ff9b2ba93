//! Predicts the size of a shuffle, which decides how many reducers and segments it gets.

use crate::partition::{SEGMENT_BYTES, WORKING_BYTES_PER_ROW, most_segments};
use crate::statistics::{Load, Run};
use crate::{Basis, Store};

/// History corrects a rough figure only so far, because the last run may have been a trial on one small file.
const MOST_CORRECTION: u64 = 16;
/// A rough figure may be too large by far, and needless segments cost time.
const MOST_ROUGH_SEGMENTS: usize = 128;
/// What the shortest rows take. Blocks that are read back from a file are quicker in too many segments than in too few.
const LEAST_ROW_BYTES: u64 = 10;

/// How much a shuffle is expected to hold.
#[derive(Clone, Copy, Debug)]
pub struct ExpectedSize {
    /// Its rows and their bytes.
    pub load: Load,
    /// What that comes from. With no basis it is the size of the input.
    pub based_on: Basis,
    is_rough: bool,
}

impl ExpectedSize {
    /// From what today's sample projects, the job's earlier runs, and the size of the input. A job that `combines`
    /// shrinks all rows more than it shrinks a sample, which then gives only an upper bound.
    pub fn new(sampled: Option<Load>, history: &[Run], input_bytes: u64, combines: bool) -> Self {
        let size = |load, based_on, is_rough| Self {
            load,
            based_on,
            is_rough,
        };
        let unknown = Load {
            rows: 0,
            bytes: input_bytes,
        };
        match (sampled, history.last()) {
            (Some(load), _) if !combines => size(load, Basis::Sample, false),
            (Some(load), None) => size(load, Basis::Sample, true),
            (None, None) => size(unknown, Basis::None, true),
            (rough, Some(Run { statistics, .. })) => {
                let rough = rough.unwrap_or(unknown);
                let load = Load {
                    rows: statistics.rows.max(rough.rows / MOST_CORRECTION),
                    bytes: statistics.bytes.max(rough.bytes / MOST_CORRECTION),
                };
                size(load, Basis::History, false)
            }
        }
    }

    /// That of blocks which are at hand.
    pub(super) fn of_bytes(bytes: u64) -> Self {
        let rows = bytes / LEAST_ROW_BYTES;
        Self {
            load: Load { rows, bytes },
            based_on: Basis::None,
            is_rough: false,
        }
    }

    /// How many segments it takes for each to fit the cache, as far as one pass can fill them.
    pub fn segments(&self, store: &Store) -> usize {
        let working = self.load.rows.saturating_mul(WORKING_BYTES_PER_ROW as u64);
        let size = SEGMENT_BYTES.min(store.worker_share() / 4).max(1);
        let wanted = working
            .saturating_add(self.load.bytes)
            .div_ceil(size as u64);
        let most = match self.is_rough {
            true => most_segments(store).min(MOST_ROUGH_SEGMENTS),
            false => most_segments(store),
        };
        wanted.clamp(1, most as u64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ShuffleProfile, Statistics};

    #[test]
    fn a_small_trial_does_not_make_a_large_input_look_small() {
        let expected = |sampled: Option<u64>, last: u64, combines| {
            let statistics = Statistics {
                bytes: last,
                ..Statistics::default()
            };
            let history = [Run::new(&ShuffleProfile::default(), statistics)];
            let sampled = sampled.map(|bytes| Load { rows: 1, bytes });
            let size = ExpectedSize::new(sampled, &history, 64 << 30, combines);
            size.load.bytes
        };
        assert_eq!(expected(Some(64 << 30), 1 << 20, true), 4 << 30);
        assert_eq!(expected(None, 1 << 20, false), 4 << 30);
        assert_eq!(expected(Some(64 << 30), 8 << 30, true), 8 << 30);
        assert_eq!(expected(Some(64 << 30), 1 << 20, false), 64 << 30);
    }
}
