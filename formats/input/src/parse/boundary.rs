//! Finds a place in a file where one record surely ends and the next starts.

use super::{Framing, Lookback, lines_from_end};
use mrql_storage::{DirectText, InputFile};
use mrql_values::Level;
use std::io;
use std::ops::Range;

/// How far back the search goes at first.
const FIRST_BYTES: u64 = 4 << 10;

impl Framing {
    /// The last such place in `bytes`, which start with a record, other than their start.
    pub fn last_boundary(
        &self,
        text: &DirectText,
        bytes: Range<u64>,
        file: &InputFile,
    ) -> io::Result<Option<u64>> {
        // Whether a line starts between quotes depends on all before it.
        let mut reach = if matches!(self, Self::Quoted(_)) {
            u64::MAX
        } else {
            FIRST_BYTES
        };
        while !bytes.is_empty() {
            let start = bytes.end.saturating_sub(reach).max(bytes.start);
            let some = text.read(start..bytes.end)?;
            let is_all = start == bytes.start;
            let end = memchr::memrchr(b'\n', &some).map_or(0, |at| at + 1);
            let first = if is_all {
                0
            } else {
                memchr::memchr(b'\n', &some).map_or(0, |at| at + 1)
            };
            let cut = if end > first {
                self.cut(&some[first..end], file, Some(Level::Best))
                    .map(|cut| self.tail_start(&some[first..first + cut], file))
            } else {
                None
            };
            let Lookback::Lines(lookback) = self.lookback() else {
                return Ok(None);
            };
            let cut = cut.filter(|cut| {
                is_all
                    || lines_from_end(&some[first..first + cut])
                        .take(lookback)
                        .count()
                        == lookback
            });
            let found = cut
                .map(|cut| start + (first + cut) as u64)
                .filter(|found| *found > bytes.start);
            if found.is_some() || is_all {
                return Ok(found);
            }
            reach *= 4;
        }
        Ok(None)
    }
}
