//! Values that one pass over the rows leaves for the next, on disk if need be.

use crate::Error;
use mrql_runtime::{SegmentWriter, Store, Stored};
use mrql_values::{Arena, Value, row};
use std::sync::Arc;

pub struct SpillQueue {
    writer: SegmentWriter,
    chunks: std::vec::IntoIter<Stored>,
    chunk: Vec<u8>,
    read: usize,
}

impl SpillQueue {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            writer: SegmentWriter::new(store),
            chunks: Default::default(),
            chunk: Vec::new(),
            read: 0,
        }
    }

    pub fn write(&mut self, value: Value<'_>) -> Result<(), Error> {
        Ok(self.writer.append(|out| row::write(value, out))?)
    }

    /// Ends the writing, and starts the reading.
    pub fn rewind(&mut self) -> Result<(), Error> {
        self.chunks = self.writer.finish()?.chunks.into_iter();
        Ok(())
    }

    pub fn next<'a>(&mut self, arena: &'a Arena) -> Result<Value<'a>, Error> {
        if self.read == self.chunk.len() {
            (self.chunk, self.read) = (
                self.chunks
                    .next()
                    .expect("the first pass saw the same rows")
                    .into_bytes()?,
                0,
            );
        }
        let mut rest = &self.chunk[self.read..];
        let value = row::read(&mut rest, arena).copy_into(arena);
        self.read = self.chunk.len() - rest.len();
        Ok(value)
    }
}

/// The values in `bytes`.
pub fn values<'a>(mut bytes: &'a [u8], arena: &'a Arena) -> impl Iterator<Item = Value<'a>> {
    std::iter::from_fn(move || (!bytes.is_empty()).then(|| row::read(&mut bytes, arena)))
}
