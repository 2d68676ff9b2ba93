//! The escape sequences with which programs colour their output.

use std::borrow::Cow;

pub(crate) const ESCAPE: u8 = 0x1b;

/// What follows the control sequence at the start of `text`, if there is one.
pub(crate) fn after_colour(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix("\x1b[")?
        .trim_start_matches(|c| matches!(c, '0'..='?'));
    rest.strip_prefix(|c: char| c.is_ascii_alphabetic())
}

/// `text` without its control sequences.
pub fn without_colour(mut text: &str) -> Cow<'_, str> {
    let mut plain = String::new();
    let whole = text;
    while let Some(at) = memchr::memchr(ESCAPE, text.as_bytes()) {
        let (kept, rest) =
            after_colour(&text[at..]).map_or((at + 1, &text[at + 1..]), |rest| (at, rest));
        plain.push_str(&text[..kept]);
        text = rest;
    }
    if text.len() == whole.len() {
        whole.into()
    } else {
        (plain + text).into()
    }
}
