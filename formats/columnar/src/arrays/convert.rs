//! Makes columns from the Arrow arrays of the common types, in loops that the compiler can vectorise.
//!
//! Where a type or a value needs more care, the answer is `None`, and `values` takes the rows one by one.

use super::decimal;
use super::integers::Integers;
use super::leaf_type::{LeafType, as_text, int96};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float32Type, Float64Type};
use arrow_array::{Array as ArrowArray, GenericStringArray, OffsetSizeTrait};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use jiff::tz::{Offset, TimeZone};
use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::simd::{self, Vector, VectorLoop};
use mrql_values::{Arena, Array, Decimal, Kind, Slots, TextView, Value, bitmap};

/// Some rows of an array, in ascending order.
#[derive(Clone, Copy)]
pub(crate) enum RowIndices<'r> {
    Range { start: usize, count: usize },
    Picked(&'r [u32]),
}

impl RowIndices<'_> {
    pub fn count(self) -> usize {
        match self {
            Self::Range { count, .. } => count,
            Self::Picked(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> usize {
        match self {
            Self::Range { start, .. } => start + at,
            Self::Picked(rows) => rows[at] as usize,
        }
    }

    /// Of lists that start at these offsets, the elements from those of the first row to those of the last.
    pub fn elements(self, offset: impl Fn(usize) -> usize) -> std::ops::Range<usize> {
        let last = self.count().checked_sub(1);
        last.map_or(0..0, |last| offset(self.get(0))..offset(self.get(last) + 1))
    }

    /// The items in these rows; a range of them is not copied.
    #[inline(always)]
    pub fn of<'a, T: Copy>(self, items: &'a [T], arena: &'a Arena) -> &'a [T] {
        match self {
            Self::Range { start, count } => &items[start..start + count],
            Self::Picked(_) => self.map(items, arena, |item| item),
        }
    }

    #[inline(always)]
    fn map<'a, T: Copy, U>(
        self,
        items: &[T],
        arena: &'a Arena,
        convert: impl Fn(T) -> U,
    ) -> &'a [U] {
        match self {
            Self::Range { start, count } => map(&items[start..start + count], arena, convert),
            Self::Picked(rows) => map(rows, arena, |row| convert(items[row as usize])),
        }
    }

    #[inline(always)]
    pub fn validity<'a>(self, nulls: Option<&'a NullBuffer>, arena: &'a Arena) -> Option<&'a [u8]> {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0)?;
        match self {
            Self::Range { start, count } if (nulls.offset() + start).is_multiple_of(8) => {
                Some(&nulls.validity()[(nulls.offset() + start) / 8..][..count.div_ceil(8)])
            }
            _ => bitmap::from_fn(self.count(), arena, |at| nulls.is_valid(self.get(at))),
        }
    }
}

/// Unlike the arena's own methods, this is always inlined, and so compiled for the vector instructions of its caller.
#[inline(always)]
fn map<'a, T: Copy, U>(items: &[T], arena: &'a Arena, convert: impl Fn(T) -> U) -> &'a [U] {
    let start = arena
        .alloc_layout(std::alloc::Layout::array::<U>(items.len()).expect("a batch is small"))
        .cast::<U>();
    for (at, item) in items.iter().enumerate() {
        // SAFETY: there is room for a `U` for each item.
        unsafe { start.add(at).write(convert(*item)) };
    }
    // SAFETY: all have been written, and the arena keeps them for `'a`.
    unsafe { std::slice::from_raw_parts(start.as_ptr(), items.len()) }
}

/// Checks the pages behind a column's views, each once. That is far quicker than checking short texts one by one.
#[derive(Default)]
pub(crate) struct AsciiCheck(Option<(Buffer, bool)>);

impl AsciiCheck {
    /// Whether `array` has one leaf, and that is of views into ASCII.
    pub fn is_ascii(&mut self, array: &dyn ArrowArray) -> bool {
        if let Some([field]) = array.as_struct_opt().map(|structs| structs.columns()) {
            return self.is_ascii(field);
        }
        if let Some(lists) = array.as_list_opt::<i32>() {
            return self.is_ascii(lists.values());
        }
        array.as_binary_view_opt().is_some_and(|views| {
            views.data_buffers().iter().all(|page| match &self.0 {
                Some((latest, is_ascii)) if latest.ptr_eq(page) => *is_ascii,
                _ => self.0.insert((page.clone(), page.is_ascii())).1,
            })
        })
    }
}

/// The conversion of some rows of a column that has no parts.
pub(crate) struct Convert<'a, 'c> {
    pub array: &'a dyn ArrowArray,
    pub rows: RowIndices<'c>,
    pub meaning: LeafType,
    /// The kind of the column in the source, which may be wider than in this file.
    pub kind: Kind,
    /// Whether the buffers that its views point into are known to be all ASCII. Only [`AsciiCheck`] may say so.
    pub is_ascii: bool,
    pub zone: &'c TimeZone,
    pub arena: &'a Arena,
}

impl<'a> VectorLoop for Convert<'a, '_> {
    type Output = Option<Array<'a>>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Option<Array<'a>> {
        let Self {
            array,
            rows,
            arena,
            kind,
            ..
        } = self;
        let mut validity = rows.validity(array.nulls(), arena);
        let words = match (self.meaning, kind, array.data_type()) {
            (LeafType::Text, Kind::Text, _) => {
                return Some(Array::new(kind, Slots::Texts(self.texts()?), validity));
            }
            (LeafType::Bool, Kind::Bool, DataType::Boolean) => {
                let bits = array.as_boolean().values();
                arena.alloc_slice_fill_with(rows.count(), |at| u64::from(bits.value(rows.get(at))))
            }
            (LeafType::Float, Kind::Float, DataType::Float64) => {
                let words = rows.of(
                    array
                        .as_primitive::<Float64Type>()
                        .values()
                        .inner()
                        .typed_data(),
                    arena,
                );
                without_nan(words, &mut validity, arena)
            }
            (LeafType::Float, Kind::Float, DataType::Float32) => {
                let words = rows.map(array.as_primitive::<Float32Type>().values(), arena, |x| {
                    crate::float32::widen(x).to_bits()
                });
                without_nan(words, &mut validity, arena)
            }
            (LeafType::Int | LeafType::Decimal { scale: 0, .. }, Kind::Int, _) => {
                self.integers()?
            }
            (LeafType::Date, Kind::Date, _) => self.finite_integers(LeafType::Date)?,
            (LeafType::Unsigned(32), Kind::Int, _) => {
                map(self.integers()?, arena, |word| u64::from(word as u32))
            }
            (LeafType::Unsigned(64), Kind::Int, _) => {
                Some(self.integers()?).filter(|words| or(words, 0) >> 63 == 0)?
            }
            (LeafType::Int, Kind::Float, _) => scaled(self.integers()?, 0, arena)?,
            (
                LeafType::Decimal {
                    scale: scale @ 0..=15,
                    ..
                },
                Kind::Float,
                _,
            ) => scaled(self.integers()?, scale, arena)?,
            (LeafType::Int | LeafType::Decimal { .. }, _, _) if kind.places().is_some() => {
                return self.decimals(validity);
            }
            (LeafType::Unsigned(64), _, _) if kind.places().is_some() => {
                let words = self.integers()?;
                return self.each(validity, |at| {
                    Decimal::new(words[at].into(), 0).value(kind, arena)
                });
            }
            (LeafType::Int96, _, DataType::FixedSizeBinary(12)) => {
                let times = array.as_fixed_size_binary().value_data().as_chunks().0;
                return self.each(validity, |at| int96(times[rows.get(at)])?.in_unit_of(kind));
            }
            (LeafType::LocalTime(_), _, _)
                if self.zone.is_unknown()
                    || !self.zone.to_fixed_offset().is_ok_and(Offset::is_zero) =>
            {
                return None;
            }
            (
                LeafType::Instant(nanos) | LeafType::LocalTime(nanos),
                Kind::Time | Kind::NanoTime,
                _,
            )
            | (LeafType::Duration(nanos), Kind::Duration | Kind::NanoDuration, _) => {
                in_unit(self.finite_integers(self.meaning)?, nanos, kind, arena)?
            }
            _ => return None,
        };
        Some(Array::new(kind, Slots::Words(words), validity))
    }
}

impl<'a> Convert<'a, '_> {
    /// The stored integers as words, if all fit one.
    // Without optimisation, each inlined copy takes stack of its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn integers(&self) -> Option<&'a [u64]> {
        let Self {
            array, rows, arena, ..
        } = *self;
        if let DataType::FixedSizeBinary(width) = array.data_type() {
            let bytes = array.as_fixed_size_binary().value_data();
            macro_rules! by_width {
                ($($width:literal)*) => {
                    match width {
                        $($width => big_endian::<$width>(bytes, rows, arena),)*
                        _ => None,
                    }
                };
            }
            return by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        }
        match Integers::of(array) {
            Some(integers) => words(integers, rows, arena),
            None => narrowed(self.long_integers()?, arena),
        }
    }

    /// The stored integers, if all fit 128 bits.
    #[inline(never)]
    fn long_integers(&self) -> Option<&'a [i128]> {
        let Self {
            array, rows, arena, ..
        } = *self;
        let each = |number: &dyn Fn(usize) -> Option<i128>| {
            let at = |at| match rows.get(at) {
                row if array.is_null(row) => Ok(0),
                row => number(row).ok_or(()),
            };
            Some(&*arena.alloc_slice_try_fill_with(rows.count(), at).ok()?)
        };
        let of_bytes = |bytes| decimal::big_endian(bytes)?.to_i128();
        match array.data_type() {
            DataType::FixedSizeBinary(16) => {
                let numbers = array.as_fixed_size_binary().value_data().as_chunks().0;
                Some(rows.map(numbers, arena, i128::from_be_bytes))
            }
            DataType::FixedSizeBinary(_) => {
                let numbers = array.as_fixed_size_binary();
                each(&|row| of_bytes(numbers.value(row)))
            }
            DataType::BinaryView => {
                let numbers = array.as_binary_view();
                each(&|row| of_bytes(numbers.value(row)))
            }
            DataType::Decimal256(..) => {
                let numbers = array.as_primitive::<Decimal256Type>();
                each(&|row| numbers.value(row).to_i128())
            }
            _ => match Integers::of(array)? {
                Integers::I128(numbers) => Some(rows.of(numbers, arena)),
                short => Some(map(words(short, rows, arena)?, arena, |word| {
                    (word as i64).into()
                })),
            },
        }
    }

    /// The column of decimals, from stored ints or decimals.
    #[inline(always)]
    fn decimals(&self, validity: Option<&'a [u8]>) -> Option<Array<'a>> {
        let Self { kind, arena, .. } = *self;
        let places = match self.meaning {
            LeafType::Decimal { scale, .. } => scale.try_into().ok()?,
            _ => 0,
        };
        if kind.borrows() {
            let units = self.long_integers()?;
            return self.each(validity, |at| {
                Decimal::checked(units[at], places)?.value(kind, arena)
            });
        }
        let factor = POWERS_OF_TEN[usize::from(kind.scale().checked_sub(places)?)];
        let words = multiplied(self.integers()?, factor.try_into().ok()?, arena)?;
        Some(Array::new(kind, Slots::Words(words), validity))
    }

    /// The column that has `value` in each row that is not null.
    #[inline(never)]
    fn each(
        &self,
        validity: Option<&[u8]>,
        value: impl Fn(usize) -> Option<Value<'a>>,
    ) -> Option<Array<'a>> {
        let or_null = |at| match validity {
            Some(bits) if !bitmap::get(bits, at) => Ok(Value::NULL),
            _ => value(at).ok_or(()),
        };
        Array::try_from_fn(self.kind, self.rows.count(), self.arena, or_null).ok()
    }

    /// The stored integers as words, if none is an infinite value of `meaning`.
    #[inline(always)]
    fn finite_integers(&self, meaning: LeafType) -> Option<&'a [u64]> {
        let words = self.integers()?;
        let mut has_infinite = false;
        for word in words {
            has_infinite |= meaning.is_infinite(*word as i64);
        }
        (!has_infinite).then_some(words)
    }

    #[inline(always)]
    fn texts(&self) -> Option<&'a [TextView<'a>]> {
        let Self {
            array,
            rows,
            arena,
            is_ascii,
            ..
        } = *self;
        Some(match array.data_type() {
            DataType::BinaryView => {
                let array = array.as_binary_view();
                viewed_texts(array.views(), array.data_buffers(), rows, arena, |bytes| {
                    is_ascii || simd::is_ascii(bytes)
                })
            }
            DataType::Utf8View => {
                let array = array.as_string_view();
                viewed_texts(
                    array.views(),
                    array.data_buffers(),
                    rows,
                    arena,
                    simd::is_ascii,
                )
            }
            DataType::Utf8 => adjacent_texts(array.as_string::<i32>(), rows, arena),
            DataType::LargeUtf8 => adjacent_texts(array.as_string::<i64>(), rows, arena),
            _ => return None,
        })
    }
}

/// Some rows of `integers` as words, if all fit one.
#[inline(always)]
pub(crate) fn words<'a>(
    integers: Integers<'a>,
    rows: RowIndices<'_>,
    arena: &'a Arena,
) -> Option<&'a [u64]> {
    Some(match integers {
        Integers::I8(numbers) => rows.map(numbers, arena, |n| i64::from(n) as u64),
        Integers::U8(numbers) => rows.map(numbers, arena, u64::from),
        Integers::I16(numbers) => rows.map(numbers, arena, |n| i64::from(n) as u64),
        Integers::U16(numbers) => rows.map(numbers, arena, u64::from),
        Integers::I32(numbers) => rows.map(numbers, arena, |n| i64::from(n) as u64),
        Integers::Words(words) => rows.of(words, arena),
        Integers::I128(numbers) => narrowed(rows.of(numbers, arena), arena)?,
    })
}

/// `numbers` as words, if all fit one.
#[inline(always)]
fn narrowed<'a>(numbers: &[i128], arena: &'a Arena) -> Option<&'a [u64]> {
    let fit = numbers.iter().all(|n| i64::try_from(*n).is_ok());
    fit.then(|| map(numbers, arena, |n| n as u64))
}

/// Nobody has checked the text that another library hands over, so it is not taken to be UTF-8.
#[inline(always)]
fn text<'a>(bytes: &'a [u8], is_ascii: bool, arena: &'a Arena) -> TextView<'a> {
    TextView::new(if is_ascii {
        // SAFETY: ASCII is UTF-8.
        unsafe { str::from_utf8_unchecked(bytes) }
    } else {
        as_text(bytes, arena)
    })
}

/// Texts of which each view holds a short one itself, and points at a long one.
#[inline(always)]
fn viewed_texts<'a>(
    views: &'a [u128],
    buffers: &'a [Buffer],
    rows: RowIndices<'_>,
    arena: &'a Arena,
    is_long_ascii: impl Fn(&[u8]) -> bool,
) -> &'a [TextView<'a>] {
    /// The top bits of the 12 bytes that a view holds itself, after its length.
    const INLINE_TOP_BITS: u128 = u128::from_le_bytes([0x80; 16]) << 32;
    arena.alloc_slice_fill_with(rows.count(), |at| {
        let view = &views[rows.get(at)];
        let [length, buffer, start] = [0, 64, 96].map(|shift| (view >> shift) as u32 as usize);
        if length <= 12 {
            // SAFETY: a `u128` is 16 bytes with no padding.
            let own: &[u8; 16] = unsafe { &*std::ptr::from_ref(view).cast() };
            return text(&own[4..4 + length], view & INLINE_TOP_BITS == 0, arena);
        }
        // The view of a null may point anywhere.
        let bytes = buffers
            .get(buffer)
            .and_then(|buffer| buffer.get(start..start + length))
            .unwrap_or_default();
        text(bytes, is_long_ascii(bytes), arena)
    })
}

/// Texts that lie one after the other.
#[inline(always)]
fn adjacent_texts<'a, O: OffsetSizeTrait>(
    array: &'a GenericStringArray<O>,
    rows: RowIndices<'_>,
    arena: &'a Arena,
) -> &'a [TextView<'a>] {
    let (offsets, data) = (array.value_offsets(), array.value_data());
    let bytes =
        |first: usize, end: usize| &data[offsets[first].as_usize()..offsets[end].as_usize()];
    let is_ascii =
        rows.count() > 0 && bytes(rows.get(0), rows.get(rows.count() - 1) + 1).is_ascii();
    arena.alloc_slice_fill_with(rows.count(), |at| {
        text(bytes(rows.get(at), rows.get(at) + 1), is_ascii, arena)
    })
}

/// Numbers in two's complement, of `WIDTH` bytes each, if all fit a word.
fn big_endian<'a, const WIDTH: usize>(
    bytes: &[u8],
    rows: RowIndices<'_>,
    arena: &'a Arena,
) -> Option<&'a [u64]> {
    let fits = std::cell::Cell::new(true);
    let words = rows.map(bytes.as_chunks::<WIDTH>().0, arena, |stored| {
        let mut padded = [0; 16];
        padded[..WIDTH].copy_from_slice(&stored);
        let number = i128::from_be_bytes(padded) >> (8 * (16 - WIDTH));
        fits.set(fits.get() & (i128::from(number as i64) == number));
        number as u64
    });
    fits.get().then_some(words)
}

/// The bits that any of `words` has, after `bias` is added to it.
#[inline(always)]
fn or(words: &[u64], bias: u64) -> u64 {
    let mut bits = 0;
    for word in words {
        bits |= word.wrapping_add(bias);
    }
    bits
}

/// Whether all `words`, as signed numbers, lie in `-2^bits..2^bits`.
#[inline(always)]
fn are_within(words: &[u64], bits: u32) -> bool {
    or(words, 1 << bits) >> (bits + 1) == 0
}

/// Floats with `-0.0` as `0.0`, and null for NaN. They are copied only if there is such a one.
#[inline(always)]
fn without_nan<'a>(
    words: &'a [u64],
    validity: &mut Option<&'a [u8]>,
    arena: &'a Arena,
) -> &'a [u64] {
    let is_number = |word: u64| !f64::from_bits(word).is_nan();
    let mut odd = 0_u64;
    for &word in words {
        odd |= u64::from(!is_number(word) | (word == (-0.0_f64).to_bits()));
    }
    if odd == 0 {
        return words;
    }
    let stored = *validity;
    *validity = bitmap::from_fn(words.len(), arena, |at| {
        is_number(words[at]) && stored.is_none_or(|bits| bitmap::get(bits, at))
    });
    map(words, arena, |word| {
        if is_number(word) {
            (f64::from_bits(word) + 0.0).to_bits()
        } else {
            0
        }
    })
}

/// Decimals as floats, if all their digits are exact as floats. The quotient is then correctly rounded.
#[inline(always)]
fn scaled<'a>(digits: &[u64], scale: i32, arena: &'a Arena) -> Option<&'a [u64]> {
    /// 1.5 × 2⁵². Floats near it are 1 apart, so adding an integer to its bits adds that to its value. Only AVX-512 has
    /// a vector instruction for the conversion.
    const ANCHOR: f64 = (3_u64 << 51) as f64;
    let divisor = 10_i64.pow(scale as u32) as f64;
    if !are_within(digits, 51) {
        return None;
    }
    Some(map(digits, arena, |word| {
        ((f64::from_bits(word.wrapping_add(ANCHOR.to_bits())) - ANCHOR) / divisor).to_bits()
    }))
}

/// Times or durations in units of `nanos` nanoseconds in the unit of `kind`, if that holds them all.
#[inline(always)]
fn in_unit<'a>(words: &'a [u64], nanos: i64, kind: Kind, arena: &'a Arena) -> Option<&'a [u64]> {
    match nanos {
        _ if kind.has_nanos() => multiplied(words, nanos, arena),
        1 => {
            let are_whole = words.iter().all(|word| *word as i64 % 1000 == 0);
            are_whole.then(|| map(words, arena, |word| (word as i64 / 1000) as u64))
        }
        _ => multiplied(words, nanos / 1000, arena),
    }
}

/// `words` times `factor`, which is positive, unless one could overflow.
#[inline(always)]
fn multiplied<'a>(words: &'a [u64], factor: i64, arena: &'a Arena) -> Option<&'a [u64]> {
    if factor == 1 {
        return Some(words);
    }
    are_within(words, factor.leading_zeros() - 1)
        .then(|| map(words, arena, |word| word.wrapping_mul(factor as u64)))
}
