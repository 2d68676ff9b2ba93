//! The one grammar of dates and times, for the start of a log's record, a field of a table and `time(...)`.

mod cursor;
mod grammar;
mod zones;

pub use cursor::{clock_seconds, two_digits};

use super::calendar::{self, SECOND};
use super::zone::Zone;
use cursor::{Cursor, Extent, value_of};
use jiff::fmt::strtime::BrokenDownTime;
use serde::{Deserialize, Serialize};

const LEAP_YEAR: i64 = 2000;

/// How a stamp gives its date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateStyle {
    /// In a way that cannot be misread: `2026-03-02`, `2 Mar 2026`, `02.03.2026`.
    Plain,
    /// `Mar  2`.
    NamedWithoutYear,
    /// `20260302`.
    Compact,
    /// `260302`.
    CompactShortYear,
    /// `0302`.
    CompactWithoutYear,
    /// `02/03/2026`.
    YearLast,
    /// `26/03/02`.
    ShortYear,
    /// `03-02`.
    NumbersWithoutYear,
    /// There is only a time of day.
    Missing,
    /// Seconds, or a fraction of them, since 1970.
    Epoch,
    /// As `date_format:` says.
    Declared,
}

impl DateStyle {
    /// The orders that the numbers of such a date may have.
    pub fn orders(self) -> &'static [DateOrder] {
        match self {
            Self::YearLast | Self::NumbersWithoutYear => {
                &[DateOrder::DayFirst, DateOrder::MonthFirst]
            }
            Self::ShortYear => &[
                DateOrder::YearFirst,
                DateOrder::DayFirst,
                DateOrder::MonthFirst,
            ],
            Self::CompactShortYear => &[DateOrder::YearFirst, DateOrder::DayFirst],
            _ => &[DateOrder::YearFirst],
        }
    }
}

/// How the stamps of a layout are found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StampSyntax {
    /// A date, if there is one, and then the time of day.
    Usual,
    /// `10:00:07 02/03/2026`.
    ClockFirst,
    /// In this strftime format.
    Format(String),
}

impl StampSyntax {
    /// The stamp at the start of `text`.
    #[inline]
    pub fn parse(&self, text: &str) -> Option<Stamp> {
        match self {
            Self::Usual => Stamp::parse(text),
            Self::ClockFirst => Cursor::new(text.as_bytes(), Extent::Start).clock_and_date(),
            Self::Format(format) => Stamp::parse_as(format, text),
        }
    }
}

/// The order of the numbers in a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// `24/03/02` is the 2nd of March.
    YearFirst,
    /// `3/2/2024` is the 3rd of February.
    DayFirst,
    /// `3/2/2024` is the 2nd of March.
    MonthFirst,
}

/// As much of a date as a stamp gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Date {
    /// Days since 1970.
    Whole(i64),
    /// A day of any year.
    WithoutYear {
        /// From 1.
        month: u32,
        /// From 1.
        day: u32,
    },
    /// There is only a time of day.
    Missing,
}

/// A timestamp as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// How it gives its date.
    pub style: DateStyle,
    /// Year, month and day if the style has one order, and else as written. A missing year is 0.
    numbers: [u32; 3],
    /// Microseconds since midnight.
    pub clock: i64,
    /// The nanoseconds after those, below 1,000.
    pub nanos: i64,
    /// What follows the time of day.
    pub zone: Zone,
    /// How many bytes it takes.
    pub length: usize,
}

impl Stamp {
    /// The stamp at the start of `text`. Its date may still be one that does not exist.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let start = Cursor::new(text.as_bytes(), Extent::Start);
        Self::iso(start).or_else(|| start.stamp())
    }

    /// The stamp that is all of `text`, and its time of day unless it is only a date.
    pub(super) fn whole(text: &str) -> Option<(Self, Option<i64>)> {
        let start = Cursor::new(text.as_bytes(), Extent::Whole);
        let mut cursor = start;
        let stamp = if let Some(stamp) = Self::iso(start) {
            stamp
        } else if let Some((style, numbers)) = cursor.weekday_and_date() {
            // Digits alone are a number.
            if cursor.rest().is_empty() && style != DateStyle::Compact {
                return Some((cursor.finish(style, numbers, 0), None));
            }
            cursor.with_last_year(cursor.after_date(style, numbers)?)
        } else {
            start.clock_and_date()?
        };
        (stamp.length == text.len()).then_some((stamp, Some(stamp.clock)))
    }

    /// The quick way for the most common spelling.
    #[inline(always)]
    fn iso(mut cursor: Cursor<'_>) -> Option<Self> {
        let head: &[u8; 19] = cursor.rest().first_chunk()?;
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, b' ' | b'T', ..] = head else {
            return None;
        };
        let year = two_digits(y0, y1)? * 100 + two_digits(y2, y3)?;
        let numbers = [year, two_digits(m0, m1)?, two_digits(d0, d1)?];
        let seconds = clock_seconds(*head.last_chunk()?)?;
        cursor.at += head.len();
        let clock = match *cursor.rest() {
            // Milliseconds, and then no `AM` or `PM`.
            [
                b'.' | b',',
                first @ b'0'..=b'9',
                second @ b'0'..=b'9',
                third @ b'0'..=b'9',
                b' ',
                next,
                ..,
            ] if !matches!(next | 0x20, b'a' | b'p') => {
                cursor.at += ".000".len();
                seconds * SECOND + value_of(&[first, second, third]) * 1000
            }
            _ => cursor.after_seconds(seconds)?,
        };
        Some(cursor.finish(DateStyle::Plain, numbers, clock))
    }

    /// The stamp at the start of `text` in a strftime format.
    fn parse_as(format: &str, text: &str) -> Option<Self> {
        let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        has_whole_year(&parts, text.get(..length)?).then_some(())?;
        let numbers = [
            parts.year().unwrap_or(0) as u32,
            parts.month()? as u32,
            parts.day()? as u32,
        ];
        let clock = parts
            .to_time()
            .ok()?
            .duration_since(jiff::civil::Time::midnight());
        let zone = parts
            .offset()
            .map_or(Zone::Local, |offset| Zone::Offset(offset.seconds().into()));
        Some(Self {
            style: DateStyle::Declared,
            numbers,
            clock: clock.as_micros() as i64,
            nanos: (clock.subsec_nanos() % 1000).into(),
            zone,
            length,
        })
    }

    /// Its date if its numbers have this `order`, unless there is no such day.
    #[inline]
    pub fn date(&self, order: DateOrder) -> Option<Date> {
        let [first, second, third] = self.numbers;
        let (year, month, day) = match order {
            DateOrder::YearFirst => (first, second, third),
            DateOrder::DayFirst => (third, second, first),
            DateOrder::MonthFirst => (third, first, second),
        };
        match (self.style, year) {
            (DateStyle::Missing, _) => Some(Date::Missing),
            (DateStyle::ShortYear | DateStyle::CompactShortYear, _) => {
                calendar::days(full_year(year).into(), month, day).map(Date::Whole)
            }
            (style, 0) if !matches!(style, DateStyle::Plain | DateStyle::YearLast) => {
                calendar::days(LEAP_YEAR, month, day).map(|_| Date::WithoutYear { month, day })
            }
            _ => calendar::days(year.into(), month, day).map(Date::Whole),
        }
    }
}

/// The microseconds and the nanoseconds to add to a clock reading for its instant, if `text` is a fraction of a second and an offset.
#[inline]
pub(super) fn fraction_and_offset(text: &[u8]) -> Option<(i64, i64)> {
    let mut cursor = Cursor::new(text, Extent::Whole);
    let fraction = cursor.fraction();
    match cursor.zone() {
        Zone::Offset(seconds) if cursor.rest().is_empty() => {
            Some((fraction - seconds * SECOND, cursor.nanos))
        }
        _ => None,
    }
}

/// Whether the year that a strftime format has found in `text`, if any, is meant. `%Y` also takes `24`.
pub(super) fn has_whole_year(parts: &BrokenDownTime, text: &str) -> bool {
    parts
        .year()
        .is_none_or(|year| year >= 1000 || text.contains(&format!("{:04}", year.abs())))
}

/// A year of two digits, as strptime reads it.
fn full_year(year: u32) -> u32 {
    year + if year < 69 { 2000 } else { 1900 }
}

#[cfg(test)]
mod tests {
    use super::{Cursor, Extent, Stamp};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn the_quick_way_reads_what_the_general_one_does(
            text in "20[0-9]{2}-[01][0-9]-[0-3][0-9][ T][01][0-9]:[0-5][0-9]:[0-5][0-9]([.,:][0-9]{0,10}|[.,][0-9]{3})?( PM|Z| ?[+-]0[0-9]:?00| CET)?[ a\\]é]{0,2}",
        ) {
            for extent in [Extent::Start, Extent::Whole] {
                let start = Cursor::new(text.as_bytes(), extent);
                prop_assert!(Stamp::iso(start).is_some());
                prop_assert_eq!(Stamp::iso(start), start.stamp());
            }
        }
    }
}
