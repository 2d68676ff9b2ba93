//! A scan cut into splits that separate processes can read.

use crate::read::{ChunkStats, may_repeat_hours};
use crate::registry::{Registered, framing};
use crate::{Error, Pass, Remote, Scan, as_url};
use mrql_input::{Coverage, Framing, TextFormat};
use mrql_storage::{Access, Ends, InputFile, RecordRange};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;

/// Opening a file costs about as much as reading this many bytes.
const FILE_COST: u64 = 256 << 10;

/// Where a scan may be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cuts {
    /// At line ends and row groups. If one turns out to be inside quotes or a footer, reading fails with [`Error::Straddles`].
    WithinFiles,
    /// Only where a file ends.
    BetweenFiles,
}

/// Some whole files, or the records that start in one range of a file. Its parts are numbered from 0, and
/// so is its first line from 1 if it [continues](Self::continues) a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputSplit {
    scan: Scan,
    /// The place of its first file among those of the source.
    pub(crate) first_file: usize,
}

/// Cuts `scan` into splits of about `bytes` each, in input order. There is at least one.
pub fn splits(scan: &Scan, bytes: u64, cuts: Cuts) -> Result<Vec<InputSplit>, Error> {
    let mut groups = Vec::<(usize, Vec<InputFile>)>::new();
    let mut room = 0;
    for (at, file) in scan.files.iter().enumerate() {
        let pipe = || {
            Error::Usage(format!(
                "a cluster cannot read {}, a pipe; save it to a file first",
                file.name
            ))
        };
        let size = file.size().ok_or_else(pipe)?;
        let file = file.anchored()?;
        if size > bytes && cuts == Cuts::WithinFiles && can_cut(scan, &file)? {
            let step = size.div_ceil(size.div_ceil(bytes));
            let windows = (0..size)
                .step_by(step as usize)
                .map(|start| RecordRange::new(start..(start + step).min(size), Ends::Window));
            groups.extend(windows.map(|window| (at, vec![file.within(window)])));
            room = 0;
        } else if let Some((_, files)) = groups.last_mut().filter(|_| size + FILE_COST <= room) {
            files.push(file);
            room -= size + FILE_COST;
        } else {
            groups.push((at, vec![file]));
            room = bytes.saturating_sub(size + FILE_COST);
        }
    }
    if groups.is_empty() {
        groups.push((0, Vec::new()));
    }
    let split = |(first_file, files): (_, Vec<_>)| InputSplit {
        scan: Scan {
            files: files.into(),
            ..scan.clone()
        },
        first_file,
    };
    Ok(groups.into_iter().map(split).collect())
}

fn can_cut(scan: &Scan, file: &InputFile) -> Result<bool, Error> {
    let Some(framing) = framing(scan, file) else {
        return Ok(true);
    };
    let format = scan.format_of(file).as_text();
    Ok(matches!(framing, Framing::Lines | Framing::Quoted(_))
        && format.and_then(TextFormat::binary_decoder).is_none()
        && !scan.reads("_line")
        && !(may_repeat_hours(scan) && scan.format_of(file).definition().has_local_times())
        && matches!(file.access(&scan.options.decoding)?, Access::Direct(..)))
}

impl InputSplit {
    /// About how many stored bytes it reads.
    pub fn bytes(&self) -> u64 {
        self.scan.files.iter().filter_map(InputFile::share).sum()
    }

    /// Whether it starts in the middle of a file, where the split before it ends.
    pub fn continues(&self) -> bool {
        self.scan.files.first().is_some_and(InputFile::continues)
    }

    /// The URL and the offset at which it starts, so that its task can run near them.
    pub fn location(&self) -> Option<(&str, u64)> {
        let file = self.scan.files.first()?;
        Some((
            as_url(file.path())?,
            file.window().map_or(0, |window| window.start),
        ))
    }

    /// Its files that are not named by a URL, which a worker must have under the same path.
    pub fn local_files(&self) -> impl Iterator<Item = &Path> {
        self.scan
            .files
            .iter()
            .map(InputFile::path)
            .filter(|path| as_url(path).is_none())
    }

    /// Starts to read all its rows.
    pub fn start(&self, remote: &Arc<dyn Remote>) -> Pass {
        self.pass(remote, Coverage::Whole)
    }

    /// Starts to read about `bytes` of it, as [`Source::sample`](crate::Source::sample) does.
    pub fn sample(&self, remote: &Arc<dyn Remote>, bytes: u64) -> Pass {
        self.pass(remote, Coverage::Sample { bytes })
    }

    fn pass(&self, remote: &Arc<dyn Remote>, coverage: Coverage) -> Pass {
        let files = self
            .scan
            .files
            .iter()
            .map(|file| file.through(remote))
            .collect();
        Pass::new(
            Scan {
                files,
                ..self.scan.clone()
            },
            coverage,
            Vec::new(),
        )
    }
}

impl Pass {
    /// What this pass over a split has read, up to `last_part`, for [`absorb`](Self::absorb).
    pub fn split_stats(&self, last_part: Option<u64>) -> Result<SplitStats, Error> {
        let chunks = self.stats().chunks(last_part)?;
        // The statistics of finished chunks of text have been added up, so they may be fewer.
        let text_parts = self
            .text_chunks()
            .min(last_part.map_or(u64::MAX, |last| last + 1));
        Ok(SplitStats {
            parts: text_parts.max(chunks.len() as u64),
            chunks,
            lines: self.last_line(),
        })
    }

    /// Counts what another process has read of `split` as read by this pass. Splits must come in order;
    /// `lines_before` are the lines of its file that earlier ones had.
    pub fn absorb(&self, split: &InputSplit, split_stats: SplitStats, lines_before: u64) {
        // A split has skipped lines only if they were asked for.
        self.keep_rejects();
        for mut stats in split_stats.chunks {
            for line in stats.line_numbers_mut() {
                *line += lines_before;
            }
            self.stats().record(ChunkStats {
                part: 0,
                file: split.first_file + stats.file,
                ..stats
            });
        }
    }
}

/// What a pass over an [`InputSplit`] has read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SplitStats {
    chunks: Vec<ChunkStats>,
    parts: u64,
    /// How many lines it has read of its last file.
    pub lines: u64,
}

impl SplitStats {
    /// How many parts it has read.
    pub fn parts(&self) -> u64 {
        self.parts
    }
}
