//! What the values of a column of text say about its type.

use super::numbers::NumberEvidence;
use super::{FieldKind, Reading, Spelling};
use crate::diagnostic::excerpt;
use crate::{Caveat, Severity};
use mrql_values::Type;
use mrql_values::text::amount::{AmountEvidence, is_grouped_by_point, total_of_tries};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::moment::DateOrder::{DayFirst, MonthFirst};
use mrql_values::text::number::is_telephone;
use mrql_values::text::width::LEAST_WHOLE_DIGITS;
use serde::{Deserialize, Serialize};

/// A column is read in the first of these ways that all its values fit. Those that need no order of
/// day and month come first, and `Undecided` keeps an order from being chosen while both are possible.
const READINGS: [Reading; 20] = [
    Reading::Empty,
    Reading::Placeholders,
    Reading::Bool,
    Reading::Int,
    Reading::Telephone,
    Reading::SignedInt,
    Reading::Grouped,
    Reading::float(b'.'),
    Reading::float(b','),
    Reading::Date(None),
    Reading::Time(None),
    Reading::NanoTime(None),
    Reading::Undecided,
    Reading::Date(Some(DayFirst)),
    Reading::Date(Some(MonthFirst)),
    Reading::Time(Some(DayFirst)),
    Reading::Time(Some(MonthFirst)),
    Reading::NanoTime(Some(DayFirst)),
    Reading::NanoTime(Some(MonthFirst)),
    Reading::Text,
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    /// One bit for each of [`READINGS`] that some value does not fit.
    ruled_out: u32,
    /// The same for its dates alone.
    ruled_out_by_dates: u32,
    numbers: Tally,
    dates: Tally,
    durations: Tally,
    words: Tally,
    /// How many of the words are levels.
    levels: u64,
    first_ambiguous: Option<String>,
    /// The date that has left no reading for all of them.
    unlike_date: Option<String>,
    /// Where either mark may be the decimal point: a value such as `1.200`.
    first_grouped: Option<String>,
    /// Whether a [short int](is_short_int) has been seen, after which another one tells nothing new.
    has_short_int: bool,
    plain_numbers: NumberEvidence,
    /// Whether a duration has digits past its microseconds.
    has_nano_duration: bool,
    amounts: AmountEvidence,
    /// Whether some value is no list of times.
    is_not_tries: bool,
    /// See [`keep_text`](Self::keep_text).
    keeps_text: bool,
}

/// The values of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tally {
    count: u64,
    first: Option<String>,
}

impl Tally {
    fn add(&mut self, text: &str) {
        self.count += 1;
        self.first.get_or_insert_with(|| excerpt(text));
    }

    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        keep_first(&mut self.first, &other.first);
    }
}

fn keep_first(example: &mut Option<String>, later: &Option<String>) {
    if example.is_none() {
        example.clone_from(later);
    }
}

/// The first of [`READINGS`] that is not `ruled_out`.
fn first_reading(ruled_out: u32) -> Reading {
    READINGS[ruled_out.trailing_ones() as usize]
}

/// One bit for each of [`READINGS`] that is not `ruled_out` yet, and that does not fit.
fn misfits(ruled_out: u32, fits: impl Fn(Reading) -> bool) -> u32 {
    let open = (0..READINGS.len()).filter(|bit| ruled_out >> bit & 1 == 0);
    open.filter(|bit| !fits(READINGS[*bit]))
        .map(|bit| 1 << bit)
        .sum()
}

/// Whether `number`, which is no amount, is rather an identifier: `007`, `+4930123456`, or too long for an int.
fn is_code(number: &str) -> bool {
    let number = number.trim_ascii();
    is_telephone(number) || number.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_short_int(text: &str) -> bool {
    matches!(text.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < LEAST_WHOLE_DIGITS.into() && rest.iter().all(u8::is_ascii_digit))
}

impl Guess {
    pub fn observe(&mut self, text: &str, spelling: &Spelling) {
        if spelling.nulls.is_empty()
            && spelling.date_format.is_none()
            && is_short_int(text)
            && std::mem::replace(&mut self.has_short_int, true)
        {
            self.numbers.count += 1;
            return;
        }
        self.narrow(text, spelling, &spelling.points);
        let text = text.trim_ascii();
        if spelling.points.len() > 1 && is_grouped_by_point(text) {
            self.first_grouped.get_or_insert_with(|| excerpt(text));
        }
    }

    /// Takes in a JSON string, number or boolean, of which `text` is the content.
    pub fn observe_json(&mut self, raw: &str, text: &str, spelling: &Spelling) {
        let is_string = raw.starts_with('"');
        self.narrow(
            text,
            spelling,
            if is_string { &spelling.points } else { b"." },
        );
    }

    /// Rules out the readings that `text` does not fit, and counts it. If it is a number, it has one of these `points`.
    fn narrow(&mut self, text: &str, spelling: &Spelling, points: &[u8]) {
        let kind = spelling.kind(text);
        let fits = |reading| match reading {
            Reading::Number(style) if !spelling.allows_point(style.point) => false,
            _ => spelling.fits(text, reading),
        };
        match kind {
            FieldKind::Null => {
                // `NA` and its kin are null only among numbers, dates and times.
                if !spelling.is_null(text) && !spelling.is_null(text.trim_ascii()) {
                    self.ruled_out |= misfits(self.ruled_out, Reading::takes_not_a_number);
                }
                return;
            }
            FieldKind::Date => {
                self.dates.add(text);
                self.ruled_out_by_dates |= misfits(self.ruled_out_by_dates, fits);
                self.ruled_out |= self.ruled_out_by_dates;
                match first_reading(self.ruled_out_by_dates) {
                    Reading::Undecided => {
                        _ = self.first_ambiguous.get_or_insert_with(|| excerpt(text))
                    }
                    Reading::Text => _ = self.unlike_date.get_or_insert_with(|| excerpt(text)),
                    _ => {}
                }
            }
            FieldKind::Number => {
                self.numbers.add(text);
                self.amounts.observe(text, points);
                self.plain_numbers.observe(text, spelling);
                self.ruled_out |= misfits(self.ruled_out, fits);
            }
            FieldKind::Text => {
                // Other initials may as well be grades.
                let may_be_level = text.len() > 1 || matches!(text, "I" | "W" | "E");
                self.levels += u64::from(may_be_level && Severity::of_name(text).is_some());
                if spelling.fits(text, Reading::Duration) {
                    self.durations.add(text);
                } else if spelling.fits(text, Reading::NanoDuration) {
                    self.durations.add(text);
                    self.has_nano_duration = true;
                } else {
                    self.words.add(text);
                }
                self.ruled_out |= misfits(self.ruled_out, fits);
            }
        }
        self.is_not_tries = self.is_not_tries || total_of_tries(text.trim_ascii()).is_none();
    }

    pub fn absorb(&mut self, other: &Self) {
        self.ruled_out |= other.ruled_out;
        self.ruled_out_by_dates |= other.ruled_out_by_dates;
        self.numbers.absorb(&other.numbers);
        self.dates.absorb(&other.dates);
        self.durations.absorb(&other.durations);
        self.levels += other.levels;
        self.words.absorb(&other.words);
        keep_first(&mut self.first_ambiguous, &other.first_ambiguous);
        keep_first(&mut self.unlike_date, &other.unlike_date);
        keep_first(&mut self.first_grouped, &other.first_grouped);
        self.plain_numbers.absorb(&other.plain_numbers);
        self.has_nano_duration |= other.has_nano_duration;
        self.amounts.absorb(&other.amounts);
        self.is_not_tries |= other.is_not_tries;
        self.keeps_text |= other.keeps_text;
    }

    /// Makes the column text, whatever its values. The way in which they would have been read is then its meaning.
    pub fn keep_text(&mut self) {
        self.keeps_text = true;
    }

    /// The reading that [`keep_text`](Self::keep_text) has overruled.
    fn overruled_reading(&self) -> Option<Reading> {
        let reading = match first_reading(self.ruled_out) {
            Reading::Number(any) => self.plain_numbers.lenient_reading(any.point),
            reading => reading,
        };
        (self.keeps_text && !matches!(reading.ty(), Type::Null | Type::Text)).then_some(reading)
    }

    /// How a column of plain text is read.
    pub fn reading(&self) -> Reading {
        if self.overruled_reading().is_some() {
            return Reading::Text;
        }
        match first_reading(self.ruled_out) {
            Reading::Number(any) => self
                .plain_numbers
                .style(any.point)
                .map_or(Reading::Text, Reading::Number),
            // Digits that are only too many for an int still mean a number.
            Reading::Telephone if self.amounts.stray.is_none() => Reading::Text,
            reading => reading,
        }
    }

    /// Makes room for later numbers with more places.
    pub fn spare_places(&mut self) {
        self.plain_numbers.spare_places();
    }

    /// Whether most of its values are words for levels.
    pub fn is_of_levels(&self) -> bool {
        2 * self.levels > self.words.count + self.numbers.count
    }

    /// Whether it is read as numbers, of which one would be shown otherwise if a later value made the column text.
    pub fn may_lose_spelling(&self) -> bool {
        self.plain_numbers.has_padding() && matches!(self.reading(), Reading::Number(_))
    }

    /// For the column `name`, whose values are text: how most of them could be read, and one that could not.
    ///
    /// The reading is [`Reading::Text`] if they are of one kind, and no one way reads them all.
    pub fn reading_of_most(&self, name: &str) -> Option<(Reading, Option<&String>)> {
        if let Some(reading) = self.overruled_reading().filter(|it| *it != Reading::Bool) {
            return Some((reading, None));
        }
        if name.starts_with("upstream_") && name.ends_with("_time") && !self.is_not_tries {
            return Some((Reading::TotalOfTries, None));
        }
        let of_dates = Some(first_reading(self.ruled_out_by_dates))
            .filter(|it| it.ty().is_moment() || *it == Reading::Undecided);
        let of_amounts = self.amounts.style().map(Reading::Amount);
        let of_strays = || {
            self.amounts
                .stray
                .as_ref()
                .and(self.plain_numbers.meaning())
        };
        let of_durations = match self.has_nano_duration {
            true => Reading::NanoDuration,
            false => Reading::Duration,
        };
        let kinds = [
            (&self.words, None),
            (
                &self.numbers,
                Some(of_amounts.or_else(of_strays).unwrap_or(Reading::Text)),
            ),
            (&self.dates, Some(of_dates.unwrap_or(Reading::Text))),
            (&self.durations, Some(of_durations)),
        ];
        let total: u64 = kinds.iter().map(|(tally, _)| tally.count).sum();
        let (most, others): (Vec<_>, Vec<_>) = kinds
            .into_iter()
            .partition(|(tally, _)| 2 * tally.count > total);
        let exception = others.iter().find_map(|(tally, _)| tally.first.as_ref());
        Some((most.first()?.1?, exception))
    }

    /// That reading in full, even if a later value has yet to decide between two.
    pub fn meaning(&self, name: &str, spelling: &Spelling) -> Option<Meaning> {
        let (reading, exception) = self.reading_of_most(name)?;
        (reading != Reading::Text).then(|| Meaning {
            reading,
            spelling: spelling.clone(),
            exception: exception.cloned(),
        })
    }

    /// What may surprise in the column `name`, whose values are text.
    pub fn caveat(&self, name: &str, spelling: &Spelling) -> Option<Caveat> {
        let unlike = |kind: &str, example: &String| Caveat::Unlike {
            kind: kind.to_owned(),
            example: example.clone(),
        };
        match self.reading_of_most(name)?.0 {
            Reading::Undecided => self.ambiguous_date(),
            Reading::Text if self.dates.count > self.numbers.count => Some(unlike(
                "dates",
                self.unlike_date.as_ref().or(self.dates.first.as_ref())?,
            )),
            Reading::Text => Some(match &self.amounts.stray {
                Some(stray) if is_code(stray) => Caveat::Codes {
                    example: stray.clone(),
                },
                Some(stray) => unlike("numbers", stray),
                None => Caveat::MixedAmounts {
                    reason: self.amounts.conflict()?,
                },
            }),
            reading if reading.ty() == Type::Text => Some(Caveat::AmbiguousAmounts {
                reason: self.amounts.ambiguity()?,
            }),
            _ => Some(Caveat::Meaning(self.meaning(name, spelling)?.into())),
        }
    }

    /// The same for a column of plain text, whatever its type.
    pub fn caveat_of_plain_text(&self, name: &str, spelling: &Spelling) -> Option<Caveat> {
        match self.reading() {
            Reading::Undecided => self.ambiguous_date(),
            Reading::Text => self.caveat(name, spelling),
            Reading::Telephone => {
                (self.amounts.stray.clone()).map(|example| Caveat::Codes { example })
            }
            Reading::Placeholders => Some(Caveat::Placeholders),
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
        let example = self
            .first_ambiguous
            .as_ref()
            .or(self.dates.first.as_ref())?
            .clone();
        Some(Caveat::AmbiguousDate { example })
    }
}
