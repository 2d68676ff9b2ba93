//! Marks where the elements of a top-level JSON array end, so that it can be cut into chunks like lines.

use super::Stream;
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// The record separator, which JSON allows nowhere.
pub const ELEMENT_END: u8 = 0x1e;

/// The text with [`ELEMENT_END`] in place of the array's brackets and commas, and after each object that
/// stands in no array. Line breaks stay, and checking the elements is left to the parser.
pub struct Elements {
    text: BufReader<Stream>,
    marked: Cursor<Vec<u8>>,
    nesting: Nesting,
}

#[derive(Default)]
struct Nesting {
    in_array: bool,
    /// Brackets open inside the current element.
    depth: u64,
    in_string: bool,
    escaped: bool,
}

impl Elements {
    pub fn new(text: Stream) -> Self {
        Self {
            text: BufReader::with_capacity(64 << 10, text),
            marked: Cursor::default(),
            nesting: Nesting::default(),
        }
    }
}

impl Nesting {
    fn mark(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let mut at = 0;
        let mut copied = 0;
        while let Some(&byte) = text.get(at) {
            at += 1;
            if self.in_string {
                // No string holds a line break, so an unclosed one spoils only its own element.
                self.in_string = std::mem::take(&mut self.escaped) || {
                    self.escaped = byte == b'\\';
                    !matches!(byte, b'"' | b'\n')
                };
                if self.in_string && !self.escaped {
                    at = mrql_values::simd::find_json_special(text, at);
                }
                continue;
            }
            let kept = match (byte, self.depth, self.in_array) {
                (b'[', 0, false) | (b',' | b']', 0, true) => {
                    self.in_array = byte != b']';
                    at - 1
                }
                (b'}', 1, false) => {
                    self.depth = 0;
                    at
                }
                _ => {
                    self.in_string = byte == b'"';
                    self.depth += u64::from(matches!(byte, b'[' | b'{'));
                    self.depth = self
                        .depth
                        .saturating_sub(u64::from(matches!(byte, b']' | b'}')));
                    continue;
                }
            };
            out.extend_from_slice(&text[copied..kept]);
            out.push(ELEMENT_END);
            copied = at;
        }
        out.extend_from_slice(&text[copied..]);
    }
}

impl Read for Elements {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.marked.fill_buf()?.is_empty() {
            let text = self.text.fill_buf()?;
            if text.is_empty() && self.nesting.in_array {
                return Err(io::Error::other(
                    "its JSON array is never closed, so the file may be cut short",
                ));
            }
            self.marked.set_position(0);
            self.marked.get_mut().clear();
            self.nesting.mark(text, self.marked.get_mut());
            let length = text.len();
            self.text.consume(length);
        }
        self.marked.read(buffer)
    }
}
