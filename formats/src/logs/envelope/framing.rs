//! Where wrapped text may be cut: never between the parts of a line, nor inside a record of the contents.

use super::unwrap::{MOST_LINES_BETWEEN_PARTS, stream_number};
use crate::files::InputFile;
use crate::format::Envelope;
use crate::parse::{Framing, Lookback, RecordFraming, lines_from_end};
use mrql_values::json;

impl Framing {
    /// This framing for contents that are still in an `envelope`.
    pub(crate) fn within(self, envelope: Envelope, dates_lines: bool) -> Self {
        match self {
            Self::Lines if !envelope.has_parts() => Self::Lines,
            contents => Self::Records(Box::new(WrappedFraming { envelope, dates_lines, contents })),
        }
    }
}

struct WrappedFraming {
    envelope: Envelope,
    dates_lines: bool,
    contents: Framing,
}

impl WrappedFraming {
    /// Whether a line that goes on after `lines`, which follow `before`, may have begun in them.
    fn has_open_line(&self, before: &[u8], lines: &[u8]) -> bool {
        let mut is_ended = [false; 2];
        let recent = lines_from_end(lines).chain(lines_from_end(before)).take(MOST_LINES_BETWEEN_PARTS + 1);
        self.envelope.has_parts()
            && recent.into_iter().any(|(_, line)| {
                let line = String::from_utf8_lossy(line);
                let is_last = |number: usize| !std::mem::replace(&mut is_ended[number], true);
                self.envelope.open(&line).is_some_and(|line| { is_last }(stream_number(&line)) && line.is_partial)
            })
    }
}

impl RecordFraming for WrappedFraming {
    fn joins_lines(&self) -> bool {
        self.contents.joins_lines()
    }

    fn starts_record(&self, line: &[u8], file: &InputFile) -> bool {
        let line = String::from_utf8_lossy(line);
        let Some(wrapped) = self.envelope.open(&line) else {
            return self.contents.starts_record(line.as_bytes(), file);
        };
        let content =
            if self.envelope == Envelope::Docker { json::unescape(wrapped.content) } else { wrapped.content.into() };
        let first = content.lines().next().unwrap_or("");
        // Only the whole of a line shows whether it starts a record.
        !wrapped.is_partial
            && match self.dates_lines
                && !first.is_empty()
                && !first.starts_with([' ', '\t'])
                && !wrapped.time.is_empty()
            {
                true => self.contents.starts_record(format!("{} {first}", wrapped.time).as_bytes(), file),
                false => self.contents.starts_record(first.as_bytes(), file),
            }
    }

    fn lookback(&self) -> Lookback {
        let own = if self.envelope.has_parts() { MOST_LINES_BETWEEN_PARTS + 1 } else { 0 };
        self.contents.lookback().max(Lookback::Lines(own))
    }

    fn may_cut_after(&self, before: &[u8], lines: &[u8]) -> bool {
        !self.has_open_line(before, lines)
    }

    fn directive<'a>(&self, lines: &'a [u8]) -> Option<&'a [u8]> {
        self.contents.directive(lines)
    }
}
