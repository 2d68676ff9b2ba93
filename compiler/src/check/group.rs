//! `group by`, its order, and the bodies `aggregate`, `count` and `take`.

use super::Checker;
use super::call::Call;
use super::context::{GroupContext, Grouping, NameContext};
use super::scope::{Binding, CheckedPipeline, Order, Scope};
use crate::expr::{Column, Expr};
use crate::logical::{
    Aggregate, AggregateFunction, Aggregation, Body, Operator, Ordered, SortKey, Step,
    builtin_aggregates,
};
use crate::syntax::{self, BodyKind, ExprKind, Item, Span};
use crate::{Diagnostic, Error};
use mrql_values::key::Direction;
use mrql_values::{Constant, Type};

impl GroupContext {
    fn new(table: CheckedPipeline, grouping: Grouping) -> Self {
        let outputs = Scope {
            bindings: grouping.named.clone(),
            ..Scope::default()
        };
        Self {
            table,
            outputs,
            grouping,
            aggregates: Vec::new(),
        }
    }

    /// The result of `aggregate`, which is computed once however often it is written.
    fn add(&mut self, aggregate: Aggregate) -> Expr {
        let is_same = |other: &&Aggregate| {
            other.text == aggregate.text && other.arguments == aggregate.arguments
        };
        if let Some(same) = self.aggregates.iter().find(is_same) {
            return same.output.expr();
        }
        self.aggregates.push_mut(aggregate).output.expr()
    }

    /// One row for each group, on which `derived` are computed.
    fn finish(self, derived: Vec<Step>) -> CheckedPipeline {
        let Self {
            mut table,
            outputs,
            grouping: Grouping { keys, order, .. },
            aggregates,
        } = self;
        let by_keys = keys.iter().map(SortKey::ascending).collect();
        table.push(Operator::Aggregation(Aggregation {
            keys,
            order,
            aggregates,
            identity: table.identity.clone(),
        }));
        table
            .pipeline
            .operators
            .extend(derived.into_iter().map(Operator::Step));
        CheckedPipeline {
            scope: outputs,
            order: Order {
                keys: by_keys,
                is_of_groups: true,
                ..Order::default()
            },
            bare_group: None,
            ..table
        }
    }
}

impl Checker<'_> {
    pub(super) fn group(
        &mut self,
        mut table: CheckedPipeline,
        group: &syntax::Group,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        if let (Some(bare), Some(body), true) =
            (table.bare_group, &group.body, group.keys.is_empty())
        {
            return Err(Diagnostic::new("another stage comes between `group by` and its body")
                .at(bare, "this group ends at the next stage")
                .at(body.span, "so this would treat all rows as one group")
                .help("put the body directly after its group, and other stages before: `where c group by k aggregate ...`")
                .into());
        }
        if let Some(rollup) = group.rollup {
            return match self.with_own_rollup(group, rollup) {
                Some(plain) => self.group(table, &plain, span),
                None => self.rollup(table, group, rollup),
            };
        }
        let grouping = self.grouping(&mut table, &group.keys, &group.order)?;
        let mut table = match group.body.as_ref().map(|body| (&body.kind, body.span)) {
            None => CheckedPipeline {
                bare_group: Some(span),
                ..table
            },
            Some((BodyKind::Aggregate(items), _)) => self.aggregate_body(table, grouping, items)?,
            Some((BodyKind::Count, span)) => self.count(table, grouping, span)?,
            Some((BodyKind::Window(items), _)) => self.window_body(table, grouping, items)?,
            Some((BodyKind::Match(pattern), span)) => {
                self.pattern(table, grouping, pattern, span)?
            }
            Some((BodyKind::Take(count), _)) => {
                let body = Body::Take(self.row_count(count)?);
                table.push(grouping.ordered(body, &table));
                table
            }
        };
        table.bare_group.take_if(|_| group.body.is_some());
        Ok(table)
    }

    /// What the groups of `key` are told apart and ordered by.
    fn group_key(
        &mut self,
        table: &mut CheckedPipeline,
        key: &mut Binding,
        span: Span,
    ) -> Result<Vec<SortKey>, Error> {
        if key.column.ty == Type::Json {
            let columns = self.json_group_key(table, key);
            return Ok(columns.iter().map(SortKey::ascending).collect());
        }
        self.require_order(&(key.column.expr(), span))?;
        Ok(vec![SortKey::ascending(&key.column)])
    }

    /// Derives the keys and order keys, and puts `table` in their order.
    pub(super) fn grouping(
        &mut self,
        table: &mut CheckedPipeline,
        keys: &[Item],
        order: &[syntax::OrderKey],
    ) -> Result<Grouping, Error> {
        let mut named: Vec<Binding> = Vec::new();
        let mut by_keys = Vec::new();
        for item in keys {
            if let (None, ExprKind::Literal(Constant::Int(_))) = (&item.name, &item.value.kind) {
                let hint = "this is a number, not a column's position; write the column's name";
                self.warn(self.mistake(
                    "a constant key puts all rows in one group",
                    item.span,
                    hint,
                ));
            }
            let (name, column) =
                self.derive(table, item, named.iter().map(|key| key.name.as_str()))?;
            let mut key = Binding::visible(&name, column);
            by_keys.extend(self.group_key(table, &mut key, item.value.span)?);
            table.scope.bind(&name, key.column);
            named.extend(table.scope.find(&name).cloned());
        }
        let ranked = self.sort_keys(table, order)?;
        let by_keys = SortKey::chain(&[&by_keys]);
        if !(keys.is_empty() && order.is_empty()) {
            table.order = Order {
                keys: SortKey::chain(&[&by_keys, &ranked, &table.order.keys]),
                grouping: by_keys.len(),
                ranked: if ranked.is_empty() {
                    table.order.ranked.clone()
                } else {
                    ranked
                },
                is_of_groups: false,
                identity: table.identity.clone(),
            };
        }
        let order = table.order.keys[by_keys.len()..].to_vec();
        Ok(Grouping {
            named,
            keys: by_keys.into_iter().map(|key| key.column).collect(),
            order,
        })
    }

    pub(super) fn aggregate_body(
        &mut self,
        table: CheckedPipeline,
        grouping: Grouping,
        items: &[Item],
    ) -> Result<CheckedPipeline, Error> {
        let (mut group, mut derived) = (GroupContext::new(table, grouping), Vec::new());
        for item in items {
            let earlier = group.aggregates.len();
            let value = self.expression(&item.value, &mut NameContext::Group(&mut group))?;
            let name = self.item_name(item, &group.table.scope, group.outputs.names())?;
            let own = group.aggregates[earlier..]
                .iter_mut()
                .find(|it| Some(&it.output) == value.as_column());
            let column = match (own, value.as_column()) {
                (Some(aggregate), _) => {
                    aggregate.output.name = name.as_str().into();
                    aggregate.output.clone()
                }
                (None, Some(column)) => column.clone(),
                (None, None) => {
                    let column = self.maker.make(&name, value.ty.clone());
                    derived.push(Step::Derive(column.clone(), value));
                    column
                }
            };
            group.outputs.bind(&name, column);
        }
        Ok(group.finish(derived))
    }

    pub(super) fn aggregate_call(
        &mut self,
        call: Call<'_>,
        arguments: &[syntax::Expr],
        group: &mut GroupContext,
    ) -> Result<Expr, Error> {
        if let [only] = arguments {
            self.warn_of_quoted_column(only, Some(&group.table.scope));
        }
        let arguments = self.operands(arguments, &mut NameContext::Row(&group.table.scope))?;
        let aggregates =
            self.aggregates(call, arguments, &mut group.table, &group.grouping.order)?;
        Ok(aggregates.value(|aggregate| group.add(aggregate)))
    }

    pub(super) fn count(
        &mut self,
        table: CheckedPipeline,
        grouping: Grouping,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let mut group = GroupContext::new(table, grouping);
        if group.outputs.names().any(|name| name == "count") {
            return Err(self
                .mistake("two columns are called `count`", span, "")
                .help("name the key, as in `by n = count`")
                .into());
        }
        let count = self.row_counter("count");
        group.outputs.bind("count", count.output.clone());
        group.aggregates.push(count);
        Ok(group.finish(Vec::new()))
    }

    /// `count()`, in a column with this `name`.
    pub(super) fn row_counter(&mut self, name: &str) -> Aggregate {
        Aggregate {
            output: self.maker.make(name, Type::Int),
            text: "count()".into(),
            function: AggregateFunction::Compiled(builtin_aggregates::count(&mut self.maker, None)),
            arguments: Vec::new(),
        }
    }

    pub(super) fn count_by(
        &mut self,
        mut table: CheckedPipeline,
        keys: &[Item],
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let grouping = self.grouping(&mut table, keys, &[])?;
        let mut table = self.count(table, grouping, span)?;
        let count = table.scope.bindings.last().map(|count| SortKey {
            column: count.column.clone(),
            direction: Direction::Descending,
        });
        table.sort_by(count.into_iter().collect());
        Ok(table)
    }

    pub(super) fn distinct(
        &mut self,
        mut table: CheckedPipeline,
        items: Option<&[Item]>,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let grouping = match items {
            Some(items) => self.grouping(&mut table, items, &[])?,
            None => {
                self.see_whole_rows(&table);
                let mut named: Vec<Binding> = table.scope.visible().cloned().collect();
                let mut keys = Vec::new();
                for key in &mut named {
                    keys.extend(self.group_key(&mut table, key, span)?);
                }
                let keys = SortKey::chain(&[&keys]);
                let mut keys: Vec<Column> = keys.into_iter().map(|key| key.column).collect();
                if keys.is_empty() {
                    // Without a key there would be a row even for no input.
                    keys.push(table.materialize(Expr::int(0), None, &mut self.maker));
                }
                Grouping {
                    named,
                    keys,
                    order: Vec::new(),
                }
            }
        };
        Ok(GroupContext::new(table, grouping).finish(Vec::new()))
    }
}

impl Grouping {
    /// The operator that does `body` along each group of `table`.
    pub fn ordered(&self, body: Body, table: &CheckedPipeline) -> Operator {
        let (keys, order, identity) = (
            self.keys.clone(),
            self.order.clone(),
            table.identity.clone(),
        );
        Operator::Ordered(Ordered {
            keys,
            order,
            body,
            needs_no_shuffle: false,
            identity,
        })
    }
}
