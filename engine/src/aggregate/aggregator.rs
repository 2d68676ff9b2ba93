//! All the aggregates of an operator, for many groups.

use super::accumulator::{Accumulator, Pieces};
use super::compiled::{CompiledAggregates, CompiledAggregatesCode};
use super::registry::{accumulator, share_accumulator};
use crate::Error;
use crate::context::TaskContext;
use crate::record::{Content, bundle, read_columns};
use crate::routine::{CodeMaker, States};
use crate::{places, selection};
use mrql_compiler::expr::{Column, Columns};
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_runtime::{Rows, Store};
use mrql_values::{Arena, Array, Batch, Value, row};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The code of some aggregates.
pub struct AggregatorCode {
    pub aggregates: Vec<Aggregate>,
    /// The columns that they read.
    pub inputs: Vec<Column>,
    pub compiled: CompiledAggregatesCode,
    /// How many [entries](Aggregator::entries) all results so far have been made from.
    pub entries: AtomicU64,
}

impl AggregatorCode {
    pub fn new(aggregates: &[Aggregate], maker: &mut CodeMaker) -> Self {
        let inputs = Vec::from_iter(
            aggregates
                .iter()
                .flat_map(|aggregate| aggregate.arguments.clone())
                .collect::<Columns>(),
        );
        Self {
            aggregates: aggregates.to_vec(),
            compiled: CompiledAggregatesCode::new(aggregates, &inputs, maker),
            inputs,
            entries: AtomicU64::new(0),
        }
    }
}

/// An accumulator, and where its arguments are among the inputs.
struct Member {
    accumulator: Box<dyn Accumulator>,
    arguments: Vec<usize>,
    /// The aggregates whose results it gives.
    aggregates: Vec<usize>,
}

/// The states of some groups, numbered from 0.
pub struct Aggregator<'c> {
    code: &'c AggregatorCode,
    compiled: CompiledAggregates<'c>,
    /// By aggregate; absent for one that is compiled, or shares the accumulator of an earlier one.
    members: Vec<Option<Member>>,
    groups: usize,
    store: &'c Arc<Store>,
}

/// A piece starts with the number of its aggregate. In a summary, this one stands for all compiled states.
const COMPILED: u32 = u32::MAX;

impl<'c> Aggregator<'c> {
    pub fn new(code: &'c AggregatorCode, context: TaskContext<'c>) -> Self {
        let all = &code.aggregates;
        let member = |at: usize| {
            let sharers = (0..all.len())
                .filter(|other| *other == at || share_accumulator(&all[at], &all[*other]));
            let aggregates = Some(Vec::from_iter(sharers)).filter(|sharers| sharers[0] == at)?;
            let accumulator = accumulator(
                &Vec::from_iter(aggregates.iter().map(|at| &all[*at])),
                context.library,
            )?;
            Some(Member {
                accumulator,
                arguments: places(&all[at].arguments, &code.inputs),
                aggregates,
            })
        };
        let compiled = CompiledAggregates::new(&code.compiled, context.library);
        let members = (0..all.len()).map(member).collect();
        Self {
            code,
            compiled,
            members,
            groups: 0,
            store: context.store,
        }
    }

    fn accumulators(&mut self) -> impl Iterator<Item = &mut Member> {
        self.members.iter_mut().flatten()
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    pub fn grow(&mut self, groups: usize) {
        self.groups = groups;
        self.compiled.states.resize(groups);
        self.accumulators()
            .for_each(|member| member.accumulator.grow(groups));
    }

    pub fn bytes(&self) -> usize {
        self.compiled.states.bytes()
            + self
                .members
                .iter()
                .flatten()
                .map(|member| member.accumulator.bytes())
                .sum::<usize>()
    }

    /// Adds each row, which has the code's inputs, to its group.
    pub fn add<'a>(
        &mut self,
        groups: &[u32],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.accumulators().for_each(|member| {
            member
                .accumulator
                .add(groups, rows.project(&member.arguments, arena), arena)
        });
        self.compiled.step(groups, rows, arena)
    }

    /// Whether every aggregate is `count()`.
    pub fn only_counts_rows(&self) -> bool {
        self.code.aggregates.iter().all(|aggregate| {
            matches!(&aggregate.function, AggregateFunction::Compiled(it) if it.counts_rows())
        })
    }

    /// Adds so many `rows` to each of `groups` in one step. It must [only count rows](Self::only_counts_rows).
    pub fn count_rows(&mut self, groups: &[u32], rows: usize, arena: &Arena) -> Result<(), Error> {
        let counts = Array::repeat(Value::int(rows as i64), groups.len(), arena);
        let states = self.code.compiled.kinds().map(|_| counts);
        self.compiled
            .merge(groups, Batch::new(arena, groups.len(), states), arena)
    }

    /// How many different things its accumulators have had to remember: the most of any.
    pub fn entries(&self) -> usize {
        let members = self.members.iter().flatten();
        members
            .map(|it| it.accumulator.entries())
            .max()
            .unwrap_or(0)
    }

    /// Merges into their groups the states and the pieces among `rows`, whose [`Content`] is in the column `content`.
    pub fn merge_rows<'a>(
        &mut self,
        groups: &[u32],
        rows: Rows<'a>,
        content: usize,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let contents = rows.column(content, arena).words();
        let with = |it: Content| selection(rows.count(), arena, |row| contents[row] == it as u64);
        for row in with(Content::Piece).iter().map(|row| *row as usize) {
            self.merge_piece(groups[row], rows.payload(row));
        }
        let merged = with(Content::States);
        if merged.is_empty() {
            return Ok(());
        }
        let states = Vec::from_iter((content + 1..).take(self.code.compiled.kinds().len()));
        self.compiled.merge(
            arena.alloc_slice_fill_iter(merged.iter().map(|row| groups[*row as usize])),
            rows.select(merged, arena).columns(&states, arena),
            arena,
        )
    }

    fn merge_piece(&mut self, group: u32, piece: &[u8]) {
        if let Some((number, piece)) = piece.split_first_chunk()
            && let Some(member) = &mut self.members[u32::from_le_bytes(*number) as usize]
        {
            member.accumulator.merge(group, piece);
        }
    }

    /// Merges into the only group the `parts` of what others have [summarised](Self::summarise).
    pub fn merge_summaries<'p>(
        &mut self,
        parts: impl Iterator<Item = &'p [u8]>,
    ) -> Result<(), Error> {
        let (arena, mut states) = (Arena::new(), Vec::new());
        for part in parts {
            match part.strip_prefix(&COMPILED.to_le_bytes()) {
                Some(bytes) => states.push(bytes),
                None => self.merge_piece(0, part),
            }
        }
        if states.is_empty() {
            return Ok(());
        }
        let others = read_columns(&mut states, self.code.compiled.kinds(), &arena);
        self.compiled.merge(&vec![0; others.rows()], others, &arena)
    }

    /// The states of the compiled aggregates.
    pub fn states(&self) -> &States {
        &self.compiled.states
    }

    /// Gives up the states of the other aggregates in pieces, and forgets all groups.
    pub fn drain_pieces(&mut self, records: &mut Pieces<'_>) -> Result<(), Error> {
        self.addressed(records, |accumulator, pieces| accumulator.drain(pieces))?;
        self.forget();
        Ok(())
    }

    /// Gives up what it gains nothing by keeping, in pieces.
    pub fn release(&mut self, records: &mut Pieces<'_>) -> Result<(), Error> {
        self.addressed(records, |accumulator, pieces| accumulator.release(pieces))
    }

    /// Hands on the pieces that each accumulator `gives`, each after the number of its aggregate.
    fn addressed(
        &mut self,
        records: &mut Pieces<'_>,
        gives: impl Fn(&mut dyn Accumulator, &mut Pieces<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut value = Vec::new();
        for (number, member) in self.members.iter_mut().enumerate() {
            let Some(member) = member else { continue };
            gives(member.accumulator.as_mut(), &mut |group, piece, spread| {
                value.clear();
                [&(number as u32).to_le_bytes(), piece]
                    .iter()
                    .for_each(|part| value.extend_from_slice(part));
                records(group, &value, spread)
            })?;
        }
        Ok(())
    }

    /// Gives up the only group, as a bundle of parts.
    pub fn summarise(&mut self, summary: &mut Vec<u8>) -> Result<(), Error> {
        let mut states = COMPILED.to_le_bytes().to_vec();
        row::write_all(self.compiled.states.of(0), &mut states);
        bundle(&states, summary);
        self.drain_pieces(&mut |_, value, _| {
            bundle(value, summary);
            Ok(())
        })
    }

    fn forget(&mut self) {
        self.groups = 0;
        self.compiled.states.clear();
    }

    /// A column for each aggregate, with a row for each group, and then forgets all groups.
    pub fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        self.code.entries.fetch_add(self.entries() as u64, Relaxed);
        let groups: Vec<u32> = (0..self.groups as u32).collect();
        let mut of_compiled = self.compiled.results(&groups, arena)?.columns().iter();
        self.forget();
        let mut columns = vec![None; self.members.len()];
        for Member {
            accumulator,
            aggregates,
            ..
        } in self.accumulators()
        {
            aggregates
                .iter()
                .zip(accumulator.results(arena)?)
                .for_each(|(at, column)| columns[*at] = Some(column));
        }
        let column = |own: Option<Array<'a>>| {
            own.or_else(|| of_compiled.next().copied())
                .expect("it is compiled")
        };
        Ok(columns.into_iter().map(column).collect())
    }

    /// Keeps the only group within its share of memory.
    pub fn make_room(&mut self) -> Result<(), Error> {
        let (store, accumulators) = (self.store, self.members.iter().flatten().count().max(1));
        let limit = store.worker_share() / 4 / accumulators;
        self.accumulators()
            .filter(|member| member.accumulator.bytes() > limit)
            .try_for_each(|member| member.accumulator.spill(store, limit))?;
        match self
            .code
            .aggregates
            .iter()
            .find(|it| matches!(it.function, AggregateFunction::Compiled(_)))
        {
            Some(compiled)
                if self
                    .compiled
                    .states
                    .of(0)
                    .any(|state| state.as_str().len() > store.budget() / 8) =>
            {
                Err(Error::TooLarge(format!("the state of `{}`", compiled.text)))
            }
            _ => Ok(()),
        }
    }

    /// Takes the accumulator of an aggregate away from the only group, and gives its result.
    pub fn take_count(&mut self, aggregate: usize) -> Result<i64, Error> {
        let (arena, Some(member)) = (Arena::new(), &mut self.members[aggregate]) else {
            return Ok(0);
        };
        let count = member.accumulator.results(&arena)?[0].get(0).as_int();
        self.code.entries.fetch_add(count as u64, Relaxed);
        Ok(count)
    }

    /// Empties the accumulator of an aggregate.
    pub fn discard(&mut self, aggregate: usize) -> Result<(), Error> {
        self.members[aggregate]
            .iter_mut()
            .try_for_each(|member| member.accumulator.drain(&mut |_, _, _| Ok(())))
    }
}
