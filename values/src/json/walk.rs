//! The members of an object and the elements of an array, as slices of its text.

use super::scan::{key_end, peek, skip_space, value_end};
use std::borrow::Cow;

/// The keys and values of a valid object, in order; nothing for any other value.
pub fn members(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let bytes = object.as_bytes();
    let mut at = skip_space(bytes, 0);
    let mut before = b'{';
    std::iter::from_fn(move || {
        (peek(bytes, at) == std::mem::replace(&mut before, b',')).then_some(())?;
        let key = skip_space(bytes, at + 1);
        let (key_end, start) = key_end(bytes, key)?;
        let end = value_end(bytes, start, 0)?;
        at = skip_space(bytes, end);
        Some((
            super::unescape(&object[key + 1..key_end - 1]),
            &object[start..end],
        ))
    })
}

/// The elements of a valid array, in order; nothing for any other value.
pub fn elements(array: &str) -> impl Iterator<Item = &str> {
    let bytes = array.as_bytes();
    let mut at = skip_space(bytes, 0);
    let mut before = b'[';
    std::iter::from_fn(move || {
        (peek(bytes, at) == std::mem::replace(&mut before, b',')).then_some(())?;
        let start = skip_space(bytes, at + 1);
        let end = value_end(bytes, start, 0)?;
        at = skip_space(bytes, end);
        Some(&array[start..end])
    })
}

/// The text of the value under `key`, which may be `null`. Of a repeated key, the last counts.
pub fn field<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    members(object)
        .filter(|(name, _)| name == key)
        .last()
        .map(|(_, value)| value)
}

/// The text of the value under the dotted `name`, each of whose dots may be part of a key or lead into an object.
///
/// Of several values that are not `null`, the one with the longer first key counts.
pub fn field_in_any_spelling<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    let mut found = None;
    let mut longest = 0;
    for (key, value) in members(object) {
        let inner = match name.strip_prefix(&*key) {
            Some("") => Some(value).filter(|value| *value != "null"),
            Some(rest) if let Some(rest) = rest.strip_prefix('.') => {
                field_in_any_spelling(value, rest)
            }
            _ => continue,
        };
        // Of a repeated key, the last counts.
        if key.len() == longest || (key.len() > longest && inner.is_some()) {
            found = inner;
            longest = if inner.is_some() { key.len() } else { 0 };
        }
    }
    found
}

/// The text of an array's element, counted from 0, or from the end if `index` is negative.
pub fn element(array: &str, index: i64) -> Option<&str> {
    let index = if index < 0 {
        index + elements(array).count() as i64
    } else {
        index
    };
    elements(array).nth(usize::try_from(index).ok()?)
}
