//! Reads the keys of a dictionary-encoded leaf, straight from its pages.
//!
//! The Arrow reader looks each number up and converts it, which takes most of a scan's time. With the keys, a dictionary
//! is converted once. The Arrow reader stays the plain twin, and takes over at any page that is encoded otherwise.

use super::hybrid::HybridDecoder;
use bytes::{Buf, Bytes};
use mrql_values::simd::are_below;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

/// The key of a null row. No dictionary is so long.
pub(super) const NULL_KEY: u32 = u32::MAX;
/// How many rows are passed over at a time inside a page.
const SKIP_ROWS: usize = 1024;

pub(super) struct KeyReader {
    pages: Box<dyn PageReader>,
    /// The definition level of a row that is not null: how many optional fields lead to the leaf.
    max_level: u32,
    /// Whether the leaf is in a list. What is called a row here is then an entry: an element, or a list that has none.
    is_repeated: bool,
    dictionary_length: usize,
    /// The number of the next row in its row group, and how many rows the current page has left.
    row: usize,
    left: usize,
    repetitions: HybridDecoder,
    levels: HybridDecoder,
    keys: HybridDecoder,
    scratch: Vec<u32>,
}

/// Some entries of a leaf in a list. A repetition level of 0 starts a row.
#[derive(Default)]
pub(super) struct Entries {
    pub repetitions: Vec<u32>,
    pub definitions: Vec<u32>,
    pub keys: Vec<u32>,
}

/// What reading some keys has found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Found {
    Keys,
    KeysAndNulls,
    OtherEncoding,
}

pub(super) fn holds_keys(encoding: Encoding) -> bool {
    matches!(
        encoding,
        Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY
    )
}

pub(super) fn damaged() -> ParquetError {
    ParquetError::General("a page is damaged".to_owned())
}

impl KeyReader {
    /// A reader of the pages that follow a dictionary page. The `leaf` is in at most one list.
    pub fn new(
        pages: Box<dyn PageReader>,
        leaf: &ColumnDescriptor,
        dictionary_length: usize,
    ) -> Self {
        let (repetitions, levels, keys) = Default::default();
        Self {
            pages,
            max_level: leaf.max_def_level() as u32,
            is_repeated: leaf.max_rep_level() > 0,
            dictionary_length,
            row: 0,
            left: 0,
            repetitions,
            levels,
            keys,
            scratch: Vec::new(),
        }
    }

    /// Fills `out` with the keys from `row` on, which is not before any row that has been read.
    pub fn read(&mut self, row: usize, mut out: &mut [u32]) -> Result<Found> {
        let mut found = Found::Keys;
        while !out.is_empty() {
            let gap = row.saturating_sub(self.row);
            if self.left <= gap {
                self.row += std::mem::take(&mut self.left);
                if !self.open_page(row)? {
                    return Ok(Found::OtherEncoding);
                }
            } else if gap > 0 {
                self.read_in_page(&mut [0; SKIP_ROWS][..gap.min(SKIP_ROWS)])
                    .ok_or_else(damaged)?;
            } else {
                let part = out
                    .split_off_mut(..self.left.min(out.len()))
                    .expect("it is no longer than the whole");
                found = found.max(self.read_in_page(part).ok_or_else(damaged)?);
            }
        }
        Ok(found)
    }

    /// Replaces `entries` by the next ones, up to `most`. After the last page there are none.
    pub fn read_entries(&mut self, most: usize, entries: &mut Entries) -> Result<Found> {
        while self.left == 0 && self.pages.peek_next_page()?.is_some() {
            if !self.open_page(self.row)? {
                return Ok(Found::OtherEncoding);
            }
        }
        let Entries {
            repetitions,
            definitions,
            keys,
        } = entries;
        for numbers in [&mut *repetitions, definitions, keys] {
            numbers.resize(most.min(self.left), 0);
        }
        self.repetitions
            .fill(repetitions)
            .filter(|()| are_below(repetitions, 2))
            .ok_or_else(damaged)?;
        self.levels.clone().fill(definitions).ok_or_else(damaged)?;
        match keys.is_empty() {
            true => Ok(Found::Keys),
            false => self.read_in_page(keys).ok_or_else(damaged),
        }
    }

    /// Opens the next page that does not end before `row`, and tells whether it holds keys.
    fn open_page(&mut self, row: usize) -> Result<bool> {
        while self.row < row
            && let Some(rows) = self
                .pages
                .peek_next_page()?
                .and_then(|page| page.num_levels)
            && self.row + rows <= row
        {
            self.pages.skip_next_page()?;
            self.row += rows;
        }
        let page = self.pages.get_next_page()?;
        let page = page.ok_or_else(|| {
            ParquetError::General("it has fewer rows than its row group".to_owned())
        })?;
        let (has_repetitions, has_levels) = (self.is_repeated, self.max_level > 0);
        // The first version of pages has the length of each kind of levels before them.
        let lengths = match page {
            _ if !holds_keys(page.encoding()) => return Ok(false),
            Page::DataPage {
                rep_level_encoding,
                def_level_encoding,
                ..
            } if (rep_level_encoding == Encoding::RLE || !has_repetitions)
                && (def_level_encoding == Encoding::RLE || !has_levels) =>
            {
                [has_repetitions, has_levels].map(|are_stored| (!are_stored).then_some(0))
            }
            Page::DataPageV2 {
                rep_levels_byte_len,
                def_levels_byte_len,
                ..
            } => [rep_levels_byte_len, def_levels_byte_len].map(Some),
            _ => return Ok(false),
        };
        self.start_page(page.buffer().clone(), lengths)
            .ok_or_else(damaged)?;
        self.left = page.num_values() as usize;
        Ok(true)
    }

    fn start_page(&mut self, mut bytes: Bytes, lengths: [Option<u32>; 2]) -> Option<()> {
        let mut levels = |length: Option<u32>, max_level: u32| {
            let length = length.or_else(|| bytes.try_get_u32_le().ok())? as usize;
            let width = (u32::BITS - max_level.leading_zeros()).max(1);
            HybridDecoder::new(
                (length <= bytes.len()).then(|| bytes.split_to(length))?,
                width as usize,
            )
        };
        self.repetitions = levels(lengths[0], 1)?;
        self.levels = levels(lengths[1], self.max_level)?;
        // A page of nothing but nulls may end here.
        let width = bytes.try_get_u8().unwrap_or(0);
        self.keys = HybridDecoder::new(bytes, width.into())?;
        Some(())
    }

    fn read_in_page(&mut self, out: &mut [u32]) -> Option<Found> {
        self.row += out.len();
        self.left -= out.len();
        let mut present = out.len();
        if self.max_level > 0 && !self.levels.take_run(self.max_level, out.len())? {
            self.scratch.resize(out.len(), 0);
            self.levels.fill(&mut self.scratch)?;
            if !are_below(&self.scratch, self.max_level + 1) {
                return None;
            }
            for level in &mut self.scratch {
                *level = u32::from(*level == self.max_level);
            }
            present = self.scratch.iter().sum::<u32>() as usize;
        }
        self.keys.fill(&mut out[..present])?;
        if !are_below(&out[..present], self.dictionary_length as u32) {
            return None;
        }
        if present == out.len() {
            return Some(Found::Keys);
        }
        // From the back, so that no key is overwritten before it has moved.
        for (at, &is_present) in self.scratch.iter().enumerate().rev() {
            present -= is_present as usize;
            out[at] = if is_present == 1 {
                out[present]
            } else {
                NULL_KEY
            };
        }
        Some(Found::KeysAndNulls)
    }
}
