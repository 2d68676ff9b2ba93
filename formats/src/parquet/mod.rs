//! Parquet, which is recognised and refused.

use crate::format::{Definition, Keys, Layout, Nature};
use crate::{Arena, Batch, Chunk, Error, Type};
use std::io;

pub(crate) const PARQUET: Definition = Definition {
    extensions: &["parquet"],
    options: &[],
    nature: Nature::Table,
    keys: Keys::Closed,
    recognises: |head| head.starts_with("PAR1"),
    columns: |_| Err(Error::Usage("parquet is not supported".to_owned())),
    layout: Layout::RowGroups,
};

#[derive(Default)]
pub(crate) struct Groups;
pub(crate) struct GroupReader;
pub(crate) struct GroupWriter;

impl GroupReader {
    pub fn new(_: std::sync::Arc<crate::pass::Shared>) -> Self {
        Self
    }
    pub fn next_chunk(&mut self) -> Option<Chunk> {
        None
    }
    pub fn next_batch<'a>(&'a mut self, _: &'a Arena) -> Result<Option<Batch<'a>>, Error> {
        Ok(None)
    }
}

impl GroupWriter {
    pub fn new(_: &[(String, Type)]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
    pub fn write(&mut self, _: &[u8]) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }
    pub fn finish(self) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
