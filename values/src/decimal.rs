//! Exact decimal numbers: a whole number of units, each of which is one in the last place.

use crate::Kind;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::fmt;

/// The most digits that a decimal has, before and after its point together.
pub const MOST_DIGITS: u8 = 38;
/// So many digits always fit one word.
pub const WORD_DIGITS: u8 = 18;
/// The most digits of an int.
const INT_DIGITS: u8 = 19;

/// The units of a wide decimal are held as so many digits to the base 128, which are ASCII and so valid text.
const WIDE_BYTES: usize = 19;
/// Added to the units first, so that their bytes sort as they do.
const WIDE_BIAS: u128 = 1 << 127;

/// Ten to the power of each index.
pub const POWERS_OF_TEN: [i128; MOST_DIGITS as usize + 1] = {
    let mut powers = [1; MOST_DIGITS as usize + 1];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// The powers of ten that are exact as floats.
pub const FLOAT_POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The units of every decimal are less than this in size.
const LIMIT: i128 = POWERS_OF_TEN[MOST_DIGITS as usize];

/// The type of a column of decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DecimalType {
    /// The most digits that a value can have, before and after its point together.
    pub digits: u8,
    /// How many of them stand after the point.
    pub places: u8,
    /// Whether its units take 128 bits. A type of many digits may still be [narrow](Self::narrow).
    pub is_wide: bool,
    /// Whether Parquet, Arrow and the APIs get it as a decimal. Otherwise they get the nearest float.
    pub is_stored: bool,
}

/// As `types:` spells it.
impl fmt::Display for DecimalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "decimal({},{})", self.digits, self.places)
    }
}

impl DecimalType {
    /// The type that holds any int.
    pub const INT: Self = Self::new(INT_DIGITS, 0).narrow();

    /// A type that is as wide as its digits need. More than [`MOST_DIGITS`] count as so many.
    pub const fn new(digits: u8, places: u8) -> Self {
        Self {
            digits: if digits > MOST_DIGITS {
                MOST_DIGITS
            } else {
                digits
            },
            places,
            is_wide: digits > WORD_DIGITS,
            is_stored: false,
        }
    }

    /// The type of a column that its input has stored as decimals.
    pub const fn stored(digits: u8, places: u8) -> Self {
        Self::new(digits, places).stored_if(true)
    }

    /// The same, and stored if `is_stored`.
    pub const fn stored_if(self, is_stored: bool) -> Self {
        Self {
            is_stored: self.is_stored || is_stored,
            ..self
        }
    }

    /// The same in one word. Whatever makes its values must check that they fit.
    pub const fn narrow(self) -> Self {
        Self {
            is_wide: false,
            ..self
        }
    }

    /// How many digits may stand before the point.
    pub const fn whole_digits(self) -> u8 {
        self.digits.saturating_sub(self.places)
    }

    /// The same with one more digit before the point, for a carry.
    pub const fn with_carry(self) -> Self {
        let wider = Self::new(self.digits + 1, self.places).stored_if(self.is_stored);
        Self {
            is_wide: self.is_wide || wider.is_wide,
            ..wider
        }
    }

    /// The type that holds the values of both.
    pub fn common(self, other: Self) -> Self {
        let places = self.places.max(other.places);
        let needs_width =
            |ty: Self| ty.is_wide || ty.places < places && ty.whole_digits() + places > WORD_DIGITS;
        Self {
            is_wide: needs_width(self) || needs_width(other),
            is_stored: self.is_stored || other.is_stored,
            ..Self::new(
                self.whole_digits().max(other.whole_digits()) + places,
                places,
            )
        }
    }

    /// The kind of its values.
    pub const fn kind(self) -> Kind {
        if self.is_wide {
            Kind::wide_decimal(self.places)
        } else {
            Kind::decimal(self.places)
        }
    }
}

/// `units / 10^places`. Two that differ only in their places are not `==`, but their [`order`](Self::order) is equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decimal {
    /// Its digits, without the point.
    pub units: i128,
    /// At most [`MOST_DIGITS`].
    pub places: u8,
}

impl From<i64> for Decimal {
    fn from(int: i64) -> Self {
        Self::new(int.into(), 0)
    }
}

impl Decimal {
    /// `units / 10^places`.
    #[inline]
    pub const fn new(units: i128, places: u8) -> Self {
        Self { units, places }
    }

    /// The same, unless it has too many digits.
    #[inline]
    pub fn checked(units: i128, places: u8) -> Option<Self> {
        (-LIMIT < units && units < LIMIT && places <= MOST_DIGITS).then_some(Self { units, places })
    }

    /// The number that a sign, digits with a point and an exponent spell, in as many places as are written.
    pub fn parse(text: &str) -> Option<Self> {
        let size = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
        let mut units = 0;
        let (whole, rest) = append_digits(&mut units, size)?;
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => append_digits(&mut units, rest)?,
            _ => (0, rest),
        };
        let exponent = match rest {
            _ if whole + fraction == 0 => return None,
            [] => 0,
            [b'e' | b'E', ..] => text[text.len() - rest.len() + 1..].parse::<i16>().ok()?,
            _ => return None,
        };
        if text.starts_with('-') {
            units = -units;
        }
        let places = fraction as i64 - i64::from(exponent);
        if places < 0 {
            units = units.checked_mul(*POWERS_OF_TEN.get(places.unsigned_abs() as usize)?)?;
        }
        Self::checked(units, places.max(0).try_into().ok()?)
    }

    /// The narrowest type that holds it.
    pub fn ty(self) -> DecimalType {
        let digits = self.units.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
        DecimalType::new(digits.max(self.places), self.places)
    }

    /// The greatest number of so many `places` that is not above it, and whether that equals it.
    #[inline]
    pub fn floor(self, places: u8) -> Option<(Self, bool)> {
        if places >= self.places {
            let factor = *POWERS_OF_TEN.get(usize::from(places - self.places))?;
            return Some((
                Self::checked(self.units.checked_mul(factor)?, places)?,
                true,
            ));
        }
        let (units, rest) = floored(self.units, POWERS_OF_TEN[usize::from(self.places - places)]);
        Some((Self::new(units, places), rest == 0))
    }

    /// The least number of so many `places` that is not below it.
    pub fn ceil(self, places: u8) -> Option<Self> {
        let (floor, is_exact) = self.floor(places)?;
        Self::checked(floor.units + i128::from(!is_exact), places)
    }

    /// The digits before its point, if they fit an int.
    #[inline]
    pub fn whole_part(self) -> Option<i64> {
        let (size, _) = floored(self.units.abs(), POWERS_OF_TEN[usize::from(self.places)]);
        (size * self.units.signum()).try_into().ok()
    }

    /// The same number in so many `places`, if they hold it.
    #[inline]
    pub fn with_places(self, places: u8) -> Option<Self> {
        let (number, is_exact) = self.floor(places)?;
        is_exact.then_some(number)
    }

    /// The same number in the fewest places.
    pub fn shortest(self) -> Self {
        (0..self.places)
            .find_map(|places| self.with_places(places))
            .unwrap_or(self)
    }

    /// It rounded to `digits` after the point, halves away from zero. It keeps its places.
    #[inline]
    pub fn round(self, digits: i64) -> Option<Self> {
        let dropped = i64::from(self.places).saturating_sub(digits).max(0);
        let Some(&step) = POWERS_OF_TEN.get(dropped as usize) else {
            return Some(Self::new(0, self.places));
        };
        let (steps, _) = floored(self.units.abs() + step / 2, step);
        Self::checked(steps * step * self.units.signum(), self.places)
    }

    /// How the two numbers are ordered, whatever their places.
    pub fn order(self, other: Self) -> Ordering {
        let places = self.places.max(other.places);
        match (self.with_places(places), other.with_places(places)) {
            (Some(left), Some(right)) => left.units.cmp(&right.units),
            // What has too many digits is the larger in size.
            (None, _) => self.units.cmp(&0),
            (_, None) => 0.cmp(&other.units),
        }
    }

    /// The units of both in the places of the finer, and those places.
    #[inline]
    fn aligned(self, other: Self) -> Option<(i128, i128, u8)> {
        let places = self.places.max(other.places);
        let units = |it: Self| {
            it.units
                .checked_mul(POWERS_OF_TEN[usize::from(places - it.places)])
        };
        Some((units(self)?, units(other)?, places))
    }

    /// The sum, unless it has too many digits.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let (left, right, places) = self.aligned(other)?;
        Self::checked(left.checked_add(right)?, places)
    }

    /// The product, unless it has too many digits.
    #[inline]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Self::checked(
            self.units.checked_mul(other.units)?,
            self.places + other.places,
        )
    }

    /// The floored quotient and its remainder, unless there are too many digits. `divisor` is not zero.
    pub fn checked_div_rem(self, divisor: Self) -> Option<(Self, Self)> {
        let (left, right, places) = self.aligned(divisor)?;
        let (quotient, remainder) = floored(left, right);
        Self::checked(quotient, 0).zip(Self::checked(remainder, places))
    }

    /// The nearest float.
    #[inline]
    pub fn to_float(self) -> f64 {
        match exact_divisor(self.places) {
            // Both are exact as floats, so their quotient is rounded just once.
            Some(divisor) if self.units.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                self.units as i64 as f64 / divisor
            }
            _ => self.to_float_by_digits(),
        }
    }

    #[cold]
    fn to_float_by_digits(self) -> f64 {
        let spelled = format!("{}e-{}", self.units, self.places);
        fast_float2::parse(spelled).expect("it spells a number")
    }

    /// Appends every digit, but for zeroes at the end of a fraction that keeps one place.
    pub fn write(self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = match u64::try_from(self.units.unsigned_abs()) {
            Ok(size) => buffer.format(size),
            Err(_) => buffer.format(self.units.unsigned_abs()),
        };
        let places = usize::from(self.places);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        if self.units < 0 {
            out.push(b'-');
        }
        out.extend_from_slice(if whole.is_empty() {
            b"0"
        } else {
            whole.as_bytes()
        });
        if places == 0 {
            return;
        }
        out.push(b'.');
        match fraction.trim_end_matches('0') {
            "" => out.push(b'0'),
            shown => {
                out.extend(std::iter::repeat_n(b'0', places - fraction.len()));
                out.extend_from_slice(shown.as_bytes());
            }
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        f.pad(&String::from_utf8_lossy(&bytes))
    }
}

impl std::ops::Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.units, self.places)
    }
}

/// Writes the digits at the start of `text` after those of `units`, if they fit. It gives their number, and the rest.
#[inline]
fn append_digits<'t>(units: &mut i128, text: &'t [u8]) -> Option<(usize, &'t [u8])> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    for chunk in digits.chunks(WORD_DIGITS.into()) {
        let word = chunk
            .iter()
            .fold(0, |word: u64, digit| 10 * word + u64::from(digit - b'0'));
        *units = match *units {
            0 => word.into(),
            high => high
                .checked_mul(POWERS_OF_TEN[chunk.len()])?
                .checked_add(word.into())?,
        };
    }
    Some((digits.len(), rest))
}

/// Ten to the power of `places`, if that is exact as a float.
#[inline]
pub fn exact_divisor(places: u8) -> Option<f64> {
    FLOAT_POWERS_OF_TEN.get(usize::from(places)).copied()
}

/// The floored quotient, and the remainder that has the sign of the divisor.
#[inline]
fn floored(left: i128, right: i128) -> (i128, i128) {
    // Dividing words takes a fraction of the time.
    let quotient = match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right @ 1..)) => (left / right).into(),
        _ => left / right,
    };
    let remainder = left - quotient * right;
    if remainder != 0 && (remainder < 0) != (right < 0) {
        (quotient - 1, remainder + right)
    } else {
        (quotient, remainder)
    }
}

/// The bytes in which a wide decimal holds these `units`.
#[inline]
pub(crate) fn wide_bytes(units: i128) -> [u8; WIDE_BYTES] {
    let biased = units as u128 ^ WIDE_BIAS;
    std::array::from_fn(|at| (biased >> (7 * (WIDE_BYTES - 1 - at))) as u8 & 0x7F)
}

/// The inverse of [`wide_bytes`].
#[inline]
pub(crate) fn wide_units(held: &str) -> i128 {
    let bytes = held.as_bytes().first_chunk().unwrap_or(&[0; WIDE_BYTES]);
    let biased = bytes
        .iter()
        .fold(0, |sum: u128, byte| sum << 7 | u128::from(*byte));
    (biased ^ WIDE_BIAS) as i128
}
