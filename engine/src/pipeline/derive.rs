//! `derive`: some computed columns in a row.

use super::per_dictionary_value::{self, PerValue};
use crate::Error;
use crate::places;
use crate::routine::{Code, CodeMaker, Runner};
use mrql_compiler::expr::{Action, Column, Expr, ExprKind, Op, Routine};
use mrql_compiler::{Evaluation, Library};
use mrql_stdlib::Kernel;
use mrql_values::{Arena, Array, Batch, DictionaryId, Kind, OwnedArray, Type};
use std::sync::Arc;

pub struct DeriveCode {
    method: Method,
    /// See [`per_dictionary_value::inputs`].
    dictionary_inputs: Vec<usize>,
    kinds: Vec<Kind>,
}

enum Method {
    Routine(Arc<Code>),
    /// A call, and for each of its arguments the input that it is, unless it is a constant.
    ///
    /// A routine would only be a loop around it. The function's own loop is tighter, and can overlap several rows.
    ColumnCall(Expr, Vec<Option<usize>>),
}

/// Whether `value` is a call on nothing but columns and constants, which is made on whole columns.
pub fn is_column_call(value: &Expr, evaluation: Evaluation) -> bool {
    let is_plain = |operand: &Expr| !matches!(operand.kind, ExprKind::Apply(..));
    evaluation == Evaluation::Compiled
        && matches!(&value.kind, ExprKind::Apply(Op::Call(_), operands) if operands.iter().all(is_plain))
}

impl DeriveCode {
    /// The code that makes `outputs`, which are among the columns `derived`.
    pub fn new(
        derived: &[(&Column, &Expr)],
        inputs: &[Column],
        outputs: &[Column],
        library: &Library,
        maker: &mut CodeMaker,
    ) -> Self {
        let only = if let ([(_, value)], [_]) = (derived, outputs) {
            Some(*value)
        } else {
            None
        };
        let method = match only {
            Some(call) if is_column_call(call, maker.evaluation()) => {
                let place = |operand: &Expr| {
                    operand
                        .as_column()
                        .map(|column| places([column], inputs)[0])
                };
                Method::ColumnCall(call.clone(), call.operands().iter().map(place).collect())
            }
            _ => {
                let actions = derived
                    .iter()
                    .map(|(column, value)| Action::Let((*column).clone(), (*value).clone()));
                let (inputs, outputs) = (inputs.to_vec(), outputs.to_vec());
                Method::Routine(maker.code(Routine {
                    inputs,
                    states: Vec::new(),
                    actions: actions.collect(),
                    outputs,
                }))
            }
        };
        // Compiled arithmetic costs less than looking its result up.
        let costly =
            only.filter(|value| value.has_call() || value.columns().any(|it| it.ty == Type::Text));
        Self {
            method,
            dictionary_inputs: per_dictionary_value::inputs(costly.as_slice(), inputs, library),
            kinds: outputs.iter().map(|it| it.ty.kind()).collect(),
        }
    }
}

pub struct Derive<'c> {
    code: &'c DeriveCode,
    evaluator: Evaluator<'c>,
    results: PerValue<'c, (DictionaryId, OwnedArray)>,
}

enum Evaluator<'c> {
    Routine(Box<Runner<'c>>),
    /// The kernel is made on first use.
    ColumnCall {
        call: &'c Expr,
        inputs: &'c [Option<usize>],
        library: &'c Library,
        kernel: Option<Kernel>,
    },
}

impl<'c> Derive<'c> {
    pub fn new(code: &'c DeriveCode, library: &'c Library) -> Self {
        let evaluator = match &code.method {
            Method::Routine(routine) => Evaluator::Routine(Box::new(Runner::new(routine, library))),
            Method::ColumnCall(call, inputs) => Evaluator::ColumnCall {
                call,
                inputs,
                library,
                kernel: None,
            },
        };
        Self {
            code,
            evaluator,
            results: PerValue::new(&code.dictionary_inputs),
        }
    }

    /// The new columns.
    pub fn run<'a>(
        &'a mut self,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<&'a [Array<'a>], Error> {
        let known = self.results.look_up(batch, arena, |combinations| {
            let mut results = OwnedArray::with_capacity(self.code.kinds[0], combinations.count);
            combinations.each_batch(|_, batch, arena| {
                results.append(&self.evaluator.run(batch, arena).ok()?[0], arena);
                Some(results.bytes())
            })?;
            Some((DictionaryId::unique(), results))
        });
        match known {
            Some(((id, results), keys)) => {
                Ok(arena.alloc([results.as_array().as_dictionary(*id, keys)]))
            }
            None => self.evaluator.run(batch, arena),
        }
    }
}

impl Evaluator<'_> {
    fn run<'a>(&'a mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<&'a [Array<'a>], Error> {
        let (call, inputs, kernel) = match self {
            Self::Routine(runner) => return Ok(runner.run(batch, arena)?.columns()),
            Self::ColumnCall {
                call,
                inputs,
                kernel: Some(kernel),
                ..
            } => (*call, inputs, kernel),
            Self::ColumnCall {
                call,
                inputs,
                library,
                kernel,
            } => (*call, inputs, kernel.insert(library.kernel(call)?)),
        };
        let argument = |(operand, input): (&Expr, &Option<usize>)| match operand.as_constant() {
            Some(constant) => Array::repeat(constant.value(arena), batch.rows(), arena),
            None => batch.columns()[input.expect("an argument is a constant or a column")],
        };
        let arguments = Batch::new(
            arena,
            batch.rows(),
            call.operands().iter().zip(*inputs).map(argument),
        );
        let results = kernel
            .call_each(arguments, call.ty.kind(), arena)
            .map_err(|fault| Error::fault(call, &fault))?;
        Ok(arena.alloc([results]))
    }
}
