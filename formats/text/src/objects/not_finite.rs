//! `NaN` and `Infinity`, which Python writes into JSON though they are not JSON.

use regex::{Captures, Regex};
use std::sync::LazyLock;

/// A string, which stays as it is, or one of the words.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("the pattern is valid")
});

/// `record` with null for each of them, if it has any. No value of mrql is infinite or not a number.
pub(super) fn as_null(record: &str) -> Option<String> {
    if !record.contains("NaN") && !record.contains("Infinity") {
        return None;
    }
    let replace = |token: &Captures<'_>| token.get(1).map_or(&token[0], |_| "null").to_owned();
    Some(TOKEN.replace_all(record, replace).into_owned())
}
