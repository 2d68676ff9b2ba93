//! The three jobs. None has a combiner.

use crate::tally::Tally;
use mrql_runtime::partition::hash;
use mrql_runtime::{Emitter, Error, Extras, Rows, Shape};
use mrql_values::key::Direction;
use mrql_values::{Arena, Batch, Type, Value};
use std::collections::HashMap;

const SESSION_GAP_SECONDS: i64 = 30 * 60;

/// Emits the part of each word that `key` picks. A hot key is split evenly.
fn map_words(text: &str, out: &mut Emitter<'_>, key: impl Fn(&str) -> &str) -> Result<(), Error> {
    let keys = text
        .split_ascii_whitespace()
        .map(|word| Value::text(key(word)));
    let (keys, arena) = (Vec::from_iter(keys), Arena::new());
    out.emit(
        Batch::from_rows(&arena, keys.len(), 1, &keys),
        Extras::default(),
        &arena,
    )
}

#[derive(Default)]
pub struct WordCount;

impl Tally for WordCount {
    const NAME: &str = "Word count";

    fn map(text: &str, out: &mut Emitter<'_>) -> Result<(), Error> {
        map_words(text, out, |word| word)
    }
}

#[derive(Default)]
pub struct FirstCharacter;

impl Tally for FirstCharacter {
    const NAME: &str = "First character";

    fn map(text: &str, out: &mut Emitter<'_>) -> Result<(), Error> {
        map_words(text, out, |word| &word[..word.ceil_char_boundary(1)])
    }
}

/// Counts the pages and the sessions of each country. A hot country is split by visitor.
#[derive(Default)]
pub struct Sessions {
    last_seen: HashMap<u64, i64>,
}

impl Tally for Sessions {
    const NAME: &str = "Sessions";

    fn shape() -> Shape {
        Shape {
            keys: vec![Type::Text],
            order: vec![(Type::Int, Direction::Ascending)],
            values: vec![Type::Int],
        }
    }

    fn map(text: &str, out: &mut Emitter<'_>) -> Result<(), Error> {
        let (mut values, mut visitors, arena) = (Vec::new(), Vec::new(), Arena::new());
        for line in text.lines() {
            let mut fields = line.split(' ');
            let [time, visitor, country] =
                std::array::from_fn(|_| fields.next().expect("a visit has three fields"));
            let (time, visitor) = (
                time.parse().expect("a visit has a time"),
                hash(visitor.as_bytes()),
            );
            values.extend([
                Value::text(country),
                Value::int(time),
                Value::int(visitor as i64),
            ]);
            visitors.push(visitor);
        }
        let extras = Extras {
            spreads: Some(&visitors),
            payloads: None,
        };
        out.emit(
            Batch::from_rows(&arena, visitors.len(), 3, &values),
            extras,
            &arena,
        )
    }

    fn marks<'a>(&mut self, rows: Rows<'a>, arena: &'a Arena) -> usize {
        let [times, visitors] = [1, 2].map(|column| rows.column(column, arena).words());
        let starts_session = |(time, visitor): &(&u64, &u64)| {
            let previous = self.last_seen.insert(**visitor, **time as i64);
            previous.is_none_or(|previous| **time as i64 - previous >= SESSION_GAP_SECONDS)
        };
        times.iter().zip(visitors).filter(starts_session).count()
    }
}
