//! The many Arrow types that are stored as integers.

use arrow_array::cast::AsArray;
use arrow_array::{Array, types};
use arrow_schema::{DataType, TimeUnit};

/// The stored numbers of an array. Unsigned ones of 32 and 64 bits pass for signed, as they do in Parquet.
#[derive(Clone, Copy)]
pub(crate) enum Integers<'a> {
    I8(&'a [i8]),
    U8(&'a [u8]),
    I16(&'a [i16]),
    U16(&'a [u16]),
    I32(&'a [i32]),
    Words(&'a [u64]),
    I128(&'a [i128]),
}

impl<'a> Integers<'a> {
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
        macro_rules! stored {
            ($ty:ident) => {
                array
                    .as_primitive::<types::$ty>()
                    .values()
                    .inner()
                    .typed_data()
            };
        }
        Some(match array.data_type() {
            DataType::Int8 => Self::I8(stored!(Int8Type)),
            DataType::UInt8 => Self::U8(stored!(UInt8Type)),
            DataType::Int16 => Self::I16(stored!(Int16Type)),
            DataType::UInt16 => Self::U16(stored!(UInt16Type)),
            DataType::Int32 => Self::I32(stored!(Int32Type)),
            DataType::UInt32 => Self::I32(stored!(UInt32Type)),
            DataType::Date32 => Self::I32(stored!(Date32Type)),
            DataType::Time32(Second) => Self::I32(stored!(Time32SecondType)),
            DataType::Time32(Millisecond) => Self::I32(stored!(Time32MillisecondType)),
            DataType::Decimal32(..) => Self::I32(stored!(Decimal32Type)),
            DataType::Int64 => Self::Words(stored!(Int64Type)),
            DataType::UInt64 => Self::Words(stored!(UInt64Type)),
            DataType::Date64 => Self::Words(stored!(Date64Type)),
            DataType::Time64(Microsecond) => Self::Words(stored!(Time64MicrosecondType)),
            DataType::Time64(Nanosecond) => Self::Words(stored!(Time64NanosecondType)),
            DataType::Timestamp(Second, _) => Self::Words(stored!(TimestampSecondType)),
            DataType::Timestamp(Millisecond, _) => Self::Words(stored!(TimestampMillisecondType)),
            DataType::Timestamp(Microsecond, _) => Self::Words(stored!(TimestampMicrosecondType)),
            DataType::Timestamp(Nanosecond, _) => Self::Words(stored!(TimestampNanosecondType)),
            DataType::Duration(Second) => Self::Words(stored!(DurationSecondType)),
            DataType::Duration(Millisecond) => Self::Words(stored!(DurationMillisecondType)),
            DataType::Duration(Microsecond) => Self::Words(stored!(DurationMicrosecondType)),
            DataType::Duration(Nanosecond) => Self::Words(stored!(DurationNanosecondType)),
            DataType::Decimal64(..) => Self::Words(stored!(Decimal64Type)),
            DataType::Decimal128(..) => Self::I128(stored!(Decimal128Type)),
            _ => return None,
        })
    }

    pub fn get(self, row: usize) -> i128 {
        match self {
            Self::I8(numbers) => numbers[row].into(),
            Self::U8(numbers) => numbers[row].into(),
            Self::I16(numbers) => numbers[row].into(),
            Self::U16(numbers) => numbers[row].into(),
            Self::I32(numbers) => numbers[row].into(),
            Self::Words(words) => (words[row] as i64).into(),
            Self::I128(numbers) => numbers[row],
        }
    }
}
