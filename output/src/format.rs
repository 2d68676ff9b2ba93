//! The table of output formats.

use serde::{Deserialize, Serialize};
use std::fmt;

/// How a result is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OutputFormat {
    /// Aligned columns, for people.
    Table,
    /// RFC 4180, with line feeds.
    Csv,
    /// The same with tabs.
    Tsv,
    /// One JSON object on each line.
    Jsonl,
    /// One JSON array of objects.
    Json,
    /// A table in GitHub's Markdown.
    Markdown,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook of one sheet.
    Xlsx,
    /// Arrow's IPC format: its file form in a file, and its stream form in a pipe.
    Arrow,
    /// The values of each row as they are, with spaces between them, and no header.
    Raw,
    /// One field on each line, for people.
    Record,
}

impl OutputFormat {
    const ALL: [Self; 11] = [
        Self::Table,
        Self::Csv,
        Self::Tsv,
        Self::Jsonl,
        Self::Json,
        Self::Markdown,
        Self::Parquet,
        Self::Xlsx,
        Self::Arrow,
        Self::Raw,
        Self::Record,
    ];

    /// Every format's name.
    pub fn names() -> &'static [&'static str] {
        &[
            "table", "csv", "tsv", "jsonl", "json", "markdown", "parquet", "xlsx", "arrow", "raw",
            "record",
        ]
    }

    /// The format of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::names()
            .iter()
            .position(|other| *other == name)
            .map(|index| Self::ALL[index])
    }

    /// The format that files with this extension have.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "ndjson" => Some(Self::Jsonl),
            "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "md" => Some(Self::Markdown),
            "raw" | "record" => None,
            _ => Self::named(extension),
        }
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::names()[*self as usize])
    }
}
