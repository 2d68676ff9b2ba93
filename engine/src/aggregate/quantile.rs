//! Exact quantiles: every value of each group, kept once for all quantiles of one column. `mad` keeps the same.

use super::accumulator::{Accumulator, Pieces};
use super::mad::{mad, mad_of_spilled};
use super::order_statistics::{interpolate, ordered, ranks, select, select_sorted};
use super::packed_values::{self, PackedValues};
use super::spill::Spill;
use crate::{Error, growth};
use mrql_runtime::{Shape, Store};
use mrql_values::key::{Direction, float_order};
use mrql_values::{Arena, Array, Batch, Kind, Type, Value};
use std::sync::Arc;

/// Small, since a reducer holds a batch of records at a time.
const VALUES_PER_PIECE: usize = 256;

/// A combiner hands its values on once it has so many for each group, and at least enough to fill the cache.
const RELEASED_PER_GROUP: usize = 32;
const LEAST_RELEASED: usize = 64 << 10;
/// The values of an only group are packed once they are so many, which in a combiner they never are.
const LEAST_PACKED: usize = 2 * LEAST_RELEASED;
/// Each quantile of packed values takes a pass over them, so for more it costs less to unpack them.
const MOST_PASSES: usize = 8;

/// What is wanted of each group's values.
#[derive(Clone)]
pub enum Statistics {
    Quantiles(Vec<f64>),
    Mad,
}

pub struct ExactQuantile {
    statistics: Statistics,
    kind: Kind,
    groups: usize,
    /// The values in the order of their coming, and the group of each. Appending to one log misses no cache.
    /// While there is only one group, there are no owners.
    values: Vec<i64>,
    owners: Vec<u32>,
    /// Both are kept for their memory.
    grouped: Vec<i64>,
    words: Vec<u64>,
    /// Earlier values of group 0.
    packed: PackedValues,
    /// The values of group 0 that have left memory, and how many they are.
    spilled: Option<(Spill, u64)>,
}

fn hand_on(group: u32, values: &[i64], kind: Kind, pieces: &mut Pieces<'_>) -> Result<(), Error> {
    let mut scratch = Vec::new();
    let mut piece = Vec::new();
    for values in values.chunks(VALUES_PER_PIECE) {
        piece.clear();
        packed_values::pack(values, kind, &mut scratch, &mut piece);
        pieces(group, &piece, None)?;
    }
    Ok(())
}

impl ExactQuantile {
    pub fn new(statistics: Statistics, kind: Kind) -> Self {
        Self {
            statistics,
            kind,
            groups: 0,
            values: Vec::new(),
            owners: Vec::new(),
            grouped: Vec::new(),
            words: Vec::new(),
            packed: PackedValues::new(kind),
            spilled: None,
        }
    }

    /// Gives `receive` the values of each group, and empties the log. It is a counting sort, if it has to be any.
    fn each_group(
        &mut self,
        mut receive: impl FnMut(u32, &mut [i64]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut ends = vec![0; self.groups];
        if self.groups == 1 {
            ends[0] = self.values.len();
            std::mem::swap(&mut self.values, &mut self.grouped);
        } else if self.owners.is_sorted() {
            (0..).zip(&mut ends).for_each(|(group, end)| {
                *end = self.owners.partition_point(|owner| *owner <= group)
            });
            std::mem::swap(&mut self.values, &mut self.grouped);
        } else {
            self.owners
                .iter()
                .for_each(|owner| ends[*owner as usize] += 1);
            ends.iter_mut()
                .fold(0, |start, end| start + std::mem::replace(end, start));
            self.grouped.resize(self.values.len(), 0);
            for (owner, value) in self.owners.iter().zip(&self.values) {
                let end = &mut ends[*owner as usize];
                self.grouped[*end] = *value;
                *end += 1;
            }
        }
        self.values.clear();
        self.owners.clear();
        let received = (0..).zip(ends).try_fold(0, |start, (group, end)| {
            receive(group, &mut self.grouped[start..end]).map(|()| end)
        });
        received.map(drop)
    }

    /// Moves the values of group 0 from the log to the packed ones.
    fn pack(&mut self) {
        if self.owners.is_empty() {
            self.packed.extend(&self.values);
            return self.values.clear();
        }
        let mut owners = self.owners.iter();
        let own = self.values.extract_if(.., |_| owners.next() == Some(&0));
        self.packed.extend(&Vec::from_iter(own));
        self.owners.retain(|owner| *owner != 0);
    }

    /// Makes room in the log for so many values.
    fn reserve(&mut self, more: usize) {
        if self.groups == 1 && self.values.len() >= LEAST_PACKED {
            self.pack();
        }
        growth::reserve(&mut self.values, more);
    }

    /// Moves the packed values back to the log.
    fn unpack(&mut self) -> Result<(), Error> {
        self.values.reserve(self.packed.count());
        self.packed.drain::<Error>(|words| {
            self.values.extend(words.iter().map(|word| *word as i64));
            Ok(())
        })?;
        self.grow(self.groups);
        Ok(())
    }

    /// Moves the values of group 0 to the spill, if there is one.
    fn move_out(&mut self) -> Result<(), Error> {
        let Some((mut spill, count)) = self.spilled.take() else {
            return Ok(());
        };
        self.pack();
        let count = count + self.packed.count() as u64;
        self.packed.drain(|words| spill.add_words(words))?;
        self.spilled = Some((spill, count));
        Ok(())
    }

    /// The quantiles of group 0 if it is too large for the log, which then has none of its values.
    fn of_large_group(&mut self, fractions: &[f64]) -> Result<Option<Vec<Value<'static>>>, Error> {
        self.move_out()?;
        if let Some((spill, count)) = self.spilled.take() {
            return select_sorted(
                spill.sorted()?.for_the_last_time(),
                count,
                fractions,
                self.kind,
            )
            .map(Some);
        }
        if self.packed.count() == 0 || fractions.len() > MOST_PASSES {
            return self.unpack().map(|()| None);
        }
        self.pack();
        let mut packed = std::mem::replace(&mut self.packed, PackedValues::new(self.kind));
        let quantile = |q: &f64| {
            let (around, fraction) = ranks(*q, packed.count() as u64)?;
            let values = packed.at_ranks(around.map(|rank| rank as usize));
            Some(interpolate(self.kind, values, fraction))
        };
        Ok(fractions.iter().map(quantile).collect())
    }

    /// The `mad` of each group, and then forgets them all.
    fn mads<'a>(&mut self, arena: &'a Arena) -> Result<Array<'a>, Error> {
        self.move_out()?;
        self.unpack()?;
        let kind = self.kind;
        let mut mads = Vec::with_capacity(self.groups);
        self.each_group(|_, values| {
            mads.push(mad(values, kind));
            Ok(())
        })?;
        if let Some(spilled) = self.spilled.take() {
            mads[0] = mad_of_spilled(spilled, kind)?;
        }
        self.groups = 0;
        Ok(Array::from_values(kind, &mads, arena))
    }
}

impl Accumulator for ExactQuantile {
    fn grow(&mut self, groups: usize) {
        self.groups = groups;
        if groups > 1 {
            self.owners.resize(self.values.len(), 0);
        }
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, arena: &'a Arena) {
        let column = arguments.columns()[0].flatten(arena);
        let has_owners = self.groups > 1;
        self.reserve(groups.len());
        if column.validity().is_none() {
            let words = column.words().iter().map(|word| *word as i64);
            match column.kind() {
                Kind::Float => self.values.extend(words.map(float_order)),
                _ => self.values.extend(words),
            }
            return self
                .owners
                .extend_from_slice(if has_owners { groups } else { &[] });
        }
        let present = crate::selection(column.len(), arena, |row| !column.is_null(row));
        self.values
            .extend(present.iter().map(|row| ordered(column.get(*row as usize))));
        self.owners.extend(
            present
                .iter()
                .filter(|_| has_owners)
                .map(|row| groups[*row as usize]),
        );
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.reserve(VALUES_PER_PIECE);
        packed_values::unpack(piece, self.kind, &mut self.words);
        self.values
            .extend(self.words.iter().map(|word| *word as i64));
        if self.groups > 1 {
            self.owners.resize(self.values.len(), group);
        }
    }

    fn release(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        if self.values.len() < (self.groups * RELEASED_PER_GROUP).max(LEAST_RELEASED) {
            return Ok(());
        }
        let kind = self.kind;
        self.each_group(|group, values| hand_on(group, values, kind, pieces))
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        let kind = self.kind;
        self.unpack()?;
        self.each_group(|group, values| hand_on(group, values, kind, pieces))?;
        self.groups = 0;
        Ok(())
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        let Statistics::Quantiles(fractions) = self.statistics.clone() else {
            return Ok(vec![self.mads(arena)?]);
        };
        let of_large_group = self.of_large_group(&fractions)?;
        let kind = self.kind;
        let mut columns = vec![Vec::with_capacity(self.groups); fractions.len()];
        self.each_group(|_, values| {
            let mut settled = 0;
            columns
                .iter_mut()
                .zip(&fractions)
                .for_each(|(column, q)| column.push(select(values, &mut settled, *q, kind)));
            Ok(())
        })?;
        for (column, value) in columns.iter_mut().zip(of_large_group.unwrap_or_default()) {
            column[0] = value;
        }
        self.groups = 0;
        let kind = kind.places().map_or(kind, |_| Kind::Float);
        Ok(columns
            .iter()
            .map(|column| Array::from_values(kind, column, arena))
            .collect())
    }

    /// With the room that growing and grouping would take.
    fn bytes(&self) -> usize {
        3 * (self.values.len() + self.packed.count()) * size_of::<i64>()
            + 2 * size_of_val(self.owners.as_slice())
            + self.groups * size_of::<usize>()
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        let shape = Shape {
            order: vec![(Type::Int, Direction::Ascending)],
            ..Shape::default()
        };
        (self.spilled).get_or_insert_with(|| (Spill::new(shape, store, limit), 0));
        self.move_out()
    }
}
