//! What most values of a column of text spell.

use super::candidates::Candidates;
use super::numbers::NumberEvidence;
use super::{FieldKind, Reading, Spelling};
use crate::diagnostic::excerpt;
use crate::{Caveat, Severity};
use mrql_values::text::amount::AmountEvidence;
use mrql_values::text::moment::DateOrder::DayFirst;
use mrql_values::text::number::is_telephone;
use serde::{Deserialize, Serialize};

/// One kind of thing that text can spell.
struct Kind {
    /// Says whether a value is of this kind, and if so notes how it is written.
    observe: fn(&mut MeaningEvidence, Field<'_>) -> bool,
    /// The parser of all such values so far. It is [`Reading::Text`] if no one way reads them all.
    reading: fn(&MeaningEvidence) -> Reading,
}

/// Every meaning. A value is of the first that takes it, and else a word.
/// Amounts and percentages are numbers with a unit, which their reading has.
const KINDS: [Kind; 4] = [
    Kind {
        observe: MeaningEvidence::observe_number,
        reading: MeaningEvidence::reading_of_numbers,
    },
    Kind {
        observe: MeaningEvidence::observe_date,
        reading: MeaningEvidence::reading_of_dates,
    },
    Kind {
        observe: MeaningEvidence::observe_duration,
        reading: |seen| match seen.has_nano_duration {
            true => Reading::NanoDuration,
            false => Reading::Duration,
        },
    },
    Kind {
        // Other initials may as well be grades.
        observe: |_, Field { text, .. }| {
            (text.len() > 1 || matches!(text, "I" | "W" | "E")) && Severity::of_name(text).is_some()
        },
        reading: |_| Reading::Level,
    },
];
/// Places in [`KINDS`].
const NUMBERS: usize = 0;
const DATES: usize = 1;

/// A value that is not null.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub text: &'a str,
    pub kind: FieldKind,
    pub spelling: &'a Spelling,
    /// The decimal points that it may have.
    pub points: &'a [u8],
}

/// The values of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tally {
    count: u64,
    first: Option<String>,
}

pub(super) fn keep_first(example: &mut Option<String>, later: &Option<String>) {
    if example.is_none() {
        example.clone_from(later);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct MeaningEvidence {
    /// One for each of [`KINDS`], and then that of the words.
    tallies: [Tally; KINDS.len() + 1],
    pub plain_numbers: NumberEvidence,
    pub amounts: AmountEvidence,
    /// The ways to read its dates alone.
    pub dates: Candidates,
    first_ambiguous: Option<String>,
    /// The date that has left no reading for all of them.
    unlike_date: Option<String>,
    /// Whether a duration has digits past its microseconds.
    has_nano_duration: bool,
    /// A time or a duration that nanoseconds do not reach.
    pub beyond_nanos: Option<String>,
}

impl MeaningEvidence {
    pub fn observe(&mut self, field: Field<'_>) {
        let kind = KINDS.iter().position(|kind| (kind.observe)(self, field));
        let tally = &mut self.tallies[kind.unwrap_or(KINDS.len())];
        tally.count += 1;
        tally.first.get_or_insert_with(|| excerpt(field.text));
    }

    /// Counts a number that is written as an earlier one was.
    pub fn count_number(&mut self) {
        self.tallies[NUMBERS].count += 1;
    }

    fn observe_number(&mut self, field: Field<'_>) -> bool {
        let is_number = field.kind == FieldKind::Number;
        if is_number {
            self.amounts.observe(field.text, field.points);
            self.plain_numbers.observe(field.text, field.spelling);
        }
        is_number
    }

    fn reading_of_numbers(&self) -> Reading {
        let reading = match self.amounts.stray {
            None => self.amounts.style().map(Reading::Amount),
            Some(_) => self.plain_numbers.meaning(),
        };
        reading.unwrap_or(Reading::Text)
    }

    fn observe_date(&mut self, field: Field<'_>) -> bool {
        if field.kind != FieldKind::Date {
            return false;
        }
        self.dates.observe(field.text, field.spelling);
        let order = match self.dates.first() {
            Reading::Date(order) => Some(order),
            reading => reading.of_times(),
        };
        self.note_reach(field, Reading::NanoTime(order.unwrap_or(Some(DayFirst))));
        let example = match self.dates.first() {
            Reading::Undecided => &mut self.first_ambiguous,
            Reading::Text => &mut self.unlike_date,
            _ => return true,
        };
        example.get_or_insert_with(|| excerpt(field.text));
        true
    }

    fn reading_of_dates(&self) -> Reading {
        match self.dates.first() {
            Reading::FlooredTime(order) => Reading::NanoTime(order),
            reading if reading.ty().is_moment() || reading == Reading::Undecided => reading,
            _ => Reading::Text,
        }
    }

    fn note_reach(&mut self, Field { text, spelling, .. }: Field<'_>, in_nanos: Reading) {
        if self.beyond_nanos.is_none() && spelling.is_beyond_nanos(text, in_nanos) {
            self.beyond_nanos = Some(excerpt(text));
        }
    }

    fn observe_duration(&mut self, field @ Field { text, spelling, .. }: Field<'_>) -> bool {
        if spelling.fits(text, Reading::Duration) {
            self.note_reach(field, Reading::NanoDuration);
            return true;
        }
        let has_nanos = spelling.fits(text, Reading::NanoDuration);
        self.has_nano_duration |= has_nanos;
        has_nanos
    }

    pub fn absorb(&mut self, other: &Self) {
        for (tally, more) in self.tallies.iter_mut().zip(&other.tallies) {
            tally.count += more.count;
            keep_first(&mut tally.first, &more.first);
        }
        self.plain_numbers.absorb(&other.plain_numbers);
        self.amounts.absorb(&other.amounts);
        self.dates.absorb(other.dates);
        keep_first(&mut self.first_ambiguous, &other.first_ambiguous);
        keep_first(&mut self.unlike_date, &other.unlike_date);
        keep_first(&mut self.beyond_nanos, &other.beyond_nanos);
        self.has_nano_duration |= other.has_nano_duration;
    }

    /// The reading of the kind that most values are of, and a value that it does not read.
    pub fn reading_of_most(&self) -> Option<(Reading, Option<&String>)> {
        let total: u64 = self.tallies.iter().map(|tally| tally.count).sum();
        let is_most = |tally: &Tally| 2 * tally.count > total;
        let most = KINDS.get(self.tallies.iter().position(is_most)?)?;
        let mut others = self.tallies.iter().rev().filter(|tally| !is_most(tally));
        let reading = (most.reading)(self);
        let has_nanos = reading.ty().kind().has_nanos();
        let beyond_nanos = self.beyond_nanos.as_ref().filter(|_| has_nanos);
        let exception = others.find_map(|tally| tally.first.as_ref());
        Some((reading, beyond_nanos.or(exception)))
    }

    /// Why no one way reads the numbers or the dates that most values are.
    pub fn conflict(&self) -> Option<Caveat> {
        let unlike = |kind: &str, example: &String| Caveat::Unlike {
            kind: kind.to_owned(),
            example: example.clone(),
        };
        let dates = &self.tallies[DATES];
        if dates.count > self.tallies[NUMBERS].count {
            return Some(unlike(
                "dates",
                self.unlike_date.as_ref().or(dates.first.as_ref())?,
            ));
        }
        Some(match &self.amounts.stray {
            Some(stray) if is_code(stray) => Caveat::Codes {
                example: stray.clone(),
            },
            Some(stray) => unlike("numbers", stray),
            None => Caveat::MixedAmounts {
                reason: self.amounts.conflict()?,
            },
        })
    }

    /// That its dates read in both orders.
    pub fn ambiguous_date(&self) -> Option<Caveat> {
        let example = self
            .first_ambiguous
            .as_ref()
            .or(self.tallies[DATES].first.as_ref())?;
        Some(Caveat::AmbiguousDate {
            example: example.clone(),
        })
    }
}

/// Whether `number`, which is no amount, is rather an identifier: `007`, `+4930123456`, or too long for a decimal.
fn is_code(number: &str) -> bool {
    let number = number.trim_ascii();
    is_telephone(number) || number.bytes().all(|byte| byte.is_ascii_digit())
}
