//! The columns that all logs have in common, and how they are found among the keys of JSON and logfmt.

use super::logfmt;
use crate::record_layout::Severity;
use jiff::tz::TimeZone;
use mrql_input::InputFormat;
use mrql_schema::Caveat;
use mrql_schema::typing::{Keys, Known};
use mrql_values::text::moment;
use mrql_values::{Arena, Kind, Type, Value, json, text};
use std::borrow::Cow;

/// A column that every log has, or may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Common {
    Time,
    Level,
    Message,
    /// The record as it is written.
    Line,
}

impl Common {
    pub const ALL: [Self; 4] = [Self::Time, Self::Level, Self::Message, Self::Line];

    pub fn name(self) -> &'static str {
        ["time", "level", "message", "line"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|common| common.name() == name)
    }

    pub fn known(self) -> Known {
        let text = Known::fixed(self.name(), Type::Text);
        match self {
            Self::Time => Known::fixed(self.name(), Type::Time),
            Self::Level => text.with_caveat(Caveat::Level),
            Self::Message => text,
            Self::Line => text.hide(),
        }
    }

    /// The keys under which logging libraries write it. The first that has such a value counts.
    #[rustfmt::skip]
    pub fn usual_keys(self) -> &'static [&'static str] {
        match self {
            Self::Time => &[
                "time", "ts", "timestamp", "@timestamp", "@t", "Time", "Timestamp", "datetime", "asctime",
                "timeMillis", "time_iso8601", "time_local", "t.$date", "__REALTIME_TIMESTAMP",
            ],
            Self::Level => &[
                "levelname", "level_name", "level", "severity", "lvl", "log.level", "@l", "Level", "LogLevel",
                "loglevel", "PRIORITY",
            ],
            Self::Message => &["message", "msg", "@m", "@mt", "Message", "MESSAGE", "short_message", "event"],
            Self::Line => &[],
        }
    }

    /// Whether a log of `format` whose own columns are `known` has what it takes to give this one.
    pub fn can_be_derived(self, format: &dyn InputFormat, known: &[Known]) -> bool {
        let has = |name: &str| known.iter().any(|known| known.name == name);
        // Of `log.level`, only `log` is a column.
        let is_nested = |key: &str| {
            key.split_once('.').is_some_and(|(outer, inner)| {
                let object = known.iter().find(|known| known.name == outer).map(|known| known.typing.ty());
                matches!(object, Some(Type::Object(fields)) if fields.iter().any(|(name, _)| name == inner))
            })
        };
        match self {
            Self::Line => true,
            Self::Level if format.has_requests() => has("status"),
            Self::Message if format.has_requests() => true,
            _ => {
                format.has_usual_keys()
                    && self
                        .usual_keys()
                        .iter()
                        .any(|key| has(key) || is_nested(key))
            }
        }
    }

    /// The value of this column, given the `text` under one of its usual keys.
    #[inline]
    pub fn read<'a>(self, text: &'a str, zone: &TimeZone) -> Option<Value<'a>> {
        match self {
            Self::Time => instant(text, zone),
            Self::Level => Severity::of_text(text).map(|level| Value::text(level.name())),
            Self::Message | Self::Line => Some(Value::text(text)),
        }
    }
}

/// Whether `column`, one of `all` the keys of a log, holds its level, or is an object that does.
pub fn is_own_level(column: &Known, all: &[Known]) -> bool {
    let is_usual = |name: &str| Common::Level.usual_keys().contains(&name);
    match column.typing.ty() {
        Type::Object(fields) => fields
            .iter()
            .any(|(key, ty)| *ty == Type::Text && is_usual(&format!("{}.{key}", column.name))),
        // Python and Monolog count in other ways than pino, and write the name beside the number.
        Type::Int => {
            is_usual(&column.name) && all.iter().filter(|it| is_usual(&it.name)).count() == 1
        }
        _ => is_usual(&column.name) && column.is_of_levels(),
    }
}

/// What a parser has given for a key, as text: the content of a JSON string, and any other JSON as it is written.
#[inline]
pub fn text_of<'a>(raw: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match (raw.kind(), raw.as_str()) {
        (Kind::Json, "null") => None,
        (Kind::Json, quoted) if quoted.starts_with('"') => {
            Some(json::string_content(quoted, arena))
        }
        (Kind::Json | Kind::Text, text) => Some(text),
        _ => None,
    }
}

#[inline]
pub fn level_of_status(status: i64) -> Severity {
    match status {
        500..600 => Severity::Error,
        400..500 => Severity::Warn,
        _ => Severity::Info,
    }
}

/// A time that is spelled out, or [counted](moment::counted).
#[inline]
pub(super) fn instant(text: &str, zone: &TimeZone) -> Option<Value<'static>> {
    moment::rfc3339(text.as_bytes())
        .or_else(|| moment::counted(text))
        .or_else(|| text::parse_time(text, zone))
}

/// The keys of one line of JSON or logfmt, each with its text.
pub(crate) struct Pairs<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Pairs<'a> {
    pub fn of(line: &'a str, keys: Keys) -> Option<Self> {
        let mut pairs = Vec::new();
        if keys == Keys::Json {
            let members =
                (line.starts_with('{') && json::validate(line)).then(|| json::members(line))?;
            for (key, raw) in members.filter(|(_, raw)| *raw != "null") {
                let text = |raw: &'a str| match raw.strip_prefix('"') {
                    Some(rest) => json::unescape(&rest[..rest.len() - 1]),
                    None => raw.into(),
                };
                let inner = json::members(raw)
                    .map(|(inner, raw)| (format!("{key}.{inner}").into(), text(raw)));
                pairs.extend(inner);
                pairs.push((key, text(raw)));
            }
        } else {
            logfmt::pairs(line, |key, value| {
                pairs.extend(value.map(|value| (key.into(), value)))
            })
            .ok()?;
        }
        Some(Self(pairs))
    }

    /// The text under the first usual key of `column` that has such a value.
    pub fn find(&self, column: Common) -> Option<&Cow<'a, str>> {
        column.usual_keys().iter().find_map(|usual| {
            let (_, text) = self.0.iter().rfind(|(key, _)| key == usual)?;
            column.read(text, &TimeZone::UTC).map(|_| text)
        })
    }
}

/// How a file writes its time, level and message.
#[derive(Default)]
pub struct UsualKeys([Option<Habit>; 3]);

/// A usual key, and how the values under it are spelled.
#[derive(Clone, Copy, PartialEq)]
struct Habit {
    key: &'static str,
    is_number: bool,
    has_capitals: bool,
}

impl Habit {
    fn of(record: &Pairs<'_>, column: Common) -> Option<Self> {
        let value =
            |key: &&'static str| Some((*key, &record.0.iter().find(|(own, _)| own == key)?.1));
        let (key, text) = column.usual_keys().iter().find_map(value)?;
        Some(Self {
            key,
            is_number: column != Common::Message && text::parse_float(text).is_some(),
            has_capitals: column == Common::Level && text.starts_with(char::is_uppercase),
        })
    }
}

impl UsualKeys {
    /// What most of the records in `start` do.
    pub fn of(keys: Keys, start: &str) -> Self {
        let records = Vec::from_iter(start.lines().filter_map(|line| Pairs::of(line, keys)));
        let habits = [Common::Time, Common::Level, Common::Message].map(|column| {
            let all = Vec::from_iter(
                records
                    .iter()
                    .filter_map(|record| Habit::of(record, column)),
            );
            all.iter()
                .copied()
                .max_by_key(|habit| all.iter().filter(|other| *other == habit).count())
        });
        // Rows that have fewer than two of the three are data and not a log.
        if habits.iter().flatten().count() < 2 {
            return Self::default();
        }
        Self(habits)
    }

    /// Whether those of `files` that have one of the three all write it alike.
    pub fn agree(files: &[Self]) -> bool {
        (0..3).all(|column| {
            let mut habits = files.iter().filter_map(|file| file.0[column]);
            habits
                .next()
                .is_none_or(|first| habits.all(|habit| habit == first))
        })
    }
}
