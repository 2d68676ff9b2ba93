//! All the aggregates of an operator, for many groups.

use super::accumulator::{Accumulator, Pieces};
use super::compiled::{CompiledAggregates, CompiledAggregatesCode};
use super::registry::{accumulator, share_accumulator};
use crate::Error;
use crate::context::TaskContext;
use crate::places;
use crate::record::{bundle, read_columns, tag};
use crate::routine::{CodeMaker, States};
use mrql_compiler::expr::{Column, Columns};
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_runtime::Store;
use mrql_values::{Arena, Array, Batch, row};
use std::sync::Arc;

/// The code of some aggregates.
pub struct AggregatorCode {
    pub aggregates: Vec<Aggregate>,
    /// The columns that they read.
    pub inputs: Vec<Column>,
    pub compiled: CompiledAggregatesCode,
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

/// The start of the value of a record that is for the aggregate with this number.
fn address(aggregate: usize) -> [u8; 5] {
    let [a, b, c, d] = (aggregate as u32).to_le_bytes();
    [tag::PIECE, a, b, c, d]
}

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

    /// Merges into their groups the values of records that another has given. It passes over all others.
    pub fn merge<'a>(
        &mut self,
        values: impl Iterator<Item = (u32, &'a [u8])>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let (mut groups, mut states) = (Vec::new(), Vec::new());
        for (group, value) in values {
            match value {
                [tag::STATES, rest @ ..] => {
                    groups.push(group);
                    states.push(rest);
                }
                [tag::PIECE, a, b, c, d, piece @ ..] => {
                    let member = &mut self.members[u32::from_le_bytes([*a, *b, *c, *d]) as usize];
                    member
                        .iter_mut()
                        .for_each(|member| member.accumulator.merge(group, piece));
                }
                _ => {}
            }
        }
        if groups.is_empty() {
            Ok(())
        } else {
            self.compiled.merge(
                &groups,
                read_columns(&mut states, self.code.compiled.kinds(), arena),
                arena,
            )
        }
    }

    /// The states of the compiled aggregates.
    pub fn states(&self) -> &States {
        &self.compiled.states
    }

    /// Gives up the states of the other aggregates as the values of records, and forgets all groups.
    pub fn drain_pieces(&mut self, records: &mut Pieces<'_>) -> Result<(), Error> {
        self.addressed(records, |accumulator, pieces| accumulator.drain(pieces))?;
        self.forget();
        Ok(())
    }

    /// Gives up what it gains nothing by keeping, as the values of records.
    pub fn release(&mut self, records: &mut Pieces<'_>) -> Result<(), Error> {
        self.addressed(records, |accumulator, pieces| accumulator.release(pieces))
    }

    /// Turns the pieces that each accumulator `gives` into the values of records.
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
                [&address(number), piece]
                    .iter()
                    .for_each(|part| value.extend_from_slice(part));
                records(group, &value, spread)
            })?;
        }
        Ok(())
    }

    /// Gives up all states as the values of records, and forgets all groups.
    pub fn drain(&mut self, records: &mut Pieces<'_>) -> Result<(), Error> {
        let mut value = Vec::new();
        for group in 0..self.groups as u32 {
            value.clear();
            value.push(tag::STATES);
            row::write_all(self.compiled.states.of(group), &mut value);
            records(group, &value, None)?;
        }
        self.drain_pieces(records)
    }

    /// Gives up the only group, as a bundle of the values of records.
    pub fn summarise(&mut self, summary: &mut Vec<u8>) -> Result<(), Error> {
        self.drain(&mut |_, value, _| {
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
        Ok(member.accumulator.results(&arena)?[0].get(0).as_int())
    }

    /// Empties the accumulator of an aggregate.
    pub fn discard(&mut self, aggregate: usize) -> Result<(), Error> {
        self.members[aggregate]
            .iter_mut()
            .try_for_each(|member| member.accumulator.drain(&mut |_, _, _| Ok(())))
    }
}
