//! One way in which records begin, and the reading of a line that begins so.

use super::context::Context;
use super::field::{Field, Fields};
use super::level::{self, Found, LevelField, LevelPlace, Part};
use super::prefix::PrefixItem;
use super::{Notation, Severity};
use mrql_values::text::stamp::{Date, DateOrder, DateStyle, Stamp, StampSyntax};
use serde::{Deserialize, Serialize};

/// How the records of one program begin: a prefix, the time, the level, some context, and then the message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordLayout {
    pub(super) may_be_indented: bool,
    pub(super) prefix: Vec<PrefixItem>,
    /// What the first word is followed by, if that is fixed.
    pub(super) separator: Option<String>,
    pub style: DateStyle,
    pub(super) syntax: StampSyntax,
    /// The orders that its dates may still have. Only with one are they known.
    pub orders: Vec<DateOrder>,
    pub(super) levels: Vec<LevelPlace>,
    /// As `java.util.logging` writes it, the second line starts with the level.
    pub has_level_below: bool,
    pub(super) context: Vec<Context>,
    /// Absent if it was not learnt.
    pub example: Option<Example>,
}

/// A first line of the sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// With the names of the columns in place of their values.
    pub line: String,
    pub time: String,
}

/// The first line of a record, read up to the end of its time.
#[derive(Clone, Copy)]
pub struct Head<'l, 'a> {
    pub layout: &'l RecordLayout,
    pub stamp: Stamp,
    /// In the first of the layout's orders that gives one.
    pub date: Date,
    pub(super) line: &'a str,
    pub(super) stamp_start: usize,
}

impl RecordLayout {
    pub(super) fn new(prefix: Vec<PrefixItem>, style: DateStyle) -> Self {
        Self {
            may_be_indented: false,
            prefix,
            separator: None,
            style,
            syntax: StampSyntax::Usual,
            orders: style.orders().to_vec(),
            levels: Vec::new(),
            has_level_below: false,
            context: Vec::new(),
            example: None,
        }
    }

    /// Whether one program seems to have written both.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.prefix, self.style, self.levels.first())
            == (&other.prefix, other.style, other.levels.first())
    }

    /// The stamp of the first record.
    pub fn first_stamp(&self) -> Option<Stamp> {
        self.syntax.parse(&self.example.as_ref()?.time)
    }

    /// Drops the orders that a later `stamp` speaks against, unless that is all of them.
    ///
    /// Six digits are nearly always a date in both orders. But `310326` and `010426` are a day apart in one, and thirty
    /// years in the other.
    pub fn narrow(&mut self, stamp: &Stamp) {
        /// Logs ascend, so a day back weighs as much as so many forward.
        const WEIGHT_OF_DESCENT: i64 = 30;
        let first = match (self.style, self.orders.len()) {
            (DateStyle::CompactShortYear, 2..) => self.first_stamp(),
            _ => None,
        };
        let distance =
            |order: &DateOrder| match (first.and_then(|it| it.date(*order)), stamp.date(*order)) {
                (_, None) => i64::MAX,
                (Some(Date::Whole(from)), Some(Date::Whole(to))) => {
                    (to - from).max(WEIGHT_OF_DESCENT * (from - to))
                }
                _ => 0,
            };
        let least = self.orders.iter().map(distance).min();
        self.orders.retain(|order| Some(distance(order)) == least);
    }

    pub fn has_level(&self) -> bool {
        !self.levels.is_empty() || self.has_level_below
    }

    /// Whether the level is among the first two fields after the time.
    pub fn has_level_beside_time(&self) -> bool {
        self.levels
            .first()
            .is_some_and(|place| place.field < self.prefix.len() + 2)
    }

    pub(super) fn level_in_prefix(&self) -> Option<&LevelPlace> {
        self.levels
            .first()
            .filter(|place| place.field < self.prefix.len())
    }

    /// The head of `line`, if that starts a record in this layout.
    #[inline]
    pub fn head<'a>(&self, line: &'a str) -> Option<Head<'_, 'a>> {
        let mut fields = Fields::new(line);
        if line.starts_with([' ', '\t']) {
            self.may_be_indented.then(|| fields.skip_separators())?;
        }
        for (index, item) in self.prefix.iter().enumerate() {
            // A date is no prefix of its own time of day.
            if self.style == DateStyle::Missing
                && Stamp::parse(fields.rest()).is_some_and(|it| it.style != DateStyle::Epoch)
            {
                return None;
            }
            let field = item.take(&mut fields)?;
            if index == 0
                && self
                    .separator
                    .as_ref()
                    .is_some_and(|separator| !field.after().starts_with(separator))
            {
                return None;
            }
            // Otherwise any line with a time for its second word would do.
            if let Some(place) = self.level_in_prefix().filter(|place| place.field == index) {
                (place.level(&field).is_some() || place.has_unknown_level(&field)).then_some(())?;
            }
        }
        let stamp = self
            .syntax
            .parse(fields.rest())
            .filter(|stamp| stamp.style == self.style)?;
        let date = self.orders.iter().find_map(|order| stamp.date(*order))?;
        Some(Head {
            layout: self,
            stamp,
            date,
            line,
            stamp_start: fields.at,
        })
    }
}

impl<'a> Head<'_, 'a> {
    /// The time as it is written.
    pub fn written(&self) -> &'a str {
        &self.line[self.stamp_start..][..self.stamp.length]
    }

    /// The rest of the line.
    pub fn after_time(&self) -> &'a str {
        &self.line[self.stamp_start + self.stamp.length..]
    }

    /// The fields from `at` on, or from the end of the time if that is later.
    #[inline]
    pub(super) fn fields_from(&self, at: usize) -> Fields<'a> {
        let mut fields = Fields::after_stamp(self.line, self.stamp_start + self.stamp.length);
        fields.at = fields.at.max(at);
        fields
    }

    /// The fields of the prefix, and then those after the time.
    #[inline]
    pub(super) fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        let mut before = Fields::new(self.line);
        before.skip_separators();
        self.layout
            .prefix
            .iter()
            .filter_map(move |item| item.take(&mut before))
            .chain(self.fields_from(0))
    }

    #[inline]
    pub(super) fn level_field(&self) -> LevelField<'a> {
        for place in &self.layout.levels {
            let Some(field) = self.fields().nth(place.field) else {
                continue;
            };
            if let Some(found) = place.level(&field) {
                return LevelField::Learnt(found);
            } else if place.has_unknown_level(&field) {
                return LevelField::Unknown(field.start);
            }
        }
        // Some fields are only in some records, as the user and the database are in PostgreSQL's.
        let reach = self
            .layout
            .levels
            .first()
            .map_or(self.layout.prefix.len() + 2, |place| place.field + 5);
        level::marked(
            self.fields()
                .take(level::MOST_FIELDS)
                .filter(|field| !field.is_pair())
                .take(reach),
        )
    }

    /// The level of `record`, whose first line this is.
    #[inline]
    pub fn level(&self, record: &str) -> Option<Severity> {
        let quick = self.level_after_time();
        debug_assert!(quick.is_none() || quick == self.level_in_any_place(record));
        quick.or_else(|| self.level_in_any_place(record))
    }

    /// The quick way for the most common place and spellings: in capitals, between spaces, directly after the time.
    #[inline]
    fn level_after_time(&self) -> Option<Severity> {
        let field = self.layout.prefix.len();
        let part = Part::Whole;
        let notation = Notation::Capitals;
        (*self.layout.levels.first()?
            == LevelPlace {
                field,
                is_group: false,
                part,
                notation,
            })
        .then_some(())?;
        let rest = self.after_time().as_bytes().strip_prefix(b" ")?;
        match rest.strip_prefix(b" ").unwrap_or(rest) {
            [b'I', b'N', b'F', b'O', b' ', ..] => Some(Severity::Info),
            [b'D', b'E', b'B', b'U', b'G', b' ', ..] => Some(Severity::Debug),
            [b'W', b'A', b'R', b'N', b' ', ..] => Some(Severity::Warn),
            [b'E', b'R', b'R', b'O', b'R', b' ', ..] => Some(Severity::Error),
            _ => None,
        }
    }

    fn level_in_any_place(&self, record: &str) -> Option<Severity> {
        if let Some((severity, _)) = self.level_below(record) {
            return Some(severity);
        }
        match self.level_field() {
            LevelField::Learnt(found) | LevelField::Marked(found) => Some(found.severity),
            LevelField::Unknown(_) | LevelField::Missing => None,
        }
    }

    /// Where in `record`, whose first line this is, the message starts.
    pub fn message_start(&self, record: &str) -> usize {
        match self
            .level_below(record)
            .map_or_else(|| self.end_of_header(), |(_, start)| start)
        {
            // The first line has only the header.
            start if start == self.line.len() => {
                record.len() - record[start..].trim_start_matches('\n').len()
            }
            start => start,
        }
    }

    fn end_of_header(&self) -> usize {
        let mut fields = match self.level_field() {
            LevelField::Learnt(found) => self.fields_from(found.end),
            LevelField::Missing if self.layout.levels.is_empty() => self.fields_from(0),
            LevelField::Missing => return self.fields_from(0).start_of_message(),
            LevelField::Marked(Found { end: at, .. }) | LevelField::Unknown(at) => {
                return self.fields_from(at).start_of_message();
            }
        };
        let mut ahead = fields;
        for kind in &self.layout.context {
            match ahead.next().and_then(|field| Context::of(&field)) {
                Some(found) if found != *kind => break,
                Some(Context::Number) if self.layout.context.last() != Some(kind) => {}
                Some(_) => fields = ahead,
                None => break,
            }
        }
        fields.start_of_message()
    }

    #[inline]
    fn level_below(&self, record: &str) -> Option<(Severity, usize)> {
        let below = record
            .get(self.line.len() + 1..)
            .filter(|_| self.layout.has_level_below)?;
        let (severity, message) = leading_level(below)?;
        Some((severity, record.len() - message.len()))
    }
}

/// The level of a text such as `SEVERE: it broke`, and what follows it.
pub(super) fn leading_level(text: &str) -> Option<(Severity, &str)> {
    let field = Fields::new(text)
        .next()
        .filter(|field| field.start == 0 && field.has_colon())?;
    let found = Part::Whole
        .level(&field)
        .filter(|found| found.notation == Notation::Capitals)?;
    Some((found.severity, field.after().trim_start_matches(' ')))
}
