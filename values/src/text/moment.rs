//! Dates and times in the spellings that can be read without being told a format.

use super::calendar::{self, DAY, SECOND};
use super::stamp::{self, Date, DateStyle, Stamp};
use super::zone;
use crate::{Arena, Decimal, DecimalType, Kind, Value};
use jiff::tz::TimeZone;

pub use super::stamp::{DateOrder, clock_seconds, two_digits};
pub use super::zone::Zone;

/// A date with no time of day, in days since 1970-01-01: ISO 8601, or a spelling that can be read only one way.
pub fn parse_date(text: &str) -> Option<i64> {
    Moment::only_reading(text)
        .filter(|moment| moment.clock.is_none())
        .map(|moment| moment.days)
}

/// The time `nanos` after `micros`, which counts nanoseconds only if it has any.
#[inline]
pub fn time(micros: i64, nanos: i64) -> Option<Value<'static>> {
    // Databases mark an open end with the last instant of a far year, in as many nines as they have.
    let is_open_end = || micros.rem_euclid(DAY) == DAY - 1 && nanos >= 900;
    Value::with_nanos(Kind::Time, micros, nanos)
        .or_else(|| is_open_end().then(|| Value::time(micros)))
}

/// The type of [`unix_nanos`].
pub const UNIX_NANOS: DecimalType = DecimalType::new(crate::decimal::MOST_DIGITS, 0);

/// The nanoseconds from 1970 to `time`, which may be of any year or null.
pub fn unix_nanos<'a>(time: Value<'_>, arena: &'a Arena) -> Value<'a> {
    if time.is_null() {
        return Value::NULL;
    }
    let nanos = i128::from(time.micros()) * 1000 + i128::from(time.extra_nanos());
    let count = Decimal::new(nanos, 0).value(UNIX_NANOS.kind(), arena);
    count.expect("it has at most 22 digits")
}

/// A [`time`]. A date alone is its midnight, and a time with no offset is in `zone`.
pub fn parse_time(text: &str, zone: &TimeZone) -> Option<Value<'static>> {
    rfc3339(text.as_bytes()).or_else(|| Moment::only_reading(text)?.time(zone))
}

/// A time that is counted since 1970, in the unit that puts it between 1973 and 5138.
#[inline]
pub fn counted(text: &str) -> Option<Value<'static>> {
    let (whole, fraction) = super::split_once(text, b'.').unwrap_or((text, ""));
    let count = super::parse_int(whole)?;
    // A float has seven places at most, of which the last is noise.
    let in_unit = |unit: i64| match whole.len() + fraction.len() {
        19 => super::duration::of_count(text, unit),
        _ => super::duration::roughly(super::parse_float(text)?, unit),
    };
    let since = match (count.checked_ilog10()? + 1, fraction) {
        (9..=11, "") => return Some(Value::time(count * SECOND)),
        (9..=11, _) => in_unit(SECOND),
        (12..=14, "") => return Some(Value::time(count * 1000)),
        (12..=14, _) => in_unit(1000),
        (15..=17, _) => return Some(Value::time(count)),
        (18.., _) => super::duration::of_nanos(count.into()),
        // As in `1.7724456e+09`.
        _ => super::duration::roughly(super::parse_float(text)?, SECOND)
            .filter(|it| (1e14..1e17).contains(&it.to_float())),
    }?;
    time(since.micros(), since.extra_nanos())
}

/// A date or time as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Days since 1970-01-01.
    pub days: i64,
    /// Microseconds since midnight.
    pub clock: Option<i64>,
    /// The nanoseconds after those, below 1,000.
    pub nanos: i64,
    /// What follows the time of day.
    pub zone: Zone,
}

impl Moment {
    /// Reads a field, with day and month in `order` where its spelling leaves that open.
    pub fn parse(text: &str, order: DateOrder) -> Option<Self> {
        // Without a colon, a point or a letter, as in `20260302-000123`, it may as well be a serial number.
        let is_marked = |byte: u8| matches!(byte, b':' | b'.') || byte.is_ascii_alphabetic();
        Self::in_order(text, order)
            .filter(|moment| moment.clock.is_none() || text.bytes().any(is_marked))
    }

    fn in_order(text: &str, order: DateOrder) -> Option<Self> {
        let (stamp, clock) = Stamp::whole(text)?;
        let order = match stamp.style {
            DateStyle::Plain | DateStyle::Compact => DateOrder::YearFirst,
            DateStyle::YearLast => order,
            _ => return None,
        };
        let Date::Whole(days) = stamp.date(order)? else {
            return None;
        };
        Some(Self {
            days,
            clock,
            nanos: stamp.nanos,
            zone: stamp.zone,
        })
    }

    fn only_reading(text: &str) -> Option<Self> {
        match (
            Self::in_order(text, DateOrder::DayFirst),
            Self::in_order(text, DateOrder::MonthFirst),
        ) {
            (Some(one), Some(other)) => (one == other).then_some(one),
            (one, other) => one.or(other),
        }
    }

    /// The same as [`instant`](Self::instant), but none for a time that the clocks of `zone` show twice or never.
    pub fn only_instant(self, zone: &TimeZone) -> Option<i64> {
        match (self.zone, self.clock) {
            (Zone::Local, Some(clock)) if !zone.is_unknown() => {
                zone::only_instant(self.days * DAY + clock, zone)
            }
            _ => self.instant(zone),
        }
    }

    /// Its [`time`], taking one with no offset to be in `zone`.
    #[inline]
    pub fn time(self, zone: &TimeZone) -> Option<Value<'static>> {
        time(self.instant(zone)?, self.nanos)
    }

    /// Whole microseconds since 1970, taking a time with no offset to be in `zone`.
    pub fn instant(self, zone: &TimeZone) -> Option<i64> {
        let local = self.days * DAY + self.clock.unwrap_or(0);
        match (self.zone, self.clock) {
            (Zone::Region(region), _) => zone::instant(local, region?),
            (Zone::Offset(offset), _) => Some(local - offset * SECOND),
            (Zone::Named(name), _) => Some(local - name.offset(zone, local)? * SECOND),
            (Zone::Local, Some(_)) if zone.is_unknown() => zone::instant(local, zone),
            (Zone::Local, _) if let Ok(fixed) = zone.to_fixed_offset() => {
                Some(local - i64::from(fixed.seconds()) * SECOND)
            }
            (Zone::Local, Some(_)) => zone::instant(local, zone),
            (Zone::Local, None) => zone::midnight(self.days, zone),
        }
    }
}

/// The days of exactly `YYYY-MM-DD`.
#[inline(always)]
pub fn iso_date(text: &[u8]) -> Option<i64> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else {
        return None;
    };
    let year = two_digits(y0, y1)? * 100 + two_digits(y2, y3)?;
    calendar::days_in_short_year(year, two_digits(m0, m1)?, two_digits(d0, d1)?)
}

/// The order of a date that has its year last and `mark` between its numbers, in a column of this `order`.
#[inline(always)]
pub(super) fn order_with_mark(mark: u8, order: Option<DateOrder>) -> Option<DateOrder> {
    match mark {
        b'.' => Some(DateOrder::DayFirst),
        b'/' | b'-' => order,
        _ => None,
    }
}

/// What `read` makes of `text` in the order of ISO 8601, if it starts as `31.12.2024` does, or as `12/31/2024` in `order`.
#[inline(always)]
pub fn with_year_first<T>(
    text: &[u8],
    order: Option<DateOrder>,
    read: impl FnOnce(&[u8]) -> Option<T>,
) -> Option<T> {
    let (&[a0, a1, mark, b0, b1, other, y0, y1, y2, y3], rest) = text.split_first_chunk()?;
    let [m0, m1, d0, d1] = match order_with_mark(mark, order).filter(|_| mark == other)? {
        DateOrder::DayFirst => [b0, b1, a0, a1],
        DateOrder::MonthFirst => [a0, a1, b0, b1],
        DateOrder::YearFirst => return None,
    };
    let date = [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1];
    if rest.is_empty() {
        return read(&date);
    }
    let clock: &[u8; 9] = rest.try_into().ok().filter(|_| rest[0] == b' ')?;
    let mut whole = [0; 19];
    whole[..10].copy_from_slice(&date);
    whole[10..].copy_from_slice(clock);
    read(&whole)
}

/// The [`time`] of RFC 3339: a date, `T` or a space, a clock with seconds, and an offset.
#[inline]
pub fn rfc3339(text: &[u8]) -> Option<Value<'static>> {
    let (head, rest) = text.split_first_chunk::<19>()?;
    matches!(head[10], b'T' | b't' | b' ').then_some(())?;
    let local = iso_date(&head[..10])? * DAY + clock_seconds(*head.last_chunk()?)? * SECOND;
    if rest == b"Z" {
        return Some(Value::time(local));
    }
    // Nearly all programs write milliseconds or microseconds.
    let digits =
        |[a, b, c]: [u8; 3]| Some(i64::from(two_digits(a, b)? * 10 + two_digits(b'0', c)?));
    match *rest {
        [b'.', a, b, c, b'Z'] if let Some(millis) = digits([a, b, c]) => {
            return Some(Value::time(local + millis * 1000));
        }
        [b'.', a, b, c, d, e, f, b'Z']
            if let Some((millis, micros)) = digits([a, b, c]).zip(digits([d, e, f])) =>
        {
            return Some(Value::time(local + millis * 1000 + micros));
        }
        _ => {}
    }
    let (micros, nanos) = stamp::fraction_and_offset(rest)?;
    time(local + micros, nanos)
}

/// Exactly `YYYY-MM-DD HH:MM:SS`, or that with `T` for the space.
#[inline]
pub fn iso_local(text: &[u8]) -> Option<Moment> {
    let (date, [b'T' | b' ', clock @ ..]) = text.split_at_checked(10)? else {
        return None;
    };
    let clock = Some(clock_seconds(clock.try_into().ok()?)? * SECOND);
    Some(Moment {
        days: iso_date(date)?,
        clock,
        nanos: 0,
        zone: Zone::Local,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::strftime::Fields;

    #[test]
    fn a_field_has_no_next_field_to_leave_its_end_to() {
        for (written, iso) in [
            ("2026-03-02 10:00:07,5", "2026-03-02T10:00:07.5Z"),
            ("2026-03-02 10:19:07+00:19", "2026-03-02T10:00:07Z"),
            ("Mar 2 10:00:07 2026", "2026-03-02T10:00:07Z"),
            ("20260302-100007", "2026-03-02T10:00:07Z"),
            ("1/1/0001 12:00 AM", "0001-01-01T00:00:00Z"),
        ] {
            let expected = iso.parse::<jiff::Timestamp>().unwrap().as_microsecond();
            assert_eq!(
                parse_time(written, &TimeZone::UTC),
                Some(crate::Value::time(expected)),
                "{written}"
            );
        }
    }

    #[test]
    fn a_year_that_is_moved_to_the_front_gives_what_the_parser_does() {
        let mut read = 0;
        for [first, second, year] in numbers() {
            for (mark, clock) in [
                (".", ""),
                ("/", ""),
                ("-", ""),
                (".", " 23:59:07"),
                ("/", " 24:00:00"),
            ] {
                let text = format!("{first:02}{mark}{second:02}{mark}{year:04}{clock}");
                for order in [
                    DateOrder::DayFirst,
                    DateOrder::MonthFirst,
                    DateOrder::YearFirst,
                ] {
                    let parsed = Moment::parse(&text, order);
                    let days = with_year_first(text.as_bytes(), Some(order), iso_date);
                    let local = with_year_first(text.as_bytes(), Some(order), iso_local);
                    assert!(days.is_none() || days == parsed.map(|it| it.days), "{text}");
                    assert!(local.is_none() || local == parsed, "{text}");
                    read += usize::from(days.is_some() || local.is_some());
                }
            }
        }
        assert!(read > 100);
    }

    fn numbers() -> impl Iterator<Item = [u32; 3]> {
        let places = [0, 1, 2, 12, 13, 28, 29, 30, 31, 32];
        let with_years =
            |first, second| [0, 24, 999, 1900, 2024, 9999].map(|year| [first, second, year]);
        places.into_iter().flat_map(move |first| {
            places
                .into_iter()
                .flat_map(move |second| with_years(first, second))
        })
    }

    #[test]
    fn what_has_several_meanings_is_not_guessed() {
        for text in [
            "2026-03-02 10:00 CST",
            "2026-03-02 10:00 Europe/Nowhere",
            "02/03/2026",
            "26/03/02 10:00:00",
            "260302 10:00:00",
        ] {
            assert_eq!(parse_time(text, &TimeZone::UTC), None, "{text}");
        }
        assert_eq!(parse_date("20260302"), None);
        assert_eq!(Moment::parse("20260302-000123", DateOrder::DayFirst), None);
    }

    #[test]
    fn a_whole_year_has_four_digits() {
        let year = |format, text| Fields::parse(format, text)?.parts.year();
        assert_eq!(year("%d/%m/%Y", "02/03/24"), None);
        assert_eq!(year("%d/%m/%Y", "02/03/0024"), Some(24));
        assert_eq!(year("%d/%m/%y", "02/03/24"), Some(2024));
    }
}
