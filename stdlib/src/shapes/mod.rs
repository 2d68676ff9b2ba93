//! The hidden functions that `fill`, `pivot`, `sample` and joins on networks are lowered to.

mod cells;
mod networks;
mod steps;

use crate::{Fault, Function, Kernel};
use mrql_values::Type::{Bool, Int};
use mrql_values::Value;
use mrql_values::text::{shortened, to_string, visible};

const SHOWN_CHARACTERS: usize = 80;

/// What the row with this number draws for a `sample`.
pub fn draw(row: i64) -> i64 {
    xxhash_rust::xxh3::xxh3_64(&row.to_le_bytes()) as i64
}

pub fn functions() -> Vec<Function> {
    let own = vec![
        Function::new("draw(n)", [Int], Int)
            .strict(|[n], _| Ok(Value::int(draw(n.as_int()))))
            .about("A number that looks random, and is always the same for `n`."),
        Function::checked("refuse(parts, ...)", |call| call.returning(Bool))
            .kernel_from(|_, _| Ok(Kernel::new(|parts, _| Err(refusal(parts)))))
            .fails_if(|_| true)
            .unfoldable()
            .about(
                "Stops the run. Its message is the arguments, which are words and values in turn.",
            ),
    ];
    [
        own,
        cells::functions(),
        networks::functions(),
        steps::functions(),
    ]
    .concat()
}

fn refusal(parts: &[Value<'_>]) -> Fault {
    let part = |(at, part): (usize, &Value<'_>)| match at % 2 {
        0 => part.as_str().to_owned(),
        _ if part.is_null() => "null".to_owned(),
        _ => shortened(&to_string(*part), SHOWN_CHARACTERS).to_string(),
    };
    Fault::complete(visible(
        &parts.iter().enumerate().map(part).collect::<String>(),
    ))
}
