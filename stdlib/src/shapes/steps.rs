//! The steps of a `fill`, which are numbered from 0 at its first value.

use crate::clock::{Clock, FIRST_MONDAY, HOUR, MINUTE};
use crate::{Argument, Environment, Function, Kernel};
use mrql_values::Type::{self, Int};
use mrql_values::text::calendar::{DAY, civil, days};
use mrql_values::{Constant, Kind, Value};

/// No count of steps is larger, so that a few of them add without overflow.
const MOST_STEPS: i64 = 1 << 60;
/// A float this near to a step, as a share of the distance between two, stands for that step.
const FLOAT_TOLERANCE: f64 = 1e-9;
/// Steps between floats are rounded to so many digits, which makes three steps of 0.1 just 0.3.
const FLOAT_DIGITS: i32 = 15;

pub fn functions() -> Vec<Function> {
    let counter = |signature: &'static str, end: End| {
        Function::checked(signature, |call| call.returning(Int)).kernel_from(
            move |arguments, environment| {
                let mut steps = Steps::new(arguments, environment);
                Ok(Kernel::strict(move |[first, _, x], _| {
                    Ok(Value::int(steps.count(first, x, end).clamp(0, MOST_STEPS)))
                }))
            },
        )
    };
    vec![
        counter("steps_before(first, step, x)", End::Excluded)
            .about("How many steps are less than `x`."),
        counter("steps_through(first, step, x)", End::Included)
            .about("How many steps are at most `x`."),
        Function::checked("step_at(first, step, n)", |call| {
            call.returning(call.ty(0).clone())
        })
        .kernel_from(|arguments, environment| {
            let mut steps = Steps::new(arguments, environment);
            Ok(Kernel::strict(move |[first, _, n], _| {
                Ok(steps.value(first, n.as_int()))
            }))
        })
        .about("The step `n`; null if a change of the clock makes it the same as the one before."),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Excluded,
    Included,
}

enum Steps {
    Whole(i64),
    Float(f64),
    Calendar(Calendar),
}

/// Steps of dates, or of times on the local clock, which are not all of one length.
struct Calendar {
    stride: Stride,
    clock: Clock,
}

#[derive(Clone, Copy)]
enum Stride {
    Micros(i64),
    Months(i64),
}

impl Steps {
    /// The checker has made the step a positive constant that suits the type of the first value.
    fn new(arguments: &[Argument], environment: &Environment) -> Self {
        let stride = match &arguments[1].constant {
            Some(Constant::Float(step)) => return Self::Float(*step),
            Some(Constant::Decimal(step)) => return Self::Whole(step.units as i64),
            Some(Constant::NanoDuration(step)) => return Self::Whole(*step),
            Some(Constant::Int(step) | Constant::Duration(step)) => Stride::Micros(*step),
            _ => match arguments[1].constant_text() {
                Some("day") => Stride::Micros(DAY),
                Some("week") => Stride::Micros(7 * DAY),
                Some("month") => Stride::Months(1),
                Some("quarter") => Stride::Months(3),
                _ => Stride::Months(12),
            },
        };
        match (&arguments[0].ty, stride) {
            (Type::Date, Stride::Micros(step)) => Self::Whole(step / DAY),
            // An hour that the clock repeats has its steps twice, as it has its bins.
            (Type::Time | Type::NanoTime, Stride::Micros(step))
                if step >= MINUTE && HOUR % step != 0 =>
            {
                Self::Calendar(Calendar {
                    stride,
                    clock: Clock::new(environment.timezone()),
                })
            }
            (Type::NanoTime | Type::NanoDuration, Stride::Micros(step)) => {
                Self::Whole(step.saturating_mul(1000))
            }
            (_, Stride::Micros(step)) => Self::Whole(step),
            (_, Stride::Months(_)) => Self::Calendar(Calendar {
                stride,
                clock: Clock::new(environment.timezone()),
            }),
        }
    }

    fn count(&mut self, first: Value<'_>, x: Value<'_>, end: End) -> i64 {
        let last = i128::from(x.as_int()) - i128::from(end == End::Excluded);
        match self {
            Self::Whole(step) => {
                let count = (last - i128::from(first.as_int())).div_euclid(i128::from(*step)) + 1;
                count.clamp(0, MOST_STEPS.into()) as i64
            }
            Self::Float(step) => {
                let [first, x] = [first, x].map(|it| it.as_float() / *step);
                let tolerance = FLOAT_TOLERANCE.max(4.0 * f64::EPSILON * first.abs().max(x.abs()));
                ((x - first
                    + if end == End::Excluded {
                        -tolerance
                    } else {
                        tolerance
                    })
                .floor()
                    + 1.0) as i64
            }
            Self::Calendar(calendar) => calendar.count_through(first, last as i64),
        }
    }

    fn value(&mut self, first: Value<'_>, n: i64) -> Value<'static> {
        match self {
            Self::Whole(step) => Value::from_word(
                first.kind(),
                first.as_int().wrapping_add(n.wrapping_mul(*step)) as u64,
            ),
            Self::Float(_) if n == 0 => Value::float(first.as_float()),
            Self::Float(step) => {
                let (first, distance) = (first.as_float(), n as f64 * *step);
                let decimals = FLOAT_DIGITS - 1 - first.abs().max(distance).log10().floor() as i32;
                let scale = 10_f64.powi(decimals);
                // Only these powers of ten are exact.
                let is_exact = (0..=22).contains(&decimals);
                Value::float(if is_exact {
                    ((first + distance) * scale).round() / scale
                } else {
                    first + distance
                })
            }
            Self::Calendar(calendar) => match calendar.at(first, n) {
                step if n > 0 && step == calendar.at(first, n - 1) => Value::NULL,
                step => Value::from_word(first.kind(), step as u64),
            },
        }
    }
}

impl Calendar {
    /// The date or the instant of a step, in the unit of `first`.
    fn at(&mut self, first: Value<'_>, n: i64) -> i64 {
        let step = first.with_micros(self.coarsely_at(first, n));
        step.map_or(i64::MAX, Value::as_int)
    }

    /// The same, but an instant is in microseconds.
    fn coarsely_at(&mut self, first: Value<'_>, n: i64) -> i64 {
        let start = first.micros();
        match self.stride {
            _ if n == 0 => start,
            Stride::Months(months) if first.kind() == Kind::Date => months_later(start, n * months),
            Stride::Months(months) => {
                let local = self.origin(start, DAY);
                let day = months_later(local.div_euclid(DAY), n * months);
                self.clock.instant(
                    day.saturating_mul(DAY)
                        .saturating_add(local.rem_euclid(DAY)),
                )
            }
            Stride::Micros(step) => {
                let local = self.origin(start, step);
                self.clock
                    .instant(local.saturating_add(n.saturating_mul(step)))
            }
        }
    }

    /// What the clock shows at `instant`, or would have shown if that starts a bin whose own start it has skipped.
    fn origin(&mut self, instant: i64, width: i64) -> i64 {
        let local = self.clock.local(instant);
        let excess = local.saturating_sub(FIRST_MONDAY).rem_euclid(width);
        if excess > 0 && self.clock.bin(instant, width) == instant {
            local - excess
        } else {
            local
        }
    }

    /// How many steps are at most `last`: a close guess, which is then put right.
    fn count_through(&mut self, first: Value<'_>, last: i64) -> i64 {
        let (unit, distance) = (
            if first.kind() == Kind::Date { DAY } else { 1 },
            Value::from_word(first.kind(), last as u64)
                .micros()
                .saturating_sub(first.micros()),
        );
        let length = match self.stride {
            Stride::Micros(step) => step as f64,
            Stride::Months(months) => months as f64 * 365.2425 / 12.0 * DAY as f64,
        };
        let mut count = (distance.max(0) as f64 * unit as f64 / length) as i64;
        while count > 0 && self.at(first, count - 1) > last {
            count -= 1;
        }
        while self.at(first, count) <= last.min(i64::MAX - 2 * DAY) {
            count += 1;
        }
        count
    }
}

/// The same day of a later month, or the last day of that if it is too short.
fn months_later(day: i64, months: i64) -> i64 {
    let (year, month, day) = civil(day);
    let month = year * 12 + i64::from(month) - 1 + months;
    let dates = (1..=day)
        .rev()
        .filter_map(|day| days(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, day));
    dates.into_iter().next().unwrap_or(i64::MAX)
}
