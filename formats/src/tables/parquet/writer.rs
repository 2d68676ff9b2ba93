//! Gathers rows into row groups, and gives the file's bytes as each is done.

use mrql_values::text::calendar::SECOND;
use mrql_values::{Arena, Type, Value, View, row, text};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Stored;
use std::io;
use std::sync::Arc;

/// A row group ends at whichever comes first. The second bounds the writer's memory.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 16 << 20;

pub(crate) struct GroupWriter {
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    rows: usize,
}

/// One column of the row group that is being gathered.
#[derive(Default)]
struct Column {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// For each value that is not null: the bits of its number, or where its text ends.
    words: Vec<u64>,
    text: Vec<u8>,
}

impl GroupWriter {
    pub fn new(columns: &[(String, Type)]) -> io::Result<Self> {
        let fields = columns.iter().map(|(name, ty)| stored(name, ty).map(Arc::new)).collect::<Result<_>>()?;
        let schema = Stored::group_type_builder("schema").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, columns: columns.iter().map(|_| Column::default()).collect(), rows: 0 })
    }

    /// Takes encoded rows, and gives the bytes that are ready.
    pub fn write(&mut self, piece: &[u8]) -> io::Result<Vec<u8>> {
        let arena = Arena::new();
        let mut rest = piece;
        while !rest.is_empty() {
            let mut bytes = 0;
            for column in &mut self.columns {
                column.push(row::read(&mut rest, &arena), 0, 0);
                bytes += column.text.len() + 12 * column.definitions.len();
            }
            self.rows += 1;
            if self.rows == GROUP_ROWS || bytes >= GROUP_BYTES {
                self.end_group()?;
            }
        }
        Ok(std::mem::take(self.file.inner_mut()))
    }

    /// The rest of the file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        if self.rows > 0 {
            self.end_group()?;
        }
        Ok(self.file.into_inner()?)
    }

    fn end_group(&mut self) -> Result<()> {
        let (mut group, mut columns) = (self.file.next_row_group()?, self.columns.iter_mut());
        while let Some((mut writer, column)) = group.next_column()?.zip(columns.next()) {
            std::mem::take(column).write(writer.untyped())?;
            writer.close()?;
        }
        self.rows = 0;
        group.close().map(drop)
    }
}

fn stored(name: &str, ty: &Type) -> Result<Stored> {
    let (physical, logical) = match ty {
        Type::List(element) => {
            let element = vec![Arc::new(stored("element", element)?)];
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

impl Column {
    /// Adds a value that stands inside `depth` lists. Each list takes two definition levels: not null, and not empty.
    fn push(&mut self, value: Value<'_>, depth: i16, repetition: i16) {
        match value.view() {
            View::List([first, rest @ ..]) => {
                self.push(*first, depth + 1, repetition);
                return rest.iter().for_each(|item| self.push(*item, depth + 1, depth + 1));
            }
            View::Null | View::List([]) => {}
            View::Text(_) | View::Json(_) => {
                text::write_value(value, &mut self.text);
                self.words.push(self.text.len() as u64);
            }
            View::Duration(micros) => self.words.push((micros as f64 / SECOND as f64).to_bits()),
            _ => self.words.push(value.word()),
        }
        self.definitions.push(2 * depth + i16::from(!value.is_null()));
        self.repetitions.push(repetition);
    }

    fn write(self, writer: &mut ColumnWriter<'_>) -> Result<usize> {
        fn each<T>(words: &[u64], convert: impl FnMut(u64) -> T) -> Vec<T> {
            words.iter().copied().map(convert).collect()
        }
        let (words, definitions, repetitions) = (&self.words, Some(&self.definitions[..]), Some(&self.repetitions[..]));
        match writer {
            ColumnWriter::BoolColumnWriter(to) => to.write_batch(&each(words, |w| w != 0), definitions, repetitions),
            ColumnWriter::Int32ColumnWriter(to) => to.write_batch(&each(words, |w| w as i32), definitions, repetitions),
            ColumnWriter::Int64ColumnWriter(to) => to.write_batch(&each(words, |w| w as i64), definitions, repetitions),
            ColumnWriter::DoubleColumnWriter(to) => {
                to.write_batch(&each(words, f64::from_bits), definitions, repetitions)
            }
            ColumnWriter::ByteArrayColumnWriter(to) => {
                let (text, mut start) = (bytes::Bytes::from(self.text), 0);
                let next = |end| ByteArray::from(text.slice(std::mem::replace(&mut start, end as usize)..end as usize));
                to.write_batch(&each(words, next), definitions, repetitions)
            }
            _ => unreachable!("the schema has no other type"),
        }
    }
}
