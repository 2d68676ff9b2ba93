//! The directives of Apache's `LogFormat`.

use super::Standard::*;
use super::{Meaning, PEER, Pattern, Variable, wrong};
use mrql_schema::Error;

struct Directive<'a> {
    /// One letter, or `^` and two.
    letter: &'a str,
    argument: &'a str,
    /// Whether it is of the last request among internal redirects.
    is_final: bool,
}

impl<'a> Directive<'a> {
    /// The directive after a `%`, and the rest. Its conditions and its argument may come in any order.
    fn parse(mut text: &'a str) -> Result<(Self, &'a str), Error> {
        let mut argument = "";
        let mut is_final = false;
        loop {
            if let Some(braced) = text.strip_prefix('{') {
                (argument, text) = braced
                    .split_once('}')
                    .ok_or_else(|| wrong("has a `%{` that is never closed"))?;
            } else if let Some(rest) =
                text.strip_prefix(|c: char| c.is_ascii_digit() || "<>!,".contains(c))
            {
                is_final = is_final || text.starts_with('>');
                text = rest;
            } else {
                let split = text.split_at_checked(if text.starts_with('^') { 3 } else { 1 });
                let (letter, rest) =
                    split.ok_or_else(|| wrong("has a `%` with no letter after it"))?;
                return Ok((
                    Self {
                        letter,
                        argument,
                        is_final,
                    },
                    rest,
                ));
            }
        }
    }
}

impl Pattern {
    /// Takes the directive after a `%`, and gives the rest.
    pub(super) fn apache<'a>(&mut self, text: &'a str) -> Result<&'a str, Error> {
        let (
            Directive {
                letter,
                argument,
                is_final,
            },
            mut rest,
        ) = Directive::parse(text)?;
        let word = argument
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "_");
        let column = |column| (Meaning::Column(column), None);
        let taken = |units| (Meaning::Taken(units), Some("request_time"));
        let (meaning, name) = match (
            letter,
            argument
                .trim_start_matches("begin:")
                .trim_start_matches("end:"),
        ) {
            ("%", _) => {
                self.literal().push('%');
                return Ok(rest);
            }
            ("t", "" | "begin" | "end") => {
                self.literal().push('[');
                self.push(Meaning::Stamp, None)?;
                self.literal().push(']');
                return Ok(rest);
            }
            ("t", "sec") => (Meaning::Epoch(1e6), None),
            ("t", "msec") => (Meaning::Epoch(1e3), None),
            ("t", "usec") => (Meaning::Epoch(1.0), None),
            ("t", format) => return self.push_time(format).map(|()| rest),
            ("a" | "h", "c") => (Meaning::Column(Ip), Some(PEER)),
            ("h", _) => column(Ip),
            ("a", _) => (Meaning::Column(Ip), Some("remote_addr")),
            ("l", _) => (Meaning::Other, None),
            ("u", _) => column(User),
            ("r", _) => (Meaning::Request, None),
            ("s", _) if is_final => column(Status),
            ("s", _) => (Meaning::Column(Status), Some("original_status")),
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
            ("^ti", _) => return self.push_named(&format!("trailer_{word}")).map(|()| rest),
            ("^to", _) => {
                return self
                    .push_named(&format!("sent_trailer_{word}"))
                    .map(|()| rest);
            }
            ("P", "tid" | "hextid") => (Meaning::Other, Some("tid")),
            ("e" | "n" | "x" | "c", _) if !word.is_empty() => (Meaning::Other, Some(word.as_str())),
            ("p", "remote") => (Meaning::Other, Some("remote_port")),
            _ => {
                let name = NAMES.iter().find(|(other, _)| *other == letter);
                let (_, name) = name.ok_or_else(|| {
                    wrong(format!(
                        "has `%{letter}`, which is not one of Apache's fields"
                    ))
                })?;
                return self.push_named(name).map(|()| rest);
            }
        };
        self.push(meaning, name).map(|()| rest)
    }

    /// Apache spells a time with a fraction as several directives, which are read as one format.
    fn push_time(&mut self, format: &str) -> Result<(), Error> {
        let format = if format.ends_with("sec_frac") {
            "%f"
        } else {
            format
        };
        let repeats = |before: &str| {
            format
                .match_indices('%')
                .filter_map(|(at, _)| format.get(at..at + 2))
                .any(|part| before.contains(part))
        };
        match self.variables.last_mut() {
            Some(Variable {
                meaning: Meaning::Epoch(_),
                until,
                ..
            }) if format == "%f" && until == "." => {
                until.clear();
                Ok(())
            }
            // A second time, such as the request's end, is passed over word by word.
            Some(Variable {
                meaning: Meaning::Formatted(before),
                ..
            }) if repeats(before) => {
                for _ in format.matches(' ') {
                    self.push(Meaning::Other, None)?;
                    self.literal().push(' ');
                }
                self.push(Meaning::Other, None)
            }
            Some(Variable {
                meaning: Meaning::Formatted(before),
                until,
                ..
            }) if until.len() <= 1 => {
                *before = format!("{before}{}{format}", std::mem::take(until));
                Ok(())
            }
            _ => self.push(Meaning::Formatted(format.to_owned()), None),
        }
    }
}

/// Apache's other directives, by the names that nginx has or would have for them.
const NAMES: [(&str, &str); 16] = [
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
    ("^FB", "first_byte_microseconds"),
];
