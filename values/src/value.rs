//! The two-word value that readers, compiled code, functions and writers all share.

use crate::Kind;
use crate::decimal::{Decimal, wide_units};
use std::cmp::Ordering;
use std::fmt;
use std::marker::PhantomData;

/// One value of any type. Text and lists are borrowed from a chunk or an [`Arena`](super::Arena).
///
/// Compiled code relies on the layout: `word` is the number or the address, and `meta` is the
/// [`Kind`] in its low byte with the length above it. Null is all zeroes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value<'a> {
    word: u64,
    meta: u64,
    borrow: PhantomData<&'a str>,
}

/// A [`Value`] taken apart, for `match`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum View<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Never NaN or `-0.0`.
    Float(f64),
    Decimal(Decimal),
    /// Days since 1970-01-01.
    Date(i64),
    /// Microseconds since 1970-01-01T00:00:00Z.
    Time(i64),
    /// Microseconds.
    Duration(i64),
    /// Nanoseconds since 1970-01-01T00:00:00Z.
    NanoTime(i64),
    /// Nanoseconds.
    NanoDuration(i64),
    Text(&'a str),
    /// The text of one valid JSON value other than `null`.
    Json(&'a str),
    List(&'a [Value<'a>]),
}

impl<'a> Value<'a> {
    /// The missing value, of any type.
    pub const NULL: Self = Self::new(Kind::Null, 0, 0);
    /// How far the length is shifted in the second word.
    pub const LENGTH_SHIFT: u32 = 8;

    #[inline(always)]
    const fn new(kind: Kind, word: u64, length: usize) -> Self {
        Self {
            word,
            meta: kind.code() as u64 | (length as u64) << Self::LENGTH_SHIFT,
            borrow: PhantomData,
        }
    }

    /// # Safety
    /// If `kind` borrows, `word` and `length` are those of a `&'a str` or a `&'a [Value]`, as it says.
    #[inline(always)]
    pub(crate) const unsafe fn from_parts(kind: Kind, word: u64, length: usize) -> Self {
        Self::new(kind, word, length)
    }

    /// True or false.
    #[inline(always)]
    pub const fn bool(value: bool) -> Self {
        Self::new(Kind::Bool, value as u64, 0)
    }

    /// An integer.
    #[inline(always)]
    pub const fn int(value: i64) -> Self {
        Self::new(Kind::Int, value as u64, 0)
    }

    /// A float. NaN is null, and `-0.0` is `0.0`.
    #[inline(always)]
    pub fn float(value: f64) -> Self {
        if !value.is_nan() {
            Self::new(Kind::Float, (value + 0.0).to_bits(), 0)
        } else {
            Self::NULL
        }
    }

    /// A date, in days since 1970-01-01.
    #[inline(always)]
    pub const fn date(days: i64) -> Self {
        Self::new(Kind::Date, days as u64, 0)
    }

    /// An instant, in microseconds since 1970-01-01T00:00:00Z.
    #[inline(always)]
    pub const fn time(micros: i64) -> Self {
        Self::new(Kind::Time, micros as u64, 0)
    }

    /// A duration, in microseconds.
    #[inline(always)]
    pub const fn duration(micros: i64) -> Self {
        Self::new(Kind::Duration, micros as u64, 0)
    }

    /// An instant or a duration, as `kind` says, of so many `micros` and less than 1,000 `nanos` more.
    /// It counts nanoseconds only if it has any, and is then `None` if they do not fit.
    #[inline(always)]
    pub fn with_nanos(kind: Kind, micros: i64, nanos: i64) -> Option<Self> {
        if nanos == 0 {
            return Some(Self::from_word(kind, micros as u64));
        }
        let count = i64::try_from(i128::from(micros) * 1000 + i128::from(nanos)).ok()?;
        let kind = match kind {
            Kind::Time => Kind::NanoTime,
            _ => Kind::NanoDuration,
        };
        Some(Self::new(kind, count as u64, 0))
    }

    /// The same time or duration in the unit of `kind`, if that holds it. Any other value must be null or of `kind`.
    #[inline(always)]
    pub fn in_unit_of(self, kind: Kind) -> Option<Self> {
        let count = match (self.kind(), kind) {
            (own, _) if own == kind || own == Kind::Null => return Some(self),
            (Kind::Time, Kind::NanoTime) | (Kind::Duration, Kind::NanoDuration) => {
                self.as_int().checked_mul(1000)?
            }
            (Kind::NanoTime, Kind::Time) | (Kind::NanoDuration, Kind::Duration)
                if self.extra_nanos() == 0 =>
            {
                self.micros()
            }
            _ => return None,
        };
        Some(Self::new(kind, count as u64, 0))
    }

    /// The whole microseconds of a time or a duration in either unit, rounded down.
    #[inline(always)]
    pub fn micros(self) -> i64 {
        match self.kind().has_nanos() {
            true => self.as_int().div_euclid(1000),
            false => self.as_int(),
        }
    }

    /// The nanoseconds that [`micros`](Self::micros) leaves out.
    #[inline(always)]
    pub fn extra_nanos(self) -> i64 {
        match self.kind().has_nanos() {
            true => self.as_int().rem_euclid(1000),
            false => 0,
        }
    }

    /// A time or a duration of the same kind and with the same extra nanoseconds, at other `micros`, if that fits.
    #[inline(always)]
    pub fn with_micros(self, micros: i64) -> Option<Self> {
        let count = match self.kind().has_nanos() {
            true => micros.checked_mul(1000)?.checked_add(self.extra_nanos())?,
            false => micros,
        };
        Some(Self::from_word(self.kind(), count as u64))
    }

    /// A value of a kind that borrows nothing, from its [`word`](Self::word). Other kinds give null.
    #[inline(always)]
    pub const fn from_word(kind: Kind, word: u64) -> Self {
        if kind.borrows() || matches!(kind, Kind::Null) {
            Self::NULL
        } else {
            Self::new(kind, word, 0)
        }
    }

    /// A value of a kind that [is held as text](Kind::is_held_as_text), from its [`as_str`](Self::as_str).
    /// Other kinds give null.
    #[inline(always)]
    pub fn held_as_text(kind: Kind, text: &'a str) -> Self {
        if !kind.is_held_as_text() {
            return Self::NULL;
        }
        Self::new(kind, text.as_ptr().expose_provenance() as u64, text.len())
    }

    /// Text.
    #[inline(always)]
    pub fn text(text: &'a str) -> Self {
        Self::held_as_text(Kind::Text, text)
    }

    /// The text of `length` bytes at `start`.
    ///
    /// # Safety
    /// They are a `&'a str`, or else the value is never read.
    #[inline(always)]
    pub unsafe fn text_at(start: *const u8, length: usize) -> Self {
        Self::new(Kind::Text, start.expose_provenance() as u64, length)
    }

    /// A JSON value, given as its valid text.
    #[inline(always)]
    pub fn json(text: &'a str) -> Self {
        Self::held_as_text(Kind::Json, text)
    }

    /// A list.
    #[inline(always)]
    pub fn list(items: &'a [Value<'a>]) -> Self {
        Self::new(
            Kind::List,
            items.as_ptr().expose_provenance() as u64,
            items.len(),
        )
    }

    /// Two lists as one, if the second starts where the first ends.
    ///
    /// # Safety
    /// This list must be empty or lie in an [`Arena`](crate::Arena). Each of an arena's allocations ends in a footer, so
    /// a list that touches this one is then in the same allocation.
    #[inline(always)]
    pub unsafe fn followed_by(self, next: Self) -> Option<Self> {
        let (first, second) = (self.as_list(), next.as_list());
        let touch = next.kind() == Kind::List
            && !first.is_empty()
            && first.as_ptr_range().end == second.as_ptr();
        touch.then(|| Self::new(Kind::List, self.word, first.len() + second.len()))
    }

    /// What this value holds.
    #[inline(always)]
    pub fn kind(self) -> Kind {
        Kind::from_code(self.meta as u8)
    }

    /// Whether this is null.
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.meta == 0
    }

    /// Whether this value points to text or a list that lives elsewhere.
    #[inline(always)]
    pub fn borrows(self) -> bool {
        self.kind().borrows()
    }

    /// The first word: the bits of a number, 0 for null.
    #[inline(always)]
    pub fn word(self) -> u64 {
        self.word
    }

    /// The second word: kind and length.
    #[inline(always)]
    pub fn meta(self) -> u64 {
        self.meta
    }

    /// The number in a bool, int, date, time or duration, or the units of a narrow decimal.
    #[inline(always)]
    pub fn as_int(self) -> i64 {
        self.word as i64
    }

    /// The number in a float.
    #[inline(always)]
    pub fn as_float(self) -> f64 {
        f64::from_bits(self.word)
    }

    /// The number in a decimal or an int. That of a time or a duration is its microseconds.
    #[inline(always)]
    pub fn as_decimal(self) -> Decimal {
        let units = match self.borrows() {
            true => wide_units(self.as_str()),
            false => self.as_int().into(),
        };
        Decimal::new(units, self.kind().scale())
    }

    /// The float that is nearest to a number of any kind, or to the microseconds of a time or a duration.
    #[inline]
    pub fn to_float(self) -> f64 {
        match self.kind() {
            Kind::Float => self.as_float(),
            kind if kind.scale() == 0 && !kind.borrows() => self.as_int() as f64,
            _ => self.as_decimal().to_float(),
        }
    }

    /// Whether a bool is true; null is not.
    #[inline(always)]
    pub fn is_true(self) -> bool {
        self.word != 0
    }

    /// The characters of a value that [is held as text](Kind::is_held_as_text); empty for any other.
    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        if !self.kind().is_held_as_text() {
            return "";
        }
        let start = std::ptr::with_exposed_provenance(self.word as usize);
        // SAFETY: values of these kinds are made only from a `&'a str`.
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(start, self.length())) }
    }

    /// The elements of a list; none for any other kind.
    #[inline(always)]
    pub fn as_list(self) -> &'a [Value<'a>] {
        if self.kind() != Kind::List {
            return &[];
        }
        // SAFETY: values of this kind are made only from a `&'a [Value<'a>]`.
        unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(self.word as usize),
                self.length(),
            )
        }
    }

    #[inline(always)]
    fn length(self) -> usize {
        (self.meta >> Self::LENGTH_SHIFT) as usize
    }

    /// This value taken apart.
    #[inline(always)]
    pub fn view(self) -> View<'a> {
        match self.kind() {
            Kind::Null => View::Null,
            Kind::Bool => View::Bool(self.is_true()),
            Kind::Int => View::Int(self.as_int()),
            Kind::Float => View::Float(self.as_float()),
            Kind::Date => View::Date(self.as_int()),
            Kind::Time => View::Time(self.as_int()),
            Kind::Duration => View::Duration(self.as_int()),
            Kind::Text => View::Text(self.as_str()),
            Kind::Json => View::Json(self.as_str()),
            Kind::List => View::List(self.as_list()),
            Kind::NanoTime => View::NanoTime(self.as_int()),
            Kind::NanoDuration => View::NanoDuration(self.as_int()),
            _ => View::Decimal(self.as_decimal()),
        }
    }

    /// A deep copy that borrows only from `arena`.
    #[inline]
    pub fn copy_into(self, arena: &super::Arena) -> Value<'_> {
        match self.kind() {
            Kind::List => {
                let items = self.as_list().iter().map(|item| item.copy_into(arena));
                Value::list(arena.alloc_slice_fill_iter(items))
            }
            kind if kind.borrows() => Value::held_as_text(kind, arena.alloc_str(self.as_str())),
            kind => Value::new(kind, self.word, 0),
        }
    }

    /// The ascending order of two values of one type: nulls last, text by its bytes.
    pub fn order(self, other: Value<'_>) -> Ordering {
        match self.kind() {
            _ if self.is_null() || other.is_null() => self.is_null().cmp(&other.is_null()),
            Kind::Float => self.as_float().total_cmp(&other.as_float()),
            kind if kind.is_held_as_text() => self.as_str().cmp(other.as_str()),
            Kind::List => {
                let (left, right) = (self.as_list(), other.as_list());
                let differing = left
                    .iter()
                    .zip(right)
                    .map(|(l, r)| l.order(*r))
                    .find(|order| order.is_ne());
                differing.unwrap_or(left.len().cmp(&right.len()))
            }
            _ => self.as_int().cmp(&other.as_int()),
        }
    }
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::NULL
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.view() == other.view()
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
