//! Reduces each group to one row.

use super::ReduceOutput;
use crate::Error;
use crate::aggregate::{
    Aggregator, AggregatorCode, interpolate, interpolated_kind, ordered, ranks,
};
use crate::context::TaskContext;
use crate::record::{Decoder, bundle, read_keys, tag, unbundle};
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_compiler::plan::{RecordColumns, ShuffleWork, Splitting};
use mrql_runtime::{Cursor, Piece, Record, Reducer, SegmentWriter, Sorted};
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Array, Value};

pub struct AggregateReducer<'c> {
    work: &'c ShuffleWork,
    aggregates: &'c [Aggregate],
    aggregator: Aggregator<'c>,
    decoder: Decoder<'c>,
    output: ReduceOutput<'c>,
    /// The key of each group in the aggregator, bundled, unless no column of it is wanted.
    keys: Vec<u8>,
    /// How many columns of a key must be read to get at those that are used.
    wanted_keys: usize,
}

impl<'c> AggregateReducer<'c> {
    pub fn new(
        work: &'c ShuffleWork,
        code: &'c AggregatorCode,
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        let (aggregator, decoder) = (
            Aggregator::new(code, context),
            Decoder::new(&work.records[0], &code.inputs, 1),
        );
        let wanted_keys = work
            .keys()
            .iter()
            .rposition(|key| output.pipeline.reads(key))
            .map_or(0, |last| last + 1);
        Self {
            work,
            aggregates: &code.aggregates,
            aggregator,
            decoder,
            output,
            keys: Vec::new(),
            wanted_keys,
        }
    }

    fn layout(&self) -> &'c RecordColumns {
        &self.work.records[0]
    }

    fn absorb<'a>(&mut self, records: &[Record<'a>], arena: &'a Arena) -> Result<(), Error> {
        let (mut count, mut groups) = (self.aggregator.groups(), Vec::with_capacity(records.len()));
        for record in records {
            if record.starts_group && self.wanted_keys > 0 {
                bundle(record.key(), &mut self.keys);
            }
            count += usize::from(record.starts_group);
            groups.push(count as u32 - 1);
        }
        self.aggregator.grow(count);
        let is_row = |record: &Record<'_>| record.value()[0] == tag::ROW;
        if !records.is_empty() && records.iter().all(is_row) {
            return self
                .aggregator
                .add(&groups, self.decoder.read(records, arena), arena);
        }
        let (row_groups, mut rows): (Vec<u32>, Vec<Record<'_>>) = groups
            .iter()
            .zip(records)
            .filter(|(_, record)| is_row(record))
            .unzip();
        // A group may have started with a record that is no row.
        for (row, pair) in rows.iter_mut().skip(1).zip(row_groups.windows(2)) {
            row.starts_group = pair[0] != pair[1];
        }
        if !rows.is_empty() {
            self.aggregator
                .add(&row_groups, self.decoder.read(&rows, arena), arena)?;
        }
        self.aggregator.merge(
            groups.into_iter().zip(records.iter().map(Record::value)),
            arena,
        )
    }

    /// Writes all groups. `known` has the results that did not come from the aggregator's only group.
    fn write(
        &mut self,
        known: &[(usize, Value<'static>)],
        arena: &Arena,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let (rows, layout) = (self.aggregator.groups(), self.layout());
        if rows == 0 {
            return Ok(());
        }
        let mut keys = Vec::with_capacity(rows);
        keys.extend(unbundle(&self.keys));
        keys.resize(rows, &[]);
        let keys = read_keys(layout, self.wanted_keys, &mut keys, arena);
        let mut results = self.aggregator.results(arena)?;
        known
            .iter()
            .for_each(|(aggregate, value)| results[*aggregate] = Array::repeat(*value, 1, arena));
        self.keys.clear();
        self.output
            .write(keys.with_columns(&results, arena), arena, out)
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

    /// The value in the order key of a record of a split by rank.
    fn ranked(&self, record: &Record<'_>, arena: &Arena) -> Option<i64> {
        let ty = &self.layout().order[0].column.ty;
        let value = (record.value()[0] == tag::ROW)
            .then(|| key::read(&mut record.order(), ty, Direction::Ascending, arena));
        value.filter(|value| !value.is_null()).map(ordered)
    }

    /// The value of this rank, among pieces that have `counts` values.
    fn value_at(&self, mut rank: u64, pieces: &[Piece], counts: &[u64]) -> Result<i64, Error> {
        let arena = Arena::new();
        for (piece, count) in pieces.iter().zip(counts) {
            let mut cursor = Cursor::over(&piece.records);
            if rank >= *count {
                rank -= count;
                continue;
            }
            while let Some(records) = cursor.next_batch()? {
                for value in records
                    .iter()
                    .filter_map(|record| self.ranked(record, &arena))
                {
                    let Some(later) = rank.checked_sub(1) else {
                        return Ok(value);
                    };
                    rank = later;
                }
            }
        }
        unreachable!("a rank is less than the count of all pieces")
    }
}

impl Reducer for AggregateReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, records: &Sorted, out: &mut SegmentWriter) -> Result<(), Error> {
        let (mut cursor, mut arena) = (records.cursor(), Arena::new());
        while let Some(records) = cursor.next_batch()? {
            // Only the last group of a batch can go on in the next.
            let last = records.iter().rposition(|record| record.starts_group);
            if let Some(last) = last {
                self.absorb(&records[..last], &arena)?;
                self.write(&[], &arena, out)?;
            }
            self.absorb(&records[last.unwrap_or(0)..], &arena)?;
            self.aggregator.make_room()?;
            arena.reset();
        }
        self.write(&[], &arena, out)
    }

    /// A summary is a count for each of [`counted`](Self::counted), then the states of the other aggregates.
    fn survey(&mut self, piece: &Sorted) -> Result<Vec<u8>, Error> {
        let (mut cursor, mut arena, mut values) = (piece.cursor(), Arena::new(), 0);
        let is_ranked = self.work.splitting == Splitting::ByRank;
        while let Some(records) = cursor.next_batch()? {
            self.absorb(&records, &arena)?;
            if is_ranked {
                values += records
                    .iter()
                    .filter_map(|record| self.ranked(record, &arena))
                    .count() as i64;
                self.counted()
                    .try_for_each(|(aggregate, _)| self.aggregator.discard(aggregate))?;
                self.aggregator.grow(1);
            }
            self.aggregator.make_room()?;
            arena.reset();
        }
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
        self.keys.clear();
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
        let (arena, mut known) = (Arena::new(), Vec::new());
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
        bundle(key, &mut self.keys);
        self.aggregator.grow(1);
        self.aggregator.merge(
            summaries.into_iter().flatten().map(|value| (0, value)),
            &arena,
        )?;
        self.aggregator.make_room()?;
        self.write(&known, &arena, out)
    }
}
