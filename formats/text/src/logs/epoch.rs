//! Times that are written as seconds since 1970.

use mrql_values::Value;
use mrql_values::text::calendar::SECOND;
use mrql_values::text::number::quick_digits;
use mrql_values::text::parse_float;

/// The seconds up to the year 9999.
const MOST_SECONDS: f64 = 253_402_300_799.0;

/// The time of such as `1772445601` or `1772445601.12`, to the microsecond.
#[inline]
pub(super) fn time(text: &str) -> Option<Value<'static>> {
    let micros = quick_micros(text.as_bytes()).or_else(|| plain_micros(text))?;
    Some(Value::time(micros))
}

/// Reads ten digits, which last from 2001 to 2286, with up to six places.
#[inline(always)]
fn quick_micros(text: &[u8]) -> Option<i64> {
    let (whole, fraction) = text.split_first_chunk::<10>()?;
    let seconds = quick_digits(whole, 0, 2)? * 100_000_000 + quick_digits(whole, 2, 10)?;
    let places = match fraction {
        [] => return Some(seconds * SECOND),
        [b'.', places @ ..] if (1..=6).contains(&places.len()) => places,
        _ => return None,
    };
    let mut micros = 0;
    for place in 0..6 {
        let digit = places
            .get(place)
            .map_or(0, |digit| digit.wrapping_sub(b'0'));
        if digit > 9 {
            return None;
        }
        micros = 10 * micros + i64::from(digit);
    }
    Some(seconds * SECOND + micros)
}

#[cold]
fn plain_micros(text: &str) -> Option<i64> {
    let seconds = parse_float(text).filter(|seconds| seconds.abs() <= MOST_SECONDS)?;
    let micros = (seconds.fract() * SECOND as f64).round();
    Some(seconds as i64 * SECOND + micros as i64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_quick_reading_is_the_plain_one(text in r"[1-3][0-9]{9}(\.[0-9]{1,6})?") {
            prop_assert_eq!(quick_micros(text.as_bytes()), plain_micros(&text));
        }
    }
}
