//! `parse`: one search for each row gives the list of all named groups, and each column takes its element.

use super::Checker;
use super::lowering::call;
use super::scope::CheckedPipeline;
use crate::expr::Expr;
use crate::{Error, syntax};
use mrql_values::Type;

impl Checker<'_> {
    pub(super) fn parse(
        &mut self,
        table: &mut CheckedPipeline,
        text: &syntax::Expr,
        pattern: &syntax::Expr,
    ) -> Result<(), Error> {
        let text = self.text_operand(&table.scope, text, "parse")?;
        let source = self.text_constant(pattern, "the pattern of `parse`")?;
        let names = mrql_stdlib::group_names(&source)
            .map_err(|fault| self.mistake(fault.to_string(), pattern.span, ""))?;
        if names.is_empty() {
            let mistake = self.mistake("this pattern has no named group", pattern.span, "");
            let help = r#"each named group makes a column, as in `r"took (?<ms>\d+)"`"#;
            return Err(mistake.help(help).into());
        }
        let arguments = vec![text, (Expr::text(&source), pattern.span)];
        let groups = self.library_call("named_groups", arguments, pattern.span)?;
        let groups = table.materialize(groups, Some("groups"), &mut self.maker);
        for (place, name) in (0..).zip(names) {
            let group = call("[]", [groups.expr(), Expr::int(place)], Type::Text);
            let column = table.materialize(group, Some(&name), &mut self.maker);
            self.derived_columns.insert(column.clone());
            table.scope.bind(&name, column);
        }
        Ok(())
    }
}
