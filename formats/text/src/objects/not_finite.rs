//! `NaN` and `Infinity`, which Python writes into JSON though they are not JSON.

use regex::{Captures, Regex};
use std::sync::LazyLock;

/// A string, which stays as it is, or one of the words.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("the pattern is valid")
});

/// `record` with null for `NaN` and with the infinities in quotes, as mrql writes them, if it has any.
pub(super) fn as_json(record: &str) -> Option<String> {
    if !record.contains("NaN") && !record.contains("Infinity") {
        return None;
    }
    let replace = |token: &Captures<'_>| match token.get(1).map(|word| word.as_str()) {
        None => token[0].to_owned(),
        Some("NaN") => "null".to_owned(),
        Some(infinity) => format!("\"{infinity}\""),
    };
    Some(TOKEN.replace_all(record, replace).into_owned())
}
