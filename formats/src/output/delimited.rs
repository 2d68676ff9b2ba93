//! Rows as CSV and TSV.

use mrql_values::text::Times;
use mrql_values::{Kind, Value, text};

#[derive(Clone, Copy)]
pub(super) struct Delimited {
    pub delimiter: u8,
    pub spreadsheet_safe: bool,
}

impl Delimited {
    #[inline(always)]
    pub fn write_row<'a>(self, values: impl ExactSizeIterator<Item = Value<'a>>, times: &mut Times, out: &mut Vec<u8>) {
        let start = out.len();
        for value in values {
            match value.kind() {
                Kind::Text => self.write_text(value.as_str(), out),
                Kind::Json | Kind::List => self.write_text(&text::to_string(value), out),
                Kind::Time => times.write(value.as_int(), out),
                _ => text::write_value(value, out),
            }
            out.push(self.delimiter);
        }
        out.truncate(start.max(out.len().saturating_sub(1)));
        // A blank line would not be read as a row.
        if out.len() == start {
            out.extend_from_slice(b"\"\"");
        }
        out.push(b'\n');
    }

    #[inline(always)]
    fn write_text(self, text: &str, out: &mut Vec<u8>) {
        let bytes = text.as_bytes();
        if self.spreadsheet_safe && matches!(bytes, [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..]) {
            return write_quoted(format!("'{text}").as_bytes(), out);
        }
        // Between tabs, a quote is special only at the start of a field.
        let quote = if self.delimiter == b'\t' { b'\t' } else { b'"' };
        let is_plain = bytes.first().is_some_and(|&first| first != b'"')
            && !mrql_values::simd::has_any(bytes, [self.delimiter, quote, b'\n', b'\r']);
        if is_plain { append(bytes, out) } else { write_quoted(bytes, out) }
    }
}

/// Most texts are short, and for those two copies of fixed size cost less than a call.
#[inline(always)]
fn append(text: &[u8], out: &mut Vec<u8>) {
    fn overlapping<const N: usize>(text: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(&text[..N]);
        out.truncate(out.len() + text.len() - 2 * N);
        out.extend_from_slice(&text[text.len() - N..]);
    }
    match text.len() {
        4..8 => overlapping::<4>(text, out),
        8..=16 => overlapping::<8>(text, out),
        _ => out.extend_from_slice(text),
    }
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    let mut start = 0;
    for quote in memchr::memchr_iter(b'"', text) {
        out.extend_from_slice(&text[start..=quote]);
        start = quote;
    }
    out.extend_from_slice(&text[start..]);
    out.push(b'"');
}
