//! The grammar of delimited text, written plainly: where a field ends, and where a record does.

use super::head::Head;
use super::options::{DELIMITER, ESCAPE, QUOTE};
use mrql_input::line_at;
use mrql_input::options::Options;
use mrql_storage::InputFile;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A loose quote that has no partner within this many bytes is an ordinary character.
const LOOSE_REACH: usize = 1 << 20;

/// Without quotes, this is how the dumps of MySQL and PostgreSQL write null.
pub(super) const NULL_MARK: &str = "\\N";

/// When a quote at the start of a field is special.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Quoting {
    Strict,
    /// Only if a quote also ends the field, since most programs that write tabs quote nothing.
    Loose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Between quotes, it makes the next character an ordinary one.
    pub escape: Option<u8>,
    /// Whether the escape was detected. Then it counts only before a quote, a line end or itself.
    pub is_escape_detected: bool,
    pub quoting: Quoting,
    /// Whether the spaces after a delimiter belong to it.
    pub is_spaced: bool,
}

/// How a quoted field ends.
enum Closing {
    /// At this quote.
    At(usize),
    /// Not in this text.
    Open,
    /// It was never quoted.
    Literal,
}

/// What splitting a record into fields has found.
pub(super) struct RecordShape {
    pub width: usize,
    /// Where the next record starts.
    pub next: usize,
    pub flaw: Option<&'static str>,
}

impl RecordShape {
    pub fn is_row_of(&self, width: usize) -> bool {
        self.flaw.is_none() && self.width == width
    }
}

impl Dialect {
    pub fn new(options: &Options, quoting: Quoting) -> Self {
        let quote = QUOTE.of(options).unwrap_or(Some(b'"'));
        let delimiter = DELIMITER
            .of(options)
            .unwrap_or(if quoting == Quoting::Loose {
                b'\t'
            } else {
                b','
            });
        Self {
            delimiter,
            quote,
            escape: ESCAPE.of(options).filter(|&escape| Some(escape) != quote),
            is_escape_detected: false,
            quoting,
            is_spaced: false,
        }
    }

    /// With what the start of `file` has shown.
    pub fn of(self, file: &InputFile) -> Self {
        let Some(header) = file.notes.get::<Head>() else {
            return self;
        };
        let dialect = Self {
            delimiter: header.delimiter,
            is_spaced: header.is_spaced,
            ..self
        };
        if header.has_backslash_escapes {
            dialect.with_backslash_escapes()
        } else {
            dialect
        }
    }

    pub fn with_backslash_escapes(self) -> Self {
        Self {
            escape: Some(b'\\'),
            is_escape_detected: true,
            ..self
        }
    }

    /// The dialect in which the line at `at`, which is no row of `width` in this one, is such a row.
    ///
    /// The start of a file may have no `\"` that would show its escapes.
    #[cold]
    pub fn mending(self, text: &str, at: usize, width: usize) -> Option<Self> {
        let line = line_at(text, at).0;
        if self.escape.is_some() || !line.contains("\\\"") {
            return None;
        }
        let escaped = self.with_backslash_escapes();
        let shape = escaped.split(line, 0, |_, _| {});
        shape.is_row_of(width).then_some(escaped)
    }

    /// How many quotes `line` has that are not escaped.
    pub fn count_quotes(&self, line: &[u8]) -> usize {
        let mut bytes = line.iter().copied();
        let mut count = 0;
        while let Some(byte) = bytes.next() {
            if Some(byte) == self.escape {
                bytes.next();
            }
            count += usize::from(Some(byte) == self.quote);
        }
        count
    }

    pub fn is_loose(&self) -> bool {
        self.quoting == Quoting::Loose
    }

    /// The end of the quoted field whose content starts at `start`.
    fn closing(&self, bytes: &[u8], start: usize, quote: u8) -> Closing {
        let reach = if self.is_loose() {
            bytes.len().min(start + LOOSE_REACH)
        } else {
            bytes.len()
        };
        let mut at = start;
        while let Some(found) = memchr::memchr2(
            quote,
            self.escape.unwrap_or(quote),
            &bytes[at.min(reach)..reach],
        ) {
            at += found;
            match bytes[at + 1..] {
                _ if bytes[at] != quote => at += 2,
                [next, ..] if next == quote => at += 2,
                [] | [b'\n', ..] | [b'\r', b'\n', ..] => return Closing::At(at),
                [next, ..] if next == self.delimiter || !self.is_loose() => return Closing::At(at),
                _ => return Closing::Literal,
            }
        }
        if reach < bytes.len() {
            Closing::Literal
        } else {
            Closing::Open
        }
    }

    /// What stands between a field's quotes, with doubled quotes and escapes undone.
    pub(super) fn unquote<'a>(&self, inside: &'a str) -> Cow<'a, str> {
        let Some(quote) = self.quote else {
            return inside.into();
        };
        let find_mark =
            |text: &str| memchr::memchr2(quote, self.escape.unwrap_or(quote), text.as_bytes());
        if find_mark(inside).is_none() {
            return inside.into();
        }
        let mut plain = String::with_capacity(inside.len());
        let mut rest = inside;
        while let Some(mark) = find_mark(rest) {
            let mut after = rest[mark + 1..].chars();
            let escaped = after.next();
            let is_special = |next: char| matches!(next, '\\' | '\n') || next == char::from(quote);
            let is_kept = self.is_escape_detected && !escaped.is_some_and(is_special);
            plain.push_str(&rest[..mark + usize::from(is_kept)]);
            plain.extend(escaped);
            rest = after.as_str();
        }
        plain.push_str(rest);
        plain.into()
    }

    /// Hands each field of the record at `at` to `take`, with its place.
    pub(super) fn split<'a>(
        &self,
        text: &'a str,
        mut at: usize,
        mut take: impl FnMut(usize, Cow<'a, str>),
    ) -> RecordShape {
        let bytes = text.as_bytes();
        let mut width = 0;
        let mut flaw = None;
        loop {
            while self.is_spaced && width > 0 && bytes.get(at) == Some(&b' ') {
                at += 1;
            }
            let mut inside = None;
            if let Some(quote) = self.quote.filter(|quote| bytes.get(at) == Some(quote)) {
                match self.closing(bytes, at + 1, quote) {
                    Closing::At(end) => (inside, at) = (Some(&text[at + 1..end]), end + 1),
                    Closing::Open if !self.is_loose() => {
                        return RecordShape {
                            width,
                            next: text.len(),
                            flaw: Some("a quote is never closed"),
                        };
                    }
                    _ => {}
                }
            }
            let end = memchr::memchr2(self.delimiter, b'\n', &bytes[at..])
                .map_or(text.len(), |length| at + length);
            let is_last = bytes.get(end) != Some(&self.delimiter);
            let bare = text[at..end]
                .strip_suffix('\r')
                .filter(|_| is_last)
                .unwrap_or(&text[at..end]);
            if inside.is_some() && bare.bytes().any(|byte| byte != b' ') {
                flaw = Some(
                    r#"text follows a closing quote (`escape: "\\"` and `quote:` name other ways of quoting)"#,
                );
            }
            let field = match inside {
                Some(inside) => self.unquote(inside),
                None if bare == NULL_MARK => "".into(),
                None => bare.into(),
            };
            take(width, field);
            width += 1;
            at = end + 1;
            if is_last {
                return RecordShape {
                    width,
                    next: at.min(text.len()),
                    flaw,
                };
            }
        }
    }

    /// Whether a field starts after `before`, in which no quote is open.
    fn starts_field(&self, before: &[u8]) -> bool {
        match before.last() {
            None | Some(b'\n') => true,
            Some(b' ') if self.is_spaced => {
                before.iter().rfind(|byte| **byte != b' ') == Some(&self.delimiter)
            }
            Some(byte) => *byte == self.delimiter,
        }
    }

    /// In lines that start between quotes, the end of the last whole record.
    pub fn last_break_from_quotes(&self, lines: &[u8]) -> Option<usize> {
        match self.closing(lines, 0, self.quote?) {
            Closing::At(end) => self.last_break(lines, end + 1),
            _ => None,
        }
    }

    /// The end of the last whole record, if the lines from `margin` bytes before the last quote on leave no doubt.
    ///
    /// A line starts either a record or between quotes. If both lead to the same end, earlier text cannot change that.
    pub fn certain_break(&self, lines: &[u8], margin: usize) -> Option<usize> {
        let quote = self.quote.filter(|_| !self.is_loose())?;
        let before = &lines[..memchr::memrchr(quote, lines)?.saturating_sub(margin)];
        let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let end = self.last_break_from_quotes(&lines[start..])?;
        (self.last_break(&lines[start..], 0) == Some(end)).then_some(start + end)
    }

    /// Where the last line feed outside quotes ends. No quote is open at `at`.
    pub fn last_break(&self, lines: &[u8], mut at: usize) -> Option<usize> {
        let mut last = None;
        loop {
            let found = self
                .quote
                .and_then(|quote| memchr::memchr(quote, &lines[at..]))
                .map(|length| at + length);
            let gap = &lines[at..found.unwrap_or(lines.len())];
            last = memchr::memrchr(b'\n', gap)
                .map(|length| at + length + 1)
                .or(last);
            let Some(quote) = found else { return last };
            at = quote + 1;
            if self.starts_field(&lines[..quote]) {
                match self.closing(lines, at, lines[quote]) {
                    Closing::At(end) => at = end + 1,
                    Closing::Open => return last,
                    Closing::Literal => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn dialect(escape: Option<u8>, is_spaced: bool) -> Dialect {
        Dialect {
            escape,
            is_spaced,
            ..Dialect::new(&Options::default(), Quoting::Strict)
        }
    }

    #[test]
    fn one_quoted_field_makes_the_last_break_certain_unless_it_is_empty() {
        let certain = |lines: &str| dialect(None, false).certain_break(lines.as_bytes(), 8);
        assert_eq!(certain("1,\"a\"\n2,\"b\"\n3,c\n"), Some(16));
        assert_eq!(certain("1,\"a\"\n2,\"b\n"), Some(6));
        assert_eq!(certain("1,\"\"\n2,\"\"\n"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_certain_break_is_the_last_one_however_the_lines_start(
            lines in "[a,\"\"\n\r\\\\ ]{0,40}\n",
            escape in prop::option::of(Just(b'\\')),
            is_spaced: bool,
            margin in 0..12_usize,
        ) {
            let (dialect, lines) = (dialect(escape, is_spaced), lines.as_bytes());
            if let found @ Some(_) = dialect.certain_break(lines, margin) {
                prop_assert_eq!(dialect.last_break(lines, 0), found);
                prop_assert_eq!(dialect.last_break_from_quotes(lines), found);
            }
        }
    }
}
