//! How much room the values that a query computes are given.
//!
//! Nearly every decimal fits one word, and nearly every time is whole microseconds. So a first attempt takes that for
//! granted, and checks each value. One that does not fit ends the attempt, and the next gives more room.

use mrql_stdlib::Shortfall;
use mrql_values::text::width;
use mrql_values::{DecimalType, Type};

/// What the attempts so far have shown that computed values need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precision {
    /// How decimals are computed.
    pub decimals: DecimalWidth,
    /// Whether times and durations that are converted from text or numbers count nanoseconds.
    pub has_nanos: bool,
    /// The [`width`] of the numbers that `json` values have held.
    json_numbers: DecimalType,
}

/// How decimals are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DecimalWidth {
    /// What is computed from narrow decimals is narrow.
    #[default]
    Word,
    /// A result is wide if its type has too many digits for a word.
    Wide,
    /// The same, and a product is a float if its operands' digits add up to more than a decimal has.
    /// So is what is computed from a decimal that has nearly all its digits after the point.
    Floats,
}

impl Precision {
    /// The type in which a query computes with the numbers that `json` values hold.
    pub(crate) fn type_of_json_numbers(self) -> Type {
        match width::settle(self.json_numbers) {
            _ if self.json_numbers == DecimalType::default() => Type::Int,
            Type::Text => Type::Float,
            ty => ty,
        }
    }

    /// Gives the room whose lack is `shortfall`, and says whether there was more to give.
    pub fn raise(&mut self, shortfall: Shortfall) -> bool {
        let before = *self;
        match shortfall {
            Shortfall::Word => self.decimals = self.decimals.max(DecimalWidth::Wide),
            Shortfall::Digits => self.decimals = DecimalWidth::Floats,
            Shortfall::Nanos => self.has_nanos = true,
            Shortfall::JsonNumber(seen) => {
                self.json_numbers = width::with_spare_places(width::join(self.json_numbers, seen))
            }
        }
        *self != before
    }
}
