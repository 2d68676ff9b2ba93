//! The constants of an `in` list, as a hash set.

use crate::{Arena, Constant, Kind, Value};
use foldhash::HashSet;

/// A set of numbers or of texts.
#[derive(Default)]
pub struct ConstantSet {
    words: HashSet<u64>,
    texts: HashSet<Box<str>>,
    /// Whether null is among the items.
    pub has_null: bool,
}

impl ConstantSet {
    /// The set of `items`, unless one is a list or json.
    pub fn new<'i>(items: impl IntoIterator<Item = &'i Constant>) -> Option<Self> {
        let (mut set, arena) = (Self::default(), Arena::new());
        for value in items.into_iter().map(|item| item.value(&arena)) {
            match value.kind() {
                Kind::Null => set.has_null = true,
                Kind::Json | Kind::List => return None,
                kind if kind.borrows() => _ = set.texts.insert(value.as_str().into()),
                _ => _ = set.words.insert(value.word()),
            }
        }
        Some(set)
    }

    /// Whether it has `value`, which is of its items' kind. It never has null.
    #[inline]
    pub fn contains(&self, value: &Value<'_>) -> bool {
        match value.kind() {
            Kind::Null => false,
            kind if kind.borrows() => self.texts.contains(value.as_str()),
            _ => self.words.contains(&value.word()),
        }
    }
}
