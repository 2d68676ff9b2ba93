//! Records of plain RFC 4180, for a log that is written in those and so has no dialect or header to find.

use super::dialect::{Dialect, Quoting};
use super::framing::framing;
use super::index::{Marks, Quotes};
use mrql_input::options::Options;
use mrql_input::{Framing, Reason, keep};
use mrql_values::Arena;
use mrql_values::simd::Vector;

const DIALECT: Dialect = Dialect {
    delimiter: b',',
    quote: Some(b'"'),
    escape: None,
    is_escape_detected: false,
    quoting: Quoting::Strict,
    is_spaced: false,
};

pub(crate) fn plain_framing() -> Framing {
    framing(&Options::default(), Quoting::Strict)
}

/// The fields of the record at `at`, and where the next starts.
pub(crate) fn plain_record<'a>(
    text: &'a str,
    at: usize,
    arena: &'a Arena,
) -> (Result<Vec<&'a str>, Reason>, usize) {
    let mut fields = Vec::new();
    let shape = DIALECT.split(text, at, |_, field| fields.push(keep(field, arena)));
    (
        shape.flaw.map_or(Ok(fields), |flaw| Err(flaw.into())),
        shape.next,
    )
}

/// Writes where each field of the record at `at` starts, and then where the next record does, and counts the fields.
///
/// It leaves a record to [`plain_record`] if its quotes are irregular, or if `starts` has not 64 more entries.
#[inline(always)]
pub(crate) fn field_starts<B: Vector>(
    bytes: &[u8],
    mut at: usize,
    starts: &mut [u32],
) -> Option<usize> {
    let marks = Marks::<B>::new(&DIALECT);
    let mut quotes = Quotes::default();
    let mut count = 0;
    starts[0] = at as u32;
    while at < bytes.len() && count + 64 < starts.len() {
        let (ends, feeds) = quotes.ends(B::at(bytes, at), marks)?;
        let in_record = feeds ^ feeds.wrapping_sub(1);
        count += B::flatten::<8>(ends & in_record, at + 1, &mut starts[count + 1..]);
        if feeds != 0 {
            return Some(count);
        }
        at += 64;
    }
    None
}
