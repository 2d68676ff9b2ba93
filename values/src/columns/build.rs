//! Makes arrays from single values.

use super::{Array, ListView, Slots, TextView, bitmap};
use crate::{Arena, Kind, Value};
use std::convert::Infallible;
use std::mem::MaybeUninit;

/// The indices of an array that repeats one value.
static ZEROES: [u32; 4096] = [0; 4096];

/// The slots for `rows` values of `kind`, and their validity.
#[inline(always)]
fn fill<'a, T: Default, E>(
    kind: Kind,
    rows: usize,
    arena: &'a Arena,
    mut value: impl FnMut(usize) -> Result<Value<'a>, E>,
    slot: impl Fn(Value<'a>) -> T,
) -> Result<(&'a [T], Option<&'a [u8]>), E> {
    let mut validity = None;
    let slots = arena.alloc_slice_try_fill_with(
        rows,
        #[inline(always)]
        |row| {
            let value = value(row)?;
            if value.kind() == kind {
                return Ok(slot(value));
            }
            assert!(
                value.is_null(),
                "a column of one kind was given a value of another"
            );
            bitmap::clear(
                validity.get_or_insert_with(|| bitmap::full(rows, arena)),
                row,
            );
            Ok(T::default())
        },
    )?;
    Ok((slots, validity.map(|bits| &*bits)))
}

/// Copies values into `arena`. One that lies where the one before it did, as a running maximum does, shares its copy.
#[inline(always)]
pub(super) fn copier<'b>(arena: &'b Arena) -> impl FnMut(Value<'_>) -> Value<'b> {
    let mut last = ([Value::NULL.word(), Value::NULL.meta()], Value::NULL);
    move |value| {
        if last.0 != [value.word(), value.meta()] {
            last = ([value.word(), value.meta()], value.copy_into(arena));
        }
        last.1
    }
}

impl<'a> Array<'a> {
    /// The array of what `value` gives for each of `rows`, or its first error.
    ///
    /// # Panics
    /// If a value is neither null nor of `kind`.
    #[inline(always)]
    pub fn try_from_fn<E>(
        kind: Kind,
        rows: usize,
        arena: &'a Arena,
        value: impl FnMut(usize) -> Result<Value<'a>, E>,
    ) -> Result<Self, E> {
        let (slots, validity) = match kind {
            Kind::Null => {
                return fill(kind, rows, arena, value, drop)
                    .map(|_| Self::nulls(kind, rows, arena));
            }
            _ if kind.is_held_as_text() => {
                let (texts, validity) = fill(kind, rows, arena, value, |text| {
                    TextView::new(text.as_str())
                })?;
                (Slots::Texts(texts), validity)
            }
            Kind::List => {
                let (lists, validity) = fill(kind, rows, arena, value, |list| {
                    ListView::new(list.as_list())
                })?;
                (Slots::Lists(lists), validity)
            }
            _ => {
                let (words, validity) = fill(kind, rows, arena, value, Value::word)?;
                (Slots::Words(words), validity)
            }
        };
        Ok(Self::new(kind, slots, validity))
    }

    /// The array of what `value` gives for each of `rows`.
    ///
    /// # Panics
    /// If a value is neither null nor of `kind`.
    #[inline(always)]
    pub fn from_fn(
        kind: Kind,
        rows: usize,
        arena: &'a Arena,
        mut value: impl FnMut(usize) -> Value<'a>,
    ) -> Self {
        let Ok(array) = Self::try_from_fn::<Infallible>(
            kind,
            rows,
            arena,
            #[inline(always)]
            |row| Ok(value(row)),
        );
        array
    }

    /// The array of `values`.
    ///
    /// # Panics
    /// If one is neither null nor of `kind`.
    pub fn from_values(kind: Kind, values: &[Value<'a>], arena: &'a Arena) -> Self {
        if kind == Kind::Text {
            // Without a branch for each value, this loop becomes vector instructions.
            let (views, mut others) = (
                arena.alloc_slice_fill_with(values.len(), |_| MaybeUninit::uninit()),
                0,
            );
            for (view, value) in views.iter_mut().zip(values) {
                others |= value.meta() ^ u64::from(Kind::Text.code());
                // SAFETY: the views are dropped unread unless all values are text.
                view.write(unsafe { TextView::of_value(*value) });
            }
            if others as u8 == 0 {
                // SAFETY: the loop has written each.
                return Self::new(kind, Slots::Texts(unsafe { views.assume_init_ref() }), None);
            }
        }
        Self::from_fn(kind, values.len(), arena, |row| values[row])
    }

    /// So many nulls.
    pub fn nulls(kind: Kind, rows: usize, arena: &'a Arena) -> Self {
        let slots = match kind {
            _ if kind.is_held_as_text() => Slots::Texts(arena.alloc_slice_fill_default(rows)),
            Kind::List => Slots::Lists(arena.alloc_slice_fill_default(rows)),
            _ => Slots::Words(arena.alloc_slice_fill_default(rows)),
        };
        Self::new(
            kind,
            slots,
            Some(arena.alloc_slice_fill_copy(rows.div_ceil(8), 0)),
        )
    }

    /// `value` in each of `rows`, from one slot.
    pub fn repeat(value: Value<'a>, rows: usize, arena: &'a Arena) -> Self {
        let indices = ZEROES
            .get(..rows)
            .unwrap_or_else(|| arena.alloc_slice_fill_copy(rows, 0));
        // SAFETY: the array has a row 0.
        unsafe { Self::from_values(value.kind(), &[value], arena).take_unchecked(indices, arena) }
    }

    /// Whether all its rows share one slot, which is not null.
    pub fn is_repeated(&self) -> bool {
        self.slots().count() == 1 && !self.is_empty() && !self.get(0).is_null()
    }

    /// The same rows, [flat](Self::flatten) and of `kind`. An array of [`Kind::Null`] becomes one of any kind.
    ///
    /// # Panics
    /// If it is of another kind.
    #[inline]
    pub fn flatten_as(&self, kind: Kind, arena: &'a Arena) -> Self {
        match self.kind() {
            Kind::Null => Self::nulls(kind, self.len(), arena),
            own if own == kind => self.flatten(arena),
            own => panic!("a column of {own:?} stands where one of {kind:?} belongs"),
        }
    }

    /// A flat copy that borrows only from `arena`.
    pub fn copy_into<'b>(&self, arena: &'b Arena) -> Array<'b> {
        if !self.kind().borrows() {
            let flat = self.flatten(arena);
            let words = Slots::Words(arena.alloc_slice_copy(flat.words()));
            let validity = flat.validity().map(|bits| &bits[..flat.len().div_ceil(8)]);
            let validity = validity.map(|bits| &*arena.alloc_slice_copy(bits));
            return Array::new(self.kind(), words, validity);
        }
        let mut copy = copier(arena);
        Array::from_fn(self.kind(), self.len(), arena, |row| copy(self.get(row)))
    }
}
