//! Durations as programs write them: `12ms`, `1m2.5s`, `01:30:00`, `PT90M`.

use super::calendar::{DAY, SECOND};
use super::parse_float;
use jiff::{SignedDuration, Span, SpanRelativeTo};

/// The microseconds in `count` units of so many each, if they fit.
pub fn scaled(count: f64, unit: i64) -> Option<i64> {
    let micros = (count * unit as f64).round();
    (micros.abs() < i64::MAX as f64).then_some(micros as i64)
}

/// The microseconds that `text` spells. A bare number is seconds.
pub fn parse(text: &str) -> Option<i64> {
    if let Some(seconds) = parse_float(text) {
        return scaled(seconds, SECOND);
    }
    if let Ok(duration) = text.parse::<SignedDuration>() {
        return duration.as_micros().try_into().ok();
    }
    // jiff gives days and weeks no fixed length, and so no fraction. Here a day is 24 hours.
    let in_unit = |letter: char, unit| scaled(parse_float(text.strip_suffix(letter)?)?, unit);
    in_unit('d', DAY)
        .or_else(|| in_unit('w', 7 * DAY))
        .or_else(|| {
            let span = text.parse::<Span>().ok()?;
            let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            duration.as_micros().try_into().ok()
        })
}

/// The same, if `text` could be nothing else: it has a unit, and so is no number and no time of day.
pub fn parse_with_unit(text: &str) -> Option<i64> {
    let has_unit = text.starts_with(|c: char| c.is_ascii_digit() || "-+P".contains(c))
        && text.ends_with(|c: char| c.is_ascii_alphabetic());
    if has_unit { parse(text) } else { None }
}
