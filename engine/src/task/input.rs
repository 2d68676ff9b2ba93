//! The input of map tasks: workers claim its parts, and give the rows to one task for each job that reads it.

use super::map_task::MapTask;
use crate::Error;
use crate::Restart;
use crate::lock;
use crate::map::Ending;
use crate::progress::Progress;
use mrql_formats::{Pass, Reader, RowFilter};
use mrql_runtime::{Block, Stored};
use mrql_values::Arena;
use mrql_values::columnar::Encoded;
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const MOST_PREFETCHED_BYTES: usize = 8 << 10;

/// An input whose parts workers can claim.
pub enum MapInput<'s> {
    /// A reading of the source with this number.
    Source(usize, Pass),
    /// The output of a job. Each chunk is a part, of which at most `bytes_each` are read.
    #[allow(missing_docs)]
    Rows {
        chunks: Vec<&'s Stored>,
        bytes_each: usize,
        next: AtomicUsize,
    },
}

/// An error, and the part that it came from.
pub type PartError = (u64, Error);

impl<'s> MapInput<'s> {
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
            Self::Source(_, pass) => pass.stop(),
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
        let mut arena = Arena::new();
        match self {
            Self::Source(source, pass) => {
                let mut reader = pass.reader();
                let mut scratch = Arena::new();
                while let Some(chunk) = reader
                    .next_chunk()
                    .map_err(|error| (u64::MAX, of_source(*source, error)))?
                {
                    map_part(
                        (chunk.part, reader.offset()),
                        tasks,
                        &mut arena,
                        |tasks, arena| read_batch(&mut reader, *source, tasks, arena, &mut scratch),
                    )?;
                    progress.advance(chunk.bytes);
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
                map_part((part as u64, 0), tasks, &mut arena, |tasks, arena| {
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

fn of_source(source: usize, error: mrql_formats::Error) -> Error {
    match error {
        mrql_formats::Error::Widen(widening) => Error::Restart(Restart::Widen(source, widening)),
        other => other.into(),
    }
}

/// Gives `tasks` the next batch of `reader`, and says whether there was one. The reader applies a lone task's filter.
/// What tasks make of the rows is in `scratch`, so that it can be freed before the rows are tried one by one.
fn read_batch(
    reader: &mut Reader,
    source: usize,
    tasks: &mut [MapTask<'_>],
    arena: &Arena,
    scratch: &mut Arena,
) -> Result<bool, Error> {
    let is_lone = tasks.len() == 1;
    let filter = if is_lone {
        tasks[0].filter.as_mut()
    } else {
        None
    };
    let read = reader.next_filtered(arena, filter.map(|filter| filter as &mut dyn RowFilter));
    tasks[0].check_filter()?;
    let Some(rows) = read.map_err(|error| of_source(source, error))? else {
        return Ok(false);
    };
    for task in tasks {
        let pushed = if is_lone {
            task.push_filtered(rows.column_range(task.columns.clone()), scratch)
        } else {
            task.push_shared(rows, scratch)
        };
        scratch.reset();
        if let Err(Error::Evaluation(_)) = pushed
            && let Some((row, message)) = task.first_failure(rows, scratch)
        {
            return Err(reader.blame(row, message).into());
        }
        pushed?;
    }
    Ok(true)
}

/// Maps one part. `next` gives the tasks a batch, and says whether there may be more.
fn map_part<'c>(
    (part, offset): (u64, u64),
    tasks: &mut [MapTask<'c>],
    arena: &mut Arena,
    mut next: impl FnMut(&mut [MapTask<'c>], &Arena) -> Result<bool, Error>,
) -> Result<(), PartError> {
    tasks.iter_mut().for_each(|task| task.begin(part, offset));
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
