//! A scan cut into shares that separate processes can read.

use crate::files::{Access, InputFile, Remote, as_url};
use crate::format::Layout;
use crate::parse::Framing;
use crate::read::Coverage;
use crate::{Error, Pass, Scan};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;

/// Opening a file costs about as much as reading this many bytes.
const FILE_COST: u64 = 256 << 10;

/// Where a scan may be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cuts {
    /// At line ends and row groups. If one turns out to be inside quotes, reading fails with [`Error::Straddles`].
    WithinFiles,
    /// Only where a file ends.
    BetweenFiles,
}

/// Some whole files, or the records that start in one range of a file. Its parts are numbered from 0, and
/// so is its first line from 1 if it [continues](Self::continues) a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    scan: Scan,
    /// The place of its first file among those of the source.
    pub(crate) first_file: usize,
}

impl Scan {
    /// Splits of about `bytes` each, in input order. There is at least one.
    pub fn splits(&self, bytes: u64, cuts: Cuts) -> Result<Vec<Split>, Error> {
        let (mut groups, mut room) = (Vec::<(usize, Vec<InputFile>)>::new(), 0);
        for (at, file) in self.files.iter().enumerate() {
            let pipe = || Error::Usage(format!("a cluster cannot read {}, a pipe; save it to a file first", file.name));
            let (size, file) = (file.size().ok_or_else(pipe)?, file.anchored()?);
            if size > bytes && cuts == Cuts::WithinFiles && self.can_cut(&file)? {
                let step = size.div_ceil(size.div_ceil(bytes));
                let windows = (0..size).step_by(step as usize).map(|start| start..(start + step).min(size));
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
        let split =
            |(first_file, files): (_, Vec<_>)| Split { scan: Scan { files: files.into(), ..self.clone() }, first_file };
        Ok(groups.into_iter().map(split).collect())
    }

    fn can_cut(&self, file: &InputFile) -> Result<bool, Error> {
        let Layout::Text { framing, .. } = self.format.definition().layout else { return Ok(true) };
        Ok(matches!(framing(&self.options), Framing::Lines | Framing::Quoted(_))
            && self.fields.iter().all(|field| field.column != "_line")
            && matches!(file.access(&self.options)?, Access::Direct(..)))
    }
}

impl Split {
    /// About how many stored bytes it reads.
    pub fn bytes(&self) -> u64 {
        self.scan.files.iter().filter_map(InputFile::share).sum()
    }

    /// Whether it starts in the middle of a file, where the split before it ends.
    pub fn continues(&self) -> bool {
        self.scan.files[0].continues()
    }

    /// The URL and the offset at which it starts, so that its task can run near them.
    pub fn location(&self) -> Option<(&str, u64)> {
        let file = &self.scan.files[0];
        Some((as_url(file.path())?, file.window.as_ref().map_or(0, |window| window.start)))
    }

    /// Its files that are not named by a URL, which a worker must have under the same path.
    pub fn local_files(&self) -> impl Iterator<Item = &Path> {
        self.scan.files.iter().map(InputFile::path).filter(|path| as_url(path).is_none())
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
        let files = self.scan.files.iter().map(|file| file.through(remote)).collect();
        Pass::new(Scan { files, ..self.scan.clone() }, coverage, Vec::new())
    }
}
