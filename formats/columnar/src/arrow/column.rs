//! One field of a scan in a slice of a record batch.

use crate::arrays::{Integers, RowIndices, Shape, TypedArray, words};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use mrql_input::Scan;
use mrql_schema::Field;
use mrql_values::{Arena, Array, Batch, DictionaryId, OwnedArray, bitmap};

#[derive(Default)]
pub(super) struct ColumnReader {
    /// Absent if the file lacks the column.
    slice: Option<(ArrayRef, Shape)>,
    /// It outlives the slice, since the next often has the same.
    dictionary: Option<Dictionary>,
}

/// The values of a dictionary, converted once for all the rows that use them.
struct Dictionary {
    id: DictionaryId,
    stored: ArrayRef,
    /// With a null after them.
    values: OwnedArray,
}

impl ColumnReader {
    pub fn close(&mut self) {
        self.slice = None;
    }

    /// Starts on `slice`, which is cut from an array of `all_rows`.
    pub fn open(
        &mut self,
        slice: ArrayRef,
        all_rows: usize,
        shape: Shape,
        field: &Field,
        scan: &Scan,
    ) {
        let stored = slice
            .as_any_dictionary_opt()
            .map(|it| it.values())
            .filter(|_| scan.level.is_some());
        self.dictionary = stored.and_then(|stored| match self.dictionary.take() {
            Some(previous) if previous.stored.to_data().ptr_eq(&stored.to_data()) => Some(previous),
            _ if stored.len() > all_rows.max(Batch::ROWS) => None,
            _ => Dictionary::new(stored, &shape, field, scan),
        });
        self.slice = Some((slice, shape));
    }

    /// Some rows of the slice; `None` if the file lacks the column.
    pub fn column<'a>(
        &'a self,
        rows: RowIndices<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Option<Array<'a>>, String> {
        let Some((array, shape)) = &self.slice else {
            return Ok(None);
        };
        match self
            .dictionary
            .as_ref()
            .and_then(|dictionary| dictionary.column(array, rows, arena))
        {
            Some(column) => Ok(Some(column)),
            None => TypedArray {
                array,
                shape,
                is_ascii: false,
            }
            .column(rows, field, scan, arena)
            .map(Some)
            .map_err(|misfit| misfit.message(&field.ty, &scan.options.spelling.zone)),
        }
    }
}

impl Dictionary {
    /// `None` if a value does not fit the field, which is an error only if a row has it.
    fn new(stored: &ArrayRef, shape: &Shape, field: &Field, scan: &Scan) -> Option<Self> {
        let kind = field.ty.kind();
        let mut arena = Arena::new();
        let mut values = OwnedArray::with_capacity(kind, stored.len() + 1);
        for start in (0..stored.len()).step_by(Batch::ROWS) {
            let rows = RowIndices::Range {
                start,
                count: Batch::ROWS.min(stored.len() - start),
            };
            let typed = TypedArray {
                array: stored,
                shape,
                is_ascii: false,
            };
            values.append(&typed.column(rows, field, scan, &arena).ok()?, &arena);
            arena.reset();
        }
        values.append(&Array::nulls(kind, 1, &arena), &arena);
        Some(Self {
            id: DictionaryId::unique(),
            stored: stored.clone(),
            values,
        })
    }

    fn column<'a>(
        &'a self,
        array: &'a ArrayRef,
        rows: RowIndices<'_>,
        arena: &'a Arena,
    ) -> Option<Array<'a>> {
        let keys = array.as_any_dictionary().keys();
        let null = u32::try_from(self.stored.len()).ok()?;
        let stored = words(Integers::of(keys)?, rows, arena)?;
        let validity = rows.validity(keys.nulls(), arena);
        let key = |at| {
            if validity.is_none_or(|bits| bitmap::get(bits, at)) {
                stored[at] as u32
            } else {
                null
            }
        };
        Some(
            self.values
                .as_array()
                .as_dictionary(self.id, arena.alloc_slice_fill_with(rows.count(), key)),
        )
    }
}
