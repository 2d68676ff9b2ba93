//! What the values of a column of text say about its type.

use super::candidates::Candidates;
use super::meanings::{Field, MeaningEvidence, keep_first};
use super::{FieldKind, Reading, Spelling};
use crate::Caveat;
use crate::diagnostic::excerpt;
use mrql_values::Type;
use mrql_values::text::amount::{is_grouped_by_point, total_of_tries};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::width::LEAST_WHOLE_DIGITS;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    candidates: Candidates,
    meanings: MeaningEvidence,
    /// Where either mark may be the decimal point: a value such as `1.200`.
    first_grouped: Option<String>,
    /// Whether a [short int](is_short_int) has been seen, after which another one tells nothing new.
    has_short_int: bool,
    /// Whether some value is no list of times.
    is_not_tries: bool,
    /// See [`keep_text`](Self::keep_text).
    keeps_text: bool,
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
            self.meanings.count_number();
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
        if kind == FieldKind::Null {
            // `NA` and its kin are null only among numbers, dates and times.
            if !spelling.is_null(text) && !spelling.is_null(text.trim_ascii()) {
                self.candidates.retain(Reading::takes_not_a_number);
            }
            return;
        }
        self.meanings.observe(Field {
            text,
            kind,
            spelling,
            points,
        });
        match kind {
            // That has tried the readings already.
            FieldKind::Date => self.candidates.absorb(self.meanings.dates),
            _ => self.candidates.observe(text, spelling),
        }
        self.is_not_tries = self.is_not_tries || total_of_tries(text.trim_ascii()).is_none();
    }

    pub fn absorb(&mut self, other: &Self) {
        self.candidates.absorb(other.candidates);
        self.meanings.absorb(&other.meanings);
        keep_first(&mut self.first_grouped, &other.first_grouped);
        self.is_not_tries |= other.is_not_tries;
        self.keeps_text |= other.keeps_text;
    }

    /// Makes the column text, whatever its values. The way in which they would have been read is then its meaning.
    pub fn keep_text(&mut self) {
        self.keeps_text = true;
    }

    /// The reading that [`keep_text`](Self::keep_text) has overruled.
    fn overruled_reading(&self) -> Option<Reading> {
        let reading = match self.candidates.first() {
            Reading::Number(any) => self.meanings.plain_numbers.lenient_reading(any.point),
            Reading::FlooredTime(_) => Reading::Text,
            reading => reading,
        };
        (self.keeps_text && !matches!(reading.ty(), Type::Null | Type::Text)).then_some(reading)
    }

    /// How a column of plain text is read.
    pub fn reading(&self) -> Reading {
        if self.overruled_reading().is_some() {
            return Reading::Text;
        }
        match self.candidates.first() {
            Reading::Number(any) => self
                .meanings
                .plain_numbers
                .style(any.point)
                .map_or(Reading::Text, Reading::Number),
            Reading::FlooredTime(_) => Reading::Text,
            // Digits that are only too many for an int still mean a number.
            Reading::Telephone if self.meanings.amounts.stray.is_none() => Reading::Text,
            reading => reading,
        }
    }

    /// Makes room for later numbers with more places.
    pub fn spare_places(&mut self) {
        self.meanings.plain_numbers.spare_places();
    }

    /// Whether it has a time or a duration that nanoseconds do not reach.
    pub(super) fn is_beyond_nanos(&self) -> bool {
        self.meanings.beyond_nanos.is_some()
    }

    /// Whether most of its values are words for levels.
    pub fn is_of_levels(&self) -> bool {
        matches!(self.meanings.reading_of_most(), Some((Reading::Level, _)))
    }

    /// Whether it is read as numbers, of which one would be shown otherwise if a later value made the column text.
    pub fn may_lose_spelling(&self) -> bool {
        self.meanings.plain_numbers.has_padding() && matches!(self.reading(), Reading::Number(_))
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
        // Only the key of a log's level says that such words are levels.
        self.meanings
            .reading_of_most()
            .filter(|(reading, _)| *reading != Reading::Level)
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
        match self.reading_of_most(name)?.0 {
            Reading::Undecided => self.meanings.ambiguous_date(),
            Reading::Text => self.meanings.conflict(),
            reading if reading.ty() == Type::Text => Some(Caveat::AmbiguousAmounts {
                reason: self.meanings.amounts.ambiguity()?,
            }),
            _ => Some(Caveat::Meaning(self.meaning(name, spelling)?.into())),
        }
    }

    /// The same for a column of plain text, whatever its type.
    pub fn caveat_of_plain_text(&self, name: &str, spelling: &Spelling) -> Option<Caveat> {
        match self.reading() {
            Reading::Undecided => self.meanings.ambiguous_date(),
            Reading::Text | Reading::Infinities => self.caveat(name, spelling),
            Reading::Telephone => {
                (self.meanings.amounts.stray.clone()).map(|example| Caveat::Codes { example })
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
}
