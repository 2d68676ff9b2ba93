//! Numbers of up to eight characters. Each is one word, of which its last character is the highest byte.

use super::{GroupReader, above_nine, each_byte, eight_digits};

/// A number, with its sign taken off and its digits turned from characters into values.
struct Unsigned {
    digits: u64,
    /// How many bits of the word lie before its first digit.
    start: u64,
    /// All ones if it is negative.
    sign: u64,
    /// Not zero if it is empty or too long, starts with no digit, or has a leading zero.
    fault: u64,
}

impl Unsigned {
    #[inline(always)]
    fn of(word: u64, length: u64) -> Self {
        let bits_before = |length: u64| 8_u64.wrapping_sub(length).wrapping_mul(8) & 63;
        let is_negative = word >> bits_before(length) & 0xff == u64::from(b'-');
        let sign = u64::from(is_negative).wrapping_neg();
        let unsigned_length = length.wrapping_add(sign);
        let start = bits_before(unsigned_length);
        let from_first = (word ^ each_byte(b'0')) >> start;

        // These two are negative if it is too short or too long.
        let more_digits = unsigned_length.wrapping_sub(1);
        let wrong_length = (more_digits | 8_u64.wrapping_sub(length)) >> 63;
        let first_two = (from_first & 0xff) << 8 | from_first >> 8 & 0xff;
        let leading_zero = if first_two <= 9 { more_digits } else { 0 };
        Self {
            digits: from_first << start,
            start,
            sign,
            fault: wrong_length | leading_zero,
        }
    }

    #[inline(always)]
    fn signed(&self, digits: u64) -> u64 {
        (eight_digits(digits) ^ self.sign).wrapping_sub(self.sign)
    }
}

#[inline(always)]
fn last_word(bytes: &[u8], start: usize, length: usize) -> Option<[u64; 1]> {
    let first = start.wrapping_add(length).wrapping_sub(8);
    Some([u64::from_le_bytes(*bytes.get(first..)?.first_chunk()?)])
}

/// Reads those that have no point.
#[derive(Clone, Copy)]
pub struct ShortInts;

impl GroupReader<1> for ShortInts {
    #[inline(always)]
    fn load(self, bytes: &[u8], start: usize, length: usize) -> Option<[u64; 1]> {
        last_word(bytes, start, length)
    }

    #[inline(always)]
    fn read(self, [word]: [u64; 1], length: u64) -> (u64, u64) {
        let number = Unsigned::of(word, length);
        (
            number.signed(number.digits),
            number.fault | above_nine(number.digits),
        )
    }
}

/// Reads the units of a decimal, where those have up to eight digits.
#[derive(Clone, Copy)]
pub struct ShortDecimals {
    /// What the point becomes where digits become values, in each byte.
    points: u64,
    /// Eight times the places of the decimal.
    place_bits: u64,
    /// For a number that is written with `n` places, bit `8 * n` says whether it is refused. If its last digit is 0, the
    /// next bit does.
    refused: u64,
}

impl ShortDecimals {
    /// The reader of decimals with so many `places`, if a word has room for those. It takes the numbers that `allows`
    /// does, given how many places they have, and whether they end in 0.
    pub fn new(places: u8, point: u8, allows: impl Fn(u8, bool) -> bool) -> Option<Self> {
        let mut allowed = 0;
        for written in 0..=places.min(6) {
            for ends_in_zero in [false, true] {
                allowed |= u64::from(allows(written, ends_in_zero))
                    << (8 * written + u8::from(ends_in_zero));
            }
        }
        (places <= 6).then(|| Self {
            points: each_byte(point ^ b'0'),
            place_bits: 8 * u64::from(places),
            refused: !allowed,
        })
    }
}

impl GroupReader<1> for ShortDecimals {
    #[inline(always)]
    fn load(self, bytes: &[u8], start: usize, length: usize) -> Option<[u64; 1]> {
        last_word(bytes, start, length)
    }

    #[inline(always)]
    fn read(self, [word]: [u64; 1], length: u64) -> (u64, u64) {
        let number = Unsigned::of(word, length);
        let digits = number.digits;
        // The lowest bit of each byte that is no digit, which may be only the point, and not at either end.
        let mark = above_nine(digits) >> 7;
        let point = (mark << 8).wrapping_sub(mark);
        let before_point = if mark == 0 { 0 } else { mark - 1 };
        let wrong_point = mark & before_point
            | (digits ^ self.points) & point
            | mark >> 56
            | mark >> number.start & 1;

        let written_bits = mark.wrapping_mul(0x3830_2820_1810_0800) >> 56 & 56;
        let is_refused = self.refused >> (written_bits + u64::from(digits >> 56 == 0)) & 1;
        let joined = digits & !(before_point | point) | (digits & before_point) << 8;
        let padding = self.place_bits.wrapping_sub(written_bits) & 63;
        let padded = joined >> padding;
        let lost = padded << padding ^ joined;
        (
            number.signed(padded),
            number.fault | wrong_point | is_refused | lost,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::read_one;
    use super::*;
    use proptest::prelude::*;

    /// The units of `text` in a decimal of so many `places`, if it is a plain short number.
    fn units(text: &str, places: usize) -> Option<i64> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let is_plain = whole.parse::<u32>().is_ok_and(|it| it.to_string() == whole)
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
            && !text.ends_with('.');
        let units: i64 = format!("{whole}{fraction:0<places$}").parse().ok()?;
        let fits = text.len() <= 8 && fraction.len() <= places && units < 100_000_000;
        (is_plain && fits).then_some(if unsigned == text { units } else { -units })
    }

    proptest! {
        #![proptest_config(crate::seeded(10_000))]
        #[test]
        fn exactly_the_plain_short_numbers_are_read(
            text in "-?[0-9]{0,9}|-?[0-9]{0,5}\\.[0-9]{0,3}|-?[0-9]\\.[0-9]{5,7}|[-+0-9.,é/:]{0,6}",
            around in "[-0-9.,é\n]{8}",
        ) {
            prop_assert_eq!(read_one(ShortInts, &text, &around), units(&text, 0));
            for places in 0..=6 {
                let reader = ShortDecimals::new(places, b'.', |_, _| true).unwrap();
                prop_assert_eq!(read_one(reader, &text, &around), units(&text, places.into()));
            }
        }
    }

    #[test]
    fn a_number_whose_places_are_refused_is_left() {
        let allows = |places, ends_in_zero: bool| places == 2 || places == 3 && !ends_in_zero;
        let reader = ShortDecimals::new(3, b',', allows).unwrap();
        let read = ["1,50", "1,505", "1,500", "1,5", "1", "1.50"]
            .map(|text| read_one(reader, text, "        "));
        assert_eq!(read, [Some(1500), Some(1505), None, None, None, None]);
    }
}
