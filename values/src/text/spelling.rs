//! What text means as a value of each type.

#![allow(missing_docs)]

use super::amount::{AmountStyle, amounts, is_grouped_by_point, total_of_tries};
use super::duration;
use super::moment;
use super::number_style::NumberStyle;
use super::severity::Severity;
use crate::text::moment::{DateOrder, Moment, Zone};
use crate::text::number;
use crate::text::strftime::Fields;
use crate::warnings::{self, Example, Subject};
use crate::{Arena, Decimal, DecimalType, Kind, Type, Value};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// These are null among numbers, dates and times, and themselves in a column of text.
pub const NOT_A_NUMBER: [&str; 8] = ["NA", "N/A", "NaN", "NULL", "\\N", "nan", "null", "n/a"];

/// One way to read all values of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reading {
    /// No values at all.
    Empty,
    /// Only `NA` and its kin, kept as text.
    Placeholders,
    /// The same, as nulls.
    Null,
    Bool,
    /// Whole numbers, but no telephone numbers.
    Int,
    /// Telephone numbers and other digits, kept as text.
    Telephone,
    /// Whole numbers, of which some are negative or short, so that a plus is just a sign.
    SignedInt,
    /// Whole numbers and such as `1.200`, where either mark may be the decimal point, kept as text.
    Grouped,
    /// Only `inf` and its kin, which may as well be words, kept as text.
    Infinities,
    /// Decimals or floats.
    Number(NumberStyle),
    /// With no order, only what reads the same in both.
    Date(Option<DateOrder>),
    Time(Option<DateOrder>),
    NanoTime(Option<DateOrder>),
    /// Times of any year, without their nanoseconds. A column that needs this is kept as text.
    FlooredTime(Option<DateOrder>),
    /// Times of any year, as decimals that count the nanoseconds since 1970.
    UnixNanos(Option<DateOrder>),
    /// Dates that can be read in both orders, kept as text.
    Undecided,
    Text,
    /// Numbers with a currency, a percent sign, or marks between their thousands.
    Amount(AmountStyle),
    /// The times of several tries, added up.
    TotalOfTries,
    /// Numbers with units of time.
    Duration,
    NanoDuration,
    /// The levels of a log, as their places among all, from 0 for trace.
    Level,
}

impl Reading {
    /// Any number with this decimal `point`, as a float.
    pub const fn float(point: u8) -> Self {
        Self::Number(NumberStyle {
            point,
            ..NumberStyle::lenient(None)
        })
    }

    /// The order of day and month, if it reads times.
    pub fn of_times(self) -> Option<Option<DateOrder>> {
        match self {
            Self::Time(order)
            | Self::NanoTime(order)
            | Self::FlooredTime(order)
            | Self::UnixNanos(order) => Some(order),
            _ => None,
        }
    }

    /// Whether `NA` and its kin fit it.
    pub fn takes_not_a_number(self) -> bool {
        !matches!(self, Self::Empty | Self::Bool)
    }

    pub fn is_percentage(self) -> bool {
        matches!(self, Self::Amount(style) if style.is_percentage())
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Empty | Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Int | Self::SignedInt | Self::Level => Type::Int,
            Self::Number(style) => style.ty(),
            Self::TotalOfTries => Type::Float,
            Self::NanoTime(_) => Type::NanoTime,
            Self::NanoDuration => Type::NanoDuration,
            Self::UnixNanos(_) => Type::Decimal(moment::UNIX_NANOS),
            Self::Date(_) => Type::Date,
            Self::Time(_) | Self::FlooredTime(_) => Type::Time,
            Self::Duration => Type::Duration,
            Self::Placeholders
            | Self::Telephone
            | Self::Grouped
            | Self::Infinities
            | Self::Undecided
            | Self::Text => Type::Text,
            Self::Amount(style) => style.ty(),
        }
    }
}

/// What a field holds, as far as that tells a row from a header or a footer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldKind {
    Null,
    Number,
    Date,
    Text,
}

impl FieldKind {
    /// Whether it is a number or a date.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Number | Self::Date)
    }
}

/// How a source spells its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// What means null in any column, besides nothing.
    pub nulls: Vec<String>,
    /// The decimal points that a column may use. Empty means just `.`, unless the format knows better.
    pub points: Vec<u8>,
    pub thousands: Option<char>,
    pub date_format: Option<String>,
    #[serde(with = "jiff::fmt::serde::tz::required")]
    pub zone: TimeZone,
}

impl Default for Spelling {
    fn default() -> Self {
        Self {
            nulls: Vec::new(),
            points: Vec::new(),
            thousands: None,
            date_format: None,
            zone: TimeZone::UTC,
        }
    }
}

impl Spelling {
    #[inline]
    pub fn allows_point(&self, point: u8) -> bool {
        self.points.contains(&point) || (self.points.is_empty() && point == b'.')
    }

    #[inline]
    pub fn is_null(&self, text: &str) -> bool {
        text.is_empty() || self.nulls.iter().any(|null| null == text)
    }

    /// Whether [`read`](Self::read) gives a value.
    pub fn fits(&self, text: &str, reading: Reading) -> bool {
        self.read(text, reading, &Arena::new()).is_some()
    }

    /// `text` as `reading` has it, or `None` if it does not fit. Only text keeps the spaces around it.
    pub fn read<'a>(&self, text: &'a str, reading: Reading, arena: &'a Arena) -> Option<Value<'a>> {
        let trimmed = text.trim_ascii();
        match reading {
            Reading::Text => Some(if self.is_null(text) {
                Value::NULL
            } else {
                Value::text(text)
            }),
            Reading::Level => Severity::of_text(text).map(|level| Value::int(level as i64)),
            _ if self.is_null(text) || self.is_null(trimmed) => Some(Value::NULL),
            Reading::Telephone => {
                let is_digits = trimmed.bytes().all(|byte| byte.is_ascii_digit());
                (is_digits || number::is_telephone(trimmed) || NOT_A_NUMBER.contains(&trimmed))
                    .then(|| Value::text(text))
            }
            Reading::Infinities => (number::is_infinity(trimmed)
                || NOT_A_NUMBER.contains(&trimmed))
            .then(|| Value::text(text)),
            Reading::Placeholders => NOT_A_NUMBER.contains(&trimmed).then(|| Value::text(text)),
            _ if NOT_A_NUMBER.contains(&trimmed) => {
                reading.takes_not_a_number().then_some(Value::NULL)
            }
            Reading::Empty | Reading::Null => None,
            Reading::Grouped => {
                let is_whole = || self.fits(text, Reading::SignedInt);
                (self.points.len() > 1 && (is_grouped_by_point(trimmed) || is_whole()))
                    .then(|| Value::text(text))
            }
            Reading::Bool if trimmed.eq_ignore_ascii_case("true") => Some(Value::bool(true)),
            Reading::Bool => trimmed
                .eq_ignore_ascii_case("false")
                .then_some(Value::bool(false)),
            Reading::Int if number::is_telephone(trimmed) => None,
            Reading::Amount(style) => style.read(text, &self.points, arena),
            Reading::Duration | Reading::NanoDuration => {
                let zero = (trimmed == "0").then(|| Value::duration(0));
                zero.or_else(|| duration::parse_with_unit(trimmed))?
                    .in_unit_of(reading.ty().kind())
            }
            Reading::TotalOfTries => total_of_tries(trimmed),
            Reading::Int | Reading::SignedInt => {
                number::strict_int(&self.plain_number(trimmed, b'.')?).map(Value::int)
            }
            Reading::Number(style) => style.read(&self.plain_number(trimmed, style.point)?, arena),
            Reading::Date(order) => self
                .moment(trimmed, order)
                .filter(|m| m.clock.is_none())
                .map(|m| Value::date(m.days)),
            Reading::Time(order) => self.time(trimmed, order)?.in_unit_of(Kind::Time),
            Reading::NanoTime(order) => self.time(trimmed, order)?.in_unit_of(Kind::NanoTime),
            Reading::FlooredTime(order) => match self.time(trimmed, order)? {
                time if time.is_null() => Some(time),
                time => Some(Value::time(time.micros())),
            },
            Reading::UnixNanos(order) => {
                Some(moment::unix_nanos(self.time(trimmed, order)?, arena))
            }
            Reading::Undecided => {
                let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
                orders
                    .iter()
                    .all(|&order| self.moment(trimmed, Some(order)).is_some())
                    .then(|| Value::text(text))
            }
        }
    }

    /// Whether `text` is a time or a duration that `reading`, which counts nanoseconds, does not reach.
    pub fn is_beyond_nanos(&self, text: &str, reading: Reading) -> bool {
        let in_micros = match reading {
            Reading::NanoTime(order) => Reading::Time(order),
            Reading::NanoDuration => Reading::Duration,
            _ => return false,
        };
        !self.fits(text, reading) && self.fits(text, in_micros)
    }

    /// What `text` is in any of the spellings that a column could have.
    pub fn kind(&self, text: &str) -> FieldKind {
        let trimmed = text.trim();
        let has_digit = trimmed.bytes().any(|byte| byte.is_ascii_digit());
        let is_number = |point| self.allows_point(point) && self.fits(text, Reading::float(point));
        if self.fits(text, Reading::Null) {
            FieldKind::Null
        } else if self.date_format.is_none() && number::parse_float(trimmed).is_some()
            || number::is_infinity(trimmed)
        {
            FieldKind::Number
        } else if has_digit && self.any_moment(trimmed).is_some() {
            FieldKind::Date
        } else if has_digit
            && (amounts(trimmed) != [None, None] || is_number(b'.') || is_number(b','))
        {
            FieldKind::Number
        } else {
            FieldKind::Text
        }
    }

    /// Whether `text` is a local time that the clocks show twice or never, if it is read in `order`.
    pub fn is_at_clock_change(&self, text: &str, order: Option<DateOrder>) -> bool {
        self.zone.to_fixed_offset().is_err()
            && self.moment(text.trim_ascii(), order).is_some_and(|moment| {
                moment.zone == Zone::Local && moment.only_instant(&self.zone).is_none()
            })
    }

    /// A time in a zone of several meanings is still a time, so that the run asks for its zone as it does for a log.
    fn time(&self, text: &str, order: Option<DateOrder>) -> Option<Value<'static>> {
        let moment = self.moment(text, order)?;
        match (moment.time(&self.zone), moment.zone) {
            (None, Zone::Named(name)) if name.is_well_known() => {
                warnings::warn(&Subject::UnknownZone, || Example::new(text));
                Some(Value::NULL)
            }
            (time, _) => time,
        }
    }

    fn any_moment(&self, text: &str) -> Option<Moment> {
        self.moment(text, Some(DateOrder::DayFirst))
            .or_else(|| self.moment(text, Some(DateOrder::MonthFirst)))
    }

    /// `text` as a value of a type that the user has declared, so that `007` may well be an int.
    pub fn read_declared<'a>(
        &self,
        text: &'a str,
        ty: &Type,
        arena: &'a Arena,
    ) -> Option<Value<'a>> {
        let trimmed = text.trim_ascii();
        let read = |reading| self.read(text, reading, arena);
        match ty {
            Type::Text => read(Reading::Text),
            _ if self.fits(text, Reading::Null) => Some(Value::NULL),
            Type::Bool if matches!(trimmed, "0" | "1") => Some(Value::bool(trimmed == "1")),
            Type::Bool => read(Reading::Bool),
            Type::Int => number::parse_int(&self.plain_number(trimmed, b'.')?).map(Value::int),
            Type::Float => {
                number::parse_float_or_infinity(&self.any_plain_number(trimmed)?).map(Value::float)
            }
            Type::Decimal(ty) => {
                let number = Decimal::parse(&self.any_plain_number(trimmed)?)?;
                (number.places <= ty.places).then(|| number.value_within(*ty, arena))?
            }
            Type::Date => read(Reading::Date(None)),
            Type::Time => read(Reading::Time(None)),
            Type::NanoTime => read(Reading::NanoTime(None)),
            Type::Duration | Type::NanoDuration => {
                let plain = self.any_plain_number(trimmed);
                duration::parse(plain.as_deref().unwrap_or(trimmed))?.in_unit_of(ty.kind())
            }
            _ => None,
        }
    }

    /// `text` as a decimal of `ty`, if that holds it exactly. It may have more zeroes at its end than `ty` has places.
    pub fn read_decimal<'a>(
        &self,
        text: &str,
        ty: DecimalType,
        arena: &'a Arena,
    ) -> Option<Value<'a>> {
        if self.fits(text, Reading::Null) {
            return Some(Value::NULL);
        }
        Decimal::parse(&self.any_plain_number(text.trim_ascii())?)?.value_within(ty, arena)
    }

    /// The [`plain_number`](Self::plain_number) that `text` is with any of the allowed points.
    pub fn any_plain_number<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        let points = [b'.', b',']
            .into_iter()
            .filter(|point| self.allows_point(*point));
        let mut numbers = points.filter_map(|point| self.plain_number(text, point));
        numbers.find(|plain| number::parse_float_or_infinity(plain).is_some())
    }

    /// A number with no marks between its thousands, and `.` for its point.
    fn plain_number<'a>(&self, text: &'a str, point: u8) -> Option<Cow<'a, str>> {
        // Typesetters and some locales write U+2212 for the minus.
        let mut text = text
            .strip_prefix('−')
            .map_or(Cow::Borrowed(text), |size| format!("-{size}").into());
        if let Some(mark) = self.thousands.filter(|&mark| text.contains(mark)) {
            // Groups of two are India's, but the last always has three digits: `1,5` is no fifteen.
            let last = text.rsplit(mark).next()?;
            let marks_whole = text
                .split(char::from(point))
                .skip(1)
                .all(|fraction| !fraction.contains(mark));
            (marks_whole && last.bytes().take_while(u8::is_ascii_digit).count() == 3)
                .then_some(())?;
            text = text.replace(mark, "").into();
        }
        match point {
            b'.' => Some(text),
            _ => (!text.contains('.')).then(|| text.replace(',', ".").into()),
        }
    }

    fn moment(&self, text: &str, order: Option<DateOrder>) -> Option<Moment> {
        if let Some(moment) = self
            .date_format
            .as_ref()
            .and_then(|format| formatted(format, text))
        {
            return Some(moment);
        }
        let Some(order) = order else {
            let day_first = self.moment(text, Some(DateOrder::DayFirst));
            return day_first
                .filter(|_| day_first == self.moment(text, Some(DateOrder::MonthFirst)));
        };
        // A named format settles the order, so what goes against it is not read in the other.
        let is_ordered = || {
            Moment::parse(text, DateOrder::DayFirst) != Moment::parse(text, DateOrder::MonthFirst)
        };
        let named = self
            .date_format
            .as_deref()
            .filter(|_| is_ordered())
            .and_then(order_of);
        Moment::parse(text, named.unwrap_or(order))
    }
}

/// The order of day and month in a strftime format that starts with one of them.
fn order_of(format: &str) -> Option<DateOrder> {
    match format.trim_start_matches(['%', '-']).chars().next()? {
        'd' | 'e' => Some(DateOrder::DayFirst),
        'm' | 'D' => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

/// `text` read in a strftime format.
pub fn formatted(format: &str, text: &str) -> Option<Moment> {
    Fields::parse(format, text)?.moment()
}
