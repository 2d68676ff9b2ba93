//! One stored column of one row group, read a batch at a time.

use super::meaning::{Context, Meaning};
use mrql_values::Value;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

pub(super) struct Leaf {
    reader: ColumnReader,
    levels: Levels,
}

struct Levels {
    column: ColumnDescPtr,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

/// What is left of a batch of a leaf: a value for each pair of levels, null where the leaf is not reached.
pub(super) struct Entries<'a, 'l> {
    pub values: &'a [Value<'a>],
    definitions: &'l [i16],
    repetitions: &'l [i16],
    at: usize,
}

impl<'a> Entries<'a, '_> {
    /// How many optional and repeated steps of the leaf's path the next entry has.
    pub fn definition(&self) -> i16 {
        self.definitions.get(self.at).copied().unwrap_or(0)
    }

    /// How deep the list is that the next entry continues; 0 if it starts a row.
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.at).copied().unwrap_or(0)
    }

    pub fn take(&mut self) -> Value<'a> {
        self.at += 1;
        self.values.get(self.at - 1).copied().unwrap_or_default()
    }
}

impl Leaf {
    pub fn new(reader: ColumnReader, column: ColumnDescPtr) -> Self {
        Self { reader, levels: Levels { column, definitions: Vec::new(), repetitions: Vec::new() } }
    }

    pub fn read<'a>(&mut self, rows: usize, context: Context<'a, '_>) -> Result<Entries<'a, '_>> {
        use ColumnReader::*;
        let (meaning, levels) = (Meaning::of(self.levels.column.self_type()), &mut self.levels);
        let values = match &mut self.reader {
            BoolColumnReader(reader) => levels.read(reader, rows, context, |&truth| Some(Value::bool(truth))),
            Int32ColumnReader(reader) => levels.read(reader, rows, context, |&n| meaning.number(n.into(), context)),
            Int64ColumnReader(reader) => levels.read(reader, rows, context, |&n| meaning.number(n, context)),
            Int96ColumnReader(reader) => levels.read(reader, rows, context, |time| Some(Value::time(time.to_micros()))),
            FloatColumnReader(reader) => levels.read(reader, rows, context, |&x| Some(Value::float(x.into()))),
            DoubleColumnReader(reader) => levels.read(reader, rows, context, |&x| Some(Value::float(x))),
            ByteArrayColumnReader(reader) => levels.read(reader, rows, context, |b| meaning.bytes(b.data(), context)),
            FixedLenByteArrayColumnReader(reader) => {
                levels.read(reader, rows, context, |b| meaning.bytes(b.data(), context))
            }
        }?;
        Ok(Entries { values, definitions: &levels.definitions, repetitions: &levels.repetitions, at: 0 })
    }
}

impl Levels {
    fn read<'a, T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        context: Context<'a, '_>,
        convert: impl Fn(&T::T) -> Option<Value<'a>>,
    ) -> Result<&'a [Value<'a>]> {
        let Self { column, definitions, repetitions } = self;
        let wrong = |what: &str| ParquetError::General(format!("column `{}` {what}", column.path().string()));
        let mut stored = Vec::with_capacity(rows);
        definitions.clear();
        repetitions.clear();
        let (records, _, entries) = reader.read_records(rows, Some(definitions), Some(repetitions), &mut stored)?;
        if records < rows {
            return Err(wrong("has fewer rows than its row group"));
        }
        let values = context.arena.alloc_slice_fill_default(entries);
        let is_present = |at: usize| definitions.get(at).is_none_or(|&level| level == column.max_def_level());
        for (at, stored) in (0..entries).filter(|&at| is_present(at)).zip(&stored) {
            values[at] = convert(stored).ok_or_else(|| {
                let meaning = Meaning::of(column.self_type());
                let advice = if meaning.may_overflow() { "; `types:` can make it text or float" } else { "" };
                wrong(&format!("has a value that no {} can hold{advice}", meaning.ty()))
            })?;
        }
        Ok(values)
    }
}
