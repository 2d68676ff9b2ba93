//! Reads a float of 32 bits through its shortest decimal form, so that 0.1 is 0.1 and not 0.10000000149011612.
//!
//! Printing and parsing each value would be slow. But of the two powers of ten around the gap between neighbouring
//! floats, the greater has at most one multiple that reads as a given float, and the lesser almost always has one. So
//! the shortest form is the float rounded to one of those two. Powers of ten up to 10²² are exact, and so one division
//! or multiplication gives the double that is nearest to that form.
//!
//! The order of values is kept, so a least and a greatest value are still bounds.

use mrql_values::decimal::FLOAT_POWERS_OF_TEN;

/// The double that is written with the digits of `number`.
#[inline]
pub(crate) fn widen(number: f32) -> f64 {
    by_rounding(number.abs())
        .map_or_else(|| by_printing(number), |size| size.copysign(number.into()))
}

/// `None` for the rare `size` that is very large or very small.
#[inline]
fn by_rounding(size: f32) -> Option<f64> {
    /// log₁₀ 2, times 2¹⁸.
    const LOG_OF_TWO: i32 = 78_913;
    if size == 0.0 {
        return Some(0.0);
    }
    // The gap to the next float is 2 to the power of minus this.
    let binary_places = 150 - (size.to_bits() >> 23) as i32;
    if !(-29..=60).contains(&binary_places) {
        return None;
    }
    let places = (binary_places * LOG_OF_TWO) >> 18;
    let short = round(size.into(), places);
    let long = round(size.into(), places + 1);
    let shortest = if short as f32 == size { short } else { long };
    (shortest as f32 == size).then_some(shortest)
}

#[inline]
fn round(size: f64, places: i32) -> f64 {
    /// Adding it leaves no bit for a fraction. `round_ties_even` is a call on some processors.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    let power = FLOAT_POWERS_OF_TEN[places.unsigned_abs() as usize];
    if places >= 0 {
        (size * power + WHOLE - WHOLE) / power
    } else {
        (size / power + WHOLE - WHOLE) * power
    }
}

/// The plain twin.
#[cold]
fn by_printing(number: f32) -> f64 {
    let mut buffer = ryu::Buffer::new();
    let digits = buffer.format(number);
    digits.parse().expect("it is a float's own spelling")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_keeps_its_digits() {
        for digits in [
            "0.1",
            "-19.99",
            "16777218",
            "1e12",
            "3.4028235e38",
            "1e-45",
            "-0",
            "inf",
        ] {
            let expected: f64 = digits.parse().unwrap();
            assert_eq!(widen(digits.parse().unwrap()).to_bits(), expected.to_bits());
        }
        assert!(widen(f32::NAN).is_nan());
    }

    #[test]
    fn rounding_gives_what_printing_gives() {
        let powers_of_two = (0..255).map(|exponent| exponent << 23);
        for bits in (0..f32::INFINITY.to_bits())
            .step_by(9973)
            .chain(powers_of_two)
        {
            let number = f32::from_bits(bits);
            assert_eq!(widen(number), by_printing(number), "{number:e}");
        }
    }
}
