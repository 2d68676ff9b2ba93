//! Finds out whether the rows of a group ascend in some value.

use super::Checker;
use super::call::Call;
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::{Column, Expr, Op};
use crate::logical::{Operator, SortKey, Step};
use crate::syntax::Span;
use mrql_stdlib::{MEANING, TRIED, WIDEN};

impl Checker<'_> {
    /// Fails unless the groups of `table`, which have `order` within them, ascend in `time`. `call` is in this `body`.
    pub(super) fn require_ordered_by(
        &self,
        (time, span): (&Column, Span),
        call: Call<'_>,
        table: &CheckedPipeline,
        order: &[SortKey],
        body: &str,
    ) -> Result<(), Error> {
        let derived = |wanted: &Column| {
            let mut operators = table.pipeline.operators.iter();
            operators.find_map(|operator| match operator {
                Operator::Step(Step::Derive(column, value)) if column == wanted => Some(value),
                _ => None,
            })
        };
        let source_of = |column| derived(column).and_then(same_order).unwrap_or(column);
        let keys = &table.order.keys[..table.order.keys.len().saturating_sub(order.len())];
        let is_group_key = |column: &Column| keys.iter().any(|key| key.column == *column);
        let is_first_key = |column: &Column| {
            order.first().is_some_and(|first| {
                *first == SortKey::ascending(&first.column)
                    && [&first.column, source_of(&first.column)].contains(&column)
            })
        };
        if [time, source_of(time)]
            .into_iter()
            .any(|it| is_group_key(it) || is_first_key(it))
        {
            return Ok(());
        }
        let key = span.text(&self.script.text);
        let mistake = self.mistake(
            format!("`{}` needs its group in the order of `{key}`", call.name),
            span,
            "",
        );
        Err(mistake
            .help(format!(
                "write `group by ... order by {key} {body} ...`, or `sort by {key} {body} ...`"
            ))
            .into())
    }
}

/// The column that `value` widens or takes the meaning of. The two are ordered alike.
fn same_order(value: &Expr) -> Option<&Column> {
    let crate::expr::ExprKind::Apply(op, operands) = &value.kind else {
        return None;
    };
    let keeps_order = match op {
        Op::ToFloat | Op::Null => true,
        Op::Call(name) if name == WIDEN => true,
        Op::Call(name) if name == "time" => operands[0].ty == mrql_values::Type::Date,
        Op::Call(name) => name.trim_start_matches(TRIED) == MEANING,
        _ => false,
    };
    let operand = operands.first().filter(|_| keeps_order)?;
    operand.as_column().or_else(|| same_order(operand))
}
