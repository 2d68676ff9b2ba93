//! Cuts a text at an ASCII character. For short parts it is several times as quick as `str::split`.

use crate::simd;

/// Where `text` has `byte`.
#[inline(always)]
pub fn places(text: &str, byte: u8) -> Places<'_> {
    Places {
        text,
        byte,
        block: 0,
        found: simd::places_in_block(text.as_bytes(), 0, byte),
    }
}

/// The parts of `text` between each `separator`, which is ASCII.
#[inline(always)]
pub fn split(text: &str, separator: u8) -> Split<'_> {
    assert!(separator.is_ascii());
    Split {
        separators: places(text, separator),
        start: 0,
    }
}

/// What stands before the first `separator`, which is ASCII, and what stands after it.
#[inline(always)]
pub fn split_once(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = places(text, separator).next()?;
    Some((&text[..at], &text[at + 1..]))
}

/// See [`places`].
pub struct Places<'a> {
    text: &'a str,
    byte: u8,
    /// Where the current 64 bytes start, and a bit for each of their places that is still to come.
    block: usize,
    found: u64,
}

impl Iterator for Places<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            self.block = Some(self.block + 64).filter(|next| *next < self.text.len())?;
            self.found = simd::places_in_block(self.text.as_bytes(), self.block, self.byte);
        }
        let place = self.block + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(place)
    }
}

/// See [`split`].
pub struct Split<'a> {
    separators: Places<'a>,
    /// Where the next part starts. After the last, that is past the text.
    start: usize,
}

impl<'a> Split<'a> {
    /// All that has not been given yet.
    #[inline]
    pub fn rest(&self) -> &'a str {
        self.separators.text.get(self.start..).unwrap_or_default()
    }

    /// The next `N` parts. Those that are missing are empty.
    #[inline(always)]
    pub fn next_few<const N: usize>(&mut self) -> [&'a str; N] {
        let mut parts = [""; N];
        for part in &mut parts {
            *part = self.next().unwrap_or_default();
        }
        parts
    }
}

impl<'a> Iterator for Split<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.separators.text;
        let end = self.separators.next().unwrap_or(text.len());
        let part = text.get(self.start..end)?;
        self.start = end + 1;
        Some(part)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(2_000))]
        #[test]
        fn the_parts_are_those_of_the_standard_library(text in "[a é]{0,140}|a{60,130} ?a?") {
            prop_assert!(super::split(&text, b' ').eq(text.split(' ')));
            prop_assert_eq!(super::split_once(&text, b' '), text.split_once(' '));
            let mut parts = super::split(&text, b' ');
            parts.nth(1);
            prop_assert_eq!(parts.rest(), text.splitn(3, ' ').nth(2).unwrap_or(""));
        }
    }
}
