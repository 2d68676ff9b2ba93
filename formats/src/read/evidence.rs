//! Gathers what a stretch of text says about types, both for the first guess and after a misfit.

use crate::Scan;
use mrql_input::{Parser, Rows};
use mrql_schema::typing::{Known, Typing};
use mrql_values::Arena;
use std::collections::HashMap;

/// The evidence in `text`, from the record at `at` on, for each field of `scan` and each key that it lacks.
pub(super) fn gather(
    parser: &mut dyn Parser,
    text: &str,
    mut at: usize,
    scan: &Scan,
) -> Vec<Known> {
    let (unseen, spelling) = (Typing::unseen(scan.keys), &scan.options.spelling);
    let (mut seen, mut places, mut arena) = (
        Vec::<Known>::new(),
        HashMap::<String, usize>::new(),
        Arena::new(),
    );
    let mut place_of = |name: &str, seen: &mut Vec<Known>| match places.get(name) {
        Some(&place) => place,
        None => {
            places.insert(name.to_owned(), seen.len());
            seen.push(Known::new(
                name,
                scan.typing(name).unwrap_or(&unseen).blank(),
            ));
            seen.len() - 1
        }
    };
    while at < text.len() {
        arena.reset();
        let mut rows = Rows::new(text, at, scan.fields.len(), &arena);
        parser.parse(&mut rows);
        at = rows.at;
        let first_row = |slot: usize| (0..rows.count).find(|row| !rows.value(slot, *row).is_null());
        let present: Vec<_> = (0..scan.fields.len())
            .filter(|slot| !rows.is_absent(*slot))
            .filter_map(|slot| Some((slot, first_row(slot)?)))
            .collect();
        // New keys are listed by the row that first has them, so their order does not depend on where chunks start.
        let named = present
            .iter()
            .map(|&(slot, row)| (row, scan.fields[slot].column.as_str()));
        let mut keys: Vec<_> = named
            .chain(rows.strays.iter().map(|stray| (stray.row, stray.key)))
            .collect();
        keys.sort_by_key(|(row, _)| *row);
        keys.into_iter()
            .for_each(|(_, key)| _ = place_of(key, &mut seen));
        for (slot, first) in present {
            let (field, values) = (
                &scan.fields[slot],
                (first..rows.count).map(|row| rows.value(slot, row)),
            );
            let place = place_of(&field.column, &mut seen);
            values
                .filter(|value| !value.is_null())
                .for_each(|value| seen[place].typing.observe(value, &field.path, spelling));
        }
        for stray in &rows.strays {
            let place = place_of(stray.key, &mut seen);
            seen[place].typing.observe(stray.value, &[], spelling);
        }
    }
    seen
}
