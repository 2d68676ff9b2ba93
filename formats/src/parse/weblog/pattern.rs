//! Apache's `LogFormat` and nginx's `log_format` strings, as variables between literal text.

use super::fields::{self, Standard, Standard::*};
use crate::typing::Known;
use crate::{Error, Type};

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
    /// The time since 1970, in units of so many microseconds.
    Epoch(f64),
    /// `request_time`, in units of which so many make a second.
    Taken(f64),
}

impl Meaning {
    fn gives(&self, column: Standard) -> bool {
        match self {
            Self::Other | Self::Taken(_) => false,
            Self::Column(own) => *own == column || matches!((own, column), (Url, Path) | (Ip, Country)),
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
}

pub(super) struct Pattern {
    /// The literal text before the first variable.
    pub lead: String,
    pub variables: Vec<Variable>,
}

fn wrong(message: impl std::fmt::Display) -> Error {
    Error::in_option("pattern", message)
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = strings_of_directive(text).replace("\\\"", "\"").replace("\\t", "\t");
        let is_nginx =
            text.split('$').skip(1).any(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{'));
        let (mut pattern, mut rest) = (Self { lead: String::new(), variables: Vec::new() }, text.as_str());
        while let Some((literal, after)) = rest.split_once(if is_nginx { '$' } else { '%' }) {
            pattern.literal().push_str(literal);
            rest = if is_nginx { pattern.nginx(after)? } else { pattern.apache(after)? };
        }
        pattern.literal().push_str(rest);
        if pattern.variables.is_empty() {
            return Err(wrong(
                "must be the server's LogFormat or log_format string, with `%h` or `$remote_addr` and so on",
            ));
        }
        pattern.settle();
        Ok(pattern)
    }

    pub fn columns(&self) -> Vec<Known> {
        let has = |column| column == Extra || self.variables.iter().any(|variable| variable.meaning.gives(column));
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
        self.variables.last_mut().map_or(&mut self.lead, |variable| &mut variable.until)
    }

    fn push(&mut self, meaning: Meaning, name: Option<&str>) -> Result<(), Error> {
        if self.variables.last().is_some_and(|last| last.until.is_empty()) {
            return Err(wrong("has two fields with nothing between them, so they cannot be told apart"));
        }
        self.variables.push(Variable { meaning, name: name.map(str::to_owned), until: String::new() });
        Ok(())
    }

    /// Leaves each standard column, and each name, to one variable.
    fn settle(&mut self) {
        let mut ranked: Vec<_> = self.variables.iter_mut().collect();
        ranked.sort_by_key(|variable| match variable.meaning {
            Meaning::Taken(units) => -(units as i64),
            Meaning::Request => 0,
            _ => 1 + i64::from(variable.name.is_some()),
        });
        let mut names: Vec<String> = fields::columns(|_| true).into_iter().map(|known| known.name).collect();
        let mut given = Vec::new();
        for variable in ranked {
            let gives = [Ip, User, Time, Method, Url, Protocol, Status, Bytes, Referrer, Agent, Vhost];
            let gives: Vec<_> = gives.into_iter().filter(|&column| variable.meaning.gives(column)).collect();
            if gives.iter().any(|column| given.contains(column)) {
                variable.meaning = Meaning::Other;
            }
            given.extend(gives);
            match variable.name.take_if(|name| names.contains(name)) {
                Some(_) if matches!(variable.meaning, Meaning::Taken(_)) => variable.meaning = Meaning::Other,
                Some(name) if !names.contains(&format!("{name}_2")) => variable.name = Some(format!("{name}_2")),
                _ => {}
            }
            names.extend(variable.name.clone());
        }
    }

    /// Takes the variable after a `$`, and gives the rest.
    fn nginx<'a>(&mut self, text: &'a str) -> Result<&'a str, Error> {
        let (name, rest) = match text.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or_else(|| wrong("has a `${` that is never closed"))?,
            None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
        };
        if let Some(rest) = text.strip_prefix("uri$is_args$args") {
            return self.push(Meaning::Column(Url), None).map(|()| rest);
        }
        match name {
            "" => self.literal().push('$'),
            "remote_addr" => self.push(Meaning::Column(Ip), None)?,
            "remote_user" => self.push(Meaning::Column(User), None)?,
            "time_local" => self.push(Meaning::Stamp, None)?,
            "request" => self.push(Meaning::Request, None)?,
            "status" => self.push(Meaning::Column(Status), None)?,
            "body_bytes_sent" => self.push(Meaning::Column(Bytes), None)?,
            _ => self.push_named(name)?,
        }
        Ok(rest)
    }

    /// Adds the variable that nginx calls `name`.
    fn push_named(&mut self, name: &str) -> Result<(), Error> {
        let meaning = match name {
            "http_referer" => return self.push(Meaning::Column(Referrer), None),
            "http_user_agent" => return self.push(Meaning::Column(Agent), None),
            "http_x_forwarded_for" | "http_x_real_ip" => Meaning::Column(Ip),
            "time_iso8601" => Meaning::IsoTime,
            "msec" => Meaning::Epoch(1e6),
            "request_method" => Meaning::Column(Method),
            "request_uri" | "uri" => Meaning::Column(Url),
            "server_protocol" => Meaning::Column(Protocol),
            "bytes_sent" => Meaning::Column(Bytes),
            "host" | "http_host" | "server_name" => Meaning::Column(Vhost),
            _ => Meaning::Other,
        };
        self.push(meaning, Some(name))
    }

    /// Takes the directive after a `%`, and gives the rest.
    fn apache<'a>(&mut self, text: &'a str) -> Result<&'a str, Error> {
        let text = text.trim_start_matches(|c: char| c.is_ascii_digit() || "<>!,".contains(c));
        let (argument, text) = match text.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or_else(|| wrong("has a `%{` that is never closed"))?,
            None => ("", text),
        };
        let (letter, mut rest) = text.split_at_checked(1).ok_or_else(|| wrong("has a `%` with no letter after it"))?;
        let word = argument.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
        let column = |column| (Meaning::Column(column), None);
        let taken = |units| (Meaning::Taken(units), Some("request_time"));
        let (meaning, name) = match (letter, argument.trim_start_matches("begin:").trim_start_matches("end:")) {
            ("%", _) => {
                self.literal().push('%');
                return Ok(rest);
            }
            ("t", "") => {
                self.literal().push('[');
                self.push(Meaning::Stamp, None)?;
                self.literal().push(']');
                return Ok(rest);
            }
            ("t", "sec") => (Meaning::Epoch(1e6), None),
            ("t", "msec") => (Meaning::Epoch(1e3), None),
            ("t", "usec") => (Meaning::Epoch(1.0), None),
            ("t", format) => return self.push_time(format).map(|()| rest),
            ("h", _) => column(Ip),
            ("a", _) => (Meaning::Column(Ip), Some("remote_addr")),
            ("l", _) => (Meaning::Other, None),
            ("u", _) => column(User),
            ("r", _) => (Meaning::Request, None),
            ("s", _) => column(Status),
            ("b" | "B", _) => column(Bytes),
            ("v" | "V", _) => {
                rest = rest.strip_prefix(":%p").unwrap_or(rest);
                column(Vhost)
            }
            ("U", _) if rest.starts_with("%q") => {
                rest = &rest[2..];
                column(Url)
            }
            ("D", _) | ("T", "us") => taken(1e6),
            ("T", "ms") => taken(1e3),
            ("T", _) => taken(1.0),
            ("i", _) => return self.push_named(&format!("http_{word}")).map(|()| rest),
            ("o", _) => return self.push_named(&format!("sent_http_{word}")).map(|()| rest),
            ("C", _) => return self.push_named(&format!("cookie_{word}")).map(|()| rest),
            ("e" | "n" | "x" | "c", _) if !word.is_empty() => (Meaning::Other, Some(word.as_str())),
            ("p", "remote") => (Meaning::Other, Some("remote_port")),
            _ => {
                let name = APACHE_NAMES.iter().find(|(other, _)| *other == letter);
                let (_, name) =
                    name.ok_or_else(|| wrong(format!("has `%{letter}`, which is not one of Apache's fields")))?;
                return self.push_named(name).map(|()| rest);
            }
        };
        self.push(meaning, name).map(|()| rest)
    }

    /// Apache spells a time with a fraction as several directives, which are read as one format.
    fn push_time(&mut self, format: &str) -> Result<(), Error> {
        let format = if format.ends_with("sec_frac") { "%f" } else { format };
        match self.variables.last_mut() {
            Some(Variable { meaning: Meaning::Formatted(before), until, .. }) if until.len() <= 1 => {
                *before = format!("{before}{}{format}", std::mem::take(until));
                Ok(())
            }
            _ => self.push(Meaning::Formatted(format.to_owned()), None),
        }
    }
}

/// Apache's other directives, by the names that nginx has or would have for them.
const APACHE_NAMES: [(&str, &str); 15] = [
    ("A", "server_addr"),
    ("f", "request_filename"),
    ("H", "server_protocol"),
    ("I", "request_length"),
    ("k", "keepalive_requests"),
    ("L", "log_id"),
    ("m", "request_method"),
    ("O", "bytes_sent"),
    ("p", "server_port"),
    ("P", "pid"),
    ("q", "query_string"),
    ("R", "handler"),
    ("S", "bytes_transferred"),
    ("U", "uri"),
    ("X", "connection_status"),
];

/// The quoted strings of a whole `LogFormat` or `log_format` line, joined; any other text as it is.
fn strings_of_directive(text: &str) -> String {
    if !matches!(text.split_whitespace().next(), Some("LogFormat" | "log_format")) {
        return text.to_owned();
    }
    let (mut joined, mut open, mut characters) = (String::new(), None, text.chars());
    while let Some(character) = characters.next() {
        match (open, character) {
            (None, '"' | '\'') => open = Some(character),
            (None, _) => {}
            (Some(quote), _) if quote == character => open = None,
            (_, '\\') => joined.extend(std::iter::once('\\').chain(characters.next())),
            _ => joined.push(character),
        }
    }
    joined
}
