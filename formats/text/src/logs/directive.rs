//! Logs in which a line such as `#Fields:` names the fields of the lines after it.

use super::envelope;
use crate::envelope::{Wrapping, WrappingNote};
use mrql_input::options::Options;
use mrql_input::{Framing, Lookback, RecordFraming};
use mrql_storage::InputFile;

/// The framing of a log whose directives start with `keyword`.
pub(super) fn framing(keyword: &'static str, options: &Options) -> Framing {
    Framing::Records(Box::new(DirectiveFraming {
        keyword,
        wrapping: options.notes.envelope().map(Into::into),
    }))
}

/// What follows `keyword` in `line`, if it is such a directive. Files that have been joined keep their byte-order marks.
pub(super) fn after<'l>(keyword: &str, line: &'l str) -> Option<&'l str> {
    line.trim_start_matches('\u{feff}').strip_prefix(keyword)
}

/// Each chunk starts with a copy of the last directive before it, so that it can be read alone.
struct DirectiveFraming {
    keyword: &'static str,
    wrapping: Option<Wrapping>,
}

impl RecordFraming for DirectiveFraming {
    fn joins_lines(&self) -> bool {
        false
    }

    fn starts_record(&self, _: &[u8], _: &InputFile) -> bool {
        true
    }

    fn lookback(&self) -> Lookback {
        Lookback::WholeFile
    }

    fn directive<'a>(&self, lines: &'a [u8]) -> Option<&'a [u8]> {
        let around = |at: usize| {
            let end =
                memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length + 1);
            &lines[memchr::memrchr(b'\n', &lines[..at]).map_or(0, |before| before + 1)..end]
        };
        let is_directive = |line: &&[u8]| {
            let line = String::from_utf8_lossy(line).into_owned();
            after(self.keyword, &envelope::contents(line, self.wrapping)).is_some()
        };
        memchr::memmem::find_iter(lines, self.keyword)
            .map(around)
            .filter(is_directive)
            .last()
    }
}
