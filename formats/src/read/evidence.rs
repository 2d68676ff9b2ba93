//! Gathers what a stretch of text says about types, both for the first guess and after a misfit.

use crate::Scan;
use crate::parse::{Parser, Rows};
use crate::typing::{Known, Typing};
use mrql_values::Arena;
use std::collections::HashMap;

/// The evidence in `text`, from the record at `at` on, for each field of `scan` and each key that it lacks.
pub(super) fn gather(parser: &mut dyn Parser, text: &str, mut at: usize, scan: &Scan) -> Vec<Known> {
    let (unseen, spelling) = (Typing::unseen(scan.format.definition().keys), &scan.options.spelling);
    let (mut seen, mut places, mut arena) = (Vec::<Known>::new(), HashMap::<String, usize>::new(), Arena::new());
    let mut place_of = |name: &str, seen: &mut Vec<Known>| match places.get(name) {
        Some(&place) => place,
        None => {
            places.insert(name.to_owned(), seen.len());
            seen.push(Known::new(name, scan.typing(name).unwrap_or(&unseen).blank()));
            seen.len() - 1
        }
    };
    while at < text.len() {
        arena.reset();
        let mut rows = Rows::new(text, at, scan.fields.len(), &arena);
        parser.parse(&mut rows);
        at = rows.at;
        for (slot, field) in scan.fields.iter().enumerate() {
            let mut values =
                (0..rows.count).map(|row| rows.value(slot, row)).filter(|value| !value.is_null()).peekable();
            if values.peek().is_some() {
                let place = place_of(&field.column, &mut seen);
                values.for_each(|value| seen[place].typing.observe(value, &field.path, spelling));
            }
        }
        for stray in &rows.strays {
            let place = place_of(stray.key, &mut seen);
            seen[place].typing.observe(stray.value, &[], spelling);
        }
    }
    seen
}
