//! The order of a column's values, which the script could not tell from their text.

use mrql_values::text::severity::Severity;
use mrql_values::text::{duration, number::parse_float};
use mrql_values::{Arena, Constant};

/// Ways to read text that a file spells in its own manner, and that a result keeps so.
const READINGS: [fn(&str) -> Option<Constant>; 3] = [
    amount,
    |text| {
        Some(Constant::Float(
            Constant::from(duration::parse_with_unit(text)?).to_float()?,
        ))
    },
    |text| Some(Constant::Int(Severity::of_word(text)? as i64)),
];

/// A number such as `$1,200.50` or `9%`.
fn amount(text: &str) -> Option<Constant> {
    let bare = text.trim_matches(['$', '€', '£', '¥', '%', ' ']);
    let whole = bare.split('.').next()?;
    if whole.split(',').skip(1).any(|group| group.len() != 3) {
        return None;
    }
    parse_float(&bare.replace(',', "")).map(Constant::Float)
}

/// What `values` are sorted by, unless they are plain text.
fn sort_keys(values: &[&Constant]) -> Option<Vec<Constant>> {
    if !values.iter().any(|it| matches!(it, Constant::Text(_))) {
        return Some(values.iter().copied().cloned().collect());
    }
    READINGS.iter().find_map(|read| {
        let key = |value: &&Constant| match value {
            Constant::Text(text) if !text.is_empty() => read(text),
            _ => Some(Constant::Null),
        };
        values.iter().map(key).collect()
    })
}

/// The rank of each of `values` from 1, and 0 for null, between spaces. Plain text has none: a browser sorts it as its
/// reader's language does.
pub fn of(values: &[&Constant]) -> Option<String> {
    let keys = sort_keys(values)?;
    let arena = Arena::new();
    let order =
        |one: &usize, other: &usize| keys[*one].value(&arena).order(keys[*other].value(&arena));
    let mut rows = Vec::from_iter((0..keys.len()).filter(|at| keys[*at] != Constant::Null));
    rows.sort_by(order);
    let mut ranks = vec![0; keys.len()];
    for (rank, tied) in (1..).zip(rows.chunk_by(|one, next| order(one, next).is_eq())) {
        for row in tied {
            ranks[*row] = rank;
        }
    }
    Some(Vec::from_iter(ranks.iter().map(usize::to_string)).join(" "))
}

#[cfg(test)]
mod tests {
    use mrql_values::Constant;

    fn ranks(texts: &[&str]) -> Option<String> {
        let values = Vec::from_iter(texts.iter().map(|it| Constant::Text((*it).to_owned())));
        super::of(&Vec::from_iter(&values))
    }

    #[test]
    fn text_that_spells_amounts_durations_or_levels_is_ranked_by_them() {
        assert_eq!(
            ranks(&["$1,200", "$900.5", "", "$900.50"]).unwrap(),
            "2 1 0 1"
        );
        assert_eq!(ranks(&["1.2s", "81ms", "2m"]).unwrap(), "2 1 3");
        assert_eq!(ranks(&["WARN", "error", "INFO"]).unwrap(), "2 3 1");
        assert_eq!(ranks(&["1", "one"]), None);
    }
}
