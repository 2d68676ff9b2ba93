//! What stored numbers and bytes mean as values.

use jiff::tz::TimeZone;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::{Arena, Type, Value, json, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LeafType {
    Null,
    Bool,
    Int,
    /// Of so many bits.
    Unsigned(u32),
    Decimal {
        scale: i32,
        precision: i32,
    },
    Float,
    Date,
    /// A date as the milliseconds to its start.
    DateInMillis,
    /// In units of so many nanoseconds, like the next three.
    Instant(i64),
    LocalTime(i64),
    TimeOfDay(i64),
    Duration(i64),
    /// Months, days and a time, of which the months must be 0.
    Interval,
    Text,
    Uuid,
    Json,
}

/// What is needed to make a value, besides its bytes.
#[derive(Clone, Copy)]
pub(crate) struct ValueContext<'a, 'c> {
    pub arena: &'a Arena,
    pub zone: &'c TimeZone,
    /// The column's type, which may be text or float where its numbers may not fit an int.
    pub wanted: &'c Type,
}

impl LeafType {
    pub fn ty(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Int | Self::Unsigned(_) | Self::Decimal { scale: 0, .. } => Type::Int,
            Self::Float | Self::Decimal { .. } => Type::Float,
            Self::Date | Self::DateInMillis => Type::Date,
            Self::Instant(_) | Self::LocalTime(_) => Type::Time,
            Self::Duration(_) | Self::Interval => Type::Duration,
            Self::Text | Self::Uuid | Self::TimeOfDay(_) => Type::Text,
            Self::Json => Type::Json,
        }
    }

    /// Whether it has whole numbers that an int cannot hold.
    pub fn may_overflow(self) -> bool {
        matches!(
            self,
            Self::Unsigned(64)
                | Self::Decimal {
                    scale: 0,
                    precision: 19..
                }
        )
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
        let micros = |nanos: i64| {
            if nanos == 1 {
                Some(number.div_euclid(1000))
            } else {
                number.checked_mul(nanos / 1000)
            }
        };
        match self {
            _ if self.is_infinite(number) => None,
            Self::Bool => Some(Value::bool(number != 0)),
            Self::Int => Some(Value::int(number)),
            Self::Unsigned(bits) => {
                whole((number as u64 & u64::MAX >> (64 - bits)).into(), context)
            }
            Self::Decimal { scale, .. } => decimal(number.into(), scale, context),
            Self::Date => Some(Value::date(number)),
            Self::DateInMillis => Some(Value::date(number.div_euclid(DAY / 1000))),
            Self::Duration(nanos) => micros(nanos).map(Value::duration),
            Self::Instant(nanos) => micros(nanos).map(Value::time),
            Self::LocalTime(nanos) => Moment {
                days: 0,
                clock: Some(micros(nanos)?),
                nanos: 0,
                zone: Zone::Local,
            }
            .only_instant(context.zone)
            .map(Value::time),
            Self::TimeOfDay(nanos) => {
                let time = text::to_string(Value::time(micros(nanos)?));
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
                let sign = i128::from(*bytes.first()? as i8 >> 7);
                match bytes.iter().try_fold(sign, |sum, &byte| {
                    sum.checked_mul(256)?.checked_add(byte.into())
                }) {
                    Some(number) => decimal(number, scale, context),
                    None if scale == 0 && *context.wanted != Type::Float => None,
                    None => {
                        let number = bytes
                            .iter()
                            .fold(sign as f64, |sum, &byte| sum * 256.0 + f64::from(byte));
                        Some(Value::float(number / 10f64.powi(scale)))
                    }
                }
            }
            Self::Float => Some(Value::float(half_float(u16::from_le_bytes(
                bytes.try_into().ok()?,
            )))),
            Self::Interval => {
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

fn whole<'a>(number: i128, context: ValueContext<'a, '_>) -> Option<Value<'a>> {
    match context.wanted {
        Type::Text => Some(Value::text(
            context.arena.alloc_str(itoa::Buffer::new().format(number)),
        )),
        Type::Float => Some(Value::float(number as f64)),
        _ => number.try_into().ok().map(Value::int),
    }
}

pub(super) fn decimal<'a>(
    digits: i128,
    scale: i32,
    context: ValueContext<'a, '_>,
) -> Option<Value<'a>> {
    match scale {
        0 => whole(digits, context),
        // Both are exact as floats, so the quotient is correctly rounded.
        1..=15 if digits.unsigned_abs() < 1 << 53 => Some(Value::float(
            digits as i64 as f64 / 10i64.pow(scale as u32) as f64,
        )),
        _ => text::parse_float(&format!("{digits}e{}", -scale)).map(Value::float),
    }
}

fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
