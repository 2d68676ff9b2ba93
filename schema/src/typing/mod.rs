//! Types that come from the data: the evidence for them, and reading values as them.
//!
//! Evidence only ever narrows the set of types that a column could have, and in any order to the
//! same set. So a type never depends on where a value stands, and restarts come to an end.

mod candidates;
mod declared;
mod guess;
mod json_guess;
mod meanings;
mod numbers;
mod widening;

pub use declared::{declare, floats, refine, split_list, split_type, split_typing};
pub use guess::Guess;
pub use json_guess::JsonGuess;
pub use mrql_values::text::amount::amounts;
pub use mrql_values::text::spelling::{FieldKind, Reading, Spelling, formatted};
pub use widening::Widening;

use crate::{Caveat, Column};
use json_guess::{TextPlace, json_content};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::width;
use mrql_values::{DecimalType, Kind, Type, Value, json};
use serde::{Deserialize, Serialize};

/// Where column names come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keys {
    /// They are known before the first row.
    Closed,
    /// Each row names its own, with values in plain text.
    Text,
    /// Each row names its own, with values in JSON.
    Json,
}

/// A column, and how it gets its type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub name: String,
    pub hidden: bool,
    pub typing: Typing,
    /// What the format has to say of it, whatever its values.
    pub caveat: Option<Caveat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Typing {
    /// The format decides, and its parser gives finished values.
    Fixed(Type),
    /// An mrql expression gives it.
    Computed(Type, String),
    /// The user decides. The parser gives text or JSON.
    Declared(Type),
    /// The user has written `decimal(p,s)`, which no value widens. The parser gives text or JSON.
    DeclaredDigits(DecimalType),
    /// The parser gives text, and this is what has been seen of it.
    Text(Guess),
    /// The parser gives JSON, of this [shape](json::shape). The guess says what its strings could be read as.
    Json(Type, JsonGuess),
}

impl Known {
    pub fn new(name: &str, typing: Typing) -> Self {
        Self {
            name: name.to_owned(),
            hidden: false,
            typing,
            caveat: None,
        }
    }

    pub fn fixed(name: &str, ty: Type) -> Self {
        Self::new(name, Typing::Fixed(ty))
    }

    pub fn guessed(name: &str) -> Self {
        Self::new(name, Typing::Text(Guess::default()))
    }

    pub fn hide(self) -> Self {
        Self {
            hidden: true,
            ..self
        }
    }

    pub fn with_caveat(self, caveat: Caveat) -> Self {
        Self {
            caveat: Some(caveat),
            ..self
        }
    }

    /// The columns that say where a row came from.
    pub fn origins() -> [Self; 2] {
        [
            Self::fixed("_file", Type::Text).hide(),
            Self::fixed("_line", Type::Int).hide(),
        ]
    }

    /// What has been seen of its values under `path`, if they stay text.
    fn guess_of_text(&self, path: &[String]) -> Option<&Guess> {
        match &self.typing {
            Typing::Text(guess)
                if matches!(guess.reading(), Reading::Text | Reading::Infinities) =>
            {
                Some(guess)
            }
            Typing::Json(ty, guess) => guess.of_text(ty, path),
            _ => None,
        }
    }

    /// The column itself if it is text, or else the places at any depth of its objects and arrays that are.
    fn text_places(&self) -> Vec<TextPlace<'_>> {
        match &self.typing {
            Typing::Json(ty, guess) => guess.text_places(&self.name, ty),
            _ => Vec::from_iter(self.guess_of_text(&[]).map(|guess| TextPlace {
                path: Vec::new(),
                name: &self.name,
                guess,
            })),
        }
    }

    /// The numbers or dates that its text under `path` spells.
    pub fn meaning(&self, path: &[String], spelling: &Spelling) -> Option<Meaning> {
        let name = path.last().unwrap_or(&self.name);
        self.guess_of_text(path)?.meaning(name, spelling)
    }

    /// What a reader needs of that: the reading, and whether values of another kind are expected.
    pub fn meaning_read(&self, path: &[String]) -> Option<(Reading, bool)> {
        let name = path.last().unwrap_or(&self.name);
        let (reading, exception) = self.guess_of_text(path)?.reading_of_most(name)?;
        Some((reading, exception.is_some()))
    }

    /// The same for each path that has a meaning.
    pub fn meanings_read(&self) -> Vec<(Vec<String>, (Reading, bool))> {
        let paths = self.text_places().into_iter().map(|place| place.path);
        paths
            .filter_map(|path| self.meaning_read(&path).map(|read| (path, read)))
            .collect()
    }

    /// Whether most of its values are words for levels.
    pub fn is_of_levels(&self) -> bool {
        self.guess_of_text(&[]).is_some_and(Guess::is_of_levels)
    }

    /// The paths whose values are text, and spell nothing else so far.
    pub fn plain_texts(&self) -> impl Iterator<Item = Vec<String>> {
        let is_plain = |place: &TextPlace<'_>| {
            place.guess.reading_of_most(place.name).is_none() && !place.guess.is_of_levels()
        };
        let places = self.text_places().into_iter();
        places.filter(is_plain).map(|place| place.path)
    }

    /// Whether each of its values so far can be read in two ways.
    pub fn is_undecided(&self) -> bool {
        matches!(&self.typing, Typing::Text(guess) if matches!(guess.reading(), Reading::Undecided | Reading::Grouped))
    }

    /// The same for what its text means.
    pub fn has_undecided_meaning(&self) -> bool {
        self.meanings_read()
            .iter()
            .any(|(_, (reading, _))| *reading != Reading::Text && reading.ty() == Type::Text)
    }

    pub fn column(&self, spelling: &Spelling) -> Column {
        let (computed, caveat) = match &self.typing {
            Typing::Computed(_, expression) => (Some(expression.clone()), None),
            Typing::Text(guess) => (None, guess.caveat_of_plain_text(&self.name, spelling)),
            Typing::Json(ty @ (Type::Text | Type::Object(_) | Type::List(_)), guess) => {
                (None, guess.caveat(&self.name, ty, spelling))
            }
            _ => (None, self.caveat.clone()),
        };
        Column {
            name: self.name.clone(),
            ty: self.typing.ty(),
            hidden: self.hidden,
            computed,
            caveat,
        }
    }
}

impl Typing {
    /// For a key that has not been seen.
    pub fn unseen(keys: Keys) -> Self {
        match keys {
            Keys::Json => Self::Json(Type::Null, JsonGuess::default()),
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
            Self::Fixed(ty) | Self::Computed(ty, _) | Self::Declared(ty) => ty.clone(),
            Self::DeclaredDigits(ty) => Type::Decimal(*ty),
            Self::Json(shape, _) => json::shape::settle(shape),
            Self::Text(guess) => guess.reading().ty(),
        }
    }

    /// Whether a value could change how it reads them, other than by a key of its own.
    pub fn is_inferred_from_text(&self) -> bool {
        match self {
            Self::Text(_) => true,
            Self::Declared(ty) => matches!(
                ty.innermost(),
                Type::Decimal(_) | Type::Time | Type::Duration
            ),
            _ => false,
        }
    }

    /// Makes room for later numbers with more places, for a source that may not be read a second time.
    pub fn spare_places(&mut self) {
        match self {
            Self::Text(guess) => guess.spare_places(),
            Self::Json(shape, _) => {
                *shape = shape.map_decimals(&|seen| Type::Decimal(width::with_spare_places(seen)))
            }
            _ => {}
        }
    }

    /// Takes in what a parser gave for the keys `path` inside this column.
    #[inline]
    pub fn observe(&mut self, raw: Value<'_>, path: &[String], spelling: &Spelling) {
        match (self, raw.kind()) {
            (Self::Text(guess), Kind::Text) => guess.observe(raw.as_str(), spelling),
            (Self::Declared(ty), Kind::Text) => *ty = refine(ty, raw.as_str(), spelling),
            (Self::Declared(ty), Kind::Json) => {
                *ty = refine(ty, &json_content(raw.as_str()), spelling)
            }
            (Self::Json(ty, guess), Kind::Json | Kind::Int) => {
                let seen = match raw.kind() {
                    Kind::Json => nest(path, json::shape::of(raw.as_str())),
                    _ => nest(&path[..raw.as_int() as usize], Type::Json),
                };
                *ty = json::shape::join(std::mem::replace(ty, Type::Null), seen);
                if raw.kind() == Kind::Json {
                    guess.observe(raw.as_str(), path, ty, spelling);
                }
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
                let mut joined = json::shape::join(ty.clone(), other.clone());
                guess.absorb(more, &joined);
                guess.keep_far_times_as_text(&mut joined);
                json::shape::settle(&std::mem::replace(ty, joined)) != json::shape::settle(ty)
            }
            (Self::Declared(ty), Self::Declared(other)) => {
                let finer = declared::finer(ty, other);
                std::mem::replace(ty, finer) != *ty
            }
            _ => false,
        }
    }
}

/// The type of an object that has a value of type `leaf` under `path`.
fn nest(path: &[String], leaf: Type) -> Type {
    path.iter()
        .rev()
        .fold(leaf, |inner, key| Type::Object(vec![(key.clone(), inner)]))
}

/// Adds the evidence in `seen` to `known`, new columns at the end, and tells whether a column is new or wider.
pub fn merge(known: &mut Vec<Known>, seen: &[Known]) -> bool {
    let mut places: std::collections::HashMap<_, _> = known
        .iter()
        .map(|known| known.name.clone())
        .zip(0..)
        .collect();
    let mut changed = false;
    for more in seen {
        let place = *places.entry(more.name.clone()).or_insert(known.len());
        changed |= match known.get_mut(place) {
            Some(column) => {
                let meanings = column.meanings_read();
                column.typing.absorb(&more.typing) || meanings != column.meanings_read()
            }
            None => {
                let mut column = more.clone();
                if let Typing::Json(shape, guess) = &mut column.typing {
                    guess.keep_far_times_as_text(shape);
                }
                known.push(column);
                true
            }
        };
    }
    changed
}
