//! Cuts the files into chunks that end at line ends. This is the only serial step of a lane, so it reads
//! just enough of a plain file to find a line end, and leaves the chunk itself to its reader.

use super::decoding::{Blocks, Decoder, LineCutter};
use crate::registry::framing;
use crate::{Chunk, Error, ReadAhead, Scan};
use mrql_input::{Coverage, Framing};
use mrql_storage::{
    Access, ELEMENT_END, Elements, Handle, InputFile, Portion, RangeReader, counted,
};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Small, so that a sample has many; a few dozen lines each, so that it is cheap.
const SAMPLE_CHUNK_BYTES: u64 = 8 << 10;
/// A sample of a pipe must stay well inside what is kept of it.
const SAMPLE_STREAM_BYTES: u64 = 8 << 20;
/// How many files may be decoded at once, unless there are many lanes. Each holds a descriptor, a thread and its queue.
const MOST_OPEN: usize = 8;
/// The parts of a lane count up from its number shifted by this. That allows terabytes in each.
pub(super) const LANE_SHIFT: u32 = 25;

pub(super) struct RawChunk {
    /// Chunks are numbered as they are handed out.
    pub turn: usize,
    pub chunk: Chunk,
    pub file: usize,
    /// Whether it is the first of its file.
    pub first: bool,
    /// Whether the next chunk does not continue it.
    pub last: bool,
    /// Whether a pipe has fallen silent after it.
    pub is_before_silence: bool,
    pub content: Content,
}

impl RawChunk {
    /// Whether nothing follows it in `file`, of which a pass may read only a part.
    pub fn ends(&self, file: &InputFile) -> bool {
        match &self.content {
            Content::Stored(_, range) => self.last && Some(range.end) >= file.size(),
            Content::Decoded(..) => self.last,
        }
    }
}

pub(super) enum Content {
    Stored(Arc<Handle>, Range<u64>),
    /// Text, and the error that came after it.
    Decoded(Vec<u8>, Option<Error>),
}

enum Opened {
    Direct(Arc<Handle>, Range<u64>),
    Decoding(Decoder),
    Failed(Error),
}

/// A file that has been opened, and how far it has been handed out.
struct Current {
    file: usize,
    opened: Opened,
    taken: u64,
    /// In a sample: how many chunks are to be taken.
    quota: u64,
    /// About the part that a whole pass gives its start.
    first_part: u64,
}

pub(super) struct Feed {
    coverage: Coverage,
    /// In a sample of input that is larger than the sample: the stored bytes to each chunk taken.
    stride: Option<u64>,
    chunk_bytes: usize,
    open: VecDeque<Current>,
    most_open: usize,
    /// The files that have yet to be opened.
    files: Range<usize>,
    /// The first file of each lane of the source.
    lane_starts: Vec<usize>,
    /// The stored bytes, and about the parts, of the files before the next.
    passed: (u64, u64),
    turn: usize,
    first_part: u64,
    sampled: u64,
    /// The next files that are being fetched, if they are objects.
    ahead: ReadAhead,
}

impl Feed {
    pub fn new(
        scan: &Scan,
        coverage: Coverage,
        files: Range<usize>,
        lane_starts: &[usize],
    ) -> Self {
        let total: u64 = scan.files[files.clone()]
            .iter()
            .filter_map(InputFile::share)
            .sum();
        let (stride, chunk_bytes) = match coverage {
            Coverage::Sample { bytes } => {
                // Of objects it takes the first bytes, which the run needs next.
                let stride = (total > bytes && !scan.has_objects())
                    .then(|| total / bytes.div_ceil(SAMPLE_CHUNK_BYTES).max(1));
                (stride, scan.chunk_bytes.min(SAMPLE_CHUNK_BYTES as usize))
            }
            _ => (None, scan.chunk_bytes),
        };
        Self {
            coverage,
            stride,
            chunk_bytes,
            open: VecDeque::new(),
            most_open: (MOST_OPEN.min(scan.options.threads) / lane_starts.len()).max(2),
            first_part: first_part_of_lane(files.start, lane_starts).unwrap_or(0),
            files,
            lane_starts: lane_starts.to_vec(),
            passed: (0, 0),
            turn: 0,
            sampled: 0,
            ahead: match coverage {
                Coverage::Whole => ReadAhead::one_of(lane_starts.len()),
                Coverage::Start => ReadAhead::of_bytes(scan.chunk_bytes as u64),
                Coverage::Sample { bytes } => ReadAhead::of_bytes(bytes),
            },
        }
    }

    /// How many chunks it has given.
    pub fn handed_out(&self) -> u64 {
        self.turn as u64
    }

    /// The next chunk. A decoded one takes over `spare`, to be filled again.
    pub fn next(
        &mut self,
        scan: &Scan,
        stopped: &AtomicBool,
        spare: &mut Vec<u8>,
    ) -> Option<RawChunk> {
        let is_full = matches!(self.coverage, Coverage::Sample { bytes } if self.sampled >= bytes && self.stride.is_none());
        if is_full || stopped.load(Ordering::Relaxed) {
            return None;
        }
        self.open_files(scan);
        let mut current = self.open.pop_front()?;
        let name = &scan.files[current.file].name;
        let limit = scan.options.decoding.max_record_bytes;
        let failed = |error| (Content::Decoded(Vec::new(), Some(error)), 0, true);
        let mut offset = current.taken * self.chunk_bytes as u64;
        current.taken += 1;
        let is_excerpt = scan.files[current.file]
            .excerpt()
            .is_some_and(|bytes| bytes.start > 0);
        let mut apart = false;
        let mut is_before_silence = false;
        let (content, bytes, ends) = match &mut current.opened {
            Opened::Direct(file, range) => {
                match cut(file, range, self.chunk_bytes, self.stride, limit) {
                    Ok(raw) => {
                        let origin = scan.files[current.file]
                            .window()
                            .map_or(0, |window| window.start);
                        offset = raw.start.saturating_sub(origin);
                        apart = self.stride.is_some();
                        let is_at_start =
                            current.taken == 1 && !apart && origin == 0 && !is_excerpt;
                        let bytes = raw.end - if is_at_start { 0 } else { raw.start };
                        (Content::Stored(file.clone(), raw), bytes, range.is_empty())
                    }
                    Err(cause) => failed(Error::reading(name)(cause)),
                }
            }
            Opened::Decoding(decoding) => {
                let block = decoding.next(std::mem::take(spare), stopped)?;
                is_before_silence = block.is_before_silence;
                (
                    Content::Decoded(block.text, block.error.map(Error::reading(name))),
                    block.stored,
                    block.last,
                )
            }
            Opened::Failed(error) => failed(std::mem::replace(error, Error::Changed(name.clone()))),
        };
        self.sampled += match &content {
            Content::Stored(..) => bytes,
            Content::Decoded(text, _) => text.len() as u64,
        };
        let part = match self.coverage {
            Coverage::Sample { .. } => current.first_part + offset / scan.chunk_bytes as u64,
            _ => self.first_part + self.turn as u64,
        };
        let ends = ends || current.taken == current.quota;
        let first = current.taken == 1;
        let chunk = Chunk { part, bytes };
        let raw = RawChunk {
            turn: self.turn,
            chunk,
            file: current.file,
            first,
            last: ends || apart,
            is_before_silence,
            content,
        };
        self.turn += 1;
        if !ends {
            self.open.push_front(current);
        }
        Some(raw)
    }

    /// Opens the next file when it is due, and several while they have to be decoded.
    fn open_files(&mut self, scan: &Scan) {
        for number in self.files.clone() {
            let file = &scan.files[number];
            let reads_ahead = self.coverage == Coverage::Whole && self.open.len() < self.most_open;
            if self
                .open
                .back()
                .is_some_and(|last| !reads_ahead || !matches!(last.opened, Opened::Decoding(_)))
            {
                return;
            }
            let portion = if self.coverage == Coverage::Whole {
                Portion::Piece
            } else {
                Portion::Start
            };
            self.ahead
                .advance(&scan.files[self.files.clone()], |file| file.fetch(portion));
            let (before, parts_before) = self.passed;
            let first_part = first_part_of_lane(number, &self.lane_starts).unwrap_or(parts_before);
            let size = file.share().unwrap_or(0);
            self.passed = (
                before + size,
                first_part + size.div_ceil(scan.chunk_bytes as u64).max(1),
            );
            let quota = match (self.coverage, self.stride, file.size()) {
                (_, Some(stride), Some(_)) => {
                    (before + size).div_ceil(stride) - before.div_ceil(stride)
                }
                (Coverage::Sample { bytes }, _, None) => {
                    bytes.min(SAMPLE_STREAM_BYTES).div_ceil(SAMPLE_CHUNK_BYTES)
                }
                _ => u64::MAX,
            };
            if quota > 0 {
                let opened = self.open_file(file, scan).unwrap_or_else(Opened::Failed);
                self.open.push_back(Current {
                    file: number,
                    opened,
                    taken: 0,
                    quota,
                    first_part,
                });
            }
            self.files.start += 1;
        }
    }

    fn open_file(&self, file: &InputFile, scan: &Scan) -> Result<Opened, Error> {
        let failed = Error::reading(&file.name);
        let has_elements = matches!(framing(scan, file), Some(Framing::Elements));
        let access = file.access(&scan.options.decoding)?;
        // Marking the elements of plain text takes less time than handing its blocks from thread to thread.
        let needs_no_thread = scan.options.threads == 1 || matches!(access, Access::Direct(..));
        let (mut text, stored) = match access {
            Access::Direct(handle, range) if !has_elements => {
                let range = narrowed(&handle, range, file, scan.options.decoding.max_record_bytes)
                    .map_err(failed)?;
                return Ok(Opened::Direct(handle, range));
            }
            Access::Direct(handle, range) => {
                let stored = Arc::new(AtomicU64::new(range.start));
                (
                    counted(Box::new(RangeReader(handle, range)), &stored),
                    stored,
                )
            }
            Access::Decoded(text, stored) => (text, stored),
        };
        let mut end = b'\n';
        if has_elements {
            text = Box::new(Elements::new(text, scan.options.decoding.max_record_bytes));
            end = ELEMENT_END;
        }
        let cutter = LineCutter {
            end,
            bytes: self.chunk_bytes,
            limit: scan.options.decoding.max_record_bytes,
        };
        let blocks = Blocks::new(text, stored, cutter, self.coverage);
        // A reader must not wait for a pipe itself, or it could not be stopped.
        if needs_no_thread && file.size().is_some() {
            return Ok(Opened::Decoding(Decoder::Inline(blocks.into())));
        }
        Decoder::on_thread(blocks)
            .map(Opened::Decoding)
            .map_err(failed)
    }
}

/// The first part of the lane that starts with `file`, if one does.
fn first_part_of_lane(file: usize, lane_starts: &[usize]) -> Option<u64> {
    lane_starts
        .binary_search(&file)
        .ok()
        .map(|lane| (lane as u64) << LANE_SHIFT)
}

/// The lines of `text` that start in the window of `file`.
fn narrowed(
    handle: &Handle,
    text: Range<u64>,
    file: &InputFile,
    limit: usize,
) -> io::Result<Range<u64>> {
    let Some(window) = file.window() else {
        return Ok(text);
    };
    let next_start = |offset: u64| match offset <= text.start {
        true => Ok(text.start),
        false => line_end(handle, offset - 1, limit).map(|(end, _)| end.min(text.end)),
    };
    Ok(next_start(window.start)?..next_start(window.end)?)
}

/// Takes a chunk of about `bytes` off the front of `range`, and with a `stride` skips on to the next line to sample.
fn cut(
    file: &Handle,
    range: &mut Range<u64>,
    bytes: usize,
    stride: Option<u64>,
    limit: usize,
) -> io::Result<Range<u64>> {
    let start = range.start;
    if start == range.end {
        return Ok(start..start);
    }
    // Even at the end, a line that was half written when the file was measured is read whole.
    let least = (start + bytes as u64).min(range.end);
    let (end, found) = line_end(file, least - 1, limit)?;
    let next = match stride {
        _ if !found => range.end,
        Some(stride) if start + stride > end => line_end(file, start + stride, limit)?.0,
        _ => end,
    };
    range.start = next.min(range.end);
    // With no line feed, the line is too long, or the last; or the file has shrunk, which its reader finds out.
    let end = if found || end - (least - 1) > limit as u64 {
        end
    } else {
        end.max(range.end.min(end + 1)).max(least)
    };
    Ok(start..end)
}

/// Where the line at `offset` ends, and whether that is at a line feed and not the file's end or `limit`.
fn line_end(file: &Handle, offset: u64, limit: usize) -> io::Result<(u64, bool)> {
    let mut probe = vec![0; 1024];
    let mut at = offset;
    while at - offset <= limit as u64 {
        let length = file.read_at(&mut probe, at)?;
        if let Some(found) = memchr::memchr(b'\n', &probe[..length]) {
            return Ok((at + found as u64 + 1, true));
        }
        at += length as u64;
        if length < probe.len() {
            break;
        }
        probe.resize((2 * length).min(1 << 20), 0);
    }
    Ok((at, false))
}
