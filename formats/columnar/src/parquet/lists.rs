//! Puts the keys of a dictionary-encoded leaf together into the lists that it is in.
//!
//! It reads a row group from its first row on, and passes over none.

use super::dictionary::Dictionary;
use super::keys::{Entries, Found, KeyReader, damaged};
use crate::arrays::{RowIndices, lists_of};
use mrql_values::{Arena, Array, bitmap};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

/// How many entries are decoded at a time.
const STEP: usize = 2048;

pub(super) struct ListReader {
    keys: KeyReader,
    /// An entry is an element from this definition level on. One less stands for an empty list, and any lower for null.
    element_level: u32,
    /// The entries that were decoded last, and how many of them have been used.
    entries: Entries,
    used: usize,
    /// The number of the next row in its row group.
    row: usize,
    /// The rows of the window: where each starts among `elements`, and the definition level of its first entry.
    rows: Vec<(usize, u32)>,
    elements: Vec<u32>,
}

impl ListReader {
    pub fn new(keys: KeyReader, leaf: &ColumnDescriptor) -> Self {
        Self {
            keys,
            element_level: leaf.repeated_ancestor_def_level() as u32,
            entries: Entries::default(),
            used: 0,
            row: 0,
            rows: Vec::new(),
            elements: Vec::new(),
        }
    }

    /// Decodes windows of `window_rows`, up to the one that ends before the row `end`.
    pub fn read(&mut self, end: usize, window_rows: usize) -> Result<Found> {
        let mut found = Found::Keys;
        while self.row < end && found == Found::Keys {
            found = self.read_window(window_rows.min(end - self.row))?;
        }
        Ok(found)
    }

    fn read_window(&mut self, count: usize) -> Result<Found> {
        self.elements.clear();
        // Each entry is written where the next row and the next element belong, so that it takes no branch.
        self.rows.resize(count + 1, (0, 0));
        let mut row = 0;
        loop {
            let Entries {
                repetitions,
                definitions,
                keys,
            } = &self.entries;
            if row == 0 && repetitions.get(self.used).is_some_and(|level| *level != 0) {
                return Err(damaged());
            }
            let mut element = self.elements.len();
            self.elements.resize(element + keys.len() - self.used, 0);
            let mut at = self.used;
            while at < keys.len() && (row < count || repetitions[at] != 0) {
                self.rows[row] = (element, definitions[at]);
                self.elements[element] = keys[at];
                row += usize::from(repetitions[at] == 0);
                element += usize::from(definitions[at] >= self.element_level);
                at += 1;
            }
            self.elements.truncate(element);
            self.used = at;
            if at < keys.len() {
                break;
            }
            if self.keys.read_entries(STEP, &mut self.entries)? == Found::OtherEncoding {
                return Ok(Found::OtherEncoding);
            }
            self.used = 0;
            if self.entries.keys.is_empty() {
                break;
            }
        }
        self.rows.truncate(count);
        self.row += count;
        if row == count {
            Ok(Found::Keys)
        } else {
            Err(damaged())
        }
    }

    /// Some rows of the window.
    pub fn column<'a>(
        &self,
        rows: RowIndices<'_>,
        dictionary: &'a Dictionary,
        arena: &'a Arena,
    ) -> Array<'a> {
        let start = |row: usize| {
            self.rows
                .get(row)
                .map_or(self.elements.len(), |(start, _)| *start)
        };
        let is_valid = |at: usize| self.rows[rows.get(at)].1 + 1 >= self.element_level;
        let validity = bitmap::from_fn(rows.count(), arena, is_valid);
        let keys = &self.elements[rows.elements(start)];
        let elements = arena.alloc_slice_fill_iter(keys.iter().map(|key| dictionary.value(*key)));
        lists_of(elements, rows, start, validity, arena)
    }
}
