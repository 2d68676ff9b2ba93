//! The hash that splits a hot key by the values that are counted in it. Rows and pieces of states agree on it.

use mrql_runtime::partition::hash;
use mrql_values::key::{HASH_FACTOR, mix};
use mrql_values::{Arena, Batch, Kind, Value, row};

pub const CLASSES: usize = 64;
pub const CLASS_SHIFT: u32 = u64::BITS - CLASSES.ilog2();

#[inline(always)]
fn with(before: u64, value: Value<'_>) -> u64 {
    let word = match value.kind() {
        Kind::Null => 0,
        Kind::List => {
            let mut bytes = Vec::new();
            row::write(value, &mut bytes);
            hash(&bytes)
        }
        kind if kind.borrows() => hash(value.as_str().as_bytes()),
        _ => value.word(),
    };
    mix(mix(before, word), HASH_FACTOR)
}

/// That of one row's values.
#[inline(always)]
pub fn spread<'v>(values: impl IntoIterator<Item = Value<'v>>) -> u64 {
    values.into_iter().fold(HASH_FACTOR, with)
}

/// That of each of `rows`.
pub fn spreads<'a>(rows: Batch<'a>, arena: &'a Arena) -> &'a mut [u64] {
    let spreads = arena.alloc_slice_fill_copy(rows.rows(), spread([]));
    for column in rows.columns() {
        (spreads.iter_mut().zip(column.iter())).for_each(|(it, value)| *it = with(*it, value));
    }
    spreads
}

/// What takes its place where there is a combiner: one of few values, so that many share a piece.
pub fn class(spread: u64) -> u64 {
    spread >> CLASS_SHIFT << CLASS_SHIFT | 1 << (CLASS_SHIFT - 1)
}
