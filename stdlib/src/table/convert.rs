//! From one type to another.

use super::number::{may_exceed_ints, whole};
use crate::clock::Clock;
use crate::digit_format::DigitFormat;
use crate::kernel::CallResult;
use crate::pairs;
use crate::signature::{Call, Resolution};
use crate::text_builder::TextBuilder;
use crate::text_limit::TextLimit;
use crate::word_columns::floats_to_ints;
use crate::{Argument, Environment, Fault, Form, Function, Kernel, format_time};
use jiff::tz::TimeZone;
use mrql_values::Type::{self, Bool, Date, Duration, Float, Int, Json, Text, Time};
use mrql_values::text::calendar::{DAY, SECOND, civil};
use mrql_values::text::strftime::Fields;
use mrql_values::text::zone::Abbreviation;
use mrql_values::text::{duration, shortened};
use mrql_values::warnings;
use mrql_values::{Arena, Decimal, Kind, Value, View, json, text};

const SHOWN_CHARACTERS: usize = 60;
/// The units of `from_unix`, and how many of each make a second.
const UNIX_UNITS: [(&str, i64); 4] = [
    ("s", 1),
    ("ms", 1_000),
    ("us", 1_000_000),
    ("ns", 1_000_000_000),
];

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("try(e)", |call| call.returning(call.ty(0).clone()))
            .strict(|[e], _| Ok(e))
            .about("`e`, in which a conversion that fails, or a key that the input lacks, is null. Elsewhere these are errors, unless they stand directly under `??` or `is null`.")
            .example(r#"try(int("n/a") + 1)"#, "null"),
        Function::checked("int(x)", |call| converts(call, &[Int, Float, Bool, Text, Json], Int))
            .kernel_from(|_, environment| Ok(conversion(environment, |[x], arena| Ok(to_int(plain(x, arena))))))
            .shortcut(|rows, arena| floats_to_ints(rows, arena, f64::trunc))
            .converts_if(|arguments| is_parsed(arguments) || may_exceed_ints(arguments))
            .about("`x` as an int, without its fraction.")
            .example(r#"int("42")"#, "42")
            .example("int(-3.9)", "-3"),
        Function::checked("float(x)", |call| converts(call, &[Int, Float, Bool, Text, Json], Float))
            .kernel_from(|_, environment| Ok(conversion(environment, |[x], arena| Ok(to_float(plain(x, arena))))))
            .converts_if(is_parsed)
            .about("`x` as a float.")
            .example(r#"float("1.5e3")"#, "1500.0"),
        Function::checked("text(x)", |call| call.returning(Text))
            .kernel_from(|_, _| Ok(text_kernel()))
            .about("`x` as output shows it. A JSON string loses its quotes.")
            .example("text(12)", r#""12""#)
            .example(r#"text(parse_json('"a"'))"#, r#""a""#),
        Function::checked("date(x)", |call| converts(call, &[Date, Time, Text, Json], Date))
            .kernel_from(|_, environment| Ok(date_kernel(environment)))
            .ignoring_nanos()
            .converts_if(is_parsed)
            .about("The local date of a time, or the date that text spells. Text that can be read two ways does not convert.")
            .example(r#"date("2 Mar 2024")"#, r#""2024-03-02""#),
        Function::checked("time(x)", |call| converts(call, &[Date, Time, Text, Json], Time))
            .kernel_from(|_, environment| Ok(time_kernel(environment)))
            .warns_if(is_parsed)
            .converts_if(is_parsed)
            .about("The local midnight of a date, or the time that text spells.")
            .example(r#"time("2015-05-17T12:05:03+02:00")"#, r#""2015-05-17T10:05:03Z""#),
        Function::checked("duration(x)", |call| converts(call, &[Duration, Int, Float, Text, Json], Duration))
            .kernel_from(|_, environment| Ok(conversion(environment, |[x], arena| Ok(to_duration(plain(x, arena))))))
            .converts_if(|arguments| !arguments[0].ty.is_duration())
            .about("The duration that text spells (`12ms`, `1h30m`, `01:30:00`, `PT90M`). A bare number is seconds.")
            .example(r#"duration("12ms")"#, "0.012")
            .example(r#"duration("1h30m") == 90m"#, "true"),
        Function::checked("parse_time(s, format)", |call| formatted(call, Text, Time))
            .kernel_from(|arguments, environment| Ok(parse_time_kernel(arguments[1].constant_text(), environment)))
            .warns_if(is_parsed)
            .converts_if(is_parsed)
            .about("The time in `s`, read by a strftime format. Without an offset it is local.")
            .example(r#"parse_time("02.03.2024", "%d.%m.%Y")"#, r#""2024-03-02T00:00:00Z""#),
        Function::checked("format_time(t, format)", |call| formatted(call, Time, Text))
            .kernel_from(|arguments, environment| Ok(format_time::kernel(arguments[1].constant_text(), environment.timezone().clone())))
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about("The local time, written by a strftime format.")
            .example(r#"format_time(time("2024-03-02T09:05:00Z"), "%a %H:%M")"#, r#""Sat 09:05""#),
        Function::checked("from_unix(x[, unit])", check_from_unix)
            .kernel_from(|arguments, environment| Ok(from_unix_kernel(arguments, environment)))
            .converts_if(|_| true)
            .about(r#"The time `x` units after 1970-01-01T00:00:00Z, up to the year 9999. The unit is `"s"` (the default), `"ms"`, `"us"` or `"ns"`."#)
            .example("from_unix(86400)", r#""1970-01-02T00:00:00Z""#)
            .example(r#"from_unix(1500, "ms")"#, r#""1970-01-01T00:00:01.5Z""#),
        Function::new("unix(t)", [Time], Int)
            .ignoring_nanos()
            .strict(|[t], _| Ok(Value::int(t.micros().div_euclid(SECOND))))
            .about("Whole seconds since 1970-01-01T00:00:00Z.")
            .example(r#"unix(time("1970-01-02"))"#, "86400"),
        Function::new("seconds(duration)", [Duration], Float)
            .implemented_as(Form::Prelude)
            .about("A duration as a float of seconds.")
            .example("seconds(1.5m)", "90.0"),
        Function::new("parse_json(s)", [Text], Json)
            .kernel_from(|_, environment| Ok(parse_json_kernel(environment)))
            .converts_if(is_parsed)
            .about("The JSON value in `s`, which `.key` and `[i]` reach into.")
            .example(r#"int(parse_json('{"a": [1, 2]}').a[1])"#, "2"),
        Function::new("parse_logfmt(s)", [Text], Json)
            .kernel_from(|_, _| {
                let mut object = TextBuilder::default();
                Ok(Kernel::strict(move |[s], arena| {
                    pairs::write_object(s.as_str(), &mut object);
                    Ok(Value::json(object.finish(arena)))
                }))
            })
            .about("The `key=value` pairs anywhere in `s`, as a JSON object. Without quotes, numbers and booleans are such.")
            .example(r#"to_json(parse_logfmt('slow (pool="main db", ms=250) id=007'))"#, r#""{\"pool\":\"main db\",\"ms\":250,\"id\":\"007\"}""#),
        Function::checked("to_json(x)", |call| call.returning(Text))
            .kernel_from(|_, environment| Ok(to_json_kernel(environment.text_limit)))
            .about("The text of `x` in JSON, as output writes it. Times are in UTC.")
            .example(r#"to_json(["a", null])"#, r#""[\"a\",null]""#)
            .example("to_json(90s)", r#""90""#),
    ]
}

fn converts(call: &Call<'_>, from: &[Type], to: Type) -> Resolution {
    if call.one_of(0, from).is_ok() {
        let keeps_nanos = call.ty(0).kind().has_nanos();
        return call.taking(&[call.one_of(0, from)?], to.with_nanos_if(keeps_nanos));
    }
    let instead = match (call.ty(0), &to) {
        (from, Int | Float) if from.is_moment() => "; use `unix(...)`",
        (from, Int | Float) if from.is_duration() => "; use `seconds(...)`",
        (from, Date | Time) if from.is_number() => {
            "; use `from_unix(...)`, or `parse_time(text(...), format)`"
        }
        (Text | Json, Time) => "; convert it with `int(...)` or `float(...)` first",
        _ => "",
    };
    Err(call.wrong(0, format!("cannot convert {}{instead}", call.ty(0))))
}

fn check_from_unix(call: &Call<'_>) -> Resolution {
    let number = converts(call, &[Int, Float], Time)?
        .parameters
        .swap_remove(0);
    if let Some(unit) = call.arguments.get(1) {
        let wrong = || call.wrong(1, r#"needs a constant here: "s", "ms", "us" or "ns""#);
        unit.constant_text()
            .and_then(per_second)
            .ok_or_else(wrong)?;
    }
    let counts_nanos =
        number == Int && call.arguments.get(1).and_then(Argument::constant_text) == Some("ns");
    call.taking(&[number], Time.with_nanos_if(counts_nanos))
}

fn is_parsed(arguments: &[Argument]) -> bool {
    matches!(arguments[0].ty.kind(), Kind::Text | Kind::Json)
}

/// The kernel of `convert`, which gives null for a first argument that does not convert.
fn conversion<const N: usize>(
    environment: &Environment,
    convert: impl for<'a> FnMut([Value<'a>; N], &'a Arena) -> CallResult<'a> + Send + 'static,
) -> Kernel {
    advised_conversion(environment, |_| None, convert)
}

/// What to do about a text that does not convert, if there is something better than to make it null.
type Advisor = fn(&str) -> Option<String>;

fn advised_conversion<const N: usize>(
    environment: &Environment,
    advisor: Advisor,
    mut convert: impl for<'a> FnMut([Value<'a>; N], &'a Arena) -> CallResult<'a> + Send + 'static,
) -> Kernel {
    let (is_trying, kind) = (environment.is_trying, environment.returns.kind());
    Kernel::strict(
        move |arguments: [Value<'_>; N], arena| match convert(arguments, arena)? {
            converted if converted.is_null() => failed(arguments[0], is_trying, advisor, arena),
            converted => in_unit(converted, kind),
        },
    )
}

/// The result for a `value` that does not convert. Blank text is a missing value, so it is null.
#[cold]
pub(super) fn failed(
    value: Value<'_>,
    is_trying: bool,
    advisor: Advisor,
    arena: &Arena,
) -> CallResult<'static> {
    let value = match value.view() {
        _ if is_trying => return Ok(Value::NULL),
        View::Json(raw) if raw.starts_with('"') => plain(value, arena),
        _ => value,
    };
    match value.view() {
        View::Text(text) if text.trim().is_empty() => Ok(Value::NULL),
        View::Text(text) => Err(unconverted(value, advisor(text))),
        _ => Err(unconverted(value, None)),
    }
}

fn suggest_zone(time: &str) -> Option<String> {
    let is_ambiguous = |word: &&str| {
        Abbreviation::new(word.as_bytes())
            .is_some_and(|name| name.is_well_known() && name.usual_offset().is_none())
    };
    let name = time
        .split(|c: char| !c.is_alphabetic())
        .find(is_ambiguous)?;
    Some(format!(
        "{name} is the name of several zones, so say which with `--timezone`"
    ))
}

/// The start of `value`, for a message.
pub(super) fn shown(value: Value<'_>) -> String {
    shortened(&text::to_string(value), SHOWN_CHARACTERS)
}

pub(super) fn unconverted(value: Value<'_>, advice: Option<String>) -> Fault {
    let shown = shown(value);
    let lenient = "to make such values null, put `try(...)` around the call";
    Fault::new(format!("cannot convert \"{shown}\"")).with_advice(advice.unwrap_or(lenient.into()))
}

fn formatted(call: &Call<'_>, from: Type, to: Type) -> Resolution {
    call.validate(1, format_time::check_format)?;
    let signature = call.taking(&[from, Text], to)?;
    match call.arguments.get(1).and_then(Argument::constant_text) {
        Some(format) if !format.contains('%') => {
            Err(call.wrong(1, "needs a strftime format, such as \"%Y-%m-%d %H:%M:%S\""))
        }
        _ => Ok(signature),
    }
}

/// The time or duration `value` in the unit of `kind`.
#[inline]
pub(super) fn in_unit(value: Value<'_>, kind: Kind) -> CallResult<'_> {
    value
        .in_unit_of(kind)
        .ok_or_else(|| match kind.has_nanos() {
            true => Fault::beyond_nanos(&shown(value)),
            false => Fault::has_nanos(&shown(value)),
        })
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

#[inline]
fn to_int(value: Value<'_>) -> Value<'static> {
    match value.view() {
        View::Bool(_) | View::Int(_) => Value::int(value.as_int()),
        View::Float(number) => whole(number).map_or(Value::NULL, Value::int),
        View::Decimal(number) => number.whole_part().map_or(Value::NULL, Value::int),
        View::Text(text) => read_int(text.trim_ascii()).map_or(Value::NULL, Value::int),
        _ => Value::NULL,
    }
}

#[inline]
fn read_int(text: &str) -> Option<i64> {
    text::parse_int(text).or_else(|| {
        let number = text::parse_float(text)?;
        // A float would round digits that an int holds exactly.
        match text
            .split('.')
            .next()
            .filter(|digits| digits.len() > 1 && !text.contains(['e', 'E']))
        {
            Some(digits) => text::parse_int(digits),
            None => whole(number),
        }
    })
}

#[inline]
fn to_float(value: Value<'_>) -> Value<'static> {
    match value.view() {
        View::Bool(_) | View::Int(_) => Value::float(value.as_int() as f64),
        View::Float(_) | View::Decimal(_) => Value::float(value.to_float()),
        View::Text(text) => text::number::parse_float_or_infinity(text.trim_ascii())
            .map_or(Value::NULL, Value::float),
        _ => Value::NULL,
    }
}

fn text_kernel() -> Kernel {
    let mut written = TextBuilder::default();
    Kernel::strict(move |[x], arena| {
        if x.kind() == Kind::Text {
            return Ok(x);
        }
        written.clear();
        written.push(x, arena);
        Ok(Value::text(written.finish(arena)))
    })
}

fn to_json_kernel(limit: TextLimit) -> Kernel {
    let mut written = TextBuilder::default();
    Kernel::strict(move |[x], arena| {
        // A small list may hold one long text many times, so it is measured before it is written.
        limit.allow(text_bytes(x), arena)?;
        written.clear();
        written.push_json(x);
        limit.allow(written.bytes(), arena)?;
        Ok(Value::text(written.finish(arena)))
    })
}

/// The bytes of all the text in `value`, at any depth.
fn text_bytes(value: Value<'_>) -> usize {
    value.as_str().len()
        + value
            .as_list()
            .iter()
            .copied()
            .map(text_bytes)
            .sum::<usize>()
}

fn date_kernel(environment: &Environment) -> Kernel {
    let (zone, mut clock) = (
        environment.timezone().clone(),
        Clock::new(environment.timezone()),
    );
    let mut column_clock = clock.clone();
    advised_conversion(environment, suggest_zone, move |[x], arena| {
        let day = match plain(x, arena).view() {
            View::Date(day) => Some(day),
            View::Time(instant) => Some(clock.day(instant)),
            View::NanoTime(_) => Some(clock.day(x.micros())),
            View::Text(text) => text::moment::iso_date(text.as_bytes())
                .or_else(|| text::parse_date(text.trim_ascii()))
                // Both readings of a repeated hour are on one day, so there is nothing to warn of.
                .or_else(|| {
                    warnings::collect(|| text::parse_time(text.trim_ascii(), &zone))
                        .0
                        .map(|it| clock.day(it.micros()))
                }),
            _ => None,
        };
        Ok(day.map_or(Value::NULL, Value::date))
    })
    .with_shortcut(move |rows, arena| column_clock.map_days(rows, Kind::Date, arena, |day, _| day))
}

fn time_kernel(environment: &Environment) -> Kernel {
    let (zone, mut clock) = (
        environment.timezone().clone(),
        Clock::new(environment.timezone()),
    );
    advised_conversion(environment, suggest_zone, move |[x], arena| {
        let time = match plain(x, arena).view() {
            View::Date(day) => Some(Value::time(clock.midnight(day))),
            View::Time(_) | View::NanoTime(_) => Some(x),
            View::Text(text) => text::parse_time(text.trim_ascii(), &zone),
            _ => None,
        };
        Ok(time.unwrap_or_default())
    })
}

/// The duration of `count` units, of which so many make a second.
#[inline]
fn counted(count: Value<'_>, per_second: i64) -> Option<Value<'static>> {
    let roughly = || {
        duration::roughly(
            count.to_float() / (per_second / SECOND).max(1) as f64,
            (SECOND / per_second).max(1),
        )
    };
    match count.view() {
        View::Int(count) if per_second <= SECOND => {
            count.checked_mul(SECOND / per_second).map(Value::duration)
        }
        View::Int(nanos) => duration::of_nanos(nanos.into()),
        View::Decimal(count) => {
            Decimal::checked(count.units, count.places + per_second.ilog10() as u8)
                .and_then(|seconds| duration::exactly(seconds, SECOND))
                .or_else(roughly)
        }
        View::Float(_) => roughly(),
        _ => None,
    }
}

fn to_duration(value: Value<'_>) -> Value<'_> {
    let duration = match value.view() {
        View::Duration(_) | View::NanoDuration(_) => Some(value),
        View::Text(text) => duration::parse(text.trim_ascii()),
        _ => counted(value, 1),
    };
    duration.unwrap_or_default()
}

fn per_second(unit: &str) -> Option<i64> {
    UNIX_UNITS
        .into_iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, count)| count)
}

/// The instant `number` units after 1970, if its year has at most four digits.
#[inline]
fn from_unix(number: Value<'_>, per_second: i64) -> Option<Value<'static>> {
    /// From the start of the year -9999 to the end of the year 9999 in the last zone to reach it.
    const INSTANTS: std::ops::Range<i64> = -4_371_587 * DAY..2_932_897 * DAY + DAY / 2;
    let since = counted(number, per_second).filter(|it| INSTANTS.contains(&it.micros()))?;
    Value::with_nanos(Kind::Time, since.micros(), since.extra_nanos())
}

fn from_unix_kernel(arguments: &[Argument], environment: &Environment) -> Kernel {
    let unit = arguments
        .get(1)
        .and_then(Argument::constant_text)
        .and_then(per_second)
        .unwrap_or(1);
    let (is_trying, kind) = (environment.is_trying, environment.returns.kind());
    let convert = move |number: Value<'_>| match from_unix(number, unit) {
        None if !is_trying => Err(unconverted(number, suggest_unit(number))),
        time => in_unit(time.unwrap_or_default(), kind),
    };
    match arguments.len() {
        1 => Kernel::strict(move |[number], _| convert(number)),
        _ => Kernel::strict(move |[number, _], _| convert(number)),
    }
}

/// Names the coarsest unit in which `number` is a time.
fn suggest_unit(number: Value<'_>) -> Option<String> {
    UNIX_UNITS.into_iter().find_map(|(name, per_second)| {
        let year = civil(from_unix(number, per_second)?.micros().div_euclid(DAY)).0;
        Some(format!(
            "with the unit \"{name}\", as in `from_unix(x, \"{name}\")`, that is a time in {year}"
        ))
    })
}

/// JSON's own `null` converts, and is null.
fn parse_json_kernel(environment: &Environment) -> Kernel {
    let is_trying = environment.is_trying;
    Kernel::strict(move |[s], arena| {
        if json::validate(s.as_str()) {
            return Ok(json::convert(s.as_str(), &Json, arena));
        }
        failed(s, is_trying, |_| None, arena)
    })
}

fn parse_time_kernel(constant: Option<&str>, environment: &Environment) -> Kernel {
    let zone = environment.timezone().clone();
    let digits = constant.and_then(DigitFormat::new);
    advised_conversion(environment, suggest_zone, move |[s, format], _| {
        let time = match digits.as_ref().and_then(|digits| digits.read(s.as_str())) {
            Some(moment) => moment.time(&zone),
            None => read_time(s.as_str(), format.as_str(), &zone),
        };
        Ok(time.unwrap_or_default())
    })
}

fn read_time(text: &str, format: &str, zone: &TimeZone) -> Option<Value<'static>> {
    let mut fields = Fields::parse(format, text)?;
    let parts = &mut fields.parts;
    if parts.timestamp().is_none() && parts.to_date().is_err() && parts.day().is_none() {
        // A format such as `%Y-%m` means the start of what it names.
        parts.set_month(parts.month().or(Some(1))).ok()?;
        parts.set_day(Some(1)).ok()?;
    }
    match fields
        .parts
        .iana_time_zone()
        .filter(|_| fields.parts.offset().is_none())
    {
        Some(name) => fields.moment()?.time(&TimeZone::get(name).ok()?),
        None => fields.moment()?.time(zone),
    }
}
