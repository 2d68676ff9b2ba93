//! Lists, rearranged or cut. Each result has the type of its argument.

use super::text::{self, list_of};
use crate::Function;
use crate::signature::{Call, Resolution};
use bumpalo::collections::Vec as ArenaVec;
use mrql_values::Type::{self, Int, Text};
use mrql_values::{Arena, Value, View};

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("sorted(list)", check_compared)
            .strict(|[list], arena| Ok(sorted(list.as_list(), arena)))
            .about("The elements in ascending order, with nulls last.")
            .example("sorted([3, null, 1, 2])", "[1, 2, 3, null]"),
        Function::checked("unique(list)", check_compared)
            .strict(|[list], arena| Ok(unique(list.as_list(), arena)))
            .about("The first occurrence of each element, in the list's order. Null counts as an element.")
            .example("unique([3, 1, 3, 2, 1])", "[3, 1, 2]"),
        Function::checked("squeeze(list)", check_compared)
            .strict(|[list], arena| Ok(squeeze(list.as_list(), arena)))
            .about("The list without the elements that equal the one before them. Null counts as an element.")
            .example(r#"squeeze(["a", "a", "b", "a"])"#, r#"["a", "b", "a"]"#),
        Function::checked("reverse(x)", check_list_or_text)
            .strict(|[x], arena| Ok(reverse(x, arena)))
            .about("The elements of a list or the characters of a text, from the last to the first.")
            .example("reverse([1, 2, 3])", "[3, 2, 1]")
            .example(r#"reverse("café")"#, r#""éfac""#),
        Function::checked("slice(x, from, to)", check_list_or_text)
            .strict(|[x, from, to], _| Ok(slice(x, from.as_int(), to.as_int())))
            .about("The elements of a list or the characters of a text, from `from` up to but not including `to`. Both count from 0, or from the end if negative. One that lies outside `x` stands for the nearer end.")
            .example("slice([1, 2, 3, 4], 1, -1)", "[2, 3]")
            .example(r#"slice("café", -2, 99)"#, r#""fé""#),
    ]
}

/// A list whose elements can be compared.
fn check_compared(call: &Call<'_>) -> Resolution {
    match call.ty(0) {
        Type::List(_) | Type::Null => call.returning(call.ordered(0)?),
        other => Err(call.wrong(0, format!("needs a list here, not {other}"))),
    }
}

/// A list or a text, and then any positions in it.
fn check_list_or_text(call: &Call<'_>) -> Resolution {
    match call.ty(0) {
        ty @ (Type::List(_) | Text | Type::Null) => {
            call.taking(&[ty.clone(), Int, Int], ty.clone())
        }
        other => Err(call.wrong(0, format!("needs a list or text here, not {other}"))),
    }
}

fn sorted<'a>(items: &[Value<'a>], arena: &'a Arena) -> Value<'a> {
    let items = arena.alloc_slice_copy(items);
    items.sort_unstable_by(|left, right| left.order(*right));
    Value::list(items)
}

/// Sorting finds the repeats among elements of any type, nested lists too, and needs no memory but the arena.
fn unique<'a>(items: &'a [Value<'a>], arena: &'a Arena) -> Value<'a> {
    let order = |left: usize, right: usize| items[left].order(items[right]);
    let mut positions = ArenaVec::from_iter_in(0..items.len(), arena);
    positions.sort_unstable_by(|left, right| order(*left, *right).then(left.cmp(right)));
    positions.dedup_by(|later, first| order(*later, *first).is_eq());
    if positions.len() == items.len() {
        return Value::list(items);
    }
    positions.sort_unstable();
    list_of(positions.iter().map(|position| items[*position]), arena)
}

fn squeeze<'a>(items: &[Value<'a>], arena: &'a Arena) -> Value<'a> {
    let runs = items.chunk_by(|left, right| left.order(*right).is_eq());
    list_of(runs.map(|run| run[0]), arena)
}

fn reverse<'a>(x: Value<'a>, arena: &'a Arena) -> Value<'a> {
    match x.view() {
        View::List(items) => list_of(items.iter().rev().copied(), arena),
        _ => Value::text(text::reverse(x.as_str(), arena)),
    }
}

fn slice(x: Value<'_>, from: i64, to: i64) -> Value<'_> {
    let View::List(items) = x.view() else {
        return Value::text(text::slice(x.as_str(), from, to));
    };
    let length = items.len() as i64;
    let [start, end] = [from, to].map(|position| match position {
        ..0 => (position + length).max(0) as usize,
        _ => position.min(length) as usize,
    });
    Value::list(&items[start..end.max(start)])
}
