//! Numbers of up to 16 characters, read with no branch on their length or their sign.
//!
//! What these functions do not read, the plain parsers may still accept.

use super::number::LAST_EXACT_INT;
use super::number_style::NumberStyle;
use crate::decimal::{POWERS_OF_TEN, WORD_DIGITS};
use crate::simd::{Digits, Vector};

/// The digits of the `length` bytes from `start`, and whether a minus stands before them.
#[inline(always)]
fn signed<B: Vector>(
    bytes: &[u8],
    start: usize,
    length: usize,
    point: Option<u8>,
) -> Option<(Digits, bool)> {
    let (first, last_first) = (
        start.wrapping_add(length).wrapping_sub(16),
        bytes.len().checked_sub(19)?,
    );
    if length.wrapping_sub(1) >= 16 || first > last_first {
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
    Some((
        B::digits(window.first_chunk()?, length, point)?,
        is_negative,
    ))
}

/// [`strict_int`](super::number::strict_int) of the `length` bytes from `start`, if they lie well inside `bytes`.
#[inline(always)]
pub fn int<B: Vector>(bytes: &[u8], start: usize, length: usize) -> Option<i64> {
    let (digits, is_negative) = signed::<B>(bytes, start, length, None)?;
    let sign = -i64::from(is_negative);
    Some((digits.whole as i64 ^ sign) - sign)
}

/// A number without its point.
#[derive(Clone, Copy)]
pub struct Fraction {
    units: i64,
    /// The place of the point in the 16 bytes that end with the number; 16 if there is none.
    point: usize,
}

/// The same for a number that may have a `point`, unless it [is like a version](NumberStyle::padded_places).
#[inline(always)]
pub fn fraction<B: Vector>(
    bytes: &[u8],
    start: usize,
    length: usize,
    style: Shape,
) -> Option<Fraction> {
    let (digits, is_negative) = signed::<B>(bytes, start, length, Some(style.point))?;
    let ends_in_zero = bytes[start + length - 1] == b'0';
    let allowed = if ends_in_zero {
        style.points_before_zero
    } else {
        style.points
    };
    let sign = -i64::from(is_negative);
    // 16 digits leave no room for a point, and are left to the plain parser if a float would round them.
    (allowed >> digits.point & 1 != 0 && digits.whole as i64 <= LAST_EXACT_INT).then_some(
        Fraction {
            units: (digits.whole as i64 ^ sign) - sign,
            point: digits.point,
        },
    )
}

/// A [`NumberStyle`], in the form that [`fraction`] tests with no branch.
#[derive(Clone, Copy)]
pub struct Shape {
    point: u8,
    /// A bit for each place that the point may have, and the same where the last digit is 0.
    points: u32,
    points_before_zero: u32,
}

impl Shape {
    /// That of `style`.
    pub fn of(style: NumberStyle) -> Self {
        let allowed = |ends_in_zero: bool| {
            let fits = |places: &u8| {
                style.allows_places(*places, ends_in_zero)
                    && style.decimals.is_none_or(|ty| *places <= ty.places)
            };
            (1..16)
                .filter(fits)
                .fold(1 << 16, |all, places| all | 1 << (15 - places))
        };
        Self {
            point: style.point,
            points: allowed(false),
            points_before_zero: allowed(true),
        }
    }
}

impl Fraction {
    /// Two floats whose quotient is the nearest to it, since both are exact. That is not `-0.0`.
    /// Dividing is left to the caller, who can do it for many at once.
    #[inline(always)]
    pub fn as_ratio(self) -> (f64, f64) {
        static SCALES: [f64; 17] = [
            1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0,
            1.0,
        ];
        (self.units as f64, SCALES[self.point])
    }

    /// Its units as a narrow decimal, given the [`factors`] of that, if it has room for them.
    #[inline(always)]
    pub fn units(self, factors: &[i64; 17]) -> Option<i64> {
        const LIMIT: i64 = POWERS_OF_TEN[WORD_DIGITS as usize] as i64;
        let units = self.units.checked_mul(factors[self.point])?;
        (1 - LIMIT..LIMIT).contains(&units).then_some(units)
    }
}

/// For each place of the point, what the digits are multiplied by for a narrow decimal of so many `places`.
pub fn factors(places: u8) -> [i64; 17] {
    std::array::from_fn(|point| {
        let own = 15_usize.saturating_sub(point);
        POWERS_OF_TEN[usize::from(places).saturating_sub(own)] as i64
    })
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
                fraction::<B>(
                    &bytes,
                    start,
                    text.len(),
                    Shape::of(NumberStyle::lenient(None)),
                )
                .map(Fraction::as_ratio)
                .map(|(whole, scale)| (whole / scale).to_bits()),
                fraction::<B>(&bytes, start, text.len(), Shape::of(PRICES))
                    .and_then(|it| it.units(&factors(6))),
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
            "9007199254740992",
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
