//! The text formats. Each finds the records of a chunk, and in them the fields that a scan asks for.

mod boundary;
mod framing;
mod key_rules;
pub(crate) mod rows;
mod spans;

pub use framing::{Framing, Lookback, QuotedFraming, RecordFraming, lines_from_end};
pub use key_rules::KeyRules;
pub use mrql_values::json::closing_quote;
pub use rows::{Envelopes, Reason, Reject, Rows};
pub use spans::Spans;

use mrql_storage::InputFile;
use mrql_values::{Arena, Value};
use std::borrow::Cow;

/// One thread's parser for one scan.
pub trait Parser: Send {
    /// Gets ready for a chunk of `file`.
    fn enter(&mut self, _file: &InputFile) {}

    /// Whether a `record` that it has refused is another kind of message, which a sound log may have any number of.
    fn is_notice(&self, _record: &str) -> bool {
        false
    }

    /// Whether a `record` that it has refused would make it misread those after it, so that it must not be skipped.
    fn is_fatal(&self, _record: &str) -> bool {
        false
    }

    /// Whether `text`, which it would take for a part of a message, is the start of a record.
    fn starts_record(&self, _text: &str) -> bool {
        false
    }

    /// Says that the chunk `text` ends `file`, so that its last records may be no rows.
    fn expect_end(&mut self, _text: &str, _file: &InputFile) {}

    /// Takes at least one record from `rows.at` on, and at most as many as `rows` has room for.
    ///
    /// A column whose type the format fixes gets finished values; any other gets its text or JSON.
    /// Which records are bad must not depend on the fields that are asked for.
    fn parse(&mut self, rows: &mut Rows<'_>);
}

/// Takes the carriage return of a CRLF off each text that ends its line.
#[inline(always)]
pub fn drop_returns(column: &mut [Value<'_>]) {
    column.iter_mut().for_each(|value| {
        *value = value
            .as_str()
            .strip_suffix('\r')
            .map_or(*value, Value::text)
    });
}

/// `text`, moved to the arena if it is not a slice of the chunk.
#[inline(always)]
pub fn keep<'a>(text: Cow<'a, str>, arena: &'a Arena) -> &'a str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_str(&text),
    }
}

/// Spells each byte that is not UTF-8 as `backslash` and `xNN`, so that texts which differ in such bytes stay apart.
pub fn escape_invalid_bytes(bytes: &[u8], backslash: &str) -> String {
    let mut text = String::with_capacity(bytes.len());
    for piece in bytes.utf8_chunks() {
        text.push_str(piece.valid());
        for byte in piece.invalid() {
            text.push_str(&format!("{backslash}x{byte:02X}"));
        }
    }
    text
}
