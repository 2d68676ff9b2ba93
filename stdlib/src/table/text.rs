//! Text, counted in characters.

use crate::kernel::{CallResult, KernelBody};
use crate::signature::{Call, Resolution};
use crate::text_builder::TextBuilder;
use crate::text_limit::TextLimit;
use crate::{Argument, Fault, Function, Kernel};
use mrql_values::Type::{self, Bool, Int, Text};
use mrql_values::text::{
    Case, TokenBytes, contains_in_any_case, find, lengths, split_at_byte, tokens,
};
use mrql_values::{Arena, Array, Batch, Kind, Level, Value, View, json, simd};
use regex::Regex;
use std::sync::LazyLock;

/// The greatest width of `pad_left`. A run may have no text limit, and a stray number must not exhaust its memory.
const MOST_WIDTH: i64 = 1_000_000;

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("length(x)", check_length)
            .strict(|[x], _| Ok(length(x).map_or(Value::NULL, |length| Value::int(length as i64))))
            .shortcut(|rows, arena| (rows.columns()[0].kind() == Kind::Text).then(|| lengths(&rows.columns()[0], Level::Best, arena)))
            .about("How many characters a text has, or elements a list or a JSON array.")
            .example(r#"length("café")"#, "4")
            .example("length([1, 2, 3])", "3"),
        Function::new("lower(s)", [Text], Text)
            .strict(|[s], arena| Ok(Value::text(Case::Lower.of(s.as_str(), Level::Best, arena))))
            .shortcut(|rows, arena| Some(Case::Lower.of_each(&rows.columns()[0], Level::Best, arena)))
            .about("`s` in lower case.")
            .example(r#"lower("CAFÉ")"#, r#""café""#),
        Function::new("upper(s)", [Text], Text)
            .strict(|[s], arena| Ok(Value::text(Case::Upper.of(s.as_str(), Level::Best, arena))))
            .shortcut(|rows, arena| Some(Case::Upper.of_each(&rows.columns()[0], Level::Best, arena)))
            .about("`s` in upper case.")
            .example(r#"upper("get")"#, r#""GET""#),
        Function::new("trim(s)", [Text], Text)
            .strict(|[s], _| Ok(Value::text(s.as_str().trim())))
            .about("`s` without white space at either end.")
            .example(r#"trim("  a b ")"#, r#""a b""#),
        Function::new("left(s, n)", [Text, Int], Text)
            .strict(|[s, n], _| Ok(Value::text(left(s.as_str(), n.as_int()))))
            .about("The first `n` characters; with a negative `n`, all but that many last ones.")
            .example(r#"left("élan", 2)"#, r#""él""#)
            .example(r#"left("élan", -1)"#, r#""éla""#),
        Function::new("right(s, n)", [Text, Int], Text)
            .strict(|[s, n], _| Ok(Value::text(right(s.as_str(), n.as_int()))))
            .about("The last `n` characters; with a negative `n`, all but that many first ones.")
            .example(r#"right("café", 2)"#, r#""fé""#),
        Function::new("substring(s, start[, length])", [Text, Int, Int], Text)
            .kernel_from(|arguments, _| {
                Ok(match arguments.len() {
                    2 => Kernel::strict(|[s, start], _| Ok(substring(s.as_str(), start.as_int(), i64::MAX))),
                    _ => Kernel::strict(|[s, start, n], _| Ok(substring(s.as_str(), start.as_int(), n.as_int()))),
                })
            })
            .about("Up to `length` characters from `start`, which counts from 0, or from the end if negative. Null if `start` lies outside `s`.")
            .example(r#"substring("abcdef", 1, 2)"#, r#""bc""#)
            .example(r#"substring("abcdef", -2)"#, r#""ef""#)
            .example(r#"substring("abc", 7)"#, "null"),
        Function::new("contains(s, part)", [Text, Text], Bool)
            .strict(|[s, part], _| Ok(Value::bool(find(s.as_str(), part.as_str(), Level::Best).is_some())))
            .about("Whether `part` occurs in `s`. Letter case counts.")
            .example(r#"contains("/blog/post", "blog")"#, "true"),
        Function::new("position(s, part)", [Text, Text], Int)
            .strict(|[s, part], _| Ok(position(s.as_str(), part.as_str())))
            .about("Where `part` first occurs in `s`, in characters from 0, as `substring` counts; null if it does not occur.")
            .example(r#"position("café au lait", "au")"#, "5")
            .example(r#"position("abc", "x")"#, "null"),
        Function::new("starts_with(s, prefix)", [Text, Text], Bool)
            .strict(|[s, prefix], _| Ok(Value::bool(is_at(s.as_str(), 0, prefix.as_str()))))
            .about("Whether `s` starts with `prefix`.")
            .example(r#"starts_with("/api/users", "/api/")"#, "true"),
        Function::new("ends_with(s, suffix)", [Text, Text], Bool)
            .strict(|[s, suffix], _| Ok(Value::bool(is_at(s.as_str(), s.as_str().len().wrapping_sub(suffix.as_str().len()), suffix.as_str()))))
            .about("Whether `s` ends with `suffix`.")
            .example(r#"ends_with("a.png", ".jpg")"#, "false"),
        Function::new("replace(s, old, new)", [Text, Text, Text], Text)
            .kernel_from(|_, environment| Ok(replace_kernel(environment.text_limit)))
            .about("`s` with every `old` replaced by `new`. An empty `old` changes nothing.")
            .example(r#"replace("1,234,567", ",", "")"#, r#""1234567""#),
        Function::checked("pad_left(s, width[, fill])", check_pad_left)
            .kernel_from(|arguments, environment| {
                let limit = environment.text_limit;
                Ok(match arguments.len() {
                    2 => Kernel::strict(move |[s, width], arena| pad_left(s.as_str(), width.as_int(), " ", limit, arena)),
                    _ => Kernel::strict(move |[s, width, fill], arena| pad_left(s.as_str(), width.as_int(), fill.as_str(), limit, arena)),
                })
            })
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about("`s` with `fill` (a space by default) repeated before it, to make `width` characters, at most a million. A longer text is not cut, and an empty `fill` changes nothing.")
            .example(r#"pad_left("7", 3, "0")"#, r#""007""#)
            .example(r#"pad_left("1234", 3)"#, r#""1234""#),
        Function::checked("concat(x, ...)", |call| call.returning(Text))
            .kernel_from(|_, environment| {
                let (mut written, limit) = (TextBuilder::default(), environment.text_limit);
                Ok(Kernel::new(move |values, arena| join(values, "", &mut written, limit, arena)))
            })
            .about("The text of its arguments, of any types, one after another. Nulls are skipped.")
            .example(r#"concat(404 // 100, null, "xx")"#, r#""4xx""#),
        Function::new("split(s, separator)", [Text, Text], Type::list(Text))
            .kernel_from(|arguments, _| Ok(split_kernel(&arguments[1])))
            .about("The parts between separators, empty ones too. An empty separator gives the characters.")
            .example(r#"split("a,,b", ",")"#, r#"["a", "", "b"]"#),
        Function::new("tokens(s)", [Text], Type::list(Text))
            .kernel_from(|_, _| Ok(Kernel::of(Tokens)))
            .about("The parts between runs of ASCII white space.")
            .example(r#"tokens(" it's  2 o'clock")"#, r#"["it's", "2", "o'clock"]"#),
        Function::new("words(s)", [Text], Type::list(Text))
            .kernel_from(|_, _| Ok(words_kernel()))
            .about("The runs of Unicode letters, marks and digits.")
            .example(r#"words("it's 2 o'clock")"#, r#"["it", "s", "2", "o", "clock"]"#)
            .example(r#"words("naïve—café")"#, r#"["naïve", "café"]"#),
        Function::checked("join_text(list, separator)", check_join_text)
            .kernel_from(|_, environment| {
                let (mut written, limit) = (TextBuilder::default(), environment.text_limit);
                Ok(Kernel::strict(move |[list, separator], arena| {
                    join(list.as_list(), separator.as_str(), &mut written, limit, arena)
                }))
            })
            .about("The text of a list's elements with `separator` between them. Nulls are skipped.")
            .example(r#"join_text(["a", null, "b"], " > ")"#, r#""a > b""#),
    ]
}

/// The hidden functions that stand for several calls.
pub fn fused() -> Vec<Function> {
    vec![
        Function::new("contains_in_any_case(s, part)", [Text, Text], Bool)
            .strict(|[s, part], _| Ok(Value::bool(contains_in_any_case(s.as_str(), part.as_str(), Level::Best))))
            .about("`contains(lower(s), part)`, for a `part` that is ASCII in lower case and not empty."),
    ]
}

fn check_length(call: &Call<'_>) -> Resolution {
    match call.ty(0) {
        Type::List(_) | Type::Json => call.returning(Int),
        _ => call.taking(&[Text], Int),
    }
}

fn check_join_text(call: &Call<'_>) -> Resolution {
    match call.ty(0) {
        list @ (Type::List(_) | Type::Null) => call.taking(&[list.clone(), Text], Text),
        other => Err(call.wrong(0, format!("needs a list here, not {other}"))),
    }
}

fn check_pad_left(call: &Call<'_>) -> Resolution {
    let signature = call.taking(&[Text, Int, Text], Text)?;
    match call.arguments[1].constant_number() {
        Some(width) if width > MOST_WIDTH as f64 => {
            Err(call.wrong(1, format!("needs a width of at most {MOST_WIDTH}")))
        }
        _ => Ok(signature),
    }
}

#[inline]
fn length(value: Value<'_>) -> Option<usize> {
    match value.view() {
        View::Text(text) => Some(text.chars().count()),
        View::List(items) => Some(items.len()),
        View::Json(raw) if raw.starts_with('[') => Some(json::elements(raw).count()),
        _ => None,
    }
}

/// The byte at which a character starts, counted from the end if negative. The text's end counts as one.
#[inline]
pub fn offset(text: &str, position: i64) -> Option<usize> {
    let count = usize::try_from(position.unsigned_abs())
        .ok()
        .filter(|count| *count <= text.len())?;
    if position < 0 {
        return text
            .char_indices()
            .nth_back(count - 1)
            .map(|(offset, _)| offset);
    }
    if text.as_bytes()[..count].is_ascii() {
        return Some(count);
    }
    text.char_indices()
        .map(|(offset, _)| offset)
        .chain([text.len()])
        .nth(count)
}

/// Splits before a character, or at the nearer end if there is no such.
fn split_at(text: &str, position: i64) -> (&str, &str) {
    text.split_at(offset(text, position).unwrap_or(if position < 0 { 0 } else { text.len() }))
}

/// The characters between two positions, each of which is moved to the nearer end if it lies outside.
pub fn slice(text: &str, from: i64, to: i64) -> &str {
    let [start, end] = [from, to].map(|position| split_at(text, position).0.len());
    &text[start..end.max(start)]
}

/// The characters from the last to the first.
pub fn reverse<'a>(text: &str, arena: &'a Arena) -> &'a str {
    if text.is_ascii() {
        let copy = arena.alloc_str(text);
        // SAFETY: ASCII is UTF-8 in any order.
        unsafe { copy.as_bytes_mut() }.reverse();
        return copy;
    }
    let mut reversed = bumpalo::collections::String::with_capacity_in(text.len(), arena);
    reversed.extend(text.chars().rev());
    reversed.into_bump_str()
}

#[inline(always)]
fn left(text: &str, count: i64) -> &str {
    // An initial is by far the most common request, and needs no loop.
    match text.split_at_checked(1) {
        Some((initial, _)) if count == 1 => initial,
        _ => split_at(text, count).0,
    }
}

#[inline]
fn right(text: &str, count: i64) -> &str {
    if count == 0 {
        ""
    } else {
        split_at(text, count.saturating_neg()).1
    }
}

#[inline]
fn substring(text: &str, start: i64, length: i64) -> Value<'_> {
    offset(text, start).map_or(Value::NULL, |start| {
        Value::text(split_at(&text[start..], length.max(0)).0)
    })
}

#[inline]
fn position(text: &str, part: &str) -> Value<'static> {
    find(text, part, Level::Best).map_or(Value::NULL, |at| {
        Value::int(text[..at].chars().count() as i64)
    })
}

fn pad_left<'a>(
    text: &'a str,
    width: i64,
    fill: &str,
    limit: TextLimit,
    arena: &'a Arena,
) -> CallResult<'a> {
    if width > MOST_WIDTH {
        return Err(Fault::new(format!(
            "a width must be at most {MOST_WIDTH}, not {width}"
        )));
    }
    let missing = (width.max(0) as usize).saturating_sub(text.chars().count());
    if missing == 0 || fill.is_empty() {
        return Ok(Value::text(text));
    }
    let fill_length = fill.chars().count();
    let repeats = missing / fill_length;
    let rest = left(fill, (missing % fill_length) as i64);
    let bytes = repeats * fill.len() + rest.len() + text.len();
    limit.allow(bytes, arena)?;
    let mut padded = bumpalo::collections::String::with_capacity_in(bytes, arena);
    for _ in 0..repeats {
        padded.push_str(fill);
    }
    padded.push_str(rest);
    padded.push_str(text);
    Ok(Value::text(padded.into_bump_str()))
}

/// Whether `part` is in `text` at this byte. Most texts differ in its first or last byte, which spares a call.
#[inline(always)]
fn is_at(text: &str, start: usize, part: &str) -> bool {
    let part = part.as_bytes();
    let found = text
        .as_bytes()
        .get(start..)
        .and_then(|rest| rest.get(..part.len()));
    found.is_some_and(|found| {
        (found.first() == part.first()) & (found.last() == part.last()) && found == part
    })
}

fn replace_kernel(limit: TextLimit) -> Kernel {
    let mut written = TextBuilder::default();
    Kernel::strict(move |[s, old, new], arena| {
        let (mut rest, old) = (s.as_str(), old.as_str());
        written.clear();
        while !old.is_empty()
            && let Some(at) = find(rest, old, Level::Best)
        {
            written.push_str(&rest[..at]);
            written.push_str(new.as_str());
            limit.allow(written.bytes(), arena)?;
            rest = &rest[at + old.len()..];
        }
        if rest.len() == s.as_str().len() {
            return Ok(s);
        }
        written.push_str(rest);
        limit.allow(written.bytes(), arena)?;
        Ok(Value::text(written.finish(arena)))
    })
}

fn join<'a>(
    values: &[Value<'a>],
    separator: &str,
    written: &mut TextBuilder,
    limit: TextLimit,
    arena: &'a Arena,
) -> CallResult<'a> {
    // Texts alone are copied only once.
    if separator.is_empty() && values.iter().all(|value| value.kind() == Kind::Text) {
        let bytes = values.iter().map(|value| value.as_str().len()).sum();
        limit.allow(bytes, arena)?;
        let mut text = bumpalo::collections::String::with_capacity_in(bytes, arena);
        values
            .iter()
            .for_each(|value| text.push_str(value.as_str()));
        return Ok(Value::text(text.into_bump_str()));
    }
    written.clear();
    for (index, value) in values.iter().filter(|value| !value.is_null()).enumerate() {
        if index > 0 && !separator.is_empty() {
            written.push_str(separator);
        }
        limit.allow(written.bytes() + value.as_str().len(), arena)?;
        written.push(*value, arena);
    }
    limit.allow(written.bytes(), arena)?;
    Ok(Value::text(written.finish(arena)))
}

/// The values as a list, built in the arena alone.
#[inline]
pub fn list_of<'a>(values: impl Iterator<Item = Value<'a>>, arena: &'a Arena) -> Value<'a> {
    Value::list(bumpalo::collections::Vec::from_iter_in(values, arena).into_bump_slice())
}

fn split_kernel(separator: &Argument) -> Kernel {
    let kernel =
        Kernel::strict(|[s, separator], arena| Ok(split(s.as_str(), separator.as_str(), arena)));
    match separator.constant_text().map(str::as_bytes) {
        Some(&[byte]) => kernel.with_shortcut(move |rows, arena| {
            Some(split_at_byte(&rows.columns()[0], byte, Level::Best, arena))
        }),
        _ => kernel,
    }
}

fn split<'a>(text: &'a str, separator: &str, arena: &'a Arena) -> Value<'a> {
    match *separator.as_bytes() {
        [] => list_of(text.split_inclusive(|_| true).map(Value::text), arena),
        [byte] => list_of(text.split(char::from(byte)).map(Value::text), arena),
        _ => list_of(text.split(separator).map(Value::text), arena),
    }
}

struct Tokens;

impl KernelBody for Tokens {
    fn call<'a>(&mut self, arguments: &[Value<'a>], arena: &'a Arena) -> CallResult<'a> {
        Ok(tokens(
            &Array::from_values(Kind::Text, arguments, arena),
            TokenBytes::NoWhiteSpace,
            Level::Best,
            arena,
        )
        .get(0))
    }

    fn call_each<'a>(
        &mut self,
        rows: Batch<'a>,
        _: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        Ok(tokens(
            &rows.columns()[0],
            TokenBytes::NoWhiteSpace,
            Level::Best,
            arena,
        ))
    }
}

fn words_kernel() -> Kernel {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]+").expect("the pattern is valid"));
    let mut word = None;
    Kernel::strict(move |[s], arena| {
        let text = s.as_str();
        if text.is_ascii() {
            let runs = text
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|run| !run.is_empty());
            return Ok(list_of(runs.map(Value::text), arena));
        }
        let runs = word.get_or_insert_with(|| WORD.clone()).find_iter(text);
        Ok(list_of(runs.map(|run| Value::text(run.as_str())), arena))
    })
    .with_shortcut(|rows, arena| {
        let texts = rows.columns()[0].flatten_as(Kind::Text, arena);
        let is_ascii = texts
            .texts()
            .iter()
            .all(|text| simd::is_ascii(text.as_str().as_bytes()));
        is_ascii.then(|| tokens(&texts, TokenBytes::Alphanumeric, Level::Best, arena))
    })
}
