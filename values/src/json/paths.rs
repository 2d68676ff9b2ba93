//! Finds the values under several dotted names while it checks a JSON text, so that the text is read once.
//!
//! The names are a tree of their parts. Where a key spells several parts at once, or has an escape, the answer comes from
//! [`field_in_any_spelling`], which is the plain twin.

use super::scan::{MAX_DEPTH, key_end, peek, skip_space, value_end};
use super::{field_in_any_spelling, validate};
use crate::simd;
use std::ops::Range;

/// Some names, such as `http.route`.
pub struct Paths {
    names: Vec<String>,
    /// The keys of the outermost object that a name starts with.
    keys: Vec<Key>,
}

struct Key {
    text: String,
    /// The places of the names that end with this key, and of all that lead through it.
    ending: Vec<usize>,
    passing: Vec<usize>,
    inner: Vec<Key>,
}

impl Paths {
    /// The tree of `names`.
    pub fn new(names: Vec<String>) -> Self {
        let mut keys = Vec::new();
        for (place, name) in names.iter().enumerate() {
            insert(&mut keys, name, place);
        }
        Self { names, keys }
    }

    /// Whether `text` is valid JSON. If so, `found` has the place in it of each name's value, or an empty range.
    pub fn find(&self, text: &str, found: &mut Vec<Range<usize>>) -> bool {
        found.clear();
        found.resize(self.names.len(), 0..0);
        let bytes = text.as_bytes();
        let end = search(bytes, skip_space(bytes, 0), 0, &self.keys, found);
        if end.is_some_and(|end| skip_space(bytes, end) == bytes.len()) {
            return true;
        }
        if !validate(text) {
            return false;
        }
        for (place, name) in found.iter_mut().zip(&self.names) {
            *place = field_in_any_spelling(text, name).map_or(0..0, |value| {
                let start = value.as_ptr().addr() - text.as_ptr().addr();
                start..start + value.len()
            });
        }
        true
    }
}

fn insert(keys: &mut Vec<Key>, name: &str, place: usize) {
    let (first, rest) = match name.split_once('.') {
        Some((first, rest)) => (first, Some(rest)),
        None => (name, None),
    };
    let key = match keys.iter().position(|key| key.text == first) {
        Some(at) => &mut keys[at],
        None => keys.push_mut(Key {
            text: first.to_owned(),
            ending: Vec::new(),
            passing: Vec::new(),
            inner: Vec::new(),
        }),
    };
    match rest {
        Some(rest) => {
            key.passing.push(place);
            insert(&mut key.inner, rest, place);
        }
        None => key.ending.push(place),
    }
}

/// The end of the value at `at`, inside `depth` objects. It is `None` if that is invalid, or is for the plain twin.
fn search(
    bytes: &[u8],
    at: usize,
    depth: usize,
    keys: &[Key],
    found: &mut [Range<usize>],
) -> Option<usize> {
    if peek(bytes, at) != b'{' || depth >= MAX_DEPTH {
        return value_end(bytes, at, depth);
    }
    let mut at = skip_space(bytes, at + 1);
    if peek(bytes, at) == b'}' {
        return Some(at + 1);
    }
    loop {
        let (quote_end, start) = key_end(bytes, at)?;
        let text = &bytes[at + 1..quote_end - 1];
        if simd::has_any(text, [b'.', b'\\', b'\\', b'\\']) && may_hide_a_name(text, keys) {
            return None;
        }
        let is_same =
            |key: &&Key| key.text.len() == text.len() && key.text.bytes().eq(text.iter().copied());
        let end = match keys.iter().find(is_same) {
            None => value_end(bytes, start, depth + 1)?,
            Some(key) => {
                // Of a repeated key, the last counts.
                for place in &key.passing {
                    found[*place] = 0..0;
                }
                let end = match key.inner.is_empty() {
                    true => value_end(bytes, start, depth + 1)?,
                    false => search(bytes, start, depth + 1, &key.inner, found)?,
                };
                for place in &key.ending {
                    found[*place] = start..end;
                }
                end
            }
        };
        at = skip_space(bytes, end);
        match peek(bytes, at) {
            b',' => at = skip_space(bytes, at + 1),
            byte => return (byte == b'}').then_some(at + 1),
        }
    }
}

/// Whether a key that is written as `text` may stand for one of `keys`, or for one and those inside it.
fn may_hide_a_name(text: &[u8], keys: &[Key]) -> bool {
    let first = text.split(|byte| *byte == b'.').next();
    text.contains(&b'\\') || keys.iter().any(|key| Some(key.text.as_bytes()) == first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn value() -> impl Strategy<Value = String> {
        let leaf = r#"null|true|-?[0-9]|1\.5e3|"x"|"a\\""|\[\]|\[1, \{"a": 2\}\]"#;
        leaf.prop_recursive(3, 24, 4, |inner| {
            let member = (r#" ?"(a|a|b|b|c|a\.b|b\.c|c\.a|\\u0061|)" ?: ?"#, inner);
            let member = member.prop_map(|(key, value)| key + &value);
            prop::collection::vec(member, 0..5)
                .prop_map(|members| format!("{{{}}}", members.join(",")))
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn one_pass_finds_what_a_search_for_each_name_does(
            mut text in value(),
            names in prop::collection::vec(r"[ab](\.[abc]){0,2}", 1..4),
            damage in prop::option::weighted(0.2, any::<prop::sample::Index>()),
        ) {
            if let Some(damage) = damage {
                text.remove(damage.index(text.len()));
            }
            let mut found = Vec::new();
            let is_valid = Paths::new(names.clone()).find(&text, &mut found);
            prop_assert_eq!(is_valid, validate(&text));
            for (name, place) in names.iter().zip(found).filter(|_| is_valid) {
                let value = Some(&text[place]).filter(|value| !matches!(*value, "" | "null"));
                prop_assert_eq!(value, field_in_any_spelling(&text, name), "{}", name);
            }
        }
    }
}
