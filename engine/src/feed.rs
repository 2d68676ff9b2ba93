//! Map tasks: workers claim parts of an input, and take their rows down one lane for each job that reads it.

use super::chain::Chain;
use super::map::{Ending, Mapper};
use super::rows::decode;
use super::{Progress, lock};
use mrql_compiler::Error;
use mrql_compiler::plan::{Branch, Feed};
use mrql_formats::Pass;
use mrql_runtime::{Block, Stored};
use mrql_values::warnings::WarningLog;
use mrql_values::{Arena, Batch, Value};
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// One thread's way through one branch.
pub struct Lane<'c> {
    /// Its columns among those of the supply.
    columns: std::ops::Range<usize>,
    has_position: bool,
    first_part: u64,
    position: i64,
    chain: Chain<'c>,
    mapper: Box<dyn Mapper + 'c>,
    warnings: &'c WarningLog,
}

impl<'c> Lane<'c> {
    pub(super) fn new(
        branch: &Branch,
        first_column: usize,
        chain: Chain<'c>,
        mapper: Box<dyn Mapper + 'c>,
        warnings: &'c WarningLog,
    ) -> Self {
        let inputs = &branch.flow.inputs;
        let has_position =
            matches!(&branch.feed, Feed::Source(reading) if inputs.last() == Some(&reading.scan.position));
        let columns = first_column..first_column + inputs.len() - usize::from(has_position);
        Self { columns, has_position, first_part: 0, position: 0, chain, mapper, warnings }
    }

    /// The lane of a task whose supply starts at this part of the whole input.
    pub fn starting_at(self, first_part: u64) -> Self {
        Self { first_part, ..self }
    }

    /// Says which part the next rows are from. A row's position is its part, then its place there.
    pub fn begin(&mut self, part: u64) {
        let part = self.first_part + part;
        self.position = (part << 32) as i64;
        self.mapper.begin(part);
    }

    /// Maps some rows of the supply.
    pub fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let count = if self.has_position { rows.rows() } else { 0 };
        let positions = &*arena.alloc_slice_fill_with(count, |at| Value::int(self.position + at as i64));
        self.position += rows.rows() as i64;
        let own = &rows.columns()[self.columns.clone()];
        let columns =
            (0..own.len() + usize::from(self.has_position)).map(|at| own.get(at).copied().unwrap_or(positions));
        self.chain
            .push(Batch::new(arena, rows.rows(), columns), arena, &mut |rows, arena| self.mapper.push(rows, arena))
    }
}

/// An input whose parts workers can claim.
pub enum MapInput<'s> {
    /// A reading of the source with this number.
    Source(usize, Pass),
    /// The output of a job. Each chunk is a part, of which at most `bytes_each` are read.
    #[allow(missing_docs)]
    Rows { chunks: Vec<&'s Stored>, width: usize, bytes_each: usize, next: AtomicUsize },
}

/// An error, and the part that it came from.
pub type Failure = (u64, Error);

impl<'s> MapInput<'s> {
    /// All of `chunks`, whose rows have `width` columns.
    pub fn rows(chunks: &'s [Stored], width: usize) -> Self {
        Self::Rows { chunks: chunks.iter().collect(), width, bytes_each: usize::MAX, next: AtomicUsize::new(0) }
    }

    /// About `bytes` from all over `chunks`.
    pub fn sample_of_rows(chunks: &'s [Stored], width: usize, bytes: u64) -> Self {
        const LEAST_PIECE_BYTES: usize = 8 << 10;
        let stride = (chunks.len() * LEAST_PIECE_BYTES).div_ceil(bytes.max(1) as usize).max(1);
        let is_all = chunks.iter().map(|chunk| chunk.size() as u64).sum::<u64>() <= bytes;
        let bytes_each = (bytes as usize * stride).div_ceil(chunks.len().max(1));
        match is_all {
            true => Self::rows(chunks, width),
            false => Self::Rows {
                chunks: chunks.iter().step_by(stride).collect(),
                width,
                bytes_each,
                next: AtomicUsize::new(0),
            },
        }
    }

    /// Hands out no more parts.
    pub fn stop(&self) {
        match self {
            Self::Source(_, pass) => pass.stop(),
            Self::Rows { chunks, next, .. } => drop(next.fetch_max(chunks.len(), Relaxed)),
        }
    }

    /// Maps all parts on `workers` threads of the current pool, and gives the blocks of each lane.
    ///
    /// Of several errors it gives the one that comes first in the input, whichever thread was faster.
    pub fn map<'c>(
        &self,
        workers: usize,
        lanes: impl Fn() -> Vec<Lane<'c>> + Sync,
        progress: &Progress,
    ) -> Result<Vec<Vec<Block>>, Failure> {
        let all: Mutex<Vec<Vec<Block>>> = Mutex::default();
        let work = |_| -> Result<(), Failure> {
            let mut lanes = lanes();
            self.work(&mut lanes, progress).inspect_err(|_| self.stop())?;
            for (at, lane) in lanes.into_iter().enumerate() {
                let (blocks, mut all) = (lane.mapper.finish().map_err(|error| (u64::MAX, error))?, lock(&all));
                if all.len() == at {
                    all.push(Vec::new());
                }
                all[at].extend(blocks);
            }
            Ok(())
        };
        let failure = (0..workers)
            .into_par_iter()
            .with_max_len(1)
            .filter_map(|worker| work(worker).err())
            .min_by_key(|(part, _)| *part);
        failure.map_or_else(|| Ok(std::mem::take(&mut *lock(&all))), Err)
    }

    fn work(&self, lanes: &mut [Lane<'_>], progress: &Progress) -> Result<(), Failure> {
        let mut arena = Arena::new();
        match self {
            Self::Source(source, pass) => {
                let mut reader = pass.reader();
                let failed = |error| match error {
                    mrql_formats::Error::Widen(widening) => Error::Widen(*source, widening),
                    other => other.into(),
                };
                while let Some(chunk) = reader.next_chunk().map_err(|error| (u64::MAX, failed(error)))? {
                    map_part(chunk.part, lanes, &mut arena, |lanes, arena| {
                        let Some(rows) = reader.next_batch(arena).map_err(failed)? else { return Ok(false) };
                        lanes.iter_mut().try_for_each(|lane| lane.push(rows, arena)).map(|()| true)
                    })?;
                    progress.advance(chunk.bytes);
                }
            }
            Self::Rows { chunks, width, bytes_each, next } => loop {
                let part = next.fetch_add(1, Relaxed);
                let Some(chunk) = chunks.get(part) else { break };
                let (bytes, mut done) = (chunk.load().map_err(|error| (part as u64, error.into()))?, 0);
                let most_rows = if *bytes_each < bytes.len() { Batch::ROWS / 8 } else { Batch::ROWS };
                map_part(part as u64, lanes, &mut arena, |lanes, arena| {
                    let mut rest = &bytes[done..];
                    let rows = decode(&mut rest, *width, most_rows, arena);
                    done = bytes.len() - rest.len();
                    lanes
                        .iter_mut()
                        .try_for_each(|lane| lane.push(rows, arena))
                        .map(|()| done < bytes.len().min(*bytes_each))
                })?;
                progress.advance(bytes.len() as u64);
            },
        }
        Ok(())
    }
}

/// Maps one part. `next` takes a batch down the lanes, and says whether there may be more.
fn map_part<'c>(
    part: u64,
    lanes: &mut [Lane<'c>],
    arena: &mut Arena,
    mut next: impl FnMut(&mut [Lane<'c>], &Arena) -> Result<bool, Error>,
) -> Result<(), Failure> {
    lanes.iter_mut().for_each(|lane| lane.begin(part));
    let mut goes_on = Ok(true);
    let warnings = lanes[0].warnings;
    warnings.record(part, || {
        while matches!(goes_on, Ok(true)) && !lanes.iter().all(|lane| lane.mapper.has_enough()) {
            goes_on = next(lanes, arena);
            arena.reset();
        }
    });
    let ending = if goes_on.is_ok() { Ending::Whole } else { Ending::Failed };
    let ended = lanes.iter_mut().try_for_each(|lane| lane.mapper.end(ending));
    goes_on.and(ended).map_err(|error| (part, error))
}
