//! The supply of a branch: a pass over its source, or the rows that an earlier job has left.

use super::Run;
use crate::MapInput;
use mrql_compiler::Error;
use mrql_compiler::plan::{Branch, Feed, SourceScan};

/// An input gets another worker for each so many bytes. Fewer would cost more to start than they save.
const BYTES_PER_WORKER: u64 = 64 << 10;

fn readings<'b>(branches: &[&'b Branch]) -> Vec<&'b SourceScan> {
    let reading = |branch: &&'b Branch| if let Feed::Source(reading) = &branch.feed { Some(&**reading) } else { None };
    branches.iter().filter_map(reading).collect()
}

/// How many columns of a shared supply these branches take.
pub fn columns_before(branches: &[&Branch]) -> usize {
    readings(branches).iter().map(|reading| reading.scan.fields.len()).sum()
}

impl Run<'_> {
    /// The size of the input of `branch`, unless it is a pipe.
    pub(super) fn size(&self, branch: &Branch) -> Option<u64> {
        match &branch.feed {
            Feed::Source(reading) => self.attempt.catalog.source(reading.scan.source).bytes(),
            Feed::Job(job) => Some(self.outputs[job].iter().map(|chunk| chunk.size() as u64).sum()),
        }
    }

    pub(super) fn workers(&self, bytes: Option<u64>) -> usize {
        bytes.map_or(usize::MAX, |bytes| (bytes / BYTES_PER_WORKER) as usize + 1).min(rayon::current_num_threads())
    }

    /// All rows for `branches`, which have one input.
    pub(super) fn supply(&self, branches: &[&Branch]) -> Result<MapInput<'_>, Error> {
        Ok(match &branches[0].feed {
            Feed::Job(job) => MapInput::rows(&self.outputs[job], branches[0].flow.inputs.len()),
            Feed::Source(reading) => {
                let pass =
                    self.attempt.catalog.source(reading.scan.source).start(&self.attempt.scan(&readings(branches)))?;
                if self.attempt.request.keeps_rejects {
                    pass.keep_rejects();
                }
                MapInput::Source(reading.scan.source, pass)
            }
        })
    }

    /// About `bytes` from all over the input of `branch`.
    pub(super) fn sample_supply(&self, branch: &Branch, bytes: u64) -> Result<MapInput<'_>, Error> {
        Ok(match &branch.feed {
            Feed::Job(job) => MapInput::sample_of_rows(&self.outputs[job], branch.flow.inputs.len(), bytes),
            Feed::Source(reading) => {
                let source = self.attempt.catalog.source(reading.scan.source);
                let scan = self.attempt.scan(&[reading]);
                // Read whole, a small input gives its rows their true positions, by which a hot key may be cut.
                let is_small = source.bytes().is_some_and(|all| all <= bytes);
                MapInput::Source(
                    reading.scan.source,
                    if is_small { source.start(&scan)? } else { source.sample(&scan, bytes)? },
                )
            }
        })
    }
}
