//! Durations as programs write them: `12ms`, `1m2.5s`, `01:30:00`, `PT90M`.

use super::calendar::{DAY, SECOND};
use super::parse_float;
use crate::{Decimal, Kind, Value};
use jiff::{SignedDuration, Span, SpanRelativeTo};

/// The duration of so many nanoseconds, if it fits. It counts microseconds unless that would lose some.
pub fn of_nanos(nanos: i128) -> Option<Value<'static>> {
    let micros = nanos.div_euclid(1000).try_into().ok()?;
    Value::with_nanos(Kind::Duration, micros, nanos.rem_euclid(1000) as i64)
}

/// The duration of `count` units of so many microseconds each, if it is whole nanoseconds and fits.
pub fn exactly(count: Decimal, unit: i64) -> Option<Value<'static>> {
    of_nanos(count.checked_mul(unit.into())?.with_places(3)?.units)
}

/// The same for a float, whose last digits are noise. So it is rounded to microseconds.
pub fn roughly(count: f64, unit: i64) -> Option<Value<'static>> {
    let micros = (count * unit as f64).round();
    (micros.abs() < i64::MAX as f64).then(|| Value::duration(micros as i64))
}

/// The same for the number that `count` spells. One with digits below a nanosecond has been a float.
pub fn of_count(count: &str, unit: i64) -> Option<Value<'static>> {
    let float = parse_float(count)?;
    Decimal::parse(count)
        .and_then(|count| exactly(count, unit))
        .or_else(|| roughly(float, unit))
}

/// The duration that `text` spells. A bare number is seconds.
pub fn parse(text: &str) -> Option<Value<'static>> {
    if parse_float(text).is_some() {
        return of_count(text, SECOND);
    }
    if let Ok(duration) = text.parse::<SignedDuration>() {
        return of_nanos(duration.as_nanos());
    }
    // jiff gives days and weeks no fixed length, and so no fraction. Here a day is 24 hours.
    let in_unit = |letter: char, unit| of_count(text.strip_suffix(letter)?, unit);
    in_unit('d', DAY)
        .or_else(|| in_unit('w', 7 * DAY))
        .or_else(|| {
            let span = text.parse::<Span>().ok()?;
            let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            of_nanos(duration.as_nanos())
        })
}

/// The same, if `text` could be nothing else: it has a unit, and so is no number and no time of day.
pub fn parse_with_unit(text: &str) -> Option<Value<'static>> {
    let has_unit = text.starts_with(|c: char| c.is_ascii_digit() || "-+P".contains(c))
        && text.ends_with(|c: char| c.is_ascii_alphabetic());
    if has_unit { parse(text) } else { None }
}
