//! A value that owns what it holds.

use super::{Arena, Decimal, DecimalType, Kind, Type, Value, View};
use serde::{Deserialize, Serialize};

/// An owned [`Value`], for plans, options and results that outlive a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Its units fit one word.
    Decimal(Decimal),
    WideDecimal(Decimal),
    Date(i64),
    Time(i64),
    Duration(i64),
    NanoTime(i64),
    NanoDuration(i64),
    Text(String),
    Json(String),
    List(Vec<Constant>),
}

impl Constant {
    /// A decimal that is as wide as [its type](Decimal::ty).
    pub fn decimal(number: Decimal) -> Self {
        match number.ty().is_wide {
            true => Self::WideDecimal(number),
            false => Self::Decimal(number),
        }
    }

    /// The narrowest type that holds it, unless it is a list.
    pub fn ty(&self) -> Option<Type> {
        Some(match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Float(_) => Type::Float,
            Self::Decimal(number) => Type::Decimal(number.ty().narrow()),
            Self::WideDecimal(number) => Type::Decimal(DecimalType {
                is_wide: true,
                ..number.ty()
            }),
            Self::Date(_) => Type::Date,
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
            Self::NanoTime(_) => Type::NanoTime,
            Self::NanoDuration(_) => Type::NanoDuration,
            Self::Text(_) => Type::Text,
            Self::Json(_) => Type::Json,
            Self::List(_) => return None,
        })
    }

    /// Its number if it is an int or a decimal, and its microseconds if it is a duration.
    pub fn as_decimal(&self) -> Option<Decimal> {
        match *self {
            Self::Int(count) | Self::Duration(count) => Some(count.into()),
            Self::NanoDuration(nanos) => Some(Decimal::new(nanos.into(), 3)),
            Self::Decimal(number) | Self::WideDecimal(number) => Some(number),
            _ => None,
        }
    }

    /// The same as a float, which may be the nearest one. A float is itself.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            other => other.as_decimal().map(Decimal::to_float),
        }
    }

    /// The same value, living in `arena`.
    pub fn value<'a>(&self, arena: &'a Arena) -> Value<'a> {
        match self {
            Self::Null => Value::NULL,
            Self::Bool(value) => Value::bool(*value),
            Self::Int(value) => Value::int(*value),
            Self::Float(value) => Value::float(*value),
            Self::Decimal(it) => Value::from_word(Kind::decimal(it.places), it.units as u64),
            Self::WideDecimal(it) => {
                Value::wide_decimal(it.units, Kind::wide_decimal(it.places), arena)
            }
            Self::NanoTime(nanos) => Value::from_word(Kind::NanoTime, *nanos as u64),
            Self::NanoDuration(nanos) => Value::from_word(Kind::NanoDuration, *nanos as u64),
            Self::Date(days) => Value::date(*days),
            Self::Time(micros) => Value::time(*micros),
            Self::Duration(micros) => Value::duration(*micros),
            Self::Text(text) => Value::text(arena.alloc_str(text)),
            Self::Json(text) => Value::json(arena.alloc_str(text)),
            Self::List(items) => {
                Value::list(arena.alloc_slice_fill_iter(items.iter().map(|item| item.value(arena))))
            }
        }
    }
}

impl From<Value<'_>> for Constant {
    fn from(value: Value<'_>) -> Self {
        match value.view() {
            View::Null => Self::Null,
            View::Bool(value) => Self::Bool(value),
            View::Int(value) => Self::Int(value),
            View::Float(value) => Self::Float(value),
            View::Decimal(number) if value.borrows() => Self::WideDecimal(number),
            View::Decimal(number) => Self::Decimal(number),
            View::NanoTime(nanos) => Self::NanoTime(nanos),
            View::NanoDuration(nanos) => Self::NanoDuration(nanos),
            View::Date(days) => Self::Date(days),
            View::Time(micros) => Self::Time(micros),
            View::Duration(micros) => Self::Duration(micros),
            View::Text(text) => Self::Text(text.to_owned()),
            View::Json(text) => Self::Json(text.to_owned()),
            View::List(items) => Self::List(items.iter().map(|item| Self::from(*item)).collect()),
        }
    }
}
