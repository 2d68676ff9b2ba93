//! Merges small neighbouring stretches, so that their number does not grow with the number of runs.
//!
//! A file is divided into aligned blocks of several sizes, each [`FAN_IN`] times the one before. The stretches of a
//! block become one when the file has grown past it. So each value is rewritten only a few times.

use super::encoding::Decoder;
use super::manifest::{Chunk, Manifest, Stretch};
use super::writer::GroupWriter;
use crate::incremental::store::Cache;
use mrql_formats::stretch::ColumnId;
use mrql_values::{Arena, Kind};
use std::ops::Range;

const FAN_IN: u64 = 16;
/// Fewer stretches in a block stay as they are.
const LEAST_MERGED: usize = 5;
/// How many sizes of blocks there are below that of a whole stretch.
const SMALLER_SIZES: u32 = 2;

impl Manifest {
    /// Merges the stretches that are due.
    pub fn compact(&mut self, cache: &Cache) {
        for run in runs(&self.stretches, cache.stretch_bytes).into_iter().rev() {
            let stretches = Vec::from_iter(self.stretches.drain(run.clone()));
            let merged = self.merge(stretches, cache);
            self.stretches.insert(run.start, merged);
        }
    }

    fn merge(&self, stretches: Vec<Stretch>, cache: &Cache) -> Stretch {
        let arena = Arena::new();
        let read = |(id, (_, ty)): (&ColumnId, &(String, mrql_values::Type))| {
            Some((
                *id,
                ty.kind(),
                decoders(&stretches, *id, ty.kind(), cache, &arena)?,
            ))
        };
        let columns = Vec::from_iter(self.columns.iter().filter_map(read));
        let mut writer = GroupWriter::new(columns.iter().map(|(_, kind, _)| *kind));
        for (at, (.., decoders)) in columns.iter().enumerate() {
            for (decoder, rows) in decoders {
                for values in decoder.batches(*rows, &arena) {
                    writer.push(at, &values, &arena);
                }
            }
        }
        let mut merged = stretches
            .into_iter()
            .reduce(append)
            .expect("there are some");
        let chunks = writer.finish(merged.groups[0], cache).chunks;
        for ((id, ..), chunk) in columns.iter().zip(chunks) {
            merged.columns.entry(*id).or_default().chunks = vec![chunk];
        }
        merged
    }
}

/// The values of a column and their number, for each of `stretches` that has rows, if they are all there.
fn decoders<'a>(
    stretches: &[Stretch],
    id: ColumnId,
    kind: Kind,
    cache: &Cache,
    arena: &'a Arena,
) -> Option<Vec<(Decoder<'a>, usize)>> {
    stretches[0].chunk(id, 0)?;
    let decoder = |stretch: &Stretch| {
        let bytes = stretch.chunk(id, 0)?.values?.read(cache, arena)?;
        Some((Decoder::new(bytes, kind, arena), stretch.groups[0]))
    };
    let with_rows = stretches.iter().filter(|stretch| stretch.rows() > 0);
    with_rows.map(decoder).collect()
}

/// One stretch for `first` and the `next`, with all but their values.
fn append(mut first: Stretch, next: Stretch) -> Stretch {
    first.range = first.range.join(&next.range);
    first.stats.append(next.stats);
    first.groups[0] += next.groups[0];
    for (column, more) in first.columns.values_mut().zip(next.columns.into_values()) {
        column.notes.append(more.notes);
        let both = column.chunks.pop().into_iter().zip(more.chunks);
        column
            .chunks
            .extend(both.map(|(Chunk { mut range, .. }, more)| {
                range.join(more.range);
                Chunk {
                    range,
                    values: None,
                    filter: None,
                }
            }));
    }
    first
}

/// The runs of `stretches` to merge. They have the same columns, so that no query loses one.
fn runs(stretches: &[Stretch], stretch_bytes: u64) -> Vec<Range<usize>> {
    let smallest = (stretch_bytes / FAN_IN.pow(SMALLER_SIZES)).max(1);
    let mut runs = Vec::new();
    let mut first = 0;
    let are_alike = |left: &Stretch, right: &Stretch| {
        right.range.is_closed() && left.columns.keys().eq(right.columns.keys())
    };
    for neighbours in stretches.chunk_by(are_alike) {
        let end = neighbours[neighbours.len() - 1].range.bytes.end;
        let block = |Stretch { range, .. }: &Stretch| {
            let middle = range.bytes.start.midpoint(range.bytes.end);
            let sizes = std::iter::successors(Some(smallest), |size| Some(size * FAN_IN))
                .take_while(|size| *size <= stretch_bytes);
            let size = sizes
                .filter(|size| middle / size < end / size)
                .last()
                .unwrap_or(smallest);
            (size, middle / size)
        };
        for run in neighbours.chunk_by(|left, right| block(left) == block(right)) {
            runs.extend((run.len() >= LEAST_MERGED).then_some(first..first + run.len()));
            first += run.len();
        }
    }
    runs
}
