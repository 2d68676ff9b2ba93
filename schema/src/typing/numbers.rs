//! What the plain numbers in a column of text say about their type.

use super::{Reading, Spelling};
use mrql_values::text::number::strict_float;
use mrql_values::text::number_style::{NumberStyle, is_identifier, places_of};
use mrql_values::text::width;
use mrql_values::{DecimalType, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct NumberEvidence {
    /// See [`width`].
    width: DecimalType,
    /// The places of the shortest fraction.
    fewest_places: Option<u8>,
    /// The places of the longest fraction that ends in 0.
    padded_places: u8,
    /// Whether one is like `4120e7`.
    has_identifier: bool,
    /// Whether one is like `007`, `$5` or `1,5`.
    has_other_spelling: bool,
}

impl NumberEvidence {
    pub fn observe(&mut self, text: &str, spelling: &Spelling) {
        let text = text.trim_ascii();
        self.has_other_spelling |= !spelling.fits(text, Reading::float(b'.'));
        let Some(plain) = spelling
            .any_plain_number(text)
            .filter(|it| strict_float(it).is_some())
        else {
            return;
        };
        let places = places_of(&plain);
        self.absorb(&Self {
            width: width::of(&plain),
            fewest_places: places,
            padded_places: places.filter(|_| plain.ends_with('0')).unwrap_or(0),
            has_identifier: is_identifier(&plain),
            has_other_spelling: false,
        });
    }

    pub fn absorb(&mut self, other: &Self) {
        self.width = width::join(self.width, other.width);
        self.fewest_places = self
            .fewest_places
            .into_iter()
            .chain(other.fewest_places)
            .min();
        self.padded_places = self.padded_places.max(other.padded_places);
        self.has_identifier |= other.has_identifier;
        self.has_other_spelling |= other.has_other_spelling;
    }

    pub fn spare_places(&mut self) {
        self.width = width::with_spare_places(self.width);
    }

    /// Whether one has zeroes at its end that its number is not written with.
    pub fn has_padding(&self) -> bool {
        self.padded_places > 1
    }

    /// The style of them all, with this `point`, unless no program would write them so or no type holds them.
    pub fn style(&self, point: u8) -> Option<NumberStyle> {
        let are_versions = self
            .fewest_places
            .is_some_and(|fewest| fewest < self.padded_places);
        let ty = width::settle(self.width);
        (!are_versions && !self.has_identifier && ty != Type::Text).then_some(NumberStyle {
            point,
            decimals: ty.as_decimal(),
            padded_places: Some(self.padded_places.max(1)),
        })
    }

    /// How they are read where they stay text, if all are plain.
    pub fn meaning(&self) -> Option<Reading> {
        (!self.has_other_spelling).then(|| self.lenient_reading(b'.'))
    }

    /// The reading with this `point` that holds them all, however they are padded.
    pub fn lenient_reading(&self, point: u8) -> Reading {
        Reading::Number(NumberStyle {
            point,
            ..NumberStyle::lenient(width::settle(self.width).as_decimal())
        })
    }
}
