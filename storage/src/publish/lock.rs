//! Lets one writer at a time change a folder.
//!
//! A writer makes a lock file of its own, and then lists the folder. If it sees no other lock, it holds the folder: of
//! two that ask at once, at least one sees the other. This needs nothing of a store but that its listings are current.

use super::check_wanted;
use super::journal::Journal;
use super::writers::{self, Writer, WriterFile, WriterId};
use crate::file_system::{Liveness, StoredFile, WritableFileSystem, join};
use mrql_schema::Cancellation;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::{Duration, Instant};

/// A writer whose heartbeat has stopped for so long is taken for dead.
const LEASE: Duration = Duration::from_secs(20);
/// How long a writer waits for others that are alive.
const MOST_WAIT: Duration = Duration::from_secs(60 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct WriterLock<'a> {
    files: &'a dyn WritableFileSystem,
    folder: &'a str,
    id: &'a WriterId,
    /// The latest heartbeat of each other writer, and when it was first seen.
    heartbeats: BTreeMap<WriterId, (StoredFile, Instant)>,
}

impl<'a> WriterLock<'a> {
    pub fn new(files: &'a dyn WritableFileSystem, folder: &'a str, id: &'a WriterId) -> Self {
        Self {
            files,
            folder,
            id,
            heartbeats: BTreeMap::new(),
        }
    }

    pub fn acquire(mut self, cancellation: &Cancellation) -> io::Result<()> {
        let name = self.id.file(self.folder, WriterFile::Lock);
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            self.files.write(&name, b"")?;
            let mut others = writers::list(self.files, self.folder)?;
            let own = others.remove(self.id).unwrap_or_default();
            let mut dead = Vec::new();
            let mut is_free = own.has(WriterFile::Lock);
            for (id, other) in &others {
                if self.is_dead(id, other, &own) {
                    dead.push(id.clone());
                } else if other.has(WriterFile::Lock) {
                    is_free = false;
                }
            }
            if is_free {
                return if others.is_empty() {
                    Ok(())
                } else {
                    self.recover(&dead)
                };
            }
            self.files.delete(std::slice::from_ref(&name))?;
            check_wanted(cancellation)?;
            if started.elapsed() > MOST_WAIT {
                return Err(io::Error::other(
                    "another run has been writing to it for an hour; run again when that ends",
                ));
            }
            // Two writers that have met must not ask again at the same moment.
            let share = (RandomState::new().hash_one(()) % 1000) as f64 / 1000.0;
            std::thread::sleep(pause.mul_f64(share));
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    /// Only times of one clock are compared: two of the file system's, or two of this process.
    fn is_dead(&mut self, id: &WriterId, other: &Writer, own: &Writer) -> bool {
        let liveness = other.liveness(self.files, self.folder, id);
        let (Liveness::Unknown, Some(beat)) = (liveness, other.get(WriterFile::Alive)) else {
            return liveness == Liveness::Dead;
        };
        let (seen, since) = self
            .heartbeats
            .entry(id.clone())
            .or_insert_with(|| (beat.clone(), Instant::now()));
        if seen.version() != beat.version() {
            *seen = beat.clone();
            *since = Instant::now();
        }
        let is_old = |now: &StoredFile| now.modified - beat.modified > LEASE.as_millis() as i64;
        since.elapsed() > LEASE || own.get(WriterFile::Lock).is_some_and(is_old)
    }

    /// Carries out every journal, since none is that of a writer with the lock, and clears away what `dead` have left.
    fn recover(&self, dead: &[WriterId]) -> io::Result<()> {
        self.files.delete(&Vec::from_iter(
            dead.iter().map(|id| id.file(self.folder, WriterFile::Lock)),
        ))?;
        for (id, writer) in writers::list(self.files, self.folder)? {
            Journal {
                files: self.files,
                folder: self.folder,
                id: &id,
            }
            .carry_out(&writer)
            .map_err(|cause| {
                io::Error::other(format!(
                    "an earlier write was interrupted, and cannot be cleared up: {cause}"
                ))
            })?;
            if dead.contains(&id) {
                for name in &writer.folders {
                    self.files.delete_folder(&join(self.folder, name))?;
                }
                self.files.delete(&Vec::from_iter(
                    writer.files.keys().map(|name| join(self.folder, name)),
                ))?;
            }
        }
        Ok(())
    }
}
