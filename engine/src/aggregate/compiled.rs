//! Runs the steps, merges and results of several compiled aggregates as one routine each.

use crate::Error;
use crate::routine::{Code, CodeMaker, Runner, States};
use mrql_compiler::Library;
use mrql_compiler::expr::{Action, Column, Routine, State};
use mrql_compiler::logical::{Aggregate, AggregateFunction, CompiledAggregate};
use mrql_values::{Arena, Batch, Kind, Type};
use std::collections::BTreeMap;
use std::sync::Arc;

/// An aggregate shares the states of one of so many earlier ones of its arguments, if those hold the same.
const MOST_COMPARED: usize = 8;

/// The code of those aggregates that are compiled.
pub struct CompiledAggregatesCode {
    states: Vec<State>,
    step: Arc<Code>,
    merge: Arc<Code>,
    result: Arc<Code>,
    /// The step and then the result, for each row.
    running: Arc<Code>,
    /// The step and then the states, for each row. It does nothing unless all can be merged.
    scan: Arc<Code>,
}

impl CompiledAggregatesCode {
    /// Their rows will have the columns `inputs`.
    pub fn new(aggregates: &[Aggregate], inputs: &[Column], maker: &mut CodeMaker) -> Self {
        let (mut states, mut step, mut result) = (Vec::new(), Vec::new(), Vec::new());
        let (mut others, mut merge, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        let mut owners: BTreeMap<&[Column], Vec<&CompiledAggregate>> = BTreeMap::new();
        for aggregate in aggregates {
            let AggregateFunction::Compiled(compiled) = &aggregate.function else {
                continue;
            };
            let alike = owners.entry(&aggregate.arguments).or_default();
            let shared = alike
                .iter()
                .take(MOST_COMPARED)
                .find_map(|owner| compiled.result_from(owner));
            result.push(Action::Let(
                aggregate.output.clone(),
                shared.clone().unwrap_or_else(|| compiled.result.clone()),
            ));
            outputs.push(aggregate.output.clone());
            if shared.is_some() {
                continue;
            }
            alike.push(compiled);
            states.extend(compiled.states.iter().cloned());
            step.extend(compiled.step.iter().cloned());
            others.extend(compiled.merge.iter().flat_map(|merge| merge.other.clone()));
            merge.extend(
                compiled
                    .merge
                    .iter()
                    .flat_map(|merge| merge.actions.clone()),
            );
        }
        let mut code = |inputs: &[Column], actions: &[Action], outputs: &[Column]| {
            maker.code(Routine {
                inputs: inputs.to_vec(),
                states: states.clone(),
                actions: actions.to_vec(),
                outputs: outputs.to_vec(),
            })
        };
        let running = code(inputs, &[step.as_slice(), &result].concat(), &outputs);
        let copies = others.iter().zip(&states);
        let copies = copies.map(|(other, own)| Action::Let(other.clone(), own.column.expr()));
        let scan = match others.len() == states.len() {
            true => code(inputs, &[step.clone(), copies.collect()].concat(), &others),
            false => code(inputs, &[], &[]),
        };
        let (step, merge, result) = (
            code(inputs, &step, &[]),
            code(&others, &merge, &[]),
            code(&[], &result, &outputs),
        );
        Self {
            states,
            step,
            merge,
            result,
            running,
            scan,
        }
    }

    /// The type of each of a group's states.
    pub fn types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.states.iter().map(|state| &state.column.ty)
    }

    /// The kind of each of a group's states.
    pub fn kinds(&self) -> impl ExactSizeIterator<Item = Kind> {
        self.types().map(Type::kind)
    }
}

/// One thread's compiled aggregates, and their states.
pub struct CompiledAggregates<'c> {
    pub states: States,
    step: Runner<'c>,
    merge: Runner<'c>,
    result: Runner<'c>,
    running: Runner<'c>,
    scan: Runner<'c>,
}

impl<'c> CompiledAggregates<'c> {
    pub fn new(code: &'c CompiledAggregatesCode, library: &'c Library) -> Self {
        let [step, merge, result, running, scan] = [
            &code.step,
            &code.merge,
            &code.result,
            &code.running,
            &code.scan,
        ]
        .map(|code| Runner::new(code, library));
        Self {
            states: States::new(&code.states),
            step,
            merge,
            result,
            running,
            scan,
        }
    }

    pub fn step<'a>(
        &mut self,
        groups: &[u32],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.states.compact();
        self.states.prefetch(groups);
        self.step
            .run_on(rows, groups, &mut self.states, arena)
            .map(drop)
    }

    /// Merges each row of `others`, which holds states, into its group.
    pub fn merge<'a>(
        &mut self,
        groups: &[u32],
        others: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.states.compact();
        self.merge
            .run_on(others, groups, &mut self.states, arena)
            .map(drop)
    }

    /// A column for each compiled aggregate, with a row for each of `groups`.
    pub fn results<'a>(&mut self, groups: &[u32], arena: &'a Arena) -> Result<Batch<'a>, Error> {
        self.result.run_on(
            Batch::new(arena, groups.len(), []),
            groups,
            &mut self.states,
            arena,
        )
    }

    /// Steps, and gives the states after each row.
    pub fn scan<'a>(
        &mut self,
        groups: &[u32],
        rows: Batch<'_>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        self.states.compact();
        self.scan.run_on(rows, groups, &mut self.states, arena)
    }

    /// Steps, and gives the results after each row.
    pub fn running<'a>(
        &mut self,
        groups: &[u32],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        self.states.compact();
        self.running.run_on(rows, groups, &mut self.states, arena)
    }
}
