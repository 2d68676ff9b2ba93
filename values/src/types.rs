//! The types of the language.

use super::{DecimalType, Kind};
use crate::decimal::MOST_DIGITS;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The type of a column or an expression. A value of any type may be null.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Type {
    /// Nothing but nulls, which fits any use.
    Null,
    Bool,
    Int,
    Float,
    Decimal(DecimalType),
    Date,
    /// In microseconds, which reach far beyond the year 9999.
    Time,
    Duration,
    /// In nanoseconds, which reach from 1677 to 2262. Users know it as `time`.
    NanoTime,
    /// Users know it as `duration`.
    NanoDuration,
    Text,
    List(Box<Type>),
    /// Any JSON value. What is taken out of it is `Json` again.
    Json,
    /// A JSON object whose fields' types a reader has inferred, and checks. Users know it as `json`.
    Object(Vec<(String, Type)>),
}

impl Type {
    /// A list of `element`.
    pub fn list(element: Type) -> Self {
        Self::List(Box::new(element))
    }

    /// Its keys with their types, if it is an object that has any.
    pub fn fields(&self) -> Option<&[(String, Self)]> {
        match self {
            Self::Object(fields) if !fields.is_empty() => Some(fields),
            _ => None,
        }
    }

    /// The values in it, to any depth, that have no [`fields`](Self::fields), each with the keys that lead to it.
    pub fn leaves(&self) -> Vec<(Vec<String>, &Self)> {
        let Some(fields) = self.fields() else {
            return vec![(Vec::new(), self)];
        };
        let mut leaves = Vec::new();
        for (key, ty) in fields {
            for (mut keys, leaf) in ty.leaves() {
                keys.insert(0, key.clone());
                leaves.push((keys, leaf));
            }
        }
        leaves
    }

    /// The type of the items of a list, at any depth. That of anything else is itself.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::List(element) => element.innermost(),
            other => other,
        }
    }

    /// The same lists with `items` in place of [what they hold](Self::innermost).
    pub fn with_innermost(&self, items: Self) -> Self {
        match self {
            Self::List(element) => Self::list(element.with_innermost(items)),
            _ => items,
        }
    }

    /// The kind of this type's values, other than null.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool => Kind::Bool,
            Self::Int => Kind::Int,
            Self::Float => Kind::Float,
            Self::Decimal(ty) => ty.kind(),
            Self::NanoTime => Kind::NanoTime,
            Self::NanoDuration => Kind::NanoDuration,
            Self::Date => Kind::Date,
            Self::Time => Kind::Time,
            Self::Duration => Kind::Duration,
            Self::Text => Kind::Text,
            Self::List(_) => Kind::List,
            Self::Json | Self::Object(_) => Kind::Json,
        }
    }

    /// Whether values of this type can be compared, sorted and grouped.
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::List(element) => element.is_ordered(),
            other => other.kind() != Kind::Json,
        }
    }

    /// Whether values of this type are amounts: numbers or durations.
    pub fn is_quantity(&self) -> bool {
        self.is_number() || self.is_duration()
    }

    /// Whether it is an int, a decimal or a float.
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Decimal(_))
    }

    /// Whether it is an int, or a decimal with no places. That can stand wherever an int is needed.
    pub fn is_whole(&self) -> bool {
        self.as_decimal().is_some_and(|ty| ty.places == 0)
    }

    /// Whether it is a time, in either unit.
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Time | Self::NanoTime)
    }

    /// Whether it is a date or a time.
    pub fn is_moment(&self) -> bool {
        *self == Self::Date || self.is_time()
    }

    /// Whether it is a duration, in either unit.
    pub fn is_duration(&self) -> bool {
        matches!(self, Self::Duration | Self::NanoDuration)
    }

    /// The same, but a time or a duration counts nanoseconds if `has_nanos`.
    pub fn with_nanos_if(self, has_nanos: bool) -> Self {
        match self {
            Self::Time if has_nanos => Self::NanoTime,
            Self::Duration if has_nanos => Self::NanoDuration,
            other => other,
        }
    }

    /// The decimals that hold its values, if it is an int or a decimal.
    pub fn as_decimal(&self) -> Option<DecimalType> {
        match self {
            Self::Int => Some(DecimalType::INT),
            Self::Decimal(ty) => Some(*ty),
            _ => None,
        }
    }

    /// The same with what `change` makes of each decimal in it, at any depth.
    pub fn map_decimals(&self, change: &impl Fn(DecimalType) -> Type) -> Type {
        match self {
            Self::Decimal(ty) => change(*ty),
            Self::List(element) => Self::list(element.map_decimals(change)),
            Self::Object(fields) => {
                let fields = fields.iter();
                Self::Object(
                    fields
                        .map(|(name, ty)| (name.clone(), ty.map_decimals(change)))
                        .collect(),
                )
            }
            other => other.clone(),
        }
    }

    /// The same with the most digits for each decimal in it, as a total needs.
    pub fn with_all_digits(&self) -> Type {
        self.map_decimals(&|ty| {
            Self::Decimal(DecimalType::new(MOST_DIGITS, ty.places).stored_if(ty.is_stored))
        })
    }

    /// The type that Parquet, Arrow and the APIs are given: a decimal is a float unless it [is stored](DecimalType::is_stored).
    pub fn exported(&self) -> Type {
        self.map_decimals(&|ty| {
            if ty.is_stored {
                Self::Decimal(ty)
            } else {
                Self::Float
            }
        })
    }

    /// The type that both widen to in an expression, if there is one.
    pub fn common(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            (left, right) if left == right => Some(left.clone()),
            (Self::Null, known) | (known, Self::Null) => Some(known.clone()),
            (left, right) if left.is_number() && right.is_number() => {
                let both = left.as_decimal().zip(right.as_decimal());
                Some(both.map_or(Self::Float, |(left, right)| {
                    Self::Decimal(left.common(right))
                }))
            }
            (left, right) if left.is_moment() && right.is_moment() => {
                Some(Self::Time.with_nanos_if(left.kind().has_nanos() || right.kind().has_nanos()))
            }
            (left, right) if left.is_duration() && right.is_duration() => Some(Self::NanoDuration),
            (Self::List(left), Self::List(right)) => left.common(right).map(Self::list),
            (Self::Json | Self::Object(_), Self::Json | Self::Object(_)) => Some(Self::Json),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::Date => "date",
            Self::Decimal(_) => "decimal",
            Self::Time | Self::NanoTime => "time",
            Self::Duration | Self::NanoDuration => "duration",
            Self::Text => "text",
            Self::List(element) => return f.pad(&format!("list of {element}")),
            Self::Json | Self::Object(_) => "json",
        })
    }
}
