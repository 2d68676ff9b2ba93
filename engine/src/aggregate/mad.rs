//! `mad`: the median of the distances of some [`ordered`] floats or durations from their median.

use super::order_statistics::{interpolate, ordered, ranks, select, select_sorted};
use super::spill::Spill;
use crate::Error;
use mrql_values::key::float_order;
use mrql_values::{Batch, Kind, Value};

const MEDIAN: f64 = 0.5;

/// The distance from `value` to `median`, ordered as they are. An infinity is at no distance from itself.
fn distance(value: i64, median: i64, kind: Kind) -> i64 {
    if kind != Kind::Float || value == median {
        return value.abs_diff(median).try_into().unwrap_or(i64::MAX);
    }
    let [value, median] = [value, median].map(|it| f64::from_bits(float_order(it) as u64));
    ordered(Value::float((value - median).abs()))
}

/// Of `values` in any order, which it overwrites.
pub fn mad(values: &mut [i64], kind: Kind) -> Value<'static> {
    let median = select(values, &mut 0, MEDIAN, kind);
    if median.is_null() {
        return median;
    }
    for value in values.iter_mut() {
        *value = distance(*value, ordered(median), kind);
    }
    select(values, &mut 0, MEDIAN, kind)
}

/// Of so many values that have been spilled. One pass finds their median, and a second spills the distances.
pub fn mad_of_spilled((spill, count): (Spill, u64), kind: Kind) -> Result<Value<'static>, Error> {
    let mut distances = spill.empty();
    let mut values = spill.sorted()?;
    let median = select_sorted(&mut values, count, &[MEDIAN], kind)?[0];
    if median.is_null() {
        return Ok(median);
    }
    let from_median = |word: &u64| distance(*word as i64, ordered(median), kind) as u64;
    values
        .for_the_last_time()
        .each_batch(Batch::ROWS, &mut |rows, arena| {
            let words = rows.column(0, arena).words();
            distances.add_words(&Vec::from_iter(words.iter().map(from_median)))
        })?;
    drop(values);
    Ok(select_sorted(
        distances.sorted()?.for_the_last_time(),
        count,
        &[MEDIAN],
        kind,
    )?[0])
}

/// Of ascending `values`, in logarithmic time.
pub fn mad_of_sorted(values: &[i64], kind: Kind) -> Value<'static> {
    let Some((middle, fraction)) = ranks(MEDIAN, values.len() as u64) else {
        return Value::NULL;
    };
    let median = interpolate(kind, middle.map(|rank| values[rank as usize]), fraction);
    if median.is_null() {
        return median;
    }
    let distances = middle.map(|rank| distance_at(rank as usize, values, ordered(median), kind));
    interpolate(kind, distances, fraction)
}

/// The distance of `rank`, from 0. The values up to that distance are neighbours, so a binary search finds the first.
fn distance_at(rank: usize, values: &[i64], median: i64, kind: Kind) -> i64 {
    let away = |at: usize| distance(values[at], median, kind);
    let mut firsts = 0..values.len() - rank - 1;
    while !firsts.is_empty() {
        let first = firsts.start.midpoint(firsts.end);
        let next = first + rank + 1;
        if values[next] <= median || (values[first] < median && away(first) > away(next)) {
            firsts.start = first + 1;
        } else {
            firsts.end = first;
        }
    }
    away(firsts.start).max(away(firsts.start + rank))
}
