//! From one type to another.

use crate::clock::Clock;
use crate::kernel::Outcome;
use crate::signature::{Call, Resolution};
use crate::{Argument, Fault, Form, Function, Kernel};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mrql_values::Type::{self, Bool, Date, Duration, Float, Int, Json, Text, Time};
use mrql_values::text::calendar::SECOND;
use mrql_values::{Arena, Kind, Value, View, json, text};

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("int(x)", |call| converts(call, &[Int, Float, Bool, Text, Json], Int))
            .strict(|[x], arena| to_int(plain(x, arena)))
            .fails_if(|arguments| arguments[0].ty == Float)
            .about("`x` as an int, without its fraction. Text that does not convert is null; a float that is too large is an error.")
            .example(r#"int("42")"#, "42")
            .example("int(-3.9)", "-3")
            .example(r#"int("n/a")"#, "null"),
        Function::checked("float(x)", |call| converts(call, &[Int, Float, Bool, Text, Json], Float))
            .strict(|[x], arena| Ok(to_float(plain(x, arena))))
            .about("`x` as a float. Text that does not convert is null.")
            .example(r#"float("1.5e3")"#, "1500.0"),
        Function::checked("text(x)", |call| call.returning(Text))
            .kernel_from(|_, _| Ok(text_kernel()))
            .about("`x` as output shows it. A JSON string loses its quotes.")
            .example("text(12)", r#""12""#)
            .example(r#"text(parse_json('"a"'))"#, r#""a""#),
        Function::checked("date(x)", |call| converts(call, &[Date, Time, Text, Json], Date))
            .kernel_from(|_, environment| Ok(date_kernel(environment.timezone().clone())))
            .about("The local date of a time, or the date that text spells. Text that can be read two ways, or none, is null.")
            .example(r#"date("2 Mar 2024")"#, r#""2024-03-02""#),
        Function::checked("time(x)", |call| converts(call, &[Date, Time, Text, Json], Time))
            .kernel_from(|_, environment| Ok(time_kernel(environment.timezone().clone())))
            .about("The local midnight of a date, or the time that text spells; null if it spells none.")
            .example(r#"time("2015-05-17T12:05:03+02:00")"#, r#""2015-05-17T10:05:03Z""#),
        Function::checked("duration(x)", |call| converts(call, &[Duration, Int, Float, Text, Json], Duration))
            .strict(|[x], arena| Ok(to_duration(plain(x, arena))))
            .about("The duration that text spells (`12ms`, `1h30m`, `01:30:00`, `PT90M`), or null. A bare number is seconds.")
            .example(r#"duration("12ms")"#, "0.012")
            .example(r#"duration("1h30m") == 90m"#, "true"),
        Function::checked("parse_time(s, format)", |call| formatted(call, Text, Time))
            .kernel_from(|_, environment| Ok(parse_time_kernel(environment.timezone().clone())))
            .about("The time in `s`, read by a strftime format; null if it does not match. Without an offset it is local.")
            .example(r#"parse_time("02.03.2024", "%d.%m.%Y")"#, r#""2024-03-02T00:00:00Z""#),
        Function::checked("format_time(t, format)", |call| formatted(call, Time, Text))
            .kernel_from(|_, environment| Ok(format_time_kernel(environment.timezone().clone())))
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about("The local time, written by a strftime format.")
            .example(r#"format_time(time("2024-03-02T09:05:00Z"), "%a %H:%M")"#, r#""Sat 09:05""#),
        Function::checked("from_unix(seconds)", |call| converts(call, &[Int, Float], Time))
            .strict(|[seconds], _| Ok(from_unix(seconds)))
            .about("The time that many seconds after 1970-01-01T00:00:00Z; null past the year 9999.")
            .example("from_unix(86400)", r#""1970-01-02T00:00:00Z""#),
        Function::new("unix(t)", [Time], Int)
            .strict(|[t], _| Ok(Value::int(t.as_int().div_euclid(SECOND))))
            .about("Whole seconds since 1970-01-01T00:00:00Z.")
            .example(r#"unix(time("1970-01-02"))"#, "86400"),
        Function::new("seconds(duration)", [Duration], Float)
            .implemented_as(Form::Prelude)
            .about("A duration as a float of seconds.")
            .example("seconds(1.5m)", "90.0"),
        Function::new("parse_json(s)", [Text], Json)
            .strict(|[s], arena| Ok(parse_json(s.as_str(), arena)))
            .about("The JSON value in `s`, which `.key` and `[i]` reach into; null if it is not valid JSON.")
            .example(r#"int(parse_json('{"a": [1, 2]}').a[1])"#, "2"),
    ]
}

fn converts(call: &Call<'_>, from: &[Type], to: Type) -> Resolution {
    if call.one_of(0, from).is_ok() {
        return call.taking(&[call.one_of(0, from)?], to);
    }
    let instead = match (call.ty(0), &to) {
        (Date | Time, Int | Float) => "; use `unix(...)`",
        (Duration, Int | Float) => "; use `seconds(...)`",
        (Int | Float, Date | Time) => "; use `from_unix(...)`, or `parse_time(text(...), format)`",
        (Text | Json, Time) => "; convert it with `int(...)` or `float(...)` first",
        _ => "",
    };
    Err(call.wrong(0, format!("cannot convert {}{instead}", call.ty(0))))
}

fn formatted(call: &Call<'_>, from: Type, to: Type) -> Resolution {
    // Writing a time tries every directive, which reading would not.
    call.validate(1, |format| write_time(Timestamp::UNIX_EPOCH, &TimeZone::UTC, format, &mut String::new()))?;
    let signature = call.taking(&[from, Text], to)?;
    match call.arguments.get(1).and_then(Argument::constant_text) {
        Some(format) if !format.contains('%') => {
            Err(call.wrong(1, "needs a strftime format, such as \"%Y-%m-%d %H:%M:%S\""))
        }
        _ => Ok(signature),
    }
}

/// A JSON string or number as text, and a JSON boolean as a bool, so that they convert as those do.
#[inline]
fn plain<'a>(value: Value<'a>, arena: &'a Arena) -> Value<'a> {
    match value.view() {
        View::Json(raw @ ("true" | "false")) => Value::bool(raw == "true"),
        View::Json(raw) => json::convert(raw, &Text, arena),
        _ => value,
    }
}

/// The whole part of `number`, if it fits.
#[inline]
pub fn whole(number: f64) -> Option<i64> {
    (i64::MIN as f64..-(i64::MIN as f64)).contains(&number).then_some(number as i64)
}

#[inline]
fn to_int(value: Value<'_>) -> Outcome<'static> {
    Ok(match value.view() {
        View::Bool(_) | View::Int(_) => Value::int(value.as_int()),
        View::Float(number) => Value::int(whole(number).ok_or_else(Fault::overflow)?),
        View::Text(text) => read_int(text.trim_ascii()).map_or(Value::NULL, Value::int),
        _ => Value::NULL,
    })
}

#[inline]
fn read_int(text: &str) -> Option<i64> {
    text::parse_int(text).or_else(|| {
        let number = text::parse_float(text)?;
        // A float would round digits that an int holds exactly.
        match text.split('.').next().filter(|digits| digits.len() > 1 && !text.contains(['e', 'E'])) {
            Some(digits) => text::parse_int(digits),
            None => whole(number),
        }
    })
}

#[inline]
fn to_float(value: Value<'_>) -> Value<'static> {
    match value.view() {
        View::Bool(_) | View::Int(_) => Value::float(value.as_int() as f64),
        View::Float(number) => Value::float(number),
        View::Text(text) => text::parse_float(text.trim_ascii()).map_or(Value::NULL, Value::float),
        _ => Value::NULL,
    }
}

/// Appends the text of a value that is not null.
pub fn append_text(value: Value<'_>, arena: &Arena, out: &mut Vec<u8>) {
    match value.view() {
        View::Json(raw) if raw.starts_with('"') => text::write_value(json::convert(raw, &Text, arena), out),
        _ => text::write_value(value, out),
    }
}

/// What [`append_text`] wrote, as a value.
pub fn finish_text<'a>(written: &[u8], arena: &'a Arena) -> Value<'a> {
    Value::text(arena.alloc_str(&String::from_utf8_lossy(written)))
}

fn text_kernel() -> Kernel {
    let mut written = Vec::new();
    Kernel::strict(move |[x], arena| {
        if x.kind() == Kind::Text {
            return Ok(x);
        }
        written.clear();
        append_text(x, arena, &mut written);
        Ok(finish_text(&written, arena))
    })
}

fn date_kernel(zone: TimeZone) -> Kernel {
    let mut clock = Clock::new(&zone);
    Kernel::strict(move |[x], arena| {
        let day = match plain(x, arena).view() {
            View::Date(day) => Some(day),
            View::Time(instant) => Some(clock.day(instant)),
            View::Text(text) => text::parse_date(text.trim_ascii())
                .or_else(|| text::parse_time(text.trim_ascii(), &zone).map(|instant| clock.day(instant))),
            _ => None,
        };
        Ok(day.map_or(Value::NULL, Value::date))
    })
}

fn time_kernel(zone: TimeZone) -> Kernel {
    let mut clock = Clock::new(&zone);
    Kernel::strict(move |[x], arena| {
        let instant = match plain(x, arena).view() {
            View::Date(day) => Some(clock.midnight(day)),
            View::Time(instant) => Some(instant),
            View::Text(text) => text::parse_time(text.trim_ascii(), &zone),
            _ => None,
        };
        Ok(instant.map_or(Value::NULL, Value::time))
    })
}

/// A number of seconds in microseconds.
fn microseconds(seconds: Value<'_>) -> Option<i64> {
    match seconds.view() {
        View::Int(seconds) => seconds.checked_mul(SECOND),
        View::Float(seconds) => whole((seconds * SECOND as f64).round()),
        _ => None,
    }
}

fn to_duration(value: Value<'_>) -> Value<'static> {
    let micros = match value.view() {
        View::Duration(micros) => Some(micros),
        View::Text(text) => read_duration(text.trim_ascii()),
        _ => microseconds(value),
    };
    micros.map_or(Value::NULL, Value::duration)
}

fn read_duration(text: &str) -> Option<i64> {
    if let Some(seconds) = text::parse_float(text) {
        return microseconds(Value::float(seconds));
    }
    if let Ok(duration) = text.parse::<SignedDuration>() {
        return i64::try_from(duration.as_micros()).ok();
    }
    // jiff gives days and weeks no fixed length, and so no fraction. Here a day is 24 hours.
    let in_hours = |unit: char, hours: f64| Some(text::parse_float(text.strip_suffix(unit)?)? * hours);
    if let Some(hours) = in_hours('d', 24.0).or_else(|| in_hours('w', 7.0 * 24.0)) {
        return microseconds(Value::float(hours * 3600.0));
    }
    let duration = text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    i64::try_from(duration.as_micros()).ok()
}

fn from_unix(seconds: Value<'_>) -> Value<'static> {
    microseconds(seconds).filter(|micros| Timestamp::from_microsecond(*micros).is_ok()).map_or(Value::NULL, Value::time)
}

fn parse_json<'a>(text: &'a str, arena: &'a Arena) -> Value<'a> {
    if json::validate(text) { json::convert(text, &Json, arena) } else { Value::NULL }
}

fn parse_time_kernel(zone: TimeZone) -> Kernel {
    Kernel::strict(move |[s, format], _| {
        Ok(read_time(s.as_str(), format.as_str(), &zone).map_or(Value::NULL, Value::time))
    })
}

fn read_time(text: &str, format: &str, zone: &TimeZone) -> Option<i64> {
    let mut parts = BrokenDownTime::parse(format, text).ok()?;
    if parts.timestamp().is_none() && parts.to_date().is_err() && parts.day().is_none() {
        // A format such as `%Y-%m` means the start of what it names.
        parts.set_month(parts.month().or(Some(1))).ok()?;
        parts.set_day(Some(1)).ok()?;
    }
    let timestamp = if parts.timestamp().is_some() || parts.offset().is_some() {
        parts.to_timestamp()
    } else if parts.iana_time_zone().is_some() {
        parts.to_zoned_datetime().map(|zoned| zoned.timestamp())
    } else {
        zone.to_timestamp(parts.to_datetime().ok()?)
    };
    timestamp.ok().map(Timestamp::as_microsecond)
}

fn format_time_kernel(zone: TimeZone) -> Kernel {
    let mut written = String::new();
    Kernel::strict(move |[t, format], arena| {
        let Ok(timestamp) = Timestamp::from_microsecond(t.as_int()) else { return Ok(Value::NULL) };
        written.clear();
        write_time(timestamp, &zone, format.as_str(), &mut written)?;
        Ok(Value::text(arena.alloc_str(&written)))
    })
}

fn write_time(timestamp: Timestamp, zone: &TimeZone, format: &str, out: &mut String) -> Result<(), Fault> {
    let parts = BrokenDownTime::from(&timestamp.to_zoned_datetime(zone.clone()));
    parts.format(format, out).map_err(|error| Fault::new(format!("invalid time format {format:?}: {error}")))
}
