//! Values as compact, self-describing bytes: how rows travel between tasks.
//!
//! A value is one byte with its kind and the size of a number, that number, and then the text or
//! elements whose length the number is.

use super::{Arena, Kind, Value};

const KINDS: [Kind; 7] = [Kind::Null, Kind::Bool, Kind::Int, Kind::Float, Kind::Date, Kind::Time, Kind::Duration];

/// Appends `value`.
#[inline(always)]
pub fn write(value: Value<'_>, out: &mut Vec<u8>) {
    let number = if value.borrows() { value.meta() >> Value::LENGTH_SHIFT } else { value.word() };
    let size = (71 - number.leading_zeros() as usize) / 8;
    let mut head = [(value.kind() as u8) << 4 | size as u8; 9];
    head[1..].copy_from_slice(&number.to_le_bytes());
    // A copy of fixed size, cut back, is cheaper than a copy of varying size.
    out.extend_from_slice(&head);
    out.truncate(out.len() - 8 + size);
    match value.kind() {
        Kind::Text | Kind::Json => out.extend_from_slice(value.as_str().as_bytes()),
        Kind::List => write_all(value.as_list(), out),
        _ => {}
    }
}

/// Appends each of `values`.
pub fn write_all(values: &[Value<'_>], out: &mut Vec<u8>) {
    values.iter().for_each(|value| write(*value, out));
}

/// Takes one value off the front of `bytes`. Text is borrowed, and lists are built in `arena`.
///
/// # Panics
/// If the bytes did not come from [`write()`].
#[inline(always)]
pub fn read<'a>(bytes: &mut &'a [u8], arena: &'a Arena) -> Value<'a> {
    let (kind, size) = (bytes[0] >> 4, usize::from(bytes[0] & 15));
    let number = match bytes[1..].first_chunk() {
        Some(word) => u64::from_le_bytes(*word) & ((1u128 << (8 * size)) - 1) as u64,
        None => bytes[1..=size].iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)),
    };
    *bytes = &bytes[1 + size..];
    if let Some(kind) = KINDS.get(usize::from(kind)) {
        return Value::from_word(*kind, number);
    }
    if kind == Kind::List as u8 {
        return read_list(bytes, number as usize, arena);
    }
    let (text, rest) = bytes.split_at(number as usize);
    *bytes = rest;
    if kind == Kind::Text as u8 { Value::text(as_text(text)) } else { Value::json(as_text(text)) }
}

fn read_list<'a>(bytes: &mut &'a [u8], length: usize, arena: &'a Arena) -> Value<'a> {
    Value::list(arena.alloc_slice_fill_with(length, |_| read(bytes, arena)))
}

#[inline(always)]
pub(super) fn as_text(bytes: &[u8]) -> &str {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    std::str::from_utf8(bytes).expect("encoded text is UTF-8")
}
