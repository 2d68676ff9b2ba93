//! The values of numbers, durations and quoted text.

use super::Span;
use super::node::Parsed;
use crate::diagnostic::Diagnostic;
use mrql_values::text::{duration, number};
use mrql_values::{Constant, Decimal};

const SECOND: i64 = 1_000_000_000;
/// Each unit in nanoseconds.
const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3_600 * SECOND),
    ("d", 86_400 * SECOND),
    ("w", 604_800 * SECOND),
];

/// An int, a decimal, a float or a duration, with its minus if it has one.
pub fn number(written: &str, span: Span) -> Parsed<Constant> {
    let plain = written.replace('_', "");
    let (digits, unit) =
        plain.split_at(plain.trim_end_matches(|c: char| !c.is_ascii_digit()).len());
    let scale = UNITS
        .iter()
        .find(|(name, _)| *name == unit)
        .map(|(_, scale)| *scale);
    if digits.parse::<f64>().is_err() || scale.is_none() && !unit.is_empty() {
        return Err(Diagnostic::new(format!("`{written}` is not a number or a duration")).at(span, "").help(
            "a duration has one of the units ns, us, ms, s, m, h, d and w, as in `90m` or `1h + 30m`; \
             a name that starts with a digit goes in backticks",
        ));
    }
    let is_whole = !digits.contains(['.', 'e', 'E']);
    let (value, range) = match scale {
        None if is_whole => (
            digits.parse().ok().map(Constant::Int),
            "an int has 64 bits; for a decimal, add `.0`",
        ),
        None => (number::literal(digits), "a float is at most about 1.8e308"),
        Some(scale) => {
            let nanos = Decimal::parse(digits).and_then(|count| count.checked_mul(scale.into()));
            let nanos = nanos.and_then(|it| it.round(0)?.with_places(0));
            (
                nanos
                    .and_then(|it| duration::of_nanos(it.units))
                    .map(Constant::from),
                "a duration is at most about 290,000 years, or 290 if it has nanoseconds",
            )
        }
    };
    value.ok_or_else(|| {
        Diagnostic::new("this number is too large")
            .at(span, "")
            .help(range)
    })
}

/// What quoted text says, with its escapes undone.
pub fn text(written: &str, span: Span) -> Parsed<String> {
    let mut text = String::new();
    let mut rest = &written[1..written.len() - 1];
    while let Some((plain, escaped)) = rest.split_once('\\') {
        text.push_str(plain);
        let Some((character, after)) = unescape(escaped) else {
            return Err(bad_escape(escaped, span.end - escaped.len() - 2));
        };
        text.push(character);
        rest = after;
    }
    Ok(text + rest)
}

/// The character that the text after a backslash stands for, and what follows it.
fn unescape(escaped: &str) -> Option<(char, &str)> {
    let mut characters = escaped.chars();
    let character = match characters.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        same @ ('\\' | '"' | '\'') => same,
        'u' => {
            let (digits, after) = characters.as_str().strip_prefix('{')?.split_once('}')?;
            return Some((
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
                after,
            ));
        }
        _ => return None,
    };
    Some((character, characters.as_str()))
}

fn bad_escape(escaped: &str, backslash: usize) -> Diagnostic {
    let letter = escaped.chars().next().unwrap_or('\\');
    let span = Span::new(backslash, backslash + 1 + letter.len_utf8());
    if letter == 'u' {
        return Diagnostic::new("invalid Unicode escape")
            .at(span, "")
            .help(r"write a code point as in `\u{e9}`");
    }
    Diagnostic::new(format!("unknown escape `\\{letter}`"))
        .at(span, "")
        .help(r#"for a regex or a Windows path use raw text, as in r"\d+"; the escapes are \\ \" \' \n \r \t \u{..}"#)
}
