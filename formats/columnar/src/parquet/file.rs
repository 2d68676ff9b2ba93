//! An open Parquet file, which many threads may read at once.

use super::guard::{cause, guarded};
use super::shape::{RootColumn, StoredColumn, first_leaves};
use super::{hidden_types, in_table};
use crate::table_schema::TableFile;
use bytes::Bytes;
use mrql_input::Scan;
use mrql_schema::Error;
use mrql_storage::{Handle, InputFile};
use mrql_values::text;
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

/// Enough for nearly every page header, which is all that is read as a stream.
const HEADER_BYTES: usize = 512;

/// What the end of a file says.
pub(super) struct Footer {
    pub metadata: ParquetMetaData,
    pub columns: Vec<RootColumn>,
}

impl Footer {
    pub fn read(file: &InputFile) -> Result<Self, Error> {
        let bytes = FileBytes::open(file)?;
        guarded(file, || {
            let metadata = read_metadata(&bytes)?;
            let fields = metadata
                .file_metadata()
                .schema_descr()
                .root_schema()
                .get_fields();
            let names = text::distinct_names(
                &fields.iter().map(|field| field.name()).collect::<Vec<_>>(),
                |_| String::new(),
            );
            let mut hidden = hidden_types::of(metadata.file_metadata())
                .into_iter()
                .flatten();
            let columns = names
                .into_iter()
                .zip(first_leaves(&metadata))
                .zip(fields)
                .map(|((name, first_leaf), field)| RootColumn {
                    name,
                    first_leaf,
                    stored: hidden.next().unwrap_or(Ok(Vec::new())).and_then(|hidden| {
                        StoredColumn::new(field, &hidden).map_err(|error| cause(&error))
                    }),
                });
            Ok(Self {
                columns: columns.collect(),
                metadata,
            })
        })
    }
}

fn read_metadata(bytes: &FileBytes) -> Outcome<ParquetMetaData> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(bytes)?;
    let mut rows = metadata
        .row_groups()
        .iter()
        .map(|group| u64::try_from(group.num_rows()).ok());
    let total = rows.try_fold(0_u64, |sum, rows| sum.checked_add(rows?));
    if total.is_none() || total != metadata.file_metadata().num_rows().try_into().ok() {
        return Err(ParquetError::General(
            "its counts of rows disagree, so it is damaged".to_owned(),
        ));
    }
    Ok(metadata)
}

pub(super) struct ParquetFile {
    pub bytes: Arc<FileBytes>,
    pub footer: Arc<Footer>,
    /// The place of each column, by the name that the source gives it.
    places: HashMap<String, usize>,
    /// The rows that its table has deleted, as ascending ranges.
    pub deleted: Arc<[Range<u64>]>,
}

impl ParquetFile {
    pub fn open(file: &InputFile, scan: &Scan) -> Result<Self, Error> {
        let bytes = Arc::new(FileBytes::open(file)?);
        if let Some(schema) = scan.options.notes.get() {
            let metadata = guarded(file, || read_metadata(&bytes))?;
            let columns = in_table::columns(&metadata, schema, scan);
            let places = columns
                .iter()
                .map(|column| column.name.clone())
                .zip(0..)
                .collect();
            let deleted = file
                .notes
                .get::<TableFile>()
                .map(|logged| logged.deleted.clone())
                .unwrap_or_default();
            if deleted
                .last()
                .is_some_and(|last| last.end > metadata.file_metadata().num_rows() as u64)
            {
                return Err(Error::in_file(
                    &file.name,
                    "its table's log deletes rows that it does not have",
                ));
            }
            let logged = file.notes.get::<TableFile>().and_then(|logged| logged.rows);
            let gone: u64 = deleted.iter().map(|range| range.end - range.start).sum();
            if logged.is_some_and(|rows| rows + gone != metadata.file_metadata().num_rows() as u64)
            {
                let message =
                    "its table's log gives it another number of rows, so it has been changed";
                return Err(Error::in_file(&file.name, message));
            }
            return Ok(Self {
                bytes,
                footer: Arc::new(Footer { metadata, columns }),
                places,
                deleted,
            });
        }
        let footer = match file.parsed.clone().map(Arc::downcast) {
            Some(Ok(footer)) => footer,
            _ => Arc::new(Footer::read(file)?),
        };
        let places = file
            .header
            .iter()
            .flat_map(|header| header.names.iter().cloned())
            .zip(0..)
            .collect();
        Ok(Self {
            bytes,
            footer,
            places,
            deleted: Arc::default(),
        })
    }

    pub fn column(&self, name: &str) -> Option<&RootColumn> {
        self.footer.columns.get(*self.places.get(name)?)
    }
}

/// Where a column chunk lies, as far as a footer that may be damaged says.
pub(super) fn stored_range(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk
        .dictionary_page_offset()
        .unwrap_or(chunk.data_page_offset())
        .max(0) as u64;
    start..start + chunk.compressed_size().max(0) as u64
}

/// Unlike a `File`, each copy has a position of its own.
#[derive(Clone)]
pub(super) struct FileBytes {
    pub handle: Arc<Handle>,
    at: u64,
    size: u64,
}

impl FileBytes {
    fn open(file: &InputFile) -> Result<Self, Error> {
        let size = file
            .size()
            .ok_or_else(|| Error::in_file(&file.name, "parquet cannot be read from a pipe"))?;
        Ok(Self {
            handle: file.open()?,
            at: 0,
            size,
        })
    }

    /// The same for a reader of one column chunk. Of an object, nothing beyond that is fetched ahead.
    pub fn for_chunk(self: &Arc<Self>, chunk: &ColumnChunkMetaData) -> Arc<Self> {
        let Handle::Object(whole) = &*self.handle else {
            return self.clone();
        };
        Arc::new(Self {
            handle: Arc::new(Handle::Object(whole.object.reader(stored_range(chunk)))),
            ..**self
        })
    }
}

impl Read for FileBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.handle
            .read_at(buffer, self.at)
            .inspect(|&length| self.at += length as u64)
    }
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<Self>;

    fn get_read(&self, at: u64) -> Outcome<Self::T> {
        Ok(BufReader::with_capacity(
            HEADER_BYTES,
            Self { at, ..self.clone() },
        ))
    }

    fn get_bytes(&self, at: u64, length: usize) -> Outcome<Bytes> {
        if length as u64 > self.size.saturating_sub(at) {
            return Err(ParquetError::General(
                "it is cut short or damaged".to_owned(),
            ));
        }
        let mut bytes = vec![0; length];
        Self { at, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
