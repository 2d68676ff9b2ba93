//! Days that follow the calendar.
//!
//! `1d` and `24h` are the same duration, and differ only when they are added to a date or a time. So a literal or a
//! parameter in days or weeks is a constant inside a [`Op::Retype`] that changes nothing, and that folding takes away.

use super::Checker;
use super::context::Operand;
use crate::expr::{Arithmetic, Expr, ExprKind, Op};
use crate::rules::fold_constants::fold;
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Type};

/// The constant `value`, marked if it is a whole number of days that was `written` in days or weeks.
pub fn literal(value: Expr, written: &str) -> Expr {
    let is_whole =
        matches!(value.as_constant(), Some(Constant::Duration(micros)) if micros % DAY == 0);
    if is_whole && written.trim_end_matches([' ', ')']).ends_with(['d', 'w']) {
        Expr::apply(Op::Retype, [value], Type::Duration)
    } else {
        value
    }
}

/// The number of days in the duration `value`, if it is made of calendar days.
pub fn days(value: &Expr) -> Option<Expr> {
    use Arithmetic::{Add, Multiply, Subtract};
    let ExprKind::Apply(op, operands) = &value.kind else {
        return None;
    };
    match (op, &operands[..]) {
        _ if value.ty != Type::Duration => None,
        (Op::Retype, [marked]) => match marked.as_constant() {
            Some(Constant::Duration(micros)) => Some(Expr::int(micros / DAY)),
            _ => None,
        },
        (Op::Negate, [span]) => Some(Expr::apply(Op::Negate, [days(span)?], Type::Int)),
        (Op::Arithmetic(Multiply), [span, times] | [times, span]) if times.ty == Type::Int => {
            Some(days(span)?.calculate(Multiply, times.clone()))
        }
        (Op::Arithmetic(op @ (Add | Subtract)), [left, right]) => {
            Some(days(left)?.calculate(*op, days(right)?))
        }
        _ => None,
    }
}

impl Checker<'_> {
    /// Makes an int of a whole constant, such as `2.0`, among `factors` of which one is made of calendar days.
    pub(super) fn count_whole_days(&self, factors: &mut [Operand]) {
        if factors.iter().all(|(factor, _)| days(factor).is_none()) {
            return;
        }
        for (factor, _) in factors {
            if !matches!(factor.ty, Type::Float | Type::Decimal(_)) {
                continue;
            }
            let mut number = factor.clone().to_float();
            fold(&mut number, self.library);
            if let Some(&Constant::Float(times)) = number.as_constant()
                && f64::from(times as i32) == times
            {
                *factor = Expr::int(times as i64);
            }
        }
    }

    /// `left op right`, if it moves a date or a time by calendar days and plain arithmetic would not do.
    pub(super) fn moved_by_days(&self, op: Arithmetic, left: &Expr, right: &Expr) -> Option<Expr> {
        let (moment, days) = match (&left.ty, op, &right.ty) {
            (ty, Arithmetic::Add, _) if ty.is_moment() => (left, days(right)?),
            (_, Arithmetic::Add, ty) if ty.is_moment() => (right, days(left)?),
            (ty, Arithmetic::Subtract, _) if ty.is_moment() => {
                (left, Expr::apply(Op::Negate, [days(right)?], Type::Int))
            }
            _ => return None,
        };
        let has_equal_days = self
            .library
            .environment()
            .timezone()
            .to_fixed_offset()
            .is_ok();
        (moment.ty == Type::Date || !has_equal_days).then(|| {
            Expr::apply(
                Op::Call("add_days".into()),
                [moment.clone(), days],
                moment.ty.clone(),
            )
        })
    }
}
