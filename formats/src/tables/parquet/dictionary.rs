//! A dictionary of text, converted once for all the batches that use it.

use super::convert::Rows;
use super::meaning::as_text;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array as _, ArrayRef, DictionaryArray};
use mrql_values::columns::{Array, DictionaryId, OwnedArray};
use mrql_values::{Arena, Kind, Value};
use std::sync::Arc;

pub(super) struct Dictionary {
    id: DictionaryId,
    stored: ArrayRef,
    /// The stored values, and from the first null row on a null after them.
    values: OwnedArray,
    has_null: bool,
}

impl Dictionary {
    /// The dictionary for `array`: `previous` if that has the same values, as it may have even in another row group.
    pub fn of(array: &DictionaryArray<UInt32Type>, previous: Option<Self>) -> Self {
        let stored = array.values();
        let is_same =
            |old: &Self| Arc::ptr_eq(&old.stored, stored) || old.stored.as_binary::<i32>() == stored.as_binary::<i32>();
        let mut dictionary = match previous.filter(is_same) {
            Some(previous) => Self { stored: stored.clone(), ..previous },
            None => {
                let (bytes, arena) = (stored.as_binary::<i32>(), Arena::new());
                let texts =
                    Array::from_fn(Kind::Text, bytes.len(), &arena, |at| Value::text(as_text(bytes.value(at), &arena)));
                let mut values = OwnedArray::with_capacity(Kind::Text, bytes.len() + 1);
                values.append(&texts, &arena);
                Self { id: DictionaryId::unique(), stored: stored.clone(), values, has_null: false }
            }
        };
        if array.null_count() > 0 && !dictionary.has_null {
            let arena = Arena::new();
            dictionary.values.append(&Array::nulls(Kind::Text, 1, &arena), &arena);
            (dictionary.id, dictionary.has_null) = (DictionaryId::unique(), true);
        }
        dictionary
    }

    /// Some rows of the array that it was last made for.
    pub fn column<'a>(&'a self, array: &'a DictionaryArray<UInt32Type>, rows: Rows<'_>, arena: &'a Arena) -> Array<'a> {
        let mut keys = rows.of(array.keys().values(), arena);
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            let null = self.stored.len() as u32;
            keys = arena
                .alloc_slice_fill_with(keys.len(), |at| if nulls.is_valid(rows.get(at)) { keys[at] } else { null });
        }
        self.values.as_array().as_dictionary(self.id, keys)
    }
}
