//! Finds the values at some ranks, and interpolates between them.

use super::packed_values::at_ranks;
use crate::Error;
use mrql_compiler::logical::Aggregate;
use mrql_runtime::Groups;
use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::key::float_order;
use mrql_values::{Batch, Decimal, Kind, Type, Value};

/// A float, a narrow decimal or a duration as an integer of the same order.
#[inline(always)]
pub fn ordered(value: Value<'_>) -> i64 {
    if value.kind() == Kind::Float {
        float_order(value.as_int())
    } else {
        value.as_int()
    }
}

/// The kind of the values that `quantile` interpolates. Only for decimals is it not that of its result.
pub fn interpolated_kind(quantile: &Aggregate) -> Kind {
    match &quantile.arguments[0].ty {
        ty @ Type::Decimal(_) => ty.kind(),
        _ => quantile.output.ty.kind(),
    }
}

/// The ranks, from 0, between which the quantile `q` of `count` values lies, and how far along.
pub fn ranks(q: f64, count: u64) -> Option<([u64; 2], f64)> {
    let place = q * count.checked_sub(1)? as f64;
    Some(([place.floor() as u64, place.ceil() as u64], place.fract()))
}

/// The value at `fraction` of the way between two [`ordered`] ones of `kind`. For decimals it is a float.
pub fn interpolate(kind: Kind, [low, high]: [i64; 2], fraction: f64) -> Value<'static> {
    if let Some(places) = kind.places() {
        let between = (i128::from(high) - i128::from(low)) as f64 * fraction;
        return Value::float(match between {
            0.0 => Decimal::new(low.into(), places).to_float(),
            _ => (low as f64 + between) / POWERS_OF_TEN[usize::from(places)] as f64,
        });
    }
    if kind != Kind::Float {
        let step = ((i128::from(high) - i128::from(low)) as f64 * fraction).round() as i128;
        return Value::from_word(kind, (i128::from(low) + step).min(high.into()) as u64);
    }
    let [low, high] = [low, high].map(|point| f64::from_bits(float_order(point) as u64));
    let distance = high - low;
    Value::float(if low == high || fraction == 0.0 {
        low
    } else if distance.is_finite() {
        low + distance * fraction
    } else {
        low * (1.0 - fraction) + high * fraction
    })
}

/// The quantile `q`, by selection. `settled` values are known to be no greater than any after them.
pub fn select(values: &mut [i64], settled: &mut usize, q: f64, kind: Kind) -> Value<'static> {
    let Some(([low, high], fraction)) = ranks(q, values.len() as u64) else {
        return Value::NULL;
    };
    let start = if low as usize >= *settled {
        *settled
    } else {
        0
    };
    let around = [low, high].map(|rank| rank as usize - start);
    *settled = low as usize;
    interpolate(kind, at_ranks(&mut values[start..], around), fraction)
}

/// The quantile for each of `fractions`, of so many values that have been spilled and sorted.
pub fn select_sorted(
    values: &mut Groups,
    count: u64,
    fractions: &[f64],
    kind: Kind,
) -> Result<Vec<Value<'static>>, Error> {
    let wanted = Vec::from_iter(fractions.iter().map(|q| ranks(*q, count)));
    let (mut found, mut passed) = (vec![[0; 2]; wanted.len()], 0);
    values.each_batch::<Error>(Batch::ROWS, &mut |rows, arena| {
        let places = wanted.iter().flatten().flat_map(|(ranks, _)| ranks);
        for (found, rank) in found.as_flattened_mut().iter_mut().zip(places) {
            if let Some(row) = rank
                .checked_sub(passed)
                .filter(|row| *row < rows.count() as u64)
            {
                *found = rows.column(0, arena).words()[row as usize] as i64;
            }
        }
        passed += rows.count() as u64;
        Ok(())
    })?;
    let value = |(wanted, found): (Option<(_, f64)>, _)| {
        wanted.map_or(Value::NULL, |(_, fraction)| {
            interpolate(kind, found, fraction)
        })
    };
    Ok(wanted.into_iter().zip(found).map(value).collect())
}
