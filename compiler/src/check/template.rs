//! `template`: the rows are joined with a table of templates, which a second reading of them learns.

use super::Checker;
use super::context::NameContext;
use super::scope::{Binding, CheckedPipeline, Scope};
use crate::Error;
use crate::expr::{Column, Expr, Op};
use crate::logical::{Join, Operator, Strategy};
use crate::syntax::{self, Item, JoinKind, StatementKind};
use mrql_values::Type;
use std::sync::LazyLock;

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

static LEARNING_STAGES: LazyLock<Vec<syntax::Stage>> = LazyLock::new(|| {
    match syntax::parse(LEARNING)
        .expect("it is a program")
        .statements
        .remove(0)
        .kind
    {
        StatementKind::Result { pipeline, .. } => pipeline.stages,
        _ => unreachable!("it is a pipeline"),
    }
});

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
        (again.identity, again.bare_group) = (table.identity.clone(), None);
        self.built_in_text = Some(LEARNING);
        let learnt = LEARNING_STAGES.iter().try_fold(again, |mut rows, stage| {
            // Each shuffle has a history of its own.
            rows.identity.shape.push(';');
            self.in_foreign_text(item.span, |this| this.stage(rows, &stage.kind, item.span))
        });
        self.built_in_text = None;
        let again = learnt?;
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
        let (text, span) = self.operand(&item.value, &mut NameContext::Row(&table.scope))?;
        if !matches!(text.ty, Type::Text | Type::Null) {
            let mistake = self.mistake(
                "`template` needs text",
                span,
                format!("this is {}", text.ty),
            );
            return Err(Error::mistyped(
                mistake.help("`text(x)` converts any value"),
            ));
        }
        self.warn_of_quoted_column(&item.value, Some(&table.scope));
        let shape = self.library_call("template_shape", vec![(text, span)], span)?;
        Ok(table.materialize(shape, Some("shape"), &mut self.maker))
    }
}
