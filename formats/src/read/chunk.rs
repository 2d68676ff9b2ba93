//! Turns a raw chunk into valid text that holds whole records.

use super::Shared;
use super::feed::{Content, RawChunk};
use super::handoff::{Carry, Turn};
use crate::registry::Registered;
use crate::{Error, Place, Scan};
use mrql_input::{Coverage, Framing, Nature, TextFormat, escape_invalid_bytes};
use mrql_schema::typing::Keys;
use mrql_storage::{Handle, InputFile, drop_leading_nuls};
use mrql_text::logs::envelope::{ChunkEnvelopes, Contents};
use mrql_text::{Envelope, WrappingNote};
use mrql_values::simd::{Vector, VectorLoop};

/// The chunk that a reader holds.
#[derive(Default)]
pub(super) struct TextChunk {
    /// Valid UTF-8, whose last record is ended like any other.
    text: String,
    /// What its envelopes hold, if it has any.
    contents: Option<Contents>,
    /// The bytes as they were, if invalid ones have been replaced.
    pub original: Option<Vec<u8>>,
    /// Whether NUL bytes have been dropped from the start of a line.
    pub had_nuls: bool,
    /// Whether a last line that was still being written has been dropped.
    pub had_unfinished_line: bool,
    pub file: usize,
    lane: usize,
    turn: usize,
    /// The line feeds from the chunk's start to the end of its raw chunk.
    lines: u64,
}

/// What stands after a chunk's last record.
enum Flaw {
    Unreadable(Error),
    TooLong,
    Encoding,
}

impl TextChunk {
    /// What the parser reads.
    pub fn text(&self) -> &str {
        self.contents
            .as_ref()
            .map_or(&self.text, |contents| &contents.text)
    }

    /// The lines as the file has them, and where among them the line at `offset` of [`text`](Self::text) starts.
    pub fn stored(&self, offset: usize) -> (&str, usize) {
        let origin = |contents: &Contents| {
            if offset < contents.text.len() {
                contents.origin(offset)
            } else {
                self.text.len()
            }
        };
        (&self.text, self.contents.as_ref().map_or(offset, origin))
    }

    pub fn envelopes<'a>(&'a self, scan: &'a Scan) -> Option<ChunkEnvelopes<'a>> {
        let (envelope, contents) = scan.files[self.file]
            .notes
            .wrapping()
            .map(|it| it.envelope)
            .zip(self.contents.as_ref())?;
        Some(ChunkEnvelopes {
            envelope,
            wrapped: &self.text,
            contents,
            file: &scan.files[self.file],
            options: &scan.options,
        })
    }

    /// Takes its envelopes off, into the memory that the chunk before it has used for that.
    pub fn unwrap(&mut self, earlier: Self, scan: &Scan) {
        if let Some(wrapping) = scan.files[self.file].notes.wrapping() {
            let contents = self.contents.insert(earlier.contents.unwrap_or_default());
            contents.fill(&self.text, wrapping, scan.level);
        }
    }

    /// Its buffer, for the next raw chunk.
    pub fn take_buffer(&mut self) -> Vec<u8> {
        self.contents
            .iter_mut()
            .for_each(|contents| contents.text.clear());
        std::mem::take(&mut self.text).into_bytes()
    }

    /// The number of its first line. This may wait for other readers to finish loading.
    pub fn first_line(&self, shared: &Shared) -> u64 {
        shared.lanes[self.lane]
            .handoff
            .line_after(self.turn)
            .saturating_sub(self.lines)
    }

    /// Loads `raw`, and gives the error that follows its records, if one does.
    pub fn load(
        raw: RawChunk,
        lane: usize,
        mut bytes: Vec<u8>,
        framing: &Framing,
        shared: &Shared,
    ) -> (Self, Option<Error>) {
        let scan = &shared.scan;
        let limit = shared.scan.options.decoding.max_record_bytes;
        let file = &scan.files[raw.file];
        let first_line = raw.first.then(|| {
            if file.continues() {
                1
            } else {
                file.first_line()
            }
        });
        let mut turn = shared.lanes[lane].handoff.begin(raw.turn, first_line);
        if framing.spans_lines() {
            turn.promise_carry();
        }
        let last = match &raw.content {
            Content::Stored(handle, _) if raw.ends(file) => Some(handle.clone()).zip(file.size()),
            _ => None,
        };
        let mut flaw = read(raw.content, &mut bytes, file).map(Flaw::Unreadable);
        let had_unfinished_line = scan.nature == Nature::Log
            && bytes.len() <= limit
            && last.is_some_and(|(handle, size)| drop_unfinished_line(&mut bytes, &handle, size));
        let survey = scan.level.unwrap_or_default().run(Survey {
            bytes: &bytes,
            quote: framing.quote(),
        });
        turn.count_lines(survey.lines);
        if let Some(start) = first_long_line(&bytes, framing.end(), limit) {
            bytes.truncate(start);
            flaw = Some(Flaw::TooLong);
        }
        let format = scan.format_of(file).as_text();
        let binary_decoder = format.and_then(TextFormat::binary_decoder);
        let had_nuls = survey.has_nul
            && scan.options.decoding.drops_nuls
            && binary_decoder.is_none()
            && drop_leading_nuls(&mut bytes);
        let mut lines = survey.lines;
        let mut is_ascii = survey.is_ascii;
        let mut has_nul = survey.has_nul;
        if framing.spans_lines() {
            let is_cut = raw.last && file.goes_on() && shared.coverage == Coverage::Whole;
            let is_complete =
                raw.last || (raw.is_before_silence && !matches!(framing, Framing::Quoted(_)));
            let ending = if is_complete && !is_cut && flaw.is_none() {
                Ending::Final
            } else {
                Ending::Open
            };
            let joiner = RecordJoiner {
                framing,
                file,
                shared,
                quotes: survey.has_quote,
                ending,
            };
            let joined = joiner.join(&mut bytes, &mut turn);
            lines += joined.carried_lines;
            has_nul |= binary_decoder.is_some()
                && bytes[..joined.carried_bytes.min(bytes.len())].contains(&0);
            is_ascii = is_ascii && joined.carried_bytes == 0;
            flaw = flaw.or(joined.too_long.then_some(Flaw::TooLong));
            flaw = flaw
                .or((is_cut && joined.is_unfinished).then_some(Flaw::Unreadable(Error::Straddles)));
        }
        drop(turn);
        if let Some(decode) = binary_decoder.filter(|_| has_nul) {
            decode(&mut bytes);
        }
        if let Some(start) = first_long_record(&bytes, framing, file, limit) {
            bytes.truncate(start);
            flaw = Some(Flaw::TooLong);
        }

        let mut original = None;
        if !is_ascii && let Err(invalid) = simdutf8::compat::from_utf8(&bytes) {
            // Offsets are 32 bits, and an escape takes up to five bytes.
            let has_room = bytes.len() < u32::MAX as usize / 5;
            if scan.nature == Nature::Log && has_room {
                let is_json = scan.format_of(file).definition().keys() == Keys::Json
                    || file.notes.envelope() == Some(Envelope::Docker);
                let backslash = if is_json { r"\\" } else { r"\" };
                let replaced = escape_invalid_bytes(&bytes, backslash).into_bytes();
                original = Some(std::mem::replace(&mut bytes, replaced));
            } else {
                bytes.truncate(invalid.valid_up_to());
                flaw = Some(Flaw::Encoding);
            }
        }
        let flawed_line = if flaw.is_some() {
            count_lines(&bytes)
        } else {
            0
        };
        if let Some(Flaw::Encoding) = flaw {
            bytes.truncate(memchr::memrchr(framing.end(), &bytes).map_or(0, |end| end + 1));
            bytes.truncate(framing.cut(&bytes, file, scan.level).unwrap_or(0));
        }
        if bytes.last().is_some_and(|&last| last != framing.end()) {
            bytes.push(framing.end());
        }
        // SAFETY: the bytes are ASCII, or were checked or replaced above, and have since been cut only at line ends.
        let text = unsafe { String::from_utf8_unchecked(bytes) };
        let loaded = Self {
            text,
            contents: None,
            original,
            had_nuls,
            had_unfinished_line,
            file: raw.file,
            lane,
            turn: raw.turn,
            lines,
        };
        let place = || Place {
            file: file.name.clone(),
            line: loaded.first_line(shared) + flawed_line,
        };
        let error = flaw.map(|flaw| match flaw {
            Flaw::Unreadable(error) => error,
            Flaw::TooLong => Error::TooLong {
                place: place(),
                limit,
            },
            Flaw::Encoding => Error::Encoding {
                place: place(),
                encoding: scan
                    .options
                    .decoding
                    .decoder()
                    .map_or("UTF-8", |e| e.name()),
            },
        });
        (loaded, error)
    }
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

fn read(content: Content, bytes: &mut Vec<u8>, file: &InputFile) -> Option<Error> {
    match content {
        Content::Decoded(text, error) => {
            *bytes = text;
            error
        }
        Content::Stored(handle, range) => {
            bytes.resize((range.end - range.start) as usize, 0);
            let error = match handle.read_at(bytes, range.start) {
                Ok(length) if length == bytes.len() && handle.is_intact() => return None,
                Ok(_) => Error::Changed(file.name.clone()),
                Err(cause) => Error::reading(&file.name)(cause),
            };
            bytes.clear();
            Some(error)
        }
    }
}

/// Drops the last line of `bytes` if it has no end, and `file` has grown past the `size` that it had.
fn drop_unfinished_line(bytes: &mut Vec<u8>, file: &Handle, size: u64) -> bool {
    let is_unfinished = bytes.last().is_some_and(|last| *last != b'\n')
        && matches!(file, Handle::Local(..))
        && file.read_at(&mut [0], size).is_ok_and(|length| length > 0);
    if is_unfinished {
        bytes.truncate(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
    }
    is_unfinished
}

fn first_long_line(bytes: &[u8], end: u8, limit: usize) -> Option<usize> {
    let mut start = 0;
    while bytes.len() - start > limit {
        match memchr::memrchr(end, &bytes[start..=start + limit]) {
            Some(found) => start += found + 1,
            None => return Some(start),
        }
    }
    None
}

/// The start of the first record of several lines that is longer than `limit`.
fn first_long_record(
    bytes: &[u8],
    framing: &Framing,
    file: &InputFile,
    limit: usize,
) -> Option<usize> {
    let Framing::Records(records) = framing else {
        return None;
    };
    let mut start = 0;
    while bytes.len() - start > limit && records.joins_lines() {
        let end = memchr::memchr(b'\n', &bytes[start + limit..])
            .map_or(bytes.len(), |length| start + limit + length + 1);
        match records.cut(&[], &bytes[start..end], file) {
            Some(cut @ 1..) => start += cut,
            _ => return Some(start),
        }
    }
    None
}

#[derive(PartialEq)]
enum Ending {
    /// Nothing follows, so whatever is there is a record.
    Final,
    Open,
}

/// Prepends the previous chunk's unfinished record, and hands this chunk's on to the next.
struct RecordJoiner<'a> {
    framing: &'a Framing,
    file: &'a InputFile,
    shared: &'a Shared,
    quotes: bool,
    ending: Ending,
}

struct Joined {
    carried_bytes: usize,
    carried_lines: u64,
    too_long: bool,
    is_unfinished: bool,
}

impl RecordJoiner<'_> {
    fn join(&self, bytes: &mut Vec<u8>, turn: &mut Turn<'_>) -> Joined {
        let framing = self.framing;
        let scan = &self.shared.scan;
        let cut = |bytes: &[u8]| framing.cut(bytes, self.file, scan.level);
        let resume = |bytes: &[u8]| framing.resume(bytes, self.file, scan.level);
        // Both cases are worked out before waiting where that is cheap, so that readers queue only to hand over.
        let (fresh, resumed) = match framing {
            Framing::Quoted(table) if table.quote().is_some() && !self.quotes => {
                (Some(bytes.len()), None)
            }
            Framing::Quoted(table)
                if scan.level.is_some()
                    && let Some(end) = table.certain_record_end(bytes, self.file) =>
            {
                (Some(end), Some(Some(end)))
            }
            Framing::Start(_) if turn.may_get_carry() => (cut(bytes), Some(resume(bytes))),
            _ => (cut(bytes), None),
        };
        let directive = framing.directive(bytes).map(<[u8]>::to_vec);
        let is_whole =
            || fresh == Some(bytes.len()) && framing.tail_start(bytes, self.file) == bytes.len();
        if directive.is_none() && (self.ending == Ending::Final || is_whole()) {
            turn.pass_on_if_empty();
        }
        let Carry {
            bytes: mut front,
            lines: carried_lines,
            is_tail,
        } = turn.take_carry(
            self.file
                .range
                .as_ref()
                .map_or(&[], |range| &range.directive),
        );
        let carried_bytes = front.len();
        let cut = match resumed {
            _ if self.ending == Ending::Final => Some(bytes.len()),
            _ if front.is_empty() || is_tail => fresh,
            _ if let Framing::Records(records) = framing => records.cut(&front, bytes, self.file),
            _ if framing.looks_ahead() => {
                bytes.splice(..0, front.drain(..));
                cut(bytes)
            }
            Some(cut) => cut,
            None => resume(bytes),
        };
        let mut unfinished = match cut {
            Some(cut) => Carry {
                lines: count_lines(&bytes[cut..]),
                bytes: bytes.split_off(cut),
                is_tail: false,
            },
            None => {
                let lines = count_lines(bytes) + if front.is_empty() { 0 } else { carried_lines };
                let is_tail = is_tail && bytes.is_empty();
                front.append(bytes);
                Carry {
                    bytes: std::mem::take(&mut front),
                    lines,
                    is_tail,
                }
            }
        };
        if matches!(framing, Framing::Quoted(_)) && cut.is_some() && self.ending == Ending::Open {
            bytes.splice(..0, front.drain(..));
            let tail = bytes.split_off(framing.tail_start(bytes, self.file));
            unfinished.is_tail = unfinished.bytes.is_empty();
            unfinished.lines += count_lines(&tail);
            unfinished.bytes.splice(..0, tail);
        }
        let too_long = unfinished.bytes.len() > scan.options.decoding.max_record_bytes;
        let is_unfinished = !unfinished.bytes.is_empty();
        // The next chunk cannot be read without it, and takes it for the line before its own.
        let directive = directive.or_else(|| framing.directive(&front).map(<[u8]>::to_vec));
        if let Some(line) = directive.filter(|_| cut.is_some() && self.ending == Ending::Open) {
            unfinished.bytes.splice(..0, line);
            unfinished.lines += 1;
        }
        turn.hand_on(if too_long {
            Carry::default()
        } else {
            unfinished
        });
        bytes.splice(..0, front);
        Joined {
            carried_bytes,
            carried_lines,
            too_long,
            is_unfinished,
        }
    }
}

/// One look at every byte, for all that is needed before parsing.
struct Survey<'a> {
    bytes: &'a [u8],
    quote: Option<u8>,
}

struct Findings {
    lines: u64,
    is_ascii: bool,
    has_quote: bool,
    has_nul: bool,
}

impl VectorLoop for Survey<'_> {
    type Output = Findings;

    #[inline(always)]
    fn run<B: Vector>(self) -> Findings {
        let (blocks, tail) = self.bytes.as_chunks();
        let mut lines = 0;
        let mut high = 0;
        let mut quotes = 0;
        let mut nuls = 0;
        for at in 0..=blocks.len() {
            let block = match blocks.get(at) {
                Some(block) => {
                    let block = B::load(block);
                    nuls |= block.equal(0);
                    block
                }
                None => B::at(tail, 0),
            };
            lines += u64::from(block.equal(b'\n').count_ones());
            high |= block.high();
            if let Some(quote) = self.quote {
                quotes |= block.equal(quote);
            }
        }
        Findings {
            lines,
            is_ascii: high == 0,
            has_quote: quotes != 0,
            has_nul: nuls != 0 || tail.contains(&0),
        }
    }
}
