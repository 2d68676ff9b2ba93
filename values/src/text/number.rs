//! Numbers in text. Conversions that a query asks for are lenient; a reader's are strict, since they decide types.

use super::warnings::{self, Example, Subject};
use crate::simd::digits::{ZEROES, eight_digits, non_digits};
use crate::{Constant, Decimal, Kind, Value};

/// Every whole number up to this one is exact as a float.
pub const LAST_EXACT_INT: i64 = 1 << f64::MANTISSA_DIGITS;

/// An optional sign and decimal digits, if they fit 64 bits.
#[inline]
pub fn parse_int(text: &str) -> Option<i64> {
    text.parse().ok()
}

/// A finite decimal number, with or without a fraction and an exponent.
#[inline]
pub fn parse_float(text: &str) -> Option<f64> {
    fast_float2::parse(text)
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// Whether `text` spells an infinity. `INF` with no sign does not, since it is also a level of logs.
#[inline]
pub fn is_infinity(text: &str) -> bool {
    matches!(unsigned(text), b"inf" | b"Inf" | b"Infinity" | b"infinity")
        || matches!(text, "+INF" | "-INF")
}

/// What [`parse_float`] reads, or an infinity.
#[inline]
pub fn parse_float_or_infinity(text: &str) -> Option<f64> {
    parse_float(text).or_else(|| is_infinity(text).then(|| fast_float2::parse(text).ok())?)
}

/// The number that a query means by `text`: a decimal, unless it has an exponent or too many digits.
pub fn literal(text: &str) -> Option<Constant> {
    match Decimal::parse(text).filter(|_| !text.contains(['e', 'E'])) {
        Some(number) => Some(Constant::decimal(number.with_places(number.places.max(1))?)),
        None => Some(Value::float(parse_float_or_infinity(text)?).into()),
    }
}

fn unsigned(text: &str) -> &[u8] {
    text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes()
}

/// Whether the number `text` is rather a code, as `007` is.
#[inline]
pub(super) fn has_leading_zero(text: &str) -> bool {
    matches!(unsigned(text), [b'0', b'0'..=b'9', ..])
}

/// An int as a column may hold it.
pub fn strict_int(text: &str) -> Option<i64> {
    if has_leading_zero(text) {
        None
    } else {
        parse_int(text)
    }
}

/// Whether `text` is a plus and eight or more digits, as a telephone number is.
pub fn is_telephone(text: &str) -> bool {
    text.strip_prefix('+')
        .is_some_and(|digits| digits.len() >= 8 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A float as a column may hold it. Digits that are too many for an int are an identifier, which rounding would ruin.
pub fn strict_float(text: &str) -> Option<f64> {
    match unsigned(text) {
        _ if has_leading_zero(text) => None,
        digits if digits.iter().all(u8::is_ascii_digit) => {
            parse_int(text).map(|number| number as f64)
        }
        _ => parse_float_or_infinity(text),
    }
}

/// A whole number for a column of floats, with a warning if that rounds it.
#[inline]
pub fn widen(number: i128) -> f64 {
    let float = number as f64;
    if float as i128 != number {
        warnings::warn(&Subject::RoundedInt, || Example::new(&number.to_string()));
    }
    float
}

/// Whether `text` spells a whole number, and `value` is a float that is only near it.
#[inline]
pub fn is_rounded(text: &str, value: Value<'_>) -> bool {
    if value.kind() != Kind::Float || value.as_float().abs() < LAST_EXACT_INT as f64 {
        return false;
    }
    let size = value.as_float().abs();
    let digits = text.replace(|c: char| !c.is_ascii_digit(), "");
    let has_exponent = text
        .as_bytes()
        .windows(2)
        .any(|pair| matches!(pair, [b'0'..=b'9', b'e' | b'E']));
    // With a fraction, the digits spell a far larger number.
    let is_near = |number: i128| number as f64 == size && number != size as i128;
    !has_exponent && digits.parse().is_ok_and(is_near)
}

/// Warns if `value` [is rounded](is_rounded).
#[inline]
pub fn warn_if_rounded(text: &str, value: Value<'_>) {
    if is_rounded(text, value) {
        warnings::warn(&Subject::RoundedInt, || {
            Example::new(text.trim_matches('"'))
        });
    }
}

/// How many of these bytes, from the first, are digits.
#[inline(always)]
pub fn leading_digits(bytes: [u8; 8]) -> usize {
    non_digits(u64::from_le_bytes(bytes) ^ ZEROES).trailing_zeros() as usize / 8
}

/// The number that `bytes[start..end]` spells, if those are one to eight digits.
#[inline(always)]
pub fn quick_digits(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let length = Some(end.wrapping_sub(start)).filter(|length| (1..=8).contains(length))?;
    let digits =
        (u64::from_le_bytes(*bytes.get(start..)?.first_chunk()?) ^ ZEROES) << (64 - 8 * length);
    (non_digits(digits) == 0).then(|| eight_digits(digits) as i64)
}
