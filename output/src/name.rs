//! What the name of an output says of its format and its compression, and which names are refused.

use super::{OutputFormat, Target, extension};
use mrql_schema::{Error, without_secrets};
use std::path::{Path, PathBuf};

const COMPRESSIONS: [&str; 3] = ["gz", "zst", "bz2"];
/// Whatever `-f` says, a file of such a name would not be what its readers take it for.
const UNWRITABLE: [&str; 7] = ["xz", "lz4", "zip", "tar", "snappy", "deflate", "xls"];
const PAGES: [&str; 2] = ["html", "htm"];
const KNOWN: &str = ".csv, .tsv, .jsonl, .json, .md, .xlsx, .arrow or .parquet";

/// The extensions of an output's name, in lower case. One that it lacks is empty.
pub(super) struct Extensions {
    pub format: String,
    pub compression: String,
}

impl Extensions {
    pub fn of(path: &Path) -> Result<Self, Error> {
        let last = extension(path);
        if UNWRITABLE.contains(&last.as_str()) {
            let advice = format!("use {KNOWN}, and .gz, .zst or .bz2 to compress");
            return Err(Error::Usage(format!(
                "cannot write a .{last} file; {advice}"
            )));
        }
        Ok(if COMPRESSIONS.contains(&last.as_str()) {
            Self {
                format: extension(&path.with_extension("")),
                compression: last,
            }
        } else {
            Self {
                format: last,
                compression: String::new(),
            }
        })
    }

    fn is_of_page(&self) -> bool {
        PAGES.contains(&self.format.as_str())
    }

    fn is_unknown(&self) -> bool {
        !self.format.is_empty()
            && !self.is_of_page()
            && OutputFormat::of_extension(&self.format).is_none()
    }
}

impl Target {
    /// Whether it is a file whose extension mrql does not know, so that a format has to be named for it.
    pub fn needs_format(&self) -> bool {
        Extensions::of(&self.shown_path()).is_ok_and(|extensions| extensions.is_unknown())
            && !self.is_stream()
    }

    /// Fails if rows in `format`, or else in the default format, would not be what its name promises.
    pub fn check_name(&self, format: Option<OutputFormat>) -> Result<(), Error> {
        let path = self.shown_path();
        let name = path.display();
        let extensions = Extensions::of(&path)?;
        let extension = &extensions.format;
        let refusal = match (OutputFormat::of_extension(extension), format) {
            (Some(named), Some(format)) if named != format => {
                format!(
                    "the name {name} says {named}, and -f says {format}; leave out -f, or change the extension"
                )
            }
            (None, Some(format)) if extensions.is_of_page() => {
                format!(
                    "the name {name} says a page, and -f says {format}; leave out -f, or change the extension"
                )
            }
            (None, None) if extensions.is_of_page() => format!(
                "cannot write {name}: pages are single files, and are not compressed; for rows, use {KNOWN}"
            ),
            (None, None) if self.needs_format() => format!(
                "cannot write {name}: mrql knows no format for .{extension}; use {KNOWN}, \
                 or on the command line name the format with -f"
            ),
            _ => return Ok(()),
        };
        Err(Error::Usage(refusal))
    }

    fn shown_path(&self) -> PathBuf {
        match self {
            Self::Stdout => PathBuf::new(),
            Self::Path(path) => without_secrets(&path.to_string_lossy()).into(),
        }
    }
}
