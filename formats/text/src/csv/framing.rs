//! Where delimited records end.

use super::dialect::{Dialect, Quoting};
use super::head::Head;
use super::index::LastBreak;
use super::tail::Tail;
use mrql_input::options::Options;
use mrql_input::{Framing, QuotedFraming};
use mrql_storage::InputFile;
use mrql_values::Level;

/// So many bytes before the last quote nearly always show which quotes open fields, and which close them.
const SETTLING_BYTES: usize = 2 << 10;

pub(super) fn framing(options: &Options, quoting: Quoting) -> Framing {
    Framing::Quoted(Box::new(TableFraming {
        dialect: Dialect::new(options, quoting),
        options: options.clone(),
    }))
}

struct TableFraming {
    dialect: Dialect,
    options: Options,
}

impl QuotedFraming for TableFraming {
    fn quote(&self) -> Option<u8> {
        self.dialect.quote
    }

    fn looks_ahead(&self) -> bool {
        self.dialect.is_loose()
    }

    fn last_record_end(
        &self,
        lines: &[u8],
        file: &InputFile,
        level: Option<Level>,
    ) -> Option<usize> {
        let dialect = self.dialect.of(file);
        let quick = level.and_then(|level| level.run(LastBreak { dialect, lines }));
        quick.unwrap_or_else(|| dialect.last_break(lines, 0))
    }

    fn certain_record_end(&self, lines: &[u8], file: &InputFile) -> Option<usize> {
        self.dialect.of(file).certain_break(lines, SETTLING_BYTES)
    }

    fn last_record_end_from_quotes(&self, lines: &[u8], file: &InputFile) -> Option<usize> {
        self.dialect.of(file).last_break_from_quotes(lines)
    }

    fn tail_start(&self, records: &[u8], file: &InputFile) -> usize {
        let Some(header) = file.notes.get::<Head>() else {
            return records.len();
        };
        let tail = Tail {
            dialect: self.dialect.of(file),
            header,
            options: &self.options,
        };
        tail.start(records)
    }
}
