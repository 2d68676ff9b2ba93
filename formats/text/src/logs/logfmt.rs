//! `logfmt`: `key=value` pairs.

use super::key_slots::KeySlots;
use mrql_input::options::{self, OptionGroups};
use mrql_input::{
    InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, closing_quote, keep, most_lines,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::json;
use std::borrow::Cow;

pub const LOGFMT: Format = Format("logfmt");

pub struct Logfmt;

impl InputFormat for Logfmt {
    fn name(&self) -> Format {
        LOGFMT
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, is_mostly_pairs)
    }

    fn is_general(&self) -> bool {
        true
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(Vec::new())
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for Logfmt {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(LogfmtParser(KeySlots::new(scan, &[])))
    }
}

/// Prose with one `=` in it is valid logfmt too, so detection asks for more than parsing does.
fn is_mostly_pairs(line: &str) -> bool {
    let (mut balance, mut are_names) = (0, true);
    let outcome = pairs(line, |key, value| {
        balance += if value.is_some() { 1 } else { -1 };
        are_names &= key
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.@/ ".contains(c));
    });
    outcome.is_ok() && are_names && balance > 0
}

/// Gives each key, with its value unless it is bare.
pub(super) fn pairs<'a>(
    line: &'a str,
    mut take: impl FnMut(&'a str, Option<Cow<'a, str>>),
) -> Result<(), Reason> {
    let (mut rest, mut has_pair) = (line.trim_ascii_start(), false);
    while !rest.is_empty() {
        let key;
        (key, rest) = take_key(rest).ok_or("expected key=value")?;
        let mut value = None;
        if let Some(quoted) = rest.strip_prefix("=\"") {
            let end = closing_quote(quoted).ok_or("a quote is never closed")?;
            (value, rest) = (Some(json::unescape(&quoted[..end])), &quoted[end + 1..]);
        } else if let Some(bare) = rest.strip_prefix('=') {
            let end = memchr::memchr2(b' ', b'\t', bare.as_bytes()).unwrap_or(bare.len());
            (value, rest) = (Some(bare[..end].into()), &bare[end..]);
        }
        has_pair |= value.is_some();
        take(key, value);
        rest = rest.trim_ascii_start();
    }
    if has_pair {
        Ok(())
    } else {
        Err("there is no key=value".into())
    }
}

/// The key at the start of `text`, and what follows it. Go's slog quotes one that has a space in it.
#[inline]
fn take_key(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = match text.strip_prefix('"') {
        Some(quoted) => {
            let end = closing_quote(quoted).filter(|end| quoted[end + 1..].starts_with('='))?;
            (&quoted[..end], &quoted[end + 1..])
        }
        None => {
            let end = text
                .bytes()
                .position(|byte| byte <= b' ' || matches!(byte, b'=' | b'"'));
            text.split_at(end.unwrap_or(text.len()))
        }
    };
    (!key.is_empty() && !rest.starts_with('"')).then_some((key, rest))
}

struct LogfmtParser(KeySlots);

impl Parser for LogfmtParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| {
                pairs(line, |key, value| {
                    self.0.offer(key, rows, |arena| {
                        value.map_or("true", |text| keep(text, arena))
                    });
                })
            });
        }
    }
}
