//! JSON text to values.

use super::{elements, members, string_content};
use crate::text::{duration, moment, number, width};
use crate::{Arena, Type, Value};

/// The valid JSON value `raw` as a value of type `ty`, or null if it does not fit.
///
/// As text, a string is its content, and a number or a boolean is its spelling.
pub fn convert<'a>(raw: &'a str, ty: &Type, arena: &'a Arena) -> Value<'a> {
    let raw = raw.trim_ascii();
    match ty {
        Type::Object(_) if raw.starts_with('{') => Value::json(raw),
        Type::List(element) if raw.starts_with('[') => {
            let items = elements(raw).map(|item| convert(item, element, arena));
            Value::list(bumpalo::collections::Vec::from_iter_in(items, arena).into_bump_slice())
        }
        _ => fit(raw, ty, arena)
            .inspect(|value| number::warn_if_rounded(raw, *value))
            .unwrap_or(Value::NULL),
    }
}

/// As [`convert`], but `None` unless all of `raw`, to any depth, fits `ty`.
pub fn fit<'a>(raw: &'a str, ty: &Type, arena: &'a Arena) -> Option<Value<'a>> {
    match (*raw.as_bytes().first()?, ty) {
        (b'n', _) => Some(Value::NULL),
        (_, Type::Json) => Some(Value::json(raw)),
        (b'"', Type::Text) => Some(Value::text(string_content(raw, arena))),
        (b'"', Type::Time | Type::NanoTime) => {
            moment::rfc3339(string_content(raw, arena).as_bytes())?.in_unit_of(ty.kind())
        }
        (b'"', Type::Float) => match raw {
            r#""Infinity""# => Some(Value::float(f64::INFINITY)),
            r#""-Infinity""# => Some(Value::float(f64::NEG_INFINITY)),
            _ => None,
        },
        (b'"', Type::Date) => {
            moment::iso_date(string_content(raw, arena).as_bytes()).map(Value::date)
        }
        (b'[', Type::List(element)) => {
            let mut items = bumpalo::collections::Vec::new_in(arena);
            for item in elements(raw) {
                items.push(
                    fit(item, element, arena)
                        .inspect(|value| number::warn_if_rounded(item, *value))?,
                );
            }
            Some(Value::list(items.into_bump_slice()))
        }
        (b'{', Type::Object(fields)) => {
            for (key, value) in members(raw) {
                fit(
                    value,
                    &fields.iter().find(|(name, _)| *name == key)?.1,
                    arena,
                )?;
            }
            Some(Value::json(raw))
        }
        (b'"' | b'[' | b'{', _) => None,
        (_, Type::Text) => Some(Value::text(raw)),
        (first @ (b't' | b'f'), Type::Bool) => Some(Value::bool(first == b't')),
        (_, Type::Int) => number::parse_int(raw).map(Value::int),
        (_, Type::Decimal(ty)) => width::fit(raw, *ty, arena),
        (_, Type::Duration | Type::NanoDuration) => duration::parse(raw)?.in_unit_of(ty.kind()),
        (_, Type::Float) => number::strict_float(raw).map(Value::float),
        _ => None,
    }
}

/// Appends the values inside `value`, of type `ty`, that [`Type::leaves`] lists.
pub fn push_leaves<'a>(value: Value<'a>, ty: &Type, arena: &'a Arena, leaves: &mut Vec<Value<'a>>) {
    let Some(fields) = ty.fields() else {
        return leaves.push(value);
    };
    let object = if value.is_null() {
        "{}"
    } else {
        value.as_str()
    };
    let members = Vec::from_iter(members(object));
    for (key, ty) in fields {
        let member = members.iter().rfind(|(name, _)| name == key);
        let inner = member.map_or(Value::NULL, |(_, raw)| convert(raw, ty, arena));
        push_leaves(inner, ty, arena, leaves);
    }
}
