//! The year of a time that is written without one.

use mrql_input::options::Options;
use mrql_input::options::SourceOption;
use mrql_input::options::whole;
use mrql_storage::InputFile;
use mrql_values::text::calendar::{self, DAY, SECOND};
use serde::Deserialize;
use serde::Serialize;
use std::sync::Arc;

/// The year of each file's first record.
pub const YEAR: SourceOption<i64> = SourceOption::new("year", |value| whole(value, 9999));

const LEAP_YEAR: i64 = 2000;
/// A time that lies further before the first of its file is of the next year. This allows for a few rotated logs
/// that were joined newest first.
const MOST_DISORDER: i64 = 45 * DAY;

/// A time such as `Mar  2 10:00:00`.
#[derive(Clone, Copy)]
pub(super) struct TimeOfYear {
    pub month: u32,
    pub day: u32,
    /// Microseconds since midnight.
    pub clock: i64,
}

impl TimeOfYear {
    /// Microseconds since the start of a leap year, in which every such time has a place.
    pub fn since_new_year(self) -> Option<i64> {
        Some(
            (calendar::days(LEAP_YEAR, self.month, self.day)? - calendar::days(LEAP_YEAR, 1, 1)?)
                * DAY
                + self.clock,
        )
    }
}

/// The first time of a file, counted from the start of a leap year.
#[derive(Serialize, Deserialize)]
struct FirstTime(i64);

pub(super) fn note_first_time(file: &mut InputFile, since_new_year: Option<i64>) {
    file.notes
        .set::<FirstTime>(since_new_year.map(FirstTime).map(Arc::new));
}

/// The day from which the years of `file` are counted back, unless `year:` gives them.
pub fn assumed_day(file: &InputFile, options: &Options) -> Option<i64> {
    YEAR.of(options)
        .is_none()
        .then(|| file.modified.div_euclid(DAY / SECOND))
}

/// Supplies the year, from `year:` or else from the time at which a file was last written.
#[derive(Clone, Copy)]
pub(super) struct Years {
    /// The year of each file's first record.
    first_year: Option<i64>,
    first_time_of_year: Option<i64>,
    /// No record is later than this instant.
    pub written: i64,
}

impl Years {
    pub fn new(first_year: Option<i64>) -> Self {
        Self {
            first_year,
            first_time_of_year: None,
            written: 0,
        }
    }

    pub fn enter(&mut self, file: &InputFile) {
        self.first_time_of_year = file.notes.get().map(|FirstTime(time)| *time);
        self.written = match file.size() {
            Some(_) => file.modified.saturating_mul(SECOND),
            None => jiff::Timestamp::now().as_microsecond(),
        };
    }

    /// The days since 1970 of `time`, if its file covers no more than a year.
    pub fn days(&self, time: TimeOfYear) -> Option<i64> {
        match self.first_year {
            Some(first) => {
                calendar::days(first + self.years_after_first(time)?, time.month, time.day)
            }
            None => self.latest_day(time),
        }
    }

    /// 1 if New Year lies between the file's first record and `time`, else 0.
    fn years_after_first(&self, time: TimeOfYear) -> Option<i64> {
        let Some(first) = self.first_time_of_year else {
            return Some(0);
        };
        let since_first = time.since_new_year()? - first;
        Some(i64::from(since_first < -MOST_DISORDER))
    }

    /// The latest day of this name that is not after the file was written, allowing for time zones.
    fn latest_day(&self, time: TimeOfYear) -> Option<i64> {
        let latest = self.written.div_euclid(DAY) + 1;
        let year = calendar::civil(latest).0;
        let mut days = (year - 8..=year)
            .rev()
            .filter_map(|year| calendar::days(year, time.month, time.day));
        days.find(|&days| days <= latest)
    }
}
