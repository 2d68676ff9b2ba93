//! Types that come from the data: the evidence for them, and reading values as them.
//!
//! Evidence only ever narrows the set of types that a column could have, and in any order to the
//! same set. So a type never depends on where a value stands, and restarts come to an end.

mod declared;
mod guess;
mod spelling;
mod widening;

pub(crate) use declared::{declare, split_list, split_type};
pub(crate) use guess::Guess;
pub(crate) use spelling::{Reading, Spelling, formatted};
pub use widening::Widening;

use crate::Column;
use mrql_values::{Kind, Type, Value, json};
use serde::{Deserialize, Serialize};

/// Where column names come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    /// They are known before the first row.
    Closed,
    /// Each row names its own, with values in plain text.
    Text,
    /// Each row names its own, with values in JSON.
    Json,
}

/// A column, and how it gets its type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Known {
    pub name: String,
    pub hidden: bool,
    pub typing: Typing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Typing {
    /// The format decides, and its parser gives finished values.
    Fixed(Type),
    /// An mrql expression gives it.
    Computed(Type, String),
    /// The user decides. The parser gives text or JSON.
    Declared(Type),
    /// The parser gives text, and this is what has been seen of it.
    Text(Guess),
    /// The parser gives JSON. The guess only counts its numbers.
    Json(Type, Guess),
}

impl Known {
    pub fn new(name: &str, typing: Typing) -> Self {
        Self { name: name.to_owned(), hidden: false, typing }
    }

    pub fn fixed(name: &str, ty: Type) -> Self {
        Self::new(name, Typing::Fixed(ty))
    }

    pub fn guessed(name: &str) -> Self {
        Self::new(name, Typing::Text(Guess::default()))
    }

    pub fn hide(self) -> Self {
        Self { hidden: true, ..self }
    }

    /// The columns that say where a row came from.
    pub fn origins() -> [Self; 2] {
        [Self::fixed("_file", Type::Text).hide(), Self::fixed("_line", Type::Int).hide()]
    }

    pub fn column(&self) -> Column {
        let (computed, caveat) = match &self.typing {
            Typing::Computed(_, expression) => (Some(expression.clone()), None),
            Typing::Text(guess) if guess.reading().ty() == Type::Text => (None, guess.caveat()),
            Typing::Json(Type::Text, guess) => (None, guess.caveat()),
            _ => (None, None),
        };
        Column { name: self.name.clone(), ty: self.typing.ty(), hidden: self.hidden, computed, caveat }
    }
}

impl Typing {
    /// For a key that has not been seen.
    pub fn unseen(keys: Keys) -> Self {
        match keys {
            Keys::Json => Self::Json(Type::Null, Guess::default()),
            _ => Self::Text(Guess::default()),
        }
    }

    /// The same way of typing, with no evidence.
    pub fn blank(&self) -> Self {
        match self {
            Self::Text(_) => Self::unseen(Keys::Text),
            Self::Json(..) => Self::unseen(Keys::Json),
            other => other.clone(),
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Fixed(ty) | Self::Computed(ty, _) | Self::Declared(ty) | Self::Json(ty, _) => ty.clone(),
            Self::Text(guess) => guess.reading().ty(),
        }
    }

    /// Takes in what a parser gave for the keys `path` inside this column.
    pub fn observe(&mut self, raw: Value<'_>, path: &[String], spelling: &Spelling) {
        match (self, raw.kind()) {
            (Self::Text(guess), Kind::Text) => guess.observe(raw.as_str(), spelling),
            (Self::Json(ty, guess), Kind::Json | Kind::Int) => {
                let seen = match raw.kind() {
                    Kind::Json => nest(path, json::shape::of(raw.as_str())),
                    _ => nest(&path[..raw.as_int() as usize], Type::Json),
                };
                if seen != Type::Null {
                    guess.count(raw.as_str(), &seen);
                }
                *ty = json::shape::join(std::mem::replace(ty, Type::Null), seen);
            }
            _ => {}
        }
    }

    /// Adds the evidence of `other`, and tells whether values are now read differently.
    fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(guess), Self::Text(more)) => {
                let before = guess.reading();
                guess.absorb(more);
                before != guess.reading()
            }
            (Self::Json(ty, guess), Self::Json(other, more)) => {
                guess.absorb(more);
                let joined = json::shape::join(ty.clone(), other.clone());
                std::mem::replace(ty, joined) != *ty
            }
            _ => false,
        }
    }
}

/// The type of an object that has a value of type `leaf` under `path`.
fn nest(path: &[String], leaf: Type) -> Type {
    path.iter().rev().fold(leaf, |inner, key| Type::Object(vec![(key.clone(), inner)]))
}

/// Adds the evidence in `seen` to `known`, new columns at the end, and tells whether a column is new or wider.
pub(crate) fn merge(known: &mut Vec<Known>, seen: &[Known]) -> bool {
    let mut places: std::collections::HashMap<_, _> = known.iter().map(|known| known.name.clone()).zip(0..).collect();
    let mut changed = false;
    for more in seen {
        let place = *places.entry(more.name.clone()).or_insert(known.len());
        changed |= match known.get_mut(place) {
            Some(column) => column.typing.absorb(&more.typing),
            None => {
                known.push(more.clone());
                true
            }
        };
    }
    changed
}
