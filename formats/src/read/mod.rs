//! One reading of a source, shared by any number of threads.
//!
//! ```text
//! feed ──raw chunk──▶ text chunk ──▶ parser ──raw columns──▶ converters ──▶ batch
//!  │                   │                                         │
//!  │ cuts files        │ checks UTF-8, and hands an unfinished   │ counts rows and bad rows
//!  │ at line ends      │ record on to the next chunk             │ in `ReadStats`
//! ```

mod chunk;
mod columnar;
mod convert;
mod decoding;
mod evidence;
mod feed;
mod handoff;
mod lane;
mod member;
mod missing_date;
mod recount;
mod repeated_hour;
mod stats;
mod text;
mod times;

pub(crate) use repeated_hour::may_repeat_hours;
pub use stats::Summary;
pub(crate) use stats::{ChunkStats, ReadStats};

use crate::registry::{Entry, Registered};
use crate::{Cancellation, Chunk, Error, RowFilter, Scan};
use columnar::ColumnarReader;
use mrql_input::{Coverage, Decoders};
use mrql_schema::typing::Known;
use mrql_storage::lock;
use mrql_values::{Arena, Batch};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What all readers of a pass have in common.
pub(crate) struct Shared {
    pub scan: Scan,
    members: Vec<member::Member>,
    pub coverage: Coverage,
    pub stats: ReadStats,
    /// Present if the format stores columns.
    decoders: Option<Decoders>,
    lanes: Vec<lane::Lane>,
    /// How many readers there have been.
    readers: AtomicUsize,
}

impl Shared {
    fn is_stopped(&self) -> bool {
        self.lanes[0].stopped.load(Ordering::Relaxed)
    }
}

/// One reading of a source. Its readers share the work, a chunk at a time.
pub struct Pass {
    shared: Arc<Shared>,
    warnings: Vec<String>,
}

impl Pass {
    pub(crate) fn new(scan: Scan, coverage: Coverage, warnings: Vec<String>) -> Self {
        let scan = scan.indexed();
        let lanes = lane::lanes(&scan, coverage);
        let shared = Shared {
            members: member::Member::all(&scan),
            decoders: match scan.format.entry() {
                Entry::Text(_) => None,
                Entry::Columnar(format) => Some(format.start()),
            },
            scan,
            coverage,
            stats: ReadStats::default(),
            lanes,
            readers: 0.into(),
        };
        Self {
            shared: Arc::new(shared),
            warnings,
        }
    }

    /// A reader for one thread.
    pub fn reader(&self) -> Reader {
        let shared = self.shared.clone();
        let format = match &self.shared.decoders {
            None => FormatReader::Text(Box::new(text::TextReader::new(shared))),
            Some(decoders) => {
                FormatReader::Columnar(Box::new(ColumnarReader::new(shared, decoders())))
            }
        };
        Reader(format, self.shared.scan.options.cancellation.clone())
    }

    /// Keeps skipped lines, in a temporary file, for [`Summary::write_rejects`]. Call it before reading.
    pub fn keep_rejects(&self) {
        self.shared
            .stats
            .keep_rejects(&self.shared.scan.options.temp_dir);
    }

    /// Hands out no more chunks, and wakes any reader that is waiting for a slow pipe.
    pub fn stop(&self) {
        self.stop_after(0);
    }

    /// The same, but the chunks before `part` are all handed out.
    pub fn stop_after(&self, part: u64) {
        let lanes = self
            .shared
            .lanes
            .iter()
            .skip((part >> feed::LANE_SHIFT) as usize);
        lanes.for_each(|lane| lane.stopped.store(true, Ordering::Relaxed));
    }

    /// How many chunks come before that of `part`, once they have all been handed out.
    pub fn chunks_before(&self, part: u64) -> u64 {
        if self.shared.lanes.len() == 1 {
            return part;
        }
        let earlier = self
            .shared
            .lanes
            .iter()
            .take((part >> feed::LANE_SHIFT) as usize);
        earlier
            .map(|lane| lock(&lane.feed).handed_out())
            .sum::<u64>()
            + part % (1 << feed::LANE_SHIFT)
    }

    /// What was read, in all parts up to and including `last_part`, or in all.
    ///
    /// A part counts once its reader has come to its end, moved on, or been dropped.
    /// It is an error if there were too many bad rows.
    pub fn finish(&self, last_part: Option<u64>) -> Result<Summary, Error> {
        self.shared
            .stats
            .summary(&self.shared.scan, last_part, self.warnings.clone())
    }

    pub(crate) fn scan(&self) -> &Scan {
        &self.shared.scan
    }

    pub(crate) fn stats(&self) -> &ReadStats {
        &self.shared.stats
    }

    /// How many chunks of text have been handed out.
    pub(crate) fn text_chunks(&self) -> u64 {
        self.shared
            .lanes
            .iter()
            .map(|lane| lock(&lane.feed).handed_out())
            .sum()
    }

    /// The number of the last line that has been loaded, in a pass with one lane.
    pub(crate) fn last_line(&self) -> u64 {
        self.shared.lanes[0].handoff.last_line()
    }
}

/// One thread's share of a [`Pass`]. It may be dropped at any time: no other reader depends on it.
pub struct Reader(FormatReader, Cancellation);

enum FormatReader {
    Text(Box<text::TextReader>),
    Columnar(Box<ColumnarReader>),
}

impl Reader {
    /// Claims the next chunk. If that cannot be read, the error comes from [`next_batch`](Self::next_batch),
    /// so that every error has a place in input order.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        self.1.check()?;
        Ok(match &mut self.0 {
            FormatReader::Text(reader) => reader.next_chunk(),
            FormatReader::Columnar(reader) => reader.next_chunk(),
        })
    }

    /// How many rows of its file come before the chunk, if its format stores columns.
    pub fn first_row(&self) -> Option<u64> {
        match &self.0 {
            FormatReader::Text(_) => None,
            FormatReader::Columnar(reader) => Some(reader.first_row),
        }
    }

    /// The chunk's next rows: at least one. The good rows before an error come first.
    pub fn next_batch<'a>(&'a mut self, arena: &'a Arena) -> Result<Option<Batch<'a>>, Error> {
        self.next_filtered(arena, None)
    }

    /// The same for only the rows that pass `filter`.
    pub fn next_filtered<'a>(
        &'a mut self,
        arena: &'a Arena,
        filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<Option<Batch<'a>>, Error> {
        match &mut self.0 {
            FormatReader::Text(reader) => reader.next_batch(arena, filter),
            FormatReader::Columnar(reader) => reader.next_batch(arena, filter),
        }
    }

    /// The error `message` about a row of the last batch, with its file, and its line if the format has lines.
    pub fn blame(&mut self, row: usize, message: String) -> Error {
        match &mut self.0 {
            FormatReader::Text(reader) => reader.blame(row, message),
            FormatReader::Columnar(reader) => reader.blame(message),
        }
    }

    /// The evidence for types in the next `bytes` or so of text.
    pub(crate) fn observe(&mut self, bytes: usize) -> Vec<Known> {
        match &mut self.0 {
            FormatReader::Text(reader) => reader.observe(bytes),
            FormatReader::Columnar(_) => Vec::new(),
        }
    }
}
