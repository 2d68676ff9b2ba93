//! Gathers batches into record batches, and those into a frame.

use crate::Frame;
use crate::arrays::{ColumnBuilder, Durations, arrow_field};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use mrql_schema::Error;
use mrql_storage::lock;
use mrql_values::{Arena, Batch, Type};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// A record batch ends once it has either.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_BYTES: usize = 16 << 20;
/// In a frame, neighbours of fewer rows are joined, since each record batch costs its readers some time.
const FEW_ROWS: usize = 1 << 10;
/// So many short record batches stay within the 2 GiB of text that one can hold.
const MOST_JOINED: usize = 64;
/// About one for each thread.
const MOST_SPARE: usize = 32;

pub(super) fn schema_of(columns: &[(String, Type)]) -> SchemaRef {
    let fields = columns
        .iter()
        .map(|(name, ty)| arrow_field(name, ty, Durations::Counted));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// One record batch, while it is gathered.
pub(super) struct BatchBuilder {
    columns: Vec<ColumnBuilder>,
    pub rows: usize,
}

impl BatchBuilder {
    pub fn new(columns: &[(String, Type)]) -> Self {
        Self {
            columns: columns
                .iter()
                .map(|(_, ty)| ColumnBuilder::new(ty))
                .collect(),
            rows: 0,
        }
    }

    /// An empty one with room for as much as this holds.
    pub fn successor(&self) -> Self {
        Self {
            columns: self.columns.iter().map(ColumnBuilder::successor).collect(),
            rows: 0,
        }
    }

    pub fn append<'a>(&mut self, batch: &Batch<'a>, arena: &'a Arena) {
        self.columns
            .iter_mut()
            .zip(batch.columns())
            .for_each(|(builder, column)| builder.append(column, arena));
        self.rows += batch.rows();
    }

    pub fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS
            || self.columns.iter().map(ColumnBuilder::bytes).sum::<usize>() >= BATCH_BYTES
    }

    pub fn finish(self, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
        let arrays = self
            .columns
            .into_iter()
            .map(|column| column.finish(Durations::Counted));
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(
            schema.clone(),
            arrays.collect::<Result<_, _>>()?,
            &options,
        )
    }
}

/// A result that becomes a [`Frame`].
///
/// Each value is copied once, by the thread that has made it, to where it stays. The pieces that an engine puts in
/// order hold no rows, only the numbers of the record batches that do.
pub struct FrameBuilder {
    encoder: FrameEncoder,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The short record batches after those.
    short: Vec<RecordBatch>,
}

/// Makes the pieces that [`FrameBuilder::write`] takes, on any thread.
#[derive(Clone)]
pub struct FrameEncoder {
    columns: Arc<[(String, Type)]>,
    unwritten: Arc<Mutex<Unwritten>>,
}

#[derive(Default)]
struct Unwritten {
    /// By number. One that a thread is adding to is absent.
    builders: HashMap<u64, BatchBuilder>,
    count: u64,
    /// Empty ones, each with as much room as one that was written has needed. They spare the copying of growth.
    spare: Vec<BatchBuilder>,
}

impl FrameEncoder {
    /// Adds the rows of `batch` to the piece `out`.
    pub fn encode(&self, batch: &Batch<'_>, out: &mut Vec<u8>) {
        let (number, mut builder) = {
            let unwritten = &mut *lock(&self.unwritten);
            let last = out.last_chunk().map(|number| u64::from_le_bytes(*number));
            let open = last.filter(|number| !unwritten.builders[number].is_full());
            open.and_then(|number| unwritten.builders.remove_entry(&number))
                .unwrap_or_else(|| {
                    unwritten.count += 1;
                    out.extend(unwritten.count.to_le_bytes());
                    let roomy = last
                        .map(|full| unwritten.builders[&full].successor())
                        .or_else(|| unwritten.spare.pop());
                    (
                        unwritten.count,
                        roomy.unwrap_or_else(|| BatchBuilder::new(&self.columns)),
                    )
                })
        };
        builder.append(batch, &Arena::new());
        lock(&self.unwritten).builders.insert(number, builder);
    }
}

impl FrameBuilder {
    /// Gets ready for rows of these columns.
    pub fn new(columns: &[(String, Type)]) -> Self {
        let encoder = FrameEncoder {
            columns: columns.into(),
            unwritten: Arc::default(),
        };
        Self {
            encoder,
            schema: schema_of(columns),
            batches: Vec::new(),
            short: Vec::new(),
        }
    }

    /// What makes the pieces that [`write`](Self::write) takes.
    pub fn encoder(&self) -> FrameEncoder {
        self.encoder.clone()
    }

    /// Takes the next piece of the result.
    ///
    /// # Panics
    /// If its encoder has not made the piece, or that has been written before.
    pub fn write(&mut self, piece: &[u8]) -> Result<(), Error> {
        for number in piece.as_chunks().0 {
            let mut unwritten = lock(&self.encoder.unwritten);
            let builder = unwritten
                .builders
                .remove(&u64::from_le_bytes(*number))
                .expect("a piece is written once");
            if unwritten.spare.len() < MOST_SPARE {
                unwritten.spare.push(builder.successor());
            }
            drop(unwritten);
            let batch = builder.finish(&self.schema).map_err(failed)?;
            if batch.num_rows() >= FEW_ROWS || batch.get_array_memory_size() >= BATCH_BYTES {
                self.join_short()?;
                self.batches.push(batch);
            } else {
                self.short.push(batch);
                if self.short.len() == MOST_JOINED {
                    self.join_short()?;
                }
            }
        }
        Ok(())
    }

    fn join_short(&mut self) -> Result<(), Error> {
        if !self.short.is_empty() {
            let short = std::mem::take(&mut self.short);
            self.batches
                .push(arrow_select::concat::concat_batches(&self.schema, &short).map_err(failed)?);
        }
        Ok(())
    }

    /// All rows that have been written.
    pub fn finish(mut self) -> Result<Frame, Error> {
        self.join_short()?;
        Ok(Frame::new(self.schema, self.batches))
    }
}

fn failed(error: ArrowError) -> Error {
    Error::Write {
        file: "the result".to_owned(),
        cause: std::io::Error::other(error),
    }
}
