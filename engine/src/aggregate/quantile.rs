//! Exact quantiles: every value of each group.

use super::accumulator::{Accumulator, Pieces};
use mrql_compiler::Error;
use mrql_runtime::{Record, Sorter, Store};
use mrql_values::key::float_order;
use mrql_values::{Arena, Array, Batch, Kind, Value};
use std::sync::Arc;

/// Small, since a reducer holds a batch of records at a time.
const VALUES_PER_PIECE: usize = 128;

pub struct ExactQuantile {
    q: f64,
    kind: Kind,
    groups: Vec<Vec<i64>>,
    /// How many values the groups have room for.
    capacity: usize,
    /// The values of group 0 that have left memory, and how many they are.
    spilled: Option<(Sorter, u64)>,
}

/// A float or a duration as an integer of the same order.
#[inline(always)]
pub fn ordered(value: Value<'_>) -> i64 {
    if value.kind() == Kind::Float { float_order(value.as_int()) } else { value.as_int() }
}

/// The ranks, from 0, between which the quantile `q` of `count` values lies, and how far along.
pub fn ranks(q: f64, count: u64) -> Option<([u64; 2], f64)> {
    let place = q * count.checked_sub(1)? as f64;
    Some(([place.floor() as u64, place.ceil() as u64], place.fract()))
}

/// The value at `fraction` of the way between two [`ordered`] ones.
pub fn interpolate(kind: Kind, [low, high]: [i64; 2], fraction: f64) -> Value<'static> {
    if kind != Kind::Float {
        let step = ((i128::from(high) - i128::from(low)) as f64 * fraction).round() as i128;
        return Value::duration((i128::from(low) + step).min(high.into()) as i64);
    }
    let [low, high] = [low, high].map(|point| f64::from_bits(float_order(point) as u64));
    let distance = high - low;
    Value::float(if distance.is_finite() {
        low + distance * fraction
    } else {
        low * (1.0 - fraction) + high * fraction
    })
}

fn hand_on(group: u32, values: &[i64], pieces: &mut Pieces<'_>) -> Result<(), Error> {
    let mut piece = [[0; 8]; VALUES_PER_PIECE];
    values.chunks(VALUES_PER_PIECE).try_for_each(|values| {
        piece.iter_mut().zip(values).for_each(|(bytes, value)| *bytes = value.to_le_bytes());
        pieces(group, piece[..values.len()].as_flattened(), None)
    })
}

impl ExactQuantile {
    pub fn new(q: f64, kind: Kind) -> Self {
        Self { q, kind, groups: Vec::new(), capacity: 0, spilled: None }
    }

    #[inline(always)]
    fn change(&mut self, group: u32, change: impl FnOnce(&mut Vec<i64>)) {
        let values = &mut self.groups[group as usize];
        let before = values.capacity();
        change(values);
        self.capacity += values.capacity() - before;
    }

    fn select(&self, values: &mut [i64]) -> Value<'static> {
        let Some(([low, high], fraction)) = ranks(self.q, values.len() as u64) else { return Value::NULL };
        let (_, below, above) = values.select_nth_unstable(low as usize);
        let next = if high > low { above.iter().min().copied() } else { None };
        interpolate(self.kind, [*below, next.unwrap_or(*below)], fraction)
    }

    fn move_out(&mut self) -> Result<(), Error> {
        let Some((sorter, count)) = &mut self.spilled else { return Ok(()) };
        for value in std::mem::take(&mut self.groups[0]) {
            sorter.add(Record::new(&(value ^ i64::MIN).to_be_bytes(), 8, 8))?;
            *count += 1;
        }
        self.capacity = 0;
        Ok(())
    }

    fn select_spilled(&self, sorter: Sorter, count: u64) -> Result<Value<'static>, Error> {
        let Some((wanted, fraction)) = ranks(self.q, count) else { return Ok(Value::NULL) };
        let (sorted, mut found, mut rank) = (sorter.finish()?, [0; 2], 0);
        let mut cursor = sorted.cursor();
        while let Some(records) = cursor.next_batch()?.filter(|_| rank <= wanted[1]) {
            for record in records {
                let value = i64::from_be_bytes(record.key().as_chunks().0[0]) ^ i64::MIN;
                found
                    .iter_mut()
                    .zip(wanted)
                    .filter(|(_, wanted)| *wanted == rank)
                    .for_each(|(found, _)| *found = value);
                rank += 1;
            }
        }
        Ok(interpolate(self.kind, found, fraction))
    }
}

impl Accumulator for ExactQuantile {
    fn grow(&mut self, groups: usize) {
        self.groups.resize_with(groups, Vec::new);
    }

    fn add(&mut self, groups: &[u32], arguments: Batch<'_>) {
        for group in groups {
            mrql_runtime::prefetch(self.groups[*group as usize].as_ptr_range().end);
        }
        for (group, value) in groups.iter().zip(arguments.columns()[0].iter()).filter(|(_, value)| !value.is_null()) {
            self.change(*group, |values| values.push(ordered(value)));
        }
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.change(group, |values| values.extend(piece.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word))));
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        self.capacity = 0;
        (0..).zip(std::mem::take(&mut self.groups)).try_for_each(|(group, values)| hand_on(group, &values, pieces))
    }

    fn release(&mut self, groups: &[u32], pieces: &mut Pieces<'_>) -> Result<(), Error> {
        for group in groups {
            let values = &mut self.groups[*group as usize];
            // Just short of a piece, so that its vector need not grow past one.
            if values.len() >= VALUES_PER_PIECE - 4 {
                hand_on(*group, values, pieces)?;
                values.clear();
            }
        }
        Ok(())
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Array<'a>, Error> {
        self.move_out()?;
        let results = arena.alloc_slice_fill_iter(
            std::mem::take(&mut self.groups).into_iter().map(|mut values| self.select(&mut values)),
        );
        if let Some((sorter, count)) = self.spilled.take() {
            results[0] = self.select_spilled(sorter, count)?;
        }
        self.capacity = 0;
        Ok(Array::from_values(self.kind, results, arena))
    }

    fn bytes(&self) -> usize {
        self.capacity * size_of::<i64>() + self.groups.capacity() * size_of::<Vec<i64>>()
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        self.spilled.get_or_insert_with(|| (Sorter::new(store, limit), 0));
        self.move_out()
    }
}
