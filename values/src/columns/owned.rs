//! A column that outlives the batches that it was gathered from.

use super::build::copier;
use super::{Array, ListView, Slots, TextView, bitmap};
use crate::{Arena, Kind, Value};

/// An array that owns its values, and can grow.
pub struct OwnedArray {
    kind: Kind,
    /// Only the vector that suits `kind` is used. Views point into `arena`, and are lent for no longer than it lives.
    words: Vec<u64>,
    texts: Vec<TextView<'static>>,
    lists: Vec<ListView<'static>>,
    /// Empty until there is a null.
    validity: Vec<u8>,
    arena: Arena,
}

// SAFETY: only methods that take `&mut self` allocate in the arena.
unsafe impl Sync for OwnedArray {}

impl OwnedArray {
    /// No values yet, and room for `rows`.
    pub fn with_capacity(kind: Kind, rows: usize) -> Self {
        let mut array = Self {
            kind,
            words: Vec::new(),
            texts: Vec::new(),
            lists: Vec::new(),
            validity: Vec::new(),
            arena: Arena::new(),
        };
        match kind {
            _ if kind.is_held_as_text() => array.texts.reserve_exact(rows),
            Kind::List => array.lists.reserve_exact(rows),
            _ => array.words.reserve_exact(rows),
        }
        array
    }

    fn len(&self) -> usize {
        self.words.len() + self.texts.len() + self.lists.len()
    }

    /// Appends copies of the rows of `array`, which is of its kind or all null. `scratch` holds nothing afterwards.
    pub fn append<'a>(&mut self, array: &Array<'a>, scratch: &'a Arena) {
        let (array, start) = (array.flatten_as(self.kind, scratch), self.len());
        // SAFETY: the arena is never reset and its chunks never move, and `as_array` shortens the lifetime again.
        let arena: &'static Arena = unsafe { &*std::ptr::from_ref(&self.arena) };
        let mut copy = copier(arena);
        match array.slots() {
            Slots::Words(words) => self.words.extend_from_slice(words),
            Slots::Texts(texts) => {
                let copies = texts
                    .iter()
                    .map(|text| copy(Value::held_as_text(self.kind, text.as_str())));
                self.texts
                    .extend(copies.map(|text| TextView::new(text.as_str())));
            }
            Slots::Lists(lists) => {
                let copies = lists.iter().map(|list| copy(Value::list(list.as_slice())));
                self.lists
                    .extend(copies.map(|list| ListView::new(list.as_list())));
            }
        }
        if array.validity().is_some() || !self.validity.is_empty() {
            self.validity.resize(self.len().div_ceil(8), u8::MAX);
            let nulls = (0..array.len()).filter(|row| array.is_null(*row));
            nulls.for_each(|row| bitmap::clear(&mut self.validity, start + row));
        }
    }

    /// About its size in memory.
    pub fn bytes(&self) -> usize {
        let views = self.texts.len() + self.lists.len();
        size_of_val(&self.words[..]) + views * size_of::<TextView>() + self.arena.allocated_bytes()
    }

    /// Its rows.
    #[inline]
    pub fn as_array(&self) -> Array<'_> {
        let slots = match self.kind {
            kind if kind.is_held_as_text() => Slots::Texts(&self.texts),
            Kind::List => Slots::Lists(&self.lists),
            _ => Slots::Words(&self.words),
        };
        Array::new(
            self.kind,
            slots,
            (!self.validity.is_empty()).then_some(&self.validity),
        )
    }
}
