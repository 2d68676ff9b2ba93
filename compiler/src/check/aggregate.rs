//! One call of an aggregate, as a fold over columns.

use super::Checker;
use super::call::{Call, Callee};
use super::context::Operand;
use super::decimals::MOST_NARROW_PLACES_OF_SUM;
use super::definitions::Callable;
use super::scope::CheckedPipeline;
use super::widening::widen;
use crate::Error;
use crate::expr::{Column, Expr, Op};
use crate::logical::builtin_aggregates::{self, End};
use crate::logical::{Aggregate, AggregateFunction, Gap, SortKey};
use crate::rules::fold_constants::fold;
use mrql_stdlib::Aggregate as Builtin;
use mrql_values::key::Direction::{Ascending, Descending};
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Type};

/// The constant `distance` that the library has accepted, in the units of `moment`. Those are whole, so it is rounded up.
pub fn gap(moment: &Expr, distance: &Expr) -> Gap {
    let distance = distance
        .as_constant()
        .expect("the library demands a constant distance");
    if let Constant::Float(distance) = distance {
        return Gap::Float(*distance);
    }
    let rounded = distance
        .as_decimal()
        .and_then(|it| it.ceil(moment.ty.kind().scale()));
    Gap::Whole(
        rounded
            .and_then(|it| it.units.try_into().ok())
            .unwrap_or(i64::MAX),
    )
}

/// The least distance from a `moment` that is more than the constant `reach`, which the library has accepted.
pub fn gap_beyond(moment: &Expr, reach: &Expr) -> Gap {
    let reach = reach
        .as_constant()
        .expect("the library demands a constant distance");
    if let Constant::Float(reach) = reach {
        return Gap::Float(reach.next_up());
    }
    let floor = reach.as_decimal().and_then(|it| match moment.ty {
        Type::Date => Some(it.floor(0)?.0.units / i128::from(DAY)),
        _ => Some(it.floor(moment.ty.kind().scale())?.0.units),
    });
    let beyond = floor.and_then(|units| (units + 1).try_into().ok());
    Gap::Whole(beyond.unwrap_or(i64::MAX))
}

fn fraction(q: Option<&Expr>) -> f64 {
    if let Some(Constant::Float(q)) = q.and_then(Expr::as_constant) {
        *q
    } else {
        0.5
    }
}

/// A number of rows or values, which the library has accepted.
pub fn constant_count(count: &Expr) -> usize {
    match count.as_constant() {
        Some(Constant::Int(count)) => *count as usize,
        // It is too large for an int, and so could not be folded.
        _ => i64::MAX as usize,
    }
}

/// The aggregates that one call stands for.
pub enum Aggregates {
    One(Box<Aggregate>),
    /// One for each element of its result. There is at least one.
    List(Vec<Aggregate>),
}

impl Aggregates {
    /// The result of the first.
    pub fn first_output(&self) -> Expr {
        match self {
            Self::One(only) => only.output.expr(),
            Self::List(all) => all[0].output.expr(),
        }
    }

    /// The value of the call, where `compute` gives that of each aggregate. A list of nothing but nulls is null.
    pub fn value(self, mut compute: impl FnMut(Aggregate) -> Expr) -> Expr {
        let elements = match self {
            Self::One(only) => return compute(*only),
            Self::List(all) => Vec::from_iter(all.into_iter().map(compute)),
        };
        let ty = Type::list(elements[0].ty.clone());
        let is_empty = (elements.iter().cloned().map(Expr::null_test))
            .reduce(Expr::and)
            .expect("there is an element");
        let list = Expr::apply(Op::Call("[,]".into()), elements, ty.clone());
        Expr::apply(Op::If, [is_empty, Expr::null(ty.clone()), list], ty)
    }
}

/// Whether the result is one of the values of its first argument.
fn picks_a_value(builtin: Builtin) -> bool {
    matches!(
        builtin,
        Builtin::First | Builtin::Last | Builtin::ArgMin | Builtin::ArgMax | Builtin::Mode
    )
}

/// The same columns in the same order, however they were listed.
fn as_set(mut columns: Vec<Column>) -> Vec<Column> {
    columns.sort();
    columns
}

impl Checker<'_> {
    /// The aggregates for a `call` of `arguments` over the rows of `table`, which have `order` within a group.
    pub(super) fn aggregates(
        &mut self,
        call: Call<'_>,
        arguments: Vec<Operand>,
        table: &mut CheckedPipeline,
        order: &[SortKey],
    ) -> Result<Aggregates, Error> {
        if let (Callee::Aggregate(Builtin::Quantile), [value, (fractions, span)]) =
            (call.callee, &arguments[..])
            && let Some(fractions) = self.constant_elements(fractions)
        {
            let mut quantiles = Vec::new();
            for q in fractions {
                let text = format!("{}({}, {q})", call.name, self.written(value.1).text);
                let mut quantile =
                    self.aggregate(call, vec![value.clone(), (q, *span)], table, order)?;
                quantile.output.name = text.as_str().into();
                quantiles.push(Aggregate { text, ..quantile });
            }
            return Ok(Aggregates::List(quantiles));
        }
        self.aggregate(call, arguments, table, order)
            .map(|only| Aggregates::One(only.into()))
    }

    /// The elements of `list`, if it is a constant list that has any.
    fn constant_elements(&self, list: &Expr) -> Option<Vec<Expr>> {
        let mut list = list.clone();
        fold(&mut list, self.library);
        match (list.as_constant()?, &list.ty) {
            (Constant::List(items), Type::List(ty)) if !items.is_empty() => {
                let element = |item: &Constant| Expr::constant(item.clone(), Type::clone(ty));
                Some(items.iter().map(element).collect())
            }
            _ => None,
        }
    }

    fn aggregate(
        &mut self,
        mut call: Call<'_>,
        mut arguments: Vec<Operand>,
        table: &mut CheckedPipeline,
        order: &[SortKey],
    ) -> Result<Aggregate, Error> {
        let text = self.written(call.span).text;
        // The least and the greatest level are words, like the others. So a `json` value and a far time stay as they are.
        if let (Callee::Aggregate(end @ (Builtin::Min | Builtin::Max)), [level]) =
            (call.callee, &arguments[..])
            && (self.order_of_level(&level.0).is_some()
                || level.0.ty == Type::Json
                || self.has_far_times(&level.0))
        {
            (call.name, call.callee) = match end {
                Builtin::Min => ("arg_min", Callee::Aggregate(Builtin::ArgMin)),
                _ => ("arg_max", Callee::Aggregate(Builtin::ArgMax)),
            };
            arguments.push(level.clone());
        }
        let first = arguments.first().map(|(value, _)| value.clone());
        let (mut function, arguments, ty) = match call.callee {
            Callee::Aggregate(builtin) => {
                match (builtin, arguments.last_mut()) {
                    (Builtin::Min | Builtin::Max, Some(value)) => value.0 = self.ordered(value)?,
                    (Builtin::ArgMin | Builtin::ArgMax, Some(by)) => by.0 = self.order_key(by)?,
                    (Builtin::Sum, Some((value, _))) if self.is_added_as_float(value) => {
                        *value = widen(value.clone(), &Type::Float)
                    }
                    (Builtin::Count | Builtin::CountDistinct, Some((value, _))) => {
                        *value = self.without_placeholders(value.clone())
                    }
                    _ => {}
                }
                let first_span = arguments.first().map_or(call.span, |(_, span)| *span);
                let (arguments, mut ty) = self.resolve(call.name, arguments, call.span)?;
                if builtin == Builtin::Funnel {
                    let time = self.column_of(table, &arguments[0], None);
                    self.require_ordered_by((&time, first_span), call, table, order, "aggregate")?;
                }
                if let (Builtin::Sum, Type::Decimal(ty)) = (builtin, &mut ty) {
                    ty.is_wide |= ty.places > MOST_NARROW_PLACES_OF_SUM;
                }
                let library_call = Expr::apply(
                    Op::Call(call.name.to_string()),
                    arguments.clone(),
                    ty.clone(),
                );
                if self.library.try_aggregate_state(&library_call).is_some() {
                    let exact = (builtin != Builtin::Other).then(|| {
                        self.builtin(builtin, &arguments, (&text, &ty), table, order)
                            .0
                            .into()
                    });
                    let columns = arguments
                        .into_iter()
                        .map(|it| table.materialize(it, None, &mut self.maker))
                        .collect();
                    (
                        AggregateFunction::Library {
                            call: library_call,
                            exact,
                        },
                        columns,
                        ty,
                    )
                } else {
                    let (function, arguments) =
                        self.builtin(builtin, &arguments, (&text, &ty), table, order);
                    (function, arguments, ty)
                }
            }
            Callee::Defined(Callable::Reducer(reducer))
            | Callee::Prelude(Callable::Reducer(reducer)) => {
                self.with_arguments(call, &reducer.parameters, arguments, |this, arguments| {
                    let plain = |value: Expr| match value.as_constant() {
                        Some(_) => value,
                        None => this.column_of(table, &value, None).expr(),
                    };
                    let arguments: Vec<Expr> = arguments.into_iter().map(plain).collect();
                    let columns = arguments
                        .iter()
                        .filter_map(Expr::as_column)
                        .cloned()
                        .collect();
                    let compiled = this.compile_reducer(reducer, arguments)?;
                    let ty: Type = compiled.result.ty.clone();
                    Ok((AggregateFunction::Compiled(compiled), columns, ty))
                })?
            }
            _ => unreachable!("the callee is an aggregate"),
        };
        if let (Type::Null, AggregateFunction::Compiled(compiled)) = (&ty, &mut function) {
            compiled.result = Expr::apply(Op::Null, [compiled.result.clone()], Type::Null);
        }
        let output = self.maker.make(&text, ty);
        match (call.callee, &function, &first) {
            (
                Callee::Aggregate(Builtin::Collect | Builtin::CollectDistinct | Builtin::Top),
                _,
                Some(value),
            ) => {
                self.inherit_as_elements(&output, value);
            }
            (Callee::Aggregate(builtin), _, Some(value)) if picks_a_value(builtin) => {
                self.inherit_origins(&output, value);
            }
            (Callee::Defined(_), AggregateFunction::Compiled(reducer), _) => {
                self.inherit_origins(&output, &reducer.result);
            }
            _ => {}
        }
        Ok(Aggregate {
            output,
            text,
            function,
            arguments,
        })
    }

    fn builtin(
        &mut self,
        builtin: Builtin,
        values: &[Expr],
        (text, ty): (&str, &Type),
        table: &mut CheckedPipeline,
        order: &[SortKey],
    ) -> (AggregateFunction, Vec<Column>) {
        let is_setting = |at: usize| {
            at == 1
                && matches!(
                    builtin,
                    Builtin::Quantile | Builtin::Top | Builtin::Sessions | Builtin::Funnel
                )
        };
        let read = values.iter().enumerate().filter(|(at, _)| !is_setting(*at));
        let mut columns: Vec<Column> = read
            .map(|(_, value)| table.materialize(value.clone(), None, &mut self.maker))
            .collect();
        let maker = &mut self.maker;
        let compiled = match builtin {
            Builtin::CountDistinct => return (AggregateFunction::CountDistinct, as_set(columns)),
            Builtin::Other => unreachable!("the library has its state"),
            Builtin::Median | Builtin::Quantile => {
                return (
                    AggregateFunction::Quantile(fraction(values.get(1))),
                    columns,
                );
            }

            Builtin::Mode => return (AggregateFunction::Mode, columns),
            Builtin::Mad => return (AggregateFunction::Mad, columns),
            Builtin::Top => return (AggregateFunction::Top(constant_count(&values[1])), columns),
            Builtin::CollectDistinct => return (AggregateFunction::CollectDistinct, columns),
            Builtin::Collect => return (AggregateFunction::Collect, columns),
            Builtin::Sessions => {
                let visitor = as_set(columns.split_off(1));
                return (
                    AggregateFunction::Sessions {
                        gap: gap(&values[0], &values[1]),
                    },
                    [columns, visitor].concat(),
                );
            }
            Builtin::Funnel => {
                let beyond = gap_beyond(&values[0], &values[1]);
                builtin_aggregates::funnel(maker, &columns[0], beyond, &columns[1..])
            }
            Builtin::Count => builtin_aggregates::count(maker, columns.first()),
            Builtin::Sum => builtin_aggregates::sum(maker, &columns[0], ty, text),
            Builtin::Avg => builtin_aggregates::average(maker, &columns[0]),
            Builtin::Stddev => builtin_aggregates::deviation(maker, &columns[0]),
            Builtin::Variance => builtin_aggregates::variance(maker, &columns[0]),
            Builtin::Corr => builtin_aggregates::correlation(maker, &columns),
            Builtin::Slope => builtin_aggregates::slope(maker, &columns),
            Builtin::Min => builtin_aggregates::extreme(maker, &columns[0], Ascending),
            Builtin::Max => builtin_aggregates::extreme(maker, &columns[0], Descending),
            Builtin::First | Builtin::Last | Builtin::ArgMin | Builtin::ArgMax => {
                let direction = if builtin == Builtin::ArgMax {
                    Descending
                } else {
                    Ascending
                };
                let by = columns.get(1).map(|by| SortKey {
                    column: by.clone(),
                    direction,
                });
                let order = SortKey::chain(&[by.as_slice(), order]);
                let end = if builtin == Builtin::Last {
                    End::Last
                } else {
                    End::First
                };
                let compiled = builtin_aggregates::pick(
                    maker,
                    &columns[0],
                    &columns[columns.len() - 1],
                    &order,
                    end,
                );
                columns.extend(order.into_iter().map(|key| key.column));
                compiled
            }
        };
        (AggregateFunction::Compiled(compiled), columns)
    }
}
