//! Pipelines, and the stages that work row by row.

use super::Checker;
use super::context::NameContext;
use super::json::is_json;
use super::names::{chain, column_name, resolve};
use super::scope::{CheckedPipeline, Order, Scope};
use super::widening::widen;
use crate::Error;
use crate::expr::Column;
use crate::logical::{Operator, SortKey, Step};
use crate::syntax::{self, ExprKind, Item, Span, StageKind};
use mrql_values::{Constant, Type};

impl CheckedPipeline {
    /// Sorts by `keys`, and keeps the order of rows that tie.
    pub fn sort_by(&mut self, keys: Vec<SortKey>) {
        self.order = Order {
            keys: SortKey::chain(&[&keys, &self.order.keys]),
            ranked: keys,
            ..Order::default()
        };
    }
}

/// Whether `stage` keeps every column but those that it replaces.
fn adds_columns(stage: &StageKind) -> bool {
    match stage {
        StageKind::Group(group) => group
            .body
            .as_ref()
            .is_some_and(|body| matches!(body.kind, syntax::BodyKind::Window(_))),
        other => matches!(
            other,
            StageKind::Derive(_)
                | StageKind::Explode(_)
                | StageKind::Template(_)
                | StageKind::Parse { .. }
        ),
    }
}

impl Checker<'_> {
    pub(super) fn pipeline(
        &mut self,
        pipeline: &syntax::Pipeline,
    ) -> Result<CheckedPipeline, Error> {
        self.first_stages(pipeline, pipeline.stages.len())
    }

    /// The rows after the first `count` stages of `pipeline`.
    fn first_stages(
        &mut self,
        pipeline: &syntax::Pipeline,
        count: usize,
    ) -> Result<CheckedPipeline, Error> {
        let mut table = self.input(pipeline)?;
        for (before, stage) in pipeline.stages[..count].iter().enumerate() {
            self.expand(table.scope.bindings.len().min(10), stage.span)?;
            self.note_literals(stage);
            self.extend_identity(&mut table.identity, stage.span);
            if matches!(
                stage.kind,
                StageKind::Group(_)
                    | StageKind::CountBy(_)
                    | StageKind::Distinct(_)
                    | StageKind::Join { .. }
            ) {
                table.identity.shuffles = self.shuffles;
                self.shuffles += 1;
            }
            self.name_paths_of_steps(&mut table, &pipeline.stages[before..])?;
            let found = table
                .scope
                .visible()
                .filter(|it| self.found_columns.contains(&it.column));
            let found = Vec::from_iter(found.filter(|_| adds_columns(&stage.kind)).cloned());
            table = match &stage.kind {
                StageKind::Template(item) => {
                    let again = self.first_stages(pipeline, before)?;
                    self.template(table, again, item)?
                }
                kind => self.stage(table, kind, stage.span)?,
            };
            let mut replaced = found
                .iter()
                .filter(|it| table.scope.visible().all(|kept| kept.column != it.column));
            replaced.try_for_each(|it| self.refuse_found(it))?;
        }
        Ok(table)
    }

    pub(super) fn stage(
        &mut self,
        mut table: CheckedPipeline,
        stage: &StageKind,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        match stage {
            StageKind::Where(condition) => {
                let condition = self.condition(condition, &mut NameContext::Row(&table.scope))?;
                table.push(Operator::Step(Step::Filter(condition)));
            }
            StageKind::Derive(items) => drop(self.derive_all(&mut table, items)?),
            StageKind::Context { condition, rows } => self.context(&mut table, condition, rows)?,
            StageKind::Select(selections) => self.select(&mut table, selections)?,
            StageKind::Parse { text, pattern } => self.parse(&mut table, text, pattern)?,
            StageKind::Contrast(condition) => return self.contrast(table, condition),
            StageKind::Rename(changes) => self.rename(&mut table.scope, changes)?,
            StageKind::Unpivot(columns) => self.unpivot(&mut table, columns, span)?,
            StageKind::Sample(count) => self.sample(&mut table, count)?,
            StageKind::Drop(names) => self.drop_columns(&mut table.scope, names, span)?,
            StageKind::Explode(item) => self.explode(&mut table, item)?,
            StageKind::Sort(keys) => {
                let keys = self.sort_keys(&mut table, keys)?;
                table.sort_by(keys);
            }
            StageKind::Limit(count) => table.limit(self.row_count(count)?),
            StageKind::Assert { condition, message } => {
                self.assertion(&table, condition, message.as_ref())?
            }
            StageKind::Join { form, input, on } => return self.join(table, *form, input, on),
            StageKind::Pivot(pivot) => return self.pivot(table, pivot, span),
            StageKind::Fill(fill) => return self.fill(table, fill, span),
            StageKind::Template(_) => unreachable!("it needs the stages before it"),
            StageKind::Union(input) => return self.union(table, input),
            StageKind::Group(group) => return self.group(table, group, span),
            StageKind::CountBy(keys) => return self.count_by(table, keys, span),
            StageKind::Distinct(items) => return self.distinct(table, items.as_deref(), span),
        }
        Ok(table)
    }

    /// The name of `item`, which must not be `taken`.
    pub(super) fn item_name<'n>(
        &self,
        item: &Item,
        scope: &Scope,
        mut taken: impl Iterator<Item = &'n str>,
    ) -> Result<String, Error> {
        let of_call = || match &item.value.kind {
            ExprKind::Call { name, arguments } => match arguments.as_slice() {
                [] => (name.text == "count").then(|| name.text.clone()),
                [only] => Some(format!("{}_{}", name.text, column_name(scope, only)?)),
                _ => None,
            },
            _ => None,
        };
        let given = item.name.as_ref().map(|name| name.text.clone());
        let name = given
            .or_else(|| column_name(scope, &item.value))
            .or_else(of_call);
        let name = name.unwrap_or_else(|| item.value.span.text(&self.script.text).to_owned());
        if taken.any(|other| other == name) {
            return Err(self
                .mistake(
                    format!("two columns are called `{name}`"),
                    item.span,
                    "give this one another name",
                )
                .into());
        }
        Ok(name)
    }

    /// The name of `item`, and a column that holds it.
    pub(super) fn derive<'n>(
        &mut self,
        table: &mut CheckedPipeline,
        item: &Item,
        taken: impl Iterator<Item = &'n str>,
    ) -> Result<(String, Column), Error> {
        let value = self.expression(&item.value, &mut NameContext::Row(&table.scope))?;
        if item.name.is_none() {
            self.warn_of_quoted_column(&item.value, Some(&table.scope));
        }
        let name = self.item_name(item, &table.scope, taken)?;
        let column = self.column_of(table, &value, Some(&name));
        if value.as_column().is_none() {
            self.derived_columns.insert(column.clone());
        }
        Ok((name, column))
    }

    fn derive_all(
        &mut self,
        table: &mut CheckedPipeline,
        items: &[Item],
    ) -> Result<Vec<String>, Error> {
        let mut names: Vec<String> = Vec::new();
        for item in items {
            let (name, column) = self.derive(table, item, names.iter().map(String::as_str))?;
            table.scope.bind(&name, column);
            names.push(name);
        }
        Ok(names)
    }

    fn drop_columns(
        &mut self,
        scope: &mut Scope,
        trees: &[syntax::Expr],
        span: Span,
    ) -> Result<(), Error> {
        let mut dropped = Vec::new();
        for tree in trees {
            self.expression(tree, &mut NameContext::Row(scope))?;
            match resolve(scope, &chain(tree).unwrap_or_default()) {
                Some((binding, [])) => dropped.push(binding.name.clone()),
                _ => {
                    return Err(self
                        .mistake(
                            "only whole columns can be dropped",
                            tree.span,
                            "this is a field inside a column",
                        )
                        .into());
                }
            }
        }
        scope
            .bindings
            .retain(|binding| !dropped.contains(&binding.name));
        if scope.visible().next().is_none() && scope.open.is_empty() && self.survey.is_none() {
            return Err(self
                .mistake("no column is left", span, "this drops them all")
                .into());
        }
        Ok(())
    }

    fn explode(&mut self, table: &mut CheckedPipeline, item: &Item) -> Result<(), Error> {
        let (value, span) = self.operand(&item.value, &mut NameContext::Row(&table.scope))?;
        let value = match &value.ty {
            Type::Null => widen(value, &Type::list(Type::Null)),
            Type::Json => self.library_call("[*]", vec![(value, span)], span)?,
            _ => value,
        };
        let Type::List(ty) = value.ty.clone() else {
            let mistake = self.mistake(
                "`explode` needs a list",
                span,
                format!("this is {}", value.ty),
            );
            return Err(Error::mistyped(mistake.help(
                "`tokens(s)`, `split(s, sep)` and `extract_all(s, regex)` make lists",
            )));
        };
        let name = self.item_name(item, &table.scope, std::iter::empty())?;
        let mut value = value;
        if self.library.text_cuts(&value).is_some() {
            // As a column, a long text can be exploded stretch by stretch.
            value.operands_mut()[0] = table
                .materialize(value.operands()[0].clone(), None, &mut self.maker)
                .expr();
        }
        let list = table.materialize(value.clone(), None, &mut self.maker);
        let (element, index) = (
            self.maker.make(&name, *ty),
            self.maker.make("element", Type::Int),
        );
        self.inherit_from_elements(&element, &value);
        table.scope.bind(&name, element.clone());
        table.order.keys.push(SortKey::ascending(&index));
        table.order.is_of_groups = false;
        table.push(Operator::Step(Step::Explode {
            list,
            element,
            index,
        }));
        Ok(())
    }

    pub(super) fn sort_keys(
        &mut self,
        table: &mut CheckedPipeline,
        keys: &[syntax::OrderKey],
    ) -> Result<Vec<SortKey>, Error> {
        let mut sort_keys = Vec::new();
        for key in keys {
            let operand = self.operand(&key.value, &mut NameContext::Row(&table.scope))?;
            if !is_json(&operand.0) {
                self.require_order(&operand)?;
            }
            if let ExprKind::Literal(Constant::Int(_) | Constant::Text(_)) = key.value.kind {
                self.warn(self.mistake(
                    "sorting by a constant changes nothing",
                    operand.1,
                    "name a column, in backticks if need be",
                ));
            }
            let order_key = self.order_key(&operand)?;
            let mut strict = Some(order_key.clone());
            for value in self.sorted(&operand.0, order_key) {
                let strict = strict.take().filter(|strict| *strict != value);
                let column = table.materialize(value, None, &mut self.maker);
                self.strict_keys
                    .extend(strict.map(|it| (column.clone(), it)));
                sort_keys.push(SortKey {
                    column,
                    direction: key.direction,
                });
            }
        }
        Ok(sort_keys)
    }

    pub(super) fn row_count(&mut self, tree: &syntax::Expr) -> Result<u64, Error> {
        match self.constant(tree)?.0 {
            Constant::Int(count @ 0..) => Ok(count as u64),
            _ => Err(self
                .mistake(
                    "a number of rows must be a whole number, 0 or more",
                    tree.span,
                    "",
                )
                .into()),
        }
    }
}
