//! The hidden functions that the `template` stage is made of.
//!
//! ```text
//! message ──mask──▶ shape ──merge, among the distinct shapes of one length──▶ template
//! ```
//!
//! Both steps depend only on the set of messages, never on their order or on how often each comes.

mod mask;
mod merge;
mod words;

use crate::{Function, Kernel};
use mrql_values::Type::{self, Int, Text};
use mrql_values::{Arena, Value};

/// What a template has in the place of a value.
const WILDCARD: &str = "<*>";
/// What a shape takes in a list besides its text.
const OVERHEAD_BYTES: usize = 8;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("template_shape(message)", [Text], Text)
            .kernel_from(|_, _| {
                let mut shape = String::new();
                Ok(Kernel::strict(move |[message], arena| {
                    mask::write_shape(message.as_str(), &mut shape);
                    Ok(Value::text(arena.alloc_str(&shape)))
                }))
            })
            .about("The first line of a message, with `<*>` for all that looks like a value."),
        Function::new("template_words(shape)", [Text], Int)
            .strict(|[shape], _| {
                Ok(Value::int(
                    1 + shape.as_str().bytes().filter(|byte| *byte == b' ').count() as i64,
                ))
            })
            .about("How many words a shape has."),
        Function::new("template_bytes(shape)", [Text], Int)
            .strict(|[shape], _| Ok(Value::int((shape.as_str().len() + OVERHEAD_BYTES) as i64)))
            .about("The memory that a shape takes in a list."),
        Function::new(
            "template_pairs(shapes)",
            [Type::list(Text)],
            Type::list(Type::list(Text)),
        )
        .strict(|[shapes], arena| Ok(pairs(shapes.as_list(), arena)))
        .about("Each of some distinct shapes that is not its own template, with its template."),
    ]
}

fn pairs<'a>(shapes: &[Value<'a>], arena: &'a Arena) -> Value<'a> {
    let mut shapes: Vec<_> = shapes.iter().map(|shape| shape.as_str()).collect();
    shapes.sort_unstable();
    let mut templates = vec![""; shapes.len()];
    let mut tidy = String::new();
    for (template, its_shapes) in merge::templates(&shapes) {
        // Values that have come to stand side by side are one.
        mask::write_shape(&template, &mut tidy);
        let template = &*arena.alloc_str(&tidy);
        for at in its_shapes {
            templates[at] = template;
        }
    }
    let mut pairs = Vec::new();
    for (shape, template) in shapes.into_iter().zip(templates) {
        if shape != template {
            pairs.push(Value::list(arena.alloc([shape, template].map(Value::text))));
        }
    }
    Value::list(arena.alloc_slice_copy(&pairs))
}
