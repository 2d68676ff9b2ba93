//! `csv` and `tsv`: delimited fields under a header.

mod columns;
mod dialect;
mod framing;
mod head;
mod index;
pub(crate) mod options;
mod parser;
mod record;
mod repeats;
mod sniff;
mod strict;
mod tail;
mod top;
mod totals;

use dialect::Quoting;
use mrql_input::options::{OptionGroups, Options, SPELLED, TEXT};
use mrql_input::{Framing, InputFormat, Nature, Parser, Scan, Setup, TextFormat};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_storage::InputFile;
use options::{COLUMNS, DELIMITER, ESCAPE, HEADER, PAD, QUOTE, SKIP};
use parser::CsvParser;
pub(crate) use strict::{field_starts, plain_framing, plain_record};

pub const CSV: Format = Format("csv");

pub struct Csv;

impl InputFormat for Csv {
    fn name(&self) -> Format {
        CSV
    }

    fn extensions(&self) -> &[&str] {
        &["csv"]
    }

    fn options(&self) -> OptionGroups {
        &[
            TEXT,
            SPELLED,
            &[&HEADER, &COLUMNS, &DELIMITER, &QUOTE, &ESCAPE, &SKIP, &PAD],
        ]
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    fn recognises(&self, head: &str) -> bool {
        sniff::delimiter_of_table(head).is_some_and(|delimiter| delimiter != b'\t')
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        columns::read(setup, Quoting::Strict)
    }
}

impl TextFormat for Csv {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(CsvParser::new(scan, Quoting::Strict))
    }

    fn framing(&self, options: &Options) -> Framing {
        framing::framing(options, Quoting::Strict)
    }
}

pub const TSV: Format = Format("tsv");

pub struct Tsv;

impl InputFormat for Tsv {
    fn name(&self) -> Format {
        TSV
    }

    fn extensions(&self) -> &[&str] {
        &["tsv"]
    }

    fn options(&self) -> OptionGroups {
        Csv.options()
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    fn recognises(&self, head: &str) -> bool {
        sniff::delimiter_of_table(head) == Some(b'\t')
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        columns::read(setup, Quoting::Loose)
    }
}

impl TextFormat for Tsv {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(CsvParser::new(scan, Quoting::Loose))
    }

    fn framing(&self, options: &Options) -> Framing {
        framing::framing(options, Quoting::Loose)
    }
}

/// The names in the header of `file`, if it has one.
pub(super) fn names_in(file: &InputFile, options: &Options) -> Option<Vec<String>> {
    columns::names_in(file, options, Quoting::Strict)
}
