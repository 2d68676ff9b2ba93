//! What a column of text means to a query that computes with it or orders by it.

use super::amount::{amounts, holds};
use super::spelling::{FieldKind, Reading, Spelling};
use crate::{Arena, Constant, Decimal, Type, Value};
use serde::{Deserialize, Serialize};

/// The one way in which most values of a column spell numbers or dates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    /// How they are read.
    pub reading: Reading,
    /// The options of their source.
    pub spelling: Spelling,
    /// A value that it does not read, such as a word among numbers or the year 1 among nanoseconds, if one has been seen.
    pub exception: Option<String>,
}

impl Meaning {
    /// That of a log's level.
    pub fn of_levels() -> Self {
        Self {
            reading: Reading::Level,
            spelling: Spelling::default(),
            exception: None,
        }
    }

    /// What a plan calls the conversion.
    pub fn name(&self) -> String {
        match self.reading {
            Reading::Level => "severity".to_owned(),
            _ => self.ty().to_string(),
        }
    }

    /// The type of what they spell.
    pub fn ty(&self) -> Type {
        self.reading.ty()
    }

    /// Whether they spell dates or times.
    pub fn is_of_dates(&self) -> bool {
        self.ty().is_moment() || self.reading == Reading::Undecided
    }

    /// Whether each value says all by itself, so that `float` or `time` reads it without knowing its column.
    pub fn is_plain(&self) -> bool {
        match self.reading {
            Reading::Amount(style) => !style.is_formatted,
            Reading::Number(_) => true,
            Reading::NanoTime(_) if self.exception.is_some() => false,
            Reading::Date(None) | Reading::Time(None) | Reading::NanoTime(None) => {
                self.spelling == Spelling::default()
            }
            _ => false,
        }
    }

    /// What `text` spells, if it is written in this way.
    #[inline]
    pub fn read<'a>(&self, text: &'a str, arena: &'a Arena) -> Option<Value<'a>> {
        self.spelling.read(text, self.reading, arena)
    }

    /// The number or the duration that `text` spells, which a query compares with these values.
    pub fn quantity(&self, text: &str) -> Option<(Constant, Type)> {
        let arena = Arena::new();
        match (
            self.read(text, &arena).filter(|it| !it.is_null()),
            amounts(text),
        ) {
            _ if self.is_of_dates() => None,
            (Some(value), _) => Some((value.into(), self.ty())),
            (None, _) if self.ty().is_duration() => {
                let duration = self.spelling.read(text, Reading::NanoDuration, &arena);
                Some((
                    duration.filter(|it| !it.is_null())?.into(),
                    Type::NanoDuration,
                ))
            }
            (None, _) if let Some(number) = Decimal::parse(text) => {
                Some((Constant::decimal(number), Type::Decimal(number.ty())))
            }
            (None, [Some(number), _]) => Some((Constant::Float(number), Type::Float)),
            _ => None,
        }
    }

    /// Whether `text`, which it does not read, says nothing new of the column.
    pub fn excepts(&self, text: &str) -> bool {
        self.exception.is_some()
            && match self.reading {
                _ if self.is_beyond_nanos(text) => true,
                Reading::Duration | Reading::NanoDuration => {
                    !self.spelling.fits(text, Reading::NanoDuration)
                }
                _ if self.is_of_dates() => self.spelling.kind(text) != FieldKind::Date,
                _ => self.spelling.kind(text) != FieldKind::Number,
            }
    }

    /// Whether it counts nanoseconds, and `text` is a time or a duration that those do not reach.
    pub fn is_beyond_nanos(&self, text: &str) -> bool {
        self.spelling.is_beyond_nanos(text, self.reading)
    }

    /// Whether `text` is a local time that the clocks show twice or never.
    pub fn is_at_clock_change(&self, text: &str) -> bool {
        self.reading
            .of_times()
            .is_some_and(|order| self.spelling.is_at_clock_change(text, order))
    }

    /// Whether it reads every value that `other` reads, as the same number or moment.
    pub fn covers(&self, other: &Self) -> bool {
        use Reading::{Amount, Date, Duration, NanoDuration, NanoTime, Number, Time};
        match (self.reading, other.reading) {
            (Amount(own), Amount(others)) => own.covers(others),
            (Number(own), Number(others)) => {
                own.point == others.point && holds(&own.ty(), &others.ty())
            }
            (NanoDuration, Duration) => true,
            (Date(own), Date(others))
            | (Time(own), Date(others) | Time(others))
            | (NanoTime(own), Date(others) | Time(others) | NanoTime(others)) => {
                (others.is_none() || own == others)
                    && self.spelling.zone == other.spelling.zone
                    && self.spelling.date_format == other.spelling.date_format
            }
            (own, others) => own == others,
        }
    }

    /// Its form as an argument of a function.
    pub fn encoded(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// The inverse of [`encoded`](Self::encoded).
    pub fn decoded(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}
