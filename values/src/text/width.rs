//! Which type holds some numbers, judged by how they are written.
//!
//! The evidence is a [`DecimalType`] with as many digits as have been seen, which may be more than a decimal can have.
//! It is stored if a number is [long](is_long). It only ever grows, and in any order to the same.

use super::number::is_infinity;
use crate::decimal::{MOST_DIGITS, WORD_DIGITS};
use crate::{Arena, Decimal, DecimalType, Type, Value};

/// Numbers with more places than this have been computed as floats.
const MOST_PLACES: u8 = 9;
/// No float needs more significant digits than this.
const FLOAT_DIGITS: usize = 17;
/// Every column has room for so many digits before the point, so shorter ints say nothing of its width.
pub const LEAST_WHOLE_DIGITS: u8 = WORD_DIGITS - MOST_PLACES;
/// More digits than this count as so many.
const TOO_MANY: u8 = 100;

/// What a short int says.
pub const SHORT_INT: DecimalType = evidence(LEAST_WHOLE_DIGITS, 0);
/// What it says that a number is a float.
pub const FLOAT: DecimalType = evidence(LEAST_WHOLE_DIGITS, MOST_PLACES + 1);

const fn evidence(whole_digits: u8, places: u8) -> DecimalType {
    DecimalType {
        digits: whole_digits + places,
        places,
        is_wide: false,
        is_stored: false,
    }
}

/// Whether the plain number `text` has digits that a float would lose.
#[inline]
pub fn is_long(text: &str) -> bool {
    if text.len() < FLOAT_DIGITS - 1 {
        return false;
    }
    let bytes = text.as_bytes();
    let first = bytes.iter().position(|byte| matches!(byte, b'1'..=b'9'));
    let significant = &bytes[first.unwrap_or(bytes.len())..];
    let digits = significant
        .iter()
        .filter(|byte| byte.is_ascii_digit())
        .count();
    let is_rounded = |int: i64| int as f64 as i128 != i128::from(int);
    match digits > FLOAT_DIGITS {
        true => !has_exponent(text),
        false => {
            digits == significant.len() && first <= Some(1) && text.parse().is_ok_and(is_rounded)
        }
    }
}

#[inline]
fn has_exponent(text: &str) -> bool {
    text.bytes()
        .fold(false, |found, byte| found | (byte | 0x20 == b'e'))
}

/// The digits that the number `text` needs. Its point is `.`.
pub fn needed_by(text: &str) -> DecimalType {
    let digits = match Decimal::parse(text).map(Decimal::ty) {
        Some(ty) => evidence(ty.whole_digits(), ty.places),
        None => evidence(TOO_MANY, TOO_MANY),
    };
    join(SHORT_INT, digits.stored_if(is_long(text)))
}

/// The same where no type is declared, so that an exponent speaks for floats.
pub fn of(text: &str) -> DecimalType {
    if is_written_as_float(text) {
        join(FLOAT, needed_by(text))
    } else {
        needed_by(text)
    }
}

fn is_written_as_float(text: &str) -> bool {
    has_exponent(text) || is_infinity(text)
}

/// The evidence of both.
pub fn join(one: DecimalType, other: DecimalType) -> DecimalType {
    let whole_digits = one.whole_digits().max(other.whole_digits());
    evidence(whole_digits, one.places.max(other.places)).stored_if(one.is_stored || other.is_stored)
}

/// The same with room for more places, as far as one word has it.
pub fn with_spare_places(seen: DecimalType) -> DecimalType {
    const SPARE: DecimalType = evidence(0, 6);
    let roomy = join(seen, SPARE);
    let is_free = seen.places > 0 && !seen.is_stored && roomy.digits <= WORD_DIGITS;
    if is_free { roomy } else { seen }
}

/// The decimals that hold such numbers, if any do. They use all the digits of their width.
pub fn decimals(seen: DecimalType) -> Option<DecimalType> {
    let digits = [WORD_DIGITS, MOST_DIGITS]
        .into_iter()
        .find(|digits| seen.digits <= *digits);
    // Such a number may have fewer digits before its point than every column has room for.
    let is_fraction = seen.whole_digits() == LEAST_WHOLE_DIGITS && seen.places < MOST_DIGITS;
    let digits = digits.or(is_fraction.then_some(MOST_DIGITS))?;
    Some(DecimalType::new(digits, seen.places).stored_if(seen.is_stored))
}

/// The type of a column of such numbers. It is text if no type of number would keep every digit.
pub fn settle(seen: DecimalType) -> Type {
    match decimals(seen) {
        Some(ty) if seen.is_stored || seen.places <= MOST_PLACES => Type::Decimal(ty),
        None if seen.is_stored => Type::Text,
        _ => Type::Float,
    }
}

/// The number `text` as a value of `ty`, unless it would [`settle`] its column as something else.
#[inline]
pub fn fit<'a>(text: &str, ty: DecimalType, arena: &'a Arena) -> Option<Value<'a>> {
    let number = Decimal::parse(text).filter(|number| number.places <= ty.places)?;
    let suits = ty.is_stored || !(is_long(text) || is_written_as_float(text));
    suits.then(|| number.value_within(ty, arena))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_settle_as_the_type_that_keeps_them() {
        let decimal = |digits, places| Type::Decimal(DecimalType::new(digits, places));
        let stored = |digits, places| Type::Decimal(DecimalType::stored(digits, places));
        for (numbers, ty) in [
            ("1.5 20 0.125", decimal(18, 3)),
            ("0.123456789 999999999", decimal(18, 9)),
            ("0.123456789 1000000000", decimal(38, 9)),
            ("0.1234567891 1.5", Type::Float),
            ("0.30000000000000004 0.00012345678901234567", Type::Float),
            ("1.5 1e-3", Type::Float),
            ("1.5 -Inf", Type::Float),
            ("0.000021000000 1250.123456789012345678", stored(38, 18)),
            ("0.5 9007199254740993", stored(18, 1)),
            ("1250.123456789012345678 1e300", Type::Text),
        ] {
            let seen = numbers.split(' ').map(of).reduce(join).unwrap();
            assert_eq!(settle(seen), ty, "{numbers}");
        }
    }
}
