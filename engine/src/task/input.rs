//! The input of map tasks: workers claim its parts, and give the rows to one task for each job that reads it.

use super::feed::Feed;
use super::map_task::MapTask;
use crate::lock;
use crate::map::Ending;
use crate::progress::Progress;
use crate::{Error, Position};
use mrql_formats::{Pass, Reader};
use mrql_runtime::{Block, Stored};
use mrql_values::Arena;
use mrql_values::columnar::Encoded;
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const MOST_PREFETCHED_BYTES: usize = 8 << 10;
/// An input gets another worker for each so many bytes. Fewer would cost more to start than they save.
const BYTES_PER_WORKER: u64 = 64 << 10;

/// How many threads map an input of so many `bytes`, or else a pipe.
pub(crate) fn workers(bytes: Option<u64>) -> usize {
    bytes
        .map_or(usize::MAX, |bytes| (bytes / BYTES_PER_WORKER) as usize + 1)
        .min(rayon::current_num_threads())
}

/// An input whose parts workers can claim.
pub enum MapInput<'s> {
    /// A reading of the source with this number.
    Source(usize, Pass),
    /// The same for one file that stores columns, whose first row has this position.
    File(usize, Pass, Position),
    /// Parts that are known beforehand, and the number of the next.
    Listed(&'s dyn Parts, AtomicUsize),
    /// The output of a job. Each chunk is a part, of which at most `bytes_each` are read.
    #[allow(missing_docs)]
    Rows {
        chunks: Vec<&'s Stored>,
        bytes_each: usize,
        next: AtomicUsize,
    },
}

/// Rows of a source in parts that can be read in any order.
pub trait Parts: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// The position of a part's first row, and how many stored bytes of the source it stands for.
    fn place(&self, part: usize) -> (Position, u64);

    /// Gives `feed` the rows of a part. What lasts for all its batches goes into `memory`.
    fn read(&self, part: usize, memory: &Arena, feed: &mut Feed<'_, '_>) -> Result<(), Error>;
}

/// An error, and the part that it came from.
pub type PartError = (u64, Error);

impl<'s> MapInput<'s> {
    /// All of `parts`.
    pub(crate) fn listed(parts: &'s dyn Parts) -> Self {
        Self::Listed(parts, AtomicUsize::new(0))
    }

    /// All of `chunks`.
    pub fn rows(chunks: &'s [Stored]) -> Self {
        Self::Rows {
            chunks: chunks.iter().collect(),
            bytes_each: usize::MAX,
            next: AtomicUsize::new(0),
        }
    }

    /// About `bytes` from all over `chunks`.
    pub fn sample_of_rows(chunks: &'s [Stored], bytes: u64) -> Self {
        const LEAST_PIECE_BYTES: usize = 8 << 10;
        let stride = (chunks.len() * LEAST_PIECE_BYTES)
            .div_ceil(bytes.max(1) as usize)
            .max(1);
        let is_all = chunks.iter().map(|chunk| chunk.size() as u64).sum::<u64>() <= bytes;
        let bytes_each = (bytes as usize * stride).div_ceil(chunks.len().max(1));
        match is_all {
            true => Self::rows(chunks),
            false => Self::Rows {
                chunks: chunks.iter().step_by(stride).collect(),
                bytes_each,
                next: AtomicUsize::new(0),
            },
        }
    }

    /// How many parts come before `part`, which has been handed out like all of those.
    pub(crate) fn parts_before(&self, part: u64) -> u64 {
        if let Self::Source(_, pass) = self {
            pass.chunks_before(part)
        } else {
            part
        }
    }

    /// Hands out no more parts.
    pub fn stop(&self) {
        match self {
            Self::Source(_, pass) | Self::File(_, pass, _) => pass.stop(),
            Self::Listed(parts, next) => drop(next.fetch_max(parts.count(), Relaxed)),
            Self::Rows { chunks, next, .. } => drop(next.fetch_max(chunks.len(), Relaxed)),
        }
    }

    /// Hands out no part that could not have an error before `failure`.
    fn stop_after(&self, (part, _): &PartError) {
        match self {
            Self::Source(_, pass) if *part != u64::MAX => pass.stop_after(*part),
            _ => self.stop(),
        }
    }

    /// Maps all parts on `workers` threads of the current pool, and gives the blocks of each task.
    ///
    /// Of several errors it gives the one that comes first in the input, whichever thread was faster.
    pub fn map<'c>(
        &self,
        workers: usize,
        tasks: impl Fn() -> Vec<MapTask<'c>> + Sync,
        progress: &Progress,
    ) -> Result<Vec<Vec<Block>>, PartError> {
        let all: Mutex<Vec<Vec<Block>>> = Mutex::default();
        let work = |_| -> Result<(), PartError> {
            let mut tasks = tasks();
            self.work(&mut tasks, progress)
                .inspect_err(|failure| self.stop_after(failure))?;
            for (at, task) in tasks.into_iter().enumerate() {
                let (blocks, mut all) = (
                    task.finish().map_err(|error| (u64::MAX, error))?,
                    lock(&all),
                );
                if all.len() == at {
                    all.push(Vec::new());
                }
                all[at].extend(blocks);
            }
            Ok(())
        };
        let failures = (0..workers)
            .into_par_iter()
            .with_max_len(1)
            .filter_map(|worker| work(worker).err());
        let failure = failures.min_by_key(|(part, _)| *part);
        failure.map_or_else(|| Ok(std::mem::take(&mut *lock(&all))), Err)
    }

    fn work(&self, tasks: &mut [MapTask<'_>], progress: &Progress) -> Result<(), PartError> {
        let (mut arena, scratch) = (Arena::new(), &mut Arena::new());
        match self {
            Self::Source(source, pass) | Self::File(source, pass, _) => {
                let mut reader = pass.reader();
                while let Some(chunk) = reader
                    .next_chunk()
                    .map_err(|error| (u64::MAX, Error::of_source(*source, error)))?
                {
                    let position = match self {
                        Self::File(.., start) => reader.first_row().map(|row| *start + row),
                        _ => None,
                    };
                    map_part((chunk.part, position), tasks, &mut arena, |tasks, arena| {
                        read_batch(&mut reader, *source, &mut Feed { tasks, scratch }, arena)
                    })?;
                    progress.advance(chunk.bytes);
                }
            }
            Self::Listed(parts, next) => {
                let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                for part in claims.take_while(|part| *part < parts.count()) {
                    let (position, bytes) = parts.place(part);
                    let start = (part as u64, Some(position));
                    map_part(start, tasks, &mut arena, |tasks, arena| {
                        let feed = &mut Feed { tasks, scratch };
                        parts.read(part, arena, feed).map(|()| false)
                    })?;
                    progress.advance(bytes);
                }
            }
            Self::Rows {
                chunks,
                bytes_each,
                next,
            } => loop {
                let part = next.fetch_add(1, Relaxed);
                let Some(chunk) = chunks.get(part) else { break };
                let (bytes, mut done) = (
                    chunk.load().map_err(|error| (part as u64, error.into()))?,
                    0,
                );
                let wanted = bytes.len().min(*bytes_each);
                map_part((part as u64, None), tasks, &mut arena, |tasks, arena| {
                    if done >= wanted {
                        return Ok(false);
                    }
                    let mut rest = &bytes[done..];
                    let (rows, size) = (
                        Encoded::take(&mut rest).decode(arena),
                        bytes.len() - done - rest.len(),
                    );
                    // The next batch is about as large, and comes from memory while this one is mapped.
                    for byte in rest
                        .iter()
                        .take(size.min(MOST_PREFETCHED_BYTES))
                        .step_by(64)
                    {
                        mrql_runtime::prefetch(byte);
                    }
                    // A sample may want only some of a batch.
                    let rows = rows.slice(
                        0..(rows.rows() * size.min(wanted - done)).div_ceil(size),
                        arena,
                    );
                    done += size;
                    tasks
                        .iter_mut()
                        .try_for_each(|task| task.push(rows, arena))
                        .map(|()| true)
                })?;
                progress.advance(bytes.len() as u64);
            },
        }
        Ok(())
    }
}

/// Gives `feed` the next batch of `reader`, and says whether there was one.
fn read_batch(
    reader: &mut Reader,
    source: usize,
    feed: &mut Feed<'_, '_>,
    arena: &Arena,
) -> Result<bool, Error> {
    let read = reader.next_filtered(arena, feed.filter());
    feed.check_filter()?;
    let Some(rows) = read.map_err(|error| Error::of_source(source, error))? else {
        return Ok(false);
    };
    match feed.push(rows) {
        Ok(()) => Ok(true),
        Err((error, Some(row))) => Err(reader.blame(row, error.to_string()).into()),
        Err((error, None)) => Err(error),
    }
}

/// Maps one part. `next` gives the tasks a batch, and says whether there may be more.
fn map_part<'c>(
    (part, position): (u64, Option<Position>),
    tasks: &mut [MapTask<'c>],
    arena: &mut Arena,
    mut next: impl FnMut(&mut [MapTask<'c>], &Arena) -> Result<bool, Error>,
) -> Result<(), PartError> {
    tasks.iter_mut().for_each(|task| task.begin(part, position));
    let mut goes_on = Ok(true);
    let warnings = tasks[0].warnings;
    warnings.record(part, || {
        while matches!(goes_on, Ok(true)) && !tasks.iter().all(|task| task.has_enough()) {
            goes_on = next(tasks, arena);
            arena.reset();
        }
    });
    let ending = if goes_on.is_ok() {
        Ending::Whole
    } else {
        Ending::Failed
    };
    let ended = tasks.iter_mut().try_for_each(|task| task.end(ending));
    goes_on.and(ended).map_err(|error| (part, error))
}
