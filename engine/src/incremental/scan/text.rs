//! Makes columns of a projection from the text of a stretch.

use super::CachedScan;
use super::projection::ColumnMaker;
use crate::Error;
use mrql_formats::RecordRange;
use mrql_values::{Arena, Array, Batch};

/// One thread's way from the batches of a reader to some columns.
pub struct Projector<'c> {
    /// Each with the place of its field in those batches.
    makers: Vec<(usize, ColumnMaker<'c>)>,
}

impl CachedScan<'_> {
    /// What makes `columns` from batches of `fields`, which are in ascending order.
    pub(super) fn projector(&self, columns: &[usize], fields: &[usize]) -> Projector<'_> {
        let maker = |at: &usize| {
            let column = &self.projection.columns[*at];
            let place = fields.binary_search(&column.field);
            (
                place.expect("its field is read"),
                column.maker(&self.library),
            )
        };
        Projector {
            makers: columns.iter().map(maker).collect(),
        }
    }

    /// A stretch of a manifest, as a reader needs it to number its lines.
    pub(super) fn range(&self, file: usize, stretch: usize) -> RecordRange {
        let manifest = &self.files[file].manifest;
        RecordRange {
            lines_before: manifest.lines_before(stretch),
            ..manifest.stretches[stretch].range.clone()
        }
    }
}

impl Projector<'_> {
    pub fn project<'a>(
        &'a mut self,
        fields: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<&'a [Array<'a>], Error> {
        let makers = self.makers.iter_mut();
        let columns = makers.map(|(place, maker)| maker.make(fields.columns()[*place], arena));
        Ok(arena.alloc_slice_try_fill_iter(columns)?)
    }
}
