//! Reads row groups, batch by batch.
//!
//! Columns are decoded a window of several batches at a time. With a filter, its columns come first. The others are
//! decoded only from the first window with a passing row to the last, and converted only for the rows that pass.

use super::column::ColumnReader;
use super::groups::{Group, Groups};
use super::guard::{guarded, in_column, unreadable};
use super::prune::candidate_rows;
use super::selection::Selection;
use crate::arrays::{Misfit, RowIndices, check_digits};
use mrql_input::{ChunkDecoder, Claim, Coverage, RowFilter, Scan};
use mrql_schema::{Error, Field};
use mrql_storage::lock;
use mrql_values::{Arena, Batch, Value};
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// Enough to spread the Arrow reader's cost for each call, and few enough to stay in the second-level cache.
const WINDOW_ROWS: usize = 8 * Batch::ROWS;
/// A window of long values has fewer rows, since it keeps all their pages in memory.
const WINDOW_BYTES: u64 = 4 << 20;

/// A filter reads few columns, so more rows than a batch has fit in the cache.
const FILTER_ROWS: usize = 4 * Batch::ROWS;

/// One thread's decoder for one scan.
#[derive(Default)]
pub(super) struct GroupDecoder {
    /// What all decoders of the pass claim from.
    groups: Arc<Mutex<Groups>>,
    /// One for each field.
    columns: Vec<ColumnReader>,
    file: usize,
    selection: Option<Selection>,
    /// How many rows are selected, and those of them that are decoded.
    rows: usize,
    window: Range<usize>,
    /// The rows of the window that pass the filter, unless all do.
    passing: Option<Vec<u32>>,
    /// How many of the passing rows have been given out.
    given: usize,
    scratch: Arena,
}

impl ChunkDecoder for GroupDecoder {
    fn claim(
        &mut self,
        scan: &Scan,
        coverage: Coverage,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Claim<()>> {
        if is_stopped() {
            return None;
        }
        let claim = lock(&self.groups).next(scan, coverage)?;
        Some(claim.opened(|group, number| self.open(group, number, scan)))
    }

    fn close(&mut self) {
        self.columns.iter_mut().for_each(ColumnReader::close);
        self.selection = None;
        self.rows = 0;
        self.window = 0..0;
        self.passing = None;
        self.given = 0;
    }

    fn rows_read(&self) -> u64 {
        (self.window.end - self.rows_waiting()) as u64
    }

    fn advance(
        &mut self,
        scan: &Scan,
        mut filter: Option<&mut (dyn RowFilter + '_)>,
    ) -> Result<bool, Error> {
        while self.rows_waiting() == 0 {
            let Some(selection) = self
                .selection
                .as_ref()
                .filter(|_| self.window.end < self.rows)
            else {
                return Ok(false);
            };
            self.window = self.window.end..self.rows.min(self.window.end + selection.window_rows);
            self.passing = None;
            self.given = 0;
            let mut decoded: &[usize] = &[];
            if let Some(filter) = filter.as_deref_mut() {
                self.decode(filter.fields().iter().copied(), scan)?;
                self.passing = Some(self.select(filter, scan)?)
                    .filter(|passing| passing.len() < self.window.len());
                decoded = filter.fields();
            }
            if self.rows_waiting() > 0 {
                self.decode(
                    (0..scan.fields.len()).filter(|field| !decoded.contains(field)),
                    scan,
                )?;
            }
        }
        Ok(true)
    }

    fn batch<'a>(&'a mut self, scan: &Scan, arena: &'a Arena) -> Result<Batch<'a>, Error> {
        // With no column there is nothing to keep in the cache.
        let most = if scan.fields.is_empty() {
            WINDOW_ROWS
        } else {
            Batch::ROWS
        };
        let start = self.given;
        let count = self.rows_waiting().min(most);
        self.given += count;
        let rows = match &self.passing {
            Some(passing) => RowIndices::Picked(&passing[start..start + count]),
            None => RowIndices::Range { start, count },
        };
        self.convert(0..scan.fields.len(), rows, scan, arena)
    }
}

impl GroupDecoder {
    pub fn new(groups: Arc<Mutex<Groups>>) -> Self {
        Self {
            groups,
            ..Self::default()
        }
    }

    fn open(&mut self, group: Group, file_number: usize, scan: &Scan) -> Result<(), Error> {
        self.columns
            .resize_with(scan.fields.len(), ColumnReader::default);
        let Group {
            file,
            number: group,
            rows,
        } = group;
        for field in &scan.fields {
            if let Some(Ok(stored)) = file.column(&field.column).map(|column| &column.stored) {
                check_digits(&stored.shape, field, scan, &scan.files[file_number])?;
            }
        }
        let (ranges, window_rows) = guarded(&scan.files[file_number], || {
            let stored = file.footer.metadata.row_group(group);
            let leaves = scan
                .fields
                .iter()
                .filter_map(|field| stored.columns().get(file.column(&field.column)?.first_leaf));
            // The elements of a list may take a few bits in a page, and a whole value in a window.
            let bytes = leaves
                .flat_map(|leaf| {
                    let elements = leaf.num_values().saturating_sub(stored.num_rows());
                    [
                        leaf.uncompressed_size(),
                        elements.saturating_mul(size_of::<Value<'_>>() as i64),
                    ]
                })
                .map(|bytes| bytes.max(0) as u64)
                .fold(1, u64::saturating_add);
            let fitting = WINDOW_BYTES.saturating_mul(stored.num_rows() as u64) / bytes;
            Ok((
                candidate_rows(&file, group, rows, scan)?,
                (fitting as usize).clamp(1, WINDOW_ROWS),
            ))
        })?;
        self.file = file_number;
        self.rows = ranges.iter().map(Range::len).sum();
        self.selection = Some(Selection {
            file,
            group,
            ranges,
            window_rows,
        });
        Ok(())
    }

    fn rows_waiting(&self) -> usize {
        self.passing.as_ref().map_or(self.window.len(), Vec::len) - self.given
    }

    fn decode(&mut self, fields: impl Iterator<Item = usize>, scan: &Scan) -> Result<(), Error> {
        let file = &scan.files[self.file];
        let selection = self.selection.as_ref().expect("a row group is open");
        guarded(file, || {
            for (at, field) in fields.map(|at| (at, &scan.fields[at])) {
                let outcome = self.columns[at].decode(self.window.clone(), selection, field, scan);
                outcome.map_err(|error| in_column(&field.column, &error))?;
            }
            Ok(())
        })?;
        let is_last = self.window.end == self.rows;
        if is_last && !selection.file.bytes.handle.is_intact() {
            Err(Error::Changed(file.name.clone()))
        } else {
            Ok(())
        }
    }

    /// The rows of the window that pass `filter`.
    fn select(&mut self, filter: &mut dyn RowFilter, scan: &Scan) -> Result<Vec<u32>, Error> {
        let mut passing = Vec::with_capacity(self.window.len());
        for start in (0..self.window.len()).step_by(FILTER_ROWS) {
            self.scratch.reset();
            let rows = RowIndices::Range {
                start,
                count: FILTER_ROWS.min(self.window.len() - start),
            };
            let batch = self.convert(filter.fields().iter().copied(), rows, scan, &self.scratch)?;
            passing.extend(
                filter
                    .select(batch, &self.scratch)
                    .iter()
                    .map(|row| start as u32 + row),
            );
        }
        Ok(passing)
    }

    fn convert<'a>(
        &'a self,
        fields: impl ExactSizeIterator<Item = usize>,
        rows: RowIndices<'_>,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let file = &scan.files[self.file];
        let failed = |misfit: Misfit, field: &Field| {
            misfit.widening(field, scan, file).unwrap_or_else(|| {
                let cause = misfit.message(&field.ty, &scan.options.spelling.zone);
                unreadable(file, &format!("in column `{}`: {cause}", field.column))
            })
        };
        let stored = |slot: usize, field: &Field| {
            self.columns[slot]
                .column(rows, field, scan, arena)
                .map_err(|misfit| failed(misfit, field))
        };
        guarded(file, || {
            Ok(scan.batch(file, fields, rows.count(), arena, stored))
        })?
    }
}
