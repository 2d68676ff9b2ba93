//! What a scan wants of each stretch, and what the cache lacks of that.

use super::CachedScan;
use super::file::KeptFile;
use crate::incremental::columns::Stretch;
use crate::incremental::store::{Access, Page};
use mrql_formats::stretch::ColumnId;
use rayon::prelude::*;

/// What a scan needs of one stretch that has been read before.
pub struct Need {
    pub file: usize,
    pub stretch: usize,
    /// How many rows of its file come before it.
    pub first_row: u64,
    /// The row groups that have rows to map.
    pub groups: Vec<usize>,
    /// The columns of the projection whose values are not there.
    pub lacking: Vec<usize>,
    /// Whether it must be parsed even so: for the types of its values, for warnings, or for its bad rows.
    pub is_unchecked: bool,
}

impl CachedScan<'_> {
    /// One for each stretch of the manifests, in input order.
    pub(in crate::incremental) fn needs(&self) -> Vec<Need> {
        let mut places = Vec::new();
        for (file, kept) in self.files.iter().enumerate() {
            let mut first_row = 0;
            for (number, stretch) in kept.manifest.stretches.iter().enumerate() {
                places.push((file, number, first_row));
                first_row += stretch.rows();
            }
        }
        let need = |(file, stretch, first_row)| self.need(file, stretch, first_row);
        places.into_par_iter().map(need).collect()
    }

    fn need(&self, file: usize, number: usize, first_row: u64) -> Need {
        let kept = &self.files[file];
        let stretch = &kept.manifest.stretches[number];
        let mut end = first_row;
        let is_wanted = |group: &usize| {
            end += stretch.groups[*group] as u64;
            stretch.groups[*group] > 0
                && end > kept.covered_rows
                && self.may_match(kept, stretch, *group)
        };
        let groups = Vec::from_iter((0..stretch.groups.len()).filter(is_wanted));

        let is_read = |id: &ColumnId| stretch.columns.contains_key(id);
        let mut ids = kept.field_ids.iter().chain(&self.ids.no_other_keys);
        // Reading a value can raise a warning.
        let may_stay_unread = groups.is_empty() && !self.config.is_strict;
        let is_checked = ids.all(is_read) || may_stay_unread && self.ids.are_proved(is_read);
        let lacks_rejects = self.config.keeps_rejects && stretch.stats.lacks_rejects();

        let ids = &kept.column_ids;
        let mut lacking = Vec::new();
        if !self.has_values(stretch, ids, &groups) {
            let lacks = |at: &usize| !self.has_values(stretch, &ids[*at..=*at], &groups);
            lacking.extend((0..ids.len()).filter(lacks));
        }
        Need {
            file,
            stretch: number,
            first_row,
            groups,
            lacking,
            is_unchecked: !is_checked || lacks_rejects,
        }
    }

    /// Whether some job may want a row of a group.
    fn may_match(&self, kept: &KeptFile, stretch: &Stretch, group: usize) -> bool {
        self.conditions
            .iter()
            .enumerate()
            .any(|(branch, condition)| {
                let columns = self.projection.inputs_of(branch);
                let chunk = |input: usize| stretch.chunk(kept.column_ids[columns[input]], group);
                condition.may_hold(&chunk, self.cache, &self.library)
            })
    }

    /// Whether the cache has the values of these columns in these row groups.
    pub(super) fn has_values(&self, stretch: &Stretch, ids: &[ColumnId], groups: &[usize]) -> bool {
        let of_group = |group| ids.iter().map(move |id| stretch.chunk(*id, group)?.values);
        let pages = groups.iter().copied().flat_map(of_group);
        (pages.collect::<Option<_>>()).is_some_and(|it| Page::are_kept(it, self.cache, Access::Use))
    }

    /// How many stored bytes have not been read before.
    pub(in crate::incremental) fn unread_bytes(&self) -> u64 {
        let unread = |file| Some(self.file(file).unread_bytes(self.unread_start(file)?));
        (0..self.files.len()).filter_map(unread).sum()
    }

    /// Where the text of a file starts that has not been read before, unless there is none.
    pub(super) fn unread_start(&self, file: usize) -> Option<u64> {
        match self.files[file].manifest.stretches.last() {
            Some(last) if self.file(file).is_ended_by(&last.range) => None,
            Some(last) => Some(last.range.bytes.end),
            None => Some(0),
        }
    }
}
