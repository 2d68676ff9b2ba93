//! The time that starts a line of RFC 3164, which mostly has neither a year nor a zone.

use crate::logs::year::{TimeOfYear, Years};
use jiff::tz::TimeZone;
use mrql_input::Rows;
use mrql_input::laps::{Period, Supplied};
use mrql_values::text::calendar::{self, SECOND};
use mrql_values::text::moment::{self, DateOrder, Moment, Zone};
use mrql_values::{Decimal, Value};
use std::cell::Cell;

/// A time such as `Mar  2 10:00:00`, or OpenWrt's `Mon Mar  2 10:00:00 2026`, at the start of `text`: its year, the
/// rest of it with its nanoseconds, and what follows it.
fn stamp(text: &str) -> Option<(Option<i64>, (TimeOfYear, i64), &str)> {
    let (first, after) = text.split_once(' ')?;
    let has_year = matches!(first, "Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun");
    let (month, rest) = if has_year {
        after.split_once(' ')?
    } else {
        (first, after)
    };
    let month = calendar::month_named(month.as_bytes())?;
    let (day, rest) = rest.trim_start_matches(' ').split_once(' ')?;
    let (day, (clock, rest)) = (day.parse().ok()?, rest.split_once(' ')?);
    let (clock, fraction) = clock.split_at_checked(8)?;
    let nanos = match fraction.split_at_checked(1) {
        None if fraction.is_empty() => 0,
        Some((".", _)) => Decimal::parse(fraction)?
            .floor(9)?
            .0
            .units
            .clamp(0, 999_999_999) as i64,
        _ => return None,
    };
    let clock = moment::clock_seconds(clock.as_bytes().try_into().ok()?)? * SECOND + nanos / 1000;
    let time = (TimeOfYear { month, day, clock }, nanos % 1000);
    if !has_year {
        return Some((None, time, rest));
    }
    let (year, rest) = rest.split_once(' ').filter(|(year, _)| year.len() == 4)?;
    Some((Some(year.parse().ok()?), time, rest))
}

/// The time that starts `text`, counted from the start of a leap year.
pub(in crate::logs) fn time_of_year(text: &str) -> Option<i64> {
    let (_, (time, _), _) = stamp(text)?;
    time.since_new_year()
}

/// Reads times, and supplies the year and the zone that they leave out.
pub(in crate::logs) struct TimeReader {
    pub years: Years,
    zone: TimeZone,
    /// Set by each time that has no year.
    pub has_supplied_year: Cell<bool>,
}

impl TimeReader {
    pub fn new(year: Option<i64>, zone: TimeZone) -> Self {
        Self {
            years: Years::new(year),
            zone,
            has_supplied_year: Cell::new(false),
        }
    }

    /// For finding out where a time ends, whatever it means.
    pub fn for_any_day() -> Self {
        Self::new(Some(2000), TimeZone::UTC)
    }

    /// Tells `rows` if the time of the row that is being parsed has been given its year.
    pub fn note_supplied_year(&self, rows: &mut Rows<'_>) {
        if self.has_supplied_year.take() {
            rows.note_supplied(Supplied {
                period: Period::Year,
                has_offset: false,
            });
        }
    }

    /// The time at the start of `text`, and what follows it.
    pub fn read<'a>(&self, text: &'a str) -> Option<(Value<'static>, &'a str)> {
        let Some((year, (time, nanos), rest)) = stamp(text) else {
            let (first, rest) = text.split_once(' ')?;
            let local = || {
                Moment::parse(first, DateOrder::DayFirst)
                    .filter(|m| m.clock.is_some())?
                    .time(&self.zone)
            };
            return Some((moment::rfc3339(first.as_bytes()).or_else(local)?, rest));
        };
        let days = match year {
            Some(year) => calendar::days(year, time.month, time.day)?,
            None => {
                self.has_supplied_year.set(true);
                self.years.days(time)?
            }
        };
        Some((
            Moment {
                days,
                clock: Some(time.clock),
                nanos,
                zone: Zone::Local,
            }
            .time(&self.zone)?,
            rest,
        ))
    }
}
