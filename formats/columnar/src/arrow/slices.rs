//! Hands out the record batches of a scan in order, the long ones in slices.

use super::ipc::{Message, Messages, Patience};
use super::schema::{self, RootColumn};
use super::{frame_of, guarded};
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use mrql_input::{Chunk, Claim, Coverage, SAMPLE_ROW_BYTES, Scan};
use mrql_schema::Error;
use mrql_storage::InputFile;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

const FRAME_SLICE_ROWS: usize = 1 << 16;
/// The readers of a message's slices wait until one has decoded it, so only an unusually long one is cut.
const MESSAGE_SLICE_ROWS: usize = 1 << 19;
/// A sample is the first rows of about so many slices.
const SAMPLE_SLICES: u64 = 16;
/// A sample of what can only be read in order keeps to its start. A pipe could not be read again after much more.
const SAMPLE_STREAM_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Slices {
    next_file: usize,
    file: Option<OpenFile>,
    /// The record batch that is being cut, and its rows that are left.
    batch: Option<(Arc<SharedBatch>, Range<usize>)>,
    part: u64,
    /// The bytes of all slices so far, and how many there must be before a sample takes the next.
    passed_bytes: u64,
    next_sampled: u64,
    has_failed: bool,
}

struct OpenFile {
    index: usize,
    batches: Batches,
    projection: Arc<Projection>,
    claimed_rows: u64,
}

enum Batches {
    /// The number of the next.
    InFrame(usize),
    Stored(Box<Messages>),
}

/// Which columns of a file a scan reads.
pub(super) struct Projection {
    columns: Vec<RootColumn>,
    /// Their places in the file, each once.
    places: Vec<usize>,
    /// For each field, its column among those, unless the file lacks it.
    slots: Vec<Option<usize>>,
}

/// A record batch, of which any number of readers may each have a slice.
pub(super) struct SharedBatch {
    pub projection: Arc<Projection>,
    pub rows: usize,
    bytes: u64,
    content: Content,
}

enum Content {
    Decoded(RecordBatch),
    Encoded(Message, Mutex<Option<RecordBatch>>),
}

/// Some rows of a record batch.
pub struct Slice {
    pub(super) batch: Arc<SharedBatch>,
    pub(super) rows: Range<usize>,
}

impl Slices {
    pub fn next(
        &mut self,
        scan: &Scan,
        coverage: Coverage,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Claim<Slice>> {
        let Coverage::Sample { bytes } = coverage else {
            return self.claim(
                scan,
                Patience {
                    most_bytes: u64::MAX,
                    is_stopped,
                },
            );
        };
        let step = scan.files.iter().filter_map(InputFile::share).sum::<u64>() / SAMPLE_SLICES;
        loop {
            let mut claim = self.claim(
                scan,
                Patience {
                    most_bytes: SAMPLE_STREAM_BYTES,
                    is_stopped,
                },
            )?;
            self.passed_bytes += claim.chunk.bytes;
            if let Ok(Slice { rows, .. }) = &mut claim.content
                && self.passed_bytes > self.next_sampled
            {
                // A slice that stands for several steps gives the rows of them all.
                let steps = (self.passed_bytes - self.next_sampled)
                    .div_ceil(step.max(1))
                    .min(SAMPLE_SLICES);
                let taken = (rows.len() as u64)
                    .min(steps * bytes.div_ceil(SAMPLE_ROW_BYTES * SAMPLE_SLICES));
                self.next_sampled += steps * step;
                claim.chunk.bytes = share(claim.chunk.bytes, taken as usize, rows.len());
                rows.end = rows.start + taken as usize;
                return Some(claim);
            }
        }
    }

    fn claim(&mut self, scan: &Scan, patience: Patience<'_>) -> Option<Claim<Slice>> {
        let found = if self.has_failed {
            Ok(None)
        } else {
            self.next_slice(scan, patience)
        };
        let slice = found
            .transpose()
            .filter(|slice| slice.is_ok() || !(patience.is_stopped)())?;
        let (rows, bytes) = slice.as_ref().map_or((0, 0), |Slice { batch, rows }| {
            (rows.len(), share(batch.bytes, rows.len(), batch.rows))
        });
        let first_row = self.file.as_mut().map_or(0, |file| {
            file.claimed_rows += rows as u64;
            file.claimed_rows - rows as u64
        });
        self.part += 1;
        self.has_failed = slice.is_err();
        Some(Claim {
            chunk: Chunk {
                part: self.part - 1,
                bytes,
            },
            file: self.next_file - 1,
            first_row,
            content: slice,
        })
    }

    fn next_slice(&mut self, scan: &Scan, patience: Patience<'_>) -> Result<Option<Slice>, Error> {
        loop {
            if let Some((batch, mut left)) = self.batch.take().filter(|(_, left)| !left.is_empty())
            {
                let most = if let Content::Decoded(_) = batch.content {
                    FRAME_SLICE_ROWS
                } else {
                    MESSAGE_SLICE_ROWS
                };
                let rows = left.start..left.start + left.len().min(most);
                left.start = rows.end;
                self.batch = (!left.is_empty()).then(|| (batch.clone(), left));
                return Ok(Some(Slice { batch, rows }));
            }
            match self
                .file
                .as_mut()
                .map(|file| file.next_batch(scan, patience))
                .transpose()?
                .flatten()
            {
                Some(batch @ SharedBatch { rows, .. }) => {
                    self.batch = Some((Arc::new(batch), 0..rows))
                }
                None if self.next_file == scan.files.len() => {
                    self.file = None;
                    return Ok(None);
                }
                None => {
                    self.file = None;
                    self.next_file += 1;
                    self.file = Some(OpenFile::open(self.next_file - 1, scan)?);
                }
            }
        }
    }
}

/// The part of `bytes` that `some` of `all` rows take.
fn share(bytes: u64, some: usize, all: usize) -> u64 {
    (u128::from(bytes) * some as u128 / all.max(1) as u128) as u64
}

impl OpenFile {
    fn open(index: usize, scan: &Scan) -> Result<Self, Error> {
        let file = &scan.files[index];
        let (schema, batches) = match frame_of(file) {
            Some(frame) => (frame.schema.clone(), Batches::InFrame(0)),
            None => Messages::open(file)
                .map(|messages| (messages.schema(), Batches::Stored(Box::new(messages))))?,
        };
        Ok(Self {
            index,
            batches,
            projection: Arc::new(Projection::new(&schema, file, scan)),
            claimed_rows: 0,
        })
    }

    fn next_batch(
        &mut self,
        scan: &Scan,
        patience: Patience<'_>,
    ) -> Result<Option<SharedBatch>, Error> {
        let file = &scan.files[self.index];
        let projection = self.projection.clone();
        match &mut self.batches {
            Batches::InFrame(next) => {
                let frame = frame_of(file).expect("it was one when it was opened");
                let Some(batch) = frame.batches.get(*next) else {
                    return Ok(None);
                };
                *next += 1;
                let rows = batch.num_rows();
                let bytes = share(frame.bytes(), batch.num_rows(), frame.rows());
                let content =
                    Content::Decoded(guarded(file, || batch.project(&projection.places))?);
                Ok(Some(SharedBatch {
                    projection,
                    rows,
                    bytes,
                    content,
                }))
            }
            // Of a file that can only be read in order, the first split has all.
            Batches::Stored(messages) if !messages.is_seekable() && file.continues() => Ok(None),
            Batches::Stored(messages) => loop {
                let Some(message) = guarded(file, || messages.next(patience))? else {
                    return Ok(None);
                };
                if !messages.is_seekable()
                    || file
                        .window()
                        .is_none_or(|it| it.contains(&message.bytes.start))
                {
                    let rows = message.rows;
                    let bytes = message.bytes.end - message.bytes.start;
                    let content = Content::Encoded(message, Mutex::default());
                    return Ok(Some(SharedBatch {
                        projection,
                        rows,
                        bytes,
                        content,
                    }));
                }
            },
        }
    }
}

impl Projection {
    fn new(schema: &Schema, file: &InputFile, scan: &Scan) -> Self {
        let columns = schema::columns(schema);
        let names = file.header.iter().flat_map(|header| &header.names);
        let all: HashMap<_, _> = names.zip(0..columns.len()).collect();
        let wanted: Vec<_> = scan
            .fields
            .iter()
            .map(|field| all.get(&field.column).copied())
            .collect();
        let mut places: Vec<_> = wanted.iter().flatten().copied().collect();
        places.sort_unstable();
        places.dedup();
        let slots = wanted
            .iter()
            .map(|place| places.binary_search(&(*place)?).ok())
            .collect();
        Self {
            columns,
            places,
            slots,
        }
    }

    /// The column of the field with this number and its place in a decoded batch, unless the file lacks it.
    pub fn column(&self, field: usize) -> Option<(&RootColumn, usize)> {
        self.slots[field].map(|slot| (&self.columns[self.places[slot]], slot))
    }
}

impl SharedBatch {
    /// The projected columns. It is `None` if there are none.
    pub fn decoded(&self, file: &InputFile) -> Result<Option<RecordBatch>, Error> {
        match &self.content {
            _ if self.projection.places.is_empty() => Ok(None),
            Content::Decoded(batch) => Ok(Some(batch.clone())),
            Content::Encoded(message, decoded) => {
                let decoded = &mut *mrql_storage::lock(decoded);
                if decoded.is_none() {
                    *decoded = Some(guarded(file, || message.decode(&self.projection.places))?);
                }
                Ok(decoded.clone())
            }
        }
    }
}
