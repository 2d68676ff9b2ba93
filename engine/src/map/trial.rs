//! Decides whether a combiner pays. A row costs less in the shuffle than in a table that it only makes larger.

/// The verdict is taken anew after so many rows.
const TRIAL_ROWS: usize = 32 << 10;
/// Keys that come in turn, as those of sensors do, repeat only after all have come. So the first verdict waits for this
/// share of a task's rows, up to a table that has outgrown the cache. A later trial waits for that of all rows so far.
const PATIENCE: f64 = 1.0 / 16.0;
const MOST_PATIENT_ROWS: f64 = 256e3;
/// It does not pay if more than this share of the rows to come will make new entries.
const MOST_NEW_ENTRIES: f64 = 0.25;
/// Nor is a table that fills up with more entries than this for each row worth filling again at once.
const MOST_ENTRIES_WHEN_FULL: f64 = 0.7;
/// Keys are clustered if rows find only the latest entries, and at most this share of them make new ones.
const MOST_NEW_WHEN_CLUSTERED: f64 = 0.5;
const LATEST_ENTRIES: usize = 256;
/// Later rows may repeat more, so it tries again after so many times the rows that it has seen in all.
const REST_FACTOR: usize = 8;
/// A task is taken to have so many rows if nothing is known, and always so many more for each that it has had.
const PRESUMED_ROWS: f64 = 4e6;
const LEAST_ROWS_TO_COME: f64 = 0.5;

/// What is expected of one map task.
#[derive(Clone, Copy, Default)]
pub struct Expectation {
    pub rows: Option<f64>,
    /// The distinct entries of all tasks for each of their rows, if an earlier run has counted them.
    pub entries_per_row: Option<f64>,
}

pub struct Trial {
    expected_rows: f64,
    entries_per_row: Option<f64>,
    all_rows: usize,
    /// The rows since the table was last empty.
    rows: usize,
    /// Those and the entries at the last verdict.
    last: (usize, usize),
    /// The number of the oldest entry that a row has found since then.
    oldest: usize,
    /// How many more rows go straight into the shuffle.
    resting: usize,
}

/// What becomes of the table.
#[derive(PartialEq)]
enum Verdict {
    Keep,
    Empty,
    /// It is emptied, and the next rows pass it by.
    GiveUp,
}

impl Trial {
    pub fn new(expected: Expectation) -> Self {
        let rows = expected.rows.unwrap_or(PRESUMED_ROWS);
        let is_futile = (expected.entries_per_row)
            .is_some_and(|share| share > MOST_NEW_ENTRIES && rows > TRIAL_ROWS as f64);
        Self {
            expected_rows: rows,
            entries_per_row: expected.entries_per_row,
            all_rows: 0,
            rows: 0,
            last: (0, 0),
            oldest: 0,
            resting: usize::from(is_futile) * (2.0 * rows) as usize,
        }
    }

    /// Counts some rows, and says whether they are to be combined.
    pub fn admits(&mut self, rows: usize) -> bool {
        let admits = self.resting == 0;
        self.all_rows += rows;
        self.rows += usize::from(admits) * rows;
        self.resting = self.resting.saturating_sub(rows);
        admits
    }

    /// Whether a table that now has so many `entries` is to be emptied. The last rows found none before the `oldest`.
    pub fn empties(&mut self, entries: usize, oldest: usize, is_full: bool) -> bool {
        self.oldest = self.oldest.min(oldest);
        let verdict = match is_full {
            true if entries as f64 > MOST_ENTRIES_WHEN_FULL * self.rows as f64 => Verdict::GiveUp,
            true => Verdict::Empty,
            false if self.rows < self.last.0 + TRIAL_ROWS => Verdict::Keep,
            false => self.verdict(entries),
        };
        if verdict == Verdict::GiveUp {
            self.resting = self.all_rows * REST_FACTOR;
        }
        if verdict != Verdict::Keep {
            (self.rows, self.last, self.oldest) = (0, (0, 0), 0);
        }
        verdict != Verdict::Keep
    }

    fn verdict(&mut self, entries: usize) -> Verdict {
        let (rows_before, before) = std::mem::replace(&mut self.last, (self.rows, entries));
        let oldest = std::mem::replace(&mut self.oldest, usize::MAX);
        let new = entries.saturating_sub(before) as f64 / (self.rows - rows_before) as f64;
        let patience = (self.expected_rows * PATIENCE)
            .min(MOST_PATIENT_ROWS)
            .max(self.all_rows as f64 * PATIENCE);
        let finds_only_latest = before > 2 * LATEST_ENTRIES && oldest + LATEST_ENTRIES >= before;
        let will_come_back = self.entries_per_row.is_some_and(|share| share < new / 2.0);
        if finds_only_latest && new <= MOST_NEW_WHEN_CLUSTERED && !will_come_back {
            // Old entries are of no more use, and a small table stays in the cache.
            Verdict::Empty
        } else if self.is_futile(entries.midpoint(before), new) && self.rows as f64 >= patience {
            Verdict::GiveUp
        } else {
            Verdict::Keep
        }
    }

    /// If a table with some entries holds a share of the rows, there are about as many times more keys in all.
    fn is_futile(&self, entries: usize, new: f64) -> bool {
        let keys = entries as f64 / (1.0 - new).max(f64::EPSILON);
        let seen = self.all_rows as f64;
        let to_come = match seen <= self.expected_rows {
            true => (self.expected_rows - seen).max(LEAST_ROWS_TO_COME * seen),
            false => REST_FACTOR as f64 * seen,
        };
        new.min(keys / (self.rows as f64 + to_come)) > MOST_NEW_ENTRIES
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    fn drawn(keys: u32) -> impl FnMut() -> u32 {
        let mut rng = fastrand::Rng::with_seed(1);
        move || rng.u32(..keys)
    }

    /// The share of a million rows that are combined, and the most entries that the table has had.
    fn run(mut key: impl FnMut() -> u32, entries_per_row: Option<f64>) -> (f64, usize) {
        let rows = Some(1e6);
        let mut trial = Trial::new(Expectation {
            rows,
            entries_per_row,
        });
        let (mut table, mut batches, mut most) = (HashMap::new(), 0.0, 0);
        for _ in 0..1000 {
            if trial.admits(1000) {
                batches += 1.0;
                let mut number = || {
                    let next = table.len();
                    *table.entry(key()).or_insert(next)
                };
                let oldest = (0..1000).map(|_| number()).min().unwrap();
                most = table.len().max(most);
                if trial.empties(table.len(), oldest, false) {
                    table.clear();
                }
            }
        }
        (batches / 1000.0, most)
    }

    fn combined(key: impl FnMut() -> u32, entries_per_row: Option<f64>) -> f64 {
        run(key, entries_per_row).0
    }

    #[test]
    fn clustered_keys_are_combined_in_a_small_table_unless_they_come_back() {
        let in_threes = |keys: u32| {
            let mut all = (0..keys).flat_map(|key| [key; 3]).cycle();
            move || all.next().unwrap()
        };
        assert_eq!(run(in_threes(1_000_000), None), (1.0, 22_000));
        assert_eq!(run(in_threes(25_000), Some(0.025)), (1.0, 25_000));
    }

    #[test]
    fn it_combines_as_long_as_keys_will_repeat_enough() {
        assert_eq!(combined(drawn(10), None), 1.0);
        assert_eq!(combined(drawn(100_000), None), 1.0);
        assert!(combined(drawn(1_000_000), None) < 0.2);
        let mut in_turn = (0..30_000).cycle();
        assert_eq!(combined(|| in_turn.next().unwrap(), None), 1.0);
        assert_eq!(combined(drawn(1_000_000), Some(0.6)), 0.0);
    }
}
