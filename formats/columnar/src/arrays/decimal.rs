//! Stored decimals: the type that they are read as, and their values in that or any other type.

use super::ValueContext;
use arrow_buffer::i256;
use mrql_values::decimal::MOST_DIGITS;
use mrql_values::{Decimal, DecimalType, Kind, Type, Value, text};

/// A stored type of more than [`MOST_DIGITS`] digits gives up places for whole digits, but keeps at least so many.
const KEPT_PLACES: i64 = 18;

/// The type for decimals of `precision` digits whose unit is ten to the power of minus `scale`.
pub(super) fn ty(precision: i32, scale: i32) -> DecimalType {
    let most = i64::from(MOST_DIGITS);
    let whole = (i64::from(precision) - i64::from(scale)).max(0);
    let places = i64::from(scale).clamp(0, (most - whole).max(KEPT_PLACES));
    DecimalType::stored((whole + places).clamp(1, most) as u8, places as u8)
}

/// The number that `bytes` hold in two's complement, with the most significant first.
#[inline]
pub(crate) fn big_endian(bytes: &[u8]) -> Option<i256> {
    let sign = (*bytes.first()? as i8 >> 7) as u8;
    let mut padded = [sign; 32];
    let (excess, kept) = bytes.split_at(bytes.len().saturating_sub(padded.len()));
    padded[32 - kept.len()..].copy_from_slice(kept);
    let fits = excess.iter().all(|byte| *byte == sign) && (padded[0] ^ sign) >> 7 == 0;
    fits.then(|| i256::from_be_bytes(padded))
}

/// `units / 10^scale` as the wanted type, if that holds it. Only a float is rounded.
pub(super) fn value<'a>(
    units: i256,
    scale: i32,
    context: ValueContext<'a, '_>,
) -> Option<Value<'a>> {
    let short = units.to_i128().zip(u8::try_from(scale).ok());
    if let Some(number) = short.and_then(|(units, places)| Decimal::checked(units, places)) {
        return converted(number, context);
    }
    let spelled = spell(units, scale)?;
    match context.wanted {
        Type::Float => text::parse_float(&spelled).map(Value::float),
        Type::Int | Type::Decimal(_) => converted(Decimal::parse(&spelled)?, context),
        Type::Text => Some(Value::text(context.arena.alloc_str(&spelled))),
        _ => Some(Value::json(context.arena.alloc_str(&spelled))),
    }
}

/// `number` as the wanted type, if that holds it.
pub(super) fn converted<'a>(number: Decimal, context: ValueContext<'a, '_>) -> Option<Value<'a>> {
    let arena = context.arena;
    match context.wanted {
        Type::Float if number.places == 0 => Some(Value::float(text::number::widen(number.units))),
        Type::Float => Some(Value::float(number.to_float())),
        Type::Text => Some(Value::text(arena.alloc_str(&number.to_string()))),
        Type::Int | Type::Decimal(_) => number.value(context.wanted.kind(), arena),
        _ => number.value(Kind::wide_decimal(number.places), arena),
    }
}

/// Every digit of a number of any length, but for zeroes at the end of its fraction. `None` if the scale is absurd.
fn spell(units: i256, scale: i32) -> Option<String> {
    let shift = usize::from(u8::try_from(scale.unsigned_abs()).ok()?);
    let signed = units.to_string();
    let (sign, digits) = signed.split_at(usize::from(units.is_negative()));
    if scale <= 0 {
        let zeroes = if units == i256::ZERO { 0 } else { shift };
        return Some(signed + &"0".repeat(zeroes));
    }
    let padded = format!("{digits:0>width$}", width = shift + 1);
    let (whole, fraction) = padded.split_at(padded.len() - shift);
    Some(match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    })
}
