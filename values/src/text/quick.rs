//! Numbers of up to 16 characters, read with no branch on their length or their sign.
//!
//! What these functions do not read, the plain parsers may still accept.

use super::groups::ShortDecimals;
use super::number_style::NumberStyle;
use crate::decimal::{POWERS_OF_TEN, WORD_DIGITS};
use crate::simd::{Digits, Vector};

/// The digits of a number, and what stands around them.
struct Written {
    digits: Digits,
    /// How many bytes they take, with the point.
    length: usize,
    is_negative: bool,
    ends_in_zero: bool,
}

impl Written {
    /// The number in the `length` bytes from `start`.
    #[inline(always)]
    fn read<B: Vector>(
        bytes: &[u8],
        start: usize,
        length: usize,
        point: Option<u8>,
    ) -> Option<Self> {
        let first = start.wrapping_add(length).wrapping_sub(16);
        if length.wrapping_sub(1) >= 16 || first > bytes.len().checked_sub(19)? {
            return None;
        }
        let window: &[u8; 19] = bytes[first..].first_chunk()?;
        let is_negative = window[16 - length] == b'-';
        let length = length - usize::from(is_negative);
        let head = u16::from_be_bytes([window[16 - length], window[17 - length]]);
        let has_leading_zero = head.wrapping_sub(u16::from_be_bytes(*b"00")) <= 9;
        if length == 0 || !head.to_be_bytes()[0].is_ascii_digit() || has_leading_zero {
            return None;
        }
        Some(Self {
            digits: B::digits(window.first_chunk()?, length, point)?,
            length,
            is_negative,
            ends_in_zero: window[15] == b'0',
        })
    }

    /// Its digits without the point, and with its sign.
    #[inline(always)]
    fn signed(&self) -> i64 {
        let sign = -i64::from(self.is_negative);
        (self.digits.whole as i64 ^ sign) - sign
    }
}

/// [`strict_int`](super::number::strict_int) of the `length` bytes from `start`, if they lie well inside `bytes`.
#[inline(always)]
pub fn int<B: Vector>(bytes: &[u8], start: usize, length: usize) -> Option<i64> {
    Some(Written::read::<B>(bytes, start, length, None)?.signed())
}

/// The place of the point in the 16 bytes that end with a number that has none.
const NO_POINT: usize = 16;

/// Reads the same for a [`NumberStyle`], which it has as tables by the place of the point.
pub struct Fractions {
    point: u8,
    /// The most bytes that such a number may have if its last digit is not 0, and if it is.
    longest: [[u8; 2]; NO_POINT + 1],
    /// What its digits are multiplied by for the units of a narrow decimal.
    factors: [i64; NO_POINT + 1],
}

impl Fractions {
    /// The reader of `style`, whose decimals are not wide.
    pub fn new(style: NumberStyle) -> Self {
        let places_at = |point: usize| 15_usize.saturating_sub(point) as u8;
        let most_places = style.decimals.map_or(u8::MAX, |ty| ty.places);
        let longest = |point: usize, ends_in_zero: bool| {
            let places = places_at(point);
            let most_digits = style
                .decimals
                .map_or(16, |ty| (WORD_DIGITS + places).saturating_sub(ty.places));
            match point {
                // A float may round 16 digits.
                NO_POINT => most_digits.min(15),
                _ if (1..=most_places).contains(&places)
                    && style.allows_places(places, ends_in_zero) =>
                {
                    most_digits + 1
                }
                _ => 0,
            }
        };
        let missing_places = |point| {
            style
                .decimals
                .map_or(0, |ty| ty.places.saturating_sub(places_at(point)))
        };
        Self {
            point: style.point,
            longest: std::array::from_fn(|point| [longest(point, false), longest(point, true)]),
            factors: std::array::from_fn(|point| {
                POWERS_OF_TEN[usize::from(missing_places(point))] as i64
            }),
        }
    }

    /// The reader of groups of short decimals, whose type has so many `places`.
    pub fn short(&self, places: u8) -> Option<ShortDecimals> {
        ShortDecimals::new(places, self.point, |written, ends_in_zero| {
            let point = if written == 0 {
                NO_POINT
            } else {
                usize::from(15 - written)
            };
            self.longest[point][usize::from(ends_in_zero)] >= 8
        })
    }

    /// The digits, and the place of the point.
    #[inline(always)]
    fn read<B: Vector>(&self, bytes: &[u8], start: usize, length: usize) -> Option<(i64, usize)> {
        let number = Written::read::<B>(bytes, start, length, Some(self.point))?;
        let longest = self.longest[number.digits.point][usize::from(number.ends_in_zero)];
        (number.length <= longest.into()).then(|| (number.signed(), number.digits.point))
    }

    /// The units of a decimal.
    #[inline(always)]
    pub fn units<B: Vector>(&self, bytes: &[u8], start: usize, length: usize) -> Option<i64> {
        let (digits, point) = self.read::<B>(bytes, start, length)?;
        Some(digits * self.factors[point])
    }

    /// Two floats whose quotient is the nearest to the number, since both are exact. That is not `-0.0`.
    /// Dividing is left to the caller, who can do it for many at once.
    #[inline(always)]
    pub fn ratio<B: Vector>(
        &self,
        bytes: &[u8],
        start: usize,
        length: usize,
    ) -> Option<(f64, f64)> {
        static SCALES: [f64; NO_POINT + 1] = [
            1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0,
            1.0,
        ];
        let (digits, point) = self.read::<B>(bytes, start, length)?;
        Some((digits as f64, SCALES[point]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::VectorLoop;
    use crate::text::number::{strict_float, strict_int};
    use crate::{Arena, DecimalType, Level};
    use proptest::prelude::*;

    const LEVELS: [Level; 4] = [Level::Best, Level::Middle, Level::Baseline, Level::Portable];

    const PRICES: NumberStyle = NumberStyle {
        padded_places: Some(2),
        ..NumberStyle::lenient(Some(DecimalType::new(18, 6)))
    };

    /// A text, and what stands on each side of it.
    struct Read<'t>(&'t str, &'t str);

    impl VectorLoop for Read<'_> {
        type Output = (Option<i64>, Option<u64>, Option<i64>);

        fn run<B: Vector>(self) -> Self::Output {
            let (Self(text, around), start) = (&self, self.1.len());
            let bytes = format!("{around}{text}{around}").into_bytes();
            (
                int::<B>(&bytes, start, text.len()),
                Fractions::new(NumberStyle::lenient(None))
                    .ratio::<B>(&bytes, start, text.len())
                    .map(|(whole, scale)| (whole / scale).to_bits()),
                Fractions::new(PRICES).units::<B>(&bytes, start, text.len()),
            )
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]
        #[test]
        fn every_level_agrees_with_the_plain_parsers(
            text in "-?[0-9]{0,17}|-?[0-9]{0,11}\\.[0-9]{0,11}|[-+0-9.e,é/:]{0,6}|[0-9.]{9,16}",
            around in "[-0-9.,\n]{17}",
        ) {
            for level in LEVELS {
                let (int, float, units) = level.run(Read(&text, &around));
                prop_assert!(int.is_none() || int == strict_int(&text));
                prop_assert!(units.is_none() || units == PRICES.read(&text, &Arena::new()).map(|it| it.as_int()));
                prop_assert!(float.is_none() || float == strict_float(&text).map(|number| (number + 0.0).to_bits()));
            }
        }
    }

    #[test]
    fn everyday_numbers_are_read() {
        for text in [
            "0",
            "-12.5",
            "1234567",
            "0.25",
            "99.123456",
            "-0.12345678901",
            "900719925474099",
        ] {
            let expected = (text.parse().ok(), text.parse().ok().map(f64::to_bits));
            assert_eq!(
                LEVELS
                    .map(|level| level.run(Read(text, &",".repeat(16))))
                    .map(|(int, float, _)| (int, float)),
                [expected; 4]
            );
        }
    }
}
