//! The conversions that the checker puts where a query uses what a text means.

use super::convert::shown;
use crate::{Argument, Fault, Function, Kernel};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::severity::Severity;
use mrql_values::text::spelling::Reading;
use mrql_values::{Arena, Kind, Type, Value, View, text};

/// The name of the conversion to numbers, durations, dates and levels.
pub const MEANING: &str = "meaning";

/// The name of the function that orders a time among those of any year and unit.
pub const UNIX_NANOS: &str = "unix_nanos";

pub fn functions() -> Vec<Function> {
    let meaning = Function::checked("meaning(s, how)", |call| match given(call.arguments) {
        Some(meaning) => {
            let [text, spelled] = [Type::Text, meaning.ty()].map(|ty| call.ty(0).with_innermost(ty));
            call.taking(&[text, Type::Text], spelled)
        }
        None => Err(call.wrong(1, "needs the meaning of a column")),
    })
    .kernel_from(|arguments, environment| {
        let meaning = given(arguments).ok_or_else(|| Fault::new("the meaning is damaged"))?;
        let is_trying = environment.is_trying;
        if matches!(arguments[0].ty, Type::List(_)) {
            return Ok(Kernel::strict(move |[list, _], arena| {
                convert_elements(list, &meaning, is_trying, arena)
            }));
        }
        Ok(Kernel::strict(move |[text, _], arena| {
            convert(text, &meaning, is_trying, arena)
        }))
    })
    .converts_if(|_| true)
    .about("The number, duration, date or level that `s` spells, in the way of its column. Of a list, a list of those.");
    let level_name = Function::checked("level_name(level)", |call| call.returning(Type::Text))
        .strict(|[level], arena| {
            let spelled = match level.kind() {
                Kind::Text if Severity::is_name(level.as_str()) => return Ok(level),
                Kind::Text => level.as_str(),
                _ => arena.alloc_str(&text::to_string(level)),
            };
            Ok(Value::text(
                Severity::of_text(spelled).map_or(spelled, |it| it.name()),
            ))
        })
        .about("The name of a level that is a word or a number; anything else as text.");
    let unix_nanos = Function::lowered("unix_nanos(t)")
        .strict(|[time], arena| Ok(text::moment::unix_nanos(time, arena)))
        .about("The nanoseconds since 1970, as a decimal.");
    let counted_time = Function::new("counted_time(number)", [Type::Text], Type::Time)
        .strict(|[number], _| match text::moment::counted(number.as_str()) {
            Some(time) => Ok(Value::time(time.micros())),
            None => Err(Fault::new(format!(
                "{} is not a time since 1970",
                shown(number)
            ))),
        })
        .fails_if(|_| true)
        .about("The time that a log counts since 1970, in the unit that its digits suggest.");
    vec![
        meaning.tried(),
        meaning,
        level_name,
        unix_nanos,
        counted_time,
    ]
}

fn convert_elements<'a>(
    value: Value<'a>,
    meaning: &Meaning,
    is_trying: bool,
    arena: &'a Arena,
) -> Result<Value<'a>, Fault> {
    match value.view() {
        View::List(items) => {
            let converted = arena.alloc_slice_try_fill_with(items.len(), |at| {
                convert_elements(items[at], meaning, is_trying, arena)
            })?;
            Ok(Value::list(converted))
        }
        _ if value.is_null() => Ok(value),
        _ => convert(value, meaning, is_trying, arena),
    }
}

fn given(arguments: &[Argument]) -> Option<Meaning> {
    Meaning::decoded(arguments.get(1)?.constant_text()?)
}

fn convert<'a>(
    text: Value<'a>,
    meaning: &Meaning,
    is_trying: bool,
    arena: &'a Arena,
) -> Result<Value<'a>, Fault> {
    // Only a reader knows the order of the records, which tells the two hours apart.
    if meaning.is_at_clock_change(text.as_str()) {
        let message = format!(
            "the local time \"{}\" happens twice or never, because the clocks change",
            shown(text)
        );
        return Err(
            Fault::new(message).with_advice("declare its column a time, with `types:`".to_owned())
        );
    }
    match meaning.read(text.as_str(), arena) {
        Some(value) => Ok(value),
        None if meaning.is_beyond_nanos(text.as_str()) => Err(Fault::beyond_nanos(&shown(text))),
        None if is_trying => Ok(Value::NULL),
        None if meaning.reading == Reading::Level => {
            let advice = "leave such rows out with `where`, or put `try(...)` around the comparison";
            Err(Fault::new(format!("\"{}\" is no level that mrql knows", shown(text))).with_advice(advice.to_owned()))
        }
        None => Err(super::convert::unconverted(
            text,
            Some(
                "leave such rows out with `where`, or make such values null with `try(...)` or the source's `null:`"
                    .to_owned(),
            ),
        )),
    }
}
