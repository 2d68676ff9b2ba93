//! From a record's timestamp to its instant.

use crate::logs::year::{TimeOfYear, Years};
use crate::record_layout::{Date, Head};
use jiff::tz::TimeZone;
use mrql_values::Value;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::text::zone::nearest_timestamp;
use mrql_values::warnings::{self, Example, Subject};

/// A file's clock and its writer's may differ a little.
const CLOCK_SKEW: i64 = 600 * SECOND;

/// Supplies the day, the year and the zone that stamps leave out.
pub(super) struct TimeReader {
    pub years: Years,
    pub zone: TimeZone,
}

impl TimeReader {
    pub fn new(year: Option<i64>, zone: TimeZone) -> Self {
        Self {
            years: Years::new(year),
            zone,
        }
    }

    /// The instant of `head`. `logged_at` gives that of its envelope, which says more than the file's own.
    #[inline]
    pub fn read(
        &mut self,
        head: &Head<'_, '_>,
        logged_at: impl FnOnce() -> Option<i64>,
    ) -> Option<Value<'static>> {
        let clock = head.stamp.clock;
        let days = match head.date {
            Date::Whole(days) => days,
            Date::WithoutYear { month, day } => {
                let mut years = self.years;
                years.written = logged_at().unwrap_or(years.written);
                years.days(TimeOfYear { month, day, clock })?
            }
            Date::Missing => self.missing_day(head, logged_at()),
        };
        let moment = Moment {
            days,
            clock: Some(clock),
            nanos: head.stamp.nanos,
            zone: head.stamp.zone,
        };
        let instant = moment.time(&self.zone);
        if instant.is_none() {
            warnings::warn(&Subject::UnknownZone, || Example::new(head.written()));
        }
        instant
    }

    /// The day that puts a time of day nearest to its envelope's time, or else last before the file was written.
    fn missing_day(&self, head: &Head<'_, '_>, logged_at: Option<i64>) -> i64 {
        let latest = match logged_at {
            Some(instant) => instant + DAY / 2,
            None => self.years.written.saturating_add(CLOCK_SKEW),
        };
        let latest = nearest_timestamp(latest);
        let seconds = match head.stamp.zone {
            Zone::Offset(seconds) => seconds,
            Zone::Named(name) if let Some(seconds) = name.usual_offset() => seconds,
            _ => self.zone.to_offset(latest).seconds().into(),
        };
        (latest.as_microsecond() + seconds * SECOND - head.stamp.clock).div_euclid(DAY)
    }
}
