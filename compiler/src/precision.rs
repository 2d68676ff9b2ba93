//! How much room the values that a query computes are given.
//!
//! Nearly every decimal fits one word, and nearly every time is whole microseconds. So a first attempt takes that for
//! granted, and checks each value. One that does not fit ends the attempt, and the next gives more room.

use mrql_stdlib::Shortfall;

/// What the attempts so far have shown that computed values need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precision {
    /// How decimals are computed.
    pub decimals: DecimalWidth,
    /// Whether times and durations that are converted from text or numbers count nanoseconds.
    pub has_nanos: bool,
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
    FloatProducts,
}

impl Precision {
    /// Gives the room whose lack is `shortfall`, and says whether there was more to give.
    pub fn raise(&mut self, shortfall: Shortfall) -> bool {
        let before = *self;
        match shortfall {
            Shortfall::Word => self.decimals = self.decimals.max(DecimalWidth::Wide),
            Shortfall::Digits => self.decimals = DecimalWidth::FloatProducts,
            Shortfall::Nanos => self.has_nanos = true,
        }
        *self != before
    }
}
