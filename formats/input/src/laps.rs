//! Counts how often a clock comes round in a log.
//!
//! A time with no year, a time with no date and a local time in an hour that happens twice all leave open which *lap*
//! of some period they are in. A log is written in order, so a lap ends where its times go back.

use mrql_storage::{InputFile, lock};
use mrql_values::text::calendar::{self, DAY, SECOND};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

const MINUTE: i64 = 60 * SECOND;

/// The time after which a clock shows the same again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Period {
    Year,
    Day,
    /// The clocks go back by so many microseconds.
    Change(i64),
}

impl Period {
    /// How far the times may go back within one lap.
    fn most_disorder(self) -> i64 {
        match self {
            // Rotated logs may have been joined newest first.
            Self::Year => 100 * DAY,
            // The clocks may go back by an hour.
            Self::Day => 65 * MINUTE,
            // The threads of a program write their records a little out of order.
            Self::Change(_) => MINUTE,
        }
    }

    /// What a clock shows `laps` after `reading`. The 29th of February stays where it is if that year has none.
    pub fn shift(self, reading: i64, laps: i64) -> i64 {
        match self {
            Self::Year => {
                let (year, month, day) = calendar::civil(reading.div_euclid(DAY));
                let days = calendar::days(year + laps, month, day);
                days.map_or(reading, |days| days * DAY + reading.rem_euclid(DAY))
            }
            Self::Day => reading + laps * DAY,
            Self::Change(length) => reading + laps * length,
        }
    }
}

/// The laps of some consecutive times, each of which has been read as if there were only one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Laps {
    pub period: Period,
    pub first: i64,
    pub last: i64,
    /// The time before the last step back.
    before_step: i64,
    /// The lap of the last time. That of the first is 0.
    pub count: i64,
    /// Each line at which the lap changes, and the new one.
    changes: Vec<(u64, i64)>,
}

impl Laps {
    pub fn new(period: Period, first: i64) -> Self {
        Self {
            period,
            first,
            last: first,
            before_step: i64::MIN,
            count: 0,
            changes: Vec::new(),
        }
    }

    /// Takes in the next time.
    #[inline]
    pub fn observe(&mut self, time: i64, line: u64) {
        if (time - self.last).abs() <= self.period.most_disorder() {
            self.last = time;
        } else {
            self.observe_step(time, line);
        }
    }

    #[cold]
    fn observe_step(&mut self, time: i64, line: u64) {
        let is_near = |left: i64, right: i64| left.abs_diff(right) <= MINUTE as u64;
        if time < self.last {
            if self.period == Period::Year && self.says_nothing_of_year(time) {
                return;
            }
            self.before_step = self.last;
            self.count += 1;
            self.changes.push((line, self.count));
        } else if is_near(self.period.shift(time, -1), self.last)
            && time != self.period.shift(time, -1)
            && (self.period == Period::Year || is_near(time, self.before_step))
        {
            // A record of the lap before has been written late.
            self.count -= 1;
            self.changes.push((line, self.count));
        }
        self.last = time;
    }

    /// A leap day finds its own year, and a machine whose clock is not set starts on the 1st of January.
    fn says_nothing_of_year(&self, time: i64) -> bool {
        let (_, month, day) = calendar::civil(time.div_euclid(DAY));
        let (_, last_month, _) = calendar::civil(self.last.div_euclid(DAY));
        let is_unset =
            (month, day) == (1, 1) && time.rem_euclid(DAY) < 60 * MINUTE && last_month != 12;
        (month, day) == (2, 29) || is_unset
    }

    /// Takes in how many laps the times that follow have.
    pub fn append(&mut self, later: &Self) {
        self.observe(later.first, u64::MAX);
        self.count += later.count;
        self.last = later.last;
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn lap_of(&self, line: u64) -> i64 {
        let before = self.changes.partition_point(|(first, _)| *first <= line);
        self.changes[..before].last().map_or(0, |(_, lap)| *lap)
    }
}

/// What a pass does with the times that leave their lap open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LapPolicy {
    #[default]
    SettleAll,
    /// It settles years and days, and reads an hour that happens twice as the earlier one.
    SettleDates,
    /// It gives only the times that lack this, as their parser has read them.
    Expose(Period),
}

/// The laps in one column of a file: by the instant at which the clocks go back, or else under 0.
pub type FileLaps = Arc<BTreeMap<i64, Laps>>;

/// The name of a file, the path of a column, and how it has been read.
type CountKey = (String, Vec<String>, LapPolicy);

/// The laps that have been counted in the files of a source, for all scans of it in one process.
#[derive(Debug, Default)]
pub struct LapCounts {
    /// All files of the source, of which a pass may read only some.
    pub files: Arc<[InputFile]>,
    counted: Mutex<HashMap<CountKey, Arc<Mutex<Option<FileLaps>>>>>,
}

impl LapCounts {
    pub fn new(files: Arc<[InputFile]>) -> Self {
        Self {
            files,
            counted: Mutex::default(),
        }
    }

    /// The first thread to ask calls `count`, and any other that asks for the same waits for it.
    pub fn get_or_count<E>(
        &self,
        key: CountKey,
        count: impl FnOnce() -> Result<FileLaps, E>,
    ) -> Result<FileLaps, E> {
        let entry = lock(&self.counted).entry(key).or_default().clone();
        let mut entry = lock(&entry);
        match &*entry {
            Some(laps) => Ok(laps.clone()),
            None => Ok(entry.insert(count()?).clone()),
        }
    }
}
