//! Values as compact, self-describing bytes: how lists, states and summaries are kept.
//!
//! A value is one byte with its kind and the size of a number, that number, and then the text or
//! elements whose length the number is. The kind of a decimal is a byte of its own, after the number.

use super::{Arena, Kind, Value};

/// The kind that each four bits stand for.
const KINDS: [Kind; 12] = [
    Kind::Null,
    Kind::Bool,
    Kind::Int,
    Kind::Float,
    Kind::Date,
    Kind::Time,
    Kind::Duration,
    Kind::Text,
    Kind::Json,
    Kind::List,
    Kind::NanoTime,
    Kind::NanoDuration,
];
/// These four bits stand for any decimal.
const DECIMAL: u8 = KINDS.len() as u8;

/// Appends `value`.
#[inline(always)]
pub fn write(value: Value<'_>, out: &mut Vec<u8>) {
    let kind = value.kind();
    let number = match kind.borrows() {
        true => value.meta() >> Value::LENGTH_SHIFT,
        false => value.word(),
    };
    append_head(head(kind, number), out);
    if kind.places().is_some() {
        out.push(kind.code());
    }
    match kind {
        Kind::List => write_list(value.as_list(), out),
        _ if kind.borrows() => out.extend_from_slice(value.as_str().as_bytes()),
        _ => {}
    }
}

/// The start of an encoded value: a byte, eight more, and how many of those count.
pub(super) type Head = (u8, [u8; 8], usize);

#[inline(always)]
fn head(kind: Kind, number: u64) -> Head {
    let size = byte_count(number);
    let bits = kind.places().map_or(kind.code(), |_| DECIMAL);
    (bits << 4 | size as u8, number.to_le_bytes(), size)
}

fn write_list(items: &[Value<'_>], out: &mut Vec<u8>) {
    write_all(items.iter().copied(), out);
}

/// How many bytes `number` needs; none for 0.
#[inline(always)]
pub(super) fn byte_count(number: u64) -> usize {
    (71 - number.leading_zeros() as usize) / 8
}

/// Appends `first`, and the first `size` bytes of `rest`. A copy of fixed size is cheaper than one of varying size.
#[inline(always)]
pub(super) fn append_head((first, rest, size): Head, out: &mut Vec<u8>) {
    out.reserve(9);
    let length = out.len();
    // SAFETY: there is room for nine bytes, and the new length takes in only some of those.
    unsafe {
        let end = out.as_mut_ptr().add(length);
        end.write(first);
        end.add(1).cast::<[u8; 8]>().write(rest);
        out.set_len(length + 1 + size.min(8));
    }
}

/// Appends each of `values`.
pub fn write_all<'a>(values: impl IntoIterator<Item = Value<'a>>, out: &mut Vec<u8>) {
    values.into_iter().for_each(|value| write(value, out));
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
        None => bytes[1..=size]
            .iter()
            .rev()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)),
    };
    *bytes = &bytes[1 + size..];
    let kind = match KINDS.get(usize::from(kind)) {
        Some(kind) => *kind,
        None => Kind::from_code(*bytes.split_off_first().expect("a decimal has its kind")),
    };
    match kind {
        _ if !kind.borrows() => Value::from_word(kind, number),
        Kind::List => read_list(bytes, number as usize, arena),
        _ => Value::held_as_text(kind, take_text(bytes, number as usize)),
    }
}

/// Takes a text of `length` off the front of `bytes`. One that is short and ASCII takes no branch on its length.
#[inline(always)]
fn take_text<'a>(bytes: &mut &'a [u8], length: usize) -> &'a str {
    let text = bytes.split_off(..length).expect("the text is whole");
    let quarter = |start: usize| u32::from_ne_bytes(text[start.min(length - 4)..].as_chunks().0[0]);
    if (4..=16).contains(&length)
        && (quarter(0) | quarter(4) | quarter(8) | quarter(12)) & 0x8080_8080 == 0
    {
        // SAFETY: ASCII is UTF-8.
        return unsafe { std::str::from_utf8_unchecked(text) };
    }
    as_text(text)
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
