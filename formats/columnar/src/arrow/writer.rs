//! Gathers rows into record batches, and gives the bytes of each as it is done.

use super::builder::{BatchBuilder, schema_of};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use mrql_values::{Arena, Type, columnar};
use std::io;

/// The two forms of Arrow's IPC format.
#[derive(Clone, Copy)]
pub enum IpcForm {
    /// With a footer, by which a reader finds each record batch.
    File,
    /// For a reader that cannot seek.
    Stream,
}

pub struct IpcWriter {
    out: Out,
    schema: SchemaRef,
    gathered: BatchBuilder,
    has_rows: bool,
}

enum Out {
    File(FileWriter<Vec<u8>>),
    Stream(StreamWriter<Vec<u8>>),
}

impl IpcWriter {
    pub fn new(columns: &[(String, Type)], form: IpcForm) -> io::Result<Self> {
        let schema = schema_of(columns);
        let out = match form {
            IpcForm::File => FileWriter::try_new(Vec::new(), &schema).map(Out::File),
            IpcForm::Stream => StreamWriter::try_new(Vec::new(), &schema).map(Out::Stream),
        };
        Ok(Self {
            out: out.map_err(io::Error::other)?,
            schema,
            gathered: BatchBuilder::new(columns),
            has_rows: false,
        })
    }

    /// Takes encoded batches, and gives the bytes that are ready.
    pub fn write(&mut self, batches: &[u8]) -> io::Result<Vec<u8>> {
        let mut arena = Arena::new();
        for encoded in columnar::batches(batches) {
            self.gathered.append(&encoded.decode(&arena), &arena);
            arena.reset();
            if self.gathered.is_full() {
                self.end_batch().map_err(io::Error::other)?;
            }
        }
        Ok(self.ready())
    }

    /// The bytes of all rows so far.
    pub fn flush(&mut self) -> io::Result<Vec<u8>> {
        self.end_batch().map_err(io::Error::other)?;
        Ok(self.ready())
    }

    /// The rest of the bytes.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        let rest = self.end_batch().and_then(|()| match self.out {
            Out::File(writer) => writer.into_inner(),
            Out::Stream(writer) => writer.into_inner(),
        });
        rest.map_err(io::Error::other)
    }

    /// The schema is held back until there are rows, since alone it would pass for a whole stream if the run failed.
    fn ready(&mut self) -> Vec<u8> {
        match &mut self.out {
            _ if !self.has_rows => Vec::new(),
            Out::File(writer) => std::mem::take(writer.get_mut()),
            Out::Stream(writer) => std::mem::take(writer.get_mut()),
        }
    }

    fn end_batch(&mut self) -> Result<(), ArrowError> {
        if self.gathered.rows == 0 {
            return Ok(());
        }
        let next = self.gathered.successor();
        let batch = std::mem::replace(&mut self.gathered, next).finish(&self.schema)?;
        self.has_rows = true;
        match &mut self.out {
            Out::File(writer) => writer.write(&batch),
            Out::Stream(writer) => writer.write(&batch),
        }
    }
}
