//! Makes an as-of join that is not looked up a secondary sort of both sides, in which each left row takes the latest
//! right row before it. That is a running window, so a hot key splits by ranges of time.

use super::RuleContext;
use crate::expr::{Column, ColumnMaker, Columns, Expr, Op};
use crate::logical::{
    Aggregate, AggregateFunction, Body, Inequality, Join, Operator, Ordered, Program, SortKey,
    Step, Strategy, Union, Window, WindowFunction, builtin_aggregates,
};
use crate::syntax::JoinKind;
use mrql_values::key::Direction::{Ascending, Descending};
use mrql_values::{Constant, Type};

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    let mut maker = std::mem::take(&mut program.maker);
    program.each_pipeline_with_needs(|pipeline, needs| {
        for (operator, needed) in std::mem::take(&mut pipeline.operators)
            .into_iter()
            .zip(needs)
        {
            match operator {
                Operator::Join(join) if join.is_nearest() && join.strategy == Strategy::Shuffle => {
                    pipeline
                        .operators
                        .extend(sorted(*join, &needed, &mut maker));
                }
                other => pipeline.operators.push(other),
            }
        }
    });
    program.maker = maker;
}

/// The steps with which each side makes the columns of their union.
struct Sides<'m> {
    steps: [Vec<Step>; 2],
    maker: &'m mut ColumnMaker,
}

impl Sides<'_> {
    fn unite(&mut self, name: &str, values: [Expr; 2]) -> Column {
        let column = self.maker.make(name, values[0].ty.clone());
        self.steps
            .iter_mut()
            .zip(values)
            .for_each(|(steps, value)| steps.push(Step::Derive(column.clone(), value)));
        column
    }

    fn of_right(&mut self, column: &Column) -> Column {
        self.unite(&column.name, [Expr::null(column.ty.clone()), column.expr()])
    }
}

/// The operators that take the place of `join`, after which the columns `needed` are used.
fn sorted(join: Join, needed: &Columns, maker: &mut ColumnMaker) -> Vec<Operator> {
    let matching = join.matching.as_ref().expect("an as-of join has one");
    let (bound @ Inequality { left, right, .. }, of_right) =
        (&matching.bounds[0], join.right.made());
    let pairs: Vec<_> = join
        .left_keys
        .iter()
        .zip(&join.right_keys)
        .filter(|_| matching.has_keys)
        .collect();
    let mut sides = Sides {
        steps: Default::default(),
        maker,
    };
    let compared = pairs.iter().map(|(_, key)| *key).chain([right]);
    sides.steps[1].extend(compared.map(|column| Step::Filter(column.expr().presence_test())));
    sides.steps[1].extend(
        needed
            .difference(&of_right)
            .map(|it| Step::Derive(it.clone(), Expr::null(it.ty.clone()))),
    );

    let keys = pairs
        .iter()
        .map(|(left, right)| sides.unite(&left.name, [left.expr(), right.expr()]))
        .collect();
    let time = sides.unite(&left.name, [left.expr(), right.expr()]);
    let is_right = sides.unite(
        "is_right",
        [false, true].map(|it| Expr::constant(Constant::Bool(it), Type::Bool)),
    );
    let mut order = vec![
        SortKey {
            column: time.clone(),
            direction: if bound.is_from_below() {
                Ascending
            } else {
                Descending
            },
        },
        SortKey {
            column: is_right.clone(),
            direction: if bound.is_strict() {
                Ascending
            } else {
                Descending
            },
        },
    ];
    order.extend(join.right_order.iter().map(|key| SortKey {
        column: sides.of_right(&key.column),
        ..key.clone()
    }));

    let found = (join.kind == JoinKind::Inner).then(|| sides.maker.make("found", Type::Bool));
    let mut carried: Vec<_> = needed
        .intersection(&of_right)
        .map(|it| (it.clone(), sides.of_right(it)))
        .collect();
    carried.extend(found.clone().map(|found| (found, is_right.clone())));
    let window = |(output, value): (Column, Column)| {
        let function = AggregateFunction::Compiled(builtin_aggregates::latest(
            sides.maker,
            &value,
            &is_right,
            &time,
        ));
        let text = format!("the nearest {value} for the asof join with {}", join.name);
        let arguments = vec![value, is_right.clone(), time.clone()];
        let aggregate = Aggregate {
            output: output.clone(),
            text: text.clone(),
            function,
            arguments,
        };
        Window {
            output,
            text,
            function: WindowFunction::Running(aggregate),
        }
    };
    let body = Body::Window(carried.into_iter().map(window).collect());

    let ([own, others], mut other) = (sides.steps, join.right);
    other
        .operators
        .extend(others.into_iter().map(Operator::Step));
    let union = Union {
        other,
        side_orders: Default::default(),
        order: Vec::new(),
    };
    let sort = Ordered {
        keys,
        order,
        body,
        needs_no_shuffle: false,
        identity: join.identity,
    };
    let conditions = [Expr::apply(Op::Not, [is_right.expr()], Type::Bool)]
        .into_iter()
        .chain(found.map(|it| it.expr()));
    let before = own
        .into_iter()
        .map(Operator::Step)
        .chain([Operator::Union(Box::new(union)), Operator::Ordered(sort)]);
    before
        .chain(conditions.map(|condition| Operator::Step(Step::Filter(condition))))
        .collect()
}
