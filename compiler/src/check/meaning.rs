//! Text that a query uses as numbers or dates.
//!
//! A source says which of its text columns spell such things. The checker follows their values through the query, and
//! converts them in the places that compute with them or order by them. Everywhere else they keep their spelling.

use super::Checker;
use super::context::Operand;
use super::json::{Test, is_json};
use super::origins::Origin;
use crate::Error;
use crate::expr::{Expr, ExprKind, Op};
use crate::syntax::Span;
use mrql_schema::Caveat;
use mrql_stdlib::{MEANING, TRIED};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::number::parse_float_or_infinity;
use mrql_values::text::spelling::NOT_A_NUMBER;
use mrql_values::{Constant, Type};

/// Beside a float, reads constant text as one, since an infinity has no literal and is written as `"+Inf"`.
fn read_floats(operands: &mut [Operand]) {
    if !operands.iter().any(|(value, _)| value.ty == Type::Float) {
        return;
    }
    for (value, _) in operands {
        if let Some(Constant::Text(text)) = value.as_constant()
            && let Some(number) = parse_float_or_infinity(text)
        {
            *value = Expr::literal(Constant::Float(number));
        }
    }
}

impl Checker<'_> {
    /// The numbers or dates that the text `value` spells, if it does, or the number that a `json` value holds.
    /// Of a list of such text, it is a list. It fails if they read in several ways.
    pub(super) fn converted(&mut self, (value, span): &Operand) -> Result<Option<Expr>, Error> {
        if is_json(value) {
            return Ok(Some(self.json_number(value)));
        }
        let origins = self.origins_of(value);
        let mut meanings = Vec::new();
        for origin in &origins {
            match origin.caveat.innermost() {
                Caveat::Meaning(meaning) => {
                    let paths = self.converted.entry(origin.column.clone()).or_default();
                    paths.insert(origin.path.clone(), meaning.ty());
                    meanings.push(meaning);
                }
                Caveat::AmbiguousAmounts { reason } | Caveat::MixedAmounts { reason } => {
                    return Err(self.not_numbers(value, *span, reason));
                }
                _ => {}
            }
        }
        if meanings.is_empty() {
            let is_placeholder = |origin: &Origin| origin.caveat == Caveat::Placeholders;
            let is_null = !origins.is_empty() && origins.iter().all(is_placeholder);
            return Ok(is_null.then(|| Expr::apply(Op::Null, [value.clone()], Type::Null)));
        }
        let widest = meanings
            .iter()
            .find(|meaning| meanings.iter().all(|other| meaning.covers(other)));
        let Some(widest) = widest else {
            let mistake = self.mistake(
                format!("the columns that `{value}` comes from spell their values differently"),
                *span,
                "this is text",
            );
            let help = "convert each before they are put together, as in `derive x = float(x)`";
            return Err(Error::mistyped(mistake.help(help)));
        };
        Ok(Some(self.read_with(widest, value)))
    }

    pub(super) fn read_with(&mut self, meaning: &Meaning, text: &Expr) -> Expr {
        let arguments = vec![text.clone(), Expr::text(&meaning.encoded())];
        self.call_of(MEANING, arguments, text.ty.with_innermost(meaning.ty()))
    }

    /// Converts those of `operands` that spell numbers or dates, and says whether there were any.
    pub(super) fn convert(&mut self, operands: &mut [Operand]) -> Result<bool, Error> {
        let mut has_converted = false;
        for operand in operands {
            if let Some(converted) = self.converted(operand)? {
                operand.0 = converted;
                has_converted = true;
            }
        }
        Ok(has_converted)
    }

    /// Converts `operands`, which must get one type, if some of them are numbers or dates already.
    pub(super) fn convert_beside_others(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        let is_typed = |(value, _): &Operand| {
            let ty = value.ty.innermost();
            ty.is_quantity() || ty.is_moment()
        };
        self.convert_json_beside_others(operands);
        if operands.iter().any(is_typed) {
            self.convert(operands)?;
        }
        Ok(())
    }

    /// Converts the `json` values among `operands`, which are compared, to what the others are.
    /// Beside numbers, it converts codes. Beside a float, it converts constant text too.
    pub(super) fn convert_to_others(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        self.compare_json(operands, Test::Equality)?;
        read_floats(operands);
        let is_code = |value: &Expr| matches!(self.caveat(value), Some(Caveat::Codes { .. }));
        let mut values = operands.iter().map(|(value, _)| value);
        let Some(other) = values.find(|it| it.ty != Type::Null && !is_code(it)) else {
            return Ok(());
        };
        let conversions =
            Vec::from_iter(
                operands
                    .iter()
                    .map(|(value, _)| match (&value.ty, &other.ty) {
                        (Type::Text, ty @ (Type::Int | Type::Float)) if is_code(value) => {
                            Some(ty.clone())
                        }
                        (Type::Text, Type::Decimal(_)) if is_code(value) => Some(Type::Float),
                        _ => None,
                    }),
            );
        for (operand, ty) in operands.iter_mut().zip(conversions) {
            if let Some(ty) = ty {
                operand.0 = self.library_call(&ty.to_string(), vec![operand.clone()], operand.1)?;
            }
        }
        Ok(())
    }

    /// Warns if the first of `operands` is tested for equality with another, and both are text such as `3.10` and `3.1`.
    pub(super) fn warn_of_compared_spellings(&mut self, operands: &[Operand]) {
        let spells_fractions = |(value, _): &&Operand| {
            self.meaning(value).is_some_and(|meaning| {
                let has_places = meaning.ty().as_decimal().is_some_and(|ty| ty.places > 0);
                has_places && meaning.is_plain() && meaning.exception.is_none()
            })
        };
        if let Some((first, span)) = operands.first().filter(spells_fractions)
            && operands[1..].iter().any(|other| spells_fractions(&other))
        {
            let message = "these numbers are compared by their spelling, so 3.10 differs from 3.1";
            let help = format!(
                "to compare the numbers, convert both sides, as in `float({first})`; \
                 to compare the spellings, write `text({first})`"
            );
            self.warn(self.mistake(message, *span, "this is text").help(help));
        }
    }

    fn not_numbers(&self, value: &Expr, span: Span, reason: &str) -> Error {
        let help = format!(
            "set `decimal:` on its source if that helps, or convert it with `replace` and `float`; \
             to order it as text, write `text({value})`"
        );
        let message = format!("`{value}` cannot be read as numbers: {reason}");
        Error::mistyped(self.mistake(message, span, "this is text").help(help))
    }

    /// Converts texts that are compared by their order, if all spell dates or all spell numbers.
    pub(super) fn convert_compared(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        self.compare_json(operands, Test::Order)?;
        self.convert_constant_lists(operands);
        let meaning = operands.iter().find_map(|(value, _)| self.meaning(value));
        for (value, _) in operands.iter_mut() {
            match (value.as_constant(), &meaning) {
                (Some(Constant::Text(text)), Some(meaning))
                    if let Some((constant, ty)) = meaning.quantity(text) =>
                {
                    *value = Expr::constant(constant, ty);
                }
                (None, None) => self.orders_text |= value.ty == Type::Text,
                _ => {}
            }
        }
        self.convert_beside_others(operands)?;
        let spells_dates = |value: &Expr| match (
            value.as_constant(),
            self.caveat(value).as_ref().map(Caveat::innermost),
        ) {
            (Some(Constant::Text(text)), _) => self.read_as(text, &Type::Time).map(|_| true),
            (_, Some(Caveat::Meaning(meaning))) => Some(meaning.is_of_dates()),
            (_, Some(Caveat::AmbiguousDate { .. })) => Some(true),
            (_, Some(Caveat::AmbiguousAmounts { .. } | Caveat::MixedAmounts { .. })) => Some(false),
            _ => None,
        };
        let values = operands.iter().map(|(value, _)| value);
        // A null suits either kind. A reducer's state is one until its type is known.
        let kinds = Vec::from_iter(values.filter(|it| it.ty != Type::Null).map(spells_dates));
        if kinds.iter().all(|kind| kind.is_some() && *kind == kinds[0]) {
            for operand in &*operands {
                self.refuse_ambiguous_date(operand)?;
            }
            self.convert(operands)?;
        }
        Ok(())
    }

    /// Reads the constant lists of text among `operands` as the elements of another operand are read.
    fn convert_constant_lists(&mut self, operands: &mut [Operand]) {
        let of_elements = |(value, _): &Operand| match (&value.ty, self.caveat(value)?.innermost())
        {
            (Type::List(_), Caveat::Meaning(meaning)) => Some(meaning.clone()),
            _ => None,
        };
        let Some(meaning) = operands.iter().find_map(of_elements) else {
            return;
        };
        for (value, _) in operands {
            let is_constant_list =
                matches!(value.ty, Type::List(_)) && value.columns().next().is_none();
            if is_constant_list && *value.ty.innermost() == Type::Text {
                *value = self.read_with(&meaning, value);
            }
        }
    }

    /// What `operand` is ordered by: its meaning, if it has one. It fails if the order of its text could mislead.
    pub(super) fn ordered(&mut self, operand: &Operand) -> Result<Expr, Error> {
        let (value, span) = operand;
        if let Some(key) = self
            .order_of_level(value)
            .or_else(|| self.order_of_json(value))
        {
            return Ok(key);
        }
        let caveat = self.caveat(value);
        match (
            caveat.as_ref().map(Caveat::innermost),
            self.explain_type(value),
        ) {
            _ if *value.ty.innermost() != Type::Text => Ok(value.clone()),
            (Some(Caveat::Placeholders), _) => Ok(value.clone()),
            (Some(Caveat::AmbiguousDate { .. } | Caveat::Unlike { .. }), Some(help)) => {
                let mistake =
                    self.mistake(format!("`{value}` would be ordered as text"), *span, "");
                let help = format!("{help}; to order it as text, write `text({value})`");
                Err(Error::mistyped(mistake.help(help)))
            }
            _ => {
                let converted = self.converted(operand)?;
                self.orders_text |= converted.is_none();
                Ok(converted.unwrap_or_else(|| value.clone()))
            }
        }
    }

    /// The same, where only the order matters and not the value.
    pub(super) fn order_key(&mut self, operand: &Operand) -> Result<Expr, Error> {
        let ordered = self.ordered(operand)?;
        Ok(self.order_of_far_time(&ordered).unwrap_or(ordered))
    }

    /// The keys that sort `text`, whose order key is `key`. Values with no meaning come last, in the order of their text.
    pub(super) fn sorted(&mut self, text: &Expr, mut key: Expr) -> Vec<Expr> {
        let is_pure = self.origins_of(text).iter().any(|origin| origin.is(text))
            && self.meaning(text).is_some_and(|it| it.exception.is_none());
        if key == *text || is_pure || is_json(text) {
            return vec![key];
        }
        self.guard(&mut key);
        if text.ty != Type::Text {
            return vec![key];
        }
        let is_exception = key.clone().null_test();
        let exception = is_exception.choose(text.clone(), Expr::null(Type::Text));
        vec![key, exception]
    }

    /// `value`, with null for `NA` and its kin if they stand among numbers or dates.
    pub(super) fn without_placeholders(&self, value: Expr) -> Expr {
        if self.meaning(&value).is_none() {
            return value;
        }
        let listed = [value.clone()]
            .into_iter()
            .chain(NOT_A_NUMBER.map(Expr::text));
        Expr::apply(Op::In, Vec::from_iter(listed), Type::Bool)
            .choose(Expr::null(Type::Text), value)
    }

    /// Refuses to multiply or divide by a percentage, which could count as 9 or as 0.09.
    pub(super) fn refuse_percentage(&self, (value, span): &Operand) -> Result<(), Error> {
        let Some(value) = self.percentage_in(value) else {
            return Ok(());
        };
        let help =
            format!("`float({value})` gives 9 for \"9%\", and `float({value}) / 100` gives 0.09");
        let message = format!("`{value}` is a percentage, which could count in two ways");
        Err(self.mistake(message, *span, "").help(help).into())
    }

    /// A percentage that `value` is computed from, and that the query has not converted itself.
    fn percentage_in<'e>(&self, value: &'e Expr) -> Option<&'e Expr> {
        match &value.kind {
            ExprKind::Apply(Op::Call(name), _) if name.trim_start_matches(TRIED) != MEANING => None,
            ExprKind::Apply(Op::If, operands) => {
                operands[1..].iter().find_map(|it| self.percentage_in(it))
            }
            ExprKind::Apply(_, operands) => operands.iter().find_map(|it| self.percentage_in(it)),
            _ => self
                .meaning(value)?
                .reading
                .is_percentage()
                .then_some(value),
        }
    }
}
