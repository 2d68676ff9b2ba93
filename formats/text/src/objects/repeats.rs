//! Finds a key that comes twice in one object, at any depth. Nothing says which of its values is meant.
//!
//! Each key sets one bit of a small table. Only an object in which a bit is set twice has its keys compared.

use mrql_values::json::scan::{self, key_end, peek, skip_space};
use mrql_values::json::{self, MAX_DEPTH};
use std::borrow::Cow;
use std::collections::HashSet;

/// As [`scan::value_end`], for a value in which no object repeats a key.
#[inline(always)]
pub(super) fn value_end(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    match peek(bytes, at) {
        b'{' | b'[' => container_end(bytes, at, depth),
        _ => scan::value_end(bytes, at, depth),
    }
}

fn container_end(bytes: &[u8], start: usize, depth: usize) -> Option<usize> {
    let is_object = bytes[start] == b'{';
    let close = if is_object { b'}' } else { b']' };
    (depth < MAX_DEPTH).then_some(())?;
    let mut at = skip_space(bytes, start + 1);
    if peek(bytes, at) == close {
        return Some(at + 1);
    }
    let mut seen = [0_u64; 16];
    let mut may_repeat = false;
    loop {
        if is_object {
            let (end, value) = key_end(bytes, at)?;
            let key = &bytes[at..end];
            let hash = key.iter().fold(0_usize, |hash, byte| {
                may_repeat |= *byte == b'\\';
                hash.wrapping_mul(33) ^ usize::from(*byte)
            });
            let word = &mut seen[hash / 64 % 16];
            may_repeat |= *word >> (hash % 64) & 1 == 1;
            *word |= 1 << (hash % 64);
            at = value;
        }
        at = skip_space(bytes, value_end(bytes, at, depth + 1)?);
        if peek(bytes, at) != b',' {
            break;
        }
        at = skip_space(bytes, at + 1);
    }
    let repeats = || str::from_utf8(&bytes[start..=at]).is_ok_and(|it| in_object(it).is_some());
    (peek(bytes, at) == close && !(may_repeat && repeats())).then_some(at + 1)
}

/// The first key that `object` itself has twice.
pub(super) fn in_object(object: &str) -> Option<Cow<'_, str>> {
    let mut seen = HashSet::new();
    let mut keys = json::members(object).map(|(key, _)| key);
    keys.find(|key| !seen.insert(key.clone()))
}

/// The same for any object in the valid `value`.
pub(super) fn anywhere(value: &str) -> Option<Cow<'_, str>> {
    let members = json::members(value).map(|(_, member)| member);
    in_object(value).or_else(|| members.chain(json::elements(value)).find_map(anywhere))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn values() -> impl Strategy<Value = String> {
        let key = r#"a|b|\\u0061|[a-z]{3}"#;
        Just("1".to_owned()).prop_recursive(3, 30, 6, move |inner| {
            let member =
                (key, inner.clone()).prop_map(|(key, value)| format!("\"{key}\": {value}"));
            prop_oneof![
                prop::collection::vec(inner, 0..3).prop_map(|all| format!("[{}]", all.join(","))),
                prop::collection::vec(member, 0..6)
                    .prop_map(|all| format!("{{{}}}", all.join(" ,"))),
            ]
        })
    }

    proptest! {
        #[test]
        fn a_value_ends_unless_it_repeats_a_key(value in values()) {
            let end = anywhere(&value).is_none().then_some(value.len());
            prop_assert_eq!(value_end(value.as_bytes(), 0, 0), end);
        }
    }
}
