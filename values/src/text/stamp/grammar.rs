//! The spellings of a date and of a time of day.

use super::cursor::{Cursor, Extent, value_of};
use super::{DateStyle, Stamp, full_year};
use crate::text::calendar::{self, DAY, SECOND};
use crate::text::zone::Zone;

/// What may stand between a date and its time of day. Each comes before those that it starts with.
const JOINTS: [&str; 20] = [
    "T", ", ", " - ", " at ", " @ ", "  ", " | ", " ", "][", "] [", "\t", "_", "-", "::", ":", "|",
    ",", ";", "/", "t",
];

/// Whether four digits are a year, where they could be another number.
fn is_year(number: u32) -> bool {
    (1900..3000).contains(&number)
}

impl Cursor<'_> {
    pub(super) fn stamp(self) -> Option<Stamp> {
        match self.peek() {
            b'0'..=b'9' => self
                .dated()
                .or_else(|| self.time_of_day())
                .or_else(|| self.epoch()),
            b'A'..=b'Z' | b'a'..=b'z' => self.dated(),
            _ => None,
        }
    }

    fn month_name(&mut self) -> Option<u32> {
        self.attempt(|cursor| calendar::month_named(cursor.run(u8::is_ascii_alphabetic)))
    }

    fn year(&mut self) -> Option<u32> {
        self.number(4..=4)
    }

    fn weekday(&mut self) -> Option<()> {
        const DAYS: [&str; 7] = [
            "Monday",
            "Tuesday",
            "Wednesday",
            "Thursday",
            "Friday",
            "Saturday",
            "Sunday",
        ];
        let name = self.run(u8::is_ascii_alphabetic);
        let is_day = name.len() >= 3
            && DAYS
                .iter()
                .map(|day| day.as_bytes())
                .any(|day| name.eq_ignore_ascii_case(day) || name.eq_ignore_ascii_case(&day[..3]));
        (is_day && (self.eat(", ") || self.eat(" "))).then_some(())
    }

    pub(super) fn weekday_and_date(&mut self) -> Option<(DateStyle, [u32; 3])> {
        self.attempt(Self::weekday);
        self.date()
    }

    fn dated(mut self) -> Option<Stamp> {
        let has_weekday = self.attempt(Self::weekday).is_some();
        let (style, numbers) = self.date()?;
        let stamp = self.after_date(style, numbers)?;
        // Otherwise a number that follows the time is rather that of a process.
        let may_have_year = has_weekday || stamp.zone != Zone::Local;
        Some(if may_have_year {
            self.with_last_year(stamp)
        } else {
            stamp
        })
    }

    pub(super) fn after_date(mut self, style: DateStyle, numbers: [u32; 3]) -> Option<Stamp> {
        let joint = JOINTS.into_iter().find(|joint| self.eat(joint))?;
        let clock = self.attempt(|cursor| cursor.clock(style)).or_else(|| {
            let may_be_compact = matches!(
                (style, joint),
                (DateStyle::Compact | DateStyle::CompactShortYear, _)
                    | (DateStyle::Plain, "T" | "_" | "-")
                    | (DateStyle::CompactWithoutYear, "/")
            );
            may_be_compact.then(|| self.compact_clock())?
        })?;
        Some(self.finish(style, numbers, clock))
    }

    /// `stamp` with the year that follows it, where `ctime` and `date` write that.
    pub(super) fn with_last_year(mut self, mut stamp: Stamp) -> Stamp {
        self.at = stamp.length;
        if stamp.style == DateStyle::NamedWithoutYear
            && self.eat(" ")
            && let Some(year) = self.year()
            && is_year(year)
        {
            stamp.style = DateStyle::Plain;
            stamp.numbers[0] = year;
            stamp.length = self.at;
        }
        stamp
    }

    fn date(&mut self) -> Option<(DateStyle, [u32; 3])> {
        if let Some(month) = self.month_name() {
            (self.eat(". ") || self.eat("  ") || self.one_of(b" -/.").is_some()).then_some(())?;
            let day = self.number(1..=2)?;
            return Some(self.named_date(month, day));
        }
        let digits = self.run(u8::is_ascii_digit);
        let first = value_of(digits.get(..8).unwrap_or(digits)) as u32;
        let [hundreds, last] = [first / 100 % 100, first % 100];
        match digits.len() {
            8 => is_year(first / 10_000)
                .then_some((DateStyle::Compact, [first / 10_000, hundreds, last])),
            6 => Some((
                DateStyle::CompactShortYear,
                [first / 10_000, hundreds, last],
            )),
            4 => match self.attempt(|cursor| cursor.date_after_year(first)) {
                Some(numbers) => Some((DateStyle::Plain, numbers)),
                None if is_year(first) => None,
                None => Some((DateStyle::CompactWithoutYear, [0, hundreds, last])),
            },
            1 | 2 => self.date_after_short_number(first),
            _ => None,
        }
    }

    fn date_after_year(&mut self, year: u32) -> Option<[u32; 3]> {
        let separator = self.one_of(if is_year(year) { b"-/. " } else { b"-/." })?;
        let month = match self.month_name() {
            None if separator != b' ' => self.number(1..=2)?,
            month => month?,
        };
        self.one_of(&[separator])?;
        if separator == b' ' {
            self.eat(" ");
        }
        Some([year, month, self.number(1..=2)?])
    }

    fn date_after_short_number(&mut self, first: u32) -> Option<(DateStyle, [u32; 3])> {
        let separator = self.one_of(b"-/. ");
        if let Some(month) = self.month_name() {
            return Some(self.named_date(month, first));
        }
        let separator = separator.filter(|separator| *separator != b' ')?;
        let second = self.number(1..=2)?;
        if self.one_of(&[separator]).is_none() {
            return Some((DateStyle::NumbersWithoutYear, [first, second, 0]));
        }
        match self.attempt(Self::year) {
            // Nobody puts the month first between points.
            Some(year) if separator == b'.' => Some((DateStyle::Plain, [year, second, first])),
            Some(year) => Some((DateStyle::YearLast, [first, second, year])),
            None => Some((DateStyle::ShortYear, [first, second, self.number(2..=2)?])),
        }
    }

    /// The date whose month and day have been read, with the year if that follows.
    fn named_date(&mut self, month: u32, day: u32) -> (DateStyle, [u32; 3]) {
        let year = self.attempt(|cursor| {
            let separator = if cursor.eat(", ") {
                None
            } else {
                cursor.one_of(b" -/.")
            };
            let is_short = |_: &u32| matches!(separator, Some(b'-' | b'/'));
            cursor.attempt(Self::year).or_else(|| {
                cursor
                    .number(2..=2)
                    .filter(is_short)
                    .filter(|_| cursor.peek() == b' ')
                    .map(full_year)
            })
        });
        (
            if year.is_some() {
                DateStyle::Plain
            } else {
                DateStyle::NamedWithoutYear
            },
            [year.unwrap_or(0), month, day],
        )
    }

    /// A time of day. Only after a plain date may it lack the seconds, or have other marks than colons.
    fn clock(&mut self, style: DateStyle) -> Option<i64> {
        let hour = self.number(1..=2)?;
        let separator = self.one_of(if style == DateStyle::Plain {
            b":.-"
        } else {
            b":"
        })?;
        let minute = self.number(1..=2)?;
        let second = match self.attempt(|cursor| {
            cursor
                .one_of(&[separator])
                .and_then(|_| cursor.number(1..=2))
        }) {
            Some(second) => second,
            None if separator == b':'
                && matches!(style, DateStyle::Plain | DateStyle::YearLast) =>
            {
                0
            }
            None => return None,
        };
        self.after_seconds(seconds_of_day(hour, minute, second)?)
    }

    fn compact_clock(&mut self) -> Option<i64> {
        let digits = self.number(6..=6)?;
        self.after_seconds(seconds_of_day(
            digits / 10_000,
            digits / 100 % 100,
            digits % 100,
        )?)
    }

    /// The time of day in microseconds, with the fraction and the `AM` or `PM` that follow its `seconds`.
    #[inline]
    pub(super) fn after_seconds(&mut self, seconds: i64) -> Option<i64> {
        if self.peek().is_ascii_digit() {
            return None;
        }
        let clock = seconds * SECOND + self.fraction();
        let half = self.attempt(|cursor| {
            cursor.one_of(b" ");
            let half = cursor.one_of(b"APap")?;
            cursor.one_of(b"Mm")?;
            let is_half =
                !cursor.peek().is_ascii_alphanumeric() && (3600..13 * 3600).contains(&seconds);
            is_half.then_some(half)
        });
        Some(match half {
            None => clock,
            Some(b'A' | b'a') => clock % (DAY / 2),
            Some(_) => clock % (DAY / 2) + DAY / 2,
        })
    }

    #[inline]
    pub(super) fn fraction(&mut self) -> i64 {
        let mark = self.peek();
        if !matches!(mark, b'.' | b',' | b':') {
            return 0;
        }
        let mut after = *self;
        after.at += 1;
        let digits = after.run(u8::is_ascii_digit);
        let micros = match (mark, digits.len(), self.extent) {
            (b':', 1..=3, _) => value_of(digits) * 1000,
            // A comma or a colon may also be what ends the stamp, with a number in the next field.
            (b'.', 1.., _)
            | (b',', 1.., Extent::Whole)
            | (b',', 3..=7 | 9, _)
            | (b':', 6 | 9, _) => {
                let length = digits.len().min(9);
                let nanos = value_of(&digits[..length]) * 10_i64.pow(9 - length as u32);
                after.nanos = nanos % 1000;
                nanos / 1000
            }
            _ => return 0,
        };
        *self = after;
        micros
    }

    fn time_of_day(mut self) -> Option<Stamp> {
        // One digit for the minute or the second is a ratio or a version.
        let is_padded = [1, 2]
            .into_iter()
            .any(|colon| self.ahead(colon) == b':' && self.ahead(colon + 3) == b':');
        let clock = if is_padded {
            self.clock(DateStyle::Missing)
        } else {
            self.kitchen_clock()
        }?;
        Some(self.finish(DateStyle::Missing, [0; 3], clock))
    }

    /// `3:04PM`, which Go calls the kitchen format.
    fn kitchen_clock(&mut self) -> Option<i64> {
        let (hour, _, minute) = (self.number(1..=2)?, self.one_of(b":")?, self.number(2..=2)?);
        matches!([self.peek(), self.ahead(1)], [b'A' | b'P', b'M']).then_some(())?;
        self.after_seconds(seconds_of_day(hour, minute, 0)?)
    }

    pub(super) fn clock_and_date(mut self) -> Option<Stamp> {
        let stamp = self.time_of_day()?;
        self.at = stamp.length;
        self.nanos = stamp.nanos;
        [", ", " - ", " "]
            .into_iter()
            .find(|joint| self.eat(joint))?;
        // A bare number after a time of day is rather that of a process.
        let has_year = |style| {
            matches!(
                style,
                DateStyle::Plain | DateStyle::YearLast | DateStyle::ShortYear
            )
        };
        let (style, numbers) = self
            .weekday_and_date()
            .filter(|(style, _)| has_year(*style))?;
        Some(match stamp.zone {
            Zone::Local => self.finish(style, numbers, stamp.clock),
            _ => Stamp {
                style,
                numbers,
                length: self.at,
                ..stamp
            },
        })
    }

    /// From 2001 to 2065, which keeps most other numbers out.
    fn epoch(mut self) -> Option<Stamp> {
        let digits = self.run(u8::is_ascii_digit);
        let micros = match (digits, digits.len()) {
            // As zap writes it: `1.772445607123e+09`.
            ([whole @ (b'1' | b'2')], _) if self.eat(".") => {
                let decimals = self.run(u8::is_ascii_digit);
                self.eat("e+09").then_some(())?;
                let decimals = decimals.iter().chain(&[b'0'; 15]).take(15);
                decimals.fold(i64::from(whole - b'0'), |sum, digit| {
                    sum * 10 + i64::from(digit - b'0')
                })
            }
            ([b'1' | b'2', ..], 10) if self.peek() == b'.' => {
                value_of(digits) * SECOND + self.fraction()
            }
            ([b'1' | b'2', ..], length @ (10 | 13 | 16)) => {
                value_of(digits) * 10_i64.pow(16 - length as u32)
            }
            ([b'1' | b'2', ..], 19) => {
                self.nanos = value_of(&digits[16..]);
                value_of(&digits[..16])
            }
            _ => return None,
        };
        let (year, month, day) = calendar::civil(micros / DAY);
        let (style, numbers, zone) = (DateStyle::Epoch, [year as u32, month, day], Zone::Offset(0));
        (!self.peek().is_ascii_alphabetic()).then_some(Stamp {
            style,
            numbers,
            clock: micros % DAY,
            nanos: self.nanos,
            zone,
            length: self.at,
        })
    }

    #[inline(always)]
    pub(super) fn finish(mut self, style: DateStyle, numbers: [u32; 3], clock: i64) -> Stamp {
        let zone = self.zone();
        Stamp {
            style,
            numbers,
            clock,
            nanos: self.nanos,
            zone,
            length: self.at,
        }
    }
}

fn seconds_of_day(hour: u32, minute: u32, second: u32) -> Option<i64> {
    (hour < 24 && minute < 60 && second <= 60)
        .then(|| i64::from(hour * 3600 + minute * 60 + second))
}
