//! A nameless temporary file, for content that has to be unpacked before it can be read.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::sync::Arc;

/// One file holds any number of contents, so that they share a descriptor. The first of them creates it.
#[derive(Default)]
pub(crate) struct Spool(Option<Arc<File>>);

/// One content of a [`Spool`].
#[derive(Clone, Debug)]
pub(crate) struct Spooled {
    pub file: Arc<File>,
    pub range: Range<u64>,
}

impl Spool {
    /// Keeps what `write` writes.
    pub fn add(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Spooled> {
        let file = match &self.0 {
            Some(file) => file.clone(),
            None => self.0.insert(Arc::new(tempfile::tempfile().map_err(explained)?)).clone(),
        };
        let start = (&*file).stream_position()?;
        let mut out = BufWriter::with_capacity(256 << 10, Appender(&file));
        write(&mut out)?;
        out.flush()?;
        drop(out);
        Ok(Spooled { range: start..(&*file).stream_position()?, file })
    }
}

struct Appender<'a>(&'a File);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(explained)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn explained(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::new(
        error.kind(),
        format!("it cannot be unpacked in {}: {error}; TMPDIR names another folder", folder.display()),
    )
}
