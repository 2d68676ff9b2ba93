//! Numbers of up to 16 characters, many at a time.
//!
//! Each is read by the same arithmetic, with no branch and no table, so that the compiler gives
//! every number a lane of a vector.

use super::number::{ZEROES, eight_digits, non_digits};

pub(crate) const LANES: usize = 64;

const ONES: u64 = 0x0101_0101_0101_0101;

/// The texts of some numbers.
pub(crate) struct Lanes {
    /// The 16 bytes up to each one's end, and the first 4 from its start.
    early: [u64; LANES],
    late: [u64; LANES],
    head: [u32; LANES],
    length: [u32; LANES],
}

/// What is no int that 16 characters can spell, and no float that they can.
pub(crate) const UNREAD: u64 = 0x7ff8 << 48;

/// A number's characters after its sign, at the right of two words, each less `'0'`.
struct Digits {
    early: u64,
    late: u64,
    is_negative: bool,
    /// Whether there are not too many, and they start with a digit that is no leading zero.
    start_well: bool,
}

impl Lanes {
    pub fn new() -> Self {
        Self { early: [0; LANES], late: [0; LANES], head: [0; LANES], length: [0; LANES] }
    }

    /// Puts the `length` bytes from `start` in a lane. If they are not well inside `bytes`, it stays unread.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, bytes: &[u8], start: usize, length: usize) {
        let window = bytes.get(start.wrapping_add(length).wrapping_sub(16)..).and_then(<[u8]>::first_chunk::<20>);
        self.length[lane] = 0;
        if let Some(window) = window.filter(|_| length <= 16) {
            let word = |at: usize| u64::from_le_bytes(*window[at..].first_chunk().expect("the window is longer"));
            (self.early[lane], self.late[lane], self.length[lane]) = (word(0), word(8), length as u32);
            self.head[lane] = u32::from_le_bytes(*window[16 - length..].first_chunk().expect("the window is longer"));
        }
    }

    /// [`strict_int`](super::number::strict_int) of each lane, or [`UNREAD`].
    #[inline(always)]
    pub fn ints(&self, out: &mut [u64; LANES]) {
        if self.are_short() { self.ints_of::<8>(out) } else { self.ints_of::<16>(out) }
    }

    /// The bits of [`strict_float`](super::number::strict_float) of each lane, or [`UNREAD`].
    #[inline(always)]
    pub fn floats(&self, point: u8, out: &mut [u64; LANES]) {
        if self.are_short() { self.floats_of::<8>(point, out) } else { self.floats_of::<16>(point, out) }
    }

    #[inline(always)]
    fn are_short(&self) -> bool {
        self.length.iter().fold(true, |short, &length| short & (length <= 8))
    }

    #[inline(always)]
    fn digits<const WIDTH: u64>(&self, lane: usize) -> Digits {
        let (head, length) = (u64::from(self.head[lane]), u64::from(self.length[lane]));
        let is_negative = head & 0xff == u64::from(b'-');
        let (head, length) = if is_negative { (head >> 8, length.wrapping_sub(1)) } else { (head, length) };
        let (first, second) = ((head ^ ZEROES) & 0xff, (head ^ ZEROES) >> 8 & 0xff);
        let last_bytes = |count: u64| if count >= 8 { u64::MAX } else { !(u64::MAX >> (8 * count)) };
        Digits {
            early: if WIDTH > 8 { (self.early[lane] ^ ZEROES) & last_bytes(length.saturating_sub(8)) } else { 0 },
            late: (self.late[lane] ^ ZEROES) & last_bytes(length),
            is_negative,
            start_well: (length.wrapping_sub(1) < WIDTH) & (first <= 9) & ((first != 0) | (second > 9) | (length == 1)),
        }
    }

    #[inline(always)]
    fn ints_of<const WIDTH: u64>(&self, out: &mut [u64; LANES]) {
        for (lane, out) in out.iter_mut().enumerate() {
            let Digits { early, late, is_negative, start_well } = self.digits::<WIDTH>(lane);
            let size = eight_digits(early) * 100_000_000 + eight_digits(late);
            let number = if is_negative { size.wrapping_neg() } else { size };
            *out = if start_well & (non_digits(early) | non_digits(late) == 0) { number } else { UNREAD };
        }
    }

    /// The digits and the power of ten are both exact as floats, so their quotient is correctly rounded.
    #[inline(always)]
    fn floats_of<const WIDTH: u64>(&self, point: u8, out: &mut [u64; LANES]) {
        let points = (ONES * u64::from(point)) ^ ZEROES;
        let value = |early, late| {
            let part = |word| f64::from(eight_digits(word) as i32);
            if WIDTH > 8 { part(early) * 1e8 + part(late) } else { part(late) }
        };
        for (lane, out) in out.iter_mut().enumerate() {
            let Digits { early, late, is_negative, start_well } = self.digits::<WIDTH>(lane);
            // A digit 1 in the place of the point, which is worth just the power of ten to divide by.
            let (early_one, late_one) = (non_digits(early) >> 7, non_digits(late) >> 7);
            let (early_point, late_point) = (early_one.wrapping_mul(255), late_one.wrapping_mul(255));
            let (has_early, has_late) = (early_one != 0, late_one != 0);
            let wrong = (early ^ points) & early_point | (late ^ points) & late_point;
            let several = early_one & early_one.wrapping_sub(1) | late_one & late_one.wrapping_sub(1);
            let is_number = start_well & (wrong | several == 0) & !(has_early & has_late);

            // The digits before the point move one place to the right, over it.
            let late_before = if has_late { late_one.wrapping_sub(1) } else { 0 };
            let early_before = if has_early | has_late { early_one.wrapping_sub(1) } else { 0 };
            let (early_moved, late_moved) = (early & early_before, late & late_before);
            let early = early & !(early_before | early_point) | early_moved << 8;
            let late = late & !(late_before | late_point) | late_moved << 8 | early_moved >> 56;
            let size = value(early, late) / if has_early | has_late { value(early_one, late_one) } else { 1.0 };
            let number = if is_negative { 0.0 - size } else { size };
            *out = if is_number { number.to_bits() } else { UNREAD };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::number::{strict_float, strict_int};
    use proptest::prelude::*;

    fn read(text: &str, around: &str) -> (Option<i64>, Option<u64>) {
        let (mut lanes, mut ints, mut floats) = (Lanes::new(), [0; LANES], [0; LANES]);
        lanes.set(1, format!("{around}{text}{around}").as_bytes(), around.len(), text.len());
        lanes.ints(&mut ints);
        lanes.floats(b'.', &mut floats);
        ((ints[1] != UNREAD).then_some(ints[1] as i64), (floats[1] != UNREAD).then_some(floats[1]))
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]
        #[test]
        fn lanes_agree_with_the_plain_parsers(
            text in "-?[0-9]{0,17}|-?[0-9]{0,11}\\.[0-9]{0,11}|[-+0-9.e,é]{0,6}|[0-9.]{9,16}",
            around in "[-0-9.,\n]{17}",
        ) {
            let (int, float) = read(&text, &around);
            prop_assert!(int.is_none() || int == strict_int(&text));
            prop_assert!(float.is_none() || float == strict_float(&text).map(|number| (number + 0.0).to_bits()));
        }
    }

    #[test]
    fn everyday_numbers_are_read_in_lanes() {
        for text in ["0", "-12.5", "1234567", "0.25", "99.123456", "-0.12345678901", "1709373600250"] {
            assert_eq!(read(text, &",".repeat(16)), (text.parse().ok(), text.parse().ok().map(f64::to_bits)));
        }
    }
}
