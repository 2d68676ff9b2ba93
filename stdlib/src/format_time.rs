//! Writes times by a strftime format.

use crate::clock::{Clock, HOUR, MINUTE};
use crate::digit_format::DigitFormat;
use crate::{Fault, Kernel};
use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::text::zone;
use mrql_values::{Value, View};

/// How many periods have their text remembered: eleven years of days, or 170 days of hours.
const REMEMBERED_PERIODS: usize = 4096;

/// The kernel of `format_time`. A `constant` format is written once for each day, hour, minute or second that it shows.
pub fn kernel(constant: Option<&str>, zone: TimeZone) -> Kernel {
    let resolution = constant.and_then(resolution);
    let mut clock = Clock::new(&zone);
    // A direct-mapped cache of the number of a period and its text.
    let mut cache = vec![(None, String::new()); resolution.map_or(1, |_| REMEMBERED_PERIODS)];
    let digits = constant.and_then(DigitFormat::new);
    Kernel::strict(move |[t, format], arena| {
        let period = resolution.map(|length| clock.local(t.micros()).div_euclid(length));
        let (cached, written) = &mut cache[period.unwrap_or(0) as usize % REMEMBERED_PERIODS];
        if period.is_none() || period != *cached {
            if let Some(text) = digits
                .as_ref()
                .and_then(|it| it.write(clock.local(t.micros()), arena))
            {
                text.clone_into(written);
                *cached = period;
                return Ok(Value::text(text));
            }
            let Some(parts) = local_parts(t, &zone) else {
                return Ok(Value::NULL);
            };
            *cached = None;
            written.clear();
            write_time(&parts, format.as_str(), written)?;
            *cached = period;
        }
        Ok(Value::text(arena.alloc_str(written)))
    })
}

/// The microseconds of local time within which `format` gives one text. It has none if it shows a fraction or the zone.
fn resolution(format: &str) -> Option<i64> {
    let mut characters = format.chars();
    let mut finest = DAY;
    while characters.any(|it| it == '%') {
        // Flags and a width may come before the directive.
        let directive = characters.find(|it| it.is_alphabetic() || *it == '%')?;
        finest = finest.min(match directive {
            _ if "%AaBbCDdeFGgjhmnqtUuVWwxYy".contains(directive) => DAY,
            'H' | 'I' | 'k' | 'l' | 'P' | 'p' => HOUR,
            'M' | 'R' => MINUTE,
            'S' | 'T' | 'X' | 'c' | 'r' => SECOND,
            _ => return None,
        });
    }
    Some(finest)
}

/// What the clocks of `zone` show at `time`, if the year has at most four digits.
fn local_parts(time: Value<'_>, zone: &TimeZone) -> Option<BrokenDownTime> {
    let instant = time.micros();
    let timestamp = match time.view() {
        View::NanoTime(nanos) => Timestamp::from_nanosecond(nanos.into()),
        _ => Timestamp::from_microsecond(instant),
    };
    if let Ok(timestamp) = timestamp {
        return Some(BrokenDownTime::from(
            &timestamp.to_zoned_datetime(zone.clone()),
        ));
    }
    // A `Timestamp` ends a day before the year 9999 does. The zone is then as it was on that day.
    let last = zone::nearest_timestamp(instant).to_zoned_datetime(zone.clone());
    let local = zone::date_time(instant.checked_add(i64::from(last.offset().seconds()) * SECOND)?)?;
    let mut parts = BrokenDownTime::from(&last);
    parts.set_day(Some(local.day())).ok()?;
    parts.set_hour(Some(local.hour())).ok()?;
    parts.set_minute(Some(local.minute())).ok()?;
    parts.set_second(Some(local.second())).ok()?;
    parts
        .set_subsec_nanosecond(Some(local.subsec_nanosecond()))
        .ok()?;
    Some(parts)
}

/// Fails if `format` has a directive that does not exist. Writing a time tries every one, which reading would not.
pub fn check_format(format: &str) -> Result<(), Fault> {
    let example = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
    write_time(&BrokenDownTime::from(&example), format, &mut String::new())
}

fn write_time(parts: &BrokenDownTime, format: &str, out: &mut String) -> Result<(), Fault> {
    parts
        .format(format, out)
        .map_err(|error| Fault::new(format!("invalid time format {format:?}: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use mrql_values::Arena;

    #[test]
    fn a_remembered_text_is_the_one_that_would_be_written() {
        // Clocks go back by half an hour on 7 April 2024.
        let zone = TimeZone::posix("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0").unwrap();
        let change = 1_712_415_600 * SECOND;
        let steps = [300_007, 7 * SECOND, 11 * MINUTE, 1024 * HOUR, -512 * DAY];
        let times = steps.map(|step| (-40..40).map(move |count| change + count * step));
        let directives = ('A'..='Z').chain('a'..='z').map(String::from);
        let formats = directives
            .chain([".f", ":z", "-H", "_3M", "%S", "F %R"].map(String::from))
            .map(|directive| format!("%{directive}"));
        for format in formats.filter(|format| check_format(format).is_ok()) {
            let mut remembering = kernel(Some(&format), zone.clone());
            let mut plain = kernel(None, zone.clone());
            let arena = Arena::new();
            for time in times.iter().cloned().flatten() {
                let arguments = [Value::time(time), Value::text(&format)];
                let [found, expected] = [&mut remembering, &mut plain]
                    .map(|kernel| kernel.call(&arguments, &arena).map(Value::as_str).ok());
                assert_eq!(found, expected, "{format} at {time}");
            }
        }
    }
}
