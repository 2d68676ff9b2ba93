//! The time that starts a line of RFC 3164, which mostly has neither a year nor a zone.

use crate::files::InputFile;
use jiff::tz::TimeZone;
use mrql_values::text::calendar::{self, DAY, SECOND};
use mrql_values::text::moment::{self, DateOrder, Moment, Zone};
use mrql_values::warnings::{self, Example, Subject};

const HOUR: i64 = 3600 * SECOND;
const LEAP_YEAR: i64 = 2000;
/// A time that lies further before the first of its file is of the next year. This allows for a few rotated logs
/// that were joined newest first.
const MOST_DISORDER: i64 = 45 * DAY;

/// A time such as `Mar  2 10:00:00`, or OpenWrt's `Mon Mar  2 10:00:00 2026`.
struct Stamp {
    year: Option<i64>,
    month: u32,
    day: u32,
    /// Microseconds since midnight.
    clock: i64,
}

impl Stamp {
    /// The stamp at the start of `text`, and what follows it.
    fn parse(text: &str) -> Option<(Self, &str)> {
        let (first, after) = text.split_once(' ')?;
        let has_year = matches!(first, "Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun");
        let (month, rest) = if has_year { after.split_once(' ')? } else { (first, after) };
        let month = calendar::month_named(month.as_bytes())?;
        let (day, rest) = rest.trim_start_matches(' ').split_once(' ')?;
        let (day, (clock, rest)) = (day.parse().ok()?, rest.split_once(' ')?);
        let (clock, fraction) = clock.split_at_checked(8)?;
        let fraction: f64 =
            if fraction.is_empty() { 0.0 } else { fraction.parse().ok().filter(|_| fraction.starts_with('.'))? };
        let clock = moment::clock_seconds(clock.as_bytes().try_into().ok()?)? * SECOND
            + (fraction.min(1.0) * 1e6).round() as i64;
        if !has_year {
            return Some((Self { year: None, month, day, clock }, rest));
        }
        let (year, rest) = rest.split_once(' ').filter(|(year, _)| year.len() == 4)?;
        Some((Self { year: Some(year.parse().ok()?), month, day, clock }, rest))
    }

    /// Microseconds since the start of a leap year, in which every stamp has a place.
    fn time_of_year(&self) -> Option<i64> {
        Some((calendar::days(LEAP_YEAR, self.month, self.day)? - calendar::days(LEAP_YEAR, 1, 1)?) * DAY + self.clock)
    }
}

/// The [`InputFile::first_time_of_year`] of a file that starts with `text`.
pub(super) fn time_of_year(text: &str) -> Option<i64> {
    Stamp::parse(text)?.0.time_of_year()
}

/// Reads times, and supplies the year and the zone that they leave out.
pub(super) struct TimeReader {
    /// The year of each file's first record.
    year: Option<i64>,
    zone: TimeZone,
    first_time_of_year: Option<i64>,
    /// The day when the file was last written.
    written: i64,
}

impl TimeReader {
    pub fn new(year: Option<i64>, zone: TimeZone) -> Self {
        Self { year, zone, first_time_of_year: None, written: 0 }
    }

    pub fn enter(&mut self, file: &InputFile) {
        (self.first_time_of_year, self.written) = (file.first_time_of_year, file.modified.div_euclid(DAY / SECOND));
    }

    /// The time at the start of `text`, and what follows it.
    pub fn read<'a>(&self, text: &'a str) -> Option<(i64, &'a str)> {
        let Some((stamp, rest)) = Stamp::parse(text) else {
            let (first, rest) = text.split_once(' ')?;
            let local = || Moment::parse(first, DateOrder::DayFirst).filter(|m| m.clock.is_some())?.instant(&self.zone);
            return Some((moment::rfc3339(first.as_bytes()).or_else(local)?, rest));
        };
        let days = match (stamp.year, self.year) {
            (Some(year), _) => calendar::days(year, stamp.month, stamp.day)?,
            (None, Some(first_year)) => {
                let year = first_year + self.years_after_first(&stamp, &text[..text.len() - rest.len() - 1])?;
                calendar::days(year, stamp.month, stamp.day)?
            }
            (None, None) => self.latest_day(&stamp)?,
        };
        Some((Moment { days, clock: Some(stamp.clock), zone: Zone::Local }.instant(&self.zone)?, rest))
    }

    /// 1 if New Year lies between the file's first record and `stamp`, else 0.
    fn years_after_first(&self, stamp: &Stamp, written: &str) -> Option<i64> {
        let Some(first) = self.first_time_of_year else { return Some(0) };
        let since_first = stamp.time_of_year()? - first;
        if (-MOST_DISORDER..-DAY).contains(&since_first) || since_first > 366 * DAY - HOUR {
            warnings::warn(&Subject::UncertainYear, || Example::new(written));
        }
        Some(i64::from(since_first < -MOST_DISORDER))
    }

    /// The latest day of this name that is not after the file was written, allowing for time zones.
    fn latest_day(&self, stamp: &Stamp) -> Option<i64> {
        let (latest, year) = (self.written + 1, calendar::civil(self.written + 1).0);
        let mut days = (year - 8..=year).rev().filter_map(|year| calendar::days(year, stamp.month, stamp.day));
        days.find(|&days| days <= latest)
    }
}
