//! Finds the messages of an Arrow file or stream. The library decodes each, on the thread that claims it.
//!
//! A stream is a schema and then dictionaries and record batches, each of them metadata and a body. The file form adds
//! a footer that lists them. It has to be read by that, since what Polars writes before it is not a valid stream.

use super::{guarded, refusal};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::convert::{MessageBuffer, try_fb_to_schema};
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{Endianness, MessageHeader, root_as_footer};
use arrow_schema::{ArrowError, SchemaRef};
use mrql_schema::Error;
use mrql_storage::{Access, Decoding, Handle, InputFile, RangeReader, Spool};
use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

const FILE_SIGNATURE: &[u8] = b"ARROW1";
const OLD_FEATHER_SIGNATURE: &[u8] = b"FEA1";
/// What stands before the length of each message's metadata, since Arrow 0.15.
const CONTINUATION: [u8; 4] = [0xFF; 4];
/// A damaged length must not claim all memory, so room for more than this is made only as the bytes come.
const MOST_RESERVED_BYTES: u64 = 64 << 20;

type Outcome<T> = Result<T, ArrowError>;

/// The record batches of one file, in order.
pub(super) struct Messages {
    input: Input,
    /// In the file form, where the messages that are left start.
    listed: Option<std::vec::IntoIter<u64>>,
    schema: SchemaRef,
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
}

/// A record batch that has not been decoded.
pub(super) struct Message {
    pub rows: usize,
    /// Where it lies in its file.
    pub bytes: Range<u64>,
    metadata: MessageBuffer,
    body: Body,
    schema: SchemaRef,
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
}

enum Body {
    Unread(Arc<Handle>, Range<u64>),
    Read(Buffer),
}

/// The bytes of a file, after any compression of the whole is undone.
struct Input {
    access: Access,
    position: u64,
}

/// When to stop reading a pipe, or a compressed file, before its end.
#[derive(Clone, Copy)]
pub(super) struct Patience<'p> {
    /// No body is read that ends after so many bytes.
    pub most_bytes: u64,
    /// It is asked whenever a pipe pauses.
    pub is_stopped: &'p dyn Fn() -> bool,
}

impl Patience<'_> {
    pub const ENDLESS: Patience<'static> = Patience {
        most_bytes: u64::MAX,
        is_stopped: &|| false,
    };
}

/// `file`, or a copy of its content if it has the file form and can only be read in order.
pub(super) fn made_seekable(file: &InputFile, spool: &mut Spool) -> Result<InputFile, Error> {
    let Access::Decoded(stream, _) = file.access(&Decoding::default())? else {
        return Ok(file.clone());
    };
    let mut stream = Waiting(stream, Patience::ENDLESS);
    let mut start = Vec::new();
    stream
        .by_ref()
        .take(FILE_SIGNATURE.len() as u64)
        .read_to_end(&mut start)
        .map_err(Error::reading(&file.name))?;
    if start != FILE_SIGNATURE {
        return Ok(file.clone());
    }
    let copy = spool.add(|out| io::copy(&mut FILE_SIGNATURE.chain(stream), out).map(drop));
    Ok(file.unpacked(copy.map_err(Error::reading(&file.name))?))
}

impl Messages {
    /// Reads the schema.
    pub fn open(file: &InputFile) -> Result<Self, Error> {
        let mut input = Input {
            access: file.access(&Decoding::default())?,
            position: 0,
        };
        guarded(file, || {
            let (schema, listed) = match input.footer()? {
                Some((schema, offsets)) => (schema, Some(offsets.into_iter())),
                None => (input.first_schema()?, None),
            };
            Ok(Self {
                input,
                listed,
                schema,
                dictionaries: Arc::default(),
            })
        })
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Whether a message can be passed over unread.
    pub fn is_seekable(&self) -> bool {
        matches!(self.input.access, Access::Direct(..))
    }

    /// The next record batch. It takes in the dictionaries before it.
    pub fn next(&mut self, patience: Patience<'_>) -> Outcome<Option<Message>> {
        loop {
            if let Some(listed) = &mut self.listed {
                let Some(offset) = listed.next() else {
                    return Ok(None);
                };
                self.input.position = offset;
            }
            let start = self.input.position;
            let metadata = match self.input.metadata(patience)? {
                Some(metadata) => metadata,
                None if self.listed.is_some() => return Err(refusal("it is cut short or damaged")),
                None => return Ok(None),
            };
            let message = metadata.as_ref();
            let length =
                u64::try_from(message.bodyLength()).map_err(|_| refusal("it is damaged"))?;
            if !self.is_seekable()
                && self.input.position.saturating_add(length) > patience.most_bytes
            {
                return Ok(None);
            }
            let body = self.input.body(length, patience)?;
            if let Some(batch) = message.header_as_record_batch() {
                let first_column = batch.nodes().and_then(|nodes| nodes.iter().next());
                let rows = usize::try_from(batch.length()).ok();
                let rows = rows.filter(|_| {
                    first_column.is_none_or(|column| column.length() == batch.length())
                });
                let rows =
                    rows.ok_or_else(|| refusal("its counts of rows disagree, so it is damaged"))?;
                let bytes = start..self.input.position;
                let schema = self.schema();
                let dictionaries = self.dictionaries.clone();
                return Ok(Some(Message {
                    rows,
                    bytes,
                    metadata,
                    body,
                    schema,
                    dictionaries,
                }));
            } else if let Some(dictionary) = message.header_as_dictionary_batch() {
                let dictionaries = Arc::make_mut(&mut self.dictionaries);
                read_dictionary(
                    &body.load()?,
                    dictionary,
                    &self.schema,
                    dictionaries,
                    &message.version(),
                )?;
            } else if self.listed.is_some() || message.header_type() != MessageHeader::Schema {
                return Err(refusal("it has a message that is no record batch"));
            } else if schema_of(message.header_as_schema())?.fields() == self.schema.fields() {
                // Another stream follows, as after `cat`.
                self.dictionaries = Arc::default();
            } else {
                return Err(refusal(
                    "it holds a second stream with different columns; put each stream in its own file",
                ));
            }
        }
    }
}

impl Message {
    /// The columns at these `places`.
    pub fn decode(&self, places: &[usize]) -> Outcome<RecordBatch> {
        let message = self.metadata.as_ref();
        let batch = message
            .header_as_record_batch()
            .expect("it was one when it was found");
        let schema = self.schema.clone();
        let version = message.version();
        read_record_batch(
            &self.body.load()?,
            batch,
            schema,
            &self.dictionaries,
            Some(places),
            &version,
        )
    }
}

impl Body {
    fn load(&self) -> io::Result<Buffer> {
        match self {
            Self::Unread(handle, range) => read_range(handle, range.clone()).map(Buffer::from_vec),
            Self::Read(bytes) => Ok(bytes.clone()),
        }
    }
}

fn read_range(handle: &Arc<Handle>, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    RangeReader(handle.clone(), range)
        .read_exact(&mut bytes)
        .map(|()| bytes)
}

fn schema_of(stored: Option<arrow_ipc::Schema<'_>>) -> Outcome<SchemaRef> {
    match stored.ok_or_else(|| refusal("it has no schema"))? {
        stored if stored.endianness() != Endianness::Little => Err(refusal("it is big-endian")),
        stored => try_fb_to_schema(stored).map(Arc::new),
    }
}

impl Input {
    /// If it has the file form: its schema, and where its dictionaries and then its record batches start.
    fn footer(&self) -> Outcome<Option<(SchemaRef, Vec<u64>)>> {
        const TAIL_BYTES: u64 = 10;
        let Access::Direct(handle, Range { end: size, .. }) = &self.access else {
            return Ok(None);
        };
        match read_range(handle, 0..(FILE_SIGNATURE.len() as u64).min(*size))? {
            start if start == FILE_SIGNATURE => {}
            start if start.starts_with(OLD_FEATHER_SIGNATURE) => {
                return Err(refusal("it is Feather of version 1; save it as version 2"));
            }
            _ => return Ok(None),
        }
        let cut = || refusal("it has no footer, so it is cut short or damaged");
        let end = size.saturating_sub(TAIL_BYTES);
        let tail = read_range(handle, end..*size)?
            .try_into()
            .map_err(|_| cut())?;
        let start = read_footer_length(tail)
            .ok()
            .and_then(|length| end.checked_sub(length as u64))
            .ok_or_else(cut)?;
        let bytes = read_range(handle, start..end)?;
        let footer = root_as_footer(&bytes).map_err(|_| refusal("its footer is damaged"))?;
        let blocks = [footer.dictionaries(), footer.recordBatches()]
            .into_iter()
            .flatten()
            .flatten();
        Ok(Some((
            schema_of(footer.schema())?,
            blocks.map(|block| block.offset() as u64).collect(),
        )))
    }

    fn first_schema(&mut self) -> Outcome<SchemaRef> {
        match self.metadata(Patience::ENDLESS) {
            Ok(Some(metadata)) => schema_of(metadata.as_ref().header_as_schema()),
            Ok(None) => Err(refusal("it is empty")),
            Err(ArrowError::IoError(message, cause))
                if cause.kind() != io::ErrorKind::UnexpectedEof =>
            {
                Err(ArrowError::IoError(message, cause))
            }
            Err(_) => Err(refusal(
                "it does not start with a schema, so it is of another format or damaged",
            )),
        }
    }

    /// The metadata of the next message, after any marks that end a stream.
    fn metadata(&mut self, patience: Patience<'_>) -> Outcome<Option<MessageBuffer>> {
        let mut is_continued = false;
        loop {
            match self.at_most(4, patience)?[..] {
                [] if !is_continued => return Ok(None),
                [a, b, c, d] if [a, b, c, d] == CONTINUATION => is_continued = true,
                [0, 0, 0, 0] => is_continued = false,
                [a, b, c, d] => {
                    let bytes = self
                        .body(u32::from_le_bytes([a, b, c, d]).into(), patience)?
                        .load()?;
                    return MessageBuffer::try_new(bytes).map(Some);
                }
                _ => return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
            }
        }
    }

    /// Exactly the next `length` bytes. Where they can be read later, they are only passed over.
    fn body(&mut self, length: u64, patience: Patience<'_>) -> io::Result<Body> {
        let start = self.position;
        let body = match &self.access {
            Access::Direct(handle, all) => {
                self.position = all.end.min(start.saturating_add(length)).max(start);
                Body::Unread(handle.clone(), start..self.position)
            }
            Access::Decoded(..) => Body::Read(Buffer::from_vec(self.at_most(length, patience)?)),
        };
        if self.position - start == length {
            Ok(body)
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn at_most(&mut self, length: u64, patience: Patience<'_>) -> io::Result<Vec<u8>> {
        let bytes = match &mut self.access {
            Access::Direct(handle, all) => read_range(
                handle,
                all.end.min(self.position)..all.end.min(self.position.saturating_add(length)),
            )?,
            Access::Decoded(stream, _) => {
                let mut bytes = Vec::with_capacity(length.min(MOST_RESERVED_BYTES) as usize);
                Waiting(stream, patience)
                    .take(length)
                    .read_to_end(&mut bytes)
                    .map(|_| bytes)?
            }
        };
        self.position += bytes.len() as u64;
        Ok(bytes)
    }
}

/// Reads on after a pipe has paused, since a part of a message is of no use.
struct Waiting<'p, R>(R, Patience<'p>);

impl<R: Read> Read for Waiting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(pause)
                    if pause.kind() == io::ErrorKind::WouldBlock && !(self.1.is_stopped)() => {}
                read => return read,
            }
        }
    }
}
