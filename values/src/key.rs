//! Values as bytes that sort as the values do: how statistics and partition tables name a key.
//!
//! No key is a prefix of another of its type, so keys can be strung together. Job history stores these bytes.

use super::{Arena, Kind, Type, Value, row};
use serde::{Deserialize, Serialize};

/// Which way a key sorts. Nulls come last either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Direction {
    Ascending,
    Descending,
}

/// No other key starts with this byte.
const NULL: u8 = 0xFF;
/// A number starts with this plus its size in bytes, or with less than this if it is negative.
const ZERO: u8 = 0x80;
const ELEMENT: u8 = 0x01;

impl Direction {
    /// The byte that ends text or a list: below every other when ascending, above when descending.
    #[inline(always)]
    fn end(self) -> u8 {
        match self {
            Self::Ascending => 0x00,
            Self::Descending => 0xFE,
        }
    }

    #[inline(always)]
    fn turn(self, number: i64) -> i64 {
        match self {
            Self::Ascending => number,
            Self::Descending => !number,
        }
    }
}

/// Maps the bits of a float to an integer of the same order, and back.
#[inline(always)]
pub fn float_order(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// 2^64 over the golden ratio.
pub const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;

/// A hash that has taken in one more word. It is for tables in memory, which start it from a random seed.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * u128::from(HASH_FACTOR);
    product as u64 ^ (product >> 64) as u64
}

/// Appends the key of `value`.
#[inline(always)]
pub fn write(value: Value<'_>, direction: Direction, out: &mut Vec<u8>) {
    match value.kind() {
        Kind::Null => out.push(NULL),
        Kind::Float => write_number(direction.turn(float_order(value.as_int())), out),
        kind if kind.is_held_as_text() => {
            // UTF-8 has no byte above 0xF4, so a shift by one frees a byte for the end without escapes.
            let bytes = value.as_str().bytes();
            match direction {
                Direction::Ascending => out.extend(bytes.map(|byte| byte.wrapping_add(1))),
                Direction::Descending => out.extend(bytes.map(|byte| 0xFD_u8.wrapping_sub(byte))),
            }
            out.push(direction.end());
        }
        Kind::List => write_list(value.as_list(), direction, out),
        _ => write_number(direction.turn(value.as_int()), out),
    }
}

fn write_list(items: &[Value<'_>], direction: Direction, out: &mut Vec<u8>) {
    for item in items {
        out.push(ELEMENT);
        write(*item, direction, out);
    }
    out.push(direction.end());
}

#[inline(always)]
fn write_number(number: i64, out: &mut Vec<u8>) {
    row::append_head(number_head(number), out);
}

#[inline(always)]
fn number_head(number: i64) -> row::Head {
    let sign = number >> 63;
    let size = row::byte_count((number ^ sign) as u64);
    (
        (ZERO + size as u8) ^ sign as u8,
        number.wrapping_shl(64 - 8 * size as u32).to_be_bytes(),
        size,
    )
}

/// The start of a key, for comparing without writing it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prefix {
    /// Its first eight bytes, from the highest down, and zeroes after its end.
    pub word: u64,
    /// How many bytes the key has, up to eight.
    pub length: u32,
}

impl Prefix {
    /// That of null.
    pub const NULL: Self = Self {
        word: (NULL as u64) << 56,
        length: 1,
    };

    /// The first `length` bytes of `word`.
    #[inline(always)]
    pub fn new(word: u64, length: usize) -> Self {
        let length = length.min(8) as u32;
        let word = word & !u64::MAX.unbounded_shr(8 * length);
        Self { word, length }
    }

    /// That of a value of one word. A float is given in its [`float_order`].
    #[inline(always)]
    pub fn of_number(number: i64, direction: Direction) -> Self {
        let (first, rest, size) = number_head(direction.turn(number));
        let word = u64::from(first) << 56 | u64::from_be_bytes(rest) >> 8;
        Self::new(word, 1 + size)
    }

    /// That of a text, from the start of its own bytes.
    #[inline(always)]
    pub fn of_text(text: Self, direction: Direction) -> Self {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        // No byte of UTF-8 is large enough to carry or borrow.
        let word = match direction {
            Direction::Ascending => text.word + ONES,
            Direction::Descending => 0xFD * ONES - text.word,
        };
        Self::new(word, text.length as usize).then(Self::new(u64::from(direction.end()) << 56, 1))
    }

    /// That of this key and the next, strung together.
    #[inline(always)]
    pub fn then(self, next: Self) -> Self {
        Self {
            word: self.word | next.word.unbounded_shr(8 * self.length),
            length: (self.length + next.length).min(8),
        }
    }
}

/// Whether `bytes` are an ascending key of each of `types`, and no more. Only then is it safe to [`read`] them.
pub fn is_of<'t>(mut bytes: &[u8], types: impl IntoIterator<Item = &'t Type>) -> bool {
    types.into_iter().all(|ty| skip(&mut bytes, ty).is_some()) && bytes.is_empty()
}

fn skip(bytes: &mut &[u8], ty: &Type) -> Option<()> {
    let (first, end) = (*bytes.first()?, Direction::Ascending.end());
    let length = match ty {
        _ if first == NULL => 1,
        Type::Null => return None,
        Type::List(element) => loop {
            match *bytes.split_off_first()? {
                ELEMENT => skip(bytes, element)?,
                last => return (last == end).then_some(()),
            }
        },
        _ if ty.kind().borrows() => {
            let text = &bytes[..memchr::memchr(end, bytes)?];
            str::from_utf8(&Vec::from_iter(text.iter().map(|byte| byte - 1))).ok()?;
            text.len() + 1
        }
        _ => 1 + Some(first.max(!first) - ZERO).filter(|size| *size <= 8)? as usize,
    };
    bytes.split_off(..length).map(drop)
}

/// Takes one key of type `ty` off the front of `bytes`.
///
/// # Panics
/// If the bytes did not come from [`write()`] with this type and direction.
#[inline(always)]
pub fn read<'a>(bytes: &mut &[u8], ty: &Type, direction: Direction, arena: &'a Arena) -> Value<'a> {
    if bytes[0] == NULL {
        *bytes = &bytes[1..];
        return Value::NULL;
    }
    match ty {
        Type::Float => Value::from_word(
            Kind::Float,
            float_order(direction.turn(read_number(bytes))) as u64,
        ),
        Type::List(element) => read_list(bytes, element, direction, arena),
        _ => match ty.kind() {
            kind if kind.borrows() => Value::held_as_text(kind, read_text(bytes, direction, arena)),
            kind => Value::from_word(kind, direction.turn(read_number(bytes)) as u64),
        },
    }
}

#[inline(always)]
fn read_number(bytes: &mut &[u8]) -> i64 {
    let sign = -i64::from(bytes[0] < ZERO);
    let size = usize::from((bytes[0] ^ sign as u8) - ZERO);
    if let Some(word) = bytes[1..].first_chunk() {
        // With the sign taken out, the bytes past the number shift away, and zeroes come in.
        let number =
            (u128::from(u64::from_be_bytes(*word) ^ sign as u64) << (8 * size) >> 64) as i64 ^ sign;
        *bytes = &bytes[1 + size..];
        return number;
    }
    let digits = &bytes[1..=size];
    let number = match digits.first_chunk().zip(digits.last_chunk()) {
        Some((high, low)) => {
            let [high, low] = [*high, *low].map(|half| i64::from(u32::from_be_bytes(half)));
            (sign << 32 | high) << (8 * (size - 4)) | low
        }
        None => digits
            .iter()
            .fold(sign, |number, byte| number << 8 | i64::from(*byte)),
    };
    *bytes = &bytes[1 + size..];
    number
}

#[inline]
fn read_text<'a>(bytes: &mut &[u8], direction: Direction, arena: &'a Arena) -> &'a str {
    let length = memchr::memchr(direction.end(), bytes).expect("a text key has an end");
    let text = arena.alloc_slice_copy(&bytes[..length]);
    match direction {
        Direction::Ascending => text
            .iter_mut()
            .for_each(|byte| *byte = byte.wrapping_sub(1)),
        Direction::Descending => text
            .iter_mut()
            .for_each(|byte| *byte = 0xFD_u8.wrapping_sub(*byte)),
    }
    *bytes = &bytes[length + 1..];
    row::as_text(text)
}

fn read_list<'a>(
    bytes: &mut &[u8],
    element: &Type,
    direction: Direction,
    arena: &'a Arena,
) -> Value<'a> {
    let mut items = bumpalo::collections::Vec::new_in(arena);
    while bytes.split_off_first() == Some(&ELEMENT) {
        items.push(read(bytes, element, direction, arena));
    }
    Value::list(items.into_bump_slice())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn start_of(bytes: &[u8]) -> Prefix {
        let word = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0xFF));
        Prefix::new(u64::from_be_bytes(word), bytes.len())
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_prefix_is_the_start_of_the_written_key(
            (number, shift) in (any::<i64>(), 0..64),
            text in "[\u{0}aé\u{10FFFF}]{0,9}",
            is_descending: bool,
        ) {
            let direction = if is_descending { Direction::Descending } else { Direction::Ascending };
            let mut parts = [
                (Value::int(number >> shift), Prefix::of_number(number >> shift, direction)),
                (Value::text(&text), Prefix::of_text(start_of(text.as_bytes()), direction)),
                (Value::NULL, Prefix::NULL),
            ];
            parts.rotate_left(shift as usize % 3);
            let (mut bytes, mut prefix) = (Vec::new(), Prefix::default());
            for (value, next) in parts {
                write(value, direction, &mut bytes);
                prefix = prefix.then(next);
                prop_assert_eq!(prefix, start_of(&bytes));
            }
        }

        #[test]
        fn only_whole_keys_pass_for_keys(number: i64, text in "[aé]{0,5}", noise: Vec<u8>) {
            let types = [Type::Int, Type::list(Type::Text)];
            let (mut bytes, items) = (Vec::new(), [Value::text(&text), Value::NULL]);
            write(Value::int(number), Direction::Ascending, &mut bytes);
            write(Value::list(&items), Direction::Ascending, &mut bytes);
            prop_assert!(is_of(&bytes, &types));
            prop_assert!((0..bytes.len()).all(|end| !is_of(&bytes[..end], &types)));
            prop_assert_eq!(is_of(&[&bytes[..], &noise].concat(), &types), noise.is_empty());
        }
    }
}
