//! Arithmetic beyond the operators.

use super::decimal::value_of;
use crate::kernel::CallResult;
use crate::signature::{Call, Resolution};
use crate::word_columns::{self, extremes, floats_to_ints, map_floats};
use crate::{Argument, Fault, Function, Kernel};
use mrql_values::Type::{self, Duration, Float, Int};
use mrql_values::{Arena, Array, Batch, Decimal, DecimalType, Kind, Value, View};
use std::cmp::Ordering;

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("abs(x)", check_abs)
            .strict(|[x], arena| abs(x, arena))
            .shortcut(|rows, arena| map_floats(rows, arena, f64::abs).or_else(|| abs_of_ints(rows, arena)))
            .fails_if(|arguments| !matches!(arguments[0].ty, Float | Type::Decimal(_)))
            .about("A number or a duration without its sign.")
            .example("abs(-3)", "3"),
        Function::checked("round(x[, digits])", check_round)
            .kernel_from(|arguments, environment| {
                let kind = environment.returns.kind();
                let kernel = match arguments.len() {
                    1 => Kernel::strict(move |[x], arena| round(x, 0, kind, arena)),
                    _ => Kernel::strict(move |[x, digits], arena| round(x, digits.as_int(), kind, arena)),
                };
                Ok(match arguments.get(1).map_or(Some(0.0), Argument::constant_number) {
                    Some(digits @ 0.0..=15.0) => kernel.with_shortcut(move |rows, arena| round_column(rows, digits as u8, kind, arena)),
                    _ => kernel,
                })
            })
            .fails_if(|arguments| arguments[0].ty == Int && arguments.len() > 1)
            .about("`x` rounded to `digits` after the point (0 by default; before it if negative), halves away from zero. It keeps the type.")
            .example("round(-2.5)", "-3.0")
            .example("round(3.14159, 2)", "3.14")
            .example("round(1250, -2)", "1300"),
        Function::checked("floor(x)", check_to_int)
            .strict(|[x], arena| to_int(x, f64::floor, |it| Some(it.floor(0)?.0), arena))
            .shortcut(|rows, arena| floats_to_ints(rows, arena, f64::floor))
            .fails_if(may_exceed_ints)
            .about("The greatest int that is not above `x`.")
            .example("floor(-1.5)", "-2"),
        Function::checked("ceil(x)", check_to_int)
            .strict(|[x], arena| to_int(x, f64::ceil, |it| it.ceil(0), arena))
            .shortcut(|rows, arena| floats_to_ints(rows, arena, f64::ceil))
            .fails_if(may_exceed_ints)
            .about("The least int that is not below `x`.")
            .example("ceil(1.2)", "2"),
        Function::new("sqrt(x)", [Float], Float)
            .strict(|[x], _| Ok(Value::float(x.as_float().sqrt())))
            .shortcut(|rows, arena| map_floats(rows, arena, f64::sqrt))
            .about("The square root; null for a negative number.")
            .example("sqrt(6.25)", "2.5"),
        Function::new("ln(x)", [Float], Float)
            .strict(|[x], _| Ok(logarithm(x, f64::ln)))
            .about("The natural logarithm; null unless `x` is positive.")
            .example("ln(1)", "0.0")
            .example("ln(0)", "null"),
        Function::new("log10(x)", [Float], Float)
            .strict(|[x], _| Ok(logarithm(x, f64::log10)))
            .about("The logarithm to base 10; null unless `x` is positive.")
            .example("log10(1000)", "3.0"),
        Function::new("log2(x)", [Float], Float)
            .strict(|[x], _| Ok(logarithm(x, f64::log2)))
            .about("The logarithm to base 2; null unless `x` is positive.")
            .example("log2(1024)", "10.0"),
        Function::new("exp(x)", [Float], Float)
            .strict(|[x], _| Ok(Value::float(x.as_float().exp())))
            .about("The number e to the power of `x`.")
            .example("round(exp(1), 3)", "2.718"),
        Function::new("pow(x, exponent)", [Float, Float], Float)
            .strict(|[x, exponent], _| Ok(power(x.as_float(), exponent.as_float())))
            .about("`x` to the power of `exponent`, as a float.")
            .example("pow(2, 10)", "1024.0"),
        Function::new("sin(x)", [Float], Float)
            .strict(|[x], _| Ok(Value::float(x.as_float().sin())))
            .about("The sine of an angle in radians.")
            .example("round(sin(1), 3)", "0.841"),
        Function::new("cos(x)", [Float], Float)
            .strict(|[x], _| Ok(Value::float(x.as_float().cos())))
            .about("The cosine of an angle in radians.")
            .example("cos(0)", "1.0"),
        Function::new("atan2(y, x)", [Float, Float], Float)
            .strict(|[y, x], _| Ok(Value::float(y.as_float().atan2(x.as_float()))))
            .about("The angle of the point (`x`, `y`) in radians, from -π to π.")
            .example("round(atan2(0, -1), 5)", "3.14159"),
        Function::new("distance_km(lat1, lon1, lat2, lon2)", [Float, Float, Float, Float], Float)
            .strict(|degrees, _| Ok(distance_km(degrees.map(Value::as_float))))
            .about("The great-circle distance between two places given in degrees, on a sphere of the Earth's mean radius. Null if a latitude is not from -90 to 90.")
            .example("round(distance_km(51.5074, -0.1278, 48.8566, 2.3522))", "344.0")
            .example("distance_km(91, 0, 0, 0)", "null"),
        Function::checked("least(x, ...)", check_extreme)
            .kernel_from(|_, _| Ok(Kernel::new(|values, _| Ok(extreme(values, Ordering::Less)))))
            .shortcut(|rows, arena| extremes(rows, arena, |value, best| value < best))
            .about("The least of its arguments, skipping nulls.")
            .example("least(3, null, 2)", "2"),
        Function::checked("greatest(x, ...)", check_extreme)
            .kernel_from(|_, _| Ok(Kernel::new(|values, _| Ok(extreme(values, Ordering::Greater)))))
            .shortcut(|rows, arena| extremes(rows, arena, |value, best| value > best))
            .about("The greatest of its arguments, skipping nulls.")
            .example("greatest(3, null, 4.5)", "4.5"),
    ]
}

fn check_abs(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Int, Float, Duration])?;
    call.following(std::slice::from_ref(&ty), ty.clone())
}

fn check_round(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Int, Float])?;
    let digits = call
        .arguments
        .get(1)
        .map_or(Some(0.0), Argument::constant_number);
    let rounded = ty.map_decimals(&|ty| {
        // One place is kept, so that it is still shown with a point.
        let places = digits.map_or(ty.places, |digits| (digits.max(1.0) as u8).min(ty.places));
        let rounded = DecimalType::new(ty.whole_digits() + places, places);
        Type::Decimal(rounded.stored_if(ty.is_stored).with_carry())
    });
    call.taking(&[ty, Int], rounded)
}

fn check_to_int(call: &Call<'_>) -> Resolution {
    call.taking(&[call.one_of(0, &[Int, Float])?], Int)
}

fn check_extreme(call: &Call<'_>) -> Resolution {
    (0..call.arguments.len()).try_for_each(|position| call.ordered(position).map(drop))?;
    let ty = call.common()?;
    call.taking(&vec![ty.clone(); call.arguments.len()], ty)
}

#[inline]
fn logarithm(x: Value<'_>, of: fn(f64) -> f64) -> Value<'static> {
    match x.as_float() {
        0.0 => Value::NULL,
        number => Value::float(of(number)),
    }
}

/// A negative power of zero divides by it.
#[inline]
fn power(x: f64, exponent: f64) -> Value<'static> {
    if x == 0.0 && exponent < 0.0 {
        return Value::NULL;
    }
    Value::float(x.powf(exponent))
}

/// By the haversine formula, which stays accurate for places that are close together.
fn distance_km([lat1, lon1, lat2, lon2]: [f64; 4]) -> Value<'static> {
    const MEAN_EARTH_RADIUS_KM: f64 = 6371.0088;
    if lat1.abs() > 90.0 || lat2.abs() > 90.0 {
        return Value::NULL;
    }
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let cosines = lat1.to_radians().cos() * lat2.to_radians().cos();
    let between = haversine(lat2 - lat1) + cosines * haversine(lon2 - lon1);
    // Rounding can take it past 1 for places that are opposite each other.
    Value::float(2.0 * MEAN_EARTH_RADIUS_KM * between.clamp(0.0, 1.0).sqrt().asin())
}

/// The whole part of `number`, if it fits.
#[inline]
pub fn whole(number: f64) -> Option<i64> {
    (i64::MIN as f64..-(i64::MIN as f64))
        .contains(&number)
        .then_some(number as i64)
}

/// Whether the first argument is a number that may be too large for an int.
pub fn may_exceed_ints(arguments: &[Argument]) -> bool {
    arguments[0].ty == Float || arguments[0].ty.as_decimal().is_some_and(|ty| ty.is_wide)
}

#[inline]
fn abs<'a>(x: Value<'a>, arena: &'a Arena) -> CallResult<'a> {
    match x.view() {
        View::Decimal(number) if number.units < 0 => value_of(Some(-number), x.kind(), arena),
        View::Decimal(_) => Ok(x),
        View::Float(number) => Ok(Value::float(number.abs())),
        _ => Ok(Value::from_word(
            x.kind(),
            x.as_int().checked_abs().ok_or_else(Fault::overflow)? as u64,
        )),
    }
}

#[inline]
fn round<'a>(x: Value<'a>, digits: i64, kind: Kind, arena: &'a Arena) -> CallResult<'a> {
    match x.view() {
        View::Decimal(number) => value_of(number.round(digits), kind, arena),
        View::Float(number) => Ok(Value::float(round_float(number, digits))),
        View::Int(number) if digits < 0 => {
            let unit = 10_i128.pow(digits.unsigned_abs().min(20) as u32);
            let rounded =
                (i128::from(number) + i128::from(number.signum()) * unit / 2) / unit * unit;
            i64::try_from(rounded)
                .map(Value::int)
                .map_err(|_| Fault::overflow())
        }
        _ => Ok(x),
    }
}

#[inline]
fn round_float(number: f64, digits: i64) -> f64 {
    let scale = 10_f64.powi(digits.unsigned_abs().min(400) as i32);
    match digits {
        ..0 if scale.is_infinite() => 0.0,
        ..0 => (number / scale).round() * scale,
        _ => round_to_fraction(number, scale),
    }
}

/// The nearest multiple of `1 / scale`.
#[inline(always)]
fn round_to_fraction(number: f64, scale: f64) -> f64 {
    /// From here on a float has no fraction, and scaling it back could only add an error.
    const NO_FRACTION: f64 = (1_u64 << 52) as f64;
    if (number * scale).abs() < NO_FRACTION {
        (number * scale).round() / scale
    } else {
        number
    }
}

/// Rounds floats, or decimals of one word, to a result of `kind`.
fn round_column<'a>(
    rows: Batch<'a>,
    digits: u8,
    kind: Kind,
    arena: &'a Arena,
) -> Option<Array<'a>> {
    if kind == Kind::Float {
        let scale = 10_f64.powi(digits.into());
        return map_floats(
            rows,
            arena,
            #[inline(always)]
            |x| round_to_fraction(x, scale),
        );
    }
    let column = rows.columns()[0].flatten(arena);
    if kind.borrows() || column.kind().borrows() {
        return None;
    }
    let step = 10_u64.checked_pow(column.kind().places()?.checked_sub(digits)?.into())?;
    let unit = 10_u64.checked_pow(kind.places()?.checked_sub(digits)?.into())?;
    word_columns::map(
        column,
        kind,
        arena,
        #[inline(always)]
        |units| {
            let size = (units as i64).unsigned_abs();
            let rounded = ((size + step / 2) / step).wrapping_mul(unit) as i64;
            (
                rounded.wrapping_mul((units as i64).signum()) as u64,
                size < 1 << 52 && unit <= step,
            )
        },
    )
}

fn abs_of_ints<'a>(rows: Batch<'a>, arena: &'a Arena) -> Option<Array<'a>> {
    let ints = word_columns::first(rows, Kind::Int, arena)?;
    word_columns::map(
        ints,
        Kind::Int,
        arena,
        #[inline(always)]
        |int| ((int as i64).unsigned_abs(), int as i64 != i64::MIN),
    )
}

#[inline(always)]
fn to_int<'a>(
    x: Value<'a>,
    toward: fn(f64) -> f64,
    exactly: fn(Decimal) -> Option<Decimal>,
    arena: &'a Arena,
) -> CallResult<'a> {
    match x.view() {
        View::Decimal(number) => exactly(number)
            .and_then(|it| it.value(Kind::Int, arena))
            .ok_or_else(Fault::overflow),
        View::Float(number) => whole(toward(number))
            .map(Value::int)
            .ok_or_else(Fault::overflow),
        _ => Ok(x),
    }
}

#[inline(always)]
fn extreme<'a>(values: &[Value<'a>], wanted: Ordering) -> Value<'a> {
    let present = values.iter().copied().filter(|value| !value.is_null());
    present
        .reduce(|best, value| {
            if value.order(best) == wanted {
                value
            } else {
                best
            }
        })
        .unwrap_or(Value::NULL)
}
