//! What each input format declares about itself.

use crate::Scan;
use crate::options::Options;
use crate::parse::{Framing, Parser};
use mrql_schema::Error;
use mrql_schema::typing::{Keys, Known};
use mrql_storage::InputFile;

/// All that the rest of the crate knows of a format.
pub struct Definition {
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
pub enum Layout {
    Text {
        parser: fn(&Scan) -> Box<dyn Parser>,
        framing: fn(&Options) -> Framing,
    },
    RowGroups,
    RecordBatches,
}

/// Bad rows and invalid bytes are tolerated in a log, and are errors in a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Log,
    Table,
}

/// A source that is being opened.
pub struct Setup {
    pub options: Options,
    pub files: Vec<InputFile>,
    pub warnings: Vec<String>,
}

/// Whether at least half of the first lines that are not blank pass `test`.
pub fn most_lines(head: &str, test: impl Fn(&str) -> bool) -> bool {
    let lines: Vec<&str> = head
        .lines()
        .filter(|line| !line.trim_ascii().is_empty())
        .take(100)
        .collect();
    2 * lines.iter().filter(|line| test(line)).count() >= lines.len()
}
