//! The ways in which some values could all be read.

use super::{Reading, Spelling};
use mrql_values::text::moment::DateOrder::{DayFirst, MonthFirst};
use serde::{Deserialize, Serialize};

/// A column is read in the first of these ways that all its values fit. Those that need no order of
/// day and month come first, and `Undecided` keeps an order from being chosen while both are possible.
const READINGS: [Reading; 24] = [
    Reading::Empty,
    Reading::Placeholders,
    Reading::Bool,
    Reading::Int,
    Reading::Telephone,
    Reading::SignedInt,
    Reading::Grouped,
    Reading::Infinities,
    Reading::float(b'.'),
    Reading::float(b','),
    Reading::Date(None),
    Reading::Time(None),
    Reading::NanoTime(None),
    Reading::FlooredTime(None),
    Reading::Undecided,
    Reading::Date(Some(DayFirst)),
    Reading::Date(Some(MonthFirst)),
    Reading::Time(Some(DayFirst)),
    Reading::Time(Some(MonthFirst)),
    Reading::NanoTime(Some(DayFirst)),
    Reading::NanoTime(Some(MonthFirst)),
    Reading::FlooredTime(Some(DayFirst)),
    Reading::FlooredTime(Some(MonthFirst)),
    Reading::Text,
];

/// One bit for each of [`READINGS`] that some value does not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Candidates(u32);

impl Candidates {
    /// The first that is left.
    pub fn first(self) -> Reading {
        READINGS[self.0.trailing_ones() as usize]
    }

    /// Keeps those that pass `test`.
    pub fn retain(&mut self, test: impl Fn(Reading) -> bool) {
        for (bit, reading) in READINGS.into_iter().enumerate() {
            if self.0 >> bit & 1 == 0 && !test(reading) {
                self.0 |= 1 << bit;
            }
        }
    }

    /// Keeps those that `text` fits.
    pub fn observe(&mut self, text: &str, spelling: &Spelling) {
        self.retain(|reading| match reading {
            Reading::Number(style) if !spelling.allows_point(style.point) => false,
            _ => spelling.fits(text, reading),
        });
    }

    /// Keeps those that `other` has too.
    pub fn absorb(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
