//! Cuts a text at an ASCII character. For short parts it is several times as quick as `str::split`.

use crate::simd;

/// The parts of `text` between each `separator`, which is ASCII.
#[inline]
pub fn split(text: &str, separator: u8) -> Split<'_> {
    assert!(separator.is_ascii() && separator != 0);
    Split {
        text,
        separator,
        start: 0,
        block: 0,
        separators: simd::places_in_block(text.as_bytes(), 0, separator),
    }
}

/// See [`split`].
pub struct Split<'a> {
    text: &'a str,
    separator: u8,
    /// Where the next part starts. After the last, that is past the text.
    start: usize,
    /// Where the current 64 bytes start, and a bit for each of their separators that is still to come.
    block: usize,
    separators: u64,
}

impl<'a> Split<'a> {
    /// All that has not been given yet.
    #[inline]
    pub fn rest(&self) -> &'a str {
        self.text.get(self.start..).unwrap_or_default()
    }
}

impl<'a> Iterator for Split<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.separators == 0 && self.block + 64 < self.text.len() {
            self.block += 64;
            self.separators =
                simd::places_in_block(self.text.as_bytes(), self.block, self.separator);
        }
        let end = self
            .text
            .len()
            .min(self.block + self.separators.trailing_zeros() as usize);
        self.separators &= self.separators.wrapping_sub(1);
        let part = self.text.get(self.start..end)?;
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
            let mut parts = super::split(&text, b' ');
            parts.nth(1);
            prop_assert_eq!(parts.rest(), text.splitn(3, ' ').nth(2).unwrap_or(""));
        }
    }
}
