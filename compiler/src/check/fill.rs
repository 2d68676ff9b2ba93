//! `fill`: windows tell each row how many steps are missing beside it, and it is repeated once for each.
//!
//! A row stands in for the steps up to the next row of its group, and the group's first row for those before it too.

use super::Checker;
use super::lowering::call;
use super::scope::{Binding, CheckedPipeline, Order, Visibility};
use super::widening::widen;
use crate::Error;
use crate::expr::Arithmetic::{Add, Subtract};
use crate::expr::Comparison::{self, Equal, Greater, Less, LessOrEqual, NotEqual};
use crate::expr::{Column, Expr, Op};
use crate::interpreter::evaluate_constant;
use crate::logical::builtin_aggregates;
use crate::logical::{Aggregate, AggregateFunction, CompiledAggregate, SortKey, WindowFunction};
use crate::syntax::{self, Name, Span};
use mrql_values::key::Direction::{Ascending, Descending};
use mrql_values::text::calendar::DAY;
use mrql_values::{Arena, Constant, Type};

/// The most rows that a `fill` may add.
const MOST_ADDED: i64 = 10_000_000;
const OVER_HELP: &str = "write `over [first, last]`, with two values that the column could hold";

/// The steps of a `fill`.
struct Steps {
    first: Expr,
    last: Expr,
    step: Expr,
}

/// The steps that one row stands in for.
struct Gaps {
    /// Its place in its group.
    row: Column,
    /// How many are missing before it. They start with step 0.
    before: Expr,
    /// The number of the first step after it, and how many are missing from there.
    resumes: Expr,
    after: Expr,
}

fn is(left: &Expr, comparison: Comparison, right: Expr) -> Expr {
    left.clone().test(Op::Compare(comparison), right)
}

/// The lesser of two ints, and `most` if `value` is null.
fn at_most(value: &Expr, most: &Expr) -> Expr {
    is(value, Less, most.clone()).choose(value.clone(), most.clone())
}

/// The type in which numbers of the type `value` are stepped through, given an `other` number. It is one word.
fn stepped(value: &Type, other: &Type) -> Option<Type> {
    let ty = value.common(other).filter(Type::is_number)?;
    let is_wide = value.kind().borrows() || other.kind().borrows();
    Some(ty.map_decimals(&|ty| {
        if is_wide {
            Type::Float
        } else {
            Type::Decimal(ty.narrow())
        }
    }))
}

impl Checker<'_> {
    pub(super) fn fill(
        &mut self,
        mut table: CheckedPipeline,
        fill: &syntax::Fill,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let mut is_real = Expr::constant(Constant::Bool(true), Type::Bool);
        let names: Vec<_> = fill
            .with
            .iter()
            .map(|it| syntax::Expr::of_name(&it.name))
            .collect();
        let trees = || [&fill.column].into_iter().chain(&fill.per).chain(&names);
        let named = self.whole_columns(&table.scope, trees(), "fill")?;
        if fill.over.is_some() && fill.per.is_empty() {
            // Even no input has its steps, so one more row stands in for all that no other does.
            let spare = self.lone_row(&table, Vec::new());
            table = self.concatenate(
                [table, spare],
                &Name {
                    text: "the steps".to_owned(),
                    span,
                },
            )?;
            is_real = is(&table.order.keys[0].column.expr(), Equal, Expr::int(0));
        }
        let column_of = |it: &Binding| {
            table
                .scope
                .find(&it.name)
                .expect("a union keeps all names")
                .column
                .clone()
        };
        let (mut value, per) = (
            column_of(&named[0]).expr(),
            Vec::from_iter(named[1..=fill.per.len()].iter().map(column_of)),
        );
        per.iter()
            .zip(&fill.per)
            .try_for_each(|(key, tree)| self.require_order(&(key.expr(), tree.span)))?;
        if let Some(list) = &fill.over
            && (value.ty == Type::Null || value.ty.as_decimal().is_some())
        {
            let ends = self.type_of_ends(list)?;
            if value.ty == Type::Null {
                value = widen(value, &ends);
            } else if let Some(ty) = stepped(&value.ty, &ends) {
                value = widen(value, &ty);
            }
        }
        let step = self.step(&mut value, fill)?;
        let range = fill
            .over
            .as_ref()
            .map(|list| self.range(&value, list))
            .transpose()?;
        let value = table.materialize(value, Some(&named[0].name), &mut self.maker);
        let by_keys = SortKey::chain(&[&Vec::from_iter(per.iter().map(SortKey::ascending))]);
        table.sort_by([by_keys.clone(), vec![SortKey::ascending(&value)]].concat());
        let [first, last] = range.unwrap_or_else(|| self.extremes(&mut table, &value));
        let steps = Steps { first, last, step };
        let gaps = self.gaps(
            &mut table,
            &Vec::from_iter(by_keys.iter().map(|key| key.column.clone())),
            &value,
            &steps,
        );
        let added = self.derived(
            &mut table,
            "added",
            gaps.before.clone().calculate(Add, gaps.after.clone()),
        );
        self.limit_added_rows(&mut table, &added, &named[0].name, &steps);

        let copy = self
            .repeat(&mut table, added.calculate(Add, Expr::int(1)), "copy")
            .expr();
        let is_added = self.derived(
            &mut table,
            "is_added",
            is(&copy, NotEqual, gaps.before.clone()),
        );
        let later = gaps.resumes.calculate(
            Add,
            copy.clone()
                .calculate(Subtract, gaps.before.clone().calculate(Add, Expr::int(1))),
        );
        let number = is(&copy, Less, gaps.before).choose(copy, later);
        let filled = is_added.clone().choose(
            call(
                "step_at",
                [steps.first, steps.step, number],
                value.ty.clone(),
            ),
            value.expr(),
        );
        let filled = table.materialize(filled, Some(&named[0].name), &mut self.maker);
        table.keep(
            is_added
                .clone()
                .choose(filled.expr().presence_test(), is_real),
        );

        let (own, defaults) = named.split_at(1 + per.len());
        for at in 0..table.scope.bindings.len() {
            let Binding {
                name,
                column,
                visibility,
                ..
            } = table.scope.bindings[at].clone();
            let (mut kept, default) = (
                column.expr(),
                defaults.iter().position(|it| it.name == name),
            );
            let default = match default.map(|at| &fill.with[at]) {
                Some(default) => {
                    self.constant_beside(&mut kept, default.name.span, &default.value)?
                }
                None if name == own[0].name => {
                    table.scope.bindings[at].column = filled.clone();
                    continue;
                }
                None if visibility == Visibility::Assumed
                    || own.iter().any(|it| it.name == name) =>
                {
                    continue;
                }
                None => Constant::Null,
            };
            let value = is_added
                .clone()
                .choose(Expr::constant(default, kept.ty.clone()), kept);
            table.scope.bindings[at].column =
                table.materialize(value.clone(), Some(&name), &mut self.maker);
            self.inherit_origins(&table.scope.bindings[at].column, &value);
        }
        table.order = Order {
            keys: vec![SortKey::ascending(&gaps.row)],
            ..Order::default()
        };
        table.sort_by([by_keys, vec![SortKey::ascending(&filled)]].concat());
        Ok(CheckedPipeline {
            bare_group: None,
            ..table
        })
    }

    fn derived(&mut self, table: &mut CheckedPipeline, name: &str, value: Expr) -> Expr {
        table.materialize(value, Some(name), &mut self.maker).expr()
    }

    /// The step, which must suit `value`. That is widened if need be.
    fn step(&mut self, value: &mut Expr, fill: &syntax::Fill) -> Result<Expr, Error> {
        let (step, span) = self.constant_operand(&fill.step)?;
        let (is_positive, is_of_days) = match step.as_constant() {
            Some(Constant::Duration(step)) => (*step > 0, step % DAY == 0),
            Some(Constant::Text(unit)) => (
                matches!(&**unit, "day" | "week" | "month" | "quarter" | "year"),
                true,
            ),
            step => (
                step.and_then(Constant::to_float)
                    .is_some_and(|step| step > 0.0),
                false,
            ),
        };
        if !is_positive {
            let help = r#"write `every 5`, `every 1h`, or `every "month"`, "day", "week", "quarter" or "year""#;
            return Err(self
                .mistake(
                    "a step must be above zero, or a unit of `start_of`",
                    span,
                    "",
                )
                .help(help)
                .into());
        }
        let ty = match (&value.ty, &step.ty) {
            (ty, step) if let Some(ty) = stepped(ty, step) => ty,
            (ty, step) if ty.is_duration() && step.is_duration() => {
                ty.common(step).expect("both are durations")
            }
            (ty, Type::NanoDuration) if ty.is_moment() => Type::NanoTime,
            (Type::NanoTime, Type::Duration | Type::Text) => Type::NanoTime,
            (Type::Date | Type::Null, Type::Duration | Type::Text) if is_of_days => Type::Date,
            (Type::Date | Type::Time | Type::Null, Type::Duration | Type::Text) => Type::Time,
            (ty, step) => {
                let (message, label) = (
                    format!("`fill` cannot step through {ty} by {step}"),
                    format!("this is {ty}"),
                );
                if let Some(converted) = self.converted(&(value.clone(), fill.column.span))? {
                    *value = converted;
                    return self.step(value, fill);
                }
                let help = "a number steps by a number; a date or a time by a duration such as `1h`, or by \"month\"";
                return Err(Error::mistyped(
                    self.mistake(message, fill.column.span, label).help(help),
                ));
            }
        };
        *value = widen(value.clone(), &ty);
        if !ty.is_number() {
            return Ok(step);
        }
        Ok(Expr::constant(
            evaluate_constant(&widen(step, &ty), self.library)?,
            ty,
        ))
    }

    /// The type that the ends in `list` have of themselves, which a column with no value takes.
    fn type_of_ends(&mut self, list: &syntax::Expr) -> Result<Type, Error> {
        let mut ends = self.constant_items(list, OVER_HELP)?;
        if ends.iter().any(|(end, _)| end.ty == Type::Text) {
            ends.push((Expr::null(Type::Date), list.span));
        }
        self.read_moments(&mut ends)?;
        Ok(self
            .unify(ends, "`over` cannot mix")?
            .pop()
            .map_or(Type::Null, |end| end.ty))
    }

    /// The two ends in `list`, in the type of `value`.
    fn range(&mut self, value: &Expr, list: &syntax::Expr) -> Result<[Expr; 2], Error> {
        let mut ends = [
            vec![(value.clone(), list.span)],
            self.constant_items(list, OVER_HELP)?,
        ]
        .concat();
        self.read_moments(&mut ends)?;
        let mut constants = Vec::new();
        for (end, span) in ends.into_iter().skip(1) {
            let end = match (&value.ty, &end.ty) {
                (Type::Date, own) if own.is_time() => call("date", [end], Type::Date),
                (ty @ Type::Decimal(_), own) if own.as_decimal().is_some() => widen(end, ty),
                (ty, own) if own.common(ty).as_ref() == Some(ty) => widen(end, ty),
                (ty, own) => {
                    let mistake = self.mistake(
                        format!("the steps are {ty}"),
                        span,
                        format!("but this is {own}"),
                    );
                    return Err(Error::mistyped(mistake.help(OVER_HELP)));
                }
            };
            constants.push(evaluate_constant(&end, self.library)?);
        }
        let arena = Arena::new();
        match <[Constant; 2]>::try_from(constants) {
            Ok([first, last])
                if last != Constant::Null
                    && first.value(&arena).order(last.value(&arena)).is_le() =>
            {
                Ok([first, last].map(|end| Expr::constant(end, value.ty.clone())))
            }
            _ => Err(self
                .mistake("`over` needs a first value, and then a last", list.span, "")
                .help(OVER_HELP)
                .into()),
        }
    }

    /// A window that has `compiled` of `value` over all rows.
    fn over_all(
        &mut self,
        function: &str,
        value: &Column,
        compiled: CompiledAggregate,
    ) -> (String, WindowFunction) {
        let text = format!("{function}({value})");
        let (output, function) = (
            self.maker.make(&text, value.ty.clone()),
            AggregateFunction::Compiled(compiled),
        );
        (
            text.clone(),
            WindowFunction::Whole(Aggregate {
                output,
                text,
                function,
                arguments: vec![value.clone()],
            }),
        )
    }

    fn extremes(&mut self, table: &mut CheckedPipeline, value: &Column) -> [Expr; 2] {
        let windows = [("first", "min", Ascending), ("last", "max", Descending)].map(
            |(name, function, direction)| {
                let compiled = builtin_aggregates::extreme(&mut self.maker, value, direction);
                let (text, window) = self.over_all(function, value, compiled);
                (name, text, window)
            },
        );
        self.add_windows(table, &[], windows).map(|end| end.expr())
    }

    /// Rows with no `value` come last in their group, and so count as later than all steps.
    fn gaps(
        &mut self,
        table: &mut CheckedPipeline,
        keys: &[Column],
        value: &Column,
        steps: &Steps,
    ) -> Gaps {
        let lead = WindowFunction::Lead {
            value: value.clone(),
            rows: 1,
        };
        let windows = [
            ("row", "row_number()".to_owned(), WindowFunction::RowNumber),
            ("next", format!("lead({value})"), lead),
        ];
        let [row, next] = self.add_windows(table, keys, windows);
        let count = |function, end: Expr| {
            call(
                function,
                [steps.first.clone(), steps.step.clone(), end],
                Type::Int,
            )
        };
        let all = Expr::apply(
            Op::Coalesce,
            [count("steps_through", steps.last.clone()), Expr::int(0)],
            Type::Int,
        );
        let all = self.derived(table, "steps", all);
        let [own, resumes, ends] = [
            ("own", count("steps_before", value.expr())),
            ("resumes", count("steps_through", value.expr())),
            ("ends", count("steps_before", next.expr())),
        ]
        .map(|(name, count)| at_most(&self.derived(table, name, count), &all));
        let before = self.derived(
            table,
            "before",
            is(&row.expr(), Equal, Expr::int(1)).choose(own, Expr::int(0)),
        );
        let distance = self.derived(table, "distance", ends.calculate(Subtract, resumes.clone()));
        let after = self.derived(
            table,
            "after",
            is(&distance, Greater, Expr::int(0)).choose(distance, Expr::int(0)),
        );
        Gaps {
            row,
            before,
            resumes,
            after,
        }
    }

    /// Stops the run before any row is added, if they would be too many.
    fn limit_added_rows(
        &mut self,
        table: &mut CheckedPipeline,
        added: &Expr,
        name: &str,
        steps: &Steps,
    ) {
        let counted = table.materialize(
            at_most(added, &Expr::int(MOST_ADDED + 1)),
            Some("counted"),
            &mut self.maker,
        );
        let sum = builtin_aggregates::sum(&mut self.maker, &counted, &Type::Int, "fill");
        let (text, window) = self.over_all("sum", &counted, sum);
        let [total] = self.add_windows(table, &[], [("all_added", text, window)]);
        let message = vec![
            (
                format!("`fill` would add more than ten million rows, since `{name}` runs from "),
                steps.first.clone(),
            ),
            (" to ".to_owned(), steps.last.clone()),
        ];
        let ending = "; take a larger step, or narrow it with `where` or `over`";
        table.insist(
            is(&total.expr(), LessOrEqual, Expr::int(MOST_ADDED)),
            message,
            ending,
        );
    }
}
