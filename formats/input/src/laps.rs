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
/// For how long a clock may show a wrong date, and how much later it may then go on.
const WEEK: i64 = 7 * DAY;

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

/// What a parser has supplied of a time that leaves it out.
#[derive(Clone, Copy, Debug)]
pub struct Supplied {
    pub period: Period,
    /// Whether the time is written with an offset, which holds in any lap.
    pub has_offset: bool,
}

/// A step between two consecutive times that is larger than disorder.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Jump {
    from: i64,
    to: i64,
    line: u64,
    /// The lap from that line on.
    lap: i64,
}

/// The laps of some consecutive times, each of which has been read as if there were only one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Laps {
    pub period: Period,
    pub first: i64,
    pub last: i64,
    jumps: Vec<Jump>,
}

fn last_lap(jumps: &[Jump]) -> i64 {
    jumps.last().map_or(0, |jump| jump.lap)
}

impl Laps {
    pub fn new(period: Period, first: i64) -> Self {
        Self {
            period,
            first,
            last: first,
            jumps: Vec::new(),
        }
    }

    /// The lap of the last time. That of the first is 0.
    pub fn count(&self) -> i64 {
        last_lap(&self.jumps)
    }

    /// Takes in the next time.
    #[inline]
    pub fn observe(&mut self, time: i64, line: u64) {
        if (time - self.last).abs() <= self.period.most_disorder() {
            self.last = time;
        } else {
            self.observe_jump(time, line);
        }
    }

    #[cold]
    fn observe_jump(&mut self, to: i64, line: u64) {
        if self.says_nothing_of_year(to) {
            return;
        }
        let lap = if self.is_written_late(to) {
            self.count() - 1
        } else if let Some(lap) = self.undo_jump(to) {
            lap
        } else {
            self.count() + i64::from(to < self.last)
        };
        let from = std::mem::replace(&mut self.last, to);
        self.jumps.push(Jump {
            from,
            to,
            line,
            lap,
        });
    }

    /// Whether `time` is of the end of the lap before.
    fn is_written_late(&self, time: i64) -> bool {
        let is_near = |left: i64, right: i64| left.abs_diff(right) <= MINUTE as u64;
        let earlier = self.period.shift(time, -1);
        let follows_last_lap = self.jumps.last().is_some_and(|it| is_near(time, it.from));
        is_near(earlier, self.last)
            && earlier != time
            && (self.period == Period::Year || follows_last_lap)
    }

    /// If the times soon return to the date that the last jump left, that was a wrong clock. Gives the lap before it.
    fn undo_jump(&mut self, time: i64) -> Option<i64> {
        let (jump, earlier) = self.jumps.split_last_mut()?;
        let returns = self.period == Period::Year
            && (self.last - jump.to).abs() <= WEEK
            && (-DAY..=WEEK).contains(&(time - jump.from));
        if !returns {
            return None;
        }
        let lap = last_lap(earlier);
        // A jump of a whole year is where two laps meet, and records of both are mixed.
        if (self.period.shift(jump.to, 1) - jump.from).abs() > WEEK {
            jump.lap = jump.lap.min(lap);
        }
        Some(lap)
    }

    /// A leap day finds its own year, and a machine whose clock is not set starts on the 1st of January.
    fn says_nothing_of_year(&self, time: i64) -> bool {
        if self.period != Period::Year || self.last - time <= self.period.most_disorder() {
            return false;
        }
        let (_, month, day) = calendar::civil(time.div_euclid(DAY));
        let (_, last_month, _) = calendar::civil(self.last.div_euclid(DAY));
        let is_unset =
            (month, day) == (1, 1) && time.rem_euclid(DAY) < 60 * MINUTE && last_month != 12;
        (month, day) == (2, 29) || is_unset
    }

    /// Takes in the times that follow, without their lines.
    pub fn append(&mut self, later: &Self) {
        self.observe(later.first, u64::MAX);
        for jump in &later.jumps {
            self.drift_to(jump.from);
            self.observe(jump.to, u64::MAX);
        }
        self.drift_to(later.last);
    }

    /// Takes in times that reach `time` with no jump.
    fn drift_to(&mut self, time: i64) {
        if !self.says_nothing_of_year(time) {
            self.last = time;
        }
    }

    pub fn has_changes(&self) -> bool {
        self.jumps.iter().any(|jump| jump.lap != 0)
    }

    pub fn lap_of(&self, line: u64) -> i64 {
        last_lap(&self.jumps[..self.jumps.partition_point(|jump| jump.line <= line)])
    }
}

/// What a pass does with the times that leave their lap open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LapPolicy {
    #[default]
    SettleAll,
    /// It settles years and days, and gives only the local times that happen twice, as of the earlier hour.
    ExposeRepeated,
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
