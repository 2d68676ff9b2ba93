//! What a write is about to change, stored so that any writer can undo or finish it. Both can be done twice.

use super::writers::{Writer, WriterFile, WriterId};
use crate::file_system::{WritableFileSystem, ancestors, join};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::io;

const VERSION: u32 = 1;

/// All names are relative to the folder.
#[derive(Default)]
pub struct Changes {
    /// The files that appear before the commit, under names that no file has.
    pub added: Vec<String>,
    /// What is done after the commit, in order.
    pub replacements: Vec<Replacement>,
}

/// Old files that are deleted, right after a staged file, if there is one, has been moved beside them or over one.
#[derive(Serialize, Deserialize)]
pub struct Replacement {
    pub moved: Option<Move>,
    pub deleted: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Move {
    /// Relative to the staging folder.
    pub staged: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    steps: T,
}

/// The `.undo` and `.redo` files of one writer.
pub(super) struct Journal<'a> {
    pub files: &'a dyn WritableFileSystem,
    pub folder: &'a str,
    pub id: &'a WriterId,
}

impl Journal<'_> {
    /// `.redo` alone means that the write has been committed. So it is written last, and an undo deletes it first.
    pub fn write(&self, changes: &Changes) -> io::Result<()> {
        self.store(WriterFile::Undo, &changes.added)?;
        if !changes.replacements.is_empty() {
            self.store(WriterFile::Redo, &changes.replacements)?;
        }
        Ok(())
    }

    /// Undoes or finishes the write of which a listing has shown `writer`.
    pub fn carry_out(&self, writer: &Writer) -> io::Result<()> {
        if writer.has(WriterFile::Undo) {
            self.undo(&self.load::<Vec<String>>(WriterFile::Undo)?)
        } else if writer.has(WriterFile::Redo) {
            self.redo(&self.load::<Vec<Replacement>>(WriterFile::Redo)?)
        } else {
            Ok(())
        }
    }

    pub fn undo(&self, added: &[String]) -> io::Result<()> {
        self.delete(WriterFile::Redo)?;
        self.files.delete(&self.names(added)?)?;
        for folder in folders_of(added.iter()).into_iter().rev() {
            self.files.delete_if_empty(&join(self.folder, folder));
        }
        self.sync(added.iter())?;
        self.delete(WriterFile::Undo)
    }

    pub fn redo(&self, replacements: &[Replacement]) -> io::Result<()> {
        if replacements.is_empty() {
            return Ok(());
        }
        let staging = self.id.file(self.folder, WriterFile::Staging);
        for Replacement { moved, deleted } in replacements {
            if let Some(Move { staged, name }) = moved {
                let from = inside(&staging, staged)?;
                let to = inside(self.folder, name)?;
                match self.files.rename(&from, &to) {
                    // It has been moved before.
                    Err(error)
                        if error.kind() == io::ErrorKind::NotFound
                            && self.files.file(&to).is_ok() => {}
                    moved => moved.map_err(|cause| io::Error::other(format!("{name}: {cause}")))?,
                }
            }
            self.files.delete(&self.names(deleted)?)?;
        }
        let moved = replacements
            .iter()
            .flat_map(|it| &it.moved)
            .map(|moved| &moved.name);
        self.sync(moved.chain(replacements.iter().flat_map(|it| &it.deleted)))?;
        self.delete(WriterFile::Redo)
    }

    pub fn delete(&self, file: WriterFile) -> io::Result<()> {
        self.files.delete(&[self.id.file(self.folder, file)])?;
        self.sync([].into_iter())
    }

    /// Makes it last that these files have come or gone, and the same for the files at the top.
    pub fn sync<'n>(&self, names: impl Iterator<Item = &'n String>) -> io::Result<()> {
        let folders = folders_of(names).into_iter().chain([""]);
        self.files.sync(&Vec::from_iter(
            folders.map(|folder| join(self.folder, folder)),
        ))
    }

    fn names(&self, relative: &[String]) -> io::Result<Vec<String>> {
        relative
            .iter()
            .map(|name| inside(self.folder, name))
            .collect()
    }

    fn store(&self, file: WriterFile, steps: impl Serialize) -> io::Result<()> {
        self.files.write(
            &self.id.file(self.folder, file),
            &serde_json::to_vec(&Stored {
                version: VERSION,
                steps,
            })?,
        )?;
        self.sync([].into_iter())
    }

    fn load<T: DeserializeOwned>(&self, file: WriterFile) -> io::Result<T> {
        let name = self.id.file(self.folder, file);
        match serde_json::from_slice(&self.files.read_all(&name)?) {
            Ok(Stored {
                version: VERSION,
                steps,
            }) => Ok(steps),
            _ => Err(io::Error::other(format!(
                "{name} is damaged, or is from a later version of mrql"
            ))),
        }
    }
}

/// The folders that these files are in, at any depth, each before those in it.
fn folders_of<'n>(names: impl Iterator<Item = &'n String>) -> BTreeSet<&'n str> {
    names.flat_map(|name| ancestors(name).skip(1)).collect()
}

/// The name of `relative` in `folder`. Whoever may write to a folder could leave a journal there, so none may lead out.
fn inside(folder: &str, relative: &str) -> io::Result<String> {
    if relative
        .split('/')
        .any(|part| matches!(part, "" | "." | ".."))
    {
        return Err(io::Error::other(format!(
            "its journal names {relative}, which is not inside it"
        )));
    }
    Ok(join(folder, relative))
}
