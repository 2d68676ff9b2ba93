//! A place where the text of a query cannot go on.

use super::Span;
use super::node::Rule;

/// Longer tokens first.
const SIGNS: [&str; 16] = [
    "===", "!==", "==", "!=", "<>", "<=", ">=", "=>", "=<", "=~", "&&", "||", "::", "**", "--",
    "/*",
];

/// A place where the text cannot go on, and what is around it.
pub struct Standstill<'t> {
    pub rule: Rule,
    /// The token that cannot come here; empty at the end.
    pub found: &'t str,
    pub span: Span,
    /// The text before and after that token, without white space at the near end.
    pub before: &'t str,
    pub after: &'t str,
    /// The name directly before, which may have been meant as a keyword.
    pub name: Option<(&'t str, Span)>,
    /// The innermost call, list, parenthesis, stage or statement that was being read.
    pub within: Option<Rule>,
}

/// A word, a quoted text, an operator or one character.
pub fn first_token(text: &str) -> &str {
    let word = text
        .find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(text.len());
    let length = match text.chars().next() {
        Some(_) if word > 0 => word,
        Some(quote @ ('"' | '\'' | '`')) => text
            .lines()
            .next()
            .and_then(|line| line[1..].find(quote))
            .map_or(1, |end| end + 2),
        Some(other) => SIGNS
            .iter()
            .find(|sign| text.starts_with(**sign))
            .map_or(other.len_utf8(), |sign| sign.len()),
        None => 0,
    };
    &text[..length]
}

/// Whether a rule ends in a list whose items are separated by commas.
pub fn has_list(rule: Rule) -> bool {
    use Rule::{
        body, count_by, derive, distinct, drop, group, group_from, rename, select, sort, unpivot,
    };
    [
        body, count_by, derive, distinct, drop, group, group_from, rename, select, sort, unpivot,
    ]
    .contains(&rule)
}

/// A token, cut short and with no control characters, for a message.
pub fn shown(token: &str) -> String {
    const LONGEST: usize = 40;
    mrql_values::text::shortened(&mrql_schema::mask_secrets(token), LONGEST)
}
