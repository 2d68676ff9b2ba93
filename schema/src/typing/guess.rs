//! What the values of a column of text say about its type.

use super::{Reading, Spelling};
use crate::Caveat;
use crate::diagnostic::excerpt;
use mrql_values::Type;
use mrql_values::text::amount::{
    AmountEvidence, is_formatted_amount, is_grouped_by_point, total_of_tries,
};
use mrql_values::text::moment::DateOrder::{DayFirst, MonthFirst};
use mrql_values::text::moment::Moment;
use serde::{Deserialize, Serialize};

/// A column is read in the first of these ways that all its values fit. Those that need no order of
/// day and month come first, and `Undecided` keeps an order from being chosen while both are possible.
const READINGS: [Reading; 17] = [
    Reading::Empty,
    Reading::Placeholders,
    Reading::Bool,
    Reading::Int,
    Reading::Telephone,
    Reading::SignedInt,
    Reading::Grouped,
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

/// What a column of text is read as, for a query that computes with it or orders by it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Interpretation {
    /// Amounts, or the dates in JSON strings.
    Values,
    /// The times of nginx's tries at an upstream server.
    Tries,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    /// One bit for each of [`READINGS`] that some value does not fit.
    ruled_out: u32,
    numbers: u64,
    dates: u64,
    others: u64,
    first_number: Option<String>,
    first_other: Option<String>,
    first_ambiguous: Option<String>,
    /// Where either mark may be the decimal point: a value such as `1.200`.
    first_grouped: Option<String>,
    /// Whether a [short int](is_short_int) has been seen, after which another one tells nothing new.
    has_short_int: bool,
    amounts: AmountEvidence,
    /// Whether some value is no list of times.
    is_not_tries: bool,
    /// This is the query's choice, and no evidence.
    pub interpretation: Option<Interpretation>,
}

fn is_short_int(text: &str) -> bool {
    matches!(text.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 15 && rest.iter().all(u8::is_ascii_digit))
}

impl Guess {
    pub fn observe(&mut self, text: &str, spelling: &Spelling) {
        if spelling.nulls.is_empty()
            && spelling.date_format.is_none()
            && is_short_int(text)
            && std::mem::replace(&mut self.has_short_int, true)
        {
            self.numbers += 1;
            return;
        }
        if !self.narrow(text, spelling, &spelling.points) {
            return;
        }
        let point = if spelling.allows_point(b',') && text.contains(',') {
            b','
        } else {
            b'.'
        };
        let is_number =
            spelling.allows_point(point) && spelling.read(text, Reading::Float(point)).is_some();
        self.count(text, is_number);
        if spelling.points.len() > 1 && is_grouped_by_point(text.trim_ascii()) {
            self.first_grouped
                .get_or_insert_with(|| excerpt(text.trim_ascii()));
        }
    }

    /// Takes in a JSON string, number or boolean, of which `text` is the content.
    pub fn observe_json(&mut self, raw: &str, text: &str, spelling: &Spelling) {
        if self.narrow(
            text,
            spelling,
            if raw.starts_with('"') {
                &spelling.points
            } else {
                b"."
            },
        ) {
            self.count(
                text,
                raw.starts_with(|c: char| c == '-' || c.is_ascii_digit()),
            );
        }
    }

    /// Rules out the readings that `text` does not fit, and says whether it is more than a spelling of null.
    fn narrow(&mut self, text: &str, spelling: &Spelling, points: &[u8]) -> bool {
        if spelling.read(text, Reading::Null).is_some() {
            // `NA` and its kin are null only among numbers, dates and times.
            if !spelling.is_null(text) && !spelling.is_null(text.trim_ascii()) {
                self.rule_out(Reading::takes_not_a_number);
            }
            return false;
        }
        self.rule_out(|reading| match reading {
            Reading::Float(point) if !spelling.allows_point(point) => false,
            _ => spelling.read(text, reading).is_some(),
        });
        if self.first_ambiguous.is_none() && self.plain_reading() == Reading::Undecided {
            self.first_ambiguous = Some(excerpt(text));
        }
        self.amounts.observe(text, points);
        self.is_not_tries = self.is_not_tries || total_of_tries(text.trim_ascii()).is_none();
        true
    }

    fn rule_out(&mut self, fits: impl Fn(Reading) -> bool) {
        for (bit, reading) in READINGS.into_iter().enumerate() {
            if self.ruled_out >> bit & 1 == 0 && !fits(reading) {
                self.ruled_out |= 1 << bit;
            }
        }
    }

    /// Counts a value as a number, as a date or as something else.
    fn count(&mut self, text: &str, is_number: bool) {
        if is_number || is_formatted_amount(text) {
            self.numbers += 1;
            self.first_number.get_or_insert_with(|| excerpt(text));
        } else if [DayFirst, MonthFirst]
            .into_iter()
            .any(|order| Moment::parse(text, order).is_some())
        {
            self.dates += 1;
        } else {
            self.others += 1;
            self.first_other.get_or_insert_with(|| excerpt(text));
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.ruled_out |= other.ruled_out;
        self.numbers += other.numbers;
        self.dates += other.dates;
        self.others += other.others;
        self.first_number = self
            .first_number
            .take()
            .or_else(|| other.first_number.clone());
        self.first_other = self
            .first_other
            .take()
            .or_else(|| other.first_other.clone());
        self.first_ambiguous = self
            .first_ambiguous
            .take()
            .or_else(|| other.first_ambiguous.clone());
        self.first_grouped = self
            .first_grouped
            .take()
            .or_else(|| other.first_grouped.clone());
        self.amounts.absorb(&other.amounts);
        self.is_not_tries |= other.is_not_tries;
    }

    fn plain_reading(&self) -> Reading {
        READINGS[self.ruled_out.trailing_ones() as usize]
    }

    /// How a column of plain text is read.
    pub fn reading(&self) -> Reading {
        match self.plain_reading() {
            Reading::Text => self.interpreted().unwrap_or(Reading::Text),
            Reading::Placeholders if self.interpretation.is_some() => Reading::Null,
            plain => plain,
        }
    }

    /// How a column that would be text is read under its [`Interpretation`], if all its values fit that.
    pub fn interpreted(&self) -> Option<Reading> {
        match (self.interpretation?, self.plain_reading()) {
            (Interpretation::Tries, _) if !self.is_not_tries => Some(Reading::TotalOfTries),
            (_, dates @ (Reading::Date(_) | Reading::Time(_) | Reading::Undecided)) => Some(dates),
            _ => self.amounts.style().map(Reading::Amount),
        }
    }

    /// For a column whose values are text, why its type may surprise. `possible` is how it could be interpreted.
    pub fn caveat(&self, possible: Interpretation) -> Option<Caveat> {
        match (
            self.interpreted(),
            Self {
                interpretation: Some(possible),
                ..self.clone()
            }
            .interpreted(),
        ) {
            (Some(Reading::Undecided), _) => self.ambiguous_date(),
            (Some(_), _) => Some(
                self.amounts
                    .ambiguity()
                    .map_or(Caveat::Interpreted, |reason| Caveat::AmbiguousAmounts {
                        reason,
                    }),
            ),
            (None, Some(Reading::Undecided)) => Some(Caveat::Interpretable { ty: Type::Date }),
            (None, Some(reading)) if reading.ty() == Type::Text => {
                Some(Caveat::Interpretable { ty: Type::Float })
            }
            (None, Some(reading)) => Some(Caveat::Interpretable { ty: reading.ty() }),
            (None, None) => self
                .amounts
                .conflict()
                .map(|reason| Caveat::MixedAmounts { reason })
                .or_else(|| {
                    if self.dates > self.others + self.numbers {
                        return Some(Caveat::MostlyDates {
                            example: self.first_other.clone().or(self.first_number.clone())?,
                        });
                    }
                    // All may be numbers, and yet not of one kind, as `1,200.50` and `1e3` are.
                    let example = self
                        .first_other
                        .clone()
                        .or_else(|| self.amounts.stray.clone())?;
                    (self.numbers > self.others + self.dates)
                        .then_some(Caveat::MostlyNumbers { example })
                }),
        }
    }

    /// The same for a column of plain text, whatever its type.
    pub fn caveat_of_plain_text(&self, possible: Interpretation) -> Option<Caveat> {
        match self.plain_reading() {
            Reading::Undecided => self.ambiguous_date(),
            Reading::Text => self.caveat(possible),
            Reading::Placeholders if self.interpretation.is_none() => Some(Caveat::Placeholders),
            Reading::Grouped => self.first_grouped.as_ref().map(|example| {
                let advice = r#"`decimal: "."` or `thousands: "."` on its source says which"#;
                Caveat::MixedAmounts {
                    reason: format!(
                        "the point of \"{example}\" may mark a fraction or thousands ({advice})"
                    ),
                }
            }),
            _ => None,
        }
    }

    fn ambiguous_date(&self) -> Option<Caveat> {
        self.first_ambiguous
            .clone()
            .map(|example| Caveat::AmbiguousDate { example })
    }
}
