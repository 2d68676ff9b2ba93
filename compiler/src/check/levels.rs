//! A log's level, which is compared and ordered by its severity, however the log and the query spell it.

use super::Checker;
use super::context::Operand;
use super::origins::Origin;
use crate::Error;
use crate::expr::{Expr, Op};
use mrql_schema::{Caveat, Severity};
use mrql_stdlib::MEANING;
use mrql_values::text::meaning::Meaning;
use mrql_values::{Constant, Type};

/// The severity that `value` names, if it is constant text.
fn named(value: &Expr) -> Option<Severity> {
    match value.as_constant()? {
        Constant::Text(word) => Severity::of_name(word),
        _ => None,
    }
}

impl Checker<'_> {
    /// Whether `value` holds only the seven names of levels.
    fn is_plain_level(&self, value: &Expr) -> bool {
        let caveat = value.as_column().and_then(|_| self.caveat(value));
        value.ty == Type::Text && matches!(caveat, Some(Caveat::Level | Caveat::NoValue))
    }

    pub(super) fn is_level(&self, value: &Expr) -> bool {
        let is_level = |origin: &Origin| match origin.caveat {
            Caveat::Level | Caveat::NoValue => value.ty == Type::Text,
            Caveat::SpelledLevel => matches!(value.ty, Type::Text | Type::Int),
            _ => false,
        };
        self.origins_of(value).iter().any(is_level)
    }

    /// The place of a level among all, as a conversion.
    fn severity(&mut self, level: &Expr) -> Expr {
        let text = match level.ty {
            Type::Text => level.clone(),
            _ => Expr::apply(Op::Call("text".into()), [level.clone()], Type::Text),
        };
        let meaning = Expr::text(&Meaning::of_levels().encoded());
        self.call_of(MEANING, vec![text, meaning], Type::Int)
    }

    /// What `value` is ordered by, if it is a level in words.
    pub(super) fn order_of_level(&mut self, value: &Expr) -> Option<Expr> {
        (value.ty == Type::Text && self.is_level(value)).then(|| self.severity(value))
    }

    /// Turns `operands`, which `<` or its kin compare, into severities if they are levels.
    pub(super) fn order_levels(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        self.refuse_unknown_levels(operands)?;
        let is_level = |(value, _): &Operand| self.is_level(value);
        if operands.iter().any(is_level)
            && operands.iter().any(|(value, _)| value.ty == Type::Text)
            && operands
                .iter()
                .all(|it| is_level(it) || named(&it.0).is_some())
        {
            for (value, _) in operands {
                *value = match named(value) {
                    Some(severity) => Expr::int(severity as i64),
                    None => self.severity(value),
                };
            }
        }
        Ok(())
    }

    /// Gives `operands`, which are tested for equality, one spelling if they are a level and names of levels.
    pub(super) fn respell_levels(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        self.refuse_unknown_levels(operands)?;
        let is_constant = |(value, _): &Operand| value.as_constant().is_some();
        let names_level = operands.iter().any(|(value, _)| named(value).is_some());
        let has_level = operands.iter().any(|(value, _)| self.is_level(value));
        self.orders_text |= names_level && !has_level;
        if names_level
            && has_level
            && operands
                .iter()
                .all(|it| self.is_level(&it.0) || is_constant(it))
        {
            for (value, _) in operands {
                if let Some(severity) = named(value) {
                    *value = Expr::text(severity.name());
                } else if self.is_level(value) && !self.is_plain_level(value) {
                    *value =
                        Expr::apply(Op::Call("level_name".into()), [value.clone()], Type::Text);
                }
            }
        }
        Ok(())
    }

    /// Fails if one of `operands` holds only the names of levels, and another is text that names none.
    fn refuse_unknown_levels(&self, operands: &[Operand]) -> Result<(), Error> {
        if !operands.iter().any(|(value, _)| self.is_plain_level(value)) {
            return Ok(());
        }
        for (value, span) in operands {
            if let (Some(Constant::Text(text)), None) = (value.as_constant(), named(value)) {
                let help = format!("a level is one of {}", Severity::NAMES.join(", "));
                let mistake = self.mistake(format!("no level is {text:?}"), *span, "");
                return Err(mistake.help(help).into());
            }
        }
        Ok(())
    }
}
