//! Text in upper or lower case, with its ASCII letters changed 64 at a time.

use crate::simd::{Vector, VectorLoop};
use crate::{Arena, Array, Kind, Level, Slots, TextView};

/// A letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Case {
    Lower,
    Upper,
}

impl Case {
    /// What `to_lowercase` or `to_uppercase` gives.
    #[inline]
    pub fn of<'a>(self, text: &'a str, level: Level, arena: &'a Arena) -> &'a str {
        let mut texts = [TextView::new(text)];
        level.run(Recase {
            case: self,
            texts: &mut texts,
            arena,
        });
        texts[0].as_str()
    }

    /// The same for each of `texts`; null for null.
    pub fn of_each<'a>(self, texts: &Array<'a>, level: Level, arena: &'a Arena) -> Array<'a> {
        let texts = texts.flatten_as(Kind::Text, arena);
        let changed = arena.alloc_slice_copy(texts.texts());
        level.run(Recase {
            case: self,
            texts: changed,
            arena,
        });
        Array::new(Kind::Text, Slots::Texts(changed), texts.validity())
    }

    /// `text`, whose ASCII letters are in this case already, with its other letters too.
    #[inline(never)]
    fn of_other_letters<'a>(self, text: &'a str, arena: &'a Arena) -> &'a str {
        let mut changed = bumpalo::collections::String::new_in(arena);
        let mut copied = 0;
        for (at, letter) in text.char_indices().filter(|(_, it)| !it.is_ascii()) {
            match self {
                // Its lower case depends on whether it ends a word.
                Self::Lower if letter == 'Σ' => return arena.alloc_str(&text.to_lowercase()),
                Self::Lower if letter.is_lowercase() => continue,
                _ => {}
            }
            changed.reserve(text.len() - copied);
            changed.push_str(&text[copied..at]);
            match self {
                Self::Lower => changed.extend(letter.to_lowercase()),
                Self::Upper => changed.extend(letter.to_uppercase()),
            }
            copied = at + letter.len_utf8();
        }
        if copied == 0 {
            return text;
        }
        changed.push_str(&text[copied..]);
        changed.into_bump_str()
    }
}

struct Recase<'t, 'a> {
    case: Case,
    texts: &'t mut [TextView<'a>],
    arena: &'a Arena,
}

impl VectorLoop for Recase<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let first = if self.case == Case::Lower { b'A' } else { b'a' };
        // Each block is written whole, and the next text starts where this one ends.
        let bytes: usize = self.texts.iter().map(|text| text.as_str().len()).sum();
        let mut room = self.arena.alloc_slice_fill_copy(bytes + 64, 0);
        for text in self.texts {
            let given = text.as_str().as_bytes();
            let mut high = 0;
            for at in (0..given.len()).step_by(64) {
                let (block, existing) = B::start_of(&given[at..]);
                high |= block.high() & existing;
                for (out, byte) in room[at..][..64].iter_mut().zip(block.bytes()) {
                    *out = byte
                        ^ if byte.wrapping_sub(first) < 26 {
                            0x20
                        } else {
                            0
                        };
                }
            }
            let written = room
                .split_off_mut(..given.len())
                .expect("it has room for all");
            // SAFETY: only ASCII letters have been replaced, with other ASCII letters.
            let written = unsafe { str::from_utf8_unchecked(written) };
            *text = TextView::new(match high {
                0 => written,
                _ => self.case.of_other_letters(written, self.arena),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Value;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn it_agrees_with_the_standard_library(texts in prop::collection::vec("[@AZ\\[`az{ éÉßΣσİǅ日]{0,80}|\\PC{0,9}", 0..5)) {
            let arena = Arena::new();
            let given = Array::from_fn(Kind::Text, texts.len(), &arena, |at| Value::text(&texts[at]));
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                let [lower, upper] = [Case::Lower, Case::Upper].map(|case| case.of_each(&given, level, &arena));
                for (at, text) in texts.iter().enumerate() {
                    prop_assert_eq!(lower.get(at).as_str(), text.to_lowercase());
                    prop_assert_eq!(upper.get(at).as_str(), text.to_uppercase());
                }
            }
        }
    }
}
