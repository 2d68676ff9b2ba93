//! Apache's `LogFormat` and nginx's `log_format` strings, as variables between literal text.

mod apache;
mod nginx;
mod setting;

use super::fields::Standard::*;
use super::fields::{self, Standard};
use mrql_schema::Error;
use mrql_schema::typing::Known;
use mrql_values::Type;
use mrql_values::text::strftime::Fields;

/// nginx's name for the other end of the connection, which is a proxy where the client's address is logged too.
const PEER: &str = "realip_remote_addr";

/// Keeps the parts of a time apart, so that their digits do not run together.
pub(super) const PART_END: &str = "|";

/// What a variable's text is.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Meaning {
    /// Nothing but its own column, if it has one.
    Other,
    Column(Standard),
    Request,
    /// `02/Mar/2024:10:00:00 +0000`
    Stamp,
    /// A time in any usual spelling.
    IsoTime,
    /// A time in this strftime format.
    Formatted(String),
    /// What the `Formatted` time lacks, such as its time of day, in this strftime format.
    TimePart(String),
    /// A further time in this strftime format, which only says where it ends.
    UnusedTime(String),
    /// The time since 1970, in units of so many microseconds.
    Epoch(f64),
    /// `request_time`, in units of which so many make a second.
    Taken(f64),
}

impl Meaning {
    fn gives(&self, column: Standard) -> bool {
        match self {
            Self::Other | Self::Taken(_) | Self::TimePart(_) | Self::UnusedTime(_) => false,
            Self::Column(own) => {
                *own == column || matches!((own, column), (Url, Path) | (Ip, Country))
            }
            Self::Request => matches!(column, Method | Url | Protocol | Path),
            Self::Stamp | Self::IsoTime | Self::Formatted(_) | Self::Epoch(_) => column == Time,
        }
    }
}

pub(super) struct Variable {
    pub meaning: Meaning,
    /// The name of its own column. A variable with a name gives a standard column only if no other does.
    pub name: Option<String>,
    /// The literal text that follows it.
    pub until: String,
    /// Whether a URL's path follows it with nothing between, as in `$host$request_uri`.
    pub precedes_path: bool,
    /// Whether its last part is nginx's `$is_args$args`.
    pub ends_with_args: bool,
}

pub(super) struct Pattern {
    /// The literal text before the first variable.
    pub lead: String,
    pub variables: Vec<Variable>,
    /// The strftime formats of the time and its parts, each followed by [`PART_END`]; or nothing.
    pub time_format: String,
}

fn wrong(message: impl std::fmt::Display) -> Error {
    Error::in_option("pattern", message)
}

/// A bit for each field of a time that a strftime format gives.
fn time_fields(format: &str) -> u8 {
    let example = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let fields = jiff::fmt::strtime::format(format, &example)
        .ok()
        .and_then(|text| Fields::parse(format, &text));
    let Some(parts) = fields
        .map(|fields| fields.parts)
        .filter(|parts| parts.timestamp().is_none())
    else {
        return u8::MAX;
    };
    let given = [
        parts.year().is_some(),
        parts.month().is_some(),
        parts.day().is_some(),
        parts.hour().is_some(),
        parts.minute().is_some(),
        parts.second().is_some(),
        parts.subsec_nanosecond().is_some(),
        parts.offset().is_some(),
    ];
    given
        .into_iter()
        .fold(0, |bits, is_given| bits << 1 | u8::from(is_given))
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = setting::format_of(text)
            .replace("\\\"", "\"")
            .replace("\\t", "\t");
        let is_nginx = text
            .split('$')
            .skip(1)
            .any(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{'));
        let mut pattern = Self {
            lead: String::new(),
            variables: Vec::new(),
            time_format: String::new(),
        };
        let mut rest = text.as_str();
        while let Some((literal, after)) = rest.split_once(if is_nginx { '$' } else { '%' }) {
            pattern.literal().push_str(literal);
            rest = if is_nginx {
                pattern.nginx(after)?
            } else {
                pattern.apache(after)?
            };
        }
        pattern.literal().push_str(rest);
        if pattern.variables.is_empty() {
            return Err(wrong(
                "must be the server's LogFormat or log_format string, with `%h` or `$remote_addr` and so on",
            ));
        }
        pattern.find_time_parts();
        pattern.settle();
        pattern.join_time_formats();
        Ok(pattern)
    }

    pub fn columns(&self) -> Vec<Known> {
        let has = |column| {
            column == Extra
                || self
                    .variables
                    .iter()
                    .any(|variable| variable.meaning.gives(column))
        };
        let mut known = fields::columns(has);
        for Variable { meaning, name, .. } in &self.variables {
            known.extend(name.as_ref().map(|name| match meaning {
                Meaning::Taken(_) => Known::fixed(name, Type::Float),
                Meaning::Other | Meaning::Column(Vhost) => Known::guessed(name),
                _ => Known::guessed(name).hide(),
            }));
        }
        known
    }

    fn literal(&mut self) -> &mut String {
        self.variables
            .last_mut()
            .map_or(&mut self.lead, |variable| &mut variable.until)
    }

    fn push(&mut self, meaning: Meaning, name: Option<&str>) -> Result<(), Error> {
        if let Some(last) = self
            .variables
            .last_mut()
            .filter(|last| last.until.is_empty())
        {
            if meaning != Meaning::Column(Url) {
                return Err(wrong(
                    "has two fields with nothing between them, so they cannot be told apart",
                ));
            }
            last.precedes_path = true;
        }
        let name = name.map(str::to_owned);
        self.variables.push(Variable {
            meaning,
            name,
            until: String::new(),
            precedes_path: false,
            ends_with_args: false,
        });
        Ok(())
    }

    /// Makes a part of the first formatted time of each later one that repeats none of its fields.
    fn find_time_parts(&mut self) {
        let mut given = None;
        for variable in &mut self.variables {
            let Meaning::Formatted(format) = &variable.meaning else {
                continue;
            };
            let own = time_fields(format);
            match &mut given {
                None => given = Some(own),
                Some(given) if *given & own == 0 => {
                    *given |= own;
                    variable.meaning = Meaning::TimePart(format.clone());
                }
                Some(_) => {}
            }
        }
    }

    fn join_time_formats(&mut self) {
        let gives_the_time = self
            .variables
            .iter()
            .any(|variable| matches!(variable.meaning, Meaning::Formatted(_)));
        for variable in &self.variables {
            if let (Meaning::Formatted(format) | Meaning::TimePart(format), true) =
                (&variable.meaning, gives_the_time)
            {
                self.time_format.extend([format, PART_END]);
            }
        }
    }

    /// Leaves each standard column, and each name, to one variable.
    fn settle(&mut self) {
        let mut ranked: Vec<_> = self.variables.iter_mut().collect();
        ranked.sort_by_key(|variable| match variable.meaning {
            Meaning::Taken(units) => -(units as i64),
            Meaning::Request => 0,
            // These may lack something that another variable has: the client, the query string, or part of the time.
            Meaning::Formatted(_) => 3,
            _ if matches!(
                variable.name.as_deref(),
                Some(PEER | "uri" | "document_uri")
            ) =>
            {
                3
            }
            _ => 1 + i64::from(variable.name.is_some()),
        });
        let mut names: Vec<String> = fields::columns(|_| true)
            .into_iter()
            .map(|known| known.name)
            .collect();
        let mut given = Vec::new();
        for variable in ranked {
            let gives = [
                Ip, User, Time, Method, Url, Protocol, Status, Bytes, Referrer, Agent, Vhost,
            ];
            let gives: Vec<_> = gives
                .into_iter()
                .filter(|&column| variable.meaning.gives(column))
                .collect();
            if gives.iter().any(|column| given.contains(column)) {
                variable.meaning = match &variable.meaning {
                    Meaning::Formatted(format) => Meaning::UnusedTime(format.clone()),
                    _ => Meaning::Other,
                };
            }
            given.extend(gives);
            match variable.name.take_if(|name| names.contains(name)) {
                Some(_) if matches!(variable.meaning, Meaning::Taken(_)) => {
                    variable.meaning = Meaning::Other
                }
                Some(name) if !names.contains(&format!("{name}_2")) => {
                    variable.name = Some(format!("{name}_2"))
                }
                _ => {}
            }
            names.extend(variable.name.clone());
        }
    }
}
