//! Rows as CSV and TSV.

use mrql_input::{GUARD, GuardFlag, needs_guard};
use mrql_values::text::{self, Times};
use mrql_values::{Arena, Array, Batch, Kind, TextView, Value, simd};
use std::ops::Range;

#[derive(Clone)]
pub(super) struct Delimited {
    pub delimiter: u8,
    /// Present if formulas get a guard.
    pub guarded: Option<GuardFlag>,
}

/// The fields of a dictionary's values are written once for a batch, if it has so many rows for each.
const ROWS_PER_VALUE: usize = 4;
const SHORT_FIELD: usize = 32;
/// How many rows are written before they are searched for a field that needed quotes.
const TRIAL_ROWS: usize = 64;

/// A column of a batch, in the form that takes the least work for each row. Only the last kind may have a null.
enum Column<'a> {
    Ints(&'a [u64]),
    Floats(&'a [u64]),
    Times(&'a [u64]),
    Texts(&'a [TextView<'a>]),
    /// The field of each value of a dictionary, padded and with its length; and the key of each row.
    Fields(Vec<([u8; SHORT_FIELD], usize)>, &'a [u32]),
    Any(Array<'a>),
}

impl Delimited {
    pub fn write_rows<'a>(&self, rows: Batch<'a>, arena: &'a Arena, out: &mut Vec<u8>) {
        let columns = Vec::from_iter(rows.columns().iter().map(|it| self.column(it, arena)));
        let mut times = Times::default();
        // One search through many rows is quicker than one in each field. It must find nothing but the ends of fields.
        for first in (0..rows.rows()).step_by(TRIAL_ROWS) {
            let (start, trial) = (out.len(), first..rows.rows().min(first + TRIAL_ROWS));
            let fields = trial.len() * columns.len();
            self.write_range::<false>(&columns, trial, &mut times, out);
            if count_any(&out[start..], self.special_bytes()) != fields {
                out.truncate(start);
                return self.write_range::<true>(&columns, first..rows.rows(), &mut times, out);
            }
        }
    }

    /// Unless it `SEARCHES` texts, it takes for granted that none has a [special byte](Self::special_bytes).
    fn write_range<const SEARCHES: bool>(
        &self,
        columns: &[Column<'_>],
        rows: Range<usize>,
        times: &mut Times,
        out: &mut Vec<u8>,
    ) {
        for row in rows {
            let start = out.len();
            for column in columns {
                match column {
                    Column::Ints(words) => text::write_value(Value::int(words[row] as i64), out),
                    Column::Floats(words) => {
                        text::write_value(Value::from_word(Kind::Float, words[row]), out)
                    }
                    Column::Times(words) => times.write(Value::time(words[row] as i64), out),
                    Column::Texts(texts) => self.write_text::<SEARCHES>(texts[row].as_str(), out),
                    Column::Fields(fields, keys) => {
                        let (field, length) = &fields[keys[row] as usize];
                        let end = out.len() + length;
                        out.extend_from_slice(field);
                        out.truncate(end);
                    }
                    Column::Any(values) => self.write_value::<SEARCHES>(values.get(row), out),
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
    }

    fn column<'a>(&self, array: &Array<'a>, arena: &'a Arena) -> Column<'a> {
        if let Some((_, values, keys)) = array.dictionary()
            && values.len() * ROWS_PER_VALUE <= keys.len()
            && let Some(fields) = self.short_fields(values)
        {
            return Column::Fields(fields, keys);
        }
        // It is gathered in a loop of its own, whose reads overlap.
        let array = array.flatten(arena);
        match array.kind() {
            _ if array.validity().is_some() => Column::Any(array),
            Kind::Int => Column::Ints(array.words()),
            Kind::Float => Column::Floats(array.words()),
            Kind::Time => Column::Times(array.words()),
            Kind::Text => Column::Texts(array.texts()),
            _ => Column::Any(array),
        }
    }

    /// The field of each of `values`, if all are short. None may need a guard, since perhaps no row has it.
    fn short_fields(&self, values: Array<'_>) -> Option<Vec<([u8; SHORT_FIELD], usize)>> {
        let mut field = Vec::new();
        let padded = |value: Value<'_>| {
            if matches!(value.kind(), Kind::Json | Kind::List)
                || value.kind() == Kind::Text && needs_guard(value.as_str())
            {
                return None;
            }
            field.clear();
            self.write_value::<true>(value, &mut field);
            let mut padded = [0; SHORT_FIELD];
            padded.get_mut(..field.len())?.copy_from_slice(&field);
            Some((padded, field.len()))
        };
        values.iter().map(padded).collect()
    }

    #[inline(always)]
    fn write_value<const SEARCHES: bool>(&self, value: Value<'_>, out: &mut Vec<u8>) {
        match value.kind() {
            Kind::Text => self.write_text::<SEARCHES>(value.as_str(), out),
            Kind::Json | Kind::List => self.write_text::<true>(&text::to_string(value), out),
            _ => text::write_value(value, out),
        }
    }

    #[inline(always)]
    fn write_text<const SEARCHES: bool>(&self, text: &str, out: &mut Vec<u8>) {
        match &self.guarded {
            Some(flag) if needs_guard(text) => self.write_guarded(text, flag, out),
            _ => self.write_field::<SEARCHES>(text.as_bytes(), out),
        }
    }

    #[cold]
    fn write_guarded(&self, text: &str, flag: &GuardFlag, out: &mut Vec<u8>) {
        flag.raise();
        self.write_field::<true>(&[&[GUARD], text.as_bytes()].concat(), out);
    }

    /// A field that has one of these needs quotes.
    #[inline(always)]
    fn special_bytes(&self) -> [u8; 4] {
        // Between tabs, a quote is special only at the start of a field.
        let quote = if self.delimiter == b'\t' { b'\t' } else { b'"' };
        [self.delimiter, quote, b'\n', b'\r']
    }

    #[inline(always)]
    fn write_field<const SEARCHES: bool>(&self, bytes: &[u8], out: &mut Vec<u8>) {
        // Without quotes, `\N` is null.
        let needs_quotes = matches!(bytes, [] | [b'"', ..] | [b'\\', b'N'])
            || SEARCHES && simd::has_any(bytes, self.special_bytes());
        if needs_quotes {
            write_quoted(bytes, out)
        } else {
            append(bytes, out)
        }
    }
}

/// How many of `bytes` are `wanted`. The count of a piece fits a byte, so that a vector has room for many.
fn count_any(bytes: &[u8], wanted: [u8; 4]) -> usize {
    simd::widest(
        #[inline(always)]
        || {
            let is_wanted = |byte: &u8| wanted.iter().fold(false, |is, it| is | (it == byte));
            let (pieces, rest) = bytes.as_chunks::<128>();
            let mut total = rest.iter().filter(|byte| is_wanted(byte)).count();
            for piece in pieces {
                let mut count = 0;
                for byte in piece {
                    count += u8::from(is_wanted(byte));
                }
                total += usize::from(count);
            }
            total
        },
    )
}

/// Most texts are short, and for those two copies of fixed size cost less than a call.
#[inline(always)]
fn append(text: &[u8], out: &mut Vec<u8>) {
    #[inline(always)]
    fn overlapping<const N: usize>(text: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(&text[..N]);
        out.truncate(out.len() + text.len() - 2 * N);
        out.extend_from_slice(&text[text.len() - N..]);
    }
    match text.len() {
        4..8 => overlapping::<4>(text, out),
        8..=16 => overlapping::<8>(text, out),
        17..=32 => overlapping::<16>(text, out),
        33..=64 => overlapping::<32>(text, out),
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
