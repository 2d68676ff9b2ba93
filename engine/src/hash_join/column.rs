//! The columns of a join table.

use crate::groups::Interner;
use mrql_values::columnar::Encoded;
use mrql_values::{Arena, Array, DictionaryId, Kind, OwnedArray, Value};

/// A column of text with up to so many distinct values becomes a dictionary.
const MOST_DICTIONARY_VALUES: usize = 1 << 14;

pub enum BuiltColumn {
    Plain(OwnedArray),
    /// The same where only row 0 is null, so that rows which all have a match need no bitmap.
    NullFirst(OwnedArray),
    /// The distinct values, and the key of each row.
    Dictionary(DictionaryId, OwnedArray, Vec<u16>),
}

/// A value for a row 0 that is never read. Unlike null, it needs no validity bitmap.
pub fn filler(kind: Kind) -> Value<'static> {
    match kind {
        Kind::Text => Value::text(""),
        Kind::Json => Value::json("0"),
        Kind::List => Value::list(&[]),
        _ if kind.borrows() => Value::held_as_text(kind, ""),
        _ => Value::from_word(kind, 0),
    }
}

/// Gives `receive` the value `first`, and then the column at `place` of each batch, until it returns `None`.
fn each_array(
    (batches, place): (&[Encoded<'_>], usize),
    first: Value<'static>,
    mut receive: impl for<'a> FnMut(Array<'a>, &'a Arena) -> Option<()>,
) -> Option<()> {
    let mut arena = Arena::new();
    receive(Array::from_values(first.kind(), &[first], &arena), &arena)?;
    batches.iter().try_for_each(|batch| {
        arena.reset();
        receive(batch.column(place, &arena), &arena)
    })
}

fn rows(batches: &[Encoded<'_>]) -> usize {
    1 + batches.iter().map(|batch| batch.rows).sum::<usize>()
}

/// The value `first`, and then the column at `place` of all `batches`.
pub fn gather(
    batches: &[Encoded<'_>],
    place: usize,
    kind: Kind,
    first: Value<'static>,
) -> OwnedArray {
    let mut values = OwnedArray::with_capacity(kind, rows(batches));
    each_array((batches, place), first, |array, arena| {
        values.append(&array, arena);
        Some(())
    });
    values
}

impl BuiltColumn {
    pub fn new(batches: &[Encoded<'_>], place: usize, kind: Kind, first: Value<'static>) -> Self {
        let dictionary = if kind == Kind::Text {
            Self::dictionary(batches, place, first)
        } else {
            None
        };
        dictionary.unwrap_or_else(|| {
            let values = gather(batches, place, kind, first);
            let valid = values.as_array().validity().unwrap_or_default();
            match valid {
                [0xFE, rest @ ..] if rest.iter().all(|bits| *bits == u8::MAX) => {
                    Self::NullFirst(values)
                }
                _ => Self::Plain(values),
            }
        })
    }

    fn dictionary(batches: &[Encoded<'_>], place: usize, first: Value<'static>) -> Option<Self> {
        let (mut interner, mut keys, mut numbers) = (
            Interner::new(Kind::Text),
            Vec::with_capacity(rows(batches)),
            Vec::new(),
        );
        each_array((batches, place), first, |array, arena| {
            interner.assign(&array, arena, &mut numbers);
            keys.extend(numbers.iter().map(|number| *number as u16));
            (interner.len() <= MOST_DICTIONARY_VALUES).then_some(())
        })?;
        let (mut values, arena) = (
            OwnedArray::with_capacity(Kind::Text, interner.len()),
            Arena::new(),
        );
        values.append(
            &Array::from_fn(Kind::Text, interner.len(), &arena, |key| {
                interner.key(key as u32, &arena)
            }),
            &arena,
        );
        Some(Self::Dictionary(DictionaryId::unique(), values, keys))
    }

    /// Its values in these rows.
    pub fn take<'a>(&'a self, rows: &'a [u32], arena: &'a Arena) -> Array<'a> {
        match self {
            Self::NullFirst(values) if !rows.contains(&0) => {
                let values = values.as_array();
                Array::new(values.kind(), values.slots(), None).take(rows, arena)
            }
            Self::Plain(values) | Self::NullFirst(values) => values.as_array().take(rows, arena),
            Self::Dictionary(id, values, keys) => values.as_array().as_dictionary(
                *id,
                arena.alloc_slice_fill_iter(rows.iter().map(|row| u32::from(keys[*row as usize]))),
            ),
        }
    }
}
