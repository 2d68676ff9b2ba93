//! The body `window`. An item that depends on an earlier window's column starts another pass over the groups.

use super::Checker;
use super::aggregate::gap;
use super::call::{Call, Callee};
use super::context::{Grouping, NameContext, Operand, WindowContext};
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::Expr;
use crate::logical::{Aggregate, Body, Operator, Step, Window, WindowFunction};
use crate::syntax::{self, ExprKind, Item};
use mrql_stdlib::Window as Builtin;
use mrql_values::Constant;

impl WindowContext {
    fn end_pass(&mut self) {
        if !self.windows.is_empty() {
            let pass = self
                .grouping
                .ordered(Body::Window(std::mem::take(&mut self.windows)), &self.table);
            self.table.push(pass);
        }
        self.table.pipeline.operators.extend(
            self.derived
                .drain(..)
                .map(|(column, value)| Operator::Step(Step::Derive(column, value))),
        );
    }

    fn awaits(&self, value: &Expr) -> bool {
        let pending = || {
            self.windows
                .iter()
                .map(|window| &window.output)
                .chain(self.derived.iter().map(|(column, _)| column))
        };
        value
            .columns()
            .any(|column| pending().any(|other| other == column))
    }
}

impl Checker<'_> {
    pub(super) fn window_body(
        &mut self,
        table: CheckedPipeline,
        grouping: Grouping,
        items: &[Item],
    ) -> Result<CheckedPipeline, Error> {
        let mut context = WindowContext {
            table,
            grouping,
            windows: Vec::new(),
            derived: Vec::new(),
        };
        let mut names: Vec<String> = Vec::new();
        for item in items {
            let value = self.expression(&item.value, &mut NameContext::Window(&mut context))?;
            let name =
                self.item_name(item, &context.table.scope, names.iter().map(String::as_str))?;
            let awaits = context.awaits(&value);
            let column = match context
                .windows
                .last_mut()
                .filter(|last| Some(&last.output) == value.as_column())
            {
                Some(window) => {
                    window.output.name = name.as_str().into();
                    window.output.clone()
                }
                None if awaits => {
                    let column = self.maker.make(&name, value.ty.clone());
                    self.inherit_origins(&column, &value);
                    context.derived.push((column.clone(), value));
                    column
                }
                None => self.column_of(&mut context.table, &value, Some(&name)),
            };
            context.table.scope.bind(&name, column);
            names.push(name);
        }
        context.end_pass();
        Ok(context.table)
    }

    /// Arguments, which the pass that is being put together can read.
    fn window_arguments(
        &mut self,
        arguments: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Vec<Operand>, Error> {
        let arguments = self.operands(arguments, &mut NameContext::Window(context))?;
        if arguments.iter().any(|(value, _)| context.awaits(value)) {
            context.end_pass();
        }
        Ok(arguments)
    }

    fn window_aggregate(
        &mut self,
        call: Call<'_>,
        arguments: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Aggregate, Error> {
        let arguments = self.window_arguments(arguments, context)?;
        self.aggregate(call, arguments, &mut context.table, &context.grouping.order)
    }

    pub(super) fn window_call(
        &mut self,
        call: Call<'_>,
        arguments: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Expr, Error> {
        let function = match call.callee {
            Callee::Window(builtin) => self.window_function(builtin, call, arguments, context)?,
            _ => WindowFunction::Whole(self.window_aggregate(call, arguments, context)?),
        };
        let text = self.written(call.span).text;
        let output = self.maker.make(&text, function.ty());
        match &function {
            WindowFunction::Lag { value, .. } | WindowFunction::Lead { value, .. } => {
                self.inherit_origins(&output, &value.expr())
            }
            WindowFunction::Whole(aggregate)
            | WindowFunction::Running(aggregate)
            | WindowFunction::Trailing { aggregate, .. } => {
                self.inherit_origins(&output, &aggregate.output.expr())
            }
            _ => {}
        }
        context.windows.push(Window {
            output: output.clone(),
            text,
            function,
        });
        Ok(output.expr())
    }

    fn window_function(
        &mut self,
        builtin: Builtin,
        call: Call<'_>,
        trees: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<WindowFunction, Error> {
        if builtin == Builtin::RunningSum {
            let sum = Call {
                name: "running_sum",
                callee: Callee::Aggregate(mrql_stdlib::Aggregate::Sum),
                span: call.span,
            };
            return self
                .window_aggregate(sum, trees, context)
                .map(WindowFunction::Running);
        }
        let (inner, trees) = match trees {
            [first, rest @ ..] if matches!(builtin, Builtin::Running | Builtin::Trailing) => {
                (Some(self.inner_aggregate(call, first, context)?), rest)
            }
            _ => (None, trees),
        };
        let stand_in = inner
            .iter()
            .map(|aggregate| (aggregate.output.expr(), call.span))
            .collect();
        let (values, _) = self
            .window_arguments(trees, context)
            .and_then(|own| self.resolve(call.name, [stand_in, own].concat(), call.span))?;
        let mut column = |at: usize| self.column_of(&mut context.table, &values[at], None);
        let rows = match values.get(1).and_then(Expr::as_constant) {
            Some(Constant::Int(rows)) => *rows as usize,
            _ => 1,
        };
        let function = match (builtin, inner) {
            (Builtin::Lag, _) => WindowFunction::Lag {
                value: column(0),
                rows,
            },
            (Builtin::Lead, _) => WindowFunction::Lead {
                value: column(0),
                rows,
            },
            (Builtin::SessionNumber, _) => WindowFunction::SessionNumber {
                time: column(0),
                gap: gap(&values[0], &values[1]),
            },
            (Builtin::Running, Some(aggregate)) => WindowFunction::Running(aggregate),
            (Builtin::Trailing, Some(aggregate)) => WindowFunction::Trailing {
                aggregate,
                time: column(1),
                width: gap(&values[1], &values[2]),
            },
            (Builtin::Rank, _) => WindowFunction::Rank(
                context
                    .table
                    .order
                    .ranked
                    .iter()
                    .map(|key| key.column.clone())
                    .collect(),
            ),
            _ => WindowFunction::RowNumber,
        };
        if let WindowFunction::SessionNumber { time, .. } | WindowFunction::Trailing { time, .. } =
            &function
        {
            let (time, order) = ((time, trees[0].span), &context.grouping.order);
            self.require_ordered_by(time, call, &context.table, order, "window")?;
        }
        Ok(function)
    }

    fn inner_aggregate(
        &mut self,
        outer: Call<'_>,
        tree: &syntax::Expr,
        context: &mut WindowContext,
    ) -> Result<Aggregate, Error> {
        if let ExprKind::Call { name, arguments } = &tree.kind
            && let Some(callee) = Some(self.callee(name)?).filter(|callee| callee.is_aggregate())
        {
            return self.window_aggregate(
                Call {
                    name: &name.text,
                    callee,
                    span: tree.span,
                },
                arguments,
                context,
            );
        }
        let mistake = self.mistake(
            format!("`{}` needs one aggregate here", outer.name),
            tree.span,
            "such as `sum(x)`",
        );
        Err(mistake
            .help("wrap each aggregate separately, as in `running(sum(x)) / running(count())`")
            .into())
    }
}
