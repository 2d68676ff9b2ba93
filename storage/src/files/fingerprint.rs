//! Tells what has become of a file since an earlier run.
//!
//! The file system's stamps say whether a file has been written to. If it has, its old bytes are compared with what
//! they were: all of them if its fingerprint has checksums, and otherwise a few samples.

use super::version::{Change, FileVersion};
use super::{Handle, InputFile};
use mrql_schema::Error;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::Xxh3;

/// A file that has grown is compared in so many places, which include its start and its old end.
const SAMPLES: u64 = 32;
const SAMPLE_BYTES: u64 = 2 << 10;
/// Each block has a checksum of its own, so that threads share the work, and a longer file has the same first ones.
const BLOCK_BYTES: u64 = 4 << 20;
/// It fits a core's second-level cache.
const BUFFER_BYTES: u64 = 128 << 10;

/// A file as one run saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    version: FileVersion,
    path: Vec<u8>,
    /// How much of it the run read, which leaves out a half-written line of a file that is followed.
    size: u64,
    /// A checksum of some of its bytes.
    samples: u64,
    /// A checksum of each block, if it is checked whole.
    blocks: Option<Vec<u128>>,
}

/// How the old bytes of a file are checked once it has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentCheck {
    /// In a few places, which is enough for a file that only grows.
    Samples,
    /// All of them, against checksums.
    Whole,
}

/// The kernel stamps files with a clock that moves in steps of this length.
fn clock_step() -> Duration {
    #[cfg(target_os = "linux")]
    let step = rustix::time::clock_getres(rustix::time::ClockId::RealtimeCoarse)
        .try_into()
        .ok();
    #[cfg(not(target_os = "linux"))]
    let step = None;
    step.unwrap_or(Duration::from_millis(10))
}

impl InputFile {
    /// Ask before reading it: a change that the reading misses then gives another fingerprint.
    pub fn fingerprint(&self, check: ContentCheck) -> Result<Fingerprint, Error> {
        let (seconds, nanoseconds) = self.version.changed;
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        // Until the clock has moved on, a write would leave the file's stamps as they are.
        std::thread::sleep(
            (clock_step() + Duration::from_millis(1))
                .saturating_sub(changed.elapsed().unwrap_or_default()),
        );
        let size = self.version.size;
        Ok(Fingerprint {
            version: self.version,
            path: self.absolute_path(),
            size: self.size().unwrap_or(0),
            samples: self.samples(size)?,
            blocks: (check == ContentCheck::Whole)
                .then(|| self.checksums(0..size))
                .transpose()?,
        })
    }

    /// What has become of it since it was `old`. If that takes its present fingerprint, it is left in `present`.
    pub fn change_since(
        &self,
        old: &Fingerprint,
        check: ContentCheck,
        present: &mut Option<Fingerprint>,
    ) -> Result<Change, Error> {
        let now = &self.version;
        let then = &old.version;
        let by_stamps = now.compare(then);
        if now.object.is_some() || by_stamps == Change::Rewritten {
            return Ok(by_stamps);
        }
        let is_renamed = self.absolute_path() != old.path;
        let looks_same = by_stamps != Change::Appended && now.edges == then.edges;
        let is_untouched = looks_same && by_stamps == Change::None;
        let has_old_bytes = match (check, &old.blocks) {
            _ if is_untouched => true,
            (ContentCheck::Whole, Some(blocks)) => self.starts_with(blocks, then.size, present)?,
            (ContentCheck::Samples, _) if now.size > then.size => {
                self.samples(then.size)? == old.samples
            }
            // Renaming a file changes one of its stamps.
            _ => looks_same && is_renamed,
        };
        Ok(if !has_old_bytes {
            Change::Rewritten
        } else if now.size > then.size || self.size() != Some(old.size) {
            Change::Appended
        } else if is_renamed || !is_untouched {
            Change::Touched
        } else {
            Change::None
        })
    }

    /// Whether its first `size` bytes have the checksums `blocks`.
    fn starts_with(
        &self,
        blocks: &[u128],
        size: u64,
        present: &mut Option<Fingerprint>,
    ) -> Result<bool, Error> {
        if present
            .as_ref()
            .is_none_or(|present| present.blocks.is_none())
        {
            *present = Some(self.fingerprint(ContentCheck::Whole)?);
        }
        let present_blocks = present
            .iter()
            .flat_map(|present| present.blocks.iter().flatten());
        let whole_blocks = size / BLOCK_BYTES;
        let last = self.checksums(whole_blocks * BLOCK_BYTES..size)?;
        Ok(present_blocks
            .take(whole_blocks as usize)
            .chain(&last)
            .eq(blocks))
    }

    /// The checksum of each block of `bytes`.
    fn checksums(&self, bytes: Range<u64>) -> Result<Vec<u128>, Error> {
        let handle = self.open()?;
        // Nothing but mrql writes to the copy of a pipe, and that only at its end.
        if let Handle::Copied(_) = *handle {
            return Ok(Vec::new());
        }
        let of_block = |start: u64| {
            let end = bytes.end.min(start + BLOCK_BYTES);
            let mut checksum = Xxh3::new();
            let mut buffer = vec![0; BUFFER_BYTES.min(end - start) as usize];
            for offset in (start..end).step_by(BUFFER_BYTES as usize) {
                let wanted = BUFFER_BYTES.min(end - offset) as usize;
                let length = handle
                    .read_at(&mut buffer[..wanted], offset)
                    .map_err(Error::reading(&self.name))?;
                checksum.update(&buffer[..length]);
            }
            Ok(checksum.digest128())
        };
        Vec::from_iter(bytes.clone().step_by(BLOCK_BYTES as usize))
            .into_par_iter()
            .map(of_block)
            .collect()
    }

    fn absolute_path(&self) -> Vec<u8> {
        std::path::absolute(self.path())
            .unwrap_or_default()
            .into_os_string()
            .into_vec()
    }

    /// A checksum of evenly spread pieces of the first `size` bytes. A small file is covered whole.
    fn samples(&self, size: u64) -> Result<u64, Error> {
        let handle = self.open()?;
        let mut checksum = Xxh3::new();
        let mut buffer = [0; SAMPLE_BYTES as usize];
        if let Handle::Copied(_) | Handle::Object(_) = *handle {
            return Ok(0);
        }
        let buffer = &mut buffer[..size.min(SAMPLE_BYTES) as usize];
        let last = size.saturating_sub(SAMPLE_BYTES);
        let steps = last.div_ceil(SAMPLE_BYTES).clamp(1, SAMPLES - 1);
        for step in 0..=steps {
            let length = handle
                .read_at(buffer, last * step / steps)
                .map_err(Error::reading(&self.name))?;
            checksum.update(&buffer[..length]);
        }
        Ok(checksum.digest())
    }
}
