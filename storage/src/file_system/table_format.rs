//! Recognises the folders in which a log, and not the listing, says which files hold the rows.
//!
//! Reading all files of such a table would count rows that have been deleted, and writing to it would damage it.

use super::{FileSystem, Listing, ancestors, list_one};
use std::collections::{BTreeSet, HashMap};
use std::{fmt, io};

/// Who keeps the log of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    Delta,
    Iceberg,
    Hudi,
    SparkStream,
}

impl TableFormat {
    const ALL: [Self; 4] = [Self::Delta, Self::Iceberg, Self::Hudi, Self::SparkStream];

    /// The folder in a table that holds its log.
    pub fn log_folder(self) -> &'static str {
        match self {
            Self::Delta => "_delta_log",
            Self::Iceberg => "metadata",
            Self::Hudi => ".hoodie",
            Self::SparkStream => "_spark_metadata",
        }
    }

    fn with_log_folder(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|format| format.log_folder() == name)
    }

    /// Whether a file of this name shows that its folder is the log. Any program may have a folder `metadata`.
    fn is_proved_by(self, file: &str) -> bool {
        self != Self::Iceberg || file.contains(".metadata.json")
    }
}

impl fmt::Display for TableFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Delta => "a Delta table",
            Self::Iceberg => "an Iceberg table",
            Self::Hudi => "a Hudi table",
            Self::SparkStream => "a table of Spark's streaming sink",
        })
    }
}

/// A folder that has a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub folder: String,
    pub format: TableFormat,
}

impl Table {
    /// The table whose log holds the file at `path`, which is all that an archive tells of its folders.
    pub fn with_log_file(path: &str) -> Option<Self> {
        let (parent, file) = path.rsplit_once('/')?;
        ancestors(parent).find_map(|log| {
            let (folder, last) = log.rsplit_once('/').unwrap_or_default();
            let format = TableFormat::with_log_folder(if folder.is_empty() { log } else { last })?;
            format.is_proved_by(file).then(|| Self {
                folder: folder.to_owned(),
                format,
            })
        })
    }

    /// Why its files are not read as those of a folder are.
    pub fn refuse_read(&self) -> io::Error {
        let Self { folder, format } = self;
        let advice = match format {
            TableFormat::Delta => "name that folder alone, unpacked, and pick rows with `where`",
            _ => "mrql cannot read that log",
        };
        let bare = r#"`from parquet("…/*.parquet")` reads the bare files, deleted rows and all"#;
        let folder = if folder.is_empty() { "it" } else { folder };
        io::Error::other(format!(
            "{folder} is {format}, whose log says which rows count; {advice}; {bare}"
        ))
    }

    /// Why nothing may be written to it.
    pub fn refuse_write(&self) -> io::Error {
        let Self { folder, format } = self;
        io::Error::other(format!(
            "{folder} is {format}, whose log mrql does not write; name a folder outside it"
        ))
    }
}

/// Finds tables on one file system, and asks it nothing that a listing has already told.
pub struct TableFinder<'f> {
    files: &'f dyn FileSystem,
    /// The formats whose log folders each folder has.
    known: HashMap<String, Vec<TableFormat>>,
}

impl<'f> TableFinder<'f> {
    pub fn new(files: &'f dyn FileSystem) -> Self {
        Self {
            files,
            known: HashMap::new(),
        }
    }

    fn observe(&mut self, folder: &str, listing: &Listing) {
        let formats = listing
            .folders
            .iter()
            .filter_map(|name| TableFormat::with_log_folder(name));
        self.known.insert(folder.to_owned(), formats.collect());
    }

    /// The table that `folder` itself is, given its whole listing. That is kept for later questions.
    pub fn at(&mut self, folder: &str, listing: &Listing) -> io::Result<Option<Table>> {
        self.observe(folder, listing);
        self.confirm(folder)
    }

    /// The innermost table that `folder` is, or is in.
    pub fn around(&mut self, folder: &str) -> io::Result<Option<Table>> {
        self.around_any([self.files.canonical(folder)?.as_str()])
    }

    /// A table that one of `folders` is, or is in. Their names are canonical.
    pub fn around_any<'n>(
        &mut self,
        folders: impl IntoIterator<Item = &'n str>,
    ) -> io::Result<Option<Table>> {
        let folders = BTreeSet::from_iter(folders.into_iter().flat_map(ancestors));
        let unknown = Vec::from_iter(
            folders
                .iter()
                .filter(|folder| !self.known.contains_key(**folder)),
        );
        let logs_of =
            |folder| TableFormat::ALL.map(|format| format!("{folder}/{}", format.log_folder()));
        let present = self
            .files
            .are_folders(&Vec::from_iter(unknown.iter().flat_map(logs_of)))?;
        for (folder, present) in unknown.iter().zip(present.chunks(TableFormat::ALL.len())) {
            let formats = TableFormat::ALL
                .into_iter()
                .zip(present)
                .filter(|(_, is_present)| **is_present);
            self.known.insert(
                (**folder).to_owned(),
                formats.map(|(format, _)| format).collect(),
            );
        }
        folders
            .into_iter()
            .rev()
            .find_map(|folder| self.confirm(folder).transpose())
            .transpose()
    }

    /// The table that a known folder is.
    fn confirm(&self, folder: &str) -> io::Result<Option<Table>> {
        for format in TableFormat::ALL
            .into_iter()
            .filter(|format| self.known[folder].contains(format))
        {
            if self.has_log(folder, format)? {
                return Ok(Some(Table {
                    folder: folder.to_owned(),
                    format,
                }));
            }
        }
        Ok(None)
    }

    fn has_log(&self, folder: &str, format: TableFormat) -> io::Result<bool> {
        if format.is_proved_by("") {
            return Ok(true);
        }
        match list_one(self.files, format!("{folder}/{}/", format.log_folder())) {
            Ok(log) => Ok(log.files.iter().any(|(file, _)| format.is_proved_by(file))),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
            Err(error) => Err(error),
        }
    }
}
