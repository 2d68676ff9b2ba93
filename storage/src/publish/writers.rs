//! The hidden files that each writer has at the top of a folder, such as `.mrql-3f2a….lock`.

use crate::file_system::{FileSystem, Listing, Liveness, StoredFile, join, list_one};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;

const PREFIX: &str = ".mrql-";
const ID_DIGITS: usize = 16;

/// Tells one write from all others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriterId(String);

/// The files of a writer.
#[derive(Clone, Copy)]
pub(super) enum WriterFile {
    /// Shows that its process runs.
    Alive,
    /// The folder of its new files.
    Staging,
    /// It holds the folder, or is asking for it.
    Lock,
    /// Lists the files that it adds.
    Undo,
    /// Lists the files that it overwrites and deletes.
    Redo,
}

impl WriterFile {
    fn extension(self) -> &'static str {
        match self {
            Self::Alive => "alive",
            Self::Staging => "files",
            Self::Lock => "lock",
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

impl WriterId {
    pub(super) fn random() -> Self {
        Self(format!("{:0ID_DIGITS$x}", RandomState::new().hash_one(())))
    }

    pub fn parse(text: &str) -> Option<Self> {
        (text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Self(text.to_owned()))
    }

    fn in_name(name: &str) -> Option<Self> {
        Self::parse(name.strip_prefix(PREFIX)?.split_once('.')?.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn file(&self, folder: &str, file: WriterFile) -> String {
        join(folder, &format!("{PREFIX}{}.{}", self.0, file.extension()))
    }
}

/// What a listing shows of one writer. That includes the drafts of its files.
#[derive(Default)]
pub(super) struct Writer {
    pub files: BTreeMap<String, StoredFile>,
    pub folders: Vec<String>,
}

impl Writer {
    pub fn get(&self, file: WriterFile) -> Option<&StoredFile> {
        let is_wanted = |name: &str| name[PREFIX.len() + ID_DIGITS + 1..] == *file.extension();
        self.files
            .iter()
            .find(|(name, _)| is_wanted(name))
            .map(|(_, stored)| stored)
    }

    pub fn has(&self, file: WriterFile) -> bool {
        self.get(file).is_some()
    }

    pub fn has_journal(&self) -> bool {
        self.has(WriterFile::Undo) || self.has(WriterFile::Redo)
    }

    /// What can be told of it without waiting.
    pub fn liveness(&self, files: &dyn FileSystem, folder: &str, id: &WriterId) -> Liveness {
        let alive = id.file(folder, WriterFile::Alive);
        // A listing may miss a file that came while it was made.
        let is_absent = || {
            files
                .file(&alive)
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        match files.liveness(&alive) {
            Liveness::Unknown if !self.has(WriterFile::Alive) && is_absent() => Liveness::Dead,
            liveness => liveness,
        }
    }
}

fn prefix(folder: &str) -> String {
    format!("{folder}/{PREFIX}")
}

fn by_writer(Listing { folders, files }: Listing) -> BTreeMap<WriterId, Writer> {
    let mut writers = BTreeMap::<WriterId, Writer>::new();
    for (name, stored) in files {
        if let Some(id) = WriterId::in_name(&name) {
            writers.entry(id).or_default().files.insert(name, stored);
        }
    }
    for name in folders {
        if let Some(id) = WriterId::in_name(&name) {
            writers.entry(id).or_default().folders.push(name);
        }
    }
    writers
}

/// The writers that have files in `folder`.
pub(super) fn list(files: &dyn FileSystem, folder: &str) -> io::Result<BTreeMap<WriterId, Writer>> {
    list_one(files, prefix(folder)).map(by_writer)
}

/// One of `folders` that has half of a write, and whether its writer still runs. A folder that may not be listed is
/// passed over, since a user may be let into only one partition.
pub fn pending_write(
    files: &dyn FileSystem,
    folders: &[&str],
) -> io::Result<Option<(String, Liveness)>> {
    let listings = match files.list(&Vec::from_iter(folders.iter().map(|folder| prefix(folder)))) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            if folders.len() == 1 {
                return Ok(None);
            }
            let mut each = folders.iter().map(|folder| pending_write(files, &[folder]));
            return each.find_map(Result::transpose).transpose();
        }
        listings => listings?,
    };
    for (folder, listing) in folders.iter().zip(listings) {
        if let Some((id, writer)) = by_writer(listing)
            .iter()
            .find(|(_, writer)| writer.has_journal())
        {
            return Ok(Some((
                (*folder).to_owned(),
                writer.liveness(files, folder, id),
            )));
        }
    }
    Ok(None)
}
