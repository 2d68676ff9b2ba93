//! The one spelling in which each value is output, as text and as JSON.

use super::calendar::{self, DAY, SECOND};
use crate::decimal::POWERS_OF_TEN;
use crate::{Decimal, Value, View, simd};

/// Appends `value` as output shows it: null as nothing, text as it is, a list as JSON.
#[inline(always)]
pub fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    match value.view() {
        View::Null => {}
        View::Bool(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        View::Int(number @ 0..100_000_000) => write_digits(number as u32, out),
        View::Int(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        View::Float(number) => write_float(number, out),
        View::Decimal(number) => write_decimal(number, out),
        View::Date(days) => write_date(days, out),
        View::Time(_) | View::NanoTime(_) => {
            write_date(value.micros().div_euclid(DAY), out);
            write_clock(value, out);
        }
        View::Duration(micros) => write_duration(micros, SECOND, out),
        View::NanoDuration(nanos) => write_duration(nanos, 1000 * SECOND, out),
        View::Text(text) => out.extend_from_slice(text.as_bytes()),
        View::Json(_) | View::List(_) => write_json(value, out),
    }
}

/// What [`write_value`] appends.
pub fn to_string(value: Value<'_>) -> String {
    let mut bytes = Vec::new();
    write_value(value, &mut bytes);
    String::from_utf8(bytes).expect("values are spelled in UTF-8")
}

/// The eight digits of a number below 10^8, the first in the low byte, each as its value.
#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    static FOUR_DIGITS: [u32; 10_000] = {
        let mut all = [0; 10_000];
        let mut n = 0;
        while n < 10_000 {
            all[n as usize] =
                (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
            n += 1;
        }
        all
    };
    let [high, low] = [number / 10_000, number % 10_000].map(|half| FOUR_DIGITS[half as usize]);
    u64::from(high) | u64::from(low) << 32
}

/// Appends the first `count` of `digits`. A copy of fixed size is cheaper than one of varying size.
#[inline(always)]
fn append_digits(digits: u64, count: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(&(digits | u64::from_le_bytes(*b"00000000")).to_le_bytes());
    out.truncate(out.len() - (8 - count) as usize);
}

/// A number below 10^8.
#[inline(always)]
fn write_digits(number: u32, out: &mut Vec<u8>) {
    let digits = eight_digits(number);
    let zeroes = (digits | 1 << 56).trailing_zeros() / 8;
    append_digits(digits >> (8 * zeroes), 8 - zeroes, out);
}

/// The shortest digits that read as `number`. Most floats in data have a few decimals, and need no search for them: no
/// two decimals of up to 15 digits are the same float.
#[inline(always)]
fn write_float(number: f64, out: &mut Vec<u8>) {
    let size = number.abs();
    let millionths = (size * 1e6 + 0.5) as i64;
    if !(1e-4..1e8).contains(&size) || millionths as f64 / 1e6 != size {
        return out.extend_from_slice(ryu::Buffer::new().format(number).as_bytes());
    }
    write_millionths(number < 0.0, millionths, out);
}

#[inline(always)]
fn write_decimal(number: Decimal, out: &mut Vec<u8>) {
    let size = number.units.abs();
    match usize::from(number.places) {
        places @ 1..=6 if size < POWERS_OF_TEN[places + 8] => {
            let millionths = size as i64 * POWERS_OF_TEN[6 - places] as i64;
            write_millionths(number.units < 0, millionths, out);
        }
        _ => number.write(out),
    }
}

/// A number below 10^8, with at least one digit after its point.
#[inline(always)]
fn write_millionths(is_negative: bool, millionths: i64, out: &mut Vec<u8>) {
    if is_negative {
        out.push(b'-');
    }
    write_digits((millionths / 1_000_000) as u32, out);
    out.push(b'.');
    let decimals = eight_digits((millionths % 1_000_000) as u32) >> 16;
    append_digits(decimals, 8 - (decimals | 1).leading_zeros() / 8, out);
}

/// Two digits, the first in the low byte. They are put together in registers, since bytes that are
/// stored one by one stall the wide load that copies them.
#[inline(always)]
fn pair(number: u32) -> u64 {
    u64::from((number / 10) | (number % 10) << 8)
}

#[inline(always)]
fn write_date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = calendar::civil(days);
    if !(0..=9999).contains(&year) {
        return out.extend_from_slice(format!("{year:+07}-{month:02}-{day:02}").as_bytes());
    }
    let digits = pair(year as u32 / 100) | pair(year as u32 % 100) << 16 | pair(month) << 40;
    out.extend_from_slice(&(digits | u64::from_le_bytes(*b"0000-00-")).to_le_bytes());
    out.extend_from_slice(&(pair(day) as u16 | u16::from_le_bytes(*b"00")).to_le_bytes());
}

/// How many dates [`Times`] remembers.
const KNOWN_DAYS: usize = 128;

/// Writes times, of which many share their date.
pub struct Times {
    /// At the place of its remainder: a day, and its date.
    days: [Option<(i64, [u8; 10])>; KNOWN_DAYS],
}

impl Default for Times {
    fn default() -> Self {
        Self {
            days: [None; KNOWN_DAYS],
        }
    }
}

impl Times {
    /// Appends what [`write_value`] does for this time.
    #[inline(always)]
    pub fn write(&mut self, time: Value<'_>, out: &mut Vec<u8>) {
        let days = time.micros().div_euclid(DAY);
        match &mut self.days[days as usize % KNOWN_DAYS] {
            Some((known, date)) if *known == days => out.extend_from_slice(date),
            other => {
                let start = out.len();
                write_date(days, out);
                *other = out[start..].try_into().ok().map(|date| (days, date));
            }
        }
        write_clock(time, out);
    }
}

#[inline(always)]
fn write_clock(time: Value<'_>, out: &mut Vec<u8>) {
    let clock = time.micros().rem_euclid(DAY) as u64;
    let seconds = (clock / SECOND as u64) as u32;
    let digits = pair(seconds / 3600) | pair(seconds / 60 % 60) << 24 | pair(seconds % 60) << 48;
    out.push(b'T');
    out.extend_from_slice(&(digits | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
    write_fraction(
        (clock % SECOND as u64) as u32 * 1000 + time.extra_nanos() as u32,
        out,
    );
    out.push(b'Z');
}

/// The seconds in `count` units, of which so many make a `second`.
#[inline(always)]
fn write_duration(count: i64, second: i64, out: &mut Vec<u8>) {
    if count < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(
        itoa::Buffer::new()
            .format((count / second).unsigned_abs())
            .as_bytes(),
    );
    write_fraction(
        ((count % second).abs() * (1000 * SECOND / second)) as u32,
        out,
    );
}

/// A fraction of a second with no trailing zeroes, if there is one.
#[inline]
fn write_fraction(nanos: u32, out: &mut Vec<u8>) {
    if nanos == 0 {
        return;
    }
    out.push(b'.');
    let digits = eight_digits(nanos / 10);
    match (nanos % 10) as u8 {
        0 => append_digits(digits, 8 - digits.leading_zeros() / 8, out),
        last => {
            append_digits(digits, 8, out);
            out.push(b'0' + last);
        }
    }
}

/// Appends `value` as JSON on one line. Dates, times and infinities are strings, and a duration is its seconds.
#[inline]
pub fn write_json(value: Value<'_>, out: &mut Vec<u8>) {
    match value.view() {
        View::Null => out.extend_from_slice(b"null"),
        View::Text(text) => write_string(text, out),
        View::Json(raw) => write_compact(raw.as_bytes(), out),
        View::List(items) => write_list(items, out),
        View::Float(f64::INFINITY) => out.extend_from_slice(b"\"Infinity\""),
        View::Float(f64::NEG_INFINITY) => out.extend_from_slice(b"\"-Infinity\""),
        View::Date(_) | View::Time(_) | View::NanoTime(_) => {
            out.push(b'"');
            write_value(value, out);
            out.push(b'"');
        }
        View::Bool(_)
        | View::Int(_)
        | View::Float(_)
        | View::Decimal(_)
        | View::Duration(_)
        | View::NanoDuration(_) => write_value(value, out),
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    let (bytes, mut start) = (text.as_bytes(), 0);
    out.push(b'"');
    loop {
        let end = simd::find_json_special(bytes, start);
        out.extend_from_slice(&bytes[start..end]);
        match bytes.get(end) {
            None => return out.push(b'"'),
            Some(b'\n') => out.extend_from_slice(b"\\n"),
            Some(b'\r') => out.extend_from_slice(b"\\r"),
            Some(b'\t') => out.extend_from_slice(b"\\t"),
            Some(&byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
            Some(control) => out.extend_from_slice(format!("\\u{control:04x}").as_bytes()),
        }
        start = end + 1;
    }
}

fn write_list(items: &[Value<'_>], out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_json(*item, out);
    }
    out.push(b']');
}

/// Drops the white space between tokens, where a line break would end a record of JSON Lines.
fn write_compact(raw: &[u8], out: &mut Vec<u8>) {
    if !raw
        .iter()
        .fold(false, |found, byte| found | (*byte <= b' '))
    {
        return out.extend_from_slice(raw);
    }
    let (mut is_in_string, mut is_escaped) = (false, false);
    out.extend(raw.iter().filter(|&&byte| {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_in_string || !byte.is_ascii_whitespace()
    }));
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(5000))]

        #[test]
        fn numbers_are_spelled_as_their_libraries_do(int: i64, shift in 10..64, decimals in 0..9) {
            let (int, float) = (int >> shift, (int >> shift) as f64 / 10_f64.powi(decimals));
            prop_assert_eq!(to_string(Value::int(int)), int.to_string());
            let decimal = Value::from_word(crate::Kind::decimal(decimals as u8), int as u64);
            prop_assert_eq!(to_string(decimal), decimal.as_decimal().to_string());
            prop_assert_eq!(to_string(Value::float(float)), ryu::Buffer::new().format(float).to_owned());
        }
    }
}
