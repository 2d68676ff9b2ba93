//! Counts the characters of each text in a column, or splits each at a byte, 64 bytes at a time.

use crate::simd::{Vector, VectorLoop};
use crate::{Arena, Array, Kind, Level, ListView, Slots, TextView, Value};

/// How many characters each of `texts` has; null for null.
pub fn lengths<'a>(texts: &Array<'a>, level: Level, arena: &'a Arena) -> Array<'a> {
    let texts = texts.flatten_as(Kind::Text, arena);
    let counts = arena.alloc_slice_fill_copy(texts.len(), 0);
    level.run(Count {
        texts: texts.texts(),
        bytes: [0x80, 0xbf],
        counts,
    });
    // Each byte that does not continue a character starts one.
    for (count, text) in counts.iter_mut().zip(texts.texts()) {
        *count = text.as_str().len() as u64 - *count;
    }
    Array::new(Kind::Int, Slots::Words(counts), texts.validity())
}

/// For each of `texts`, the list of its parts between each `separator`, which is ASCII; null for null.
pub fn split_at_byte<'a>(
    texts: &Array<'a>,
    separator: u8,
    level: Level,
    arena: &'a Arena,
) -> Array<'a> {
    let texts = texts.flatten_as(Kind::Text, arena);
    let counts = arena.alloc_slice_fill_copy(texts.len(), 0);
    level.run(Count {
        texts: texts.texts(),
        bytes: [separator; 2],
        counts,
    });
    let parts = texts.len() + counts.iter().sum::<u64>() as usize;
    let lists = arena.alloc_slice_fill_default(texts.len());
    let parts = arena.alloc_slice_fill_copy(parts, Value::NULL);
    level.run(Split {
        texts: texts.texts(),
        separator,
        parts,
        lists,
    });
    Array::new(Kind::List, Slots::Lists(lists), texts.validity())
}

/// Counts the bytes of each text that lie in a range.
struct Count<'t> {
    texts: &'t [TextView<'t>],
    bytes: [u8; 2],
    counts: &'t mut [u64],
}

impl VectorLoop for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let [low, high] = self.bytes;
        for (count, text) in self.counts.iter_mut().zip(self.texts) {
            for part in text.as_str().as_bytes().chunks(64) {
                let (block, existing) = B::start_of(part);
                *count += u64::from((block.between(low, high) & existing).count_ones());
            }
        }
    }
}

struct Split<'t, 'a> {
    texts: &'t [TextView<'a>],
    separator: u8,
    /// Room for the parts of all.
    parts: &'a mut [Value<'a>],
    lists: &'t mut [ListView<'a>],
}

impl VectorLoop for Split<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(mut self) {
        for (list, text) in self.lists.iter_mut().zip(self.texts) {
            let text = text.as_str();
            let mut count = 0;
            let mut start = 0;
            for at in (0..text.len()).step_by(64) {
                let (block, existing) = B::start_of(&text.as_bytes()[at..]);
                let mut ends = block.equal(self.separator) & existing;
                while ends != 0 {
                    let end = at + ends.trailing_zeros() as usize;
                    self.parts[count] = Value::text(&text[start..end]);
                    count += 1;
                    start = end + 1;
                    ends &= ends - 1;
                }
            }
            self.parts[count] = Value::text(&text[start..]);
            *list = ListView::new(
                self.parts
                    .split_off_mut(..=count)
                    .expect("they were counted"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn they_agree_with_the_standard_library(texts in prop::collection::vec("[a,é日\0]{0,100}", 0..5)) {
            let arena = Arena::new();
            let given = Array::from_fn(Kind::Text, texts.len(), &arena, |at| Value::text(&texts[at]));
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                let (counts, lists) = (lengths(&given, level, &arena), split_at_byte(&given, b',', level, &arena));
                for (at, text) in texts.iter().enumerate() {
                    prop_assert_eq!(counts.get(at).as_int() as usize, text.chars().count());
                    prop_assert!(lists.get(at).as_list().iter().map(|part| part.as_str()).eq(text.split(',')));
                }
            }
        }
    }
}
