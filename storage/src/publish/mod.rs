//! Changes many files of a folder as one, on any file system.
//!
//! No file system renames two files at once, so a write announces itself in a journal at the top of the folder.
//! Readers refuse a folder that has a journal, and the next writer carries out the journal of one that has died.
//!
//! ```text
//! start    .alive            files may be staged in `.files`; readers see the old rows
//! lock     .lock             one writer at a time, which first clears up after the dead
//! begin    .undo, .redo      from here on, readers wait or refuse
//!          the new files appear under names that no file has
//! commit   .undo is deleted  before this the write is undone, and after it finished
//!          old files are overwritten or deleted, and then .redo is deleted
//! drop     the rest is deleted
//! ```
//!
//! A write that only adds has no `.redo`. So one that is interrupted is always undone, and running it again adds its
//! rows once.
//!
//! A writer that has only stalled may be taken for dead. The taker deletes its lock and then looks for `.undo`; the
//! writer deletes `.undo` and then looks for its lock. So the writer goes on only if the taker will not undo the write.

mod journal;
mod lock;
mod writers;

pub use journal::{Changes, Move, Replacement};
pub(crate) use writers::WriterId;
pub use writers::pending_write;

use crate::DeferredSignals;
use crate::file_system::{WritableFileSystem, join};
use journal::Journal;
use lock::WriterLock;
use mrql_schema::Cancellation;
use std::io;
use std::sync::Arc;
use writers::{Writer, WriterFile};

/// One write to a folder. Dropped before it is [committed](Self::commit), it leaves the folder as it was.
pub struct Publication {
    files: Arc<dyn WritableFileSystem>,
    folder: String,
    id: WriterId,
    is_folder_new: bool,
    alive: Option<Box<dyn Send + Sync>>,
    state: State,
}

enum State {
    /// It has no journal.
    Staging,
    /// These files may have been added.
    Begun(Changes),
    /// Its journal is for the next writer to carry out.
    Abandoned,
    Committed,
}

/// Fails if the run has been cancelled, or a signal is about to end it.
pub fn check_wanted(cancellation: &Cancellation) -> io::Result<()> {
    if cancellation.check().is_err() || DeferredSignals::will_end_process() {
        return Err(io::Error::other("the run was interrupted"));
    }
    Ok(())
}

impl Publication {
    pub fn start(files: Arc<dyn WritableFileSystem>, folder: &str) -> io::Result<Self> {
        let id = WriterId::random();
        let is_folder_new = files.are_folders(&[folder.to_owned()])? == [false];
        let alive = Some(files.keep_alive(&id.file(folder, WriterFile::Alive))?);
        Ok(Self {
            files,
            folder: folder.to_owned(),
            id,
            is_folder_new,
            alive,
            state: State::Staging,
        })
    }

    pub fn id(&self) -> &WriterId {
        &self.id
    }

    /// Whether the folder was not there before. It is then removed again if nothing is published.
    pub fn is_folder_new(&self) -> bool {
        self.is_folder_new
    }

    /// The folder in which new files may wait. Their names must have no extension, so that no glob finds them.
    pub fn staging_folder(&self) -> String {
        self.id.file(&self.folder, WriterFile::Staging)
    }

    /// Waits until no other writer changes the folder, and finishes or undoes the writes of those that have died.
    pub fn lock(&self, cancellation: &Cancellation) -> io::Result<()> {
        WriterLock::new(&*self.files, &self.folder, &self.id).acquire(cancellation)
    }

    /// Announces `changes`, once the folder is locked. The caller then adds the files that they list as added.
    pub fn begin(&mut self, changes: Changes) -> io::Result<()> {
        self.state = State::Begun(Changes::default());
        self.journal().write(&changes)?;
        if !self.own_files()?.has(WriterFile::Lock) {
            self.journal().undo(&[])?;
            return Err(taken_over());
        }
        self.state = State::Begun(changes);
        Ok(())
    }

    /// Makes the write final, and puts its replacements in their places.
    pub fn commit(mut self) -> io::Result<()> {
        let State::Begun(changes) = &self.state else {
            unreachable!("a write begins before it is committed")
        };
        self.journal().sync(changes.added.iter())?;
        if !self.own_files()?.has(WriterFile::Lock) {
            return Err(taken_over());
        }
        // A request that fails may have been carried out all the same, so only the listing tells.
        let deleted = self.journal().delete(WriterFile::Undo);
        let own = self.own_files();
        if own
            .as_ref()
            .is_ok_and(|own| own.has(WriterFile::Lock) && own.has(WriterFile::Undo))
        {
            return Err(deleted
                .err()
                .unwrap_or_else(|| io::Error::other("its journal cannot be deleted")));
        }
        let State::Begun(changes) = std::mem::replace(&mut self.state, State::Abandoned) else {
            unreachable!()
        };
        let in_doubt = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!(
                "{cause}; all of the write has taken effect or none, so look before you repeat it"
            ))
        };
        if !own.map_err(|cause| in_doubt(&cause))?.has(WriterFile::Lock) {
            return Err(in_doubt(&"it stalled, and another writer has taken over"));
        }
        self.journal()
            .redo(&changes.replacements)
            .map_err(|cause| {
                io::Error::other(format!(
                    "{cause}; the folder cannot be read until a later write has finished this one"
                ))
            })?;
        self.state = State::Committed;
        Ok(())
    }

    /// Takes back what has not been committed, and says whether that leaves no journal.
    pub fn abort(&mut self) -> bool {
        if let State::Begun(changes) = &self.state {
            self.state = if self.undo(&changes.added).is_ok() {
                State::Staging
            } else {
                State::Abandoned
            };
        }
        !matches!(self.state, State::Abandoned)
    }

    fn journal(&self) -> Journal<'_> {
        Journal {
            files: &*self.files,
            folder: &self.folder,
            id: &self.id,
        }
    }

    fn own_files(&self) -> io::Result<Writer> {
        Ok(writers::list(&*self.files, &self.folder)?
            .remove(&self.id)
            .unwrap_or_default())
    }

    fn undo(&self, added: &[String]) -> io::Result<()> {
        if self.own_files()?.has(WriterFile::Lock) {
            return self.journal().undo(added);
        }
        // The writer that has taken over undoes the journal, but misses the files that came later. It may have used
        // the same names since, unless they have this writer's id in them.
        let own = added.iter().filter(|name| name.contains(self.id.as_str()));
        self.files
            .delete(&Vec::from_iter(own.map(|name| join(&self.folder, name))))?;
        Err(taken_over())
    }
}

fn taken_over() -> io::Error {
    io::Error::other("it stalled, and another writer has undone it; run again")
}

impl Drop for Publication {
    /// What cannot be cleared away now is left to the next writer.
    fn drop(&mut self) {
        let has_journal = !self.abort();
        self.alive = None;
        let mut names = vec![
            self.id.file(&self.folder, WriterFile::Lock),
            self.id.file(&self.folder, WriterFile::Alive),
        ];
        if let Ok(own) = self.own_files()
            && !has_journal
        {
            own.folders
                .iter()
                .for_each(|name| _ = self.files.delete_folder(&join(&self.folder, name)));
            names = own
                .files
                .keys()
                .map(|name| join(&self.folder, name))
                .collect();
        }
        _ = self.files.delete(&names);
        if self.is_folder_new && !matches!(self.state, State::Committed) {
            self.files.delete_if_empty(&self.folder);
        }
    }
}
