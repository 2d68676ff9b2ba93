//! The values of a dictionary page, converted once for all the batches that use them.

use super::keys::NULL_KEY;
use super::shape::INT96_BYTES;
use crate::arrays::{Convert, LeafType, RowIndices, as_text};
use arrow_array::{
    ArrayRef, FixedSizeBinaryArray, Float32Array, Float64Array, Int32Array, Int64Array,
};
use arrow_buffer::Buffer;
use bytes::Bytes;
use jiff::tz::TimeZone;
use mrql_values::{Arena, Array, DictionaryId, Kind, Level, Slots, TextView, Value};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use std::sync::Arc;

/// A longer dictionary of numbers is not passed on as one, since work on each of its values would save little.
const MOST_SHARED_NUMBERS: usize = 1 << 12;

pub(super) struct Dictionary {
    id: DictionaryId,
    /// The stored values, and from the first null row on a null after them. They borrow from the last three fields.
    values: Array<'static>,
    length: usize,
    meaning: LeafType,
    physical: Physical,
    page: Bytes,
    _numbers: Option<ArrayRef>,
    arena: Arena,
}

/// A dictionary page, and what is needed to convert it.
pub(super) struct DictionaryPage<'c> {
    pub bytes: Bytes,
    pub length: usize,
    pub column: &'c ColumnDescriptor,
    pub meaning: LeafType,
    pub kind: Kind,
    pub zone: &'c TimeZone,
    pub level: Level,
}

/// # Safety
/// What `values` borrows must neither move nor change for as long as the result is used.
unsafe fn detach(values: Array<'_>) -> Array<'static> {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute::<Array<'_>, Array<'static>>(values) }
}

impl Dictionary {
    /// The dictionary of `page`: `previous` if that had the same values. `None` leaves the column to the Arrow reader.
    pub fn of(page: DictionaryPage<'_>, previous: Option<Self>) -> Option<Self> {
        let DictionaryPage {
            bytes,
            length,
            column,
            meaning,
            kind,
            zone,
            level,
        } = page;
        let physical = column.physical_type();
        let arena = Arena::new();
        let is_same = |old: &Self| {
            (old.length, old.meaning, old.physical, &old.page)
                == (length, meaning, physical, &bytes)
        };
        if let Some(previous) = previous.filter(is_same) {
            return Some(previous);
        }
        let numbers = fixed_width(&bytes, length, column);
        let values = match (&numbers, meaning, kind, physical) {
            (Some(array), ..) => {
                let rows = RowIndices::Range {
                    start: 0,
                    count: length,
                };
                level.run(Convert {
                    array,
                    rows,
                    meaning,
                    kind,
                    zone,
                    is_ascii: false,
                    arena: &arena,
                })?
            }
            (None, LeafType::Text, Kind::Text, Physical::BYTE_ARRAY) => {
                texts(&bytes, length, &arena)?
            }
            _ => return None,
        };
        // SAFETY: the page, the numbers and the arena keep their bytes on the heap, unchanged until they are dropped with
        // the values. Those are lent for no longer than the dictionary lives.
        let values = unsafe { detach(values) };
        Some(Self {
            id: DictionaryId::unique(),
            values,
            length,
            meaning,
            physical,
            page: bytes,
            _numbers: numbers,
            arena,
        })
    }

    /// The key of a null.
    pub fn null_key(&mut self) -> u32 {
        if self.values.len() == self.length {
            let value = |at| {
                if at < self.length {
                    self.values.get(at)
                } else {
                    Value::NULL
                }
            };
            // SAFETY: as in `of`.
            self.values = unsafe {
                detach(Array::from_fn(
                    self.values.kind(),
                    self.length + 1,
                    &self.arena,
                    value,
                ))
            };
            self.id = DictionaryId::unique();
        }
        self.length as u32
    }

    /// The value at `key`, which may be [`NULL_KEY`].
    #[inline(always)]
    pub fn value(&self, key: u32) -> Value<'_> {
        match key {
            NULL_KEY => Value::NULL,
            _ => self.values.get(key as usize),
        }
    }

    /// The values at `keys`.
    pub fn column<'a>(&'a self, keys: &'a [u32], arena: &'a Arena) -> Array<'a> {
        match self.values.kind() == Kind::Text || self.length <= MOST_SHARED_NUMBERS {
            true => self.values.as_dictionary(self.id, keys),
            false => self.values.take(keys, arena),
        }
    }
}

/// Values of a fixed width, which lie in the page as they do in an Arrow array.
fn fixed_width(page: &Bytes, length: usize, column: &ColumnDescriptor) -> Option<ArrayRef> {
    let buffer = |width: usize| {
        let bytes = page
            .get(..length.checked_mul(width)?)
            .filter(|_| width > 0)?;
        let is_aligned = bytes.as_ptr().cast::<u64>().is_aligned();
        Some(if is_aligned {
            Buffer::from(page.slice_ref(bytes))
        } else {
            Buffer::from_slice_ref(bytes)
        })
    };
    let binary =
        |width: i32| FixedSizeBinaryArray::try_new(width, buffer(width as usize)?, None).ok();
    Some(match column.physical_type() {
        _ if length == 0 || cfg!(target_endian = "big") => return None,
        Physical::INT32 => Arc::new(Int32Array::new(buffer(4)?.into(), None)),
        Physical::INT64 => Arc::new(Int64Array::new(buffer(8)?.into(), None)),
        Physical::FLOAT => Arc::new(Float32Array::new(buffer(4)?.into(), None)),
        Physical::DOUBLE => Arc::new(Float64Array::new(buffer(8)?.into(), None)),
        Physical::INT96 => Arc::new(binary(INT96_BYTES)?),
        Physical::FIXED_LEN_BYTE_ARRAY => Arc::new(binary(column.type_length())?),
        _ => return None,
    })
}

/// Texts that each follow their length, which is 32 bits.
fn texts<'a>(mut page: &'a [u8], length: usize, arena: &'a Arena) -> Option<Array<'a>> {
    if length > page.len() / 4 {
        return None;
    }
    let is_ascii = page.is_ascii();
    let mut next = || {
        let length = u32::from_le_bytes(page.split_off(..4)?.try_into().ok()?);
        let bytes = page.split_off(..length as usize)?;
        Some(TextView::new(
            if is_ascii || mrql_values::simd::is_ascii(bytes) {
                // SAFETY: ASCII is UTF-8.
                unsafe { str::from_utf8_unchecked(bytes) }
            } else {
                as_text(bytes, arena)
            },
        ))
    };
    let texts = arena
        .alloc_slice_try_fill_with(length, |_| next().ok_or(()))
        .ok()?;
    Some(Array::new(Kind::Text, Slots::Texts(texts), None))
}
