//! The fields of an access log, and what each one's text means, wherever in a line it stands.

use super::trailing::Trailing;
use mrql_input::{Reason, Rows, Scan};
use mrql_schema::typing::{Known, Typing};
use mrql_values::text::calendar::{self, DAY, SECOND};
use mrql_values::text::{moment, split, split_once};
use mrql_values::{Arena, Type, Value};

/// The columns that every access log may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standard {
    Ip,
    User,
    Time,
    Method,
    Url,
    Protocol,
    Status,
    Bytes,
    Referrer,
    Agent,
    Path,
    Country,
    Vhost,
    Extra,
}

use Standard::*;

const COLUMNS: [(Standard, &str); 14] = [
    (Ip, "ip"),
    (User, "user"),
    (Time, "time"),
    (Method, "method"),
    (Url, "url"),
    (Protocol, "protocol"),
    (Status, "status"),
    (Bytes, "bytes"),
    (Referrer, "referrer"),
    (Agent, "agent"),
    (Path, "path"),
    (Country, "country"),
    (Vhost, "vhost"),
    (Extra, "extra"),
];

/// Those of the standard columns that a log `has`.
pub(super) fn columns(has: impl Fn(Standard) -> bool) -> Vec<Known> {
    let known = |(column, name)| match column {
        Time => Known::fixed(name, Type::Time),
        Status | Bytes => Known::fixed(name, Type::Int),
        Path | Vhost => Known::fixed(name, Type::Text).hide(),
        Country => Known::new(name, Typing::Computed(Type::Text, "country(ip)".to_owned())).hide(),
        Extra => Known::fixed(name, Type::list(Type::Text)).hide(),
        _ => Known::fixed(name, Type::Text),
    };
    COLUMNS
        .into_iter()
        .filter(|(column, _)| has(*column))
        .map(known)
        .collect()
}

/// Where in a batch each standard column goes, if it is asked for.
pub(super) struct Slots {
    slots: [Option<usize>; COLUMNS.len()],
    pub wants_request: bool,
}

impl std::ops::Index<Standard> for Slots {
    type Output = Option<usize>;

    #[inline(always)]
    fn index(&self, column: Standard) -> &Option<usize> {
        &self.slots[column as usize]
    }
}

impl Slots {
    pub fn new(scan: &Scan) -> Self {
        let slots = COLUMNS.map(|(_, name)| scan.slot(name));
        Self {
            slots,
            wants_request: [Method, Url, Protocol, Path]
                .iter()
                .any(|&column| slots[column as usize].is_some()),
        }
    }

    /// Sets the column from `text` if it is asked for, undoing escapes.
    pub fn set_text<'a>(&self, column: Standard, text: &'a str, rows: &mut Rows<'a>) {
        let arena = rows.arena;
        rows.offer(self[column], || present(unescape(text, arena)));
    }

    pub fn set_url<'a>(&self, url: &'a str, rows: &mut Rows<'a>) {
        self.set_text(Url, url, rows);
        self.set_text(Path, without_query(url), rows);
    }

    /// Sets the parts of `METHOD URL [PROTOCOL]`, or else the URL to all of it.
    pub fn set_request<'a>(&self, request: &'a str, rows: &mut Rows<'a>) {
        if !self.wants_request {
            return;
        }
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_uppercase())
                && word
                    .bytes()
                    .all(|byte| byte.is_ascii_uppercase() || matches!(byte, b'-' | b'_'))
        };
        let is_protocol =
            |word: &str| split_once(word, b'/').is_some_and(|(name, _)| is_word(name));
        let mut words = split(request, b' ');
        match (words.next(), words.next(), words.next(), words.next()) {
            (Some(method), Some(url), protocol, None)
                if is_word(method) && !url.is_empty() && protocol.is_none_or(is_protocol) =>
            {
                self.set_text(Method, method, rows);
                self.set_url(url, rows);
                self.set_text(Protocol, protocol.unwrap_or("-"), rows);
            }
            _ => self.set_url(request, rows),
        }
    }

    /// Checks the trailing fields, and sets `extra` to them.
    pub fn set_extra<'a>(&self, mut rest: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let mut items = bumpalo::collections::Vec::new_in(rows.arena);
        while let Some(field) = Trailing::take(&mut rest)? {
            items.extend(self[Extra].map(|_| present(unescape(field.text(), rows.arena))));
        }
        rows.offer(self[Extra], || Value::list(items.into_bump_slice()));
        Ok(())
    }
}

pub(super) const NO_TIME: &str = "expected a time like [02/Mar/2024:10:00:00 +0000]";

/// `text`, unless it is the dash that stands for nothing.
#[inline(always)]
pub(super) fn present(text: &str) -> Value<'_> {
    if text == "-" {
        Value::NULL
    } else {
        Value::text(text)
    }
}

#[inline]
pub(super) fn without_query(url: &str) -> &str {
    split_once(url, b'?').map_or(url, |(path, _)| path)
}

/// Undoes `\"` and `\\`. Other escapes stand for bytes that need not be text, and stay.
pub(super) fn unescape<'a>(text: &'a str, arena: &'a Arena) -> &'a str {
    if split_once(text, b'\\').is_none() {
        return text;
    }
    let mut plain = bumpalo::collections::String::new_in(arena);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        plain.push(
            characters
                .next_if(|next| character == '\\' && matches!(next, '"' | '\\'))
                .unwrap_or(character),
        );
    }
    plain.into_bump_str()
}

pub(super) fn status(text: &str) -> Result<Value<'static>, Reason> {
    count(text)
        .filter(|status| status.is_null() || text.len() == 3)
        .ok_or("expected a status of three digits".into())
}

pub(super) fn size(text: &str) -> Result<Value<'static>, Reason> {
    count(text).ok_or("expected a size in bytes".into())
}

fn count(text: &str) -> Option<Value<'static>> {
    match text.as_bytes() {
        b"-" => Some(Value::NULL),
        [b'0'..=b'9', ..] => text.parse().ok().map(Value::int),
        _ => None,
    }
}

/// The length of `02/Mar/2024:10:00:00 +0000`.
pub(super) const STAMP_BYTES: usize = 26;

/// Reads such times. Neighbouring lines mostly share their day and offset, so the last are remembered.
#[derive(Default)]
pub(super) struct Clock {
    last: Option<([u8; 12], [u8; 6], i64)>,
}

impl Clock {
    #[inline(always)]
    pub fn read(&mut self, stamp: &[u8; STAMP_BYTES]) -> Option<i64> {
        let day = stamp.first_chunk()?;
        let offset = stamp.last_chunk()?;
        let midnight = match &self.last {
            Some((last_day, last_offset, midnight)) if last_day == day && last_offset == offset => {
                *midnight
            }
            _ => self.last.insert((*day, *offset, midnight(day, offset)?)).2,
        };
        Some(midnight + moment::clock_seconds(*stamp[12..].first_chunk()?)? * SECOND)
    }
}

#[inline(never)]
fn midnight(day: &[u8; 12], offset: &[u8; 6]) -> Option<i64> {
    let &[d0, d1, b'/', m0, m1, m2, b'/', y0, y1, y2, y3, b':'] = day else {
        return None;
    };
    let &[b' ', sign @ (b'+' | b'-'), h0, h1, n0, n1] = offset else {
        return None;
    };
    let year = moment::two_digits(y0, y1)? * 100 + moment::two_digits(y2, y3)?;
    let days = calendar::days(
        year.into(),
        calendar::month_named(&[m0, m1, m2])?,
        moment::two_digits(d0, d1)?,
    )?;
    let hours = moment::two_digits(h0, h1)?;
    let minutes = moment::two_digits(n0, n1)?;
    let east = i64::from(hours * 3600 + minutes * 60) * if sign == b'-' { -SECOND } else { SECOND };
    (hours < 24 && minutes < 60).then_some(days * DAY - east)
}
