//! The types of the operators with two operands.

use super::Checker;
use super::context::Operand;
use super::decimals::tight_type;
use super::mixed_numbers::{self, may_round};
use super::widening::{int_if_whole, widen, widen_to_compare};
use crate::expr::{Arithmetic, Comparison, Expr, Op};
use crate::rules::fold_constants::fold;
use crate::syntax::BinaryOp;
use crate::{Diagnostic, Error};
use mrql_values::Type::{self, Date, Duration, Float, Int, Null, Text, Time};
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Kind};

impl Checker<'_> {
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    ) -> Result<Expr, Error> {
        let compare = |this: &mut Self, comparison, left: Operand, right: Operand| {
            let mut operands = [left, right];
            this.convert_to_others(&mut operands)?;
            this.convert_beside_others(&mut operands)?;
            let [left, right] = operands;
            if let Some(test) = this.compare_decimals(comparison, &left.0, &right.0) {
                return Ok(test);
            }
            if right.0.ty.kind() != Kind::List && may_round(&left.0, &right.0) {
                return Ok(mixed_numbers::compare(comparison, left.0, right.0));
            }
            Ok(Expr::apply(
                Op::Compare(comparison),
                this.comparable(vec![left, right])?,
                Type::Bool,
            ))
        };
        if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) && right.0 == Expr::null(Null) {
            let hint = if op == BinaryOp::Equal {
                "write `is null`"
            } else {
                "write `is not null`"
            };
            let mistake = self.mistake("a comparison with null is never true", right.1, hint);
            return Err(mistake.into());
        }
        let mut operands = [left, right];
        if matches!(
            op,
            BinaryOp::Less | BinaryOp::LessOrEqual | BinaryOp::Greater | BinaryOp::GreaterOrEqual
        ) {
            self.convert_compared(&mut operands)?;
            self.order_levels(&mut operands)?;
        } else if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
            self.respell_levels(&mut operands)?;
        }
        let [left, right] = operands;
        if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
            self.refuse_day_for_instant(&left, &right)?;
            self.refuse_day_for_instant(&right, &left)?;
        }
        let arithmetic = match op {
            BinaryOp::Or => return Ok(self.truth(left)?.test(Op::Or, self.truth(right)?)),
            BinaryOp::And => return Ok(self.truth(left)?.test(Op::And, self.truth(right)?)),
            BinaryOp::Coalesce => {
                let mut operands = vec![left, right];
                operands.iter_mut().for_each(|(value, _)| self.guard(value));
                self.convert_beside_others(&mut operands)?;
                operands.iter_mut().for_each(|(value, _)| self.guard(value));
                operands[0].0 = self.without_placeholders(operands[0].0.clone());
                let operands = self.unify(operands, "`??` cannot mix")?;
                let ty = operands[0].ty.clone();
                return Ok(Expr::apply(Op::Coalesce, operands, ty));
            }
            BinaryOp::Equal => return compare(self, Comparison::Equal, left, right),
            BinaryOp::NotEqual => return compare(self, Comparison::NotEqual, left, right),
            BinaryOp::Less => return compare(self, Comparison::Less, left, right),
            BinaryOp::LessOrEqual => return compare(self, Comparison::LessOrEqual, left, right),
            BinaryOp::Greater => return compare(self, Comparison::Greater, left, right),
            BinaryOp::GreaterOrEqual => {
                return compare(self, Comparison::GreaterOrEqual, left, right);
            }
            BinaryOp::Add => Arithmetic::Add,
            BinaryOp::Subtract => Arithmetic::Subtract,
            BinaryOp::Multiply => Arithmetic::Multiply,
            BinaryOp::Divide => Arithmetic::Divide,
            BinaryOp::FloorDivide => Arithmetic::FloorDivide,
            BinaryOp::Modulo => Arithmetic::Modulo,
        };
        let mut operands = vec![left, right];
        if matches!(op, BinaryOp::Multiply | BinaryOp::Divide)
            && operands
                .iter()
                .all(|(value, _)| value.as_constant().is_none())
        {
            operands
                .iter()
                .try_for_each(|operand| self.refuse_percentage(operand))?;
        }
        self.convert_calculated(arithmetic, &mut operands)?;
        if op == BinaryOp::Subtract {
            self.read_moments(&mut operands)?;
        }
        if operands.iter().any(|(value, _)| value.ty.is_duration()) {
            operands = Vec::from_iter(
                operands
                    .into_iter()
                    .map(|(value, span)| (int_if_whole(value), span)),
            );
        }
        if op == BinaryOp::Multiply {
            self.count_whole_days(&mut operands);
        }
        if let Some(moved) = self.moved_by_days(arithmetic, &operands[0].0, &operands[1].0) {
            return Ok(moved);
        }
        if let Some(exact) = self.calculate_decimals(arithmetic, &operands[0].0, &operands[1].0) {
            return Ok(exact);
        }
        calculate(arithmetic, operands[0].0.clone(), operands[1].0.clone()).ok_or_else(|| {
            let (left, right) = (&operands[0], &operands[1]);
            self.clash(
                format!("cannot compute {} {op} {}", left.0.ty, right.0.ty),
                left,
                right,
            )
        })
    }

    /// The operands, all of the one type that they widen to.
    pub(super) fn unify(
        &mut self,
        mut operands: Vec<Operand>,
        complaint: &str,
    ) -> Result<Vec<Expr>, Error> {
        self.convert_beside_others(&mut operands)?;
        let ty = self.common_type(&operands, complaint)?;
        Ok(operands
            .into_iter()
            .map(|(value, _)| widen(value, &ty))
            .collect())
    }

    fn common_type(&self, operands: &[Operand], complaint: &str) -> Result<Type, Error> {
        let values = || operands.iter().map(|(value, _)| value);
        let has_decimal = values().any(|value| matches!(value.ty, Type::Decimal(_)));
        let mut ty = Null;
        for operand in operands {
            let own = if has_decimal {
                tight_type(&operand.0)
            } else {
                operand.0.ty.clone()
            };
            ty = ty.common(&own).ok_or_else(|| {
                let earlier = operands
                    .iter()
                    .find(|(value, _)| value.ty != Null)
                    .unwrap_or(operand);
                self.clash(
                    format!("{complaint} {} and {}", earlier.0.ty, operand.0.ty),
                    earlier,
                    operand,
                )
            })?;
        }
        Ok(self.narrowing(values())(&ty))
    }

    /// The operands, ready to be compared with each other.
    pub(super) fn comparable(&mut self, mut operands: Vec<Operand>) -> Result<Vec<Expr>, Error> {
        self.convert_beside_others(&mut operands)?;
        self.read_moments(&mut operands)?;
        operands
            .iter()
            .try_for_each(|operand| self.require_order(operand))?;
        let is_date = |(value, _): &Operand| match value.as_constant() {
            Some(Constant::Text(text)) => self.read_as(text, &Time).is_some(),
            _ => false,
        };
        if operands.iter().any(is_date) {
            operands
                .iter()
                .try_for_each(|operand| self.refuse_ambiguous_date(operand))?;
        }
        self.convert_beside_others(&mut operands)?;
        self.compare_far_times(&mut operands);
        self.warn_of_compared_spellings(&operands);
        let ty = self.common_type(&operands, "cannot compare")?;
        let widen = if operands.len() == 2 {
            widen_to_compare
        } else {
            widen
        };
        Ok(operands
            .into_iter()
            .map(|(value, _)| widen(value, &ty))
            .collect())
    }

    pub(super) fn require_order(&self, (value, span): &Operand) -> Result<(), Error> {
        if value.ty.is_ordered() {
            return Ok(());
        }
        let (message, help) = match value.ty {
            Type::Json => (
                "a json value needs a type here",
                "convert it with `text(...)`, `int(...)` or `float(...)`",
            ),
            Type::List(_) => (
                "a list of objects or json values cannot be compared, sorted or grouped",
                "use one of its elements, as in `x[0]`, or `explode` it, or convert it with `text(...)`",
            ),
            _ => (
                "an object cannot be compared, sorted or grouped",
                "use one of its keys, as in `x.id`, or convert it with `text(...)`",
            ),
        };
        let mistake = self.mistake(message, *span, format!("this is {}", value.ty));
        Err(Error::mistyped(mistake.help(help)))
    }

    /// Fails if `value` is a time as a source has it, and is tested for equality with text that spells a whole day.
    pub(super) fn refuse_day_for_instant(
        &self,
        (value, span): &Operand,
        (other, _): &Operand,
    ) -> Result<(), Error> {
        let is_read = value
            .as_column()
            .is_some_and(|it| self.read_times.contains(it));
        match other.as_constant() {
            Some(Constant::Text(day)) if is_read && self.read_as(day, &Date).is_some() => {
                let message = format!("`{value}` equals {day:?} only at midnight");
                let help = format!(
                    "for the whole day, write `date({value})`; for midnight, \"{day} 00:00\""
                );
                Err(self
                    .mistake(message, *span, "this is a time")
                    .help(help)
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// Beside a date or a time, reads constant text as one.
    pub(super) fn read_moments(&self, operands: &mut [Operand]) -> Result<(), Error> {
        if !operands.iter().any(|(value, _)| value.ty.is_moment()) {
            return Ok(());
        }
        for (value, span) in operands.iter_mut().filter(|(value, _)| value.ty == Text) {
            fold(value, self.library);
            let Some(Constant::Text(text)) = value.as_constant() else {
                continue;
            };
            let read = [Date, Time]
                .into_iter()
                .find_map(|ty| self.read_as(text, &ty));
            let help =
                "write it as \"2015-05-18\", \"2015-05-18 10:05\" or \"2015-05-18T10:05:00Z\"";
            *value = read.ok_or_else(|| {
                self.mistake(format!("{text:?} is not a date or a time"), *span, "")
                    .help(help)
            })?;
        }
        Ok(())
    }

    fn clash(&self, message: String, left: &Operand, right: &Operand) -> Error {
        let place = |(value, span): &Operand| (self.foreign.unwrap_or(*span), value.ty.to_string());
        let has = |test: fn(&Type) -> bool| test(&left.0.ty) || test(&right.0.ty);
        let help = self.explain_type(&left.0).or_else(|| self.explain_type(&right.0)).unwrap_or_else(|| {
            match (&left.0.ty, &right.0.ty) {
                (Text, Text) => "join text with `concat(a, b)`, or convert it with `int(...)` or `float(...)`",
                _ if has(Type::is_moment) && has(Type::is_number) => {
                    r#"a date goes in quotes, as in "2015-05-18", and a duration has a unit, as in `30m`"#
                }
                _ if has(Type::is_duration) && has(Type::is_number) => "a duration has a unit, as in `30m`",
                _ if has(Type::is_duration) && has(|ty| *ty == Text) => {
                    "convert the text with `time(...)` if it is a time, or with `duration(...)` if it is one such as 81ms"
                }
                _ if has(|ty| matches!(ty, Type::List(_))) && has(|ty| !matches!(ty, Type::List(_))) => {
                    "to look for an element, write `x in list`; `length(list)` counts them"
                }
                _ if has(Type::is_moment) && has(|ty| *ty == Text) => "convert the text with `time(...)` or `parse_time(...)`",
                _ => "convert one of them, with `int(...)`, `float(...)` or `text(...)`",
            }
            .to_owned()
        });
        Error::mistyped(Diagnostic {
            message,
            labels: vec![place(left), place(right)],
            help: Some(help),
        })
    }
}

/// `left op right`, unless both are decimals or the types do not suit it.
fn calculate(op: Arithmetic, left: Expr, right: Expr) -> Option<Expr> {
    use Arithmetic::{Add, Divide, FloorDivide, Modulo, Multiply, Subtract};
    let whole = |left, right, ty| Expr::apply(Op::Arithmetic(op), [left, right], ty);
    let has_nanos = left.ty.kind().has_nanos() || right.ty.kind().has_nanos();
    let [time, duration] = [Time, Duration].map(|ty| ty.with_nanos_if(has_nanos));
    // Times and durations in one unit.
    let in_unit = |value: Expr| match &value.ty {
        ty if ty.is_moment() => widen(value, &time),
        ty if ty.is_duration() => widen(value, &duration),
        _ => value,
    };
    let in_floats = |left, right| {
        let [left, right] = [left, right]
            .map(in_unit)
            .map(|value| match value.ty.is_duration() {
                true => value.units_to_float(),
                false => value.to_float(),
            });
        left.calculate(op, right)
    };
    // All that matters here: ints, other numbers, dates, times and durations.
    let family = |ty: &Type| match ty {
        Type::Decimal(_) => Float,
        Type::NanoTime => Time,
        Type::NanoDuration => Duration,
        other => other.clone(),
    };
    Some(match (family(&left.ty), op, family(&right.ty)) {
        (Null, _, Null | Int | Float | Date | Time | Duration)
        | (Int | Float | Date | Time | Duration, _, Null) => {
            Expr::apply(Op::Null, [left, right], Null)
        }
        (Int, Add | Subtract | Multiply | FloorDivide | Modulo, Int)
        | (Duration, FloorDivide, Duration) => whole(in_unit(left), in_unit(right), Int),
        (Int | Float, _, Int | Float) | (Duration, Divide, Duration) => in_floats(left, right),
        (Date, Subtract, Date) => whole(left, right, Int)
            .calculate(Multiply, Expr::int(DAY))
            .retype(Duration),
        (Date | Time, Add | Subtract, Duration) | (Duration, Add, Date | Time) => {
            whole(in_unit(left), in_unit(right), time.clone())
        }
        (Date | Time, Subtract, Date | Time)
        | (Duration, Add | Subtract | Modulo, Duration)
        | (Duration, Multiply | FloorDivide, Int)
        | (Int, Multiply, Duration) => whole(in_unit(left), in_unit(right), duration.clone()),
        (Duration, Multiply | Divide, Int | Float) | (Float, Multiply, Duration) => {
            in_floats(left, right).to_duration(duration.clone())
        }
        _ => return None,
    })
}
