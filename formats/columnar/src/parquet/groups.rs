//! Hands out the row groups of a scan in order.

use super::fetch::FetchAhead;
use super::file::ParquetFile;
use super::statistics;
use mrql_input::{Chunk, Claim, Coverage, SAMPLE_ROW_BYTES, Scan};
use mrql_storage::InputFile;
use std::ops::Range;
use std::sync::Arc;

/// A sample takes the first rows of one row group in so many, since each costs a dictionary and a page of every column.
const SAMPLE_STEP: usize = 8;
/// But it takes at least, and at most, about so many row groups.
const SAMPLE_GROUPS: (usize, usize) = (4, 16);
/// A large sample takes more of them, with about so many rows of each, since it decides where sorted data is cut.
const SAMPLE_ROWS_OF_GROUP: u64 = 4096;

#[derive(Default)]
pub struct Groups {
    next_file: usize,
    current: Option<Current>,
    part: u64,
    /// How many row groups have been handed out.
    claims: usize,
    /// Present if there are objects among the files.
    ahead: Option<FetchAhead>,
}

struct Current {
    file: usize,
    opened: Arc<ParquetFile>,
    /// The row groups that are left, of which every `step`-th is read.
    groups: Range<usize>,
    step: usize,
    most_rows: u64,
    claimed_rows: u64,
}

/// A row group of a file.
pub struct Group {
    pub(super) file: Arc<ParquetFile>,
    pub(super) number: usize,
    /// How many of its rows to read.
    pub(super) rows: usize,
}

impl Groups {
    pub fn next(&mut self, scan: &Scan, coverage: Coverage) -> Option<Claim<Group>> {
        let sample = if let Coverage::Sample { bytes } = coverage {
            Some(bytes)
        } else {
            None
        };
        if self.next_file == 0 && scan.has_objects() {
            self.ahead = Some(FetchAhead::default());
        }
        // Of objects a sample takes the first row groups, which the run needs next.
        let spread = sample.filter(|_| self.ahead.is_none());
        let wanted = if sample == spread {
            usize::MAX
        } else {
            SAMPLE_GROUPS.0.saturating_sub(self.claims)
        };
        if wanted == 0 {
            return None;
        }
        let file_step = spread.map_or(1, |_| scan.files.len().div_ceil(SAMPLE_GROUPS.1));
        loop {
            if let Some(current) = self
                .current
                .as_mut()
                .filter(|current| !current.groups.is_empty())
            {
                let file = current.file;
                let group = current.groups.start;
                let opened = current.opened.clone();
                if let Some(ahead) = &mut self.ahead {
                    ahead.before_group(scan, file, &opened, group, wanted);
                }
                current.groups.start = group + current.step;
                self.claims += 1;
                let stored = opened.footer.metadata.row_group(group);
                let all = stored.num_rows() as u64;
                let parts = current.step * file_step;
                let rows = all.min(current.most_rows);
                let first_row = current.claimed_rows;
                current.claimed_rows += rows;
                let stored_bytes: f64 = stored
                    .columns()
                    .iter()
                    .map(|chunk| chunk.compressed_size() as f64)
                    .sum();
                let chunk = self.chunk(
                    (stored_bytes * rows as f64 / all.max(1) as f64) as u64,
                    parts,
                );
                let content = Ok(Group {
                    file: opened,
                    number: group,
                    rows: rows as usize,
                });
                return Some(Claim {
                    chunk,
                    file,
                    first_row,
                    content,
                });
            }
            let file = self.next_file;
            self.next_file += file_step;
            if let Some(ahead) = &mut self.ahead {
                ahead.before_file(scan.files.get(file..)?, scan);
            }
            if statistics::rule_out(scan.files.get(file)?, scan) {
                continue;
            }
            match ParquetFile::open(&scan.files[file], scan) {
                Ok(opened) => {
                    let groups = own_groups(&scan.files[file], &opened);
                    let mut current = Current {
                        file,
                        opened: Arc::new(opened),
                        groups,
                        step: 1,
                        most_rows: u64::MAX,
                        claimed_rows: 0,
                    };
                    if let Some(bytes) = spread {
                        current.thin_out(bytes, scan.files.len().div_ceil(file_step));
                    } else if let Some(bytes) = sample {
                        current.most_rows =
                            bytes.div_ceil(SAMPLE_ROW_BYTES * SAMPLE_GROUPS.0 as u64);
                    }
                    self.current = Some(current);
                }
                Err(error) => {
                    return Some(Claim {
                        chunk: self.chunk(0, 1),
                        file,
                        first_row: 0,
                        content: Err(error),
                    });
                }
            }
        }
    }

    fn chunk(&mut self, bytes: u64, parts: usize) -> Chunk {
        self.part += parts as u64;
        Chunk {
            part: self.part - parts as u64,
            bytes,
        }
    }
}

impl Current {
    /// Makes this file one of `files` that together give a sample of `bytes`.
    fn thin_out(&mut self, bytes: u64, files: usize) {
        let groups = self.groups.len().max(1);
        let taken = (groups * files / SAMPLE_STEP)
            .clamp(SAMPLE_GROUPS.0, SAMPLE_GROUPS.1)
            .max((bytes / SAMPLE_ROW_BYTES / SAMPLE_ROWS_OF_GROUP) as usize)
            .div_ceil(files)
            .min(groups);
        self.step = groups.div_ceil(taken);
        self.groups.start += self.step / 2;
        self.most_rows = bytes.div_ceil(SAMPLE_ROW_BYTES * (taken * files) as u64);
    }
}

/// The row groups in a file's window, if they were all of one size.
fn own_groups(file: &InputFile, opened: &ParquetFile) -> Range<usize> {
    let groups = opened.footer.metadata.num_row_groups();
    let Some((window, size)) = file.window().zip(file.size()) else {
        return 0..groups;
    };
    let group_at = |offset: u64| (u128::from(offset) * groups as u128 / u128::from(size)) as usize;
    group_at(window.start)..group_at(window.end)
}
