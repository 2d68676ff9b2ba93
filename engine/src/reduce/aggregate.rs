//! Reduces each group to one row.

use super::{BATCH_ROWS, ReduceOutput};
use crate::aggregate::{
    Aggregator, AggregatorCode, interpolate, interpolated_kind, ordered, ranks,
};
use crate::context::TaskContext;
use crate::record::{absent, bundle, content_place, places_in, read_key, unbundle};
use crate::{Error, number_groups, selection};
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_compiler::plan::{ShuffleWork, Splitting};
use mrql_runtime::{Groups, Piece, Reducer, Rows, SegmentWriter, Shape};
use mrql_values::{Arena, Array, Batch, Value};

pub struct AggregateReducer<'c> {
    work: &'c ShuffleWork,
    shape: &'c Shape,
    aggregates: &'c [Aggregate],
    aggregator: Aggregator<'c>,
    /// Where the aggregator's inputs are in the shuffle.
    inputs: Vec<usize>,
    output: ReduceOutput<'c>,
    /// For each column of the key, whether it is used.
    is_wanted: Vec<bool>,
}

impl<'c> AggregateReducer<'c> {
    pub fn new(
        (work, shape): (&'c ShuffleWork, &'c Shape),
        code: &'c AggregatorCode,
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        Self {
            work,
            shape,
            aggregates: &code.aggregates,
            aggregator: Aggregator::new(code, context),
            inputs: places_in(shape, work, &code.inputs),
            is_wanted: work
                .keys()
                .iter()
                .map(|key| output.pipeline.reads(key))
                .collect(),
            output,
        }
    }

    /// Adds `rows` to the aggregator's last group, and to new ones after it.
    fn absorb<'a>(&mut self, rows: Rows<'a>, arena: &'a Arena) -> Result<(), Error> {
        let groups = number_groups(rows.starts, self.aggregator.groups() as u32, arena);
        self.aggregator.grow(groups[groups.len() - 1] as usize + 1);
        let content = content_place(self.shape, self.work);
        // The word of a null is 0.
        let contents = rows.column(content, arena).words();
        if contents.iter().fold(0, |any, content| any | content) == 0 {
            return (self.aggregator).add(groups, rows.columns(&self.inputs, arena), arena);
        }
        let plain = selection(rows.count(), arena, |row| contents[row] == 0);
        if !plain.is_empty() {
            self.aggregator.add(
                arena.alloc_slice_fill_iter(plain.iter().map(|row| groups[*row as usize])),
                rows.select(plain, arena).columns(&self.inputs, arena),
                arena,
            )?;
        }
        self.aggregator.merge_rows(groups, rows, content, arena)
    }

    /// The keys of the groups that end among `rows`, whose last row ends one.
    fn keys<'a>(&self, rows: Rows<'a>, arena: &'a Arena) -> Batch<'a> {
        let is_last = |row: usize| rows.starts.get(row + 1).is_none_or(|starts| *starts);
        let lasts = rows.select(selection(rows.count(), arena, is_last), arena);
        let column = |(at, is_wanted): (usize, &bool)| match is_wanted {
            true => lasts.column(at, arena),
            false => absent(lasts.count(), arena),
        };
        Batch::new(
            arena,
            lasts.count(),
            self.is_wanted.iter().enumerate().map(column),
        )
    }

    /// Writes all groups, which have these `keys`. `known` has the results that did not come from the only one.
    fn write<'a>(
        &mut self,
        keys: Batch<'a>,
        known: &[(usize, Value<'static>)],
        arena: &'a Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let mut results = self.aggregator.results(arena)?;
        known
            .iter()
            .for_each(|(aggregate, value)| results[*aggregate] = Array::repeat(*value, 1, arena));
        self.output
            .write(keys.with_columns(&results, arena), arena, out)
    }

    /// Writes the only group, whose key has these bytes.
    fn write_one(
        &mut self,
        key: &[u8],
        known: &[(usize, Value<'static>)],
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let arena = Arena::new();
        self.write(read_key(&self.shape.keys, key, &arena), known, &arena, out)
    }

    /// The aggregates that a piece of a split key sums up in one number.
    fn counted(&self) -> impl Iterator<Item = (usize, &'c Aggregate)> + use<'c> {
        let is_counted = matches!(
            self.work.splitting,
            Splitting::ByValues(_) | Splitting::ByRank
        );
        self.aggregates
            .iter()
            .enumerate()
            .filter(move |(_, aggregate)| is_counted && !aggregate.merges_cheaply())
    }

    /// The values that are not null among `rows` of a split by rank.
    fn ranked<'a>(&self, rows: Rows<'a>, arena: &'a Arena) -> impl Iterator<Item = i64> + use<'a> {
        let values = rows.column(self.shape.keys.len(), arena).iter();
        values.filter(|value| !value.is_null()).map(ordered)
    }

    /// The value of this rank, among pieces that have `counts` values.
    fn value_at(&self, mut rank: u64, pieces: &[Piece], counts: &[u64]) -> Result<i64, Error> {
        let is_passed =
            |(_, count): &(&Piece, &u64)| rank.checked_sub(**count).map(|it| rank = it).is_some();
        let mut later = pieces.iter().zip(counts).skip_while(is_passed);
        let (piece, _) = later
            .next()
            .expect("a rank is less than the count of all pieces");
        let (mut passed, mut found) = (0, 0);
        piece.each_batch::<Error>(self.shape, BATCH_ROWS, &mut |rows, arena| {
            for value in self.ranked(rows, arena) {
                found = if passed == rank { value } else { found };
                passed += 1;
            }
            Ok(())
        })?;
        Ok(found)
    }
}

impl Reducer for AggregateReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        // Only the last group of a batch can go on in the next. This is its key.
        let mut open = Vec::new();
        groups
            .for_the_last_time()
            .each_batch(BATCH_ROWS, &mut |rows, arena| {
                let last = rows.starts.iter().rposition(|starts| *starts);
                if let Some(last) = last {
                    if rows.starts[0] && self.aggregator.groups() > 0 {
                        self.write_one(&open, &[], out)?;
                    }
                    if last > 0 {
                        self.absorb(rows.slice(0..last), arena)?;
                        self.write(self.keys(rows.slice(0..last), arena), &[], arena, out)?;
                    }
                    rows.write_key(last, &mut open);
                }
                self.absorb(rows.slice(last.unwrap_or(0)..rows.count()), arena)?;
                self.aggregator.make_room()
            })?;
        self.write_one(&open, &[], out)
    }

    /// A summary is a count for each of [`counted`](Self::counted), then the states of the other aggregates.
    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        let (is_ranked, mut values) = (self.work.splitting == Splitting::ByRank, 0);
        piece.each_batch(BATCH_ROWS, &mut |rows, arena| {
            self.absorb(rows, arena)?;
            if is_ranked {
                values += self.ranked(rows, arena).count() as i64;
                self.counted()
                    .try_for_each(|(aggregate, _)| self.aggregator.discard(aggregate))?;
                self.aggregator.grow(1);
            }
            self.aggregator.make_room()
        })?;
        let mut summary = Vec::new();
        for (aggregate, _) in self.counted() {
            let count = if is_ranked {
                values
            } else {
                self.aggregator.take_count(aggregate)?
            };
            bundle(&count.to_le_bytes(), &mut summary);
        }
        self.aggregator.summarise(&mut summary)?;
        Ok(summary)
    }

    fn stitch(
        &mut self,
        key: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        if index > 0 {
            return Ok(());
        }
        let mut known = Vec::new();
        let mut summaries: Vec<_> = pieces
            .iter()
            .map(|piece| unbundle(&piece.summary))
            .collect();
        for (number, aggregate) in self.counted() {
            let counts: Vec<u64> = summaries
                .iter_mut()
                .filter_map(|parts| Some(u64::from_le_bytes(*parts.next()?.first_chunk()?)))
                .collect();
            let total = counts.iter().sum();
            let value = match aggregate.function {
                AggregateFunction::Quantile(q) => match ranks(q, total) {
                    Some(([low, high], fraction)) => {
                        let around = [
                            self.value_at(low, pieces, &counts)?,
                            self.value_at(high, pieces, &counts)?,
                        ];
                        interpolate(interpolated_kind(aggregate), around, fraction)
                    }
                    None => Value::NULL,
                },
                _ => Value::int(total as i64),
            };
            known.push((number, value));
        }
        self.aggregator.grow(1);
        (self.aggregator).merge_summaries(summaries.into_iter().flatten())?;
        self.aggregator.make_room()?;
        self.write_one(key, &known, out)
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.finish()
    }
}
