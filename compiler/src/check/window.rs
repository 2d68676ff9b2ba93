//! The body `window`. An item that depends on an earlier window's column starts another pass over the groups.

use super::Checker;
use super::aggregate::{Aggregates, constant_count, gap};
use super::call::{Call, Callee};
use super::context::{Grouping, NameContext, Operand, WindowContext};
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::Arithmetic::{Add, Divide, FloorDivide, Modulo, Multiply, Subtract};
use crate::expr::{Column, Comparison, Expr, Op};
use crate::logical::{Aggregate, Body, Gap, Operator, Step, Window, WindowFunction};
use crate::syntax::{self, BinaryOp, ExprKind, Item, Span};
use mrql_stdlib::Window as Builtin;
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Type};

/// Where the clocks change, `t - 1d` may fall while `t` rises, but by less than this.
const CLOCK_CHANGE_BOUND: i64 = 2 * DAY;

/// The rows that a window aggregates at each row.
#[derive(Clone)]
enum Frame {
    Whole,
    Running,
    Rows(usize),
    Range { time: Column, width: Gap },
}

impl Frame {
    fn of(self, aggregate: Aggregate) -> WindowFunction {
        match self {
            Self::Whole => WindowFunction::Whole(aggregate),
            Self::Running => WindowFunction::Running(aggregate),
            Self::Rows(rows) => WindowFunction::TrailingRows { aggregate, rows },
            Self::Range { time, width } => WindowFunction::Trailing {
                aggregate,
                time,
                width,
            },
        }
    }
}

/// The share of the other rows that come before `rank`, in a group of `size` rows.
fn percent_rank(rank: Expr, size: Expr) -> Expr {
    let less_one = |number: Expr| number.calculate(Subtract, Expr::int(1)).to_float();
    let is_alone = (size.clone()).test(Op::Compare(Comparison::Equal), Expr::int(1));
    is_alone.choose(
        Expr::float(0.0),
        less_one(rank).calculate(Divide, less_one(size)),
    )
}

/// Which of so many `parts` has the `row`, in a group of `size` rows. The first parts take the rows left over.
fn ntile(row: Expr, size: Expr, parts: Expr) -> Expr {
    let before = row.calculate(Subtract, Expr::int(1));
    let small = size.clone().calculate(FloorDivide, parts.clone());
    let large = small.clone().calculate(Add, Expr::int(1));
    let left_over = size.calculate(Modulo, parts);
    let in_large_parts = left_over.clone().calculate(Multiply, large.clone());
    let is_in_large = (before.clone()).test(Op::Compare(Comparison::Less), in_large_parts);
    let part = is_in_large.choose(
        before.clone().calculate(FloorDivide, large),
        (before.calculate(Subtract, left_over)).calculate(FloorDivide, small),
    );
    part.calculate(Add, Expr::int(1))
}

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

    fn window_aggregates(
        &mut self,
        call: Call<'_>,
        arguments: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Aggregates, Error> {
        let arguments = self.window_arguments(arguments, context)?;
        self.aggregates(call, arguments, &mut context.table, &context.grouping.order)
    }

    /// The value of `function`, which joins the pass that is being put together.
    fn add_window(
        &mut self,
        text: &str,
        function: WindowFunction,
        context: &mut WindowContext,
    ) -> Expr {
        let output = self.maker.make(text, function.ty());
        if let Some(source) = function.source() {
            self.inherit_origins(&output, &source.expr());
        }
        let window = Window {
            output,
            text: text.to_owned(),
            function,
        };
        context.windows.push_mut(window).output.expr()
    }

    pub(super) fn window_call(
        &mut self,
        call: Call<'_>,
        trees: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Expr, Error> {
        let (aggregates, frame) = match (call.callee, trees) {
            (Callee::Window(Builtin::RunningSum), _) => {
                let callee = Callee::Aggregate(mrql_stdlib::Aggregate::Sum);
                let sum = self.window_aggregates(Call { callee, ..call }, trees, context)?;
                (sum, Frame::Running)
            }
            (Callee::Window(Builtin::Running | Builtin::Trailing), [inner, rest @ ..]) => {
                let aggregates = self.inner_aggregates(call, inner, context)?;
                let frame = self.frame(call, aggregates.first_output(), rest, context)?;
                (aggregates, frame)
            }
            (Callee::Window(builtin), _) => {
                return self.window_function(builtin, call, trees, context);
            }
            _ => (self.window_aggregates(call, trees, context)?, Frame::Whole),
        };
        let text = self.written(call.span).text;
        let written = trees.first().map(|inner| self.written(inner.span).text);
        let is_list = matches!(aggregates, Aggregates::List(_));
        Ok(aggregates.value(|aggregate| {
            // Each element of a list is named as if it had been written in the place of the list.
            let text = match (&frame, &written) {
                (Frame::Whole, _) if is_list => aggregate.text.clone(),
                (_, Some(written)) if is_list => text.replacen(written, &aggregate.text, 1),
                _ => text.clone(),
            };
            self.add_window(&text, frame.clone().of(aggregate), context)
        }))
    }

    /// The frame of a call of `running` or `trailing`, whose arguments are `aggregate` and then `trees`.
    fn frame(
        &mut self,
        call: Call<'_>,
        aggregate: Expr,
        trees: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Frame, Error> {
        let mut arguments = vec![(aggregate, call.span)];
        arguments.extend(self.window_arguments(trees, context)?);
        let (values, _) = self.resolve(call.name, arguments, call.span)?;
        Ok(match &values[..] {
            [_, rows] => Frame::Rows(constant_count(rows)),
            [_, time, width] => Frame::Range {
                time: self.ascending_column(call, (time, trees[0].span), context)?,
                width: gap(time, width),
            },
            _ => Frame::Running,
        })
    }

    /// A column that holds `time`, in which the groups must ascend.
    fn ascending_column(
        &mut self,
        call: Call<'_>,
        (time, span): (&Expr, Span),
        context: &mut WindowContext,
    ) -> Result<Column, Error> {
        let time = self.column_of(&mut context.table, time, None);
        let order = &context.grouping.order;
        self.require_ordered_by((&time, span), call, &context.table, order, "window")?;
        Ok(time)
    }

    /// A call of a window function that takes no aggregate.
    fn window_function(
        &mut self,
        builtin: Builtin,
        call: Call<'_>,
        trees: &[syntax::Expr],
        context: &mut WindowContext,
    ) -> Result<Expr, Error> {
        let arguments = self.window_arguments(trees, context)?;
        let (values, _) = self.resolve(call.name, arguments.clone(), call.span)?;
        let ranked = context.table.order.ranked.iter();
        let ties = ranked.map(|key| key.column.clone()).collect();
        let function = match (builtin, &values[..]) {
            (Builtin::Lag, [value, time, _]) => {
                let time = self.ascending_column(call, (time, trees[1].span), context)?;
                // Only the width as it was written says whether it is in days of the calendar.
                self.lag_by_time(
                    value,
                    (time.expr(), trees[1].span),
                    arguments[2].clone(),
                    context,
                )?
            }
            (Builtin::Lag, [value, rows @ ..]) => WindowFunction::Lag {
                value: self.column_of(&mut context.table, value, None),
                rows: rows.first().map_or(1, constant_count),
            },
            (Builtin::Lead, [value, rows @ ..]) => WindowFunction::Lead {
                value: self.column_of(&mut context.table, value, None),
                rows: rows.first().map_or(1, constant_count),
            },
            (Builtin::SessionNumber, [time, distance]) => WindowFunction::SessionNumber {
                time: self.ascending_column(call, (time, trees[0].span), context)?,
                gap: gap(time, distance),
            },
            (Builtin::RowNumber, _) => WindowFunction::RowNumber,
            (Builtin::Rank, _) => WindowFunction::Rank(ties),
            (Builtin::DenseRank, _) => WindowFunction::DenseRank(ties),
            (Builtin::PercentRank, _) => {
                let rank = self.add_window("rank()", WindowFunction::Rank(ties), context);
                return Ok(percent_rank(rank, self.group_size(context)));
            }
            (Builtin::Ntile, [parts]) => {
                let row = self.add_window("row_number()", WindowFunction::RowNumber, context);
                return Ok(ntile(row, self.group_size(context), parts.clone()));
            }
            _ => unreachable!("the library has checked the number of arguments"),
        };
        let text = self.written(call.span).text;
        Ok(self.add_window(&text, function, context))
    }

    /// The number of rows in each row's group.
    fn group_size(&mut self, context: &mut WindowContext) -> Expr {
        let count = self.row_counter("count()");
        self.add_window("count()", WindowFunction::Whole(count), context)
    }

    /// The `value` at `time - width`.
    fn lag_by_time(
        &mut self,
        value: &Expr,
        time: Operand,
        width: Operand,
        context: &mut WindowContext,
    ) -> Result<WindowFunction, Error> {
        let span = width.1;
        let target = self.binary(BinaryOp::Subtract, time.clone(), width)?;
        let mut horizon = target.clone();
        if target.ty != Type::Date && target.arguments_of("add_days").is_some() {
            let margin = Expr::literal(Constant::Duration(CLOCK_CHANGE_BOUND));
            horizon = self.binary(BinaryOp::Subtract, (horizon, span), (margin, span))?;
        }
        let times = self.unify(
            vec![time, (target, span), (horizon, span)],
            "cannot compare",
        )?;
        let mut column = |value| self.column_of(&mut context.table, value, None);
        Ok(WindowFunction::LagByTime {
            value: column(value),
            time: column(&times[0]),
            target: column(&times[1]),
            horizon: column(&times[2]),
        })
    }

    fn inner_aggregates(
        &mut self,
        outer: Call<'_>,
        tree: &syntax::Expr,
        context: &mut WindowContext,
    ) -> Result<Aggregates, Error> {
        if let ExprKind::Call { name, arguments } = &tree.kind
            && let Some(callee) = Some(self.callee(name)?).filter(|callee| callee.is_aggregate())
        {
            return self.window_aggregates(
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
