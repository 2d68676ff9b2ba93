//! `pivot`: an aggregation whose one list of cells is taken apart into columns.
//!
//! Without `in`, the columns depend on the data. The query is then checked as if there were none, and again once a
//! [`Survey`] has found them.

use super::Checker;
use super::lowering::call;
use super::scope::{Binding, CheckedPipeline, Order, Scope};
use crate::expr::{Column, Expr, Op, spell};
use crate::logical::{
    Aggregate, AggregateFunction, Aggregation, Body, JobIdentity, Operator, Output, SortKey, Step,
};
use crate::syntax::{self, Span};
use crate::{Error, Schemas};
use mrql_values::text::{shortened, visible};
use mrql_values::{Arena, Constant, Type};
use std::collections::BTreeSet;

/// The most columns that a `pivot` may make.
const MOST_COLUMNS: usize = 1000;
/// How many of a row's other columns an error shows, and how much of a value.
const SHOWN_COLUMNS: usize = 4;
const SHOWN_CHARACTERS: usize = 80;

/// A `pivot` whose columns must be found before the query can run.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Where it stands in the query.
    place: usize,
    /// The name of its `by`.
    column: String,
}

impl Survey {
    /// Takes in the rows that its plan has given.
    pub fn conclude(&self, values: Vec<Constant>, schemas: &mut Schemas) -> Result<(), Error> {
        if let Some(excess) = values.get(MOST_COLUMNS) {
            return Err(Error::Evaluation(format!(
                "`pivot` makes at most 1,000 columns, and `{}` has more values, such as {}; \
                 list those that you want with `in [...]`",
                self.column,
                visible(&shortened(&name_of(excess), SHOWN_CHARACTERS))
            )));
        }
        schemas.pivot_values.insert(self.place, values);
        Ok(())
    }
}

fn name_of(value: &Constant) -> String {
    spell(value.value(&Arena::new()))
}

/// Whether the values of `column` are the same before `operator` as after it, however often each comes.
fn keeps_values(operator: &Operator, column: &Column) -> bool {
    match operator {
        Operator::Aggregation(aggregation) => aggregation.keys.contains(column),
        Operator::Ordered(ordered) if matches!(ordered.body, Body::Take(_) | Body::Match(_)) => {
            false
        }
        Operator::Step(Step::Derive(..)) | Operator::Ordered(_) => {
            !operator.made().contains(column)
        }
        _ => false,
    }
}

impl Checker<'_> {
    pub(super) fn pivot(
        &mut self,
        mut table: CheckedPipeline,
        pivot: &syntax::Pivot,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let named = self.whole_columns(&table.scope, [&pivot.value, &pivot.by], "pivot")?;
        let (mut value, mut by) = (named[0].column.expr(), named[1].column.expr());
        self.require_order(&(by.clone(), pivot.by.span))?;
        self.see_whole_rows(&table);
        let others: Vec<_> = table
            .scope
            .visible()
            .filter(|it| named.iter().all(|own| own.name != it.name))
            .cloned()
            .collect();
        others
            .iter()
            .try_for_each(|other| self.require_order(&(other.column.expr(), span)))?;
        let values = match &pivot.listed {
            Some(list) => self.listed_values(&mut by, pivot.by.span, list)?,
            None => self.found_values(&table, &named[1], span),
        };
        self.check_names(&others, &named[1].name, &values, pivot.listed.as_ref())?;
        let blank = match &pivot.otherwise {
            Some(tree) => self.constant_beside(&mut value, pivot.value.span, tree)?,
            None => Constant::Null,
        };

        let list = Expr::constant(Constant::List(values.clone()), Type::list(by.ty.clone()));
        let place = call("pivot_place", [by.clone(), list.clone()], Type::Int);
        let place = table.materialize(place, Some("place"), &mut self.maker);
        let value = table.materialize(value, None, &mut self.maker);
        let blank = Expr::constant(
            Constant::List(vec![blank; values.len()]),
            Type::list(value.ty.clone()),
        );
        let cells = call(
            "pivot_cells",
            [place.expr(), value.expr(), blank.clone()],
            blank.ty,
        );
        let cells = self.library_aggregate("cells", format!("{value} in each place"), cells);
        let repeat = call("pivot_repeat", [place.expr()], Type::Int);
        let repeat =
            self.library_aggregate("repeat", "a place that comes twice".to_owned(), repeat);
        let (cell_list, repeated) = (cells.output.expr(), repeat.output.expr());

        let mut order = SortKey::chain(&[&Vec::from_iter(
            others.iter().map(|it| SortKey::ascending(&it.column)),
        )]);
        if order.is_empty() {
            // Without a key there would be a row even for no input.
            order.push(SortKey::ascending(&table.materialize(
                Expr::int(0),
                Some("all_rows"),
                &mut self.maker,
            )));
        }
        let (keys, identity) = (
            order.iter().map(|key| key.column.clone()).collect(),
            self.next_shuffle(&mut table),
        );
        table.push(Operator::Aggregation(Aggregation {
            keys,
            order: Vec::new(),
            aggregates: vec![cells, repeat],
            identity,
        }));
        let opening = format!(
            "`pivot` has two rows for one cell: both have `{}` = ",
            named[1].name
        );
        let mut message = vec![(opening, call("[]", [list, repeated.clone()], by.ty))];
        message.extend(
            others
                .iter()
                .take(SHOWN_COLUMNS)
                .map(|it| (format!(", `{}` = ", it.name), it.column.expr())),
        );
        table.insist(
            repeated.null_test(),
            message,
            "; combine them with `group by ... aggregate` first",
        );

        table.scope = Scope {
            bindings: others,
            ..Scope::default()
        };
        for (place, name) in (0..).zip(values.iter().map(name_of)) {
            // Inside another operator, the calls are one routine and not an operator each.
            let cell = call(
                "[]",
                [cell_list.clone(), Expr::int(place)],
                value.ty.clone(),
            );
            let column = self.maker.make(&name, value.ty.clone());
            table.push(Operator::Step(Step::Derive(
                column.clone(),
                Expr::apply(Op::Retype, [cell], value.ty.clone()),
            )));
            self.inherit_origins(&column, &value.expr());
            self.found_columns
                .extend(pivot.listed.is_none().then(|| column.clone()));
            table.scope.bindings.push(Binding::visible(&name, column));
        }
        let order = Order {
            keys: order,
            is_of_groups: true,
            ..Order::default()
        };
        Ok(CheckedPipeline {
            order,
            bare_group: None,
            ..table
        })
    }

    /// Refuses to let a name of the query mean `binding`, if that has only got its name from the data.
    pub(super) fn refuse_found(&self, binding: &Binding) -> Result<(), Error> {
        if !self.found_columns.contains(&binding.column) {
            return Ok(());
        }
        Err(Error::Evaluation(format!(
            "`pivot` made a column `{}` from a value in the data, and a later stage uses the same name; \
             use another name there, or list the values with `in [...]`",
            visible(&binding.name)
        )))
    }

    /// The aggregate for a `call` whose arguments are columns, and then constants.
    fn library_aggregate(&mut self, name: &str, text: String, call: Expr) -> Aggregate {
        let (output, arguments) = (
            self.maker.make(name, call.ty.clone()),
            call.columns().cloned().collect(),
        );
        Aggregate {
            output,
            text,
            function: AggregateFunction::Library { call, exact: None },
            arguments,
        }
    }

    fn listed_values(
        &mut self,
        by: &mut Expr,
        span: Span,
        list: &syntax::Expr,
    ) -> Result<Vec<Constant>, Error> {
        let items = self.constant_items(list, "write `pivot n by status in [200, 404]`")?;
        if items.len() > MOST_COLUMNS {
            return Err(self
                .mistake(
                    "`pivot` makes at most 1,000 columns",
                    list.span,
                    "these are more",
                )
                .into());
        }
        self.convert_beside(by, span, items)
    }

    /// The values of `by`, or none as long as they are yet to be found.
    fn found_values(&mut self, table: &CheckedPipeline, by: &Binding, span: Span) -> Vec<Constant> {
        let mut rows = table.clone();
        let identity = self.next_shuffle(&mut rows);
        if let Some(values) = self.schemas.pivot_values.get(&span.start) {
            return values.clone();
        }
        while rows
            .pipeline
            .operators
            .pop_if(|last| keeps_values(last, &by.column))
            .is_some()
        {}
        let (keys, identity) = (
            vec![by.column.clone()],
            JobIdentity {
                shape: identity.shape + "?",
                ..identity
            },
        );
        rows.push(Operator::Aggregation(Aggregation {
            keys,
            order: Vec::new(),
            aggregates: Vec::new(),
            identity,
        }));
        rows.order.keys = vec![SortKey::ascending(&by.column)];
        rows.limit(MOST_COLUMNS as u64 + 1);
        let columns = vec![(by.name.clone(), by.column.clone())];
        let output = Output {
            pipeline: rows.pipeline,
            columns,
            path: None,
            partition_by: None,
            assertion: None,
            caption: Default::default(),
        };
        self.survey.get_or_insert((
            Survey {
                place: span.start,
                column: by.name.clone(),
            },
            output,
        ));
        Vec::new()
    }

    fn check_names(
        &self,
        others: &[Binding],
        by: &str,
        values: &[Constant],
        list: Option<&syntax::Expr>,
    ) -> Result<(), Error> {
        let mut names: BTreeSet<String> = others.iter().map(|other| other.name.clone()).collect();
        let Some(name) = values
            .iter()
            .map(name_of)
            .find(|name| !names.insert(name.clone()))
        else {
            return Ok(());
        };
        let message = format!("two columns are called `{}`", visible(&name));
        Err(match list {
            Some(list) => self
                .mistake(message, list.span, "this list makes a column of that name")
                .into(),
            None => Error::Evaluation(format!(
                "{message} after `pivot`, since `{by}` has that value; `rename` the other"
            )),
        })
    }
}
