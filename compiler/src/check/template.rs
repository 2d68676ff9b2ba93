//! `template`: the rows are joined with a table of templates, which a second reading of them learns.

use super::Checker;
use super::scope::{Binding, CheckedPipeline, Scope};
use crate::Error;
use crate::expr::{Column, Expr, Op};
use crate::logical::{Join, Operator, Strategy};
use crate::syntax::{Item, JoinKind};
use mrql_values::Type;

/// From rows with a `shape` to one row for each shape that is not its own `template`.
///
/// In mostly distinct text, nearly every shape is. A table of them all would outgrow the budget of a join, and the
/// templates would be learnt a second time.
///
/// Shapes of one length are compared with each other. Where those are many, they are cut into equal slices of sorted
/// neighbours, each of which fits the least memory budget. So the budget never changes a result.
const LEARNING: &str = "
    where shape is not null
    distinct shape
    group by words = template_words(shape) order by shape
        window bytes = running_sum(template_bytes(shape)), total = sum(template_bytes(shape))
    group by words, slice = (bytes - 1) // (total // (total // 65536 + 1) + 1) aggregate shapes = collect(shape)
    explode pair = template_pairs(shapes)
    select shape = pair[0], template = pair[1]";

impl Checker<'_> {
    /// Adds the template of `item` to `table`. `again` gives the same rows, in columns of their own.
    pub(super) fn template(
        &mut self,
        mut table: CheckedPipeline,
        mut again: CheckedPipeline,
        item: &Item,
    ) -> Result<CheckedPipeline, Error> {
        let (left_key, shape) = (self.shape(&mut table, item)?, self.shape(&mut again, item)?);
        again.scope = Scope {
            bindings: vec![Binding::visible("shape", shape)],
            ..Scope::default()
        };
        again.identity = table.identity.clone();
        let again = self.built_in_stages(again, LEARNING, item.span)?;
        let [right_key, template] = [0, 1].map(|place| again.scope.bindings[place].column.clone());
        let template = Expr::apply(Op::Coalesce, [template.expr(), left_key.expr()], Type::Text);
        table.push(Operator::Join(Box::new(Join {
            kind: JoinKind::Left,
            name: "templates".to_owned(),
            right: again.pipeline,
            left_keys: vec![left_key],
            right_keys: vec![right_key],
            matching: None,
            right_order: Vec::new(),
            // However large a log is, the shapes that are merged are mostly few.
            presence: None,
            strategy: Strategy::Hash,
            identity: table.identity.clone(),
        })));
        let name = item.name.as_ref().map_or("template", |name| &name.text);
        let template = table.materialize(template, Some(name), &mut self.maker);
        table.scope.bind(name, template);
        Ok(table)
    }

    fn shape(&mut self, table: &mut CheckedPipeline, item: &Item) -> Result<Column, Error> {
        let (text, span) = self.text_operand(&table.scope, &item.value, "template")?;
        let shape = self.library_call("template_shape", vec![(text, span)], span)?;
        Ok(table.materialize(shape, Some("shape"), &mut self.maker))
    }
}
