//! Keeps a reader from half of a write.
//!
//! Listing many folders takes time, and a write may begin and end within it. A listing that has a part of a write
//! has one of its new files. So a reader that has seen a file with a name of mrql's looks for a journal, and then
//! lists again. If there was no journal and both listings agree, the folder was like that between them.

use crate::file_system::{FileSystem, Liveness, ancestors};
use crate::partition::FolderName;
use crate::publish::pending_write;
use mrql_schema::Error;
use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

/// How long a reader waits for a writer that is alive, and for one that may be.
const WAIT_FOR_ALIVE: Duration = Duration::from_secs(30);
const WAIT_FOR_UNKNOWN: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);

/// The folders that may have the journal of a write to `folder`: itself, and each above it that holds partitions.
pub(super) fn tops_of(folder: &str) -> impl Iterator<Item = &str> {
    let is_partition = |folder: &&str| {
        folder
            .rsplit('/')
            .next()
            .and_then(FolderName::parse)
            .is_some()
    };
    let levels = ancestors(folder).take_while(is_partition).count();
    ancestors(folder).take(levels + 1)
}

/// A reader's wait for the folders of one source to be between two writes.
pub(super) struct Patience(Instant);

impl Patience {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Waits until none of `tops` has a journal, and says whether one had.
    pub fn await_writes(
        &self,
        files: &dyn FileSystem,
        tops: &BTreeSet<&str>,
        source: &str,
    ) -> Result<bool, Error> {
        let tops = Vec::from_iter(tops.iter().copied());
        let mut has_waited = false;
        let mut was_dead = false;
        while let Some((folder, liveness)) =
            pending_write(files, &tops).map_err(Error::reading(source))?
        {
            let trouble = match liveness {
                // A writer that has just ended well looks dead, too, but its journal is gone at the second look.
                Liveness::Dead if was_dead => "was interrupted",
                Liveness::Alive if self.0.elapsed() > WAIT_FOR_ALIVE => "is under way",
                Liveness::Unknown if self.0.elapsed() > WAIT_FOR_UNKNOWN => {
                    "is under way, or was interrupted"
                }
                _ => {
                    was_dead = liveness == Liveness::Dead;
                    has_waited = true;
                    std::thread::sleep(PAUSE);
                    continue;
                }
            };
            let advice = match liveness {
                Liveness::Alive => "read it when that has ended",
                _ => {
                    "the next write to it, even one of no rows, finishes or undoes an interrupted one"
                }
            };
            let message = format!(
                "a write to {folder} {trouble}, so it may have only a part of the new rows; {advice}"
            );
            return Err(Error::reading(source)(io::Error::other(message)));
        }
        Ok(has_waited)
    }

    /// Fails if `source` has been changing for too long.
    pub fn check(&self, source: &str) -> Result<(), Error> {
        if self.0.elapsed() > 2 * WAIT_FOR_ALIVE {
            return Err(Error::in_file(
                source,
                "it was written to each time that it was listed; run again",
            ));
        }
        Ok(())
    }
}
