//! Numbers of up to eight characters that all have the same places, read several at a time.
//!
//! Each number is one word, and the arithmetic on it has no branch and no table, so that the compiler can use vectors.

/// So many numbers are read, or left to another parser, together.
const GROUP: usize = 32;

#[inline(always)]
const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Reads the digits of such numbers as ints. In a word, a number's last character is the highest byte.
#[derive(Clone, Copy)]
pub struct ShortNumbers {
    /// How many bytes a number has, without its sign, if there is one digit before the point.
    least_length: u64,
    /// A word of zeros in ASCII, with the point in its place.
    zeros: u64,
    /// The byte of the point, and the bytes before it.
    point: u64,
    before_point: u64,
}

impl ShortNumbers {
    /// Those with no point.
    pub const INTS: Self = Self {
        least_length: 1,
        zeros: each_byte(b'0'),
        point: 0,
        before_point: 0,
    };

    /// Those with so many `places` after the mark `point`, if a word has room for any.
    pub fn with_places(places: u8, point: u8) -> Option<Self> {
        let shift = (1..=6).contains(&places).then(|| 8 * (7 - places))?;
        Some(Self {
            least_length: u64::from(places) + 2,
            zeros: each_byte(b'0') ^ u64::from(point ^ b'0') << shift,
            point: 0xff << shift,
            before_point: (1 << shift) - 1,
        })
    }

    /// Fills the start of `numbers` from the starts and lengths in `bytes` that `span` gives, and says how many it has.
    #[inline(always)]
    pub fn fill(
        self,
        bytes: &[u8],
        span: impl Fn(usize) -> (usize, usize),
        numbers: &mut [u64],
    ) -> usize {
        let mut done = 0;
        for group in numbers.as_chunks_mut::<GROUP>().0 {
            let (mut words, mut lengths) = ([0; GROUP], [0; GROUP]);
            for at in 0..GROUP {
                let (start, length) = span(done + at);
                let first = start.wrapping_add(length).wrapping_sub(8);
                let Some(word) = bytes.get(first..).and_then(<[u8]>::first_chunk) else {
                    return done;
                };
                (words[at], lengths[at]) = (u64::from_le_bytes(*word), length as u64);
            }
            let (mut read, mut faults) = ([0; GROUP], 0);
            for at in 0..GROUP {
                let (number, fault) = self.read(words[at], lengths[at]);
                (read[at], faults) = (number, faults | fault);
            }
            if faults != 0 {
                break;
            }
            (*group, done) = (read, done + GROUP);
        }
        done
    }

    /// The number in the last `length` bytes of `word`, and anything but zero if they are no such number.
    #[inline(always)]
    fn read(self, word: u64, length: u64) -> (u64, u64) {
        let bits_before = |length: u64| 8_u64.wrapping_sub(length).wrapping_mul(8) & 63;
        let is_negative = word >> bits_before(length) & 0xff == u64::from(b'-');
        let sign = u64::from(is_negative).wrapping_neg();
        let unsigned_length = length.wrapping_add(sign);
        let shift = bits_before(unsigned_length);
        let from_first = (word ^ self.zeros) >> shift;
        let digits = from_first << shift;

        // These two are negative if it is too short or too long.
        let more_whole_digits = unsigned_length.wrapping_sub(self.least_length);
        let wrong_length = (more_whole_digits | 8_u64.wrapping_sub(length)) >> 63;
        let leading_zero = if from_first & 0xff == 0 {
            more_whole_digits
        } else {
            0
        };
        let above_nine = (digits.wrapping_add(each_byte(0x80 - 10)) | digits) & each_byte(0x80);
        let fault = wrong_length | leading_zero | above_nine | digits & self.point;

        let ones = digits & !self.before_point | (digits & self.before_point) << 8;
        let twos = ones.wrapping_mul(10).wrapping_add(ones >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
        let eight = (fours & 0xffff) * 10_000 + (fours >> 32);
        ((eight ^ sign).wrapping_sub(sign), fault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn read(reader: ShortNumbers, before: &str, text: &str) -> Option<i64> {
        let bytes = format!("{before}{text}").into_bytes();
        let mut numbers = [0; GROUP + 1];
        let done = reader.fill(&bytes, |_| (before.len(), text.len()), &mut numbers);
        (done == GROUP).then_some(numbers[GROUP - 1] as i64)
    }

    proptest! {
        #![proptest_config(crate::seeded(10_000))]
        #[test]
        fn exactly_the_plain_numbers_of_that_shape_are_read(
            text in "-?[0-9]{0,9}|-?[0-9]{0,5}\\.[0-9]{0,3}|-?[0-9]\\.[0-9]{5,7}|[-+0-9.,é/:]{0,6}",
            before in "[-0-9.,é\n]{8}",
        ) {
            for places in 0..=6 {
                let reader = ShortNumbers::with_places(places, b'.').unwrap_or(ShortNumbers::INTS);
                let is_written_so = |units: &i64| {
                    let digits = format!("{:01$}", units.abs(), usize::from(places) + 1);
                    let (whole, fraction) = digits.split_at(digits.len() - usize::from(places));
                    let point = if places > 0 { "." } else { "" };
                    text.strip_prefix('-').unwrap_or(&text) == format!("{whole}{point}{fraction}")
                };
                let units = text.replace('.', "").parse().ok();
                let expected = units.filter(|units| text.len() <= 8 && is_written_so(units));
                prop_assert_eq!(read(reader, &before, &text), expected);
            }
        }
    }
}
