//! Cuts the steps of a flow into operators.

use super::counts::CountedSteps;
use super::derive::{DeriveCode, is_column_call};
use super::explode::Explode;
use super::explode_text::ExplodeTextCode;
use super::filter::FilterCode;
use super::per_dictionary_value;
use super::repeat::Repeat;
use super::separate_calls::separate_calls;
use super::stack::Stack;
use super::thin::Thin;
use crate::hash_join::{JoinTables, MatcherCode, Probe};
use crate::routine::CodeMaker;
use crate::{lock, places};
use mrql_compiler::expr::{Column, Columns, Expr};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{FlowStep, Measure};
use mrql_compiler::{Evaluation, Library};
use mrql_runtime::statistics::StepCounts;
use mrql_stdlib::TextCuts;
use std::sync::Mutex;

/// The operators of some steps. All threads share it.
pub struct PipelineCode {
    pub(super) operators: Vec<OperatorCode>,
    pub(super) outputs: Vec<usize>,
    /// The inputs that it reads or hands on.
    pub(super) used: Columns,
    /// For each operator, and for the end.
    pub measures: Mutex<Vec<Measure>>,
    /// Whether times are measured as well as rows. Then each step is an operator.
    pub(super) is_timed: bool,
    steps: Vec<CountedSteps>,
}

impl PipelineCode {
    /// Adds the rows of its steps so far to `all`. `seen_share` gives the share of a hash join's input that has reached it.
    pub fn count_steps(
        &self,
        tables: &JoinTables,
        seen_share: impl Fn(usize) -> f64,
        all: &mut StepCounts,
    ) {
        for (steps, [input, output]) in self.steps.iter().zip(lock(&self.measures).array_windows())
        {
            let input = input.rows as f64 / steps.table.map_or(1.0, &seen_share);
            steps.add([input as u64, output.rows], tables, all);
        }
    }

    /// How many rows have entered it, and how many have left it.
    pub fn rows(&self) -> [u64; 2] {
        let measures = lock(&self.measures);
        [measures[0].rows, measures[self.operators.len()].rows]
    }
}

/// A filter or a derive comes with the places of the inputs that are needed after it.
pub(super) enum OperatorCode {
    Filter(FilterCode, Vec<usize>),
    Derive(DeriveCode, Vec<usize>),
    Explode(Explode),
    /// The same for a list that is made of a text just for that.
    ExplodeText(Box<ExplodeTextCode>),
    HashJoin(Probe),
    /// The same for a join that asks for more than equal keys.
    MatchingJoin(Probe, MatcherCode),
    Repeat(Repeat),
    Stack(Stack),
    Thin(Thin),
}

/// What operators are made with.
pub struct Lowering<'l> {
    pub library: &'l Library,
    pub maker: &'l mut CodeMaker,
    /// Whether the rows and time of each step are wanted.
    pub is_measured: bool,
}

pub(super) fn condition(step: &FlowStep) -> Option<&Expr> {
    if let FlowStep::Row(Step::Filter(condition)) = step {
        Some(condition)
    } else {
        None
    }
}

fn derived(step: &FlowStep) -> Option<(&Column, &Expr)> {
    if let FlowStep::Row(Step::Derive(column, value)) = step {
        Some((column, value))
    } else {
        None
    }
}

impl Lowering<'_> {
    /// Whether two neighbouring steps are one routine.
    pub(super) fn fuses(&self, left: &FlowStep, right: &FlowStep) -> bool {
        let dictionary_column = |expr| per_dictionary_value::only_text_column(expr, self.library);
        let is_compiled = |(_, value): (_, _)| {
            dictionary_column(value).is_none() && !is_column_call(value, self.maker.evaluation())
        };
        match condition(left).zip(condition(right)) {
            _ if self.is_measured => false,
            // A call is an operator of its own, so that the next plan knows how many rows it drops.
            Some((left, right)) if left.has_call() || right.has_call() => false,
            Some((left, right)) => dictionary_column(left) == dictionary_column(right),
            None => [left, right]
                .into_iter()
                .all(|step| derived(step).is_some_and(is_compiled)),
        }
    }

    /// If `second` explodes the list that `first` makes of a text column, where that may be cut.
    fn explodes_text(&self, first: &FlowStep, second: &FlowStep) -> Option<TextCuts> {
        let (FlowStep::Row(Step::Explode { list, .. }), Some((made, call))) =
            (second, derived(first))
        else {
            return None;
        };
        let is_plain = is_column_call(call, self.maker.evaluation())
            && call.columns().count() == 1
            && call.operands()[0].as_column().is_some();
        if made == list && is_plain && !self.is_measured {
            self.library.text_cuts(call)
        } else {
            None
        }
    }

    /// The operators that take the columns `inputs` through `steps` to `outputs`.
    pub fn pipeline(
        &mut self,
        inputs: &[Column],
        steps: &[FlowStep],
        outputs: &[Column],
    ) -> PipelineCode {
        let separated;
        let steps = if self.is_measured || self.maker.evaluation() != Evaluation::Compiled {
            steps
        } else {
            separated = separate_calls(steps, self.library);
            &separated
        };
        let runs: Vec<&[FlowStep]> = steps
            .chunk_by(|left, right| {
                self.fuses(left, right) || self.explodes_text(left, right).is_some()
            })
            .collect();
        let (mut needed, mut needs): (Columns, _) = (outputs.iter().cloned().collect(), Vec::new());
        for run in runs.iter().rev() {
            needs.push(needed.clone());
            run.iter()
                .rev()
                .for_each(|step| step.trace_back(&mut needed));
        }
        let (mut columns, steps) = (
            inputs.to_vec(),
            runs.iter().map(|run| CountedSteps::new(run)).collect(),
        );
        let operator = |(run, needed): (_, Columns)| self.operator(run, &mut columns, &needed);
        let operators: Vec<_> = runs
            .into_iter()
            .zip(needs.into_iter().rev())
            .map(operator)
            .collect();
        let measures = Mutex::new(vec![Measure::default(); operators.len() + 1]);
        PipelineCode {
            outputs: places(outputs, &columns),
            used: needed,
            operators,
            measures,
            is_timed: self.is_measured,
            steps,
        }
    }

    /// The operator for `steps`. It turns `columns` from its inputs into its outputs, which are at least those `needed`.
    fn operator(
        &mut self,
        steps: &[FlowStep],
        columns: &mut Vec<Column>,
        needed: &Columns,
    ) -> OperatorCode {
        if let [first, second] = steps
            && let Some(cuts) = self.explodes_text(first, second)
        {
            let (mut between, text) = (
                needed.clone(),
                derived(first).and_then(|(_, call)| call.columns().next()),
            );
            second.trace_back(&mut between);
            let (text, is_list_kept) = (
                places(text, columns)[0],
                derived(first).is_some_and(|it| needed.contains(it.0)),
            );
            let halves = (
                self.operator(&steps[..1], columns, &between),
                self.operator(&steps[1..], columns, needed),
            );
            let (OperatorCode::Derive(derive, kept), OperatorCode::Explode(explode)) = halves
            else {
                unreachable!()
            };
            let cuts = (!is_list_kept).then_some(cuts);
            return OperatorCode::ExplodeText(Box::new(ExplodeTextCode {
                derive,
                kept,
                explode,
                text,
                cuts,
            }));
        }
        let inputs = std::mem::take(columns);
        columns.extend(
            needed
                .intersection(&inputs.iter().cloned().collect())
                .cloned(),
        );
        let kept = places(&*columns, &inputs);
        match &steps[0] {
            FlowStep::Row(Step::Filter(_)) => {
                let conditions: Vec<_> = steps.iter().filter_map(condition).collect();
                OperatorCode::Filter(
                    FilterCode::new(&conditions, &inputs, self.library, self.maker),
                    kept,
                )
            }
            FlowStep::Row(Step::Derive(..)) => {
                let derived: Vec<_> = steps.iter().filter_map(derived).collect();
                columns.extend(
                    derived
                        .iter()
                        .filter_map(|(column, _)| needed.get(column))
                        .cloned(),
                );
                let code = DeriveCode::new(
                    &derived,
                    &inputs,
                    &columns[kept.len()..],
                    self.library,
                    self.maker,
                );
                OperatorCode::Derive(code, kept)
            }
            FlowStep::Row(Step::Explode {
                list,
                element,
                index,
            }) => {
                columns.extend([element].into_iter().chain(needed.get(index)).cloned());
                let (list, element) = (places([list], &inputs)[0], element.ty.kind());
                OperatorCode::Explode(Explode {
                    list,
                    element,
                    kept,
                    has_index: needed.contains(index),
                })
            }
            FlowStep::Row(Step::Repeat { count, index }) => {
                columns.push(index.clone());
                OperatorCode::Repeat(Repeat {
                    count: places([count], &inputs)[0],
                    kept,
                })
            }
            FlowStep::Row(Step::Stack {
                columns: stacked,
                value,
                place,
            }) => {
                columns.extend([value.clone(), place.clone()]);
                OperatorCode::Stack(Stack {
                    columns: places(stacked, &inputs),
                    kept,
                })
            }
            FlowStep::Row(Step::Thin { mark, rows }) => OperatorCode::Thin(Thin {
                mark: places([mark], &inputs)[0],
                rows: *rows,
                kept,
            }),
            FlowStep::HashJoin(join) => {
                let brings = join.kind.gives_pairs();
                columns.extend(join.brought.iter().filter(|_| brings).cloned());
                let probe = Probe {
                    job: join.job,
                    kind: join.kind,
                    keys: places(&join.keys, &inputs),
                    kept,
                };
                let Some(matching) = &join.matching else {
                    return OperatorCode::HashJoin(probe);
                };
                OperatorCode::MatchingJoin(
                    probe,
                    MatcherCode::new(matching, join.kind, [&inputs, &join.brought], self.maker),
                )
            }
        }
    }
}
