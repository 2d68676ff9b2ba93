//! The hidden functions that read all the wanted fields of a JSON text while it is parsed.

use super::convert::failed;
use crate::{Argument, Environment, Function, Kernel};
use mrql_values::{Value, json};

/// The name of the function that gives a list of a JSON value and its fields.
pub const JSON_PATHS: &str = "json_paths";

/// The name of the function that takes one of those.
pub const JSON_PATH: &str = "json_path";

pub fn functions() -> Vec<Function> {
    let parse = Function::lowered("json_paths(s, names)")
        .kernel_from(|arguments, environment| Ok(parse_kernel(&arguments[1], environment)))
        .converts_if(|_| true)
        .about("A list of `parse_json(s)`, and of its field under each of the constant `names`.");
    let take = Function::lowered("json_path(values, place, name)")
        .strict(|[values, place, _], _| Ok(values.as_list()[place.as_int() as usize]))
        .about("The value at `place` in a result of `json_paths`. Plans and messages show the `name` of that field.");
    vec![parse.tried(), parse, take]
}

fn parse_kernel(names: &Argument, environment: &Environment) -> Kernel {
    let arena = mrql_values::Arena::new();
    let names = names.constant.as_ref().map(|names| names.value(&arena));
    let names = names.unwrap_or_default().as_list().iter();
    let paths = json::Paths::new(names.map(|name| name.as_str().to_owned()).collect());
    let is_trying = environment.is_trying;
    let mut found = Vec::new();
    Kernel::strict(move |[s, _], arena| {
        let text = s.as_str();
        if !paths.find(text, &mut found) {
            return failed(s, is_trying, |_| None, arena);
        }
        let values = arena.alloc_slice_fill_with(1 + found.len(), |at| {
            let raw = match at {
                0 => text.trim_ascii(),
                _ => &text[found[at - 1].clone()],
            };
            match raw {
                "" | "null" => Value::NULL,
                _ => Value::json(raw),
            }
        });
        Ok(Value::list(values))
    })
}
