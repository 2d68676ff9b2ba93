//! `--since` and `--until`, which are conditions on the `time` of the first source.

use super::context::NameContext;
use super::scope::CheckedPipeline;
use super::{Checker, Need};
use crate::syntax::{self, Span};
use crate::{Error, TimeBound};
use mrql_values::Type;

impl Checker<'_> {
    /// Keeps the rows of `table`, which the source at `span` gives, that are in the script's range of time.
    pub(super) fn keep_time_range(
        &mut self,
        table: &mut CheckedPipeline,
        span: Span,
    ) -> Result<(), Error> {
        let script = self.script;
        for (option, operator, bound) in [
            ("--since", ">=", &script.since),
            ("--until", "<", &script.until),
        ] {
            let moment = match bound {
                None => continue,
                Some(TimeBound::Ago(micros)) => format!("now() - {micros}us"),
                Some(TimeBound::At(time)) if self.read_as(time, &Type::Time).is_some() => {
                    format!("{time:?}")
                }
                Some(TimeBound::At(other)) => {
                    return Err(Error::Usage(format!(
                        "{option} takes a time, such as \"2026-03-02 14:00\", or a duration before now, such as 15m, \
                         and not {other:?}"
                    )));
                }
            };
            let tree = syntax::parse_expression(&format!("time {operator} {moment}"))?;
            let condition = self.in_foreign_text(span, |this| {
                this.condition(&tree, &mut NameContext::Row(&table.scope))
            });
            let has_columns = table.scope.visible().next().is_some();
            table.keep(condition.map_err(|error| match (error, &mut self.need) {
                // An input with no rows has no keys either.
                (error, Some(Need::Keys(_))) if !has_columns => error,
                (error, need) => {
                    *need = None;
                    Error::Usage(format!(
                        "{option} needs a column `time` that holds times ({error}); for another column, write `where`"
                    ))
                }
            })?);
        }
        Ok(())
    }
}
