//! What one pass learns of a column, in bounded memory.

use super::frequent::FrequentValues;
use super::histogram::Histogram;
use mrql_runtime::partition::hash;
use mrql_values::{Arena, Array, Constant, Kind, Type, Value, row};
use std::cmp::Ordering;

/// Times get fine bins, since their histogram is also drawn across the whole screen.
const BINS: usize = 512;
const TIME_BINS: usize = 8192;

#[derive(Clone)]
pub struct ColumnProfile {
    /// With dots between the parts of its `path`.
    pub name: String,
    /// The column, and then the keys that lead to a field inside it.
    pub path: Vec<String>,
    pub ty: Type,
    pub rows: u64,
    pub nulls: u64,
    pub least: Constant,
    pub greatest: Constant,
    pub values: FrequentValues,
    /// Only of numbers and times.
    histogram: Histogram,
}

fn hash_of(value: Value<'_>, scratch: &mut Vec<u8>) -> u64 {
    match value.kind() {
        kind if kind.is_held_as_text() => hash(value.as_str().as_bytes()),
        Kind::List => {
            scratch.clear();
            row::write(value, scratch);
            hash(scratch)
        }
        _ => hash(&value.word().to_le_bytes()),
    }
}

impl ColumnProfile {
    /// A profile of no rows. It counts exactly for as long as there are at most `counted_values` different ones.
    pub fn new(path: Vec<String>, ty: &Type, counted_values: usize) -> Self {
        Self {
            name: path.join("."),
            path,
            ty: ty.clone(),
            rows: 0,
            nulls: 0,
            least: Constant::Null,
            greatest: Constant::Null,
            values: FrequentValues::new(counted_values),
            histogram: Histogram::new(if ty.is_moment() { TIME_BINS } else { BINS }),
        }
    }

    pub fn is_temporal(&self) -> bool {
        self.ty.is_moment()
    }

    fn has_sizes(&self) -> bool {
        self.is_temporal() || self.ty.is_quantity()
    }

    /// Up to so many counts: of equal parts of its range, or else of its commonest values.
    pub fn distribution(&self, parts: usize) -> Vec<u64> {
        match self.has_sizes() {
            true => self.histogram.parts(
                parts,
                if matches!(self.ty, Type::Float | Type::Decimal(_)) {
                    0.0
                } else {
                    1.0
                },
            ),
            false => self
                .values
                .commonest(parts)
                .into_iter()
                .map(|(_, count)| count)
                .collect(),
        }
    }

    pub fn add(&mut self, column: &Array<'_>) {
        let present = Vec::from_iter(column.iter().filter(|value| !value.is_null()));
        self.rows += column.len() as u64;
        self.nulls += (column.len() - present.len()) as u64;
        if self.has_sizes() {
            let sizes = present.iter().map(|value| value.to_float());
            self.histogram
                .add(&Vec::from_iter(sizes.filter(|size| size.is_finite())));
        }
        let mut scratch = Vec::new();
        // A value that has been counted before cannot be a new extreme.
        let new = present
            .into_iter()
            .filter(|value| self.values.add(hash_of(*value, &mut scratch), *value));
        let new = Vec::from_iter(new);
        self.extend_range(&new);
    }

    fn extend_range(&mut self, values: &[Value<'_>]) {
        if !self.ty.is_ordered() {
            return;
        }
        for (kept, wanted) in [
            (&mut self.least, Ordering::Less),
            (&mut self.greatest, Ordering::Greater),
        ] {
            let best = values.iter().copied().reduce(|best, next| {
                if next.order(best) == wanted {
                    next
                } else {
                    best
                }
            });
            if let Some(best) = best.filter(|best| {
                *kept == Constant::Null || best.order(kept.value(&Arena::new())) == wanted
            }) {
                *kept = best.into();
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.nulls += other.nulls;
        if other.least != Constant::Null {
            let arena = Arena::new();
            self.extend_range(&[other.least.value(&arena), other.greatest.value(&arena)]);
        }
        self.values.merge(other.values);
        self.histogram.merge(other.histogram);
    }

    /// How many different values it has. An estimate never passes the number of values.
    pub fn distinct(&self) -> u64 {
        self.values.distinct().min(self.rows - self.nulls)
    }
}
