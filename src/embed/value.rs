//! Values and their types, as an embedding program sees them.

use mrql_values::{Arena, Constant, Decimal, Type as Inner};
use std::fmt;

/// One value of a row. It displays as mrql's output spells it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value. Any column may have it.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A number, which may be infinite. NaN is taken as null.
    Float(f64),
    /// Exactly `units / 10^places`, where the input has stored or declared decimals, or has more than 17 digits.
    /// Any other decimal comes as the nearest [`Float`](Self::Float).
    Decimal {
        /// Its digits, without the point.
        units: i128,
        /// How many of them stand after the point.
        places: u8,
    },
    /// A day, counted from 1970-01-01.
    Date(i64),
    /// An instant, in microseconds since 1970 began in UTC.
    Time(i64),
    /// A length of time, in microseconds.
    Duration(i64),
    /// An instant that is no whole microsecond, in nanoseconds since 1970 began in UTC.
    NanoTime(i64),
    /// A length of time that is no whole microseconds, in nanoseconds.
    NanoDuration(i64),
    /// Unicode text.
    Text(String),
    /// The text of a JSON value.
    Json(String),
    /// Values of one type.
    List(Vec<Value>),
}

/// The type of an argument or the result of a [function](crate::Query::function).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    Int,
    Float,
    Date,
    Time,
    Duration,
    Text,
    List(Box<Type>),
}

impl Value {
    /// An argument of a function, whose [`Type`] has neither decimals nor nanoseconds.
    pub(super) fn of_argument(constant: Constant) -> Self {
        match constant {
            Constant::NanoTime(nanos) => Self::Time(nanos.div_euclid(1000)),
            Constant::NanoDuration(nanos) => Self::Duration(nanos.div_euclid(1000)),
            other => Self::new(other, &Inner::Null),
        }
    }

    /// A value of a column of the type `ty`.
    pub(super) fn new(constant: Constant, ty: &Inner) -> Self {
        match constant {
            Constant::Decimal(number) | Constant::WideDecimal(number) => {
                match ty.innermost().exported() {
                    Inner::Float => Self::Float(number.to_float()),
                    _ => Self::Decimal {
                        units: number.units,
                        places: number.places,
                    },
                }
            }
            Constant::NanoTime(nanos) if nanos % 1000 == 0 => Self::Time(nanos / 1000),
            Constant::NanoTime(nanos) => Self::NanoTime(nanos),
            Constant::NanoDuration(nanos) if nanos % 1000 == 0 => Self::Duration(nanos / 1000),
            Constant::NanoDuration(nanos) => Self::NanoDuration(nanos),
            Constant::Null => Self::Null,
            Constant::Bool(truth) => Self::Bool(truth),
            Constant::Int(number) => Self::Int(number),
            Constant::Float(number) => Self::Float(number),
            Constant::Date(days) => Self::Date(days),
            Constant::Time(micros) => Self::Time(micros),
            Constant::Duration(micros) => Self::Duration(micros),
            Constant::Text(text) => Self::Text(text),
            Constant::Json(text) => Self::Json(text),
            Constant::List(items) => {
                Self::List(items.into_iter().map(|item| Self::new(item, ty)).collect())
            }
        }
    }

    pub(super) fn into_constant(self) -> Constant {
        match self {
            Self::Null => Constant::Null,
            Self::Bool(truth) => Constant::Bool(truth),
            Self::Int(number) => Constant::Int(number),
            Self::Float(number) => Constant::Float(number),
            Self::Decimal { units, places } => {
                Decimal::checked(units, places).map_or(Constant::Null, Constant::decimal)
            }
            Self::NanoTime(nanos) => Constant::NanoTime(nanos),
            Self::NanoDuration(nanos) => Constant::NanoDuration(nanos),
            Self::Date(days) => Constant::Date(days),
            Self::Time(micros) => Constant::Time(micros),
            Self::Duration(micros) => Constant::Duration(micros),
            Self::Text(text) => Constant::Text(text),
            Self::Json(text) => Constant::Json(text),
            Self::List(items) => {
                Constant::List(items.into_iter().map(Self::into_constant).collect())
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&mrql_values::text::to_string(
            self.clone().into_constant().value(&Arena::new()),
        ))
    }
}

impl Type {
    pub(super) fn inner(&self) -> Inner {
        match self {
            Self::Bool => Inner::Bool,
            Self::Int => Inner::Int,
            Self::Float => Inner::Float,
            Self::Date => Inner::Date,
            Self::Time => Inner::Time,
            Self::Duration => Inner::Duration,
            Self::Text => Inner::Text,
            Self::List(element) => Inner::list(element.inner()),
        }
    }
}
