//! A stream of JSON, with the end of each row marked.

use super::Stream;
use super::array::Nesting;
use super::wrapper::{ArrayWrapper, Wrapped};
use std::io::{self, BufRead, BufReader, Cursor, Read};

const BUFFER_BYTES: usize = 64 << 10;
/// `Records` hardly ever has a key after it, so a large file of those is not searched for one.
const RECORDS_LOOKAHEAD_BYTES: usize = 1 << 20;
/// What stands around the arrays of wrappers is no longer than this.
const MOST_WRAPPER_BYTES: usize = 4 << 10;

/// The text with [`ELEMENT_END`](super::ELEMENT_END) in place of an array's brackets and commas, and after each object
/// that stands in no array. An [`ArrayWrapper`] is left out. Line breaks stay, and the parser checks the elements.
pub struct Elements {
    text: BufReader<Stream>,
    marked: Cursor<Vec<u8>>,
    nesting: Nesting,
    state: State,
    /// An object that is longer cannot be one row.
    max_record_bytes: usize,
}

enum State {
    /// With the text so far, which does not yet show whether it has a wrapper.
    Undecided(Vec<u8>),
    Bare,
    /// With what has come since the last array, or else a brace that stands for the start.
    Wrapped(Vec<u8>),
}

impl Elements {
    pub fn new(text: Stream, max_record_bytes: usize) -> Self {
        Self {
            text: BufReader::with_capacity(BUFFER_BYTES, text),
            marked: Cursor::default(),
            nesting: Nesting::default(),
            state: State::Undecided(Vec::new()),
            max_record_bytes,
        }
    }

    /// Reads ahead until it is clear whether the first key is the only one, and puts that text back.
    fn decide(&mut self) -> io::Result<()> {
        while let State::Undecided(start) = &mut self.state {
            let wanted = (3 * start.len()).max(BUFFER_BYTES);
            let read = self.text.by_ref().take(wanted as u64).read_to_end(start);
            let has_ended = read.as_ref().is_ok_and(|length| *length < wanted);
            let wrapped = || State::Wrapped(b"}".to_vec());
            let decided = match Wrapped::of(start) {
                Wrapped::Repeatedly(_) => Some(wrapped()),
                Wrapped::SoFar(wrapper) => {
                    let is_enough =
                        wrapper.is_of_records() && start.len() >= RECORDS_LOOKAHEAD_BYTES;
                    (has_ended || is_enough || start.len() > self.max_record_bytes).then(wrapped)
                }
                // A pipe may pause before the first value.
                Wrapped::No => {
                    let has_value = start
                        .iter()
                        .filter(|it| b"{}[]".contains(it))
                        .nth(2)
                        .is_some();
                    (read.is_ok() || has_value || start.contains(&b'}')).then_some(State::Bare)
                }
            };
            let Some(decided) = decided else {
                read?;
                continue;
            };
            let start = Cursor::new(std::mem::take(start));
            let rest = std::mem::replace(&mut self.text, BufReader::new(Box::new(io::empty())));
            let rest: Stream = match read {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                    Box::new(Failed(Some(error)))
                }
                _ => Box::new(rest),
            };
            self.text = BufReader::with_capacity(BUFFER_BYTES, Box::new(start.chain(rest)));
            self.state = decided;
        }
        Ok(())
    }

    /// Marks some more text, which may give nothing, and says whether there was any.
    fn mark_more(&mut self) -> io::Result<bool> {
        let text = self.text.fill_buf()?;
        let marked = self.marked.get_mut();
        let cut_short = |what| {
            io::Error::other(format!(
                "its JSON {what} is never closed, so the file may be cut short"
            ))
        };
        let other_key = || {
            io::Error::other(
                "more follows the array under its first key; to have that object as one row, read it as `jsonl`",
            )
        };
        let mut taken = 0;
        match &mut self.state {
            _ if text.is_empty() && self.nesting.in_array => return Err(cut_short("array")),
            State::Wrapped(around) if text.is_empty() => {
                return match around.trim_ascii() {
                    b"}" => Ok(false),
                    [] | [b'}', ..] => Err(cut_short("object")),
                    _ => Err(other_key()),
                };
            }
            _ if text.is_empty() => return Ok(false),
            State::Wrapped(around) if !self.nesting.in_array => {
                for &byte in text {
                    if byte == b'\n' {
                        marked.push(byte);
                    }
                    if !(byte.is_ascii_whitespace()
                        && around.last().is_none_or(u8::is_ascii_whitespace))
                    {
                        around.push(byte);
                    }
                    let next = around.strip_prefix(b"}");
                    if byte == b'[' && next.and_then(ArrayWrapper::up_to_bracket).is_some() {
                        around.clear();
                        taken += self.nesting.mark(&text[taken..], marked);
                        break;
                    }
                    if around.len() > MOST_WRAPPER_BYTES {
                        return Err(other_key());
                    }
                    taken += 1;
                }
            }
            _ => taken = self.nesting.mark(text, marked),
        }
        self.text.consume(taken);
        Ok(true)
    }
}

impl Read for Elements {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decide()?;
        while self.marked.fill_buf()?.is_empty() {
            // Inside an array each mark takes the place of a byte, so the text fits `buffer` and needs no second copy.
            if self.nesting.in_array
                && let text @ [_, ..] = self.text.fill_buf()?
            {
                let fitting = &text[..text.len().min(buffer.len())];
                let taken = self.nesting.mark(fitting, &mut &mut *buffer);
                self.text.consume(taken);
                return Ok(taken);
            }
            self.marked.set_position(0);
            self.marked.get_mut().clear();
            if !self.mark_more()? {
                break;
            }
        }
        self.marked.read(buffer)
    }
}

/// Keeps an error for its place, after the rows that were read before it.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
