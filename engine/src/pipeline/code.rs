//! Cuts the steps of a flow into operators.

use super::derive::{DeriveCode, is_column_call};
use super::explode::Explode;
use super::filter::FilterCode;
use super::per_dictionary_value;
use crate::hash_join::Probe;
use crate::places;
use crate::routine::CodeMaker;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Columns, Expr};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{FlowStep, Measure};
use std::sync::Mutex;

/// The operators of some steps. All threads share it.
pub struct PipelineCode {
    pub(super) operators: Vec<OperatorCode>,
    pub(super) outputs: Vec<usize>,
    /// Empty unless steps are measured, and then each is an operator.
    pub measures: Mutex<Vec<Measure>>,
}

/// A filter or a derive comes with the places of the inputs that are needed after it.
pub(super) enum OperatorCode {
    Filter(FilterCode, Vec<usize>),
    Derive(DeriveCode, Vec<usize>),
    Explode(Explode),
    HashJoin(Probe),
}

/// What operators are made with.
pub struct Lowering<'l> {
    pub library: &'l Library,
    pub maker: &'l mut CodeMaker,
    /// Whether the rows and time of each step are wanted.
    pub is_measured: bool,
}

pub(super) fn condition(step: &FlowStep) -> Option<&Expr> {
    if let FlowStep::Row(Step::Filter(condition)) = step { Some(condition) } else { None }
}

fn derived(step: &FlowStep) -> Option<(&Column, &Expr)> {
    if let FlowStep::Row(Step::Derive(column, value)) = step { Some((column, value)) } else { None }
}

impl Lowering<'_> {
    /// Whether two neighbouring steps are one routine.
    pub(super) fn fuses(&self, left: &FlowStep, right: &FlowStep) -> bool {
        let dictionary_column = |expr| per_dictionary_value::column(expr, self.library);
        let is_compiled =
            |(_, value): (_, _)| dictionary_column(value).is_none() && !is_column_call(value, self.maker.evaluation());
        match condition(left).zip(condition(right)) {
            _ if self.is_measured => false,
            Some((left, right)) => dictionary_column(left) == dictionary_column(right),
            None => [left, right].into_iter().all(|step| derived(step).is_some_and(is_compiled)),
        }
    }

    /// The operators that take the columns `inputs` through `steps` to `outputs`.
    pub fn pipeline(&mut self, inputs: &[Column], steps: &[FlowStep], outputs: &[Column]) -> PipelineCode {
        let runs: Vec<&[FlowStep]> = steps.chunk_by(|left, right| self.fuses(left, right)).collect();
        let (mut needed, mut needs): (Columns, _) = (outputs.iter().cloned().collect(), Vec::new());
        for run in runs.iter().rev() {
            needs.push(needed.clone());
            run.iter().rev().for_each(|step| step.trace_back(&mut needed));
        }
        let mut columns = inputs.to_vec();
        let operator = |(run, needed): (_, Columns)| self.operator(run, &mut columns, &needed);
        let operators: Vec<_> = runs.into_iter().zip(needs.into_iter().rev()).map(operator).collect();
        let measures = vec![Measure::default(); if self.is_measured { operators.len() + 1 } else { 0 }];
        PipelineCode { outputs: places(outputs, &columns), operators, measures: Mutex::new(measures) }
    }

    /// The operator for `steps`. It turns `columns` from its inputs into its outputs, which are at least those `needed`.
    fn operator(&mut self, steps: &[FlowStep], columns: &mut Vec<Column>, needed: &Columns) -> OperatorCode {
        let inputs = std::mem::take(columns);
        columns.extend(needed.intersection(&inputs.iter().cloned().collect()).cloned());
        let kept = places(&*columns, &inputs);
        match &steps[0] {
            FlowStep::Row(Step::Filter(_)) => {
                let conditions: Vec<_> = steps.iter().filter_map(condition).collect();
                OperatorCode::Filter(FilterCode::new(&conditions, &inputs, self.library, self.maker), kept)
            }
            FlowStep::Row(Step::Derive(..)) => {
                let derived: Vec<_> = steps.iter().filter_map(derived).collect();
                columns.extend(derived.iter().filter_map(|(column, _)| needed.get(column)).cloned());
                let code = DeriveCode::new(&derived, &inputs, &columns[kept.len()..], self.library, self.maker);
                OperatorCode::Derive(code, kept)
            }
            FlowStep::Row(Step::Explode { list, element, index }) => {
                columns.extend([element].into_iter().chain(needed.get(index)).cloned());
                let (list, element) = (places([list], &inputs)[0], element.ty.kind());
                OperatorCode::Explode(Explode { list, element, kept, has_index: needed.contains(index) })
            }
            FlowStep::Lookup(join) => {
                columns.extend(join.brought.iter().cloned());
                OperatorCode::HashJoin(Probe {
                    job: join.job,
                    kind: join.kind,
                    keys: places(&join.keys, &inputs),
                    kept,
                })
            }
        }
    }
}
