//! `assert`: the rows go on as they are, and a result of its own takes the first that break the condition.

use super::Checker;
use super::context::NameContext;
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::{Expr, Op};
use crate::logical::{Assertion, Body, JobIdentity, Operator, Ordered, Output, SortKey, Step};
use crate::syntax;
use mrql_values::{Constant, Type};

impl Checker<'_> {
    pub(super) fn assertion(
        &mut self,
        table: &CheckedPipeline,
        condition: &syntax::Expr,
        message: Option<&syntax::Expr>,
    ) -> Result<(), Error> {
        let span = condition.span;
        self.expand(table.pipeline.operators.len(), span)?;
        let holds = self.condition(condition, &mut NameContext::Row(&table.scope))?;
        let message = match message {
            Some(message) => self.text_constant(message, "the message of an `assert`")?,
            None => format!("`{}` does not hold", self.written(span).text),
        };
        let holds = holds.test(
            Op::Coalesce,
            Expr::constant(Constant::Bool(false), Type::Bool),
        );
        let mut failing = table.clone();
        failing.scope.open.clear();
        let fails = failing.materialize(
            Expr::apply(Op::Not, [holds], Type::Bool),
            Some("fails"),
            &mut self.maker,
        );
        failing.push(Operator::Step(Step::Filter(fails.expr())));
        // A plain `limit` would read the source once more. After a sort, it shares the scan of the other results.
        failing.sort_by(vec![SortKey::ascending(&fails)]);
        failing.push(Operator::Ordered(Ordered {
            keys: Vec::new(),
            order: failing.order.keys.clone(),
            body: Body::Take(Assertion::SHOWN_ROWS as u64 + 1),
            needs_no_shuffle: false,
            identity: JobIdentity::default(),
        }));
        let output = Output {
            assertion: Some(Assertion { message }),
            ..self.output(failing, None, &[], Default::default(), span)?
        };
        // A `let` has the same rows wherever it is used.
        self.assertions.insert(span.start, output);
        Ok(())
    }
}
