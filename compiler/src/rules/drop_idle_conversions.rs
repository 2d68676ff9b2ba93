//! Drops a conversion to the type that its operand has already, such as `int(x)` of an int.

use super::RuleContext;
use crate::expr::{ExprKind, Op};
use crate::logical::{Operator, Program};
use mrql_stdlib::TRIED;

const CONVERSIONS: [&str; 6] = ["int", "float", "text", "date", "time", "duration"];

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    program.each_pipeline(|pipeline| {
        let operators = pipeline.operators.iter_mut();
        for value in operators.filter_map(Operator::expression_mut) {
            value.rewrite(&mut |node| {
                if let ExprKind::Apply(Op::Call(name), operands) = &node.kind
                    && let [operand] = &operands[..]
                    && operand.ty == node.ty
                    && CONVERSIONS.contains(&name.trim_start_matches(TRIED))
                    && context.library.is_built_in(name)
                {
                    *node = operand.clone();
                }
            });
        }
    });
}
