//! Where wrapped text may be cut: never between the parts of a line, nor inside a record of the contents.

use super::unwrap::{MOST_LINES_BETWEEN_PARTS, stream_number, write_content};
use crate::envelope::{Envelope, WrappingNote};
use mrql_input::{Framing, Lookback, RecordFraming, lines_from_end};
use mrql_storage::InputFile;

/// The framing of `contents` that are still in an `envelope`.
pub fn framing_within(envelope: Envelope, contents: Framing) -> Framing {
    match contents {
        Framing::Lines if !envelope.has_parts() => Framing::Lines,
        contents => Framing::Records(Box::new(WrappedFraming { contents })),
    }
}

struct WrappedFraming {
    contents: Framing,
}

impl RecordFraming for WrappedFraming {
    fn joins_lines(&self) -> bool {
        self.contents.joins_lines()
    }

    fn starts_record(&self, line: &[u8], file: &InputFile) -> bool {
        let text = String::from_utf8_lossy(line);
        let opened = file
            .notes
            .wrapping()
            .and_then(|wrapping| Some((wrapping, wrapping.envelope.open(&text)?)));
        let Some((wrapping, wrapped)) = opened else {
            return self.contents.starts_record(line, file);
        };
        let mut content = String::new();
        write_content(&wrapped, wrapping, &mut content);
        // Only the whole of a line shows whether it starts a record.
        !wrapped.is_partial
            && self
                .contents
                .starts_record(content.lines().next().unwrap_or("").as_bytes(), file)
    }

    fn lookback(&self) -> Lookback {
        self.contents
            .lookback()
            .max(Lookback::Lines(MOST_LINES_BETWEEN_PARTS + 1))
    }

    fn may_cut_after(&self, before: &[u8], lines: &[u8], file: &InputFile) -> bool {
        let Some(envelope) = file.notes.envelope().filter(|it| it.has_parts()) else {
            return true;
        };
        // For each stream, whether its last line is a part.
        let mut is_open = [None; 2];
        for (_, line) in lines_from_end(lines)
            .chain(lines_from_end(before))
            .take(MOST_LINES_BETWEEN_PARTS + 1)
        {
            let text = simdutf8::basic::from_utf8(line)
                .map_or_else(|_| String::from_utf8_lossy(line), Into::into);
            if let Some(line) = envelope.open(&text) {
                is_open[stream_number(&line)].get_or_insert(line.is_partial);
            }
        }
        !is_open.contains(&Some(true))
    }

    fn directive<'a>(&self, lines: &'a [u8]) -> Option<&'a [u8]> {
        self.contents.directive(lines)
    }
}
