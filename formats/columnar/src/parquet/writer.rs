//! Gathers rows into row groups, has them encoded on other threads, and gives the file's bytes as each is done.
//!
//! Where a row group ends depends only on the rows, so the same rows always give the same file.

use crate::arrays::{ColumnBuilder, Durations, arrow_field, weight};
use arrow_schema::{Field, Schema};
use mrql_storage::OrderedWorkers;
use mrql_values::decimal::{POWERS_OF_TEN, WORD_DIGITS};
use mrql_values::{Arena, Batch, DecimalType, Type, columnar};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Stored;
use std::io;
use std::sync::Arc;

/// A row group ends at whichever comes first. The second bounds the writer's memory.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 16 << 20;
/// The row groups that are being encoded hold at most this much between them.
const ENCODING_BYTES: usize = 48 << 20;

pub struct GroupWriter {
    file: SerializedFileWriter<Vec<u8>>,
    encoders: Arc<[ColumnEncoder]>,
    /// The row group that is being gathered, and its rows and bytes.
    columns: Vec<ColumnBuilder>,
    rows: usize,
    bytes: usize,
    workers: OrderedWorkers<Result<Vec<ArrowColumnChunk>>>,
}

/// Encodes the chunks of one column. The library's writer for a chunk starts with tens of kilobytes, and its factory makes
/// those of all its columns at once. So each column has a factory of its own.
struct ColumnEncoder {
    field: Field,
    factory: ArrowRowGroupWriterFactory,
}

impl ColumnEncoder {
    fn new(field: Field, stored: Arc<Stored>, properties: Arc<WriterProperties>) -> Result<Self> {
        let alone = SerializedFileWriter::new(io::sink(), root(vec![stored])?, properties)?;
        let schema = Arc::new(Schema::new(vec![field.clone()]));
        let factory = ArrowRowGroupWriterFactory::try_new(&alone, schema)?;
        Ok(Self { field, factory })
    }

    fn encode(&self, column: ColumnBuilder) -> Result<ArrowColumnChunk> {
        // Each of our types has one leaf. The number of the row group matters only for encryption.
        let mut writer = self.factory.create_column_writers(0)?.swap_remove(0);
        for leaf in compute_leaves(&self.field, &column.finish(Durations::Seconds)?)? {
            writer.write(&leaf)?;
        }
        writer.close()
    }
}

/// The schema of a file with these columns.
fn root(fields: Vec<Arc<Stored>>) -> Result<Arc<Stored>> {
    let root = Stored::group_type_builder("schema").with_fields(fields);
    root.build().map(Arc::new)
}

impl GroupWriter {
    pub fn new(columns: &[(String, Type)], threads: usize) -> io::Result<Self> {
        let fields: Vec<_> = columns
            .iter()
            .map(|(name, ty)| stored_type(name, ty).map(Arc::new))
            .collect::<Result<_>>()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        let properties = Arc::new(properties);
        let encoders = columns.iter().zip(&fields).map(|((name, ty), stored)| {
            let field = arrow_field(name, ty, Durations::Seconds);
            ColumnEncoder::new(field, stored.clone(), properties.clone())
        });
        let encoders = encoders.collect::<Result<_>>()?;
        let file = SerializedFileWriter::new(Vec::new(), root(fields)?, properties)?;
        let columns = columns
            .iter()
            .map(|(_, ty)| ColumnBuilder::new(ty))
            .collect();
        Ok(Self {
            file,
            encoders,
            columns,
            rows: 0,
            bytes: 0,
            workers: OrderedWorkers::new(threads, ENCODING_BYTES),
        })
    }

    /// Takes encoded batches, and gives the bytes that are ready.
    pub fn write(&mut self, batches: &[u8]) -> io::Result<Vec<u8>> {
        let mut arena = Arena::new();
        for encoded in columnar::batches(batches) {
            let mut batch = encoded.decode(&arena);
            while batch.rows() > 0 {
                let (rows, bytes) = self.fitting(&batch, &arena);
                for (builder, column) in self
                    .columns
                    .iter_mut()
                    .zip(batch.slice(0..rows, &arena).columns())
                {
                    builder.append(column, &arena);
                }
                self.rows += rows;
                self.bytes += bytes;
                batch = batch.slice(rows..batch.rows(), &arena);
                if self.rows == GROUP_ROWS || self.bytes >= GROUP_BYTES {
                    self.end_group()?;
                }
            }
            arena.reset();
        }
        Ok(std::mem::take(self.file.inner_mut()))
    }

    /// Writes the last row group, after which it holds no rows and takes none, and gives the bytes that are ready.
    pub fn end_rows(&mut self) -> io::Result<Vec<u8>> {
        self.append_all()?;
        self.columns.clear();
        Ok(std::mem::take(self.file.inner_mut()))
    }

    fn append_all(&mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.end_group()?;
        }
        while let Some(chunks) = self.workers.oldest() {
            self.append(chunks?)?;
        }
        Ok(())
    }

    /// The rest of the file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        self.append_all()?;
        let leaves = self.file.schema_descr().num_columns();
        let mut rest = self.file.into_inner()?;
        declare_type_orders(&mut rest, leaves)?;
        Ok(rest)
    }

    /// How many rows of `batch` belong to the current row group, and their bytes.
    fn fitting<'a>(&self, batch: &Batch<'a>, arena: &'a Arena) -> (usize, usize) {
        let bytes_of = |rows| {
            batch
                .slice(rows, arena)
                .columns()
                .iter()
                .map(weight)
                .sum::<usize>()
        };
        let most = batch.rows().min(GROUP_ROWS - self.rows);
        let all = bytes_of(0..most);
        if self.bytes + all < GROUP_BYTES {
            return (most, all);
        }
        let mut rows = 0;
        let mut bytes = 0;
        while self.bytes + bytes < GROUP_BYTES {
            (rows, bytes) = (rows + 1, bytes + bytes_of(rows..rows + 1));
        }
        (rows, bytes)
    }

    fn end_group(&mut self) -> io::Result<()> {
        while let Some(chunks) = self.workers.make_room(self.bytes) {
            self.append(chunks?)?;
        }
        let encoders = self.encoders.clone();
        let columns: Vec<_> = self.columns.iter_mut().map(ColumnBuilder::take).collect();
        self.workers.start(self.bytes, move || {
            let pairs = encoders.iter().zip(columns);
            pairs
                .map(|(encoder, column)| encoder.encode(column))
                .collect()
        })?;
        self.rows = 0;
        self.bytes = 0;
        Ok(())
    }

    fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        chunks
            .into_iter()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }
}

/// Makes the footer at the end of `file` say that each of its `leaves` has the order of its type.
///
/// For floats the library always declares `IEEE_754_TOTAL_ORDER`, and a reader that is older than that, such as Polars
/// 1.41, cannot open the file. The two orders differ only for NaN, which mrql has not, and for the sign of zero, which
/// readers of the older order must ignore.
fn declare_type_orders(file: &mut [u8], leaves: usize) -> io::Result<()> {
    // In Thrift's compact form, an order is a union's field with an empty struct: its number and type, and two ends.
    const TYPE_ORDER: [u8; 3] = [0x1C, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];
    // The orders are the footer's last field. After them come its end, its length and `PAR1`.
    const TRAILER_BYTES: usize = 1 + 4 + 4;
    let unexpected =
        || io::Error::other("the footer of the Parquet file does not end with its columns' orders");
    let start = file
        .len()
        .checked_sub(leaves * TYPE_ORDER.len() + TRAILER_BYTES)
        .ok_or_else(unexpected)?;
    for order in &mut file[start..].as_chunks_mut().0[..leaves] {
        match *order {
            TYPE_ORDER | TOTAL_ORDER => *order = TYPE_ORDER,
            _ => return Err(unexpected()),
        }
    }
    Ok(())
}

fn stored_type(name: &str, ty: &Type) -> Result<Stored> {
    let (physical, logical) = match ty {
        Type::List(element) => {
            let element = vec![Arc::new(stored_type("element", element)?)];
            let list = Stored::group_type_builder("list")
                .with_repetition(Repetition::REPEATED)
                .with_fields(element);
            let outer = Stored::group_type_builder(name).with_repetition(Repetition::OPTIONAL);
            return outer
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![Arc::new(list.build()?)])
                .build();
        }
        Type::Null => (Physical::INT32, Some(LogicalType::Unknown)),
        Type::Bool => (Physical::BOOLEAN, None),
        Type::Int => (Physical::INT64, None),
        Type::Decimal(ty) if ty.is_stored => return stored_decimal(name, *ty),
        // Parquet's own interval has neither a sign nor microseconds.
        Type::Float | Type::Decimal(_) | Type::Duration | Type::NanoDuration => {
            (Physical::DOUBLE, None)
        }
        Type::NanoTime => (
            Physical::INT64,
            Some(LogicalType::timestamp(true, TimeUnit::NANOS)),
        ),
        Type::Date => (Physical::INT32, Some(LogicalType::Date)),
        Type::Time => (
            Physical::INT64,
            Some(LogicalType::timestamp(true, TimeUnit::MICROS)),
        ),
        Type::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Type::Json | Type::Object(_) => (Physical::BYTE_ARRAY, Some(LogicalType::Json)),
    };
    Stored::primitive_type_builder(name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical)
        .build()
}

/// It has the least physical type that holds its digits.
fn stored_decimal(name: &str, ty: DecimalType) -> Result<Stored> {
    let leaf = match ty.digits {
        ..=9 => Stored::primitive_type_builder(name, Physical::INT32),
        10..=WORD_DIGITS => Stored::primitive_type_builder(name, Physical::INT64),
        digits => {
            let bits_with_sign = POWERS_OF_TEN[usize::from(digits)].ilog2() + 2;
            Stored::primitive_type_builder(name, Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(bits_with_sign.div_ceil(8) as i32)
        }
    };
    leaf.with_repetition(Repetition::OPTIONAL)
        .with_logical_type(Some(LogicalType::decimal(
            ty.places.into(),
            ty.digits.into(),
        )))
        .with_precision(ty.digits.into())
        .with_scale(ty.places.into())
        .build()
}
