//! `group by rollup(...)`: each row counts once for each level, on which some of its last keys are null.
//!
//! If all aggregates can merge, the rows are first reduced to the states of their groups, and only those are repeated.

use super::Checker;
use super::context::Grouping;
use super::scope::{Binding, CheckedPipeline, Order, Visibility};
use crate::Error;
use crate::expr::{Arithmetic, Column, Comparison, Expr, Op};
use crate::logical::{Aggregate, AggregateFunction, Aggregation, Operator, SortKey, Step};
use crate::syntax::{self, BodyKind, ExprKind, Item, Name, Span};
use mrql_values::Type;

/// The hidden column that says how many keys a row has rolled up.
const LEVEL: &str = "_level";

impl Checker<'_> {
    /// `group` as a query means it that has a function of its own called `rollup`, which is written at `span`.
    pub(super) fn with_own_rollup(
        &self,
        group: &syntax::Group,
        span: Span,
    ) -> Option<syntax::Group> {
        let is_own = self.definitions.callables.contains_key("rollup")
            || self.library.function("rollup").is_some();
        let arguments = group.keys.iter().map(|key| key.value.clone()).collect();
        let kind = ExprKind::Call {
            name: Name {
                text: "rollup".to_owned(),
                span,
            },
            arguments,
        };
        let keys = vec![Item {
            name: None,
            value: syntax::Expr { kind, span },
            span,
        }];
        is_own.then(|| syntax::Group {
            keys,
            rollup: None,
            ..group.clone()
        })
    }

    pub(super) fn rollup(
        &mut self,
        mut table: CheckedPipeline,
        group: &syntax::Group,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let arrival = table.order.keys.clone();
        let Grouping {
            named,
            keys: finest,
            ..
        } = self.grouping(&mut table, &group.keys, &[])?;
        let order = SortKey::chain(&[&self.sort_keys(&mut table, &group.order)?, &arrival]);
        let keys: Vec<Column> = named
            .iter()
            .map(|key| self.maker.make(&key.name, key.column.ty.clone()))
            .collect();
        keys.iter()
            .zip(&named)
            .for_each(|(key, source)| self.inherit_origins(key, &source.column.expr()));
        let grouping = Grouping {
            named: named
                .iter()
                .zip(&keys)
                .map(|(key, column)| Binding {
                    column: column.clone(),
                    ..key.clone()
                })
                .collect(),
            keys: keys.clone(),
            order,
        };
        let mut table = match group.body.as_ref().map(|body| (&body.kind, body.span)) {
            Some((BodyKind::Aggregate(items), _)) => self.aggregate_body(table, grouping, items)?,
            Some((BodyKind::Count, span)) => self.count(table, grouping, span)?,
            _ => {
                let mistake =
                    self.mistake("`rollup` needs `aggregate` or `count` after it", span, "");
                return Err(mistake
                    .help("write `group by rollup(a, b) aggregate total = sum(x)`")
                    .into());
            }
        };
        let operators = &mut table.pipeline.operators;
        let items = operators.split_off(
            operators
                .iter()
                .rposition(|it| it.expression().is_none())
                .map_or(0, |at| at + 1),
        );
        let Some(Operator::Aggregation(mut aggregation)) = operators.pop() else {
            unreachable!("the body has made one")
        };
        let mut empty_total = self.lone_row(&table, aggregation.aggregates.clone());

        self.reduce_to_states(&mut table, finest, &mut aggregation);
        // How many of its keys a row keeps.
        let depth = self.repeat(&mut table, Expr::int(keys.len() as i64 + 1), "depth");
        let is_kept = |at: usize| {
            depth
                .expr()
                .test(Op::Compare(Comparison::Greater), Expr::int(at as i64))
        };
        for (at, (key, source)) in keys.iter().zip(&named).enumerate() {
            let null = Expr::null(key.ty.clone());
            table.push(Operator::Step(Step::Derive(
                key.clone(),
                is_kept(at).choose(source.column.expr(), null.clone()),
            )));
            empty_total.push(Operator::Step(Step::Derive(key.clone(), null)));
        }
        aggregation.keys.push(depth.clone());
        table.push(Operator::Aggregation(aggregation));
        table.pipeline.operators.extend(items.iter().cloned());
        empty_total.pipeline.operators.extend(items);
        if table.scope.find(LEVEL).is_none() {
            let level = self.maker.make(LEVEL, Type::Int);
            let all = Expr::int(keys.len() as i64);
            let rolled_up = all.clone().calculate(Arithmetic::Subtract, depth.expr());
            table.push(Operator::Step(Step::Derive(level.clone(), rolled_up)));
            empty_total.push(Operator::Step(Step::Derive(level.clone(), all)));
            table.scope.bindings.push(Binding {
                visibility: Visibility::Hidden,
                ..Binding::visible(LEVEL, level)
            });
        }
        empty_total.scope = table.scope.clone();

        table.order = Order::default();
        for (at, key) in keys.iter().enumerate() {
            let is_total = table.materialize(
                Expr::apply(Op::Not, [is_kept(at)], Type::Bool),
                Some("is_total"),
                &mut self.maker,
            );
            if let Some(order) = self.order_of_json(&key.expr()) {
                let order = table.materialize(order, None, &mut self.maker);
                table.order.keys.push(SortKey::ascending(&order));
            }
            table
                .order
                .keys
                .extend([key, &is_total].map(SortKey::ascending));
        }
        self.or_else(table, empty_total, span)
    }

    /// The rows of `table` or, if it has none, the only one of `other`.
    fn or_else(
        &mut self,
        table: CheckedPipeline,
        other: CheckedPipeline,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let mut table = self.concatenate(
            [table, other],
            &Name {
                text: "the total".to_owned(),
                span,
            },
        )?;
        let (side, row) = (
            table.order.keys[0].column.clone(),
            self.number_rows(&mut table),
        );
        let is = |column: Column, number| {
            column
                .expr()
                .test(Op::Compare(Comparison::Equal), Expr::int(number))
        };
        table.keep(is(side, 0).test(Op::Or, is(row, 1)));
        Ok(table)
    }

    /// If it can, gives `table` a row for each group of `keys` with the states of `aggregation`, and has that merge them.
    fn reduce_to_states(
        &mut self,
        table: &mut CheckedPipeline,
        keys: Vec<Column>,
        aggregation: &mut Aggregation,
    ) {
        let halves = aggregation
            .aggregates
            .iter()
            .map(|aggregate| match &aggregate.function {
                AggregateFunction::Compiled(compiled) => compiled.in_two_steps(&mut self.maker),
                _ => None,
            });
        let Some(halves) = halves.collect::<Option<Vec<_>>>() else {
            return;
        };
        let mut aggregates = Vec::new();
        for (aggregate, (states, merging)) in aggregation.aggregates.iter_mut().zip(halves) {
            let columns = states.iter().map(|(output, _)| output.clone()).collect();
            let arguments = std::mem::replace(&mut aggregate.arguments, columns);
            aggregate.function = AggregateFunction::Compiled(merging);
            aggregates.extend(states.into_iter().map(|(output, state)| Aggregate {
                output,
                text: format!("a state of {}", aggregate.text),
                function: AggregateFunction::Compiled(state),
                arguments: arguments.clone(),
            }));
        }
        aggregation.order.clear();
        let identity = std::mem::replace(&mut aggregation.identity, self.next_shuffle(table));
        table.push(Operator::Aggregation(Aggregation {
            keys,
            order: Vec::new(),
            aggregates,
            identity,
        }));
    }
}
