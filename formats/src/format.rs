//! The table of input formats.

use crate::files::InputFile;
use crate::options::Options;
use crate::parse::{Framing, Parser};
use crate::typing::Known;
use crate::{Error, Scan};
use serde::{Deserialize, Serialize};
use std::fmt;

/// All that the rest of the crate knows of a format.
pub(crate) struct Definition {
    pub extensions: &'static [&'static str],
    /// The options that it takes.
    pub options: &'static [&'static [&'static str]],
    pub nature: Nature,
    pub keys: Keys,
    /// Whether the first lines of a file look like it.
    pub recognises: fn(&str) -> bool,
    /// Its columns, before any row is read. It may note in each file where the rows start.
    pub columns: fn(&mut Setup) -> Result<Vec<Known>, Error>,
    pub layout: Layout,
}

/// How a format's rows are found.
pub(crate) enum Layout {
    Text { parser: fn(&Scan) -> Box<dyn Parser>, framing: fn(&Options) -> Framing },
    RowGroups,
}

/// How much a flaw matters. A log is read past bad rows and invalid bytes; a table is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    Log,
    Table,
}

/// Where column names come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    /// They are known before the first row.
    Closed,
    /// Each row names its own, with values in plain text.
    Text,
    /// Each row names its own, with values in JSON.
    Json,
}

/// A source that is being opened.
pub(crate) struct Setup {
    pub options: Options,
    pub files: Vec<InputFile>,
    pub warnings: Vec<String>,
}

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident $name:literal $definition:path,)*) => {
        /// An input format. Detection tries them in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Format {
            $($(#[$doc])* $variant,)*
        }

        impl Format {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// Every format's name.
            pub fn names() -> &'static [&'static str] {
                &[$($name),*]
            }

            pub(crate) fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &$definition,)*
                }
            }
        }
    };
}

formats! {
    /// Apache Parquet.
    Parquet "parquet" crate::tables::parquet::PARQUET,
    /// One JSON object on each line.
    Jsonl "jsonl" crate::objects::JSONL,
    /// One JSON array of objects.
    Json "json" crate::objects::JSON,
    /// Apache and nginx access logs.
    Weblog "weblog" crate::logs::weblog::WEBLOG,
    /// RFC 3164 and RFC 5424 lines.
    Syslog "syslog" crate::logs::syslog::SYSLOG,
    /// `key=value` pairs.
    Logfmt "logfmt" crate::logs::logfmt::LOGFMT,
    /// Delimited fields.
    Csv "csv" crate::tables::csv::CSV,
    /// Fields between tabs.
    Tsv "tsv" crate::tables::csv::TSV,
    /// The named groups of a regular expression.
    Regex "regex" crate::logs::regex::REGEX,
    /// Plain lines.
    Lines "lines" crate::logs::lines::LINES,
}

impl Format {
    /// The format of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::names().iter().position(|other| *other == name).map(|index| Self::ALL[index])
    }

    /// The names of the options that this format takes.
    pub fn options(self) -> impl Iterator<Item = &'static str> + Clone {
        self.definition().options.iter().flat_map(|group| group.iter().copied())
    }

    /// The format that a file's extension stands for, behind any suffixes of compression and rotation.
    pub(crate) fn of_name(name: &str) -> Option<Self> {
        let name = name.rsplit(std::path::is_separator).next()?.to_ascii_lowercase();
        let extensions = name.split('.').skip(1).map(|part| part.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
        let extension = extensions.filter(|part| !matches!(*part, "" | "gz" | "zst" | "bz")).last()?;
        Self::ALL.iter().copied().find(|format| format.definition().extensions.contains(&extension))
    }

    /// The first format that recognises `head`, the whole lines at the start of a file.
    pub(crate) fn of_content(head: &str) -> Self {
        Self::ALL.iter().copied().find(|format| (format.definition().recognises)(head)).unwrap_or(Self::Lines)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::names()[*self as usize])
    }
}

/// Whether at least half of the first lines that are not blank pass `test`.
pub(crate) fn most_lines(head: &str, test: impl Fn(&str) -> bool) -> bool {
    let lines: Vec<&str> = head.lines().filter(|line| !line.trim_ascii().is_empty()).take(100).collect();
    2 * lines.iter().filter(|line| test(line)).count() >= lines.len()
}
