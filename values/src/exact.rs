//! Sums of floats with no rounding until the end, so that their digits do not depend on the order of the terms.
//!
//! A sum is `high + low + rest`. The two floats hold about 106 bits, and adding to them takes two [`two_sum`]s. What they
//! cannot hold, which is rare, goes to `rest`: a number of any size, kept as a list of ints, or null for zero.
//! After an infinite term, `high` alone is the sum: an infinity, or NaN after both.

use crate::{Arena, Value};
use num_bigint::{BigInt, BigUint, Sign};
use std::ops::{Add, Mul, Neg};

/// The rounded sum of two floats, and exactly what the rounding has lost (Knuth). That is not a number on overflow.
#[inline(always)]
pub fn two_sum(left: f64, right: f64) -> (f64, f64) {
    let sum = left + right;
    let right_part = sum - left;
    (sum, (left - (sum - right_part)) + (right - right_part))
}

/// `digits × 2^exponent`.
#[derive(Clone, Debug, Default)]
pub struct Exact {
    digits: BigInt,
    exponent: i64,
}

/// The exponent of the least float above zero.
const LEAST_EXPONENT: i64 = -1074;

impl Exact {
    /// The number in a finite float, an int, or a list from [`to_value`](Self::to_value). Null is zero.
    pub fn of(value: Value<'_>) -> Self {
        match value.view() {
            crate::View::Float(float) => float.into(),
            crate::View::Int(int) => Self {
                digits: int.into(),
                exponent: 0,
            },
            crate::View::List([exponent, sign, digits @ ..]) => {
                let size = BigUint::new(digits.iter().map(|digit| digit.as_int() as u32).collect());
                let sign = if sign.as_int() < 0 {
                    Sign::Minus
                } else {
                    Sign::Plus
                };
                Self {
                    digits: BigInt::from_biguint(sign, size),
                    exponent: exponent.as_int(),
                }
            }
            _ => Self::default(),
        }
    }

    /// This number as a list of ints; null if it is zero.
    pub fn to_value<'a>(&self, arena: &'a Arena) -> Value<'a> {
        let Some(zeroes) = self.digits.trailing_zeros() else {
            return Value::NULL;
        };
        let head = [
            self.exponent + zeroes as i64,
            if self.digits.sign() == Sign::Minus {
                -1
            } else {
                1
            },
        ];
        let digits = (self.digits.magnitude() >> zeroes)
            .to_u32_digits()
            .into_iter()
            .map(i64::from);
        Value::list(
            arena.alloc_slice_copy(
                &head
                    .into_iter()
                    .chain(digits)
                    .map(Value::int)
                    .collect::<Vec<_>>(),
            ),
        )
    }

    /// The exponent of the least power of two that is above its size.
    fn top(&self) -> i64 {
        self.exponent + self.digits.bits() as i64
    }

    /// The nearest float, the even one on a tie. It is infinite if the number is too large.
    pub fn round(&self) -> f64 {
        let (size, unit) = (
            self.digits.magnitude(),
            (self.top() - 53).max(LEAST_EXPONENT),
        );
        let Some(zeroes) = size.trailing_zeros() else {
            return 0.0;
        };
        let lowest_word = |number: BigUint| number.iter_u64_digits().next().unwrap_or(0);
        let units = match u64::try_from(unit - self.exponent - 1) {
            Ok(half) => {
                let below = lowest_word(size >> (half + 1));
                below + u64::from(size.bit(half) && (zeroes < half || below % 2 == 1))
            }
            Err(_) => lowest_word(size << (self.exponent - unit)),
        };
        // A float's bits count its units: the leading one of `units` moves on into the exponent.
        let bits = ((unit - LEAST_EXPONENT).min(2047) as u64) << 52;
        let size = f64::from_bits((bits + units).min(f64::INFINITY.to_bits()));
        if self.digits.sign() == Sign::Minus {
            -size
        } else {
            size
        }
    }

    /// The float that is nearest to this number over `divisor`; none if that is zero.
    pub fn ratio(&self, divisor: &Self) -> Option<f64> {
        // The quotient gets more bits than a float has, and then one that says whether there is a remainder.
        let shift = divisor.digits.bits() + 64;
        let dividend = &self.digits << shift;
        let quotient = dividend.checked_div(&divisor.digits)?;
        let is_inexact = &quotient * &divisor.digits != dividend;
        let last = BigInt::from_biguint(quotient.sign(), u8::from(is_inexact).into());
        let ratio = Self {
            digits: (quotient << 1_u8) + last,
            exponent: self.exponent - divisor.exponent - shift as i64 - 1,
        };
        Some(ratio.round())
    }

    /// The square root of this number over `divisor`, to within a few units in the last place. Both are not negative.
    pub fn root_of_ratio(&self, divisor: f64) -> f64 {
        // Scaled to near 1 and back, so that no step overflows unless the result does.
        let half = self.top() / 2;
        let scaled = Self {
            digits: self.digits.clone(),
            exponent: self.exponent - 2 * half,
        };
        let root = Self::from((scaled.round() / divisor).sqrt());
        Self {
            exponent: root.exponent + half,
            ..root
        }
        .round()
    }
}

impl From<f64> for Exact {
    fn from(float: f64) -> Self {
        let (biased, fraction) = (
            (float.to_bits() >> 52 & 0x7FF) as i64,
            (float.to_bits() & ((1 << 52) - 1)) as i64,
        );
        let size = fraction | i64::from(biased > 0) << 52;
        Self {
            digits: if float < 0.0 { -size } else { size }.into(),
            exponent: LEAST_EXPONENT + (biased - 1).max(0),
        }
    }
}

impl Add for Exact {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (fine, coarse) = if self.exponent < other.exponent {
            (self, other)
        } else {
            (other, self)
        };
        match (fine.digits.sign(), coarse.digits.sign()) {
            (Sign::NoSign, _) => coarse,
            (_, Sign::NoSign) => fine,
            _ => Self {
                digits: fine.digits + (coarse.digits << (coarse.exponent - fine.exponent)),
                ..fine
            },
        }
    }
}

impl Mul for &Exact {
    type Output = Exact;

    fn mul(self, other: Self) -> Exact {
        Exact {
            digits: &self.digits * &other.digits,
            exponent: self.exponent + other.exponent,
        }
    }
}

impl Neg for Exact {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            digits: -self.digits,
            ..self
        }
    }
}

/// The sum of some values that [`Exact::of`] takes.
pub fn total(terms: &[Value<'_>]) -> Exact {
    terms
        .iter()
        .fold(Exact::default(), |total, term| total + Exact::of(*term))
}

/// A running sum, as the states of an aggregate hold it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[allow(missing_docs)]
pub struct ExactSum<'a> {
    pub high: f64,
    pub low: f64,
    pub rest: Value<'a>,
}

impl<'a> ExactSum<'a> {
    /// Adds a float, or the `rest` of another sum.
    pub fn add(&mut self, term: Value<'_>, arena: &'a Arena) {
        if term.is_null() {
            return;
        }
        if let crate::View::Float(term) = term.view() {
            let (high, lost) = two_sum(self.high, term);
            let (low, lost) = two_sum(self.low, lost);
            if lost == 0.0 {
                (self.high, self.low) = (high, low);
                return;
            }
            if !term.is_finite() || !self.high.is_finite() {
                *self = Self {
                    high: self.high + term,
                    ..Self::default()
                };
            }
        }
        if !self.high.is_finite() {
            return;
        }
        let mut rest =
            Exact::from(self.high) + Exact::from(self.low) + Exact::of(self.rest) + Exact::of(term);
        for part in [&mut self.high, &mut self.low] {
            *part = Some(rest.round())
                .filter(|rounded| rounded.is_finite())
                .unwrap_or(0.0);
            rest = rest + Exact::from(-*part);
        }
        self.rest = rest.to_value(arena);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn sum(terms: impl IntoIterator<Item = f64>) -> f64 {
        let (arena, mut sum) = (Arena::new(), ExactSum::default());
        terms
            .into_iter()
            .for_each(|term| sum.add(Value::float(term), &arena));
        total(&[Value::float(sum.high), Value::float(sum.low), sum.rest]).round()
    }

    #[test]
    fn nothing_is_lost_between_large_terms() {
        assert_eq!(sum([1e300, 1.0, 1e-300, -1e300, -1.0]), 1e-300);
        assert_eq!(sum([f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
        assert_eq!(sum([f64::MAX, f64::MAX]), f64::INFINITY);
        assert_eq!(sum([0.1; 10]), 1.0);
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn rounding_is_that_of_the_processor(left: f64, right: f64, near in -4.0..4.0_f64) {
            for right in [right, left * near].into_iter().filter(|right| right.is_finite()) {
                prop_assert_eq!((Exact::from(left) + Exact::from(right)).round(), left + right);
                prop_assert_eq!((&Exact::from(left) * &Exact::from(right)).round(), left * right);
                prop_assert_eq!(Exact::from(left).ratio(&right.into()), (right != 0.0).then(|| left / right));
            }
        }

        #[test]
        fn the_order_of_terms_does_not_matter(terms in prop::collection::vec(prop_oneof![any::<f64>(), -1e3..1e3], 0..9)) {
            let plain = terms.iter().fold(Exact::default(), |total, term| total + Exact::from(*term)).round();
            prop_assert_eq!([sum(terms.iter().copied()), sum(terms.iter().rev().copied())], [plain; 2]);
        }
    }
}
