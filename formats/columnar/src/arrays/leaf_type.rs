//! What stored numbers and bytes mean as values.

use super::context::ValueContext;
use super::decimal;
use arrow_buffer::i256;
use mrql_values::decimal::MOST_DIGITS;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::text::moment::{self, Moment, Zone};
use mrql_values::{Arena, DecimalType, Kind, Type, Value, json, text};

/// The most digits of an unsigned number of 64 bits.
const UNSIGNED_DIGITS: u8 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LeafType {
    Null,
    Bool,
    Int,
    /// Of so many bits.
    Unsigned(u32),
    /// Polars' number of 16 bytes, with the least significant first.
    Int128 {
        is_signed: bool,
    },
    Decimal {
        scale: i32,
        precision: i32,
    },
    Float,
    Date,
    /// A date as the milliseconds to its start.
    DateInMillis,
    /// In units of so many nanoseconds, like the next four.
    Instant(i64),
    LocalTime(i64),
    TimeOfDay(i64),
    Duration(i64),
    /// Months, days and a time, of which the months must be 0.
    Interval(i64),
    /// A time as the nanoseconds of its day and a Julian day. Most writers store whole microseconds of any year in it,
    /// so it counts nanoseconds only once a value has some.
    Int96,
    Text,
    Uuid,
    Json,
}

impl LeafType {
    /// The type that holds all its values.
    pub fn ty(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Int | Self::Unsigned(_) | Self::Int128 { .. } | Self::Decimal { .. } => {
                self.decimal_type().map_or(Type::Int, Type::Decimal)
            }
            Self::Float => Type::Float,
            Self::Date | Self::DateInMillis => Type::Date,
            Self::Instant(nanos) | Self::LocalTime(nanos) => Type::Time.with_nanos_if(nanos == 1),
            Self::Int96 => Type::Time,
            Self::Duration(nanos) | Self::Interval(nanos) => {
                Type::Duration.with_nanos_if(nanos == 1)
            }
            Self::Text | Self::Uuid | Self::TimeOfDay(_) => Type::Text,
            Self::Json => Type::Json,
        }
    }

    /// The type that holds those of its values whose stored numbers fit one word.
    pub fn ty_in_word(self) -> Type {
        match (self, self.ty()) {
            (Self::Unsigned(_), _) => Type::Int,
            (Self::Decimal { scale, .. }, Type::Decimal(ty)) if scale == i32::from(ty.places) => {
                Type::Decimal(ty.narrow())
            }
            (_, ty) => ty,
        }
    }

    /// The decimals that hold its values, if it has decimals or numbers that an int cannot hold.
    pub fn decimal_type(self) -> Option<DecimalType> {
        match self {
            Self::Unsigned(64) => Some(DecimalType::stored(UNSIGNED_DIGITS, 0)),
            Self::Int128 { .. } => Some(DecimalType::stored(MOST_DIGITS, 0)),
            Self::Decimal { scale, precision } => Some(decimal::ty(precision, scale)),
            _ => None,
        }
    }

    /// Whether `types:`, or a later value, may change its type.
    pub fn is_adjustable(self) -> bool {
        self == Self::Int96 || self.decimal_type().is_some()
    }

    /// Whether `number` stands for infinity, as DuckDB and PostgreSQL store it.
    #[inline(always)]
    pub fn is_infinite(self, number: i64) -> bool {
        match self {
            Self::Date => number.unsigned_abs() >= i32::MAX as u64,
            Self::Instant(_) | Self::LocalTime(_) => number.unsigned_abs() >= i64::MAX as u64,
            _ => false,
        }
    }

    /// `None` if the value is out of its type's range.
    #[inline(always)]
    pub fn number<'a>(self, number: i64, context: ValueContext<'a, '_>) -> Option<Value<'a>> {
        match self {
            _ if self.is_infinite(number) => None,
            Self::Bool => Some(Value::bool(number != 0)),
            Self::Int => Some(Value::int(number)),
            Self::Unsigned(64) => {
                decimal::value(i256::from_i128((number as u64).into()), 0, context)
            }
            Self::Unsigned(bits) => Some(Value::int(number & ((1 << bits) - 1))),
            Self::Decimal { scale, .. } => decimal::value(number.into(), scale, context),
            Self::Date => Some(Value::date(number)),
            Self::DateInMillis => Some(Value::date(number.div_euclid(DAY / 1000))),
            Self::Duration(1) => Some(Value::from_word(Kind::NanoDuration, number as u64)),
            Self::Duration(nanos) => number.checked_mul(nanos / 1000).map(Value::duration),
            Self::Instant(nanos) => instant(number, nanos),
            Self::LocalTime(nanos) => {
                let stored = instant(number, nanos)?;
                let local = Moment {
                    days: 0,
                    clock: Some(stored.micros()),
                    nanos: 0,
                    zone: Zone::Local,
                };
                stored.with_micros(local.only_instant(context.zone)?)
            }
            Self::TimeOfDay(nanos) => {
                let time = text::to_string(instant(number, nanos)?);
                Some(Value::text(
                    context
                        .arena
                        .alloc_str(time.split_once('T')?.1.trim_end_matches('Z')),
                ))
            }
            _ => Some(Value::NULL),
        }
    }

    /// `None` if the bytes are no value of its type.
    #[inline]
    pub fn bytes<'a>(self, bytes: &'a [u8], context: ValueContext<'a, '_>) -> Option<Value<'a>> {
        let arena = context.arena;
        match self {
            Self::Text => Some(Value::text(as_text(bytes, arena))),
            Self::Json => {
                let text = str::from_utf8(bytes)
                    .ok()
                    .filter(|text| json::validate(text))?;
                Some(json::convert(text, &Type::Json, arena))
            }
            Self::Uuid => {
                let hex = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
                Some(Value::text(
                    arena.alloc_str(
                        &[0..8, 8..12, 12..16, 16..20, 20..32]
                            .map(|part| &hex[part])
                            .join("-"),
                    ),
                ))
            }
            Self::Decimal { scale, .. } => {
                decimal::value(decimal::big_endian(bytes)?, scale, context)
            }
            Self::Int128 { is_signed } => {
                let bits = u128::from_le_bytes(bytes.try_into().ok()?);
                let sign = if is_signed { bits as i128 >> 127 } else { 0 };
                decimal::value(i256::from_parts(bits, sign), 0, context)
            }
            Self::Int96 => int96(bytes.try_into().ok()?),
            Self::Float => Some(Value::float(half_float(u16::from_le_bytes(
                bytes.try_into().ok()?,
            )))),
            Self::Interval(_) => {
                let &[months, days, millis] = bytes.as_chunks().0 else {
                    return None;
                };
                let [months, days, millis] =
                    [months, days, millis].map(|part| i64::from(u32::from_le_bytes(part)));
                interval(months, days, millis * (SECOND / 1000))
            }
            _ => Some(Value::NULL),
        }
    }
}

/// `bytes` themselves if they are UTF-8, and else their escapes.
#[inline(never)]
pub(crate) fn as_text<'a>(bytes: &'a [u8], arena: &'a Arena) -> &'a str {
    simdutf8::basic::from_utf8(bytes)
        .unwrap_or_else(|_| arena.alloc_str(&bytes.escape_ascii().to_string()))
}

/// `None` if there are months, which have no fixed length.
pub(super) fn interval(months: i64, days: i64, micros: i64) -> Option<Value<'static>> {
    days.checked_mul(DAY)?
        .checked_add(micros)
        .filter(|_| months == 0)
        .map(Value::duration)
}

/// The time that is `count` units of so many `nanos` after 1970 began.
#[inline(always)]
fn instant(count: i64, nanos: i64) -> Option<Value<'static>> {
    match nanos {
        1 => Some(Value::from_word(Kind::NanoTime, count as u64)),
        _ => count.checked_mul(nanos / 1000).map(Value::time),
    }
}

/// The time in a [`LeafType::Int96`].
#[inline(always)]
pub(super) fn int96(bytes: [u8; 12]) -> Option<Value<'static>> {
    const JULIAN_DAY_OF_1970: i64 = 2_440_588;
    let nanos = i64::from_le_bytes(*bytes.first_chunk()?);
    let days = i64::from(i32::from_le_bytes(*bytes.last_chunk()?)) - JULIAN_DAY_OF_1970;
    // Spark's own sum wraps around for its farthest times, and this undoes that.
    let micros = days.wrapping_mul(DAY).wrapping_add(nanos.div_euclid(1000));
    moment::time(micros, nanos.rem_euclid(1000))
}

fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
