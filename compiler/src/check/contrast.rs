//! `contrast`: each row becomes one row for each column, and a single aggregate counts the values of all columns.
//!
//! A further column with one value for all rows counts the two sides, so the input is read once. The counts are an
//! ordinary shuffle, which spills if a column holds unique ids.

use super::Checker;
use super::context::NameContext;
use super::scope::{Binding, CheckedPipeline, Scope};
use crate::Error;
use crate::expr::{Comparison, Expr, Op};
use crate::logical::{Operator, Step};
use crate::syntax::{self, Name, Span};
use mrql_values::{Constant, Type};

/// From rows with a `side`, and the `value` of the column at `place`. Place 0 is the column that counts the sides.
const COUNTING: &str = "
    group by place, value aggregate inside = count_if(side), outside = count() - inside
    where inside > 0 or place == 0";

/// It gives the sides their sizes even if there is no row.
const NO_ROWS: &str = "select place = 0, inside = 0, outside = 0";

const SIDES: &str = "
    window all_inside = sum(if place == 0 then inside else 0), all_outside = sum(if place == 0 then outside else 0)";

const RANKING: &str = "
    derive gain = inside / all_inside - outside / all_outside
    where gain > 0
    select column = names[place], value, inside, outside, gain
    sort by gain desc, column, value";

impl Checker<'_> {
    pub(super) fn contrast(
        &mut self,
        mut table: CheckedPipeline,
        condition: &syntax::Expr,
    ) -> Result<CheckedPipeline, Error> {
        let span = condition.span;
        let side = self.condition(condition, &mut NameContext::Row(&table.scope))?;
        let side = table.materialize(side, Some("side"), &mut self.maker);
        table.keep(Expr::apply(Op::Not, [side.expr().null_test()], Type::Bool));
        let columns = self.compared_columns(&table, span)?;
        self.stack_values(&mut table, &columns, span)?;
        table.scope.bind("side", side);

        let no_rows = self.lone_row(&table, Vec::new());
        let sides = [
            self.built_in_stages(table, COUNTING, span)?,
            self.built_in_stages(no_rows, NO_ROWS, span)?,
        ];
        let name = Name {
            text: "the sides".to_owned(),
            span,
        };
        let counts = self.concatenate(sides, &name)?;
        let mut counts = self.built_in_stages(counts, SIDES, span)?;
        for (size, truth) in [("all_inside", "true"), ("all_outside", "false")] {
            let size = counts.scope.find(size).expect("it has just been made");
            let has_rows =
                (size.column.expr()).test(Op::Compare(Comparison::Greater), Expr::int(0));
            let written = self.written(span).text;
            let message =
                format!("`contrast` needs rows on both sides, but `{written}` is {truth} in none");
            counts.insist(has_rows, Vec::new(), &message);
        }

        let names = columns.into_iter().map(|it| Constant::Text(it.name));
        let names = Constant::List([Constant::Null].into_iter().chain(names).collect());
        let names = Expr::constant(names, Type::list(Type::Text));
        let names = counts.materialize(names, Some("names"), &mut self.maker);
        counts.scope.bind("names", names);
        self.built_in_stages(counts, RANKING, span)
    }

    /// The visible columns of text, ints and bools.
    fn compared_columns(
        &mut self,
        table: &CheckedPipeline,
        span: Span,
    ) -> Result<Vec<Binding>, Error> {
        self.see_whole_rows(table);
        let has_guessed_types = self.schemas.sources.iter().any(|it| it.rows.is_none());
        let mut columns = Vec::new();
        for binding in table.scope.visible() {
            // A key of `parse_json` or `parse_logfmt` stands for the text, number or boolean that it holds.
            let is_parsed =
                binding.column.ty == Type::Json && self.derived_columns.contains(&binding.column);
            if is_parsed
                || matches!(
                    binding.column.ty,
                    Type::Text | Type::Int | Type::Bool | Type::Null
                )
            {
                columns.push(binding.clone());
            } else if has_guessed_types {
                // A later row may make it text.
                self.watched.insert(binding.column.clone());
            }
        }
        if columns.is_empty() && table.scope.open.is_empty() {
            let mistake = self.mistake("`contrast` has no column of text, ints or bools", span, "");
            let help = "derive one, as in `derive slow = took > 1.5`";
            return Err(Error::mistyped(mistake.help(help)));
        }
        Ok(columns)
    }

    /// Replaces each row by the `place` and the `value` of each of `columns`, after the one that counts the sides.
    fn stack_values(
        &mut self,
        table: &mut CheckedPipeline,
        columns: &[Binding],
        span: Span,
    ) -> Result<(), Error> {
        let mut texts = vec![table.materialize(Expr::text(""), Some("all"), &mut self.maker)];
        for binding in columns {
            let text = self.library_call("text", vec![(binding.column.expr(), span)], span)?;
            texts.push(table.materialize(text, None, &mut self.maker));
        }
        let value = self.maker.make("value", Type::Text);
        let place = self.maker.make("place", Type::Int);
        table.push(Operator::Step(Step::Stack {
            columns: texts,
            value: value.clone(),
            place: place.clone(),
        }));
        table.scope = Scope::default();
        table.scope.bind("place", place);
        table.scope.bind("value", value);
        Ok(())
    }
}
