//! One column of a batch.

use super::{ListView, TextView, bitmap};
use crate::{Arena, Kind, Value, simd};
use std::fmt;
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// The values of an [`Array`], with no tags. What a null slot holds has no meaning.
#[derive(Clone, Copy)]
pub enum Slots<'a> {
    /// Each value's [`Value::word`]: a bool, an int, a float, a narrow decimal, a date, a time or a duration.
    Words(&'a [u64]),
    /// Values that [are held as text](Kind::is_held_as_text).
    Texts(&'a [TextView<'a>]),
    /// Lists.
    Lists(&'a [ListView<'a>]),
}

/// Names the slots of a dictionary: arrays with one id have the same slots, so work on a slot is done once for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DictionaryId(NonZeroU64);

impl DictionaryId {
    /// An id unlike any before.
    pub fn unique() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(MADE.fetch_add(1, Ordering::Relaxed)))
    }
}

/// Values of one kind: slots, a validity bitmap for them if any is null, and perhaps the slot of each row.
///
/// Those indices are a dictionary's keys, a filter's selection or a join's matches. So none of the three copies values.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    kind: Kind,
    /// They suit `kind`.
    slots: Slots<'a>,
    /// It has a bit for each slot.
    validity: Option<&'a [u8]>,
    /// Each is less than the number of slots.
    indices: Option<&'a [u32]>,
    dictionary: Option<DictionaryId>,
}

impl Slots<'_> {
    /// How many there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        match self {
            Self::Words(words) => words.len(),
            Self::Texts(texts) => texts.len(),
            Self::Lists(lists) => lists.len(),
        }
    }
}

/// Panics unless all `indices` are less than `length`.
#[inline]
pub(super) fn check_indices(indices: &[u32], length: usize) {
    let length = u32::try_from(length).unwrap_or(u32::MAX);
    assert!(simd::are_below(indices, length), "an index is out of range");
}

/// The `items` at `indices`.
///
/// # Safety
/// Each index is less than the length of `items`.
#[inline]
unsafe fn gather<'a, T: Copy>(items: &[T], indices: &[u32], arena: &'a Arena) -> &'a [T] {
    let gathered = arena.alloc_slice_fill_with(indices.len(), |_| MaybeUninit::uninit());
    // SAFETY: the caller's promise.
    let item = |index: u32| MaybeUninit::new(unsafe { *items.get_unchecked(index as usize) });
    // Several loads come before their stores, so that none waits to learn whether it reads what was just stored.
    let (groups, rest) = gathered.as_chunks_mut::<8>();
    let (index_groups, other_indices) = indices.as_chunks::<8>();
    for (group, indices) in groups.iter_mut().zip(index_groups) {
        *group = indices.map(item);
    }
    for (slot, index) in rest.iter_mut().zip(other_indices) {
        *slot = item(*index);
    }
    // SAFETY: the loops have written each.
    unsafe { gathered.assume_init_ref() }
}

impl<'a> Array<'a> {
    /// An array with a row for each slot. No float may be NaN or `-0.0`, and bools 0 or 1.
    ///
    /// # Panics
    /// If the slots do not suit `kind`, or the bitmap is too short.
    #[inline]
    pub fn new(kind: Kind, slots: Slots<'a>, validity: Option<&'a [u8]>) -> Self {
        let suits = match kind {
            _ if kind.is_held_as_text() => matches!(slots, Slots::Texts(_)),
            Kind::List => matches!(slots, Slots::Lists(_)),
            _ => matches!(slots, Slots::Words(_)),
        };
        assert!(suits, "these slots cannot hold {kind:?}");
        assert!(
            validity.is_none_or(|bits| bits.len() * 8 >= slots.count()),
            "the bitmap is too short"
        );
        Self {
            kind,
            slots,
            validity,
            indices: None,
            dictionary: None,
        }
    }

    /// An array of ints, none of which is null.
    #[inline]
    pub fn of_ints(words: &'a [u64]) -> Self {
        Self::new(Kind::Int, Slots::Words(words), None)
    }

    /// The array whose rows are the values of this one at `keys`. Only arrays of the same values may share `id`.
    ///
    /// # Panics
    /// If a key is out of range, or this array has indices itself.
    #[inline]
    pub fn as_dictionary(&self, id: DictionaryId, keys: &'a [u32]) -> Self {
        assert!(
            self.indices.is_none(),
            "a dictionary has no indices of its own"
        );
        check_indices(keys, self.len());
        Self {
            indices: Some(keys),
            dictionary: Some(id),
            ..*self
        }
    }

    /// The kind of its values that are not null.
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How many rows it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.indices.map_or(self.slots.count(), <[u32]>::len)
    }

    /// Whether it has no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its slots. They are its rows only if it has no [`indices`](Self::indices).
    #[inline(always)]
    pub fn slots(&self) -> Slots<'a> {
        self.slots
    }

    /// The bitmap of the slots that are not null; `None` if no slot is null.
    #[inline(always)]
    pub fn validity(&self) -> Option<&'a [u8]> {
        self.validity
    }

    /// If it is dictionary-encoded: the dictionary's id and values, and each row's key.
    #[inline]
    pub fn dictionary(&self) -> Option<(DictionaryId, Self, &'a [u32])> {
        Some((
            self.dictionary?,
            Self {
                indices: None,
                dictionary: None,
                ..*self
            },
            self.indices?,
        ))
    }

    /// The word of each row.
    ///
    /// # Panics
    /// Unless it is [flat](Self::flatten), and of a kind that is one word.
    #[inline]
    pub fn words(&self) -> &'a [u64] {
        match (self.slots, self.indices) {
            (Slots::Words(words), None) => words,
            _ => panic!("the array is not a flat one of words"),
        }
    }

    /// The text of each row.
    ///
    /// # Panics
    /// Unless it is [flat](Self::flatten), and of text or JSON.
    #[inline]
    pub fn texts(&self) -> &'a [TextView<'a>] {
        match (self.slots, self.indices) {
            (Slots::Texts(texts), None) => texts,
            _ => panic!("the array is not a flat one of text"),
        }
    }

    #[inline(always)]
    fn slot(&self, row: usize) -> usize {
        self.indices.map_or(row, |indices| indices[row] as usize)
    }

    /// Whether the value of `row` is null.
    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.validity
            .is_some_and(|bits| !bitmap::get(bits, self.slot(row)))
    }

    /// The value of `row`.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'a> {
        let slot = self.slot(row);
        if self.validity.is_some_and(|bits| !bitmap::get(bits, slot)) {
            return Value::NULL;
        }
        // SAFETY: `new` has checked that the slots suit the kind.
        unsafe {
            match self.slots {
                Slots::Words(words) => Value::from_parts(self.kind, words[slot], 0),
                Slots::Texts(texts) => {
                    let text = texts[slot].as_str();
                    Value::from_parts(
                        self.kind,
                        text.as_ptr().expose_provenance() as u64,
                        text.len(),
                    )
                }
                Slots::Lists(lists) => Value::list(lists[slot].as_slice()),
            }
        }
    }

    /// The value of each row.
    #[inline(always)]
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Value<'a>> + DoubleEndedIterator + Clone + use<'a> {
        let array = *self;
        (0..self.len()).map(
            #[inline(always)]
            move |row| array.get(row),
        )
    }

    /// The same rows with no indices, for a loop over plain values.
    #[inline]
    pub fn flatten(&self, arena: &'a Arena) -> Self {
        self.indices
            .map_or(*self, |indices| self.gather(indices, arena))
    }

    fn gather(&self, indices: &[u32], arena: &'a Arena) -> Self {
        // SAFETY: they are this array's own indices, which are in range.
        let slots = unsafe {
            match self.slots {
                Slots::Words(words) => Slots::Words(gather(words, indices, arena)),
                Slots::Texts(texts) => Slots::Texts(gather(texts, indices, arena)),
                Slots::Lists(lists) => Slots::Lists(gather(lists, indices, arena)),
            }
        };
        let gather_bits = |bits| {
            bitmap::from_fn(indices.len(), arena, |row| {
                bitmap::get(bits, indices[row] as usize)
            })
        };
        Self::new(self.kind, slots, self.validity.and_then(gather_bits))
    }

    /// Some rows, which may repeat. No value is copied.
    ///
    /// # Panics
    /// If one is out of range.
    #[inline]
    pub fn take(&self, rows: &'a [u32], arena: &'a Arena) -> Self {
        check_indices(rows, self.len());
        // SAFETY: they have just been checked.
        unsafe { self.take_unchecked(rows, arena) }
    }

    /// # Safety
    /// Each of `rows` is less than [`len`](Self::len).
    #[inline]
    pub(super) unsafe fn take_unchecked(&self, rows: &'a [u32], arena: &'a Arena) -> Self {
        Self {
            indices: Some(
                self.indices
                    // SAFETY: the caller's promise.
                    .map_or(rows, |own| unsafe { gather(own, rows, arena) }),
            ),
            ..*self
        }
    }

    /// A stretch of its rows.
    pub fn slice(&self, rows: Range<usize>, arena: &'a Arena) -> Self {
        if let Some(indices) = self.indices {
            return Self {
                indices: Some(&indices[rows]),
                ..*self
            };
        }
        let slots = match self.slots {
            Slots::Words(words) => Slots::Words(&words[rows.clone()]),
            Slots::Texts(texts) => Slots::Texts(&texts[rows.clone()]),
            Slots::Lists(lists) => Slots::Lists(&lists[rows.clone()]),
        };
        let validity = self.validity.and_then(|bits| match rows.start % 8 {
            0 => Some(&bits[rows.start / 8..]),
            _ => bitmap::from_fn(rows.len(), arena, |row| bitmap::get(bits, rows.start + row)),
        });
        Self::new(self.kind, slots, validity)
    }
}

impl PartialEq for Array<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
