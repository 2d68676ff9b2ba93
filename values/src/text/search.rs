//! Finds a text in another, if need be whatever the letter case, without making a copy in lower case.

use crate::Level;
use crate::simd::{Vector, VectorLoop};

/// What `text.to_lowercase().contains(part)` gives, for a `part` that is ASCII in lower case and not empty.
#[inline]
pub fn contains_in_any_case(text: &str, part: &str, level: Level) -> bool {
    // Only two other characters have ASCII in their lower case: the Kelvin sign, and the Turkish dotted I.
    let has_other_spellings = || part.contains(['k', 'i']) && !text.is_ascii();
    let search = Search::<true> {
        text: text.as_bytes(),
        part: part.as_bytes(),
    };
    level.run(search).is_some() || (has_other_spellings() && text.to_lowercase().contains(part))
}

/// What `text.find(part)` gives. Nothing is prepared, which suits short texts.
#[inline]
pub fn find(text: &str, part: &str, level: Level) -> Option<usize> {
    /// Each false start may compare the whole part, so a longer one is left to a search in linear time.
    const LONGEST_PART: usize = 32;
    let (text, part) = (text.as_bytes(), part.as_bytes());
    match part.len() {
        1..=LONGEST_PART => level.run(Search::<false> { text, part }),
        _ => memchr::memmem::find(text, part),
    }
}

struct Search<'a, const IN_ANY_CASE: bool> {
    text: &'a [u8],
    part: &'a [u8],
}

impl<const IN_ANY_CASE: bool> VectorLoop for Search<'_, IN_ANY_CASE> {
    type Output = Option<usize>;

    /// Tests the first and the last byte of the part at 64 places at once, and the rest only where both fit.
    #[inline(always)]
    fn run<B: Vector>(self) -> Option<usize> {
        let Self { text, part } = self;
        let last = part.len() - 1;
        let mut at = 0;
        while at + last < text.len() {
            let mut candidates = places::<B, IN_ANY_CASE>(&text[at..], part[0])
                & places::<B, IN_ANY_CASE>(&text[at + last..], part[last]);
            while candidates != 0 {
                let start = at + candidates.trailing_zeros() as usize;
                let found = &text[start..][..part.len()];
                let is_match = if IN_ANY_CASE {
                    found.eq_ignore_ascii_case(part)
                } else {
                    found == part
                };
                if is_match {
                    return Some(start);
                }
                candidates &= candidates - 1;
            }
            at += 64;
        }
        None
    }
}

/// A bit for each of the first 64 bytes of `text` that is `letter`.
#[inline(always)]
fn places<B: Vector, const IN_ANY_CASE: bool>(text: &[u8], letter: u8) -> u64 {
    let (block, existing) = B::start_of(text);
    let other = if IN_ANY_CASE {
        letter.to_ascii_uppercase()
    } else {
        letter
    };
    (block.equal(letter) | block.equal(other)) & existing
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn it_agrees_with_a_search_in_lower_case(text in "[aAkK\u{212A}iIİé \0]{0,150}", part in "[aki \0]{1,5}") {
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                prop_assert_eq!(contains_in_any_case(&text, &part, level), text.to_lowercase().contains(&part));
                prop_assert_eq!(find(&text, &part, level), text.find(&part));
            }
        }
    }
}
