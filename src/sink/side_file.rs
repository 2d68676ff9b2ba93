//! A file that holds no rows, such as a page.

use super::formatted::place;
use super::pipes::unless_closed;
use mrql_formats::Error;
use mrql_output::{Output, OutputFormat, OutputOptions};
use std::io::{self, Write};
use std::path::Path;

/// A file of any bytes, under any name. If it is a pipe whose reader has gone, the run goes on.
pub struct SideFile {
    name: String,
    output: Output,
}

impl SideFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        // JSON Lines has no header and no frame, so the file holds just the bytes that it is given.
        let options = OutputOptions {
            format: Some(OutputFormat::Jsonl),
            ..OutputOptions::default()
        };
        Ok(Self {
            name: path.display().to_string(),
            output: Output::create(place(Some(&path.to_owned())), &[], &options)?,
        })
    }

    /// Writes `text`, and leaves the old file in its place.
    pub fn prepare(&mut self, text: &str) -> Result<(), Error> {
        self.fill(|out| out.write_all(text.as_bytes()))
    }

    /// Puts it in its place.
    pub fn publish(self) -> Result<(), Error> {
        unless_closed(self.output.finish())
    }

    /// Writes what `content` writes, and leaves the old file in its place.
    pub fn fill(&mut self, content: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<(), Error> {
        let written = content(self).map_err(|error| {
            error.downcast().unwrap_or_else(|cause| Error::Write {
                file: self.name.clone(),
                cause,
            })
        });
        unless_closed(written.and_then(|()| self.output.prepare()))
    }
}

impl Write for SideFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output
            .write(bytes)
            .map(|()| bytes.len())
            .map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
