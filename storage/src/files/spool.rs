//! A nameless temporary file, for content that has to be unpacked before it can be read.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How much of the members of an archive is unpacked when a source is opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unpacking {
    /// All, in one pass over the archive.
    #[default]
    Whole,
    /// Only their starts, for a look at the first rows. A read that goes further takes a second pass.
    Starts,
}

/// One file holds any number of contents, so that they share a descriptor. The first of them creates it.
pub struct Spool {
    folder: PathBuf,
    file: Option<Arc<File>>,
    pub unpacking: Unpacking,
}

/// One content of a [`Spool`].
#[derive(Clone, Debug)]
pub struct Spooled {
    file: Arc<File>,
    range: Range<u64>,
    /// If `range` holds only the start of the content: all of it.
    whole: Option<Deferred>,
}

/// A content that is unpacked when it is first needed.
#[derive(Clone)]
struct Deferred {
    size: u64,
    unpack: Arc<dyn Fn() -> io::Result<Spooled> + Send + Sync>,
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size)
    }
}

impl Spooled {
    pub fn new(file: Arc<File>, range: Range<u64>) -> Self {
        Self {
            file,
            range,
            whole: None,
        }
    }

    /// A content of `size` bytes that starts with this one. `unpack` gives all of it.
    pub fn as_start_of(
        &self,
        size: u64,
        unpack: impl Fn() -> io::Result<Self> + Send + Sync + 'static,
    ) -> Self {
        Self {
            whole: Some(Deferred {
                size,
                unpack: Arc::new(unpack),
            }),
            ..self.clone()
        }
    }

    pub fn size(&self) -> u64 {
        self.whole
            .as_ref()
            .map_or(self.range.end - self.range.start, |whole| whole.size)
    }

    /// Fills `buffer` from `offset`, as far as the content goes.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let length = (self.range.end - self.range.start)
            .saturating_sub(offset)
            .min(buffer.len() as u64) as usize;
        match &self.whole {
            Some(whole) if length < buffer.len() => (whole.unpack)()?.read_at(buffer, offset),
            _ => read_locally(
                &self.file,
                &mut buffer[..length],
                self.range.start.saturating_add(offset),
            ),
        }
    }
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            file: None,
            unpacking: Unpacking::Whole,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps what `write` writes.
    pub fn add(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Spooled> {
        let folder = &self.folder;
        let file = match &self.file {
            Some(file) => file.clone(),
            None => {
                let file =
                    tempfile::tempfile_in(folder).map_err(|error| explained(&error, folder))?;
                self.file.insert(Arc::new(file)).clone()
            }
        };
        let start = (&*file).stream_position()?;
        let mut out = BufWriter::with_capacity(
            256 << 10,
            Appender {
                file: &file,
                folder,
            },
        );
        write(&mut out)?;
        out.flush()?;
        drop(out);
        let end = (&*file).stream_position()?;
        Ok(Spooled::new(file, start..end))
    }
}

/// Fills `buffer` from `offset`, as far as `file` goes.
pub(super) fn read_locally(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

struct Appender<'a> {
    file: &'a File,
    folder: &'a Path,
}

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file
            .write(bytes)
            .map_err(|error| explained(&error, self.folder))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn explained(error: &io::Error, folder: &Path) -> io::Error {
    io::Error::new(
        error.kind(),
        format!(
            "it cannot be unpacked in {}: {error}; choose another --temp-dir",
            folder.display()
        ),
    )
}
