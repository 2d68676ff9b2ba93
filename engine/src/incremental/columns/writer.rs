//! Keeps some columns of one row group, in one pack.

use super::encoding::{Encoder, Encoding};
use super::manifest::Chunk;
use super::summary::KeptFilter;
use crate::incremental::store::{Cache, Page};
use mrql_values::{Arena, Array, Kind};

/// A row group that has just been written.
pub struct RowGroup {
    pub rows: usize,
    pub chunks: Vec<Chunk>,
}

pub struct GroupWriter(Vec<Encoder>);

impl GroupWriter {
    pub fn new(kinds: impl Iterator<Item = Kind>) -> Self {
        Self(kinds.map(Encoder::new).collect())
    }

    /// Appends `values` to one of its columns.
    pub fn push<'a>(&mut self, column: usize, values: &Array<'a>, arena: &'a Arena) {
        self.0[column].push(values, arena);
    }

    /// If the cache has no room, the chunks have only their ranges.
    pub fn finish(self, rows: usize, cache: &Cache) -> RowGroup {
        let mut arena = Arena::new();
        let encodings = Vec::from_iter(self.0.into_iter().map(|encoder| {
            arena.reset();
            encoder.finish(&arena)
        }));
        let mut contents: Vec<&[u8]> = Vec::new();
        for Encoding { bytes, filter, .. } in &encodings {
            contents.push(bytes);
            contents.extend(filter.iter().flat_map(|filter| filter.blocks()));
        }
        let sizes = contents.iter().map(|bytes| bytes.len());
        let has_room = cache.has_room_for_columns(sizes.clone().sum::<usize>() as u64);
        let pages = has_room.then(|| Page::write_all(cache, sizes, |at| Ok(contents[at].into())));
        let mut pages = pages.flatten().into_iter().flatten();
        let chunk = |Encoding { range, filter, .. }| {
            let values = pages.next();
            let blocks = filter.map_or(0, |filter| filter.blocks().len());
            let first_block = pages.by_ref().take(blocks).reduce(|first, _| first);
            Chunk {
                range,
                values,
                filter: first_block.map(|first_block| KeptFilter {
                    first_block,
                    blocks,
                }),
            }
        };
        let chunks = encodings.into_iter().map(chunk).collect();
        RowGroup { rows, chunks }
    }
}
