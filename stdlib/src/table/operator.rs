//! The hidden functions that operators lower to.

use super::aggregate::moment_and_reach;
use super::text::{list_of, offset};
use crate::clock::Clock;
use crate::signature::{Call, Resolution};
use crate::{Argument, Function, Kernel};
use mrql_values::Type::{self, Bool, Int, Json, List, NanoTime, Null, Object, Text, Time};
use mrql_values::text::calendar::SECOND;
use mrql_values::{Arena, Constant, ConstantSet, Value, View, json, text};

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("[](base, index)", check_index)
            .strict(|[base, position], arena| Ok(index(base, position, arena).unwrap_or(Value::NULL)))
            .about("An element of a list or a JSON array, a character of a text, or a field of a JSON object."),
        Function::checked("[,]([elements, ...])", check_list)
            .kernel_from(|_, _| Ok(Kernel::new(|values, arena| Ok(Value::list(arena.alloc_slice_copy(values))))))
            .about("A list of the arguments."),
        Function::checked("[*](array)", |call| call.taking(&[Json], Type::list(Json)))
            .strict(|[array], arena| {
                Ok(list_of(json::elements(array.as_str()).map(|raw| json::convert(raw, &Json, arena)), arena))
            })
            .about("The elements of a JSON array as a list; empty for any other JSON value."),
        Function::checked("match … within(t, distance)", |call| call.taking(&moment_and_reach(call)?, Null))
            .about("The types in which `match` measures. It is never evaluated."),
        Function::checked("[?](value, list)", check_membership)
            .kernel_from(|arguments, _| Ok(membership_kernel(&arguments[1])))
            .about("Whether the value is in the list, with nulls as in SQL."),
        Function::checked(".(object, key)", check_field)
            .kernel_from(|arguments, _| {
                let ty = field_type(arguments);
                // Where the keys have types, the checker has chosen the spelling.
                let is_dotted = arguments[1].constant_text().is_some_and(|key| key.contains('.'));
                let find = if is_dotted && arguments[0].ty == Json { json::field_in_any_spelling } else { json::field };
                Ok(Kernel::strict(move |[object, key], arena| {
                    let raw = find(object.as_str(), key.as_str());
                    Ok(raw.map_or(Value::NULL, |raw| json::convert(raw, &ty, arena)))
                }))
            })
            .about("A field of a JSON object, by a constant key, in the type inferred for it."),
        Function::checked("with_offset(times)", |call| call.returning(spelled(call.ty(0))))
            .kernel_from(|_, environment| {
                let mut clock = Clock::new(environment.timezone());
                Ok(Kernel::strict(move |[times], arena| Ok(with_offset(times, &mut clock, arena))))
            })
            .about("A time, or the times in a list, as text with the local offset."),
    ]
}

/// The type of [`with_offset`].
fn spelled(ty: &Type) -> Type {
    match ty {
        Time | NanoTime => Text,
        List(element) => Type::list(spelled(element)),
        other => other.clone(),
    }
}

fn with_offset<'a>(value: Value<'a>, clock: &mut Clock, arena: &'a Arena) -> Value<'a> {
    match value.view() {
        View::List(items) => list_of(
            items.iter().map(|item| with_offset(*item, clock, arena)),
            arena,
        ),
        View::Time(_) | View::NanoTime(_) => {
            let instant = value.micros();
            let local = clock.local(instant);
            let (sign, east) = (
                if local < instant { '-' } else { '+' },
                local.abs_diff(instant) / SECOND as u64,
            );
            let shown = text::to_string(value.with_micros(local).unwrap_or(Value::time(local)));
            let (shown, hours, minutes) =
                (shown.trim_end_matches('Z'), east / 3600, east / 60 % 60);
            // Only the local mean times of long ago have seconds.
            let seconds = if east % 60 == 0 {
                String::new()
            } else {
                format!(":{:02}", east % 60)
            };
            Value::text(
                bumpalo::format!(in arena, "{}{}{:02}:{:02}{}", shown, sign, hours, minutes, seconds).into_bump_str(),
            )
        }
        _ => value,
    }
}

fn refusal(position: usize, message: String) -> Resolution {
    Err(crate::Mismatch {
        argument: Some(position),
        message,
    })
}

fn check_index(call: &Call<'_>) -> Resolution {
    match (call.ty(0), call.ty(1)) {
        (Null, Int | Text | Null) => call.returning(Null),
        (List(element), Int | Null) => call.returning((**element).clone()),
        (Text, Int | Null) => call.returning(Text),
        (Json | Object(_), Int | Text | Null) => call.returning(Json),
        (Null | Json | Object(_), index) => {
            refusal(1, format!("json is indexed by int or text, not {index}"))
        }
        (base @ (List(_) | Text), index) => {
            refusal(1, format!("a {base} is indexed by int, not {index}"))
        }
        (base, _) => refusal(
            0,
            format!("only a list, text or json can be indexed, not {base}"),
        ),
    }
}

#[inline]
fn index<'a>(base: Value<'a>, position: Value<'a>, arena: &'a Arena) -> Option<Value<'a>> {
    match (base.view(), position.view()) {
        (View::List(items), View::Int(position)) => {
            let position = if position < 0 {
                position + items.len() as i64
            } else {
                position
            };
            items.get(usize::try_from(position).ok()?).copied()
        }
        (View::Text(text), View::Int(position)) => text[offset(text, position)?..]
            .split_inclusive(|_| true)
            .next()
            .map(Value::text),
        (View::Json(raw), View::Int(position)) => {
            Some(json::convert(json::element(raw, position)?, &Json, arena))
        }
        (View::Json(raw), View::Text(key)) => {
            Some(json::convert(json::field(raw, key)?, &Json, arena))
        }
        _ => None,
    }
}

fn check_list(call: &Call<'_>) -> Resolution {
    let element = Call {
        name: "[...]",
        arguments: call.arguments,
    }
    .common()?;
    call.taking(
        &vec![element.clone(); call.arguments.len()],
        Type::list(element),
    )
}

fn check_membership(call: &Call<'_>) -> Resolution {
    match Type::list(call.ty(0).clone()).common(call.ty(1)) {
        Some(List(element)) if element.is_ordered() => {
            call.taking(&[(*element).clone(), List(element)], Bool)
        }
        _ => refusal(
            1,
            format!("`in` cannot look for {} in {}", call.ty(0), call.ty(1)),
        ),
    }
}

/// A constant list of scalars becomes a hash set.
fn membership_kernel(list: &Argument) -> Kernel {
    let items = if let Some(Constant::List(items)) = &list.constant {
        Some(items)
    } else {
        None
    };
    let Some(set) = items.and_then(ConstantSet::new) else {
        return Kernel::strict(|[value, list], _| Ok(membership(value, list.as_list())));
    };
    Kernel::strict(move |[value, _], _| {
        let is_listed = set.contains(&value);
        Ok(if set.has_null && !is_listed {
            Value::NULL
        } else {
            Value::bool(is_listed)
        })
    })
}

fn membership(value: Value<'_>, items: &[Value<'_>]) -> Value<'static> {
    if items.iter().any(|item| item.order(value).is_eq()) {
        Value::bool(true)
    } else if items.iter().any(|item| item.is_null()) {
        Value::NULL
    } else {
        Value::bool(false)
    }
}

fn check_field(call: &Call<'_>) -> Resolution {
    match (call.ty(0), call.arguments[1].constant_text()) {
        (_, None) => refusal(1, "the name of a field must be constant text".to_owned()),
        (Null | Json | Object(_), _) => call.returning(field_type(call.arguments)),
        (Text, Some(key)) => refusal(
            0,
            format!("text has no field `{key}`; if it holds JSON, use `parse_json(...).{key}`"),
        ),
        (base, Some(key)) => refusal(
            0,
            format!("{base} has no field `{key}`; only json has fields"),
        ),
    }
}

fn field_type(arguments: &[Argument]) -> Type {
    match &arguments[0].ty {
        Object(fields) => {
            let field = fields
                .iter()
                .find(|(name, _)| Some(name.as_str()) == arguments[1].constant_text());
            field.map_or(Null, |(_, ty)| ty.clone())
        }
        other => other.clone(),
    }
}
