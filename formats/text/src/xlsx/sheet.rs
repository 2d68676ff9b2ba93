//! Writes a sheet as CSV: each row as a record, and an empty one as a blank line, so that lines are numbered as rows.

use super::cell::is_empty;
use super::cell_log::{CellLog, next_cell};
use super::text_cells::{CellKinds, LastCells, text_of};
use calamine::{DataRef, Dimensions, Xlsx, XlsxError};
use mrql_storage::RangeReader;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Write};

/// Excel's own limits.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;
/// So many rows with values show the columns of a sheet.
const START_ROWS: usize = 64;
/// More empty columns than this in a row are no part of the table, so a stray cell far to the right adds only one.
const WIDEST_GAP: u32 = 16;

pub(super) type Workbook = Xlsx<BufReader<RangeReader>>;

/// How much of a sheet is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Start,
    Whole,
}

/// Where a sheet has its values. The extent that it declares is often wrong.
#[derive(Default)]
pub(super) struct SheetExtent {
    /// The columns that are written, ascending.
    columns: Vec<u32>,
    last_row: u32,
    /// The last cell of each merged range, by its first.
    merged: HashMap<(u32, u32), (u32, u32)>,
    /// By column, the first rows that have a formula with no saved result.
    unsaved: BTreeMap<u32, Vec<u32>>,
    last_cells: BTreeMap<u32, LastCells>,
}

/// A cell with a value, and the last cell that it is merged with.
struct Filled {
    column: u32,
    last_column: u32,
    last_row: u32,
    field: Vec<u8>,
}

impl SheetExtent {
    /// Reads a sheet, and writes its cells to `log`. Only after the last one is it known where each belongs in a record.
    pub fn measure(
        workbook: &mut Workbook,
        sheet: &str,
        depth: Depth,
        log: &mut CellLog<'_>,
    ) -> Result<Self, XlsxError> {
        let mut extent = Self::default();
        if depth == Depth::Whole {
            let ranges = workbook.merge_cells_by_sheet_name(sheet)?.into_iter();
            extent.merged = ranges
                .map(|Dimensions { start, end }| (start, end))
                .collect();
        }
        let mut cells = workbook.worksheet_cells_reader(sheet)?;
        let mut columns = BTreeSet::new();
        let mut previous = None;
        let mut rows = 0;
        let mut line_breaks = 0;
        while let Some(cell) = cells.next_cell_with_formula()? {
            let (row, column) = cell.pos;
            if previous.replace(cell.pos) >= Some(cell.pos)
                || row >= MOST_ROWS
                || column >= MOST_COLUMNS
            {
                return Err(XlsxError::Unexpected(
                    "a cell is out of order, or outside the sheet",
                ));
            }
            if cell.value == DataRef::Empty && cell.formula.is_some() {
                let rows = extent.unsaved.entry(column).or_default();
                if rows.len() < START_ROWS {
                    rows.push(row);
                }
            } else if is_empty(&cell.value) {
                continue;
            }
            rows += usize::from(row > extent.last_row);
            if depth == Depth::Start && rows > START_ROWS {
                break;
            }
            extent.last_row = row;
            log.add(cell.pos, &cell.value);
            columns.insert(column);
            let last_cells = extent.last_cells.entry(column).or_default();
            last_cells.observe(&cell.value, u64::from(row) + line_breaks);
            line_breaks += text_of(&cell.value).map_or(0, |text| text.matches('\n').count() as u64);
        }
        for column in columns {
            let near = extent
                .columns
                .last()
                .filter(|last| column - **last <= WIDEST_GAP);
            let first = near.map_or(column, |last| last + 1);
            extent.columns.extend(first..=column);
        }
        Ok(extent)
    }

    /// For each column that has one after the first `rows`: its place, and the name of the first such cell.
    pub fn unsaved_formulas(&self, rows: u32) -> impl Iterator<Item = (usize, String)> {
        self.unsaved.iter().filter_map(move |(column, own)| {
            let row = own.iter().find(|row| **row >= rows)?;
            let name = rust_xlsxwriter::utility::row_col_to_cell(*row, *column as u16);
            Some((self.columns.binary_search(column).ok()?, name))
        })
    }

    /// The place of each column, and its kinds of cell after the first `lines`.
    pub fn cell_kinds(&self, lines: u64) -> impl Iterator<Item = (usize, CellKinds)> {
        self.last_cells.iter().filter_map(move |(column, last)| {
            Some((self.columns.binary_search(column).ok()?, last.below(lines)))
        })
    }

    /// Writes the records of the cells that [`measure`](Self::measure) has logged.
    pub fn write_csv(&self, mut log: impl BufRead, out: &mut dyn Write) -> io::Result<()> {
        let mut row = 0;
        let mut own = Vec::new();
        let mut from_above = Vec::new();
        while let Some((place @ (cell_row, column), field)) = next_cell(&mut log)? {
            while row < cell_row {
                self.write_row(row, &mut own, &mut from_above, out)?;
                row += 1;
            }
            let (last_row, last_column) = *self.merged.get(&place).unwrap_or(&place);
            own.push(Filled {
                column,
                last_column,
                last_row,
                field,
            });
        }
        self.write_row(row, &mut own, &mut from_above, out)
    }

    /// Writes the row with the cells `own`, and leaves in `from_above` those that are merged with later rows.
    fn write_row(
        &self,
        row: u32,
        own: &mut Vec<Filled>,
        from_above: &mut Vec<Filled>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        if own.is_empty() {
            return out.write_all(b"\n");
        }
        // A row in which every value is spread over several columns is a title or a footer.
        let is_caption = own.iter().all(|cell| cell.last_column > cell.column);
        own.extend(from_above.drain(..).filter(|cell| cell.last_row >= row));
        own.sort_by_key(|cell| cell.column);
        let mut cells = own.iter().peekable();
        let mut current = None;
        for (place, &column) in self.columns.iter().enumerate() {
            if place > 0 {
                out.write_all(b",")?;
            }
            while let Some(cell) = cells.next_if(|cell| cell.column <= column) {
                current = Some(cell);
            }
            if let Some(cell) = current
                && (cell.column == column || column <= cell.last_column && !is_caption)
            {
                out.write_all(&cell.field)?;
            }
        }
        from_above.extend(own.drain(..).filter(|cell| cell.last_row > row));
        out.write_all(b"\n")
    }
}
