//! Makes `contains(lower(s), "part")` one search that ignores letter case, so that no text is copied.

use super::RuleContext;
use crate::expr::{Expr, ExprKind, Op};
use crate::logical::{Operator, Program};
use mrql_values::Constant;

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    if context.library.is_built_in("contains") && context.library.is_built_in("lower") {
        program.each_pipeline(|pipeline| {
            pipeline
                .operators
                .iter_mut()
                .filter_map(Operator::expression_mut)
                .for_each(|value| value.rewrite(&mut fuse));
        });
    }
}

fn fuse(node: &mut Expr) {
    if let Some([lowered, part]) = node.arguments_of("contains")
        && let Some([text]) = lowered.arguments_of("lower")
        && let Some(Constant::Text(letters)) = part.as_constant()
        && !letters.is_empty()
        && letters
            .bytes()
            .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
    {
        node.kind = ExprKind::Apply(
            Op::Call("contains_in_any_case".into()),
            vec![text.clone(), part.clone()],
        );
    }
}
