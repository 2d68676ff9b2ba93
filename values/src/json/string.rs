//! The escapes of JSON strings.

use crate::Arena;
use std::borrow::Cow;

/// What the valid JSON string `raw`, quotes included, says.
#[inline]
pub fn string_content<'a>(raw: &'a str, arena: &'a Arena) -> &'a str {
    match unescape(&raw[1..raw.len() - 1]) {
        Cow::Borrowed(plain) => plain,
        Cow::Owned(unescaped) => arena.alloc_str(&unescaped),
    }
}

/// The inside of a JSON string with its escapes undone. Half a surrogate pair becomes U+FFFD.
#[inline]
pub fn unescape(inside: &str) -> Cow<'_, str> {
    if inside.as_bytes().contains(&b'\\') {
        Cow::Owned(undo_escapes(inside))
    } else {
        Cow::Borrowed(inside)
    }
}

fn undo_escapes(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let before = rest.len();
        let units = std::iter::from_fn(|| {
            let unit = u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
            rest = &rest[6..];
            Some(unit)
        });
        out.extend(
            char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)),
        );
        if rest.len() == before {
            let mut after = rest[1..].chars();
            match after.next() {
                Some('b') => out.push('\u{8}'),
                Some('f') => out.push('\u{c}'),
                Some('n') => out.push('\n'),
                Some('r') => out.push('\r'),
                Some('t') => out.push('\t'),
                Some(itself @ ('"' | '\\' | '/')) => out.push(itself),
                // No JSON, but other formats borrow these escapes and leave the rest alone.
                unknown => out.extend(std::iter::once('\\').chain(unknown)),
            }
            rest = after.as_str();
        }
    }
    out + rest
}

/// The first quote that no backslash escapes.
#[inline]
pub fn closing_quote(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}
