//! What the strings of a JSON column could be read as, at any depth of its objects and arrays.
//!
//! The elements of an array share its evidence, so a path has only keys. The type says where the arrays are.

use super::{Guess, Spelling};
use crate::Caveat;
use mrql_values::{Type, json};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The evidence for one place in a JSON column, and for the keys below it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JsonGuess {
    own: Guess,
    keys: BTreeMap<String, JsonGuess>,
}

/// A place in a column whose values are text.
pub struct TextPlace<'g> {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// The last of those, or else the name of the column.
    pub name: &'g str,
    pub guess: &'g Guess,
}

/// What a JSON string says, or how anything else is spelled.
pub(super) fn json_content(raw: &str) -> Cow<'_, str> {
    raw.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(raw.into(), json::unescape)
}

impl JsonGuess {
    /// Takes in the value `raw` under `path`. It keeps evidence only for keys that `ty` has, which bounds its size.
    pub(super) fn observe(&mut self, raw: &str, path: &[String], ty: &Type, spelling: &Spelling) {
        let ty = ty.innermost();
        if let [key, rest @ ..] = path {
            return self.observe_under(key, raw, rest, ty, spelling);
        }
        match raw.as_bytes()[0] {
            b'n' => {}
            b'[' => {
                for element in json::elements(raw) {
                    self.observe(element, &[], ty, spelling);
                }
            }
            b'{' => {
                for (key, value) in json::members(raw) {
                    self.observe_under(&key, value, &[], ty, spelling);
                }
            }
            _ => self.own.observe_json(raw, &json_content(raw), spelling),
        }
    }

    fn observe_under(
        &mut self,
        key: &str,
        raw: &str,
        path: &[String],
        ty: &Type,
        spelling: &Spelling,
    ) {
        if let Some(ty) = json::shape::key_type(ty, key) {
            let inner = self.keys.entry(key.to_owned()).or_default();
            inner.observe(raw, path, ty, spelling);
        }
    }

    /// Adds the evidence of `other`, for the keys that `ty` has.
    pub(super) fn absorb(&mut self, other: &Self, ty: &Type) {
        self.own.absorb(&other.own);
        for (key, more) in &other.keys {
            if let Some(ty) = json::shape::key_type(ty.innermost(), key) {
                self.keys.entry(key.clone()).or_default().absorb(more, ty);
            }
        }
    }

    /// Gives `shape` text wherever it has nanoseconds and a year that those do not reach.
    pub(super) fn keep_far_times_as_text(&self, shape: &mut Type) {
        match shape {
            Type::NanoTime if self.own.is_beyond_nanos() => *shape = Type::Text,
            Type::List(element) => self.keep_far_times_as_text(element),
            Type::Object(fields) => {
                for (key, shape) in fields {
                    if let Some(inner) = self.keys.get(key) {
                        inner.keep_far_times_as_text(shape);
                    }
                }
            }
            _ => {}
        }
    }

    /// The evidence under `path`, if `ty` has text there.
    pub(super) fn of_text(&self, ty: &Type, path: &[String]) -> Option<&Guess> {
        let ty = ty.innermost();
        match path {
            [] => (*ty == Type::Text).then_some(&self.own),
            [key, rest @ ..] => {
                let ty = json::shape::key_type(ty, key)?;
                self.keys.get(key)?.of_text(ty, rest)
            }
        }
    }

    /// Every place where `ty`, the type of what is called `name`, has text.
    pub(super) fn text_places<'g>(&'g self, name: &'g str, ty: &Type) -> Vec<TextPlace<'g>> {
        let ty = ty.innermost();
        let mut places = Vec::new();
        if *ty == Type::Text {
            places.push(TextPlace {
                path: Vec::new(),
                name,
                guess: &self.own,
            });
        }
        for (key, inner) in &self.keys {
            let Some(ty) = json::shape::key_type(ty, key) else {
                continue;
            };
            for mut place in inner.text_places(key, ty) {
                place.path.insert(0, key.clone());
                places.push(place);
            }
        }
        places
    }

    /// What may surprise in the values of `name`, which have the type `ty`.
    pub(super) fn caveat(&self, name: &str, ty: &Type, spelling: &Spelling) -> Option<Caveat> {
        match ty {
            Type::Text => self.own.caveat(name, spelling),
            Type::List(element) => {
                let caveat = self.caveat(name, element, spelling)?;
                Some(Caveat::Elements(caveat.into()))
            }
            Type::Object(fields) => {
                let caveats = BTreeMap::from_iter(fields.iter().filter_map(|(key, ty)| {
                    Some((key.clone(), self.keys.get(key)?.caveat(key, ty, spelling)?))
                }));
                (!caveats.is_empty()).then_some(Caveat::Keys(caveats))
            }
            _ => None,
        }
    }
}
