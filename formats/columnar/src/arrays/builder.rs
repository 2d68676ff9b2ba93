//! The Arrow type of each type, and arrays while they are gathered.

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, DurationMicrosecondArray,
    DurationNanosecondArray, Float64Array, Int64Array, ListArray, NullArray, StringArray,
    TimestampMicrosecondArray, TimestampNanosecondArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::text::calendar::SECOND;
use mrql_values::{Arena, Array, Decimal, DecimalType, Kind, Slots, Type, Value, bitmap, text};
use std::collections::HashMap;
use std::sync::Arc;

/// The key and value in a field's metadata that mark its text as JSON. With Arrow's extension type for that, Polars
/// would not treat it as text.
pub(crate) const JSON_MARK: (&str, &str) = ("mrql:type", "json");

/// How durations are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durations {
    /// As floats.
    Seconds,
    /// As Arrow's durations, in their own unit.
    Counted,
}

pub(crate) fn arrow_field(name: &str, ty: &Type, durations: Durations) -> Field {
    let stored = match ty {
        Type::List(element) => DataType::List(Arc::new(arrow_field("element", element, durations))),
        Type::Null => DataType::Null,
        Type::Bool => DataType::Boolean,
        Type::Int => DataType::Int64,
        Type::Duration if durations == Durations::Counted => {
            DataType::Duration(TimeUnit::Microsecond)
        }
        Type::NanoDuration if durations == Durations::Counted => {
            DataType::Duration(TimeUnit::Nanosecond)
        }
        Type::Decimal(ty) if ty.is_stored => DataType::Decimal128(ty.digits, ty.places as i8),
        Type::Float | Type::Decimal(_) | Type::Duration | Type::NanoDuration => DataType::Float64,
        Type::NanoTime => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        Type::Date => DataType::Date32,
        Type::Time => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Type::Text | Type::Json | Type::Object(_) => DataType::Utf8,
    };
    let mark = (ty.kind() == Kind::Json).then(|| (JSON_MARK.0.to_owned(), JSON_MARK.1.to_owned()));
    Field::new(name, stored, true).with_metadata(HashMap::<_, _>::from_iter(mark))
}

/// About how many bytes a builder needs for a flat column. It is a sum over the rows, however they are batched.
pub(crate) fn weight(column: &Array<'_>) -> usize {
    fn content(value: Value<'_>) -> usize {
        // How wide a decimal is held must not show in a file.
        if value.kind().places().is_some() {
            return 0;
        }
        value.as_str().len()
            + value
                .as_list()
                .iter()
                .map(|item| 8 + content(*item))
                .sum::<usize>()
    }
    8 * column.len()
        + if column.kind().borrows() {
            column.iter().map(content).sum()
        } else {
            0
        }
}

pub(crate) struct ColumnBuilder {
    ty: Type,
    validity: NullBufferBuilder,
    words: Vec<u64>,
    /// Those of stored decimals. Any other decimal is the word of a float.
    units: Vec<i128>,
    /// Where the text or the elements of each row end, after a 0. They wrap past 2 GiB, which `finish` refuses.
    ends: Vec<i32>,
    text: Vec<u8>,
    elements: Option<Box<Self>>,
}

impl ColumnBuilder {
    pub fn new(ty: &Type) -> Self {
        let elements = if let Type::List(element) = ty {
            Some(Box::new(Self::new(element)))
        } else {
            None
        };
        let validity = NullBufferBuilder::new(0);
        Self {
            ty: ty.clone(),
            validity,
            words: Vec::new(),
            units: Vec::new(),
            ends: vec![0],
            text: Vec::new(),
            elements,
        }
    }

    /// An empty builder with room for a little more than this one holds.
    pub fn successor(&self) -> Self {
        let mut next = Self::new(&self.ty);
        let room = |length: usize| length + length / 16;
        next.words.reserve(room(self.words.len()));
        next.units.reserve(room(self.units.len()));
        next.ends.reserve(room(self.ends.len() - 1));
        next.text.reserve(room(self.text.len()));
        next
    }

    /// What has been gathered. It leaves room for as much again.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, self.successor())
    }

    /// About how many bytes it holds.
    pub fn bytes(&self) -> usize {
        8 * self.words.len()
            + 16 * self.units.len()
            + 4 * self.ends.len()
            + self.text.len()
            + self.elements.as_ref().map_or(0, |it| it.bytes())
    }

    pub fn append<'a>(&mut self, column: &Array<'a>, arena: &'a Arena) {
        let column = column.flatten_as(self.ty.kind(), arena);
        let is_valid = |row| column.validity().is_none_or(|bits| bitmap::get(bits, row));
        match column.slots() {
            Slots::Words(words) if let Type::Decimal(ty) = self.ty => {
                let units = words.iter().enumerate();
                let units = units.map(|(row, word)| if is_valid(row) { *word as i64 } else { 0 });
                self.extend_decimals(units.map(i128::from), ty);
            }
            Slots::Words(words) if column.validity().is_none() => {
                self.words.extend_from_slice(words)
            }
            Slots::Words(words) => {
                self.words.extend(
                    words
                        .iter()
                        .enumerate()
                        .map(|(row, word)| if is_valid(row) { *word } else { 0 }),
                );
            }
            Slots::Texts(texts) if column.kind() == Kind::Text => {
                self.ends
                    .extend(texts.iter().enumerate().map(|(row, text)| {
                        append_text(
                            if is_valid(row) {
                                text.as_str().as_bytes()
                            } else {
                                &[]
                            },
                            &mut self.text,
                        );
                        self.text.len() as i32
                    }));
            }
            _ => return column.iter().for_each(|value| self.push(value)),
        }
        match column.validity() {
            None => self.validity.append_n_non_nulls(column.len()),
            Some(bits) => (0..column.len()).step_by(8).for_each(|row| {
                self.validity
                    .append_word(bits[row / 8].into(), 8.min(column.len() - row))
            }),
        }
    }

    #[inline]
    fn extend_decimals(&mut self, units: impl Iterator<Item = i128>, ty: DecimalType) {
        if ty.is_stored {
            self.units.extend(units);
        } else {
            let floats = units.map(|units| Decimal::new(units, ty.places).to_float());
            self.words.extend(floats.map(f64::to_bits));
        }
    }

    fn push(&mut self, value: Value<'_>) {
        self.validity.append(!value.is_null());
        match &mut self.elements {
            Some(elements) => {
                value.as_list().iter().for_each(|item| elements.push(*item));
                self.ends.push(elements.validity.len() as i32);
            }
            None if let Type::Decimal(ty) = self.ty => {
                self.extend_decimals(std::iter::once(value.as_decimal().units), ty)
            }
            None if self.ty.kind().borrows() => {
                text::write_value(value, &mut self.text);
                self.ends.push(self.text.len() as i32);
            }
            None => self.words.push(value.word()),
        }
    }

    pub fn finish(self, durations: Durations) -> Result<ArrayRef, ArrowError> {
        let Self {
            ty,
            mut validity,
            words,
            units,
            ends,
            text,
            elements,
        } = self;
        let rows = validity.len();
        let nulls = validity.finish();
        if i32::try_from(
            elements
                .as_ref()
                .map_or(text.len(), |elements| elements.validity.len()),
        )
        .is_err()
        {
            return Err(ArrowError::InvalidArgumentError(
                "a value is over 2 GiB".to_owned(),
            ));
        }
        // SAFETY: they start at 0 and never fall, since none has wrapped.
        let offsets = unsafe { OffsetBuffer::new_unchecked(ends.into()) };
        Ok(match (&ty, elements) {
            (Type::List(element), Some(elements)) => {
                let field = Arc::new(arrow_field("element", element, durations));
                Arc::new(ListArray::try_new(
                    field,
                    offsets,
                    elements.finish(durations)?,
                    nulls,
                )?)
            }
            (Type::Null, _) => Arc::new(NullArray::new(rows)),
            (Type::Bool, _) => Arc::new(BooleanArray::new(
                BooleanBuffer::collect_bool(rows, |at| words[at] != 0),
                nulls,
            )),
            (Type::Int, _) => Arc::new(Int64Array::new(Buffer::from_vec(words).into(), nulls)),
            (Type::Decimal(ty), _) if ty.is_stored => {
                check_digits(&units, *ty)?;
                let decimals = Decimal128Array::new(units.into(), nulls);
                Arc::new(decimals.with_precision_and_scale(ty.digits, ty.places as i8)?)
            }
            (Type::Float | Type::Decimal(_), _) => {
                Arc::new(Float64Array::new(Buffer::from_vec(words).into(), nulls))
            }
            (Type::Duration, _) if durations == Durations::Counted => Arc::new(
                DurationMicrosecondArray::new(Buffer::from_vec(words).into(), nulls),
            ),
            (Type::NanoDuration, _) if durations == Durations::Counted => Arc::new(
                DurationNanosecondArray::new(Buffer::from_vec(words).into(), nulls),
            ),
            (Type::Duration | Type::NanoDuration, _) => {
                let second = (SECOND * 10_i64.pow(ty.kind().scale().into())) as f64;
                let seconds = words.iter().map(|word| *word as i64 as f64 / second);
                Arc::new(Float64Array::new(seconds.collect(), nulls))
            }
            (Type::Date, _) => Arc::new(Date32Array::new(
                words.iter().map(|word| *word as i32).collect(),
                nulls,
            )),
            (Type::Time, _) => Arc::new(
                TimestampMicrosecondArray::new(Buffer::from_vec(words).into(), nulls)
                    .with_timezone("UTC"),
            ),
            (Type::NanoTime, _) => Arc::new(
                TimestampNanosecondArray::new(Buffer::from_vec(words).into(), nulls)
                    .with_timezone("UTC"),
            ),
            // SAFETY: each row has one offset and one bit, and its bytes are a whole `str`.
            _ => Arc::new(unsafe {
                StringArray::new_unchecked(offsets, Buffer::from_vec(text), nulls)
            }),
        })
    }
}

/// An input may hold more digits than it declares. Parquet's writer would cut them off.
fn check_digits(units: &[i128], ty: DecimalType) -> Result<(), ArrowError> {
    let limit = POWERS_OF_TEN[usize::from(ty.digits)].unsigned_abs();
    match units.iter().find(|units| units.unsigned_abs() >= limit) {
        Some(units) => Err(ArrowError::InvalidArgumentError(format!(
            "the decimal {} has more than the {} digits of its column",
            Decimal::new(*units, ty.places),
            ty.digits
        ))),
        None => Ok(()),
    }
}

/// A short text is moved as two words that may overlap, which is quicker than a call to `memcpy`.
#[inline(always)]
fn append_text(text: &[u8], out: &mut Vec<u8>) {
    #[inline(always)]
    fn by_halves<const HALF: usize>(text: &[u8], out: &mut Vec<u8>) {
        let second = out.len() + text.len() - HALF;
        out.extend_from_slice(&text[..HALF]);
        out.truncate(second);
        out.extend_from_slice(&text[text.len() - HALF..]);
    }
    match text.len() {
        4..8 => by_halves::<4>(text, out),
        8..=16 => by_halves::<8>(text, out),
        _ => out.extend_from_slice(text),
    }
}
