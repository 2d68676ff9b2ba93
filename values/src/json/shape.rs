//! The type of a JSON value, and the type that holds the values of two.
//!
//! Here a decimal stands for the [`width`] of some numbers. [`settle`] gives the type that they are read as.

use super::{elements, members, unescape};
use crate::text::{moment, number, width};
use crate::{DecimalType, Kind, Type};

/// An object with more keys than this is a map from data to data, and its keys are not worth typing.
const MAX_KEYS: usize = 256;

/// The narrowest type that the valid JSON value `raw` fits.
pub fn of(raw: &str) -> Type {
    match raw.as_bytes()[0] {
        b'n' => Type::Null,
        b't' | b'f' => Type::Bool,
        b'"' => match unescape(&raw[1..raw.len() - 1]).as_bytes() {
            text if let Some(time) = moment::rfc3339(text) => match time.in_unit_of(Kind::Time) {
                Some(_) => Type::Time,
                None => Type::NanoTime,
            },
            b"Infinity" | b"-Infinity" => Type::Decimal(width::of("Infinity")),
            text if moment::iso_date(text).is_some() => Type::Date,
            _ => Type::Text,
        },
        b'[' => Type::list(elements(raw).map(of).fold(Type::Null, join)),
        b'{' => merge(
            Vec::new(),
            members(raw).map(|(key, value)| (key.into_owned(), of(value))),
        ),
        _ if raw.len() <= width::LEAST_WHOLE_DIGITS.into() && number::parse_int(raw).is_some() => {
            Type::Int
        }
        _ if number::strict_float(raw).is_some() => numbers(width::of(raw)),
        _ => Type::Text,
    }
}

fn numbers(seen: DecimalType) -> Type {
    match width::settle(seen) {
        Type::Text => Type::Text,
        _ => Type::Decimal(seen),
    }
}

/// The type that values of this `shape` are read as.
pub fn settle(shape: &Type) -> Type {
    shape.map_decimals(&|seen| match seen.places {
        0 => Type::Int,
        _ => width::settle(seen),
    })
}

/// The shape of values that a format has given the type `ty`.
pub fn of_type(ty: Type) -> Type {
    match ty {
        Type::Float => Type::Decimal(width::FLOAT),
        other => other,
    }
}

/// The narrowest type that every value of both fits.
pub fn join(left: Type, right: Type) -> Type {
    let is_scalar = |ty: &Type| !matches!(ty, Type::List(_) | Type::Object(_) | Type::Json);
    match (left, right) {
        (Type::Null, known) | (known, Type::Null) => known,
        (Type::List(left), Type::List(right)) => Type::list(join(*left, *right)),
        (Type::Object(left), Type::Object(right)) => merge(left, right),
        // Only a declaration says `Float`.
        (Type::Float, other) | (other, Type::Float) if other.is_number() => Type::Float,
        (Type::Decimal(left), Type::Decimal(right)) => numbers(width::join(left, right)),
        (Type::Decimal(seen), Type::Int) | (Type::Int, Type::Decimal(seen)) => Type::Decimal(seen),
        (Type::Time, Type::NanoTime) | (Type::NanoTime, Type::Time) => Type::NanoTime,
        (left, right) if left == right => left,
        (left, right) if is_scalar(&left) && is_scalar(&right) => Type::Text,
        _ => Type::Json,
    }
}

/// The type of `key`, if `object` is the type of objects that have it.
pub fn key_type<'t>(object: &'t Type, key: &str) -> Option<&'t Type> {
    let Type::Object(fields) = object else {
        return None;
    };
    let (_, ty) = fields.iter().find(|(name, _)| name == key)?;
    Some(ty)
}

fn merge(mut fields: Vec<(String, Type)>, more: impl IntoIterator<Item = (String, Type)>) -> Type {
    for (key, ty) in more {
        match fields.iter().position(|(name, _)| *name == key) {
            Some(at) => fields[at].1 = join(std::mem::replace(&mut fields[at].1, Type::Null), ty),
            None if fields.len() == MAX_KEYS => return Type::Json,
            None => fields.push((key, ty)),
        }
    }
    Type::Object(fields)
}
