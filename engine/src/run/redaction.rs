//! Keeps the values of parameters, which may be secrets, out of the profile of a run and so out of its report.
//!
//! A value can reach a profile in two ways. The planner may name a key after an expression with the value folded in.
//! And a heavy key may be the value, or hold it, as under `where user == $user count by user`.

use crate::Config;
use mrql_runtime::ShuffleProfile;
use mrql_values::{Arena, Type, json};

/// Only the start of a long value is looked for, so that a key that has lost its end is still found.
const COMPARED_CHARACTERS: usize = 16;
/// A shorter value is looked for only as a word, or else `--set n=1` would hide every key that has a 1.
const LEAST_BYTES_INSIDE_WORD: usize = 4;

/// What is known of the values that a config gives to parameters.
pub(super) struct Redaction<'r> {
    query: &'r str,
    /// In lower case. Each element of a list is one too.
    values: Vec<String>,
}

impl<'r> Redaction<'r> {
    pub fn new(config: &'r Config) -> Self {
        let arena = Arena::new();
        let mut values = Vec::new();
        let mut waiting: Vec<&str> = config
            .script
            .parameters
            .iter()
            .map(|(_, value)| value.trim())
            .collect();
        while let Some(value) = waiting.pop() {
            if value.starts_with('[') && json::validate(value) {
                let elements = json::elements(value)
                    .map(|element| json::convert(element, &Type::Text, &arena));
                waiting.extend(
                    elements
                        .filter(|element| !element.is_null())
                        .map(|element| element.as_str()),
                );
            }
            // A key spells the number `0042` as 42.
            values.extend(value.parse::<f64>().ok().map(|number| number.to_string()));
            if !value.is_empty() {
                values.push(
                    value
                        .to_lowercase()
                        .chars()
                        .take(COMPARED_CHARACTERS)
                        .collect(),
                );
            }
        }
        Self {
            query: &config.script.text,
            values,
        }
    }

    /// What a profile calls the key column `name`. Only a name that the planner has made can hold a value.
    pub fn key_name<'n>(&self, name: &'n str) -> &'n str {
        let is_word = name
            .chars()
            .all(|character| character.is_alphanumeric() || character == '_');
        let is_safe = self.values.is_empty()
            || self.query.contains(name)
            || (is_word && !self.has_value(name));
        if is_safe { name } else { "(an expression)" }
    }

    /// What a report calls the file at `path`.
    pub fn file_name(&self, path: &str) -> String {
        if self.has_value(path) {
            "(a name with the value of a parameter)".to_owned()
        } else {
            mrql_formats::mask_secrets(path)
        }
    }

    /// Replaces each key of `profile` that holds a value. They are numbered, so that they can still be told apart.
    pub fn hide_keys(&self, profile: &mut ShuffleProfile) {
        let mut hidden: Vec<String> = Vec::new();
        for label in profile
            .heaviest_keys
            .iter_mut()
            .map(|key| &mut key.key)
            .chain(&mut profile.split_keys)
        {
            if !self.has_value(label) {
                continue;
            }
            let place = hidden
                .iter()
                .position(|other| other == label)
                .unwrap_or_else(|| {
                    hidden.push(label.clone());
                    hidden.len() - 1
                });
            *label = format!("(hidden key {})", place + 1);
        }
    }

    fn has_value(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.values.iter().any(|value| {
            let is_word = |start: usize| {
                !text[..start].ends_with(char::is_alphanumeric)
                    && !text[start + value.len()..].starts_with(char::is_alphanumeric)
            };
            text.match_indices(value)
                .any(|(start, _)| value.len() >= LEAST_BYTES_INSIDE_WORD || is_word(start))
        })
    }
}
