//! Rows as a Markdown table.

use mrql_values::text::visible;
use mrql_values::{Type, Value, text};

pub(super) fn write_row<'a>(values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
    out.push(b'|');
    for value in values {
        out.push(b' ');
        for byte in visible(&text::to_string(value)).bytes() {
            // Data must not end a cell, or turn into a link, HTML or emphasis. Within a word, `_` is harmless.
            let starts_emphasis =
                byte == b'_' && !out.last().is_some_and(u8::is_ascii_alphanumeric);
            if starts_emphasis || b"\\|<[*`~&".contains(&byte) {
                out.push(b'\\');
            }
            out.push(byte);
        }
        out.extend_from_slice(b" |");
    }
    out.push(b'\n');
}

/// The line under the names, which aligns numbers to the right.
pub(super) fn write_rule<'a>(types: impl Iterator<Item = &'a Type>, out: &mut Vec<u8>) {
    out.push(b'|');
    types.for_each(|ty| {
        out.extend_from_slice(if ty.is_quantity() {
            b" ---: |"
        } else {
            b" --- |"
        })
    });
    out.push(b'\n');
}
