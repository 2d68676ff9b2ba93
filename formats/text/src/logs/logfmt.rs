//! `logfmt`: `key=value` pairs.

use mrql_input::options::{self, OptionGroups};
use mrql_input::{
    InputFormat, KeyRules, Parser, Reason, Rows, Scan, Setup, TextFormat, closing_quote, most_lines,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::{Value, json};
use std::borrow::Cow;
use std::collections::HashMap;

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
        let names = scan
            .known
            .iter()
            .map(|known| &known.name)
            .chain(scan.fields.iter().map(|field| &field.column));
        let slots = names.map(|name| (name.clone(), scan.slot(name))).collect();
        Box::new(LogfmtParser {
            slots,
            rules: KeyRules::of(scan),
            recent: Vec::new(),
        })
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

struct LogfmtParser {
    /// Every key that is known or asked for.
    slots: HashMap<String, Option<usize>>,
    rules: KeyRules,
    /// What the last line had in each place, which spares most look-ups.
    recent: Vec<(String, Option<Option<usize>>)>,
}

impl LogfmtParser {
    /// The slot of `key` if it has one, or `None` for a stray.
    fn look_up(&mut self, place: usize, key: &str) -> Option<Option<usize>> {
        if place == self.recent.len() {
            self.recent.push((String::new(), None));
        }
        let (name, found) = &mut self.recent[place];
        if name != key {
            key.clone_into(name);
            let column = self.rules.column(key);
            *found = match self.slots.get(column) {
                None if self.rules.wants_all || self.rules.may_be_meant(column) => None,
                slot => Some(slot.copied().flatten()),
            };
        }
        *found
    }
}

impl Parser for LogfmtParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| {
                let mut place = 0;
                pairs(line, |key, value| {
                    let value = Value::text(
                        value.map_or("true", |text| mrql_input::keep(text, rows.arena)),
                    );
                    match self.look_up(place, key) {
                        Some(slot) => rows.offer(slot, || value),
                        None => rows.add_stray(self.rules.column(key), value),
                    }
                    place += 1;
                })
            });
        }
    }
}
