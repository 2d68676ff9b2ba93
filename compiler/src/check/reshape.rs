//! `rename`, `unpivot` and `sample`.

use super::Checker;
use super::lowering::call;
use super::scope::{Binding, CheckedPipeline, Order, Scope, Visibility};
use crate::Error;
use crate::expr::Expr;
use crate::logical::{Operator, SortKey, Step, WindowFunction};
use crate::syntax::{self, Assignment, Span};
use mrql_values::{Constant, Type};

impl Checker<'_> {
    /// All names change at once, so two columns may swap theirs.
    pub(super) fn rename(
        &mut self,
        scope: &mut Scope,
        changes: &[Assignment],
    ) -> Result<(), Error> {
        let old =
            self.whole_columns(scope, changes.iter().map(|change| &change.value), "rename")?;
        let change_of = |binding: &Binding| old.iter().position(|it| it.name == binding.name);
        for (at, Assignment { name, .. }) in changes.iter().enumerate() {
            let is_kept = scope
                .visible()
                .any(|binding| binding.name == name.text && change_of(binding).is_none());
            if is_kept
                || changes[..at]
                    .iter()
                    .any(|earlier| earlier.name.text == name.text)
            {
                let message = format!("two columns are called `{}`", name.text);
                return Err(self
                    .mistake(
                        message,
                        name.span,
                        "give this one another name, or `drop` the other",
                    )
                    .into());
            }
        }
        scope.bindings.retain(|it| {
            change_of(it).is_some() || changes.iter().all(|change| change.name.text != it.name)
        });
        for binding in &mut scope.bindings {
            let Some(at) = change_of(binding) else {
                continue;
            };
            binding.name.clone_from(&changes[at].name.text);
            binding
                .origin
                .iter_mut()
                .for_each(|(_, name)| name.clone_from(&binding.name));
            if binding.visibility == Visibility::Assumed {
                binding.visibility = Visibility::Visible;
            }
        }
        Ok(())
    }

    pub(super) fn unpivot(
        &mut self,
        table: &mut CheckedPipeline,
        trees: &[syntax::Expr],
        span: Span,
    ) -> Result<(), Error> {
        let columns = self.whole_columns(&table.scope, trees, "unpivot")?;
        table
            .scope
            .bindings
            .retain(|binding| columns.iter().all(|it| it.name != binding.name));
        if let Some(Binding { name, .. }) = table
            .scope
            .visible()
            .find(|it| matches!(&*it.name, "name" | "value"))
        {
            let mistake = self.mistake(
                format!("two columns are called `{name}`"),
                span,
                "`unpivot` adds a column of that name",
            );
            return Err(mistake
                .help(format!(
                    "rename the existing column first: `rename old_{name} = {name}`"
                ))
                .into());
        }
        let values = columns
            .iter()
            .zip(trees)
            .map(|(it, tree)| (it.column.expr(), tree.span))
            .collect();
        let values = self.unify(values, "`unpivot` cannot put in one column")?;
        let (element, index) = (
            self.maker.make("value", values[0].ty.clone()),
            self.maker.make("column", Type::Int),
        );
        values
            .iter()
            .for_each(|value| self.inherit_origins(&element, value));
        let list = table.materialize(
            call("[,]", values, Type::list(element.ty.clone())),
            Some("values"),
            &mut self.maker,
        );
        table.push(Operator::Step(Step::Explode {
            list,
            element: element.clone(),
            index: index.clone(),
        }));
        let names = Constant::List(
            columns
                .into_iter()
                .map(|it| Constant::Text(it.name))
                .collect(),
        );
        let name = call(
            "[]",
            [Expr::constant(names, Type::list(Type::Text)), index.expr()],
            Type::Text,
        );
        let name = table.materialize(name, Some("name"), &mut self.maker);
        table.scope.bind("name", name);
        table.scope.bind("value", element);
        table.order.keys.push(SortKey::ascending(&index));
        table.order.is_of_groups = false;
        Ok(())
    }

    /// Each row draws by its number, since its position depends on how the input is read.
    pub(super) fn sample(
        &mut self,
        table: &mut CheckedPipeline,
        count: &syntax::Expr,
    ) -> Result<(), Error> {
        let count = self.row_count(count)?;
        let number = (
            "row",
            "row_number()".into(),
            WindowFunction::SampledRow(count),
        );
        let [row] = self.add_windows(table, &[], [number]);
        let draw = table.materialize(
            call("draw", [row.expr()], Type::Int),
            Some("draw"),
            &mut self.maker,
        );
        let keys = vec![SortKey::ascending(&draw), SortKey::ascending(&row)];
        let order = std::mem::replace(
            &mut table.order,
            Order {
                keys,
                ..Order::default()
            },
        );
        table.limit(count);
        table.order = order;
        Ok(())
    }
}
