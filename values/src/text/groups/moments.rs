//! Dates and times that differ from an example only in their digits.

use super::{GroupReader, above_nine, eight_digits, pairs};
use crate::text::calendar::{self, DAY, SECOND};
use crate::text::moment::order_with_mark;
use crate::text::stamp::DateOrder;

/// Where the first words of a field start: two for its date, then its clock, then its fraction. The last ends with it.
const STARTS: [usize; 4] = [0, 3, 11, 19];
const DATE_LENGTH: usize = 10;
const FRACTION_START: usize = 20;
/// The words of a longer field would leave a gap.
const MOST_LENGTH: usize = 35;

/// The words that a date is loaded as.
pub const DATE_WORDS: usize = 2;
/// The same for a time.
pub const TIME_WORDS: usize = 5;

/// Reads days from dates, or microseconds from times.
#[derive(Clone, Copy)]
pub struct AlikeMoments<const WORDS: usize> {
    length: usize,
    /// Which [pairs of digits](date_pairs) are the century, the year, the month and the day. A branch on the order of a
    /// date would keep the compiler from using vectors.
    places: [u32; 4],
    /// The words of the example, with each digit of its date, clock and fraction made a `0`.
    zeros: [u64; WORDS],
    /// The bytes of those digits, and all bytes that belong to the field.
    digits: [u64; WORDS],
    inside: [u64; WORDS],
    /// What its zone adds.
    offset: u64,
}

impl<const WORDS: usize> AlikeMoments<WORDS> {
    /// The reader of fields like `example`, which means `value`, and whose offset from UTC does not depend on its date.
    ///
    /// It starts with a date of ten characters, in `order` unless its year comes first. A time goes on with one more
    /// character, a clock with seconds, perhaps a fraction, and any text for its zone.
    pub fn new(example: &[u8], order: Option<DateOrder>, value: u64) -> Option<Self> {
        let length = example.len();
        let (order, date) = match *example.get(2)? {
            b'0'..=b'9' => (DateOrder::YearFirst, "0000-00-00"),
            mark => (order_with_mark(mark, order)?, "00-00-0000"),
        };
        let shape = match example.get(FRACTION_START - 1..) {
            _ if WORDS == DATE_WORDS => (length == DATE_LENGTH).then(|| date.to_owned())?,
            Some([b'.' | b',', rest @ ..]) => {
                let places = rest.iter().take_while(|it| it.is_ascii_digit()).count();
                format!("{date} 00:00:00.{}", "000000".get(..places)?)
            }
            Some(_) => format!("{date} 00:00:00"),
            None => return None,
        };
        let [mut zeros, mut digits, mut inside] = [[0; MOST_LENGTH]; 3];
        zeros.get_mut(..length)?.copy_from_slice(example);
        inside[..length].fill(0xff);
        let written = zeros;
        for (at, _) in shape.match_indices('0') {
            (zeros[at], digits[at]) = (b'0', 0xff);
        }
        let words = |bytes: [u8; MOST_LENGTH]| load(&bytes, length);
        let reader = Self {
            length,
            places: match order {
                DateOrder::YearFirst => [0, 2, 5, 7],
                DateOrder::DayFirst => [6, 7, 3, 0],
                DateOrder::MonthFirst => [6, 7, 0, 3],
            },
            zeros: words(zeros)?,
            digits: words(digits)?,
            inside: words(inside)?,
            offset: 0,
        };
        let (local, fault) = reader.read(words(written)?, length as u64);
        let offset = value.wrapping_sub(local);
        (fault == 0).then_some(Self { offset, ..reader })
    }
}

#[inline(always)]
fn load<const WORDS: usize>(bytes: &[u8], length: usize) -> Option<[u64; WORDS]> {
    let (bytes, mut words) = (bytes.first_chunk::<MOST_LENGTH>()?, [0; WORDS]);
    for (number, word) in words.iter_mut().enumerate() {
        let start = STARTS
            .get(number)
            .copied()
            .unwrap_or(length.wrapping_sub(8));
        *word = u64::from_le_bytes(*bytes.get(start..)?.first_chunk()?);
    }
    Some(words)
}

/// In each byte, the number of the two digits at that place of a date. The last byte has its last two digits.
#[inline(always)]
fn date_pairs(head: u64, tail: u64) -> u64 {
    pairs(head) & u64::MAX >> 8 | pairs(tail) >> 40 << 56
}

impl<const WORDS: usize> GroupReader<WORDS> for AlikeMoments<WORDS> {
    #[inline(always)]
    fn load(self, bytes: &[u8], start: usize, _: usize) -> Option<[u64; WORDS]> {
        load(bytes.get(start..)?, self.length)
    }

    #[inline(always)]
    fn read(self, words: [u64; WORDS], length: u64) -> (u64, u64) {
        let (mut digits, mut fault) = ([0; TIME_WORDS], length ^ self.length as u64);
        for at in 0..WORDS {
            let difference = (words[at] ^ self.zeros[at]) & self.inside[at];
            digits[at] = difference & self.digits[at];
            fault |= difference ^ digits[at] | above_nine(digits[at]);
        }
        let [head, tail, clock, fraction, _] = digits;
        let byte = |word: u64, at: u32| word.wrapping_shr(8 * at) as u32 & 0xff;
        let date = date_pairs(head, tail);
        let part = |number: usize| byte(date, self.places[number]);
        let [century, year, month, day] = [part(0), part(1), part(2), part(3)];
        let (days, is_date) = calendar::days_and_validity(century * 100 + year, month, day);
        fault |= u64::from(!is_date);
        if WORDS == DATE_WORDS {
            return (i64::from(days) as u64, fault);
        }
        let clock = pairs(clock);
        let [hour, minute, second] = [byte(clock, 0), byte(clock, 3), byte(clock, 6)];
        fault |= u64::from((hour > 23) | (minute > 59) | (second > 59));
        let seconds = i64::from(hour * 3600 + minute * 60 + second);
        // The six places of microseconds become the last of eight digits.
        let micros = eight_digits(fraction << 8);
        let local = (i64::from(days) * DAY + seconds * SECOND) as u64;
        (local.wrapping_add(micros).wrapping_add(self.offset), fault)
    }
}

#[cfg(test)]
mod tests {
    use super::super::read_one;
    use super::*;
    use crate::text::moment::Moment;
    use jiff::tz::TimeZone;
    use proptest::prelude::*;

    const AROUND: &str = "0123456789012345678901234567890123456789";
    const EXAMPLES: [(&str, DateOrder); 10] = [
        ("2024-02-28", DateOrder::MonthFirst),
        ("28.02.2024", DateOrder::DayFirst),
        ("28/12/2000", DateOrder::DayFirst),
        ("02/28/1900", DateOrder::MonthFirst),
        ("2024-02-28 23:59:59", DateOrder::DayFirst),
        ("02/28/2024 10:00:00", DateOrder::MonthFirst),
        ("1969-12-31T20:30:40Z", DateOrder::DayFirst),
        ("2024-10-30T01:02:03.5Z", DateOrder::DayFirst),
        ("2024-10-30T01:02:03.456-03:30", DateOrder::DayFirst),
        ("2024-10-30T01:02:03.456789+02:00", DateOrder::DayFirst),
    ];

    fn parse(text: &str, order: DateOrder) -> Option<i64> {
        let moment = Moment::parse(text, order)?;
        moment
            .clock
            .map_or(Some(moment.days), |_| moment.instant(&TimeZone::UTC))
    }

    fn read(example: &str, order: DateOrder, text: &str) -> Option<i64> {
        let (bytes, value) = (example.as_bytes(), parse(example, order).unwrap() as u64);
        match example.len() {
            DATE_LENGTH => read_one(
                AlikeMoments::<DATE_WORDS>::new(bytes, Some(order), value).unwrap(),
                text,
                AROUND,
            ),
            _ => read_one(
                AlikeMoments::<TIME_WORDS>::new(bytes, Some(order), value).unwrap(),
                text,
                AROUND,
            ),
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(3_000))]
        #[test]
        fn what_is_read_is_what_the_parser_reads(
            changes in prop::collection::vec((0..36_usize, "[0-9]|[0-3]|[-/.:, TZé]|[0-9]{0,2}"), 0..4),
        ) {
            for (example, order) in EXAMPLES {
                let mut text = Vec::from_iter(example.chars().map(String::from));
                for (at, other) in &changes {
                    text[at % example.len()] = other.clone();
                }
                let text = text.concat();
                let read = read(example, order, &text);
                prop_assert!(read.is_none() && text != example || read == parse(&text, order), "{}", text);
            }
        }
    }

    #[test]
    fn other_digits_are_read() {
        let (text, order) = ("1999-01-31T23:59:58.001-03:30", DateOrder::DayFirst);
        assert_eq!(read(EXAMPLES[8].0, order, text), Some(917_839_798_001_000));
        assert_eq!(read("28.02.2024", order, "29.02.2000"), Some(11_016));
    }
}
