//! Numbers in text. Conversions that a query asks for are lenient; a reader's are strict, since they decide types.

/// An optional sign and decimal digits, if they fit 64 bits.
#[inline]
pub fn parse_int(text: &str) -> Option<i64> {
    text.parse().ok()
}

/// A finite decimal number, with or without a fraction and an exponent.
#[inline]
pub fn parse_float(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

fn unsigned(text: &str) -> &[u8] {
    text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes()
}

/// An int as a column may hold it: `007` is a code, and not a number.
pub(crate) fn strict_int(text: &str) -> Option<i64> {
    if matches!(unsigned(text), [b'0', _, ..]) { None } else { parse_int(text) }
}

/// A float as a column may hold it. Digits that are too many for an int are an identifier, which rounding would ruin.
pub(crate) fn strict_float(text: &str) -> Option<f64> {
    match unsigned(text) {
        [b'0', b'0'..=b'9', ..] => None,
        digits if digits.iter().all(u8::is_ascii_digit) => parse_int(text).map(|number| number as f64),
        _ => parse_float(text),
    }
}

const ZEROES: u64 = 0x3030_3030_3030_3030;
const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Sets the top bit of each byte that is above 9.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (((word & 0x7f7f_7f7f_7f7f_7f7f) + 0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// How many of these bytes, from the first, are digits.
#[inline(always)]
pub(crate) fn leading_digits(bytes: [u8; 8]) -> usize {
    non_digits(u64::from_le_bytes(bytes) ^ ZEROES).trailing_zeros() as usize / 8
}

/// The number whose eight digits, each 0 to 9, lie in `word` with the first in the low byte.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// [`strict_int`] of `bytes[start..end]`, without branching on the digits. `None` leaves the question open.
#[inline(always)]
pub(crate) fn quick_int(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let window: &[u8; 9] = bytes.get(start..)?.first_chunk()?;
    let negative = usize::from(window[0] == b'-');
    let length = (end - start).wrapping_sub(negative);
    if length.wrapping_sub(1) >= 8 {
        return None;
    }
    let word = u64::from_le_bytes(*window[negative..].first_chunk()?) ^ ZEROES;
    let digits = word << (64 - 8 * length);
    if (non_digits(digits) != 0) | ((word as u8 == 0) & (length > 1)) {
        return None;
    }
    let sign = -(negative as i64);
    Some((eight_digits(digits) as i64 ^ sign) - sign)
}

/// The number that `bytes[start..end]` spells, if those are one to eight digits.
#[inline(always)]
pub(crate) fn quick_digits(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let length = Some(end.wrapping_sub(start)).filter(|length| (1..=8).contains(length))?;
    let digits = (u64::from_le_bytes(*bytes.get(start..)?.first_chunk()?) ^ ZEROES) << (64 - 8 * length);
    (non_digits(digits) == 0).then(|| eight_digits(digits) as i64)
}

/// [`strict_float`] of `bytes[start..end]`, for up to 15 digits and no exponent. `None` leaves the question open.
///
/// The digits and the power of ten are both exact as floats, so their quotient is correctly rounded.
#[inline(always)]
pub(crate) fn quick_float(bytes: &[u8], start: usize, end: usize, point: u8) -> Option<f64> {
    let window: &[u8; 17] = bytes.get(start..)?.first_chunk()?;
    let negative = usize::from(window[0] == b'-');
    let length = (end - start).wrapping_sub(negative);
    let word = u64::from_le_bytes(*window[negative..].first_chunk()?) ^ ZEROES;
    let whole = (non_digits(word).trailing_zeros() as usize / 8).min(length);
    let places = length.saturating_sub(whole + 1);
    if (whole.wrapping_sub(1) >= 7) | (places > 8) {
        return None;
    }
    let pointed = (whole == length) | ((word >> (8 * whole)) as u8 == point ^ b'0');
    let after = u64::from_le_bytes(*window[negative + whole + 1..].first_chunk()?) ^ ZEROES;
    let fraction = after & !((u64::MAX << (4 * places)) << (4 * places));
    if !pointed | (non_digits(fraction) != 0) | ((word as u8 == 0) & (whole > 1)) {
        return None;
    }
    let (digits, places) = if whole + places <= 8 {
        let joined = word & !(u64::MAX << (8 * whole)) | fraction << (8 * whole);
        (eight_digits(joined), 8 - whole)
    } else {
        (eight_digits(word << (64 - 8 * whole)) * 100_000_000 + eight_digits(fraction), 8)
    };
    let number = digits as i64 as f64 / POWERS[places & 15];
    Some(f64::from_bits(number.to_bits() | (negative as u64) << 63))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(4000))]
        #[test]
        fn quick_numbers_agree_with_the_plain_ones(
            text in "-?[0-9]{0,9}(\\.[0-9]{0,9})?|[-+0-9.e,x]{0,6}",
            after in "[0-9.,\n]{17}",
        ) {
            let bytes = format!("{text}{after}").into_bytes();
            if let Some(number) = quick_int(&bytes, 0, text.len()) {
                prop_assert_eq!(Some(number), strict_int(&text));
            }
            if let Some(number) = quick_float(&bytes, 0, text.len(), b'.') {
                prop_assert_eq!(Some(number), strict_float(&text));
            }
        }
    }

    #[test]
    fn everyday_numbers_take_the_quick_way() {
        let bytes = b"-12.5,1234567,0.25,99.123456,                 ";
        assert_eq!(quick_float(bytes, 0, 5, b'.'), Some(-12.5));
        assert_eq!(quick_int(bytes, 6, 13), Some(1_234_567));
        assert_eq!(quick_float(bytes, 14, 18, b'.'), Some(0.25));
        assert_eq!(quick_float(bytes, 19, 28, b'.'), Some(99.123456));
    }
}
