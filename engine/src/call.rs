//! Calls a function of the library on whole columns.
//!
//! Where its arguments need no computing, a routine would only be a loop around the call. The function's own loop is
//! tighter, and lets it overlap the work of several rows.

use super::rows::{places, project, widen};
use mrql_compiler::expr::{Column, Expr, ExprKind, Op};
use mrql_compiler::{Error, Library};
use mrql_stdlib::Kernel;
use mrql_values::{Arena, Batch};

/// Its rows have the columns `kept`, and then the result.
pub struct ColumnCall {
    call: Expr,
    /// For each argument, the input that it is, unless it is a constant.
    inputs: Vec<Option<usize>>,
    kept: Vec<usize>,
}

impl ColumnCall {
    /// Whether `value` is a call on nothing but columns and constants.
    pub fn suits(value: &Expr) -> bool {
        let is_plain = |operand: &Expr| !matches!(operand.kind, ExprKind::Apply(..));
        matches!(&value.kind, ExprKind::Apply(Op::Call(_), operands) if operands.iter().all(is_plain))
    }

    pub fn new(call: &Expr, inputs: &[Column], kept: Vec<usize>) -> Self {
        let place = |operand: &Expr| operand.as_column().map(|column| places([column], inputs)[0]);
        Self { call: call.clone(), inputs: call.operands().iter().map(place).collect(), kept }
    }

    /// `kernel` is the thread's own, and is made on first use.
    pub fn run<'a>(
        &self,
        kernel: &mut Option<Kernel>,
        library: &Library,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let kernel = match kernel {
            Some(kernel) => kernel,
            None => kernel.insert(library.kernel(&self.call)?),
        };
        let column = |(operand, input): (&Expr, &Option<usize>)| match (operand.as_constant(), input) {
            (Some(constant), _) => &*arena.alloc_slice_fill_copy(batch.rows(), constant.value(arena)),
            (None, input) => batch.columns()[input.expect("an argument is a constant or a column")],
        };
        let arguments = Batch::new(arena, batch.rows(), self.call.operands().iter().zip(&self.inputs).map(column));
        let results = kernel.call_each(arguments, arena).map_err(|fault| Error::fault(&self.call, &fault))?;
        Ok(widen(project(batch, &self.kept, arena), &[results], arena))
    }
}
