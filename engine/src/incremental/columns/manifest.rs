//! What the cache knows of one input file, read with one format and its options.

use super::summary::{KeptFilter, ValueRange};
use crate::incremental::store::{Key, Page};
use mrql_formats::stretch::{ColumnId, FieldNotes, StretchStats};
use mrql_formats::{Change, RecordRange, Widening};
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// They follow each other from the start of the file, and need not reach its end.
    pub stretches: Vec<Stretch>,
    /// The name and the type of each column that has chunks.
    pub columns: BTreeMap<ColumnId, (String, Type)>,
    pub misfits: Vec<Misfit>,
}

/// What has been read of one stretch.
#[derive(Serialize, Deserialize)]
pub struct Stretch {
    pub range: RecordRange,
    pub stats: StretchStats,
    /// How many rows each row group has. Only a file that cannot be cut has several in a stretch.
    pub groups: Vec<usize>,
    pub columns: BTreeMap<ColumnId, KeptColumn>,
}

/// A column that has been read in a stretch, where all its values fit its type.
#[derive(Default, Serialize, Deserialize)]
pub struct KeptColumn {
    pub notes: FieldNotes,
    /// One for each row group, or none if no query has wanted the values themselves.
    pub chunks: Vec<Chunk>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Chunk {
    pub range: ValueRange,
    /// Absent if there was no room.
    pub values: Option<Page>,
    pub filter: Option<KeptFilter>,
}

/// A value that does not fit its type. It spares later runs the search for it.
#[derive(Serialize, Deserialize)]
pub struct Misfit {
    pub range: RecordRange,
    /// It ends any reading of all these.
    pub ids: Vec<ColumnId>,
    pub widening: Widening,
    /// Whether `ids` are only those of its own column.
    pub is_of_field: bool,
}

impl Manifest {
    /// Forgets what no longer holds after a `change` of its file.
    pub fn survive(&mut self, change: Change) {
        let holds = |range: &RecordRange| match change {
            Change::None | Change::Touched => true,
            Change::Appended => range.is_closed(),
            Change::Rewritten => false,
        };
        self.stretches.retain(|stretch| holds(&stretch.range));
        self.misfits.retain(|misfit| holds(&misfit.range));
    }

    /// The packs that it refers to, with repeats.
    pub fn packs(&self) -> impl Iterator<Item = Key> {
        let columns = self.stretches.iter().flat_map(|it| it.columns.values());
        let chunks = columns.flat_map(|column| &column.chunks);
        chunks.filter_map(|chunk| Some(chunk.values?.pack))
    }

    /// How many lines of rows stand before the stretch with this number.
    pub fn lines_before(&self, stretch: usize) -> u64 {
        let earlier = &self.stretches[..stretch];
        earlier.iter().map(|it| it.stats.lines()).sum()
    }
}

impl Stretch {
    pub fn rows(&self) -> u64 {
        self.groups.iter().sum::<usize>() as u64
    }

    pub fn chunk(&self, column: ColumnId, group: usize) -> Option<&Chunk> {
        self.columns.get(&column)?.chunks.get(group)
    }
}
