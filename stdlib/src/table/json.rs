//! The hidden functions that let a `json` value stand for the number, text or boolean that it holds.
//!
//! What it holds shows only row by row. So it is checked in each row before it is converted, and it is compared through
//! a text whose bytes are ordered as the values are.

use super::convert::shown;
use crate::{Fault, Function, Kernel, Shortfall};
use mrql_values::Type::{self, Json, Text};
use mrql_values::decimal::{MOST_DIGITS, POWERS_OF_TEN};
use mrql_values::text::{number, width};
use mrql_values::{Arena, Decimal, Value, View, json};
use std::cmp::Ordering;

/// The name of the check that a `json` value holds what its use needs.
pub const HOLDING: &str = "holding";

/// The name of the conversion to the number that a `json` value holds.
pub const JSON_NUMBER: &str = "json_number";

/// The name of the conversion to the boolean that a `json` value holds.
pub const JSON_BOOL: &str = "json_bool";

/// The functions that the checker puts around a `json` value for its use. Plans and messages show the value alone.
pub const JSON_CONVERSIONS: [&str; 8] = [
    HOLDING,
    JSON_NUMBER,
    JSON_BOOL,
    "float_key",
    "number_key",
    "order_key",
    "equality_key",
    "canonical",
];

/// Gives the reason why a JSON value does not suit a use, if it does not.
type Objection = fn(&str) -> Option<&'static str>;

pub fn functions() -> Vec<Function> {
    let holding = Function::new("holding(x, need)", [Json, Text], Json)
        .kernel_from(|arguments, environment| {
            let objection: Objection = match arguments[1].constant_text() {
                Some("text") => |raw| (!raw.starts_with('"')).then_some("is not text"),
                Some("int") => unless_whole,
                _ => unless_number,
            };
            let is_trying = environment.is_trying;
            Ok(Kernel::strict(move |[x, _], _| {
                match objection(x.as_str()) {
                    None => Ok(x),
                    Some(reason) => refuse(x, reason, is_trying),
                }
            }))
        })
        .converts_if(|_| true)
        .about(r#"`x`, which must hold `"text"`, a `"number"` or an `"int"`."#);
    let conversions = [
        holding,
        Function::lowered("json_number(x)")
            .kernel_from(|_, environment| {
                let (ty, is_trying) = (environment.returns.clone(), environment.is_trying);
                Ok(Kernel::strict(move |[x], arena| {
                    held_number(x, &ty, is_trying, arena)
                }))
            })
            .converts_if(|_| true)
            .about("The number that `x` holds, in the type of the call."),
        Function::new("json_bool(x)", [Json], Type::Bool)
            .kernel_from(|_, environment| {
                let is_trying = environment.is_trying;
                Ok(Kernel::strict(move |[x], _| match x.as_str() {
                    "true" => Ok(Value::bool(true)),
                    "false" => Ok(Value::bool(false)),
                    _ => refuse(x, "is not a boolean", is_trying),
                }))
            })
            .converts_if(|_| true)
            .about("The boolean that `x` holds."),
        key("float_key(x)", float_key, "is not a number")
            .about("As `number_key`, but a number with a point or an exponent counts as the nearest float."),
        key("number_key(x)", number_key, "is not a number").about(
            "A text that is ordered exactly as the number `x` is. Of a list, a list of those.",
        ),
        key("order_key(x)", order_key, "has no order")
            .about("A text that orders JSON values: numbers, then text, then booleans."),
        key("equality_key(x)", canonical, "cannot be compared")
            .about("A text that equal JSON values share."),
        Function::new("canonical(x)", [Json], Json)
            .kernel_from(|_, environment| {
                let is_trying = environment.is_trying;
                Ok(Kernel::strict(move |[x], arena| {
                    match canonical(x, arena) {
                        Some(spelled) => Ok(Value::json(spelled)),
                        None => refuse(x, "cannot be grouped by", is_trying),
                    }
                }))
            })
            .converts_if(|_| true)
            .about(
                "A JSON number, string or boolean, in the one spelling that all equal ones get.",
            ),
    ];
    let mut functions = Vec::from_iter(conversions.iter().map(Function::tried));
    functions.extend(conversions);
    functions.push(
        Function::checked("as_json(x)", |call| call.returning(Json))
            .strict(|[x], arena| {
                let mut written = Vec::new();
                json::write(x, &mut written);
                Ok(Value::json(
                    arena.alloc_str(&String::from_utf8_lossy(&written)),
                ))
            })
            .about("`x` as a JSON value."),
    );
    functions
}

/// Gives the text that stands for a value in comparisons, if it has one.
type KeyMaker = for<'a> fn(Value<'a>, &'a Arena) -> Option<&'a str>;

/// The conversion that gives the keys of `make`, and fails for this `reason` where there is none.
fn key(signature: &'static str, make: KeyMaker, reason: &'static str) -> Function {
    Function::checked(signature, |call| match call.ty(0) {
        Type::List(_) => call.returning(Type::list(Text)),
        _ => call.returning(Text),
    })
    .kernel_from(move |_, environment| {
        let is_trying = environment.is_trying;
        Ok(Kernel::strict(move |[x], arena| {
            let key_of = |value| make(value, arena).map(Value::text);
            if let View::List(items) = x.view() {
                let keys = items.iter().map(|it| key_of(*it).unwrap_or(Value::NULL));
                return Ok(Value::list(arena.alloc_slice_fill_iter(keys)));
            }
            match key_of(x) {
                Some(key) => Ok(key),
                None if is_blank(x.as_str()) => Ok(Value::NULL),
                None => refuse(x, reason, is_trying),
            }
        }))
    })
    .converts_if(|arguments| arguments[0].ty == Json)
}

#[cold]
fn refuse(value: Value<'_>, reason: &str, is_trying: bool) -> Result<Value<'static>, Fault> {
    if is_trying {
        return Ok(Value::NULL);
    }
    let advice =
        "convert it with `int`, `float` or `text`, or make such values null with `try(...)`";
    Err(Fault::new(format!("{} {reason}", shown(value))).with_advice(advice.to_owned()))
}

/// A number as it is written, or the inside of a string.
fn unquoted(raw: &str) -> &str {
    raw.trim_matches('"').trim_ascii()
}

/// Blank text is a missing number, as it is to `float`.
fn is_blank(raw: &str) -> bool {
    unquoted(raw).is_empty()
}

/// A string may spell a number, which the conversion finds out.
fn unless_number(raw: &str) -> Option<&'static str> {
    raw.starts_with(['t', 'f', '[', '{'])
        .then_some("is not a number")
}

fn unless_whole(raw: &str) -> Option<&'static str> {
    let has_fraction = number::parse_float(unquoted(raw)).is_some_and(|it| it.fract() != 0.0);
    unless_number(raw).or(has_fraction.then_some("is not a whole number"))
}

/// The number that the JSON value `x` holds, as a `ty`.
#[inline]
fn held_number<'a>(
    x: Value<'a>,
    ty: &Type,
    is_trying: bool,
    arena: &'a Arena,
) -> Result<Value<'a>, Fault> {
    let text = unquoted(x.as_str());
    let number = match ty {
        Type::Int => number::parse_int(text).map(Value::int),
        Type::Decimal(ty) => width::fit(text, *ty, arena),
        _ if width::is_long(text) => None,
        _ => number::parse_float_or_infinity(text).map(Value::float),
    };
    match number {
        Some(number) => Ok(number),
        None if text.is_empty() => Ok(Value::NULL),
        None if number::parse_float_or_infinity(text).is_none() => {
            refuse(x, "is not a number", is_trying)
        }
        None => refuse(x, "would be rounded", false).map_err(|fault| Fault {
            shortfall: Some(Shortfall::JsonNumber(width::of(text))),
            ..fault
        }),
    }
}

/// How `number` compares with what its `nearest` float stands for: its shortest decimal form, or a large one's exact value.
fn beside_float(number: Decimal, nearest: f64) -> Ordering {
    let float = if nearest.abs() >= number::LAST_EXACT_INT as f64 {
        Some(Decimal::new(nearest as i128, 0))
    } else if number.units.abs() < POWERS_OF_TEN[f64::DIGITS as usize] {
        Some(number)
    } else {
        Decimal::parse(&format!("{nearest:e}"))
    };
    float.map_or(Ordering::Equal, |float| number.order(float))
}

/// The nearest float, and then, for the few numbers that differ from that, the side and all their digits.
fn number_key<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    let (nearest, exact) = match value.view() {
        View::Int(int) => (int as f64, Some(Decimal::new(int.into(), 0))),
        View::Float(float) => (float, None),
        View::Decimal(number) => (number.to_float(), Some(number)),
        View::Json(raw) => {
            let text = unquoted(raw);
            (number::parse_float(text)?, Decimal::parse(text))
        }
        _ => return None,
    };
    // Adding zero makes -0.0 into 0.0.
    let bits = (nearest + 0.0).to_bits();
    let ordered = if nearest < 0.0 { !bits } else { bits | 1 << 63 };
    let (side, number) = match exact.map(|number| (beside_float(number, nearest), number)) {
        Some((Ordering::Less, number)) => ('<', number),
        Some((Ordering::Greater, number)) => ('>', number),
        _ => return Some(bumpalo::format!(in arena, "0{:016x}=", ordered).into_bump_str()),
    };
    let one = POWERS_OF_TEN[usize::from(number.places)];
    let whole = number.units.div_euclid(one) ^ i128::MIN;
    let fraction =
        number.units.rem_euclid(one) * POWERS_OF_TEN[usize::from(MOST_DIGITS - number.places)];
    let key =
        bumpalo::format!(in arena, "0{:016x}{}{:032x}{:032x}", ordered, side, whole, fraction);
    Some(key.into_bump_str())
}

/// The key for a comparison with floats. As in any mix with those, only a whole number stays exact.
fn float_key<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value.view() {
        View::Json(raw) if raw.contains(['.', 'e', 'E']) => {
            number_key(Value::float(number::parse_float(unquoted(raw))?), arena)
        }
        _ => number_key(value, arena),
    }
}

/// A string that spells a number is ordered as that number, unless it is a code such as `007`.
fn order_key<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    let raw = value.as_str();
    let key = match raw.as_bytes()[0] {
        b'[' | b'{' => return None,
        b't' | b'f' => bumpalo::format!(in arena, "2{}", raw),
        b'"' if number::strict_float(unquoted(raw)).is_none() => {
            bumpalo::format!(in arena, "1{}", json::string_content(raw, arena))
        }
        _ => return number_key(value, arena),
    };
    Some(key.into_bump_str())
}

/// `1.0` and `1e0` are `1`, and a string has only the escapes that it needs.
fn canonical<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    let raw = value.as_str();
    let mut written = Vec::new();
    match raw.as_bytes()[0] {
        b'[' | b'{' => return None,
        b'"' if raw.contains('\\') => {
            json::write_string(json::string_content(raw, arena), &mut written);
        }
        b'-' | b'0'..=b'9' if raw.contains(['.', 'e', 'E']) || raw == "-0" => {
            match Decimal::parse(raw) {
                Some(number) => number.shortest().write(&mut written),
                None => json::write(Value::float(number::parse_float(raw)?), &mut written),
            }
        }
        _ => return Some(raw),
    }
    Some(arena.alloc_str(&String::from_utf8_lossy(&written)))
}
