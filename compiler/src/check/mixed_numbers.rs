//! Compares ints with floats exactly. Widening would not do: above 2^53, several ints become one float.

use super::widening::widen;
use crate::expr::{Comparison, Expr, ExprKind, Op};
use mrql_values::{Constant, Type};

/// Every int below this size is a float, and no larger int rounds to a float below it.
const EXACT_SIZE: u64 = 1 << 53;

fn is_small(constant: &Constant) -> bool {
    match constant {
        Constant::Int(int) => int.unsigned_abs() < EXACT_SIZE,
        Constant::Float(float) => float.abs() < EXACT_SIZE as f64,
        Constant::Decimal(it) | Constant::WideDecimal(it) => {
            it.units.unsigned_abs() < EXACT_SIZE.into()
        }
        Constant::List(items) => items.iter().all(is_small),
        _ => true,
    }
}

pub fn is_small_constant(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Constant(constant) => is_small(constant),
        ExprKind::Apply(Op::Negate, operands) => is_small_constant(&operands[0]),
        _ => false,
    }
}

/// Whether one of `value` and `other` is of ints and one of floats, and widening could make them equal.
/// `other` may be a list.
pub fn may_round(value: &Expr, other: &Expr) -> bool {
    let element = if let Type::List(element) = &other.ty {
        element
    } else {
        &other.ty
    };
    matches!(
        (&value.ty, element),
        (Type::Int, Type::Float) | (Type::Float, Type::Int)
    ) && !is_small_constant(value)
        && !is_small_constant(other)
}

/// The same for `value` and any of `items`, which would all be widened together.
pub fn may_round_among<'e>(
    value: &Expr,
    mut items: impl Iterator<Item = &'e Expr> + Clone,
) -> bool {
    let has = |ty: Type| items.clone().any(|item| item.ty == ty);
    let is_mixed =
        (value.ty == Type::Int && has(Type::Float)) || (value.ty == Type::Float && has(Type::Int));
    is_mixed && !is_small_constant(value) && !items.all(is_small_constant)
}

/// The comparison of an int and a float, in either order.
pub fn compare(comparison: Comparison, left: Expr, right: Expr) -> Expr {
    Expr::apply(Op::Call("exact_order".into()), [left, right], Type::Int)
        .test(Op::Compare(comparison), Expr::int(0))
}

/// A number as an int; null if no int equals it.
pub fn as_int(number: Expr) -> Expr {
    if number.ty == Type::Int {
        number
    } else {
        Expr::apply(Op::Call("exact_int".into()), [number], Type::Int)
    }
}

/// An int as a float or a float as an int, and whether that equals it.
pub fn convert(number: Expr) -> (Expr, Expr) {
    let converted = match number.ty {
        Type::Int => widen(number.clone(), &Type::Float),
        _ => Expr::apply(
            Op::Coalesce,
            [as_int(number.clone()), Expr::int(0)],
            Type::Int,
        ),
    };
    (
        converted.clone(),
        compare(Comparison::Equal, number, converted),
    )
}
