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
}

impl OutputFormat {
    const ALL: [Self; 8] =
        [Self::Table, Self::Csv, Self::Tsv, Self::Jsonl, Self::Json, Self::Markdown, Self::Parquet, Self::Xlsx];

    /// Every format's name.
    pub fn names() -> &'static [&'static str] {
        &["table", "csv", "tsv", "jsonl", "json", "markdown", "parquet", "xlsx"]
    }

    /// The format of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::names().iter().position(|other| *other == name).map(|index| Self::ALL[index])
    }

    /// The format that files with this extension have.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "ndjson" => Some(Self::Jsonl),
            "md" => Some(Self::Markdown),
            _ => Self::named(extension),
        }
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::names()[*self as usize])
    }
}
