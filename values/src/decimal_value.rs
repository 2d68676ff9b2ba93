//! Makes values of decimals.

use crate::decimal::{Decimal, DecimalType, POWERS_OF_TEN, wide_bytes};
use crate::{Arena, Kind, Value};

impl<'a> Value<'a> {
    /// The value of a wide `kind` that has these `units`, of any size.
    #[inline]
    pub fn wide_decimal(units: i128, kind: Kind, arena: &'a Arena) -> Self {
        // SAFETY: the bytes are ASCII, which is UTF-8.
        Self::held_as_text(kind, unsafe {
            str::from_utf8_unchecked(arena.alloc(wide_bytes(units)))
        })
    }
}

impl Decimal {
    /// The same number as a value of `kind`, which is an int or a decimal, if that holds it.
    #[inline]
    pub fn value(self, kind: Kind, arena: &Arena) -> Option<Value<'_>> {
        let units = self.with_places(kind.scale())?.units;
        if kind.borrows() {
            return Some(Value::wide_decimal(units, kind, arena));
        }
        Some(Value::from_word(kind, i64::try_from(units).ok()? as u64))
    }

    /// The same number as a value of `ty`, if it has no more digits than that allows.
    #[inline]
    pub fn value_within(self, ty: DecimalType, arena: &Arena) -> Option<Value<'_>> {
        let number = self.with_places(ty.places)?;
        let fits = number.units.abs() < POWERS_OF_TEN[usize::from(ty.digits)];
        fits.then(|| number.value(ty.kind(), arena))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decimal::MOST_DIGITS;
    use proptest::prelude::*;

    fn decimal() -> impl Strategy<Value = Decimal> {
        (
            1 - POWERS_OF_TEN[38]..POWERS_OF_TEN[38],
            0..127,
            0..=MOST_DIGITS,
        )
            .prop_map(|(units, shift, places)| Decimal::new(units >> shift, places))
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_decimal_is_read_as_it_is_written(number in decimal()) {
            let arena = Arena::new();
            let value = number.value(Kind::wide_decimal(number.places), &arena).unwrap();
            prop_assert_eq!(value.as_decimal(), number);
            let text = value.as_decimal().to_string();
            prop_assert!(Decimal::parse(&text).unwrap().order(number).is_eq());
            prop_assert_eq!(number.to_float(), text.parse::<f64>().unwrap());
            if let Some(narrow) = number.value(Kind::decimal(number.places), &arena) {
                prop_assert_eq!(narrow.as_decimal(), number);
            }
        }

        #[test]
        fn wide_decimals_sort_as_their_bytes_do(left in decimal(), right in decimal()) {
            let arena = Arena::new();
            let held = |it: Decimal| Value::wide_decimal(it.units, Kind::wide_decimal(0), &arena).as_str();
            prop_assert_eq!(held(left).cmp(held(right)), left.units.cmp(&right.units));
        }
    }
}
