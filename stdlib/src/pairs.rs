//! Finds `key=value` pairs among other words. Unlike the format `logfmt`, it takes any text.

use crate::text_builder::TextBuilder;
use foldhash::HashMap;
use mrql_values::json;
use std::borrow::Cow;

/// A value as it is written.
enum Written<'t> {
    Quoted(Cow<'t, str>),
    Bare(&'t str),
}

/// Appends the pairs of `text` to `out` as a JSON object. Of a key that comes twice, the last value counts.
pub fn write_object(text: &str, out: &mut TextBuilder) {
    let mut pairs: Vec<(&str, Written<'_>)> = Vec::new();
    let mut places = HashMap::default();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('=') {
        let Some(key) = last_key(before) else {
            // The rest of this word, such as a URL's query, has no pair either.
            rest = after.trim_start_matches(|it: char| !it.is_whitespace());
            continue;
        };
        let value;
        (value, rest) = take_value(after);
        let place = *places.entry(key).or_insert(pairs.len());
        match pairs.get_mut(place) {
            Some((_, earlier)) => *earlier = value,
            None => pairs.push((key, value)),
        }
    }
    out.push_str("{");
    for (place, (key, value)) in pairs.iter().enumerate() {
        if place > 0 {
            out.push_str(",");
        }
        out.push_quoted(key);
        out.push_str(":");
        match value {
            Written::Bare(bare) if is_number_or_bool(bare) => out.push_str(bare),
            Written::Bare(bare) => out.push_quoted(bare),
            Written::Quoted(quoted) => out.push_quoted(quoted),
        }
    }
    out.push_str("}");
}

/// The key that `text` ends with. It starts a word, or follows a bracket, a quote or a separator.
fn last_key(text: &str) -> Option<&str> {
    let before = text.trim_end_matches(|it: char| it.is_alphanumeric() || "_-.@".contains(it));
    let is_apart = before.is_empty()
        || before.ends_with(|it: char| it.is_whitespace() || "([{,;:|'\"".contains(it));
    Some(&text[before.len()..]).filter(|key| is_apart && !key.is_empty())
}

/// The value that `text` starts with, and what follows it.
fn take_value(text: &str) -> (Written<'_>, &str) {
    if let Some(inside) = text.strip_prefix('"')
        && let Some(end) = json::closing_quote(inside)
    {
        return (
            Written::Quoted(json::unescape(&inside[..end])),
            &inside[end + 1..],
        );
    }
    if let Some((inside, rest)) = text.strip_prefix('\'').and_then(|it| it.split_once('\'')) {
        return (Written::Quoted(inside.into()), rest);
    }
    let (word, rest) = text.split_at(end_of_bare_value(text));
    (Written::Bare(without_punctuation(word)), rest)
}

/// That is at white space, or at a separator that another key follows, as in `a=1,b=2`. A value that has an `=` of its
/// own, such as a URL, runs on to the white space.
fn end_of_bare_value(text: &str) -> usize {
    let stop = text
        .find(|it: char| it.is_whitespace() || it == '=')
        .unwrap_or(text.len());
    let before_key = last_key(&text[..stop]).map(|key| &text[..stop - key.len()]);
    match before_key.and_then(|it| it.strip_suffix([',', ';', '|'])) {
        Some(value) if text[stop..].starts_with('=') => value.len(),
        _ => text.find(char::is_whitespace).unwrap_or(text.len()),
    }
}

/// `word` without what closes the list, the bracket, the quotation or the sentence that it stands in.
fn without_punctuation(word: &str) -> &str {
    let closes = |last: char| match last {
        ')' => !word.contains('('),
        ']' => !word.contains('['),
        '}' => !word.contains('{'),
        '"' | '\'' => word.matches(last).count() == 1,
        _ => matches!(last, ',' | ';'),
    };
    let value = word.trim_end_matches(closes);
    value
        .strip_suffix('.')
        .filter(|it| is_number_or_bool(it))
        .unwrap_or(value)
}

/// In the spelling of JSON, in which a code such as `007` is no number. Nor is a hash such as `1234e567`.
fn is_number_or_bool(word: &str) -> bool {
    let is_hash = word.contains(['e', 'E']) && !word.contains(['.', '+', '-']);
    matches!(word, "true" | "false")
        || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
            && !is_hash
            && json::validate(word)
}
