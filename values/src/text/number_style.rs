//! How all the plain numbers of a column are written, if some are not whole.

use super::number::{has_leading_zero, strict_float};
use super::width;
use crate::{Arena, DecimalType, Type, Value};
use serde::{Deserialize, Serialize};

/// How all the numbers of a column are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NumberStyle {
    /// The decimal point.
    pub point: u8,
    /// Their type, unless they are floats.
    pub decimals: Option<DecimalType>,
    /// A program pads every fraction with zeroes to one number of places, which is 1 if it pads none. So no fraction
    /// is shorter than this, and no longer one ends in 0. Versions such as `3.1` and `3.10` fit no such number.
    /// Without it, anything that spells a number is read.
    pub padded_places: Option<u8>,
}

impl NumberStyle {
    /// The style of any numbers of this type that have `.` for their point.
    pub const fn lenient(decimals: Option<DecimalType>) -> Self {
        Self {
            point: b'.',
            decimals,
            padded_places: None,
        }
    }

    /// The type of its numbers.
    pub fn ty(self) -> Type {
        self.decimals.map_or(Type::Float, Type::Decimal)
    }

    /// Whether a fraction of so many `places` is padded as the others are.
    pub(super) fn allows_places(self, places: u8, ends_in_zero: bool) -> bool {
        self.padded_places
            .is_none_or(|padded| places == padded || places > padded && !ends_in_zero)
    }

    /// The number `text`, whose point has been made `.`, if it is written in this style.
    pub fn read<'a>(self, text: &str, arena: &'a Arena) -> Option<Value<'a>> {
        let places = places_of(text);
        if self.padded_places.is_some() {
            let is_odd = match places {
                Some(places) => !self.allows_places(places, text.ends_with('0')),
                None => is_identifier(text),
            };
            if is_odd || self.decimals.is_none() && width::is_long(text) {
                return None;
            }
        }
        match self.decimals {
            // With a fraction, only a leading zero could still make it no number.
            Some(ty) if places.is_some() && !has_leading_zero(text) => width::fit(text, ty, arena),
            Some(ty) => strict_float(text).and_then(|_| width::fit(text, ty, arena)),
            None => strict_float(text).map(Value::float),
        }
    }
}

/// How many digits follow the point of the number `text`, if some do and it has no exponent.
#[inline]
pub fn places_of(text: &str) -> Option<u8> {
    let places = text.bytes().rev().take_while(u8::is_ascii_digit).count();
    let is_plain = places > 0 && text.as_bytes()[..text.len() - places].ends_with(b".");
    is_plain.then(|| places.try_into().unwrap_or(u8::MAX))
}

/// Whether the number `text` is rather a hash, such as `4120e7`: a program puts a point after the first digit.
pub fn is_identifier(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.split_once(['e', 'E'])
        .is_some_and(|(digits, exponent)| {
            is_digits(digits)
                && is_digits(exponent)
                && (digits.len() > 1 || exponent.len() > 3 || digits == "0")
        })
}
