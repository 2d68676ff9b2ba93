//! Long labels, cut so that they still differ.

use mrql_values::text::visible;

/// `labels`, made visible and cut to about `length` characters. Those that differed still do.
pub fn told_apart<'l>(labels: impl Iterator<Item = &'l String>, length: usize) -> Vec<String> {
    let whole = Vec::from_iter(labels.map(|label| Vec::from_iter(visible(label).chars())));
    let by_ends = Vec::from_iter(whole.iter().map(|label| ends(label, length)));
    let mut cut: Vec<String> = Vec::new();
    for (at, label) in whole.iter().enumerate() {
        let alike =
            (0..whole.len()).filter(|it| by_ends[*it] == by_ends[at] && whole[*it] != *label);
        let common = |other: usize| {
            label
                .iter()
                .zip(&whole[other])
                .take_while(|(a, b)| a == b)
                .count()
        };
        let mut text = match alike.map(common).max() {
            Some(difference) => around(label, difference, length),
            None => by_ends[at].clone(),
        };
        if (0..at).any(|other| cut[other] == text && whole[other] != *label) {
            text += &format!(" ({})", at + 1);
        }
        cut.push(text);
    }
    cut
}

/// Paths and names mostly differ at their start or their end.
fn ends(label: &[char], length: usize) -> String {
    if label.len() <= length {
        return String::from_iter(label);
    }
    let head = &label[..length / 2];
    let tail = &label[label.len() - length / 2..];
    head.iter().chain(&['…']).chain(tail).collect()
}

/// The start of `label`, the part at `difference`, and the end.
fn around(label: &[char], difference: usize, length: usize) -> String {
    let third = length / 3;
    let middle = difference.saturating_sub(third / 2);
    let mut text = String::new();
    for (at, character) in label.iter().enumerate() {
        if at < third || (middle..middle + third).contains(&at) || at + third >= label.len() {
            text.push(*character);
        } else if !text.ends_with('…') {
            text.push('…');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::told_apart;
    use std::collections::BTreeSet;

    #[test]
    fn cut_labels_show_where_they_differ() {
        let filler = "-".repeat(30);
        let labels = [
            "short".to_owned(),
            format!("/a{filler}{filler}/end"),
            format!("/b{filler}one{filler}/end"),
            format!("/b{filler}two{filler}/end"),
        ];
        assert_eq!(
            told_apart(labels.iter(), 24),
            [
                "short",
                "/a----------…--------/end",
                "/b------…----one-…----/end",
                "/b------…----two-…----/end"
            ]
        );
    }

    #[test]
    fn labels_that_differ_in_several_places_stay_different() {
        let filler = "é".repeat(40);
        let labels =
            Vec::from_iter((0..9).map(|n| format!("{filler}{}{filler}{}{filler}", n / 3, n % 3)));
        assert_eq!(BTreeSet::from_iter(told_apart(labels.iter(), 24)).len(), 9);
    }
}
