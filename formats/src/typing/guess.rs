//! What the values of a column of text say about its type.

use super::{Reading, Spelling};
use crate::Caveat;
use crate::diagnostic::excerpt;
use mrql_values::Type;
use mrql_values::text::moment::DateOrder::{DayFirst, MonthFirst};
use serde::{Deserialize, Serialize};

/// A column is read in the first of these ways that all its values fit. Those that need no order of
/// day and month come first, and `Undecided` keeps an order from being chosen while both are possible.
const READINGS: [Reading; 13] = [
    Reading::Null,
    Reading::Bool,
    Reading::Int,
    Reading::Float(b'.'),
    Reading::Float(b','),
    Reading::Date(None),
    Reading::Time(None),
    Reading::Undecided,
    Reading::Date(Some(DayFirst)),
    Reading::Date(Some(MonthFirst)),
    Reading::Time(Some(DayFirst)),
    Reading::Time(Some(MonthFirst)),
    Reading::Text,
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guess {
    /// One bit for each of [`READINGS`] that some value does not fit.
    ruled_out: u16,
    numbers: u64,
    others: u64,
    first_other: Option<String>,
    first_ambiguous: Option<String>,
    /// Where either mark may be the decimal point: a value such as `1.200`, and whether any is such as `1.25`.
    first_grouped: Option<String>,
    has_fraction: bool,
}

impl Guess {
    pub fn observe(&mut self, text: &str, spelling: &Spelling) {
        if spelling.read(text, Reading::Null).is_some() {
            // `NA` and its kin are null only among numbers.
            if !spelling.is_null(text) && !spelling.is_null(text.trim_ascii()) {
                self.rule_out(|reading| {
                    matches!(reading, Reading::Null | Reading::Int | Reading::Float(_) | Reading::Text)
                });
            }
            return;
        }
        let fits = |reading| match reading {
            Reading::Float(point) if !spelling.allows_point(point) => false,
            _ => spelling.read(text, reading).is_some(),
        };
        self.rule_out(fits);
        let point = if spelling.allows_point(b',') && text.contains(',') { b',' } else { b'.' };
        self.count(text, &if fits(Reading::Float(point)) { Type::Float } else { Type::Text });
        if self.first_ambiguous.is_none() && self.reading() == Reading::Undecided {
            self.first_ambiguous = Some(excerpt(text));
        }
        if let Some((whole, rest)) = text.trim_ascii().split_once('.').filter(|_| spelling.points.len() > 1) {
            let whole = whole.trim_start_matches('-');
            if (1..=3).contains(&whole.len()) && whole != "0" && rest.len() == 3 {
                self.first_grouped.get_or_insert_with(|| excerpt(text));
            } else {
                self.has_fraction = true;
            }
        }
    }

    fn rule_out(&mut self, fits: impl Fn(Reading) -> bool) {
        for (bit, reading) in READINGS.into_iter().enumerate() {
            if self.ruled_out >> bit & 1 == 0 && !fits(reading) {
                self.ruled_out |= 1 << bit;
            }
        }
    }

    /// Counts a value of type `ty` as a number or as something else.
    pub fn count(&mut self, text: &str, ty: &Type) {
        if matches!(ty, Type::Int | Type::Float) {
            self.numbers += 1;
        } else {
            self.others += 1;
            self.first_other.get_or_insert_with(|| excerpt(text));
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.ruled_out |= other.ruled_out;
        self.numbers += other.numbers;
        self.others += other.others;
        self.first_other = self.first_other.take().or_else(|| other.first_other.clone());
        self.first_ambiguous = self.first_ambiguous.take().or_else(|| other.first_ambiguous.clone());
        self.first_grouped = self.first_grouped.take().or_else(|| other.first_grouped.clone());
        self.has_fraction |= other.has_fraction;
    }

    pub fn reading(&self) -> Reading {
        READINGS[self.ruled_out.trailing_ones() as usize]
    }

    /// A value of a column of floats, if all its points could as well stand between thousands.
    pub fn doubtful_point(&self) -> Option<&str> {
        self.first_grouped.as_deref().filter(|_| !self.has_fraction && self.reading() == Reading::Float(b'.'))
    }

    /// For a column that has come out as text, why that may surprise.
    pub fn caveat(&self) -> Option<Caveat> {
        match self.reading() {
            Reading::Undecided => self.first_ambiguous.clone().map(|example| Caveat::AmbiguousDate { example }),
            _ if self.numbers > self.others => {
                self.first_other.clone().map(|example| Caveat::MostlyNumbers { example })
            }
            _ => None,
        }
    }
}
