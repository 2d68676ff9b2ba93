//! A place in a text, and the digits, words and marks that follow it.

use std::ops::RangeInclusive;

/// How much of a text a stamp takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Its start. What may as well be the next field, such as the `,5` of `10:00:00,5`, is left to that field.
    Start,
    /// All of it.
    Whole,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    pub at: usize,
    pub extent: Extent,
    /// The digits past the microseconds in the fraction that has been read.
    pub nanos: i64,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8], extent: Extent) -> Self {
        Self {
            text,
            at: 0,
            extent,
            nanos: 0,
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The byte at this `distance`, or 0 past the end.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// Takes the next byte if it is among `bytes`. The spaces that do not break, U+00A0 and U+202F, count as a space.
    #[inline]
    pub fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (byte, length) = match *self.rest() {
            [0xc2, 0xa0, ..] => (b' ', 2),
            [0xe2, 0x80, 0xaf, ..] => (b' ', 3),
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        bytes.contains(&byte).then_some(())?;
        self.at += length;
        Some(byte)
    }

    #[inline]
    pub fn eat(&mut self, word: &str) -> bool {
        self.attempt(|cursor| {
            word.bytes()
                .try_for_each(|byte| cursor.one_of(&[byte]).map(drop))
        })
        .is_some()
    }

    #[inline]
    pub fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| belongs(byte)).count();
        self.at += length;
        &rest[..length]
    }

    #[inline]
    pub fn number(&mut self, lengths: RangeInclusive<usize>) -> Option<u32> {
        let digits = self.run(u8::is_ascii_digit);
        lengths
            .contains(&digits.len())
            .then(|| value_of(digits) as u32)
    }

    /// Moves on only if `read` succeeds.
    #[inline]
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        read(&mut trial).inspect(|_| *self = trial)
    }
}

/// At most 18 digits.
#[inline]
pub(super) fn value_of(digits: &[u8]) -> i64 {
    digits
        .iter()
        .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
}

/// Two decimal digits.
#[inline(always)]
pub fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    ((tens < 10) & (ones < 10)).then_some(u32::from(tens) * 10 + u32::from(ones))
}

/// The seconds since midnight of `HH:MM:SS`. A leap second runs into the next minute.
#[inline(always)]
pub fn clock_seconds(text: [u8; 8]) -> Option<i64> {
    let word = u64::from_le_bytes(text) ^ u64::from_le_bytes(*b"00:00:00");
    // Adding these carries into a byte's top bit where a digit is too large or a colon is not one.
    let limits = u64::from_le_bytes([0x7d, 0x76, 0x7f, 0x7a, 0x76, 0x7f, 0x79, 0x76]);
    let pairs = word.wrapping_mul(10).wrapping_add(word >> 8);
    let (hour, minute, second) = (pairs & 0xff, (pairs >> 24) & 0xff, (pairs >> 48) & 0xff);
    let shaped = (word.wrapping_add(limits) | word) & 0x8080_8080_8080_8080 == 0;
    (shaped & (hour < 24) & (second <= 60)).then_some((hour * 3600 + minute * 60 + second) as i64)
}
