//! The conversion that the checker puts where a query computes with text that spells numbers or dates.

use super::convert::shown;
use crate::{Argument, Fault, Function, Kernel};
use mrql_values::text::meaning::Meaning;
use mrql_values::{Type, Value};

/// The name of that conversion.
pub const MEANING: &str = "meaning";

pub fn function() -> Function {
    Function::checked("meaning(s, how)", |call| match given(call.arguments) {
        Some(meaning) => call.taking(&[Type::Text, Type::Text], meaning.ty()),
        None => Err(call.wrong(1, "needs the meaning of a column")),
    })
    .kernel_from(|arguments, environment| {
        let meaning = given(arguments).ok_or_else(|| Fault::new("the meaning is damaged"))?;
        let is_trying = environment.is_trying;
        Ok(Kernel::strict(move |[text, _], _| {
            convert(text, &meaning, is_trying)
        }))
    })
    .converts_if(|_| true)
    .about("The number or the date that `s` spells, in the way of its column.")
}

fn given(arguments: &[Argument]) -> Option<Meaning> {
    Meaning::decoded(arguments.get(1)?.constant_text()?)
}

fn convert<'a>(text: Value<'a>, meaning: &Meaning, is_trying: bool) -> Result<Value<'a>, Fault> {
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
    match meaning.read(text.as_str()) {
        Some(value) => Ok(value),
        None if is_trying => Ok(Value::NULL),
        None => Err(super::convert::unconverted(
            text,
            Some(
                "leave such rows out with `where`, or make such values null with `try(...)` or the source's `null:`"
                    .to_owned(),
            ),
        )),
    }
}
