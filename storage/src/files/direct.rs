//! The text of a file that is stored as it is.

use super::{Handle, RangeReader};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

/// A `range` of an open file. Offsets count from its start.
pub struct DirectText {
    pub handle: Arc<Handle>,
    pub range: Range<u64>,
}

impl DirectText {
    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn reader(&self, bytes: Range<u64>) -> RangeReader {
        RangeReader(
            self.handle.clone(),
            self.range.start + bytes.start..self.range.start + bytes.end,
        )
    }

    pub fn read(&self, bytes: Range<u64>) -> io::Result<Vec<u8>> {
        let mut text = vec![0; (bytes.end - bytes.start) as usize];
        self.reader(bytes).read_exact(&mut text).map(|()| text)
    }

    /// Where its last line feed ends, or 0.
    pub fn end_of_lines(&self) -> io::Result<u64> {
        let mut end = self.length();
        while end > 0 {
            let start = end.saturating_sub(4 << 10);
            if let Some(at) = memchr::memrchr(b'\n', &self.read(start..end)?) {
                return Ok(start + at as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }

    pub fn count_lines(&self, bytes: Range<u64>) -> io::Result<u64> {
        Ok(measure(self.reader(bytes))?.1)
    }
}

/// How many bytes and how many line feeds `text` has.
pub(crate) fn measure(text: impl Read) -> io::Result<(u64, u64)> {
    let mut text = BufReader::with_capacity(256 << 10, text);
    let mut bytes = 0;
    let mut lines = 0;
    while let some @ [_, ..] = text.fill_buf()? {
        let length = some.len();
        bytes += length as u64;
        lines += memchr::memchr_iter(b'\n', some).count() as u64;
        text.consume(length);
    }
    Ok((bytes, lines))
}
