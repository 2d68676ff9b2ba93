//! How each type is stored, and a column of a row group while it is gathered.

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, ListArray, NullArray, StringArray,
    TimestampMicrosecondArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBufferBuilder, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use mrql_values::text::calendar::SECOND;
use mrql_values::{Arena, Kind, Type, Value, text};
use mrql_values::{Array, Slots};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type as Stored;
use std::sync::Arc;

pub(super) fn stored_type(name: &str, ty: &Type) -> Result<Stored> {
    let (physical, logical) = match ty {
        Type::List(element) => {
            let element = vec![Arc::new(stored_type("element", element)?)];
            let list = Stored::group_type_builder("list").with_repetition(Repetition::REPEATED).with_fields(element);
            let outer = Stored::group_type_builder(name).with_repetition(Repetition::OPTIONAL);
            return outer.with_logical_type(Some(LogicalType::List)).with_fields(vec![Arc::new(list.build()?)]).build();
        }
        Type::Null => (Physical::INT32, Some(LogicalType::Unknown)),
        Type::Bool => (Physical::BOOLEAN, None),
        Type::Int => (Physical::INT64, None),
        // Parquet's own interval has neither a sign nor microseconds.
        Type::Float | Type::Duration => (Physical::DOUBLE, None),
        Type::Date => (Physical::INT32, Some(LogicalType::Date)),
        Type::Time => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        Type::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Type::Json | Type::Object(_) => (Physical::BYTE_ARRAY, Some(LogicalType::Json)),
    };
    Stored::primitive_type_builder(name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical)
        .build()
}

pub(super) fn arrow_field(name: &str, ty: &Type) -> Field {
    let ty = match ty {
        Type::List(element) => DataType::List(Arc::new(arrow_field("element", element))),
        Type::Null => DataType::Null,
        Type::Bool => DataType::Boolean,
        Type::Int => DataType::Int64,
        Type::Float | Type::Duration => DataType::Float64,
        Type::Date => DataType::Date32,
        Type::Time => DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, Some("UTC".into())),
        Type::Text | Type::Json | Type::Object(_) => DataType::Utf8,
    };
    Field::new(name, ty, true)
}

/// About how many bytes a builder needs for a flat column. It is a sum over the rows, however they are batched.
pub(super) fn weight(column: &Array<'_>) -> usize {
    fn content(value: Value<'_>) -> usize {
        value.as_str().len() + value.as_list().iter().map(|item| 8 + content(*item)).sum::<usize>()
    }
    8 * column.len() + if column.kind().borrows() { column.iter().map(content).sum() } else { 0 }
}

pub(super) struct ColumnBuilder {
    ty: Type,
    validity: NullBufferBuilder,
    /// For each row: its word, or where its text or its elements end.
    words: Vec<u64>,
    text: Vec<u8>,
    elements: Option<Box<Self>>,
}

impl ColumnBuilder {
    pub fn new(ty: &Type) -> Self {
        let elements = if let Type::List(element) = ty { Some(Box::new(Self::new(element))) } else { None };
        Self { ty: ty.clone(), validity: NullBufferBuilder::new(0), words: Vec::new(), text: Vec::new(), elements }
    }

    /// What has been gathered. It leaves room for as much again.
    pub fn take(&mut self) -> Self {
        let (words, text) = (Vec::with_capacity(self.words.len()), Vec::with_capacity(self.text.len()));
        std::mem::replace(self, Self { words, text, ..Self::new(&self.ty) })
    }

    pub fn append<'a>(&mut self, column: &Array<'a>, arena: &'a Arena) {
        let column = column.flatten_as(self.ty.kind(), arena);
        match (column.slots(), column.validity()) {
            (Slots::Words(words), None) => self.words.extend_from_slice(words),
            (Slots::Texts(texts), None) if column.kind() == Kind::Text => self.words.extend(texts.iter().map(|text| {
                self.text.extend_from_slice(text.as_str().as_bytes());
                self.text.len() as u64
            })),
            _ => return column.iter().for_each(|value| self.push(value)),
        }
        self.validity.append_n_non_nulls(column.len());
    }

    fn push(&mut self, value: Value<'_>) {
        self.validity.append(!value.is_null());
        self.words.push(match &mut self.elements {
            Some(elements) => {
                value.as_list().iter().for_each(|item| elements.push(*item));
                elements.words.len() as u64
            }
            None if self.ty.kind().borrows() => {
                if !value.is_null() {
                    text::write_value(value, &mut self.text);
                }
                self.text.len() as u64
            }
            None => value.word(),
        });
    }

    pub fn finish(self) -> Result<ArrayRef> {
        let Self { ty, mut validity, words, text, elements } = self;
        let (rows, nulls) = (words.len(), validity.finish());
        let offsets = || {
            let ends =
                [0].iter().chain(&words).map(|end| i32::try_from(*end).ok()).collect::<Option<ScalarBuffer<_>>>();
            ends.map(OffsetBuffer::new).ok_or_else(|| ParquetError::General("a value is over 2 GiB".to_owned()))
        };
        Ok(match (&ty, elements) {
            (Type::List(element), Some(elements)) => {
                let field = Arc::new(arrow_field("element", element));
                Arc::new(ListArray::try_new(field, offsets()?, elements.finish()?, nulls)?)
            }
            (Type::Null, _) => Arc::new(NullArray::new(rows)),
            (Type::Bool, _) => {
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows, |at| words[at] != 0), nulls))
            }
            (Type::Int, _) => Arc::new(Int64Array::new(Buffer::from_vec(words).into(), nulls)),
            (Type::Float, _) => Arc::new(Float64Array::new(Buffer::from_vec(words).into(), nulls)),
            (Type::Duration, _) => Arc::new(Float64Array::new(
                words.iter().map(|word| *word as i64 as f64 / SECOND as f64).collect(),
                nulls,
            )),
            (Type::Date, _) => Arc::new(Date32Array::new(words.iter().map(|word| *word as i32).collect(), nulls)),
            (Type::Time, _) => {
                Arc::new(TimestampMicrosecondArray::new(Buffer::from_vec(words).into(), nulls).with_timezone("UTC"))
            }
            _ => Arc::new(StringArray::try_new(offsets()?, Buffer::from_vec(text), nulls)?),
        })
    }
}
