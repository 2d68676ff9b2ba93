//! The binary fields of an export, which must become lines of text before a chunk can be parsed.
//!
//! Such a field is its name on a line, its length in eight bytes, its data, and a line feed. The data may look like
//! anything, so entries can be told apart only from a known start. But every length has NUL bytes, and other fields have
//! none, so only the entries around a NUL have to be walked.

use mrql_input::{QuotedFraming, lines_from_end};
use mrql_storage::InputFile;
use mrql_values::Level;
use std::ops::Range;

/// In a folded field: starts a line that follows a line feed of the data.
pub(super) const DATA_BREAK: char = '\x1f';
/// Starts a line that follows any other line feed of the field. Those stay, so that lines keep their numbers.
pub(super) const FRAMING_BREAK: char = '\x1e';

const LENGTH_BYTES: usize = 8;

enum Item {
    Blank,
    Line,
    /// Where its length starts, and where its data is.
    Binary(usize, Range<usize>),
}

/// What starts at `at`, and where the next starts. It is none if `bytes` end inside it.
fn item_at(bytes: &[u8], at: usize) -> Option<(Item, usize)> {
    let next = at + memchr::memchr(b'\n', &bytes[at..])? + 1;
    let line = &bytes[at..next - 1];
    if matches!(line, b"" | b"\r") {
        return Some((Item::Blank, next));
    }
    if line.contains(&b'=') {
        return Some((Item::Line, next));
    }
    let length = u64::from_le_bytes(*bytes[next..].first_chunk()?);
    if length > u64::from(u32::MAX) {
        return Some((Item::Line, next));
    }
    let data = next + LENGTH_BYTES..next + LENGTH_BYTES + length as usize;
    Some(match bytes.get(data.end)? {
        b'\n' => (Item::Binary(next, data.clone()), data.end + 1),
        _ => (Item::Line, next),
    })
}

/// The end of the last blank line of `text`.
fn last_blank_end(text: &[u8]) -> Option<usize> {
    let whole = &text[..=memchr::memrchr(b'\n', text)?];
    let (start, _) = lines_from_end(whole).find(|(_, line)| line.is_empty())?;
    Some(start + if whole[start] == b'\r' { 2 } else { 1 })
}

/// Gives `take` the place of the length and of the data of each binary field, and gives the end of the last whole entry.
fn walk(bytes: &[u8], mut take: impl FnMut(usize, Range<usize>)) -> usize {
    let mut entry = 0;
    loop {
        // A length may have line feeds before its first NUL, and may be cut off before that.
        let nul = memchr::memchr(0, &bytes[entry..]).map_or(bytes.len(), |length| entry + length);
        let plain = &bytes[entry..nul.saturating_sub(LENGTH_BYTES).max(entry)];
        entry += last_blank_end(plain).unwrap_or(0);
        let mut at = entry;
        loop {
            let Some((item, next)) = item_at(bytes, at) else {
                return entry;
            };
            at = next;
            match item {
                Item::Blank => break,
                Item::Line => {}
                Item::Binary(length, data) => take(length, data),
            }
        }
        entry = at;
    }
}

/// Rewrites each binary field as `NAME=data`, with a mark at the start of each further line.
pub(super) fn fold(bytes: &mut Vec<u8>) {
    let mut text = Vec::new();
    let mut copied = 0;
    walk(bytes, |length, data| {
        text.reserve(bytes.len() - copied);
        text.extend_from_slice(&bytes[copied..length - 1]);
        text.push(b'=');
        for _ in memchr::memchr_iter(b'\n', &bytes[length - 1..data.start]) {
            text.extend([b'\n', FRAMING_BREAK as u8]);
        }
        for &byte in &bytes[data.clone()] {
            text.push(byte);
            if byte == b'\n' {
                text.push(DATA_BREAK as u8);
            }
        }
        copied = data.end;
    });
    if copied > 0 {
        text.extend_from_slice(&bytes[copied..]);
        *bytes = text;
    }
}

/// A binary field hides line ends, as quotes do in a table.
pub(super) struct EntryFraming;

impl QuotedFraming for EntryFraming {
    fn quote(&self) -> Option<u8> {
        None
    }

    fn looks_ahead(&self) -> bool {
        true
    }

    fn last_record_end(&self, lines: &[u8], _: &InputFile, _: Option<Level>) -> Option<usize> {
        Some(walk(lines, |_, _| {})).filter(|end| *end > 0)
    }

    /// An unfinished entry is always walked again from its start.
    fn last_record_end_from_quotes(&self, _: &[u8], _: &InputFile) -> Option<usize> {
        None
    }

    fn certain_record_end(&self, _: &[u8], _: &InputFile) -> Option<usize> {
        None
    }

    fn tail_start(&self, records: &[u8], _: &InputFile) -> usize {
        records.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// Looks at every line.
    fn plain_walk(bytes: &[u8]) -> (Vec<Range<usize>>, usize) {
        let mut fields = Vec::new();
        let mut end = 0;
        let mut at = 0;
        while let Some((item, next)) = item_at(bytes, at) {
            match item {
                Item::Blank => end = next,
                Item::Line => {}
                Item::Binary(_, data) => fields.push(data),
            }
            at = next;
        }
        (fields, end)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn going_from_nul_to_nul_finds_what_every_line_shows(
            text in "(A=[a\0]{0,9}\n|\r?\n|B\n|B\n\x02\0{7}[a\n\0]{2}\n|B\n\n\0{7}[a=\n]{10}\n){0,12}",
            cut in 0..12_usize,
        ) {
            let bytes = &text.as_bytes()[..text.len().saturating_sub(cut)];
            let mut fields = Vec::new();
            let end = walk(bytes, |_, data| fields.push(data));
            prop_assert_eq!((fields, end), plain_walk(bytes));
        }
    }
}
