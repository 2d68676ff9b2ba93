//! The type of a partition key, which is that of a table's column with the same values.
//!
//! The one difference is that a folder has a name of its own for null. So `key=` and `key=NA` are text.

use mrql_schema::Caveat;
use mrql_schema::typing::{Guess, Reading, Spelling};
use mrql_values::{Arena, Constant, Type};
use std::collections::HashSet;

/// What the values of one key say about its type.
pub struct KeyTyping {
    name: String,
    spelling: Spelling,
    guess: Guess,
    /// Each value counts once, however often a walk comes by its folders.
    seen: HashSet<String>,
    /// Whether some value would be null in a table.
    has_placeholder: bool,
}

impl KeyTyping {
    /// Of the `spelling` of the files, only what concerns dates and times holds for the names of their folders.
    pub fn new(name: &str, spelling: &Spelling) -> Self {
        Self {
            name: name.to_owned(),
            spelling: Spelling {
                date_format: spelling.date_format.clone(),
                zone: spelling.zone.clone(),
                ..Spelling::default()
            },
            guess: Guess::default(),
            seen: HashSet::new(),
            has_placeholder: false,
        }
    }

    /// Takes in `value`, and tells whether that has changed the key's type or its caveat.
    pub fn observe(&mut self, value: &str) -> bool {
        if self.seen.contains(value) {
            return false;
        }
        let before = (self.reading(), self.caveat());
        self.seen.insert(value.to_owned());
        self.guess.observe(value, &self.spelling);
        if self.spelling.fits(value, Reading::Null) {
            self.has_placeholder = true;
            self.guess.keep_text();
        }
        before != (self.reading(), self.caveat())
    }

    fn reading(&self) -> Reading {
        if self.has_placeholder {
            Reading::Text
        } else {
            self.guess.reading()
        }
    }

    pub fn ty(&self) -> Type {
        self.reading().ty()
    }

    pub fn caveat(&self) -> Option<Caveat> {
        self.guess.caveat_of_plain_text(&self.name, &self.spelling)
    }

    /// One of the values that it has observed.
    pub fn read(&self, value: &str) -> Option<Constant> {
        match self.ty() {
            Type::Text => Some(Constant::Text(value.to_owned())),
            _ => self
                .spelling
                .read(value, self.reading(), &Arena::new())
                .map(Into::into),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_typed_as_in_a_table_but_are_never_null() {
        for (values, expected) in [
            (&["3", "-7", "9000000000"][..], Type::Int),
            (&["01067", "80331"], Type::Text),
            (&["123456789012345678901234"], Type::Text),
            (&["2026-03-02"], Type::Date),
            (&["2026-03-02", "2026-03-02 10:00:00.5Z"], Type::Time),
            (&["2026-03-02", "1"], Type::Text),
            (&["2026-02-30"], Type::Text),
            (&["true", "false"], Type::Bool),
            (&["1", ""], Type::Text),
            (&["1", "NA"], Type::Text),
            (&[""], Type::Text),
        ] {
            let mut typing = KeyTyping::new("k", &Spelling::default());
            for value in values {
                typing.observe(value);
            }
            assert_eq!(typing.ty(), expected, "{values:?}");
            for value in values {
                assert_ne!(typing.read(value).unwrap(), Constant::Null);
            }
        }
    }
}
