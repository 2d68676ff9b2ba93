//! Rows as CSV and TSV.

use mrql_input::{GUARD, GuardFlag, needs_guard};
use mrql_values::text::{self, Times};
use mrql_values::{Kind, Value};

#[derive(Clone)]
pub(super) struct Delimited {
    pub delimiter: u8,
    /// Present if formulas get a guard.
    pub guarded: Option<GuardFlag>,
}

impl Delimited {
    #[inline(always)]
    pub fn write_row<'a>(
        &self,
        values: impl ExactSizeIterator<Item = Value<'a>>,
        times: &mut Times,
        out: &mut Vec<u8>,
    ) {
        let start = out.len();
        for value in values {
            match value.kind() {
                Kind::Text => self.write_text(value.as_str(), out),
                Kind::Json | Kind::List => self.write_text(&text::to_string(value), out),
                Kind::Time | Kind::NanoTime => times.write(value, out),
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
    fn write_text(&self, text: &str, out: &mut Vec<u8>) {
        match &self.guarded {
            Some(flag) if needs_guard(text) => self.write_guarded(text, flag, out),
            _ => self.write_field(text.as_bytes(), out),
        }
    }

    #[cold]
    fn write_guarded(&self, text: &str, flag: &GuardFlag, out: &mut Vec<u8>) {
        flag.raise();
        self.write_field(&[&[GUARD], text.as_bytes()].concat(), out);
    }

    #[inline(always)]
    fn write_field(&self, bytes: &[u8], out: &mut Vec<u8>) {
        // Between tabs, a quote is special only at the start of a field.
        let quote = if self.delimiter == b'\t' { b'\t' } else { b'"' };
        // Without quotes, `\N` is null.
        let is_plain = !matches!(bytes, [] | [b'"', ..] | [b'\\', b'N'])
            && !mrql_values::simd::has_any(bytes, [self.delimiter, quote, b'\n', b'\r']);
        if is_plain {
            append(bytes, out)
        } else {
            write_quoted(bytes, out)
        }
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
