//! `--since` and `--until`, which are conditions on the `time` of the first source.

use super::Checker;
use super::context::NameContext;
use super::scope::{CheckedPipeline, Scope};
use crate::expr::Expr;
use crate::interpreter::evaluate_constant;
use crate::syntax::{self, BinaryOp, Span};
use crate::{Error, TimeBound};
use mrql_values::{Constant, Type};

impl Checker<'_> {
    /// Keeps the rows of `table`, which the source at `span` gives, that are in the script's range of time.
    pub(super) fn keep_time_range(
        &mut self,
        table: &mut CheckedPipeline,
        span: Span,
    ) -> Result<(), Error> {
        let script = self.script;
        let ends = [
            ("--since", BinaryOp::GreaterOrEqual, &script.since),
            ("--until", BinaryOp::Less, &script.until),
        ];
        let mut moments = Vec::new();
        for (option, comparison, bound) in ends {
            let Some(bound) = bound else { continue };
            let moment = self.in_foreign_text(span, |this| this.moment(option, bound))?;
            let time =
                self.in_foreign_text(span, |this| this.row_time(option, &table.scope, span))?;
            table.keep(self.binary(comparison, (time, span), (moment.clone(), span))?);
            moments.push((moment, span));
        }
        if let Ok([since, until]) = <[_; 2]>::try_from(moments) {
            let is_reversed = self.binary(BinaryOp::Greater, since, until)?;
            if evaluate_constant(&is_reversed, self.library)? == Constant::Bool(true) {
                return Err(Error::Usage("--since is later than --until".to_owned()));
            }
        }
        Ok(())
    }

    /// The time that `option` names.
    fn moment(&mut self, option: &str, bound: &TimeBound) -> Result<Expr, Error> {
        match bound {
            TimeBound::Ago(micros) => {
                let tree = syntax::parse_expression(&format!("now() - {micros}us"))?;
                self.expression(&tree, &mut NameContext::Locals(&[], ""))
            }
            TimeBound::At(text) => self.read_as(text, &Type::Time).ok_or_else(|| {
                Error::Usage(format!(
                    "{option} takes a time, such as \"2026-03-02 14:00\", or a duration before now, such as 15m, \
                     and not {text:?}"
                ))
            }),
        }
    }

    /// The column `time` as a time, which text may spell and a number may count.
    fn row_time(&mut self, option: &str, scope: &Scope, span: Span) -> Result<Expr, Error> {
        let refusal = |found: &str| {
            Error::Usage(format!(
                "{option} needs a column `time` that holds times, and {found}; for another column, write `where`"
            ))
        };
        // An input with no rows has no keys either.
        if scope.find("time").is_none() && scope.visible().next().is_some() {
            return Err(refusal("there is none"));
        }
        let mut time = self.named(&[("time", span)], &NameContext::Row(scope))?;
        if time.ty == Type::Text {
            time = self.converted(&(time.clone(), span))?.unwrap_or(time);
        }
        if time.ty.is_number() {
            let digits = self.library_call("text", vec![(time, span)], span)?;
            return self.library_call("counted_time", vec![(digits, span)], span);
        }
        match time.ty.is_moment() || time.ty == Type::Null {
            true => Ok(time),
            false => Err(refusal(&format!("this one holds {}", time.ty))),
        }
    }
}
