//! Counts keys, a segment at a time. Its groups are together by then, so the counts are exact.

use super::counts::{LONGEST_NAMED_KEY, Mark, NAMED_KEYS};
use super::{HeavyKey, Load, Statistics};
use crate::{Layout, Rows};
use std::collections::BTreeMap;
use std::ops::Range;

/// Statistics in the making.
pub(crate) struct Census {
    layout: Layout,
    statistics: Statistics,
    /// The last group, if it has rows. The next ones may go on with it.
    open: HeavyKey,
    /// By key, the seconds of the batches that had no other, and their rows.
    times: BTreeMap<Vec<u8>, (f64, u64)>,
    /// How many keys it names.
    named: usize,
    /// A key must have more rows than this to be named.
    floor: u64,
    unmarked_rows: u64,
    rows_per_mark: u64,
    sizes: Vec<u64>,
}

impl Census {
    /// A census of one of `parts` that share the keys evenly.
    pub fn new(layout: Layout, parts: usize) -> Self {
        let marks = Vec::from_iter((layout == Layout::Ranges).then(|| Mark::new(&[], 0)));
        Self {
            layout,
            statistics: Statistics {
                marks,
                ..Statistics::default()
            },
            open: HeavyKey::default(),
            times: BTreeMap::new(),
            named: (2 * NAMED_KEYS / parts).clamp(32, NAMED_KEYS),
            floor: 0,
            unmarked_rows: 0,
            rows_per_mark: 1,
            sizes: Vec::new(),
        }
    }

    /// Counts the `groups` of all `rows` of a buffer. Their keys have these `hashes`.
    pub fn count(
        &mut self,
        rows: Rows<'_>,
        groups: impl Iterator<Item = Range<usize>>,
        hashes: &[u64],
    ) {
        let fixed_bytes = rows.buffer.row_sizes(&mut self.sizes);
        for (group, hash) in groups.zip(hashes) {
            let places = &rows.places[group.clone()];
            let sizes = places.iter().map_while(|row| self.sizes.get(*row as usize));
            let load = Load {
                rows: places.len() as u64,
                bytes: places.len() as u64 * fixed_bytes + sizes.sum::<u64>(),
            };
            if rows.starts[group.start] {
                self.close_group();
                // Most groups are light, and their keys need no bytes.
                let is_light = load.rows <= self.floor && group.end < rows.count();
                if is_light && !self.is_due_a_mark(load) {
                    self.add_totals(load);
                    self.add_unnamed(*hash, load);
                    continue;
                }
                rows.write_key(group.start, &mut self.open.key);
                self.open.hash = *hash;
            }
            self.open.rows += load.rows;
            self.open.bytes += load.bytes;
        }
    }

    /// Notes that a batch of `rows` of one key took `seconds`. Later readings add only their time.
    pub fn time(&mut self, rows: Rows<'_>, seconds: f64, is_first_reading: bool) {
        let mut key = Vec::new();
        rows.write_key(0, &mut key);
        if key.len() <= LONGEST_NAMED_KEY {
            let (all_seconds, timed_rows) = self.times.entry(key).or_default();
            *all_seconds += seconds;
            *timed_rows += u64::from(is_first_reading) * rows.count() as u64;
        }
    }

    /// Ends a segment that took `seconds`. A piece of a split key is named, however small it is.
    pub fn end_segment(&mut self, is_piece: bool, seconds: f64) {
        self.statistics.seconds += seconds;
        if is_piece {
            self.statistics.rows += self.open.rows;
            self.statistics.bytes += self.open.bytes;
            self.statistics.pieces.push(std::mem::take(&mut self.open));
        }
        self.close_group();
    }

    #[inline(always)]
    fn close_group(&mut self) {
        if self.open.rows > 0 {
            self.add_open_group();
        }
    }

    fn add_open_group(&mut self) {
        let HeavyKey {
            rows, bytes, hash, ..
        } = self.open;
        let load = Load { rows, bytes };
        self.add_totals(load);
        if rows > self.floor && self.open.key.len() <= LONGEST_NAMED_KEY {
            self.name_group();
        } else {
            let is_marked = self.is_due_a_mark(load);
            self.add_unnamed(hash, load);
            if is_marked {
                self.mark_group();
            }
        }
        (self.open.rows, self.open.bytes) = (0, 0);
    }

    #[inline(always)]
    fn add_totals(&mut self, group: Load) {
        self.statistics.rows += group.rows;
        self.statistics.bytes += group.bytes;
        self.statistics.keys += 1;
        self.statistics.lone_keys += u64::from(group.rows == 1);
    }

    #[inline(always)]
    fn add_unnamed(&mut self, hash: u64, group: Load) {
        match self.layout {
            Layout::Hashes => self.statistics.add_to_bucket(hash, group),
            Layout::Ranges => self.unmarked_rows += group.rows,
        }
    }

    #[inline(always)]
    fn is_due_a_mark(&self, group: Load) -> bool {
        self.layout == Layout::Ranges && self.unmarked_rows + group.rows >= self.rows_per_mark
    }

    fn name_group(&mut self) {
        self.statistics.heavy.push(self.open.clone());
        if self.statistics.heavy.len() >= self.named + self.named / 4 {
            self.statistics.keep_heaviest(self.named);
            self.floor = self
                .statistics
                .heavy
                .last()
                .map_or(0, |lightest| lightest.rows);
        }
    }

    fn mark_group(&mut self) {
        let (marks, rows) = (
            &mut self.statistics.marks,
            std::mem::take(&mut self.unmarked_rows),
        );
        marks.push(Mark::new(&self.open.key, rows));
        if marks.len() >= 4 * self.named {
            self.statistics.thin_marks(2 * self.named);
            let marked: u64 = self.statistics.marks.iter().map(|mark| mark.rows).sum();
            self.rows_per_mark = marked / (2 * self.named) as u64;
        }
    }

    pub fn finish(mut self) -> Statistics {
        self.close_group();
        let Statistics { heavy, pieces, .. } = &mut self.statistics;
        for key in heavy.iter_mut().chain(pieces) {
            (key.seconds, key.timed_rows) = self.times.remove(&key.key).unwrap_or_default();
        }
        self.statistics.keep_heaviest(self.named);
        self.statistics.thin_marks(2 * self.named);
        self.statistics
    }
}
