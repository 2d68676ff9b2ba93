//! Between instants and the wall clock of a time zone, both as microseconds since 1970.

use crate::word_columns;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::{Arena, Array, Batch, Kind};
use std::ops::Range;

pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
/// 1970-01-05, the Monday that bins are counted from.
pub const FIRST_MONDAY: i64 = 4 * DAY;

/// A zone, and the stretch of time around the last instant in which its offset does not change.
///
/// Rows come nearly in order, so the zone's rules are rarely consulted; for UTC, only once.
#[derive(Clone)]
pub struct Clock {
    zone: TimeZone,
    stretch: Range<i64>,
    offset: i64,
}

impl Clock {
    pub fn new(zone: &TimeZone) -> Self {
        Self {
            zone: zone.clone(),
            stretch: 0..0,
            offset: 0,
        }
    }

    /// What the clock shows at `instant`.
    #[inline]
    pub fn local(&mut self, instant: i64) -> i64 {
        if !self.stretch.contains(&instant) {
            self.move_to(instant);
        }
        instant.saturating_add(self.offset)
    }

    /// A column of `kind`, with what `each` makes of the local day and the microseconds into it, for a first argument
    /// of dates or times. It is `None` unless all times have one offset.
    #[inline(always)]
    pub fn map_days<'a>(
        &mut self,
        rows: Batch<'a>,
        kind: Kind,
        arena: &'a Arena,
        each: impl Fn(i64, i64) -> i64,
    ) -> Option<Array<'a>> {
        /// So far from 1970, no arithmetic on a day overflows.
        const NEAR: Range<i64> = -(1 << 26)..1 << 26;
        let clamped = |day: i64| day.clamp(NEAR.start, NEAR.end);
        if let Some(dates) = word_columns::first(rows, Kind::Date, arena) {
            return word_columns::map(
                dates,
                kind,
                arena,
                #[inline(always)]
                |day| {
                    (
                        each(clamped(day as i64), 0) as u64,
                        NEAR.contains(&(day as i64)),
                    )
                },
            );
        }
        let times = word_columns::first(rows, Kind::Time, arena)?;
        self.local(*times.words().first()? as i64);
        let start = self.stretch.start.max(NEAR.start * DAY);
        let end = self.stretch.end.min(NEAR.end * DAY);
        let since_start = self.offset - NEAR.start * DAY + DAY;
        word_columns::map(
            times,
            kind,
            arena,
            #[inline(always)]
            |time| {
                // Counted from long ago it has no sign, and is quicker to divide.
                let local = time.wrapping_add(since_start as u64);
                let day = (local / DAY as u64) as i64 + NEAR.start - 1;
                let result = each(day, (local % DAY as u64) as i64);
                (result as u64, (start..end).contains(&(time as i64)))
            },
        )
    }

    /// For a first argument of dates or times, the start of the day that `earlier` picks for each one's own, likewise.
    #[inline(always)]
    pub fn map_to_starts<'a>(
        &mut self,
        rows: Batch<'a>,
        arena: &'a Arena,
        earlier: impl Fn(i64) -> i64,
    ) -> Option<Array<'a>> {
        let days = self.map_days(
            rows,
            Kind::Date,
            arena,
            #[inline(always)]
            |day, _| earlier(day),
        )?;
        if rows.columns()[0].kind() == Kind::Date {
            return Some(days);
        }
        let (offset, earliest) = (self.offset, self.stretch.start.saturating_add(2 * DAY));
        word_columns::map(
            days,
            Kind::Time,
            arena,
            #[inline(always)]
            |day| {
                let start = (day as i64).wrapping_mul(DAY).wrapping_sub(offset);
                (start as u64, start >= earliest)
            },
        )
    }

    /// The first instant at which the clock shows `local` or later.
    #[inline]
    pub fn instant(&mut self, local: i64) -> i64 {
        // No change of offset is as large as two days, so nothing else can show the same.
        let guess = local.saturating_sub(self.offset);
        if self.stretch.start <= guess.saturating_sub(2 * DAY) && guess < self.stretch.end {
            return guess;
        }
        self.move_to(local.saturating_sub(2 * DAY));
        loop {
            let guess = local.saturating_sub(self.offset);
            if guess < self.stretch.end || self.stretch.end == i64::MAX {
                return guess.max(self.stretch.start);
            }
            self.move_to(self.stretch.end);
        }
    }

    /// The first instant at which the clock shows `local`. A time that it skips is taken with the offset before the skip.
    #[inline]
    pub fn showing(&mut self, local: i64) -> i64 {
        let instant = self.instant(local);
        if self.local(instant) == local {
            return instant;
        }
        instant + (local - self.local(instant - 1) - 1)
    }

    /// The day since 1970 that the clock shows at `instant`.
    #[inline]
    pub fn day(&mut self, instant: i64) -> i64 {
        self.local(instant).div_euclid(DAY)
    }

    /// The instant at which a day since 1970 starts.
    #[inline]
    pub fn midnight(&mut self, day: i64) -> i64 {
        self.instant(day.saturating_mul(DAY))
    }

    /// The start of the bin of positive `width` that holds `instant`.
    #[inline]
    pub fn bin(&mut self, instant: i64, width: i64) -> i64 {
        let local = self.local(instant);
        let excess = local.saturating_sub(FIRST_MONDAY).rem_euclid(width);
        let start = instant.saturating_sub(excess);
        // An hour that the clock repeats is two bins, but a day with such an hour is one.
        if width <= HOUR && start >= self.stretch.start {
            start
        } else {
            self.instant(local.saturating_sub(excess))
        }
    }

    #[cold]
    fn move_to(&mut self, instant: i64) {
        let (first, last) = (Timestamp::MIN.as_second(), Timestamp::MAX.as_second() - 1);
        let at = |second: i64| Timestamp::from_second(second).unwrap_or_default();
        let second = instant.div_euclid(SECOND).clamp(first, last);
        let start = self
            .zone
            .preceding(at(second + 1))
            .next()
            .map(|change| change.timestamp().as_microsecond());
        let end = self
            .zone
            .following(at(second))
            .next()
            .map(|change| change.timestamp().as_microsecond());
        self.stretch =
            start.unwrap_or(i64::MIN)..end.filter(|end| *end > instant).unwrap_or(i64::MAX);
        self.offset = i64::from(self.zone.to_offset(at(second)).seconds()) * SECOND;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_time_is_the_instant_that_jiff_takes_it_for() {
        for rule in ["CET-1CEST,M3.5.0,M10.5.0/3", "CST5CDT,M3.2.0/0,M11.1.0/1"] {
            let zone = TimeZone::posix(rule).unwrap();
            let mut clock = Clock::new(&zone);
            for step in 0..366 * 72 {
                let local = 1_704_067_200 * SECOND + step * 20 * MINUTE;
                let shown = TimeZone::UTC.to_datetime(Timestamp::from_microsecond(local).unwrap());
                let expected = zone.to_timestamp(shown).unwrap().as_microsecond();
                assert_eq!(clock.showing(local), expected, "{shown}");
            }
        }
    }

    #[test]
    fn the_clock_agrees_with_the_zone_around_changes_of_offset() {
        // Rules spelt out, so that no zone database is needed. The second changes at midnight.
        for rule in [
            "CET-1CEST,M3.5.0,M10.5.0/3",
            "CST5CDT,M3.2.0/0,M11.1.0/1",
            "UTC0",
        ] {
            let zone = TimeZone::posix(rule).unwrap();
            let mut clock = Clock::new(&zone);
            for step in 0..366 * 48 {
                let instant = 1_704_067_200 * SECOND + step * 30 * MINUTE;
                let timestamp = Timestamp::from_microsecond(instant).unwrap();
                assert_eq!(
                    clock.local(instant) - instant,
                    i64::from(zone.to_offset(timestamp).seconds()) * SECOND
                );
                let midnight = zone.to_datetime(timestamp).date().at(0, 0, 0, 0);
                assert_eq!(
                    clock.bin(instant, DAY),
                    zone.to_timestamp(midnight).unwrap().as_microsecond()
                );
                assert_eq!(clock.bin(instant, HOUR), instant - instant % HOUR);
                assert!(clock.bin(instant, 50 * MINUTE) <= instant);
            }
        }
    }
}
