//! Parts of times, on the local clock.

use super::decimal::value_of;
use crate::clock::{Clock, FIRST_MONDAY, HOUR, MINUTE};
use crate::signature::{Call, Resolution};
use crate::word_columns::map_floats;
use crate::{Argument, Environment, Fault, Function, Kernel};
use mrql_values::Type::{self, Date, Duration, Float, Int, NanoDuration, NanoTime, Text, Time};
use mrql_values::text::calendar::{DAY, SECOND, civil, days};
use mrql_values::{Array, Decimal, Kind, Value};

pub fn functions() -> Vec<Function> {
    vec![
        part("year(t)", |day, _| civil(day).0)
            .about("The year of a date or a time.")
            .example(r#"year(date("2024-03-02"))"#, "2024"),
        part("month(t)", |day, _| civil(day).1.into())
            .about("The month, from 1 to 12.")
            .example(r#"month(date("2024-03-02"))"#, "3"),
        part("week(t)", |day, _| iso_week(day))
            .about("The ISO 8601 week, from 1 to 53. It starts on a Monday, and belongs to the year of its Thursday.")
            .example(r#"week(date("2024-03-02"))"#, "9")
            .example(r#"week(date("2024-12-30"))"#, "1"),
        part("day(t)", |day, _| civil(day).2.into())
            .about("The day of the month, from 1.")
            .example(r#"day(date("2024-03-02"))"#, "2"),
        part("hour(t)", |_, micros| micros / HOUR)
            .about("The hour, from 0 to 23.")
            .example(r#"hour(time("2024-03-02T09:05:00Z"))"#, "9"),
        part("minute(t)", |_, micros| micros % HOUR / MINUTE)
            .about("The minute, from 0 to 59.")
            .example(r#"minute(time("2024-03-02T09:05:00Z"))"#, "5"),
        part("second(t)", |_, micros| micros % MINUTE / SECOND)
            .about("The whole second, from 0 to 59.")
            .example(r#"second(time("2024-03-02T09:05:07.9Z"))"#, "7"),
        part("weekday(t)", |day, _| days_since_monday(day) + 1)
            .about("The day of the week: Monday is 1 and Sunday is 7.")
            .example(r#"weekday(date("2024-03-02"))"#, "6"),
        Function::checked("start_of(t, unit)", check_start_of)
            .ignoring_nanos()
            .kernel_from(start_of_kernel)
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about(r#"The start of the `"day"`, `"week"` (a Monday), `"month"`, `"quarter"` or `"year"`. It keeps the type."#)
            .example(r#"start_of(date("2024-03-02"), "week")"#, r#""2024-02-26""#)
            .example(r#"start_of(time("2024-03-02T09:05:00Z"), "month")"#, r#""2024-03-01T00:00:00Z""#),
        moving("add_days(t, n)", |day, days| day.checked_add(days))
            .about("The date or the time `n` days later, as `t + n * 1d` is. A time keeps its local time of day.")
            .example(r#"add_days(date("2024-02-28"), 2)"#, r#""2024-03-01""#),
        moving("add_months(t, n)", months_later)
            .about("The date or the time `n` months later, or on the last day of that month if it is shorter.")
            .example(r#"add_months(date("2024-01-31"), 1)"#, r#""2024-02-29""#),
        Function::new("now()", [], Time)
            .kernel_from(|_, environment| {
                let now = environment.now();
                let kernel = Kernel::strict(move |[], _| Ok(Value::time(now)));
                Ok(kernel.with_shortcut(move |rows, arena| Some(Array::repeat(Value::time(now), rows.rows(), arena))))
            })
            .unfoldable()
            .about("The time at which the run started; the same in every row.")
            .example("now() == now()", "true"),
        Function::checked("bin(x, width)", check_bin)
            .ignoring_nanos()
            .kernel_from(bin_kernel)
            .fails_if(|arguments| arguments[0].ty == Int || arguments[0].ty.is_duration())
            .about("A number, duration, date or time floored to a multiple of `width`. Times are floored on the local clock, counted from a Monday's midnight. It keeps the type.")
            .example("bin(-7, 5)", "-10")
            .example(r#"bin(time("2024-03-02T09:07:00Z"), 5m)"#, r#""2024-03-02T09:05:00Z""#)
            .example(r#"bin(date("2024-03-02"), 1w)"#, r#""2024-02-26""#),
    ]
}

/// A function that picks a number from the local day since 1970 and the microseconds into it.
fn part(
    signature: &'static str,
    pick: impl Fn(i64, i64) -> i64 + Copy + Send + Sync + 'static,
) -> Function {
    let check = |call: &Call<'_>| call.taking(&[call.one_of(0, &[Date, Time])?], Int);
    Function::checked(signature, check)
        .ignoring_nanos()
        .kernel_from(move |_, environment| {
            let mut clock = Clock::new(environment.timezone());
            let mut column_clock = clock.clone();
            let kernel = Kernel::strict(move |[t], _| {
                if t.kind() == Kind::Date {
                    return Ok(Value::int(pick(t.as_int(), 0)));
                }
                let local = clock.local(t.micros());
                Ok(Value::int(pick(
                    local.div_euclid(DAY),
                    local.rem_euclid(DAY),
                )))
            });
            Ok(kernel.with_shortcut(move |rows, arena| {
                column_clock.map_days(rows, Kind::Int, arena, pick)
            }))
        })
}

/// A function that moves a date, or the local day of a time, to what `later` makes of that day and a count.
fn moving(signature: &'static str, later: fn(i64, i64) -> Option<i64>) -> Function {
    let check = |call: &Call<'_>| {
        let ty = call.one_of(0, &[Date, Time])?;
        call.taking(&[ty.clone(), Int], ty)
    };
    let later = move |day, count| {
        let moved = later(day, count).filter(|day| day.abs() < i64::MAX / DAY - 2);
        moved.ok_or_else(Fault::overflow)
    };
    Function::checked(signature, check)
        .fails_if(|_| true)
        .kernel_from(move |_, environment| {
            // One for each end, since a clock is quick only near the last time that it was asked for.
            let mut start = Clock::new(environment.timezone());
            let mut end = Clock::new(environment.timezone());
            Ok(Kernel::strict(move |[t, count], _| {
                match (t.kind(), count.as_int()) {
                    (_, 0) => Ok(t),
                    (Kind::Date, count) => Ok(Value::date(later(t.as_int(), count)?)),
                    (_, count) => {
                        let local = start.local(t.micros());
                        let day = later(local.div_euclid(DAY), count)?;
                        let moved = end.showing(day * DAY + local.rem_euclid(DAY));
                        t.with_micros(moved)
                            .ok_or_else(|| Fault::beyond_nanos("the result"))
                    }
                }
            }))
        })
}

fn months_later(day: i64, count: i64) -> Option<i64> {
    let (year, month, day) = civil(day);
    let months = year * 12 + i64::from(month - 1) + i64::from(i32::try_from(count).ok()?);
    let month = months.rem_euclid(12) as u32 + 1;
    (1..=day)
        .rev()
        .find_map(|day| days(months.div_euclid(12), month, day))
}

#[inline(always)]
fn days_since_monday(day: i64) -> i64 {
    (day - FIRST_MONDAY / DAY).rem_euclid(7)
}

#[inline(always)]
fn iso_week(day: i64) -> i64 {
    let thursday = day - days_since_monday(day) + 3;
    let new_year = days(civil(thursday).0, 1, 1).expect("every year has a first day");
    (thursday - new_year) / 7 + 1
}

fn check_start_of(call: &Call<'_>) -> Resolution {
    call.validate(1, Unit::named)?;
    let ty = call.one_of(0, &[Date, Time])?;
    call.taking(&[ty.clone(), Text], if ty == Date { Date } else { Time })
}

/// A stretch of the calendar.
#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Months(u32),
}

impl Unit {
    fn named(name: &str) -> Result<Self, Fault> {
        Ok(match name {
            "day" => Self::Day,
            "week" => Self::Week,
            "month" => Self::Months(1),
            "quarter" => Self::Months(3),
            "year" => Self::Months(12),
            _ => {
                let units = r#"use "day", "week", "month", "quarter" or "year", or `bin(t, 1h)` for less than a day"#;
                return Err(Fault::new(format!("unknown unit {name:?}; {units}")));
            }
        })
    }

    /// The first day of the one that holds `day`.
    #[inline(always)]
    fn first_day(self, day: i64) -> Option<i64> {
        match self {
            Self::Day => Some(day),
            Self::Week => Some(day - days_since_monday(day)),
            Self::Months(1) => Some(day + 1 - i64::from(civil(day).2)),
            Self::Months(count) => {
                let (year, month, _) = civil(day);
                days(year, month - (month - 1) % count, 1)
            }
        }
    }

    /// The start of the one that holds the date or time `t`.
    #[inline(always)]
    fn start(self, t: Value<'_>, clock: &mut Clock) -> Value<'static> {
        let start = match t.kind() {
            Kind::Date => self.first_day(t.as_int()).map(Value::date),
            _ => {
                (self.first_day(clock.day(t.micros()))).map(|day| Value::time(clock.midnight(day)))
            }
        };
        start.unwrap_or(Value::NULL)
    }
}

fn start_of_kernel(arguments: &[Argument], environment: &Environment) -> Result<Kernel, Fault> {
    let mut clock = Clock::new(environment.timezone());
    let Some(unit) = arguments[1].constant_text().map(Unit::named).transpose()? else {
        return Ok(Kernel::strict(move |[t, unit], _| {
            Ok(Unit::named(unit.as_str())?.start(t, &mut clock))
        }));
    };
    let mut column_clock = clock.clone();
    let kernel = Kernel::strict(move |[t, _], _| Ok(unit.start(t, &mut clock)));
    Ok(kernel.with_shortcut(move |rows, arena| {
        column_clock.map_to_starts(
            rows,
            arena,
            #[inline(always)]
            |day| unit.first_day(day).unwrap_or(day),
        )
    }))
}

fn check_bin(call: &Call<'_>) -> Resolution {
    if call.arguments[1]
        .constant_number()
        .is_some_and(|width| width <= 0.0)
    {
        return Err(call.wrong(1, "needs a width above zero"));
    }
    let ty = match (call.ty(0), call.ty(1)) {
        (x, width) if x.is_moment() || x.is_duration() || width.is_duration() => {
            let ty = call
                .one_of(0, &[Date, Time])
                .or_else(|mismatch| call.one_of(0, &[Duration]).or(Err(mismatch)))?;
            if *width == NanoDuration {
                let ty = if ty.is_moment() {
                    NanoTime
                } else {
                    NanoDuration
                };
                return call.following(&[ty.clone(), NanoDuration], ty);
            }
            // A multiple of whole microseconds has no nanoseconds.
            let floored = match ty {
                NanoTime => Time,
                NanoDuration => Duration,
                _ => ty.clone(),
            };
            return call.following(&[ty, Duration], floored);
        }
        (x, width)
            if x.is_number()
                && let Some(Type::Decimal(ty)) = x.common(width) =>
        {
            Type::Decimal(ty.with_carry())
        }
        (_, Float | Type::Decimal(_)) => Float,
        _ => call.one_of(0, &[Int, Float])?,
    };
    call.following(&[ty.clone(), ty.clone()], ty)
}

/// A width such as 0.1 is no exact float, and dividing by it would put 0.3 in the bin of 0.2.
#[inline(always)]
fn bin_float(number: f64, width: f64) -> f64 {
    let per_unit = (1.0 / width).round();
    let nearest = (number * per_unit).round();
    if 1.0 / per_unit != width || !nearest.is_finite() {
        return (number / width).floor() * width;
    }
    if nearest / per_unit <= number {
        nearest / per_unit
    } else {
        (nearest - 1.0) / per_unit
    }
}

/// A width that varies and is not positive gives null, as a division by zero does.
fn bin_kernel(arguments: &[Argument], environment: &Environment) -> Result<Kernel, Fault> {
    let mut clock = Clock::new(environment.timezone());
    Ok(match environment.returns {
        Type::Decimal(ty) => Kernel::strict(move |[x, width], arena| {
            let (x, width) = (x.as_decimal(), width.as_decimal());
            if width.units <= 0 {
                return Ok(Value::NULL);
            }
            let start = x
                .checked_div_rem(width)
                .and_then(|(_, excess)| Decimal::checked_add(x, -excess));
            value_of(start, ty.kind(), arena)
        }),
        Duration => Kernel::strict(|[x, width], _| bin_whole(Value::duration(x.micros()), width)),
        Float => {
            let constant = arguments[1].constant_number().filter(|width| *width > 0.0);
            Kernel::strict(|[x, width], _| match width.as_float() {
                width if width > 0.0 => Ok(Value::float(bin_float(x.as_float(), width))),
                _ => Ok(Value::NULL),
            })
            .with_shortcut(move |rows, arena| {
                let width = constant?;
                map_floats(
                    rows,
                    arena,
                    #[inline(always)]
                    |x| bin_float(x, width),
                )
            })
        }
        Time => Kernel::strict(move |[t, width], _| match width.as_int() {
            width @ 1.. => Ok(Value::time(clock.bin(t.micros(), width))),
            _ => Ok(Value::NULL),
        }),
        Date => Kernel::strict(|[date, width], _| match width.as_int() {
            width @ 1.. => {
                let excess = date
                    .as_int()
                    .saturating_mul(DAY)
                    .saturating_sub(FIRST_MONDAY)
                    .rem_euclid(width);
                Ok(Value::date(date.as_int() + (-excess).div_euclid(DAY)))
            }
            _ => Ok(Value::NULL),
        }),
        _ => Kernel::strict(|[x, width], _| bin_whole(x, width)),
    })
}

#[inline]
fn bin_whole(x: Value<'_>, width: Value<'_>) -> Result<Value<'static>, Fault> {
    if width.as_int() <= 0 {
        return Ok(Value::NULL);
    }
    let start = x
        .as_int()
        .checked_sub(x.as_int().rem_euclid(width.as_int()));
    Ok(Value::from_word(
        x.kind(),
        start.ok_or_else(Fault::overflow)? as u64,
    ))
}
