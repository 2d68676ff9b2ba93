//! `where c context N`: windows count the matches up to each row, and a row stays if that count rises around it.

use super::Checker;
use super::context::NameContext;
use super::scope::CheckedPipeline;
use crate::expr::{Comparison, Expr, Op};
use crate::logical::{
    Aggregate, AggregateFunction, Operator, Step, WindowFunction, builtin_aggregates,
};
use crate::{Error, syntax};
use mrql_values::Type;

impl CheckedPipeline {
    /// Whether its rows still come as the readers give them, so that each batch holds neighbours.
    fn is_in_input_order(&self) -> bool {
        let mut operators = self.pipeline.operators.iter();
        let first_key = self.order.keys.first().map(|key| &key.column);
        operators.all(|it| matches!(it, Operator::Step(_)))
            && first_key == Some(&self.pipeline.scan.position)
    }
}

impl Checker<'_> {
    pub(super) fn context(
        &mut self,
        table: &mut CheckedPipeline,
        condition: &syntax::Expr,
        rows: &syntax::Expr,
    ) -> Result<(), Error> {
        let condition = self.condition(condition, &mut NameContext::Row(&table.scope))?;
        let rows = self.row_count(rows)? as usize;
        if rows == 0 {
            table.keep(condition);
            return Ok(());
        }
        let mark = condition.choose(Expr::int(1), Expr::null(Type::Int));
        let mark = table.materialize(mark, Some("mark"), &mut self.maker);
        if table.is_in_input_order() {
            table.push(Operator::Step(Step::Thin {
                mark: mark.clone(),
                rows,
            }));
        }
        let file = Vec::from_iter(table.scope.find("_file").map(|it| it.column.clone()));
        let mut count = || Aggregate {
            output: self.maker.make("count", Type::Int),
            text: "count(mark)".into(),
            function: AggregateFunction::Compiled(builtin_aggregates::count(
                &mut self.maker,
                Some(&mark),
            )),
            arguments: vec![mark.clone()],
        };
        let counts = [
            (
                "so_far",
                "running(count(mark))".into(),
                WindowFunction::Running(count()),
            ),
            ("all", "count(mark)".into(), WindowFunction::Whole(count())),
        ];
        let [so_far, all] = self.add_windows(table, &file, counts);
        let lag = WindowFunction::Lag {
            value: so_far.clone(),
            rows: rows + 1,
        };
        let lead = WindowFunction::Lead {
            value: so_far,
            rows,
        };
        let shifted = [
            ("before", format!("lag(so_far, {})", rows + 1), lag),
            ("after", format!("lead(so_far, {rows})"), lead),
        ];
        let [before, after] = self.add_windows(table, &file, shifted);
        let before = Expr::apply(Op::Coalesce, [before.expr(), Expr::int(0)], Type::Int);
        let after = Expr::apply(Op::Coalesce, [after.expr(), all.expr()], Type::Int);
        table.keep(after.test(Op::Compare(Comparison::Greater), before));
        Ok(())
    }
}
