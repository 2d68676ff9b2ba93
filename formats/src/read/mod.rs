//! One reading of a source, shared by any number of threads.
//!
//! ```text
//! feed ──piece──▶ chunk ──text──▶ parser ──raw columns──▶ converters ──▶ batch
//!  │               │                                          │
//!  │ cuts files    │ moves an unfinished record on to the     │ rows and bad rows go to the stats
//!  │ at line ends  │ next chunk through the handoff, and checks UTF-8
//! ```

mod chunk;
mod decoding;
mod evidence;
mod feed;
mod handoff;
mod stats;
mod text;

pub use stats::Summary;
pub(crate) use stats::{ChunkStats, ReadStats};

use crate::format::Layout;
use crate::tables::parquet::{GroupReader, Groups};
use crate::typing::Known;
use crate::{Error, Scan, Split};
use mrql_values::{Arena, Batch};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How much of the input a pass reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    /// Its first few chunks, with nothing read ahead.
    Start,
    /// About this many bytes from all over it.
    Sample {
        bytes: u64,
    },
}

/// What all readers of a pass have in common.
pub(crate) struct Shared {
    pub scan: Scan,
    pub coverage: Coverage,
    pub stats: ReadStats,
    pub groups: Mutex<Groups>,
    pub stopped: AtomicBool,
    feed: Mutex<feed::Feed>,
    handoff: handoff::ChunkHandoff,
}

/// Locks `mutex` even after a panic elsewhere, which ends the job in any case.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One reading of a source. Its readers share the work, a chunk at a time.
pub struct Pass {
    shared: Arc<Shared>,
    warnings: Vec<String>,
}

impl Pass {
    pub(crate) fn new(scan: Scan, coverage: Coverage, warnings: Vec<String>) -> Self {
        let feed = Mutex::new(feed::Feed::new(&scan, coverage));
        let (stats, groups, stopped, handoff) = Default::default();
        Self { shared: Arc::new(Shared { scan, coverage, stats, groups, stopped, feed, handoff }), warnings }
    }

    /// A reader for one thread.
    pub fn reader(&self) -> Reader {
        Reader(match self.shared.scan.format.definition().layout {
            Layout::Text { parser, framing } => {
                let (parser, framing) = (parser(&self.shared.scan), framing(&self.shared.scan.options));
                Work::Text(Box::new(text::TextReader::new(self.shared.clone(), parser, framing)))
            }
            Layout::RowGroups => Work::Parquet(Box::new(GroupReader::new(self.shared.clone()))),
        })
    }

    /// Keeps skipped lines, in a temporary file, for [`Summary::write_rejects`]. Call it before reading.
    pub fn keep_rejects(&self) {
        self.shared.stats.keep_rejects();
    }

    /// Hands out no more chunks, and wakes any reader that is waiting for a slow pipe.
    pub fn stop(&self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
    }

    /// What was read, in all parts up to and including `last_part`, or in all.
    ///
    /// A part counts once its reader has come to its end, moved on, or been dropped.
    /// It is an error if there were bad rows and no good one.
    pub fn finish(&self, last_part: Option<u64>) -> Result<Summary, Error> {
        self.shared.stats.summary(&self.shared.scan, last_part, self.warnings.clone())
    }

    /// What this pass over a split has read, up to `last_part`, for [`absorb`](Self::absorb).
    pub fn account(&self, last_part: Option<u64>) -> Result<Account, Error> {
        Ok(Account { tallies: self.shared.stats.tallies(last_part)?, lines: self.shared.handoff.last_line() })
    }

    /// Counts what another process has read of `split` as read by this pass. Splits must come in order;
    /// `lines_before` are the lines of its file that earlier ones had.
    pub fn absorb(&self, split: &Split, account: Account, lines_before: u64) {
        let mut tallies = account.tallies;
        tallies.sort_by_key(|tally| tally.part);
        for mut tally in tallies {
            tally.first_bad.iter_mut().for_each(|row| row.place.line += lines_before);
            // The stats keeps tallies of one part in the order of their arrival.
            self.shared.stats.record(ChunkStats { part: 0, file: split.first_file + tally.file, ..tally });
        }
    }
}

/// What a pass over a [`Split`] has read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Account {
    tallies: Vec<ChunkStats>,
    /// How many lines it has read of its last file.
    pub lines: u64,
}

impl Account {
    /// How many parts it has read.
    pub fn parts(&self) -> u64 {
        self.tallies.len() as u64
    }
}

/// A stretch of whole records that one reader has claimed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Its place in the input: 0, 1, 2, … over all files. In a sample, about the part that its rows really have.
    pub part: u64,
    /// How many stored bytes it stands for.
    pub bytes: u64,
}

/// One thread's share of a [`Pass`]. It may be dropped at any time: no other reader depends on it.
pub struct Reader(Work);

enum Work {
    Text(Box<text::TextReader>),
    Parquet(Box<GroupReader>),
}

impl Reader {
    /// Claims the next chunk. If that cannot be read, the error comes from [`next_batch`](Self::next_batch),
    /// so that every error has a place in input order.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        Ok(match &mut self.0 {
            Work::Text(reader) => reader.next_chunk(),
            Work::Parquet(reader) => reader.next_chunk(),
        })
    }

    /// The chunk's next rows: at least one, and at most [`Batch::ROWS`]. The good rows before an error come first.
    pub fn next_batch<'a>(&'a mut self, arena: &'a Arena) -> Result<Option<Batch<'a>>, Error> {
        match &mut self.0 {
            Work::Text(reader) => reader.next_batch(arena),
            Work::Parquet(reader) => reader.next_batch(arena),
        }
    }

    /// The evidence for types in the next `bytes` or so of text.
    pub(crate) fn observe(&mut self, bytes: usize) -> Vec<Known> {
        match &mut self.0 {
            Work::Text(reader) => reader.observe(bytes),
            Work::Parquet(_) => Vec::new(),
        }
    }
}
