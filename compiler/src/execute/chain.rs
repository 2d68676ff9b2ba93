//! Takes batches through the steps of a flow.

use super::lookup::{LookupTable, Probe};
use super::rows::{gather, places, project, widen};
use super::{Code, Coder, Runner, Workplace, lock};
use crate::Error;
use crate::expr::{Action, Column, Columns, Routine};
use crate::logical::Step;
use crate::plan::{Flow, FlowStep, Measure};
use mrql_formats::{Arena, Batch, Value};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Receives batches, with an arena that lives as long as each.
pub type Receiver<'r> = dyn for<'a> FnMut(Batch<'a>, &'a Arena) -> Result<(), Error> + 'r;

/// A flow in stages: a run of filters and derives is one routine.
pub struct FlowCode {
    stages: Vec<StageCode>,
    outputs: Vec<usize>,
    /// Empty unless steps are measured, and then each is a stage.
    pub measures: Mutex<Vec<Measure>>,
}

enum StageCode {
    Routine(Arc<Code>),
    Explode(Explode),
    Lookup(Probe),
}

/// Its rows have the columns `kept`, the element, and perhaps its index.
struct Explode {
    list: usize,
    kept: Vec<usize>,
    has_index: bool,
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
        let is_one_routine =
            |left: &FlowStep, right: &FlowStep| !is_measured && action(left).and(action(right)).is_some();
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
    Explode(&'c Explode, Arena),
    Lookup(&'c Probe, &'c LookupTable, Arena),
}

impl<'c> Chain<'c> {
    pub fn new(code: &'c FlowCode, place: Workplace<'c>) -> Self {
        let stage = |stage: &'c StageCode| match stage {
            StageCode::Routine(code) => Stage::Routine(Runner::new(code, place.library)),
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

impl Explode {
    fn run<'a>(
        &self,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let kept = project(batch, &self.kept, arena);
        let (mut elements, mut indexes, mut rows) = (Vec::with_capacity(Batch::ROWS), Vec::new(), Vec::new());
        let mut flush = |elements: &mut Vec<Value<'a>>, indexes: &mut Vec<Value<'a>>, rows: &mut Vec<u32>| {
            let kept = if self.kept.is_empty() { Batch::new(own, elements.len(), []) } else { gather(kept, rows, own) };
            let made = [elements.as_slice(), indexes.as_slice()];
            next(widen(kept, &made[..1 + usize::from(self.has_index)], own), own)?;
            own.reset();
            elements.clear();
            indexes.clear();
            rows.clear();
            Ok(())
        };
        for (row, list) in (0..).zip(batch.columns()[self.list]) {
            let (mut rest, mut index) = (list.as_list(), 0);
            while !rest.is_empty() {
                let now;
                (now, rest) = rest.split_at(rest.len().min(Batch::ROWS - elements.len()));
                elements.extend_from_slice(now);
                if !self.kept.is_empty() {
                    rows.resize(elements.len(), row);
                }
                if self.has_index {
                    indexes.extend((index..index + now.len() as i64).map(Value::int));
                    index += now.len() as i64;
                }
                if elements.len() == Batch::ROWS {
                    flush(&mut elements, &mut indexes, &mut rows)?;
                }
            }
        }
        flush(&mut elements, &mut indexes, &mut rows)
    }
}
