//! The hidden functions that let a `json` value stand for the number or text that it holds.
//!
//! What it holds shows only row by row. So it is checked in each row before it is converted, and it is compared through
//! a text whose bytes are ordered as the values are.

use super::convert::shown;
use crate::{Fault, Function, Kernel};
use mrql_values::Type::{self, Json, Text};
use mrql_values::text::number;
use mrql_values::{Arena, Value, View, json};

/// The name of the check that a `json` value holds what its use needs.
pub const HOLDING: &str = "holding";

/// Every int below this size is a float, and so are its neighbours.
const EXACT_SIZE: u128 = 1 << 53;

/// Gives the reason why a JSON value does not suit a use, if it does not.
type Objection = fn(&str) -> Option<&'static str>;

pub fn functions() -> Vec<Function> {
    let holding = Function::new("holding(x, need)", [Json, Text], Json)
        .kernel_from(|arguments, environment| {
            let objection: Objection = match arguments[1].constant_text() {
                Some("text") => |raw| (!raw.starts_with('"')).then_some("is not text"),
                Some("int") => unless_whole,
                Some("float") => unless_exact,
                _ => unless_number,
            };
            let is_trying = environment.is_trying;
            Ok(Kernel::strict(move |[x, _], _| match objection(x.as_str()) {
                None => Ok(x),
                Some(reason) => refuse(x, reason, is_trying),
            }))
        })
        .converts_if(|_| true)
        .about(r#"`x`, which must hold `"text"`, a `"number"`, an `"int"`, or a number that a `"float"` keeps."#);
    let conversions = [
        holding,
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

#[inline]
fn unless_exact(raw: &str) -> Option<&'static str> {
    const DIGITS_OF_EXACT_SIZE: usize = 16;
    if raw.len() >= DIGITS_OF_EXACT_SIZE {
        let digits = unquoted(raw).trim_start_matches(['-', '+']);
        let is_whole = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if is_whole && !digits.parse().is_ok_and(|size: u128| size < EXACT_SIZE) {
            return Some("would be rounded as a float");
        }
    }
    unless_number(raw)
}

/// The float that is nearest to the number `text`, and what a whole number has beyond that.
fn parts(text: &str) -> Option<(f64, i128)> {
    match text.parse() {
        Ok(whole) => Some(parts_of_whole(whole)),
        Err(_) => Some((number::parse_float(text)?, 0)),
    }
}

fn parts_of_whole(whole: i128) -> (f64, i128) {
    let nearest = whole as f64;
    (nearest, whole - nearest as i128)
}

fn number_key<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    let (nearest, rest) = match value.view() {
        View::Int(int) => parts_of_whole(int.into()),
        View::Float(float) => (float, 0),
        View::Json(raw) => parts(unquoted(raw))?,
        _ => return None,
    };
    // Adding zero makes -0.0 into 0.0.
    let bits = (nearest + 0.0).to_bits();
    let ordered = if nearest < 0.0 { !bits } else { bits | 1 << 63 };
    let key = match rest {
        0 => bumpalo::format!(in arena, "0{:016x}=", ordered),
        ..0 => bumpalo::format!(in arena, "0{:016x}<{:032x}", ordered, rest),
        _ => bumpalo::format!(in arena, "0{:016x}>{:032x}", ordered, rest),
    };
    Some(key.into_bump_str())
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
            let float = number::parse_float(raw)?;
            if float.fract() == 0.0 && float.abs() < i128::MAX as f64 {
                return Some(arena.alloc_str(&(float as i128).to_string()));
            }
            json::write(Value::float(float), &mut written);
        }
        _ => return Some(raw),
    }
    Some(arena.alloc_str(&String::from_utf8_lossy(&written)))
}
