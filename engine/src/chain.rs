//! Takes batches through the steps of a flow.

use super::call::ColumnCall;
use super::explode::Explode;
use super::lookup::{JoinTable, Probe};
use super::rows::{places, project};
use super::{Code, Coder, Runner, TaskContext, lock};
use mrql_compiler::expr::{Action, Column, Columns, Routine};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{Flow, FlowStep, Measure};
use mrql_compiler::{Error, Evaluation, Library};
use mrql_stdlib::Kernel;
use mrql_values::{Arena, Batch};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Receives batches, with an arena that lives as long as each.
pub type Receiver<'r> = dyn for<'a> FnMut(Batch<'a>, &'a Arena) -> Result<(), Error> + 'r;

/// A flow in stages: a run of filters and derives is one routine, unless a call on whole columns cuts it.
pub struct FlowCode {
    stages: Vec<StageCode>,
    outputs: Vec<usize>,
    /// Empty unless steps are measured, and then each is a stage.
    pub measures: Mutex<Vec<Measure>>,
}

enum StageCode {
    Routine(Arc<Code>),
    Call(ColumnCall),
    Explode(Explode),
    Lookup(Probe),
}

fn action(step: &FlowStep) -> Option<Action> {
    match step {
        FlowStep::Row(Step::Filter(condition)) => Some(Action::Keep(condition.clone())),
        FlowStep::Row(Step::Derive(column, value)) => Some(Action::Let(column.clone(), value.clone())),
        _ => None,
    }
}

impl FlowCode {
    pub fn new(flow: &Flow, is_measured: bool, coder: &mut Coder) -> Self {
        let calls_on_columns = coder.evaluation() == Evaluation::Compiled;
        let is_call = |step: &FlowStep| {
            calls_on_columns && matches!(step, FlowStep::Row(Step::Derive(_, value)) if ColumnCall::suits(value))
        };
        let is_one_routine = |left: &FlowStep, right: &FlowStep| {
            !is_measured && [left, right].into_iter().all(|step| action(step).is_some() && !is_call(step))
        };
        let runs: Vec<&[FlowStep]> = flow.steps.chunk_by(is_one_routine).collect();
        let (mut needed, mut needs): (Columns, _) = (flow.outputs.iter().cloned().collect(), Vec::new());
        for run in runs.iter().rev() {
            needs.push(needed.clone());
            run.iter().rev().for_each(|step| step.trace_back(&mut needed));
        }
        let (mut columns, mut stages) = (flow.inputs.clone(), Vec::new());
        for (run, needed) in runs.into_iter().zip(needs.into_iter().rev()) {
            let inputs = std::mem::take(&mut columns);
            columns.extend(needed.iter().filter(|column| inputs.contains(column)).cloned());
            let kept = places(&columns, &inputs);
            stages.push(match &run[0] {
                FlowStep::Row(Step::Explode { list, element, index }) => {
                    columns.extend([element].into_iter().chain(needed.get(index)).cloned());
                    StageCode::Explode(Explode {
                        list: places([list], &inputs)[0],
                        kept,
                        has_index: needed.contains(index),
                    })
                }
                FlowStep::Lookup(lookup) => {
                    columns.extend(lookup.brought.iter().cloned());
                    StageCode::Lookup(Probe {
                        job: lookup.job,
                        kind: lookup.kind,
                        keys: places(&lookup.keys, &inputs),
                        kept,
                    })
                }
                step @ FlowStep::Row(Step::Derive(column, call)) if is_call(step) => {
                    columns.push(column.clone());
                    StageCode::Call(ColumnCall::new(call, &inputs, kept))
                }
                FlowStep::Row(_) => {
                    columns = needed.into_iter().collect::<Vec<Column>>();
                    let actions = run.iter().filter_map(action).collect();
                    StageCode::Routine(coder.code(Routine {
                        inputs,
                        states: Vec::new(),
                        actions,
                        outputs: columns.clone(),
                    }))
                }
            });
        }
        let measures = vec![Measure::default(); if is_measured { stages.len() + 1 } else { 0 }];
        Self { outputs: places(&flow.outputs, &columns), stages, measures: Mutex::new(measures) }
    }
}

/// One thread's way through a flow.
pub struct Chain<'c> {
    code: &'c FlowCode,
    stages: Vec<Stage<'c>>,
    measures: Vec<Measure>,
}

/// A stage that multiplies rows hands them on a batch at a time, each in the stage's own arena.
enum Stage<'c> {
    Routine(Runner<'c>),
    Call(&'c ColumnCall, Option<Kernel>, &'c Library),
    Explode(&'c Explode, Arena),
    Lookup(&'c Probe, &'c JoinTable, Arena),
}

impl<'c> Chain<'c> {
    pub fn new(code: &'c FlowCode, place: TaskContext<'c>) -> Self {
        let stage = |stage: &'c StageCode| match stage {
            StageCode::Routine(code) => Stage::Routine(Runner::new(code, place.library)),
            StageCode::Call(call) => Stage::Call(call, None, place.library),
            StageCode::Explode(explode) => Stage::Explode(explode, Arena::new()),
            StageCode::Lookup(probe) => Stage::Lookup(probe, &place.lookups[&probe.job], Arena::new()),
        };
        Self {
            code,
            stages: code.stages.iter().map(stage).collect(),
            measures: vec![Measure::default(); lock(&code.measures).len()],
        }
    }

    /// Gives `receiver` the flow's outputs for `batch`, in batches that are never empty.
    pub fn push<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena, receiver: &mut Receiver<'_>) -> Result<(), Error> {
        let outputs = &self.code.outputs;
        push(&mut self.stages, &mut self.measures, batch, arena, &mut |batch, arena| {
            receiver(project(batch, outputs, arena), arena)
        })
    }
}

impl Drop for Chain<'_> {
    fn drop(&mut self) {
        for (total, own) in lock(&self.code.measures).iter_mut().zip(&self.measures) {
            *total = Measure { rows: total.rows + own.rows, seconds: total.seconds + own.seconds };
        }
    }
}

fn push<'a>(
    stages: &mut [Stage<'_>],
    mut measures: &mut [Measure],
    batch: Batch<'a>,
    arena: &'a Arena,
    end: &mut Receiver<'_>,
) -> Result<(), Error> {
    if batch.rows() == 0 {
        return Ok(());
    }
    let measure = measures.split_off_first_mut().map(|measure| (measure, Instant::now()));
    match stages.split_first_mut() {
        None => end(batch, arena)?,
        Some((Stage::Routine(runner), rest)) => push(rest, measures, runner.run(batch, arena)?, arena, end)?,
        Some((Stage::Call(call, kernel, library), rest)) => {
            push(rest, measures, call.run(kernel, library, batch, arena)?, arena, end)?;
        }
        Some((Stage::Explode(explode, own), rest)) => {
            explode.run(batch, arena, own, &mut |batch, arena| push(rest, measures, batch, arena, end))?;
        }
        Some((Stage::Lookup(probe, table, own), rest)) => {
            probe.run(table, batch, arena, own, &mut |batch, arena| push(rest, measures, batch, arena, end))?;
        }
    }
    if let Some((measure, started)) = measure {
        *measure = Measure {
            rows: measure.rows + batch.rows() as u64,
            seconds: measure.seconds + started.elapsed().as_secs_f64(),
        };
    }
    Ok(())
}
