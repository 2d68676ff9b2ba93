//! Limits that a stored type may exceed, though the values of a column seldom do.

use super::LeafType;
use mrql_values::text::calendar::DAY;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    /// Whole numbers are ints, and the units of decimals fit one word.
    Word,
    /// Dates and times can be counted in nanoseconds.
    Nanos,
}

impl Limit {
    /// The stored numbers of `meaning` that are within it, if that matters. Unsigned ones pass for signed.
    pub fn range(self, meaning: LeafType) -> Option<RangeInclusive<i128>> {
        const DAY_NANOS: i64 = 1000 * DAY;
        // A zone moves a local time by less than a day.
        let in_unit = |nanos: i64| {
            let most = i128::from((i64::MAX - DAY_NANOS) / nanos);
            Some(-most..=most)
        };
        match (self, meaning) {
            (Self::Word, LeafType::Unsigned(64)) => Some(0..=i64::MAX.into()),
            (Self::Word, LeafType::Decimal { .. }) if meaning.ty_in_word() != meaning.ty() => {
                Some(i64::MIN.into()..=i64::MAX.into())
            }
            (Self::Nanos, LeafType::Instant(nanos @ 2..) | LeafType::LocalTime(nanos @ 2..)) => {
                in_unit(nanos)
            }
            (Self::Nanos, LeafType::Date) => in_unit(DAY_NANOS),
            (Self::Nanos, LeafType::DateInMillis) => in_unit(1_000_000),
            _ => None,
        }
    }
}
