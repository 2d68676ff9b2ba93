//! An open Parquet file, which many threads may read at once.

use super::tree::{self, Node};
use crate::Error;
use crate::files::{Handle, InputFile};
use bytes::Bytes;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(super) struct Opened {
    stored: Arc<Stored>,
    pub metadata: ParquetMetaData,
    pub columns: Vec<(String, Node)>,
}

impl Opened {
    pub fn new(file: &InputFile) -> Result<Self, Error> {
        let size = file.size().ok_or_else(|| Error::in_file(&file.name, "parquet cannot be read from a pipe"))?;
        let stored = Arc::new(Stored { file: file.open()?, at: 0, size });
        guarded(file, || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&*stored)?;
            let columns = tree::columns(metadata.file_metadata().schema_descr().root_schema())?;
            Ok(Self { stored, metadata, columns })
        })
    }

    pub fn column(&self, name: &str) -> Option<&Node> {
        self.columns.iter().find(|(other, _)| other == name).map(|(_, node)| node)
    }

    pub fn leaf_reader(&self, group: usize, leaf: usize) -> Outcome<ColumnReader> {
        let group = self.metadata.row_group(group);
        let pages =
            SerializedPageReader::new(self.stored.clone(), group.column(leaf), group.num_rows() as usize, None)?;
        Ok(get_column_reader(group.column(leaf).column_descr_ptr(), Box::new(pages)))
    }
}

/// Does `work` on `file`, whose decoders may panic on damaged bytes.
pub(super) fn guarded<T>(file: &InputFile, work: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(done)) => return Ok(done),
        Ok(Err(ParquetError::General(message))) => message,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged".to_owned(),
    };
    file.open()?;
    Err(Error::in_file(&file.name, format!("cannot be read as parquet: {cause}")))
}

/// Unlike a `File`, each copy has a position of its own.
#[derive(Clone)]
struct Stored {
    file: Arc<Handle>,
    at: u64,
    size: u64,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.at).inspect(|&length| self.at += length as u64)
    }
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Stored {
    type T = BufReader<Self>;

    fn get_read(&self, at: u64) -> Outcome<Self::T> {
        Ok(BufReader::new(Self { at, ..self.clone() }))
    }

    fn get_bytes(&self, at: u64, length: usize) -> Outcome<Bytes> {
        if length as u64 > self.size.saturating_sub(at) {
            return Err(ParquetError::General("it is cut short or damaged".to_owned()));
        }
        let mut bytes = vec![0; length];
        Self { at, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
