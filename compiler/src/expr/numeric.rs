//! What the interpreter and compiled code both call: Python's floored division for floats, and decimals as floats.

use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::{Decimal, Kind};

/// The float that is nearest to a narrow decimal.
pub extern "C" fn decimal_to_float(units: i64, places: i64) -> f64 {
    Decimal::new(units.into(), places as u8).to_float()
}

/// How many units of the kind `to` make one of `from`.
pub fn rescaling_factor(from: Kind, to: Kind) -> i64 {
    POWERS_OF_TEN[usize::from(to.scale() - from.scale())] as i64
}

/// The remainder with the sign of the divisor; NaN if that is zero.
pub extern "C" fn float_modulo(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    if remainder != 0.0 && (remainder < 0.0) != (right < 0.0) {
        remainder + right
    } else {
        remainder
    }
}

/// The quotient that goes with [`float_modulo`]: `1 // 0.1` is 9, since `0.1` is a little over a tenth.
pub extern "C" fn float_floor_divide(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    let truncated = ((left - remainder) / right).round();
    if remainder != 0.0 && (remainder < 0.0) != (right < 0.0) {
        truncated - 1.0
    } else {
        truncated
    }
}
