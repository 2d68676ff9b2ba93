//! Gives each call inside a `derive` a step of its own, so that it is made on whole columns, and once for each
//! dictionary value. In `concat(upper(code), "-", n)`, `upper` then runs once for each code, whatever `n` is.

use super::per_dictionary_value::only_text_column;
use mrql_compiler::Library;
use mrql_compiler::expr::{ColumnMaker, Expr, ExprKind, Op};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::FlowStep;

/// A batch recurses once for each step, so a huge query gets no more new ones than this.
const MOST_NEW_STEPS: usize = 64;

/// Steps that make the same columns as `steps`.
pub fn separate_calls(steps: &[FlowStep], library: &Library) -> Vec<FlowStep> {
    let mut separator = Separator {
        library,
        maker: ColumnMaker::after_planning(),
        steps: Vec::new(),
        allowance: MOST_NEW_STEPS,
    };
    for mut step in steps.iter().cloned() {
        if let FlowStep::Row(Step::Derive(_, value)) = &mut step {
            separator.separate_operands(value);
        }
        separator.steps.push(step);
    }
    separator.steps
}

struct Separator<'l> {
    library: &'l Library,
    maker: ColumnMaker,
    steps: Vec<FlowStep>,
    allowance: usize,
}

impl Separator<'_> {
    /// Replaces with columns the calls that evaluating `value` is sure to make, and their arguments.
    fn separate_operands(&mut self, value: &mut Expr) {
        // That is best looked up as a whole.
        if only_text_column(value, self.library).is_some() {
            return;
        }
        let is_call = value.is_call();
        let has_brackets = matches!(&value.kind, ExprKind::Apply(Op::Call(name), _) if name.starts_with(char::is_alphabetic));
        let certain = value.certain_operands();
        for operand in &mut value.operands_mut()[..certain] {
            self.separate_operands(operand);
            let is_computed = matches!(operand.kind, ExprKind::Apply(..));
            if (operand.is_call() || is_call && is_computed) && self.allowance > 0 {
                self.allowance -= 1;
                // Messages spell the column as they would have spelled the operand.
                let name = if operand.is_call() || has_brackets {
                    operand.to_string()
                } else {
                    format!("({operand})")
                };
                let column = self.maker.make(&name, operand.ty.clone());
                let computed = std::mem::replace(operand, column.expr());
                self.steps
                    .push(FlowStep::Row(Step::Derive(column, computed)));
            }
        }
    }
}
