//! A few bytes of a key as one number, which sorts as they do.

use mrql_values::key::Prefix;

pub(crate) const DIGIT_BYTES: usize = 7;

/// Seven bytes, then how many there are, up to 8: so a key sorts before its extensions.
#[inline(always)]
pub(crate) fn digit(prefix: Prefix) -> u64 {
    prefix.word & !0xFF | u64::from(prefix.length)
}

/// The digit at the start of `bytes`.
pub(crate) fn first_digit(bytes: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    let word = bytes.first_chunk().copied().unwrap_or_else(padded);
    digit(Prefix::new(u64::from_be_bytes(word), bytes.len()))
}

/// Whether no byte follows those of `digit`.
#[inline(always)]
pub(crate) fn is_whole(digit: u64) -> bool {
    usize::from(digit as u8) <= DIGIT_BYTES
}
