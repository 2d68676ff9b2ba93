//! A table in memory, which comes and goes through Arrow's C stream interface.

use crate::CStream;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchIterator, StructArray};
use arrow_schema::SchemaRef;
use mrql_schema::Error;
use std::sync::Arc;

/// Record batches of one schema. A clone shares them, and they can be read any number of times.
#[derive(Clone)]
pub struct Frame {
    pub schema: SchemaRef,
    pub batches: Arc<[RecordBatch]>,
    rows: usize,
    bytes: u64,
}

impl Frame {
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        let arrays = batches.iter().flat_map(RecordBatch::columns);
        let bytes = arrays
            .map(|array| {
                array
                    .to_data()
                    .get_slice_memory_size()
                    .unwrap_or(8 * array.len()) as u64
            })
            .sum();
        Self {
            schema,
            batches: batches.into(),
            rows,
            bytes,
        }
    }

    /// Reads `stream` to its end, and keeps its arrays where they are. Messages call it `name`.
    ///
    /// `go_on` is asked after each record batch, and its error ends the reading.
    pub fn import<E: From<Error>>(
        mut stream: CStream,
        name: &str,
        mut go_on: impl FnMut() -> Result<(), E>,
    ) -> Result<Self, E> {
        let failed = |cause| Error::in_file(name, format!("cannot be read as a table: {cause}"));
        let schema = stream.schema().map_err(failed)?;
        let mut batches = Vec::new();
        while let Some(batch) = stream.next(&schema).transpose() {
            go_on()?;
            batches.push(batch.map_err(failed)?);
        }
        Ok(Self::new(schema, batches))
    }

    /// A stream of its record batches, which are not copied.
    pub fn export(&self) -> CStream {
        let batches = self.batches.clone();
        let each = (0..batches.len()).map(move |at| Ok(batches[at].clone()));
        CStream(FFI_ArrowArrayStream::new(Box::new(
            RecordBatchIterator::new(each, self.schema.clone()),
        )))
    }

    /// An `ArrowSchema` and an `ArrowArray` of all its rows, which are copied unless they are one record batch.
    pub fn export_array(&self) -> Result<(impl Send + use<>, impl Send + use<>), Error> {
        let failed = |error| Error::in_file("the result", error);
        let batch = match &*self.batches {
            [only] => only.clone(),
            all => arrow_select::concat::concat_batches(&self.schema, all).map_err(failed)?,
        };
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(failed)?;
        Ok((
            schema,
            FFI_ArrowArray::new(&StructArray::from(batch).into_data()),
        ))
    }

    /// The names of its columns.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.schema
            .fields()
            .iter()
            .map(|field| field.name().as_str())
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// About how many bytes its values take.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Each record batch as a frame of its own.
    pub fn batches(&self) -> impl Iterator<Item = Self> {
        self.batches
            .iter()
            .map(|batch| Self::new(self.schema.clone(), vec![batch.clone()]))
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Frame")
            .field("columns", &Vec::from_iter(self.columns()))
            .field("rows", &self.rows)
            .finish()
    }
}
