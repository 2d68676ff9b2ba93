//! One input file: what it was when the source was opened, and how to get at its text.

use super::Decoding;
use super::Notes;
use super::compression::{Compression, SIGNATURE_BYTES, decompressed, split_signature};
use super::nuls::skip_to_last_nul;
use super::pipe::Pipe;
use super::spool::Spooled;
use super::transcode::{LineFeeds, Transcoder};
use super::version::{FileId, FileVersion};
use super::{ArrayWrapper, DirectText, Handle, Header, RangeReader, Stream};
use super::{Ends, RecordRange};
use crate::cloud::{Download, Object, ObjectId};
use crate::{Remote, StoredFile};
use encoding_rs::{Encoding, UTF_8};
use mrql_schema::{Error, as_url};
use mrql_values::{Arena, Array, Constant, Kind};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const HEAD_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputFile {
    /// For messages, and the `_file` column.
    pub name: String,
    path: PathBuf,
    /// Only so much is read, so that every pass over a growing file sees the same rows.
    size: u64,
    pub(super) version: FileVersion,
    /// Seconds since 1970; for a pipe, the time when it was opened.
    pub modified: i64,
    /// What the names of its folders say, by partition key.
    pub partition: Arc<[(String, Constant)]>,
    /// What a table has above its rows.
    pub header: Option<Arc<Header>>,
    /// What its format has parsed of it when the source was opened, for the readers in this process.
    #[serde(skip)]
    pub parsed: Option<Arc<dyn Any + Send + Sync>>,
    /// In a log: its own format, which the other files of its source need not have.
    pub format: Option<mrql_schema::Format>,
    /// What its format has found out when the source was opened.
    pub notes: Notes,
    /// If only some of its records are read: which.
    pub range: Option<RecordRange>,

    /// Whether more rows are expected, so that having no good one yet is no error.
    #[serde(skip)]
    pub is_followed: bool,
    /// Whether it is the copy of a pipe that has been closed.
    #[serde(skip)]
    pub has_ended: bool,
    /// Whether its path does not lead to its content again: it is in memory, or unpacked from a pipe or a cluster's file.
    #[serde(skip)]
    is_transient: bool,
    #[serde(skip)]
    content: Content,
}

/// Where the stored bytes of a file are.
#[derive(Clone, Debug, Default)]
enum Content {
    #[default]
    AtPath,
    /// It is open, and may have another path by now or none.
    Held(Arc<Handle>),
    /// It is a member of an archive, a sheet of a workbook, or a download.
    Spooled(Spooled),
    Pipe(Arc<Pipe>),
    Remote(Arc<dyn Remote>),
    Object(Arc<Object>),
}

/// A file's text, from its first row.
pub enum Access {
    /// It is stored as it is, so any thread can read any of these bytes.
    Direct(Arc<Handle>, Range<u64>),
    /// It has to be decoded in order. The counter says how many stored bytes that has taken.
    Decoded(Stream, Arc<AtomicU64>),
}

impl Access {
    pub fn into_stream(self) -> Stream {
        match self {
            Self::Direct(file, range) => Box::new(RangeReader(file, range)),
            Self::Decoded(text, _) => text,
        }
    }
}

impl InputFile {
    fn unopened(path: &Path) -> Self {
        let name = if path == "-" {
            "<stdin>".to_owned()
        } else {
            path.to_string_lossy().into_owned()
        };
        let modified = jiff::Timestamp::now().as_second();
        Self {
            name,
            path: path.to_owned(),
            modified,
            ..Self::default()
        }
    }

    pub fn find(path: &Path) -> Result<Self, Error> {
        let mut file = Self::unopened(path);
        if path == "-" {
            file.content = Content::Pipe(Pipe::new(io::stdin()));
            return Ok(file);
        }
        let opened = File::open(path).map_err(Error::reading(&file.name))?;
        let metadata = opened.metadata().map_err(Error::reading(&file.name))?;
        // The kernel's own files have content, and claim a size of 0.
        let is_generated = || {
            metadata.len() == 0
                && File::open(path)
                    .and_then(|mut f| f.read(&mut [0]))
                    .is_ok_and(|n| n > 0)
        };
        if metadata.is_file() && !is_generated() {
            (file.size, file.modified) = (metadata.len(), metadata.mtime());
            match FileVersion::of(&opened, &metadata) {
                Ok(version) => file.version = version,
                Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err(Error::Changed(file.name));
                }
                Err(cause) => return Err(Error::reading(&file.name)(cause)),
            }
        } else {
            file.content = Content::Pipe(Pipe::new(opened));
        }
        Ok(file)
    }

    /// A table of `size` bytes that has no file, only its [`parsed`](Self::parsed) form.
    pub fn in_memory(path: &Path, size: u64, table: Arc<dyn Any + Send + Sync>) -> Self {
        Self {
            size,
            parsed: Some(table),
            is_transient: true,
            ..Self::unopened(path)
        }
    }

    /// What has come so far of the pipe at `path`.
    pub(super) fn copied(
        path: &Path,
        handle: Handle,
        version: FileVersion,
        has_ended: bool,
    ) -> Self {
        Self {
            size: version.size,
            version,
            content: Content::Held(Arc::new(handle)),
            has_ended,
            ..Self::unopened(path)
        }
    }

    /// The same file as it is now, under whatever name or none. `handle` has it open.
    pub fn reopened(&self, handle: &Handle) -> Option<Self> {
        let Handle::Local(file, _) = handle else {
            return None;
        };
        let version = FileVersion::of(file, &file.metadata().ok()?).ok()?;
        let handle = Handle::Local(file.try_clone().ok()?, version);
        Some(Self {
            size: version.size,
            modified: version.modified.0,
            version,
            content: Content::Held(Arc::new(handle)),
            range: None,
            ..self.clone()
        })
    }

    /// What is known of it, without keeping it open.
    pub(super) fn closed(mut self) -> Self {
        if let Content::Held(_) = self.content {
            self.content = Content::AtPath;
        }
        Self {
            parsed: None,
            ..self
        }
    }

    fn pipe(&self) -> Option<&Arc<Pipe>> {
        match &self.content {
            Content::Pipe(pipe) => Some(pipe),
            _ => None,
        }
    }

    /// Whether it is stored as it is, and ends in the middle of a line.
    pub fn lacks_line_end(&self) -> Result<bool, Error> {
        if !self.is_versioned() || self.size == 0 {
            return Ok(false);
        }
        let (handle, mut start, mut last) = (self.open()?, [0; SIGNATURE_BYTES], [0]);
        let length = handle
            .read_at(&mut start, 0)
            .map_err(Error::reading(&self.name))?;
        handle
            .read_at(&mut last, self.size - 1)
            .map_err(Error::reading(&self.name))?;
        Ok(last != *b"\n" && Compression::of(&start[..length], &self.name).is_none())
    }

    /// The same, up to the end of its last whole line. A file that has to be decoded stays as it is.
    pub fn without_unfinished_line(&self, decoding: &Decoding) -> Result<Self, Error> {
        let may_go_on = self.is_versioned() && !self.is_unpacked() && !self.has_ended;
        let Some(Access::Direct(handle, range)) =
            may_go_on.then(|| self.access(decoding)).transpose()?
        else {
            return Ok(self.clone());
        };
        let text = DirectText { handle, range };
        Ok(Self {
            size: text.range.start + text.end_of_lines().map_err(Error::reading(&self.name))?,
            ..self.clone()
        })
    }

    /// Makes a pipe give what it has when it pauses, with [`io::ErrorKind::WouldBlock`].
    pub fn heed_pauses(&self) -> Result<(), Error> {
        self.pipe()
            .map_or(Ok(()), |pipe| pipe.heed_pauses())
            .map_err(Error::reading(&self.name))
    }

    /// Whether it is a pipe that has paused, and has not ended.
    pub fn has_paused(&self) -> bool {
        self.pipe().is_some_and(|pipe| pipe.has_paused())
    }

    pub(super) fn listed(url: &str, stored: &StoredFile, remote: Arc<dyn Remote>) -> Self {
        let modified = stored.modified.div_euclid(1000);
        Self {
            size: stored.size,
            modified,
            content: Content::Remote(remote),
            ..Self::unopened(Path::new(url))
        }
    }

    pub(super) fn of_object(object: Arc<Object>) -> Self {
        let file = Self::at_url(&object.name, object.id, object.size);
        Self {
            modified: object.modified.unwrap_or(file.modified),
            content: Content::Object(object),
            ..file
        }
    }

    pub(super) fn downloaded(
        Download {
            name,
            id,
            file,
            size,
            modified,
        }: Download,
    ) -> Self {
        let content = Content::Spooled(Spooled::new(Arc::new(file), 0..size));
        let file = Self::at_url(&name, id, size);
        Self {
            content,
            modified: modified.unwrap_or(file.modified),
            ..file
        }
    }

    fn at_url(url: &str, id: ObjectId, size: u64) -> Self {
        Self {
            size,
            version: FileVersion {
                object: Some(id),
                ..FileVersion::default()
            },
            ..Self::unopened(Path::new(url))
        }
    }

    /// The object that its bytes have to be fetched from, if they are not on this machine or a cluster.
    pub fn object(&self) -> Option<&Arc<Object>> {
        match &self.content {
            Content::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The value of a partition key in each of `rows` of it.
    pub fn partition_column<'a>(
        &self,
        key: &str,
        kind: Kind,
        rows: usize,
        arena: &'a Arena,
    ) -> Array<'a> {
        match self.partition.iter().find(|(name, _)| name == key) {
            None | Some((_, Constant::Null)) => Array::nulls(kind, rows, arena),
            Some((_, value)) => Array::repeat(value.value(arena), rows, arena),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file with this one's name and time, whose content has been unpacked from it.
    pub fn unpacked(&self, content: Spooled) -> Self {
        Self {
            size: content.size(),
            content: Content::Spooled(content),
            is_transient: !self.is_versioned(),
            ..self.clone()
        }
    }

    /// The same file, for a process with another working folder.
    pub fn anchored(&self) -> Result<Self, Error> {
        if self.is_unpacked() {
            let advice = "unpack the archive, or save the workbook as CSV";
            return Err(Error::Usage(format!(
                "a cluster cannot read {}, which is an archive or a workbook; {advice}",
                self.name
            )));
        }
        let path = if let Content::Remote(_) = self.content {
            Ok(self.path.clone())
        } else {
            std::path::absolute(&self.path)
        };
        Ok(Self {
            path: path.map_err(Error::reading(&self.name))?,
            ..self.clone()
        })
    }

    /// The same file, read through `remote` if a URL names it.
    pub fn through(&self, remote: &Arc<dyn Remote>) -> Self {
        let mut file = self.clone();
        if as_url(&self.path).is_some() {
            file.content = Content::Remote(remote.clone());
        }
        file
    }

    /// Only these records of it.
    pub fn within(&self, range: RecordRange) -> Self {
        Self {
            range: Some(range),
            ..self.clone()
        }
    }

    /// The stored bytes in which its records start, if it is read in splits.
    pub fn window(&self) -> Option<&Range<u64>> {
        let range = self.range.as_ref()?;
        (range.ends == Ends::Window).then_some(&range.bytes)
    }

    /// The bytes of its text that are read, if they are known and may not be all.
    pub fn excerpt(&self) -> Option<&Range<u64>> {
        let range = self.range.as_ref()?;
        matches!(range.ends, Ends::Closed | Ends::Open).then_some(&range.bytes)
    }

    /// Whether its window starts after the file does.
    pub fn continues(&self) -> bool {
        self.window().is_some_and(|window| window.start > 0)
    }

    /// Whether its window ends before the file does.
    pub fn goes_on(&self) -> bool {
        self.window().is_some_and(|window| window.end < self.size)
    }

    /// The size of its window, or else of all of it.
    pub fn share(&self) -> Option<u64> {
        self.window()
            .map(|window| window.end - window.start)
            .or(self.size())
    }

    /// The number of the line at which reading starts, unless it [continues](Self::continues).
    pub fn first_line(&self) -> u64 {
        1 + self.header.as_ref().map_or(0, |header| header.lines as u64)
            + self.range.as_ref().map_or(0, |range| range.lines_before)
    }

    /// Whether it has a [fingerprint](Self::fingerprint), which a pipe, a frame and a cluster's file have not.
    pub fn is_versioned(&self) -> bool {
        !matches!(self.content, Content::Pipe(_) | Content::Remote(_)) && !self.is_transient
    }

    /// Which file of this machine holds it, unless it is from a URL.
    pub fn id(&self) -> Option<FileId> {
        self.version.object.is_none().then_some(self.version.id)
    }

    /// Whether it has been unpacked from an archive or a workbook.
    pub fn is_unpacked(&self) -> bool {
        matches!(self.content, Content::Spooled(_))
    }

    /// Which file it is and how it is read, without all that renaming it or appending to it changes.
    pub fn lasting_part(&self) -> Self {
        let member = self
            .name
            .strip_prefix(&*self.path.to_string_lossy())
            .unwrap_or_default()
            .to_owned();
        let object = self.version.object.map(|object| ObjectId {
            version: 0,
            ..object
        });
        let version = FileVersion {
            id: self.version.id,
            object,
            ..FileVersion::default()
        };
        Self {
            name: member,
            path: PathBuf::new(),
            size: 0,
            version,
            modified: 0,
            ..self.clone()
        }
    }

    /// The stored size, which a pipe has not.
    pub fn size(&self) -> Option<u64> {
        self.pipe().is_none().then_some(self.size)
    }

    /// Makes sure that the file can be read from its start once more.
    pub fn rewind(&self) -> Result<(), Error> {
        self.pipe().map_or(Ok(()), |pipe| {
            pipe.replay()
                .map(drop)
                .ok_or_else(|| Error::Spent(self.name.clone()))
        })
    }

    /// The stored bytes, provided that they are still those of the file that was found.
    pub fn open(&self) -> Result<Arc<Handle>, Error> {
        Ok(Arc::new(match &self.content {
            Content::Held(handle) => return Ok(handle.clone()),
            Content::Spooled(content) => Handle::Spooled(content.clone()),
            Content::Object(object) => Handle::Object(object.reader(0..self.size)),
            Content::Remote(remote) => Handle::Remote {
                remote: remote.clone(),
                url: self.name.clone(),
                recent: Default::default(),
            },
            Content::AtPath | Content::Pipe(_) => match File::open(&self.path) {
                Ok(file) if self.version.matches(&file) => Handle::Local(file, self.version),
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::reading(&self.name)(cause));
                }
                _ => return Err(Error::Changed(self.name.clone())),
            },
        }))
    }

    pub fn access(&self, decoding: &Decoding) -> Result<Access, Error> {
        let Some(bytes) = self.excerpt() else {
            return self.access_all(decoding);
        };
        Ok(match self.access_all(decoding)? {
            Access::Direct(handle, all) => {
                let [start, end] =
                    [bytes.start, bytes.end].map(|offset| all.end.min(all.start + offset));
                Access::Direct(handle, start..end)
            }
            Access::Decoded(mut text, taken) => {
                io::copy(&mut text.by_ref().take(bytes.start), &mut io::sink())
                    .map_err(Error::reading(&self.name))?;
                Access::Decoded(Box::new(text.take(bytes.end - bytes.start)), taken)
            }
        })
    }

    /// These `bytes` of its text, as far as it has them.
    pub fn text(&self, bytes: Range<u64>, decoding: &Decoding) -> Result<Stream, Error> {
        let part = self.within(RecordRange::new(bytes, Ends::Closed));
        Ok(part.access(decoding)?.into_stream())
    }

    fn access_all(&self, decoding: &Decoding) -> Result<Access, Error> {
        let body = self.header.as_ref().map_or(0, |header| header.bytes as u64);
        let stored: Stream = match self.pipe() {
            Some(pipe) => Box::new(
                pipe.replay()
                    .ok_or_else(|| Error::Spent(self.name.clone()))?,
            ),
            None => {
                let (file, mut signature) = (self.open()?, [0; SIGNATURE_BYTES]);
                let length = file
                    .read_at(&mut signature, 0)
                    .map_err(Error::reading(&self.name))?;
                let (encoding, mark) = encoding_of(&signature[..length], decoding);
                if Compression::of(&signature[..length], &self.name).is_none()
                    && encoding == UTF_8
                    && !self.ends_lines_with_cr()
                {
                    let mut start = mark as u64 + body;
                    if decoding.drops_nuls && signature[0] == 0 {
                        let text = Box::new(RangeReader(file.clone(), 0..self.size));
                        start += skip_to_last_nul(text)
                            .map_err(Error::reading(&self.name))?
                            .0;
                    }
                    return Ok(Access::Direct(file, start.min(self.size)..self.size));
                }
                Box::new(RangeReader(file, 0..self.size))
            }
        };
        let taken = Arc::new(AtomicU64::new(0));
        let decoded = self
            .decode(counted(stored, &taken), decoding)
            .and_then(|mut text| {
                io::copy(&mut text.by_ref().take(body), &mut io::sink())?;
                Ok(text)
            });
        Ok(Access::Decoded(
            decoded.map_err(Error::reading(&self.name))?,
            taken,
        ))
    }

    fn ends_lines_with_cr(&self) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.ends_lines_with_cr)
    }

    fn decode(&self, stored: Stream, decoding: &Decoding) -> io::Result<Stream> {
        let (mut signature, rest) = split_signature(decompressed(stored, &self.name)?)?;
        let (encoding, mark) = encoding_of(&signature, decoding);
        let starts_with_nul = signature.starts_with(&[0]);
        let mut text: Stream = Box::new(Cursor::new(signature.split_off(mark)).chain(rest));
        if encoding != UTF_8 {
            text = Box::new(Transcoder::new(text, encoding));
        } else if decoding.drops_nuls && starts_with_nul {
            text = skip_to_last_nul(text)?.1;
        }
        Ok(if self.ends_lines_with_cr() {
            Box::new(LineFeeds(text))
        } else {
            text
        })
    }

    /// The start of the text: whole lines, and at least `lines` of them unless they are too long to be records.
    pub fn head(&self, decoding: &Decoding, lines: usize) -> Result<Vec<u8>, Error> {
        let mut text = self.access(decoding)?.into_stream();
        let mut head = Vec::with_capacity(HEAD_BYTES);
        loop {
            let wanted = head
                .len()
                .min(decoding.max_record_bytes.saturating_sub(head.len()))
                .max(HEAD_BYTES);
            head.reserve_exact(wanted);
            let has_paused = match text.by_ref().take(wanted as u64).read_to_end(&mut head) {
                Ok(length) if length < wanted => return Ok(head),
                Ok(_) => false,
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => true,
                Err(cause) => return Err(Error::reading(&self.name)(cause)),
            };
            let has_lines = [b'\n', b'\r']
                .iter()
                .any(|&end| memchr::memchr_iter(end, &head).nth(lines).is_some());
            // A JSON array or Arrow may be one endless line, and its first bytes say all that is needed.
            let is_enough = |wrapper: ArrayWrapper| wrapper.is_of_records() || head.len() > 1 << 20;
            if has_lines
                || ArrayWrapper::starting(&head).is_some_and(is_enough) && !head.contains(&b'\n')
                || has_paused
                || head.len() > decoding.max_record_bytes
                || (head.len() > 1 << 20
                    && matches!(
                        head[..],
                        [b'[' | 0xFF, ..] | [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..]
                    ))
            {
                let end = memchr::memrchr(b'\n', &head).or_else(|| memchr::memrchr(b'\r', &head));
                head.truncate(end.map_or(head.len(), |end| end + 1));
                return Ok(head);
            }
        }
    }
}

/// The error for a file with zero bytes where text should be.
pub fn not_text(file: &str) -> Error {
    let advice = "if it is UTF-16, say `encoding: \"utf-16le\"` or `--encoding utf-16le`; else name its format";
    Error::in_file(
        file,
        format!("this file contains NUL bytes, so it does not look like text; {advice}"),
    )
}

/// The encoding, and the length of the byte-order mark, which overrules the option.
fn encoding_of(signature: &[u8], decoding: &Decoding) -> (&'static Encoding, usize) {
    Encoding::for_bom(signature).unwrap_or((decoding.decoder().unwrap_or(UTF_8), 0))
}

/// `stream`, adding the bytes that it gives to `count`.
pub fn counted(stream: Stream, count: &Arc<AtomicU64>) -> Stream {
    Box::new(Counted(stream, count.clone()))
}

struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|&length| _ = self.1.fetch_add(length as u64, Ordering::Relaxed))
    }
}
