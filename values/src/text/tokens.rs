//! Finds the runs of some class of bytes in texts, 64 bytes at a time.

use crate::simd::{Vector, VectorLoop};
use crate::{Arena, Array, Kind, Level, ListView, Slots, TextView, Value};
use std::mem::MaybeUninit;

/// So many tokens are written whatever a block has, since a few wasted stores cost less than a missed branch.
const USUAL: usize = 12;
/// The most tokens that can start in a block.
const MOST: usize = 32;
/// Room is taken for so many tokens for each text that remains.
const ROOM_PER_TEXT: usize = 8;

/// The bytes that tokens are made of. Either all bytes that are not ASCII are among them, or none.
#[derive(Clone, Copy, PartialEq)]
pub enum TokenBytes {
    /// All but spaces, tabs, line feeds, vertical tabs, form feeds and carriage returns.
    NoWhiteSpace,
    /// The letters and digits of ASCII.
    Alphanumeric,
}

/// For each of `texts`, the list of its runs of such `bytes`; null for null.
///
/// Most lists start where the one before ends, so that they can be [joined](Value::followed_by).
pub fn tokens<'a>(
    texts: &Array<'a>,
    bytes: TokenBytes,
    level: Level,
    arena: &'a Arena,
) -> Array<'a> {
    let texts = texts.flatten_as(Kind::Text, arena);
    Array::new(
        Kind::List,
        Slots::Lists(level.run(Tokenizer {
            texts: texts.texts(),
            class: bytes,
            arena,
        })),
        texts.validity(),
    )
}

struct Tokenizer<'t, 'a> {
    texts: &'t [TextView<'a>],
    class: TokenBytes,
    arena: &'a Arena,
}

/// A bit for each of the first 64 bytes that exists and is of this `class`.
#[inline(always)]
fn token_bits<B: Vector>(bytes: &[u8], class: TokenBytes) -> u64 {
    let (block, existing) = B::start_of(bytes);
    existing
        & match class {
            TokenBytes::NoWhiteSpace => !(block.equal(b' ') | block.between(b'\t', b'\r')),
            TokenBytes::Alphanumeric => {
                block.between(b'0', b'9') | block.between(b'A', b'Z') | block.between(b'a', b'z')
            }
        }
}

#[inline(always)]
fn take_lowest(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros() as usize;
    *bits &= bits.wrapping_sub(1);
    position
}

/// How many tokens can start in `text`. For a long one that is counted, so that it takes no more room than it needs.
#[inline(always)]
fn most_tokens<B: Vector>(text: &[u8], class: TokenBytes) -> usize {
    let mut most = MOST;
    for block in text.get(64..).unwrap_or_default().chunks(64) {
        let inside = token_bits::<B>(block, class);
        most += (inside & !(inside << 1)).count_ones() as usize;
    }
    most
}

/// Writes the tokens of a text of under 64 bytes to the start of `out`, and counts them.
#[inline(always)]
fn split_short<'a, B: Vector>(
    text: &'a str,
    class: TokenBytes,
    out: &mut [MaybeUninit<Value<'a>>],
) -> usize {
    let inside = token_bits::<B>(text.as_bytes(), class);
    let (mut starts, mut ends) = (inside & !(inside << 1), !inside & inside << 1);
    let count = starts.count_ones() as usize;
    let mut write = |places: &mut [MaybeUninit<Value<'a>>]| {
        for place in places {
            let (start, end) = (take_lowest(&mut starts), take_lowest(&mut ends));
            // SAFETY: starts and ends alternate, and each is an end of the text or beside an ASCII byte in it.
            // Once they run out, the value is never read.
            place.write(unsafe { Value::text_at(text.as_ptr().wrapping_add(start), end - start) });
            // Left to itself, the compiler gathers these stores into vectors, which is slower.
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        }
    };
    write(&mut out[..USUAL]);
    if count > USUAL {
        write(&mut out[USUAL..count]);
    }
    count
}

#[inline(always)]
fn split_long<'a, B: Vector>(
    text: &'a str,
    class: TokenBytes,
    out: &mut [MaybeUninit<Value<'a>>],
) -> usize {
    let (mut count, mut open) = (0, None);
    for at in (0..=text.len()).step_by(64) {
        let inside = token_bits::<B>(&text.as_bytes()[at..], class);
        let mut edges = inside ^ (inside << 1 | u64::from(open.is_some()));
        while edges != 0 {
            let start = open.take().unwrap_or_else(|| at + take_lowest(&mut edges));
            if edges == 0 {
                open = Some(start);
                break;
            }
            // SAFETY: edges ascend, and each is an end of the text or beside an ASCII byte in it.
            out[count].write(Value::text(unsafe {
                text.get_unchecked(start..at + take_lowest(&mut edges))
            }));
            count += 1;
        }
    }
    count
}

impl<'a> VectorLoop for Tokenizer<'_, 'a> {
    type Output = &'a [ListView<'a>];

    #[inline(always)]
    fn run<B: Vector>(self) -> Self::Output {
        let lists = self.arena.alloc_slice_fill_default(self.texts.len());
        let mut room: &mut [MaybeUninit<Value<'a>>] = &mut [];
        for (at, (text, list)) in self.texts.iter().zip(lists.iter_mut()).enumerate() {
            let text = text.as_str();
            let most = if text.len() < 64 {
                MOST
            } else {
                most_tokens::<B>(text.as_bytes(), self.class)
            };
            if room.len() < most {
                let size = most + ROOM_PER_TEXT * (self.texts.len() - at - 1);
                room = self
                    .arena
                    .alloc_slice_fill_with(size, |_| MaybeUninit::uninit());
            }
            let count = if text.len() < 64 {
                split_short::<B>(text, self.class, room)
            } else {
                split_long::<B>(text, self.class, room)
            };
            let written;
            (written, room) = std::mem::take(&mut room).split_at_mut(count);
            // SAFETY: the text's `count` tokens have just been written there.
            *list = ListView::new(unsafe { written.assume_init_ref() });
        }
        lists
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn tokens_are_those_of_a_plain_split(
            texts in prop::collection::vec(
                prop::option::of("[ab \t\n\x0B\x0C\r\x08\x0Eé\u{a0}]{0,200}|[a-z]{60,130} ?|(a ){0,70}a?"),
                0..12,
            ),
        ) {
            let arena = Arena::new();
            let values: Vec<_> = texts.iter().map(|text| text.as_deref().map_or(Value::NULL, Value::text)).collect();
            let plain = values.iter().map(|text| {
                let parts = text.as_str().split([' ', '\t', '\n', '\x0B', '\x0C', '\r']);
                let tokens: Vec<_> = parts.filter(|part| !part.is_empty()).map(Value::text).collect();
                if text.is_null() { *text } else { Value::list(arena.alloc_slice_copy(&tokens)) }
            });
            let plain: Vec<_> = plain.collect();
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                prop_assert_eq!(&Vec::from_iter(tokens(&Array::from_values(Kind::Text, &values, &arena), TokenBytes::NoWhiteSpace, level, &arena).iter()), &plain);
            }
        }
    }
}
