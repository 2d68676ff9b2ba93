//! Taking JSON objects apart.

use super::text::list_of;
use crate::text_builder::TextBuilder;
use crate::{Function, Kernel};
use mrql_values::Type::{self, Json, Object, Text};
use mrql_values::{Arena, Value, json};

pub fn functions() -> Vec<Function> {
    let entry = Object(vec![("key".to_owned(), Text), ("value".to_owned(), Json)]);
    vec![
        Function::new("entries(object)", [Json], Type::list(entry))
            .kernel_from(|_, _| {
                let mut text = TextBuilder::default();
                Ok(Kernel::strict(move |[object], arena| Ok(entries(object.as_str(), &mut text, arena))))
            })
            .about(
                "A list of `{key, value}`, for `explode`; null if it is no object. A key is text, and a value is json.",
            )
            .example(r#"entries(parse_json('{"a": 1, "b": 2}'))[1].key"#, r#""b""#)
            .example(r#"int(entries(parse_json('{"a": 1}'))[0].value)"#, "1"),
    ]
}

fn entries<'a>(object: &str, text: &mut TextBuilder, arena: &'a Arena) -> Value<'a> {
    if !object.trim_start().starts_with('{') {
        return Value::NULL;
    }
    let entry = |(key, value): (std::borrow::Cow<'_, str>, &str)| {
        text.clear();
        text.push_str(r#"{"key":"#);
        text.push_quoted(&key);
        for part in [r#","value":"#, value, "}"] {
            text.push_str(part);
        }
        Value::json(text.finish(arena))
    };
    list_of(json::members(object).map(entry), arena)
}
