//! Loops over whole columns of numbers, dates or times, which the compiler can vectorise.
//!
//! Each is a [shortcut](crate::Kernel::with_shortcut). It gives `None` if some row needs more care.

use mrql_values::simd::widest;
use mrql_values::{Arena, Array, Batch, Kind, Slots};

/// The words of the first argument, if it is of this `kind`, and which are not null.
#[inline(always)]
pub fn first<'a>(rows: Batch<'a>, kind: Kind, arena: &'a Arena) -> Option<Array<'a>> {
    let first = rows.columns().first().filter(|it| it.kind() == kind)?;
    Some(first.flatten(arena))
}

/// A column of `kind`, with what `each` makes of each word of the flat `column`. It also says whether that is right.
///
/// It is given the words of nulls too, which may be anything.
#[inline(always)]
pub fn map<'a>(
    column: Array<'a>,
    kind: Kind,
    arena: &'a Arena,
    each: impl Fn(u64) -> (u64, bool),
) -> Option<Array<'a>> {
    let results = arena.alloc_slice_copy(column.words());
    let are_right = widest(
        #[inline(always)]
        || {
            let mut are_right = true;
            for word in results.iter_mut() {
                let (result, is_right) = each(*word);
                *word = result;
                are_right &= is_right;
            }
            are_right
        },
    );
    are_right.then(|| Array::new(kind, Slots::Words(results), column.validity()))
}

/// What `each` makes of the first argument, if that is a float and no result is NaN.
#[inline(always)]
pub fn map_floats<'a>(
    rows: Batch<'a>,
    arena: &'a Arena,
    each: impl Fn(f64) -> f64,
) -> Option<Array<'a>> {
    map(
        first(rows, Kind::Float, arena)?,
        Kind::Float,
        arena,
        #[inline(always)]
        |word| {
            // Adding zero makes -0.0 into 0.0.
            let result = each(f64::from_bits(word)) + 0.0;
            (result.to_bits(), !result.is_nan())
        },
    )
}

/// The whole numbers that `each` makes of the first argument, as ints, if that is a float and none is huge.
#[inline(always)]
pub fn floats_to_ints<'a>(
    rows: Batch<'a>,
    arena: &'a Arena,
    each: impl Fn(f64) -> f64,
) -> Option<Array<'a>> {
    /// A whole number below 2^51 that is added to this shows in the low bits of the sum.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    map(
        first(rows, Kind::Float, arena)?,
        Kind::Int,
        arena,
        #[inline(always)]
        |word| {
            let whole = each(f64::from_bits(word));
            let int = (whole + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
            (int, whole.abs() < SHIFT / 3.0)
        },
    )
}

/// The least or the greatest of each row, as `is_better` says, if all are words of one kind and none is null.
#[inline(always)]
pub fn extremes<'a>(
    rows: Batch<'a>,
    arena: &'a Arena,
    is_better: impl Fn(i64, i64) -> bool,
) -> Option<Array<'a>> {
    let (first, others) = rows.columns().split_first()?;
    let kind = first.kind();
    let suits = |column: &Array<'_>| column.kind() == kind && column.validity().is_none();
    if kind.borrows() || !rows.columns().iter().all(suits) {
        return None;
    }
    // With all but the sign of a negative float flipped, floats are ordered as ints are.
    let flipped = if kind == Kind::Float { i64::MAX } else { 0 };
    let rank = |word: u64| word as i64 ^ (word as i64 >> 63 & flipped);
    let best = arena.alloc_slice_copy(first.flatten(arena).words());
    for other in others {
        let words = other.flatten(arena).words();
        widest(
            #[inline(always)]
            || {
                for (best, word) in best.iter_mut().zip(words) {
                    *best = if is_better(rank(*word), rank(*best)) {
                        *word
                    } else {
                        *best
                    };
                }
            },
        );
    }
    Some(Array::new(kind, Slots::Words(best), None))
}
