//! Comparisons of a log's `level`, which has only seven values, that cannot mean what they say.

use super::Checker;
use super::context::Operand;
use crate::Error;
use crate::expr::Expr;
use mrql_schema::{Caveat, Severity};
use mrql_values::{Constant, Type};

impl Checker<'_> {
    fn is_level(&self, value: &Expr) -> bool {
        let caveat = value.as_column().and_then(|_| self.caveat(value));
        value.ty == Type::Text && matches!(caveat, Some(Caveat::Level | Caveat::NoValue))
    }

    /// Fails if `value` is a level that can never equal the constant `other`.
    pub(super) fn refuse_unknown_level(
        &self,
        (value, _): &Operand,
        (other, span): &Operand,
    ) -> Result<(), Error> {
        let is_level = self.is_level(value);
        match other.as_constant() {
            Some(Constant::Text(text)) if is_level && !Severity::NAMES.contains(&text.as_str()) => {
                let meant = Severity::of_word(text)
                    .map(|level| format!("did you mean {:?}?", level.name()));
                let help = format!(
                    "however the file spells it, a level is one of {}",
                    Severity::NAMES.join(", ")
                );
                Err(self
                    .mistake(
                        format!("no level is {text:?}"),
                        *span,
                        meant.unwrap_or_default(),
                    )
                    .help(help)
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// Fails if `value`, which `<` or its kin compare, is a level.
    pub(super) fn refuse_ordered_level(&self, (value, span): &Operand) -> Result<(), Error> {
        if !self.is_level(value) {
            return Ok(());
        }
        let mistake = self.mistake(
            "levels would be compared alphabetically",
            *span,
            "this is text",
        );
        Err(mistake
            .help(r#"list the levels that you want, as in `level in ["warn", "error", "fatal"]`"#)
            .into())
    }
}
