//! A strftime format that has only numbers of fixed width, such as `%d.%m.%Y %H:%M`.
//!
//! Each of its digits has a fixed place, so a time is written and read with no look at the format. jiff is the plain twin.

use mrql_values::Arena;
use mrql_values::text::calendar::{self, DAY, SECOND};
use mrql_values::text::moment::{Moment, Zone, two_digits};

/// The pairs of digits that a time has.
#[derive(Clone, Copy, PartialEq)]
enum Pair {
    Century,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

use Pair::{Century, Day, Hour, Minute, Month, Second, Year};

const ALL: [Pair; 7] = [Century, Year, Month, Day, Hour, Minute, Second];

pub struct DigitFormat {
    /// The text with zeroes for digits, and where each pair of those starts.
    template: String,
    pairs: Vec<(Pair, usize)>,
    /// The places of all other bytes.
    literals: Vec<usize>,
    /// Whether it has a date, and perhaps a time of day, with no part twice or missing in between.
    is_readable: bool,
}

impl DigitFormat {
    /// `None` if `format` is not of this kind.
    pub fn new(format: &str) -> Option<Self> {
        let (mut template, mut pairs, mut literals) = (String::new(), Vec::new(), Vec::new());
        let format = format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S");
        let mut characters = format.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                literals.extend(template.len()..template.len() + character.len_utf8());
                template.push(character);
                continue;
            }
            let own: &[Pair] = match characters.next()? {
                'Y' => &[Century, Year],
                'm' => &[Month],
                'd' => &[Day],
                'H' => &[Hour],
                'M' => &[Minute],
                'S' => &[Second],
                _ => return None,
            };
            for pair in own {
                pairs.push((*pair, template.len()));
                template.push_str("00");
            }
        }
        let has = |wanted: &Pair| pairs.iter().any(|(pair, _)| pair == wanted);
        let is_readable = ALL
            .get(..pairs.len().max(4))
            .is_some_and(|first| first.iter().all(has));
        Some(Self {
            template,
            pairs,
            literals,
            is_readable,
        })
    }

    /// The text of the microseconds `local`, if its year has four digits.
    #[inline]
    pub fn write<'a>(&self, local: i64, arena: &'a Arena) -> Option<&'a str> {
        let (year, month, day) = calendar::civil(local.div_euclid(DAY));
        let year = (1000..=9999).contains(&year).then_some(year as u32)?;
        let second = (local.rem_euclid(DAY) / SECOND) as u32;
        let numbers = [
            year / 100,
            year % 100,
            month,
            day,
            second / 3600,
            second / 60 % 60,
            second % 60,
        ];
        let bytes = arena.alloc_slice_copy(self.template.as_bytes());
        for (pair, at) in &self.pairs {
            let number = numbers[*pair as usize] as u8;
            bytes[*at..*at + 2].copy_from_slice(&[b'0' + number / 10, b'0' + number % 10]);
        }
        // SAFETY: only digits of the template have been replaced, with other digits.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    }

    /// The date or time in `text`, if that is written just as [`write`](Self::write) would.
    #[inline]
    pub fn read(&self, text: &str) -> Option<Moment> {
        let (bytes, template) = (text.as_bytes(), self.template.as_bytes());
        let is_alike = self.is_readable
            && bytes.len() == template.len()
            && self.literals.iter().all(|at| bytes[*at] == template[*at]);
        if !is_alike {
            return None;
        }
        let mut numbers = [0; ALL.len()];
        for (pair, at) in &self.pairs {
            numbers[*pair as usize] = two_digits(bytes[*at], bytes[*at + 1])?;
        }
        let [
            century @ 10..100,
            year,
            month,
            day,
            hour @ ..24,
            minute @ ..60,
            second @ ..60,
        ] = numbers
        else {
            return None;
        };
        let clock = i64::from(hour * 3600 + minute * 60 + second) * SECOND;
        Some(Moment {
            days: calendar::days_in_short_year(century * 100 + year, month, day)?,
            clock: (self.pairs.len() > Hour as usize).then_some(clock),
            nanos: 0,
            zone: Zone::Local,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mrql_values::text::strftime::Fields;
    use mrql_values::text::zone::date_time;

    #[test]
    fn times_are_written_and_read_as_jiff_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let arena = Arena::new();
        let formats = [
            "%F",
            "%FT%T",
            "%d.%m.%Y %H:%M",
            "%Y%m%d%H",
            "%m/%d/%Y é %H.%M.%S",
        ];
        for format in formats {
            let digits = DigitFormat::new(format).unwrap();
            for _ in 0..500 {
                let local = random.i64(-300_000 * DAY..2_900_000 * DAY);
                let text = digits.write(local, &arena).unwrap();
                assert_eq!(text, date_time(local).unwrap().strftime(format).to_string());
                let plain = |text: &str| Fields::parse(format, text)?.moment();
                assert_eq!(digits.read(text), Some(plain(text).unwrap()), "{text}");

                let mut damaged = text.as_bytes().to_vec();
                damaged[random.usize(..text.len())] = random.choice(*b"0369 :x").unwrap();
                let damaged = String::from_utf8_lossy(&damaged);
                assert!(
                    digits
                        .read(&damaged)
                        .is_none_or(|it| Some(it) == plain(&damaged)),
                    "{damaged}"
                );
            }
        }
        assert!(DigitFormat::new("%H:%M").unwrap().read("10:30").is_none());
        assert!(DigitFormat::new("%%F").is_none());
    }
}
