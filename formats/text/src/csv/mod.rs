//! `csv` and `tsv`: delimited fields under a header.

mod columns;
mod dialect;
mod framing;
mod index;
mod parser;
mod record;
mod repeats;
mod sniff;
mod tail;
mod top;
mod totals;

use dialect::Quoting;
use mrql_input::options::{self, Options};
use mrql_input::{Definition, Layout, Nature, Setup};
use mrql_schema::Error;
use mrql_schema::typing::{Keys, Known};
use mrql_storage::InputFile;
use parser::CsvParser;

pub const CSV: Definition = Definition {
    extensions: &["csv"],
    options: &[
        options::TEXT,
        options::SPELLED,
        &[
            "header",
            "columns",
            "delimiter",
            "quote",
            "escape",
            "skip",
            "pad",
        ],
    ],
    nature: Nature::Table,
    keys: Keys::Closed,
    recognises: |head| sniff::delimiter_of_table(head).is_some_and(|delimiter| delimiter != b'\t'),
    columns: read_columns,
    layout: Layout::Text {
        parser: |scan| Box::new(CsvParser::new(scan, Quoting::Strict)),
        framing: |options| framing::framing(options, Quoting::Strict),
    },
};

pub const TSV: Definition = Definition {
    extensions: &["tsv"],
    recognises: |head| sniff::delimiter_of_table(head) == Some(b'\t'),
    columns: |setup| columns::read(setup, Quoting::Loose),
    layout: Layout::Text {
        parser: |scan| Box::new(CsvParser::new(scan, Quoting::Loose)),
        framing: |options| framing::framing(options, Quoting::Loose),
    },
    ..CSV
};

pub(super) fn read_columns(setup: &mut Setup) -> Result<Vec<Known>, Error> {
    columns::read(setup, Quoting::Strict)
}

/// The names in the header of `file`, if it has one.
pub(super) fn names_in(file: &InputFile, options: &Options) -> Option<Vec<String>> {
    columns::names_in(file, options, Quoting::Strict)
}
