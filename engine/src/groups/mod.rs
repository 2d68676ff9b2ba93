//! Numbers the distinct keys of rows from 0: the hash tables behind grouping.

mod composite;
mod direct_index;
mod interner;
mod key_table;
mod number_table;
mod text_index;
mod word_table;

pub use composite::KeyCode;
pub use interner::{Interner, KeyBuffer};
pub use number_table::NumberTable;

use crate::Error;
use composite::CompositeTable;
use mrql_compiler::Library;
use mrql_values::{Arena, Batch, Kind};
use std::ops::Range;

/// So many groups, a batch at a time.
pub fn batches_of(groups: usize) -> impl Iterator<Item = Range<u32>> {
    (0..groups)
        .step_by(Batch::ROWS)
        .map(move |start| start as u32..groups.min(start + Batch::ROWS) as u32)
}

/// The keys that have been seen, in the table that suits their types.
pub enum GroupTable<'c> {
    /// With no key, all rows are one group. This says whether there has been a row.
    Whole(bool),
    Number(NumberTable),
    Bytes(Interner),
    Composite(Box<CompositeTable<'c>>),
}

impl<'c> GroupTable<'c> {
    /// A table that should stay under `limit` bytes.
    pub fn new(code: &'c KeyCode, library: &'c Library, limit: usize) -> Self {
        match code.kinds[..] {
            [] => Self::Whole(false),
            [kind] if kind.borrows() || kind == Kind::Null => Self::Bytes(Interner::new(kind)),
            [kind] => Self::Number(NumberTable::new(kind, limit)),
            _ => Self::Composite(Box::new(CompositeTable::new(code, library))),
        }
    }

    /// Makes room for so many groups at once, which spares it growing step by step.
    pub fn expect(&mut self, groups: usize) {
        match self {
            Self::Whole(_) => {}
            Self::Number(table) => table.expect(groups),
            Self::Bytes(table) => table.expect(groups),
            Self::Composite(table) => table.expect(groups),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Whole(has_row) => usize::from(*has_row),
            Self::Number(table) => table.len(),
            Self::Bytes(table) => table.len(),
            Self::Composite(table) => table.len(),
        }
    }

    /// Its size in memory, with the room that growing would take.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Whole(_) => 0,
            Self::Number(table) => table.bytes(),
            Self::Bytes(table) => table.bytes(),
            Self::Composite(table) => table.bytes(),
        }
    }

    pub fn clear(&mut self) {
        match self {
            Self::Whole(has_row) => *has_row = false,
            Self::Number(table) => table.clear(),
            Self::Bytes(table) => table.clear(),
            Self::Composite(table) => table.clear(),
        }
    }

    /// Puts in `groups` the group of each row of `keys`, and adds the new ones.
    pub fn assign<'a>(
        &mut self,
        keys: Batch<'a>,
        arena: &'a Arena,
        groups: &mut Vec<u32>,
    ) -> Result<(), Error> {
        groups.resize(keys.rows(), 0);
        match self {
            Self::Whole(has_row) => *has_row |= keys.rows() > 0,
            Self::Number(table) => table.assign(&keys.columns()[0], arena, groups),
            Self::Bytes(table) => table.assign(&keys.columns()[0], arena, groups),
            Self::Composite(table) => table.assign(keys, arena, groups)?,
        }
        Ok(())
    }

    /// The keys of some groups.
    pub fn keys<'a>(&'a self, groups: &[u32], arena: &'a Arena) -> Batch<'a> {
        let rows = groups.len();
        match self {
            Self::Whole(_) => Batch::new(arena, rows, []),
            Self::Number(table) => Batch::new(arena, rows, [table.keys(groups, arena)]),
            Self::Bytes(table) => Batch::new(arena, rows, [table.keys(groups, arena)]),
            Self::Composite(table) => table.keys(groups, arena),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routine::CodeMaker;
    use mrql_compiler::Evaluation;
    use mrql_values::key::{self, Direction};
    use mrql_values::{Array, DictionaryId, Type, Value};
    use std::collections::HashMap;

    fn column<'a>(ty: &Type, batch: i64, rng: &mut fastrand::Rng, arena: &'a Arena) -> Array<'a> {
        // Numbers start close together, and spread out.
        let spread = [40, 4000, 1 << 20, i64::MAX][batch as usize / 10];
        let least = if batch % 4 == 3 { -spread } else { 0 };
        let array = Array::from_fn(ty.kind(), 300, arena, |_| {
            match (ty, rng.i64(least..spread)) {
                (_, number) if number % 7 == 0 && batch % 3 == 0 => Value::NULL,
                (Type::Int, number) => Value::int(number),
                (Type::Bool, number) => Value::bool(number > 0),
                (Type::Text, number) => {
                    Value::text(arena.alloc_str(&"k".repeat(number.rem_euclid(25) as usize)))
                }
                (_, number) => Value::list(arena.alloc([Value::int(number % 5)])),
            }
        });
        let keys = arena.alloc_slice_fill_with(300, |_| rng.u32(..300));
        match rng.u32(..3) {
            0 => array,
            1 => Array::repeat(array.get(batch as usize % 3), 300, arena),
            _ => array.as_dictionary(DictionaryId::unique(), keys),
        }
    }

    #[test]
    fn rows_share_a_group_just_if_their_keys_are_equal() {
        let (mut rng, library, list) = (
            fastrand::Rng::with_seed(1),
            Library::default(),
            Type::list(Type::Int),
        );
        let (int, text) = (Type::Int, Type::Text);
        let keys: [&[&Type]; 7] = [
            &[&int],
            &[&text],
            &[&list],
            &[&text, &text],
            &[&int, &int],
            &[&int, &text],
            &[&text, &Type::Bool, &list, &int, &text],
        ];
        for (types, evaluation) in keys
            .into_iter()
            .flat_map(|it| [(it, Evaluation::Compiled), (it, Evaluation::Interpreted)])
        {
            let code = KeyCode::new(types.iter().copied(), &mut CodeMaker::new(evaluation));
            let (mut table, mut plain, mut groups) = (
                GroupTable::new(&code, &library, usize::MAX),
                HashMap::new(),
                Vec::new(),
            );
            for number in 0..40 {
                let arena = Arena::new();
                let batch = Batch::new(
                    &arena,
                    300,
                    types.iter().map(|ty| column(ty, number, &mut rng, &arena)),
                );
                table.assign(batch, &arena, &mut groups).unwrap();
                for (row, group) in groups.iter().enumerate() {
                    let mut expected = Vec::new();
                    batch
                        .row(row)
                        .for_each(|value| key::write(value, Direction::Ascending, &mut expected));
                    assert!(table.keys(&[*group], &arena).row(0).eq(batch.row(row)));
                    assert_eq!(*plain.entry(expected).or_insert(*group), *group);
                }
                assert_eq!(table.len(), plain.len());
            }
        }
    }
}
