//! The conversions that the checker adds by itself: from an int to a decimal and from either to a float, from a date to
//! a time, and to finer units.

use crate::expr::{Expr, Op};
use mrql_stdlib::{WIDEN, WIDEN_TO_COMPARE};
use mrql_values::{Constant, Kind, Type};

/// `value` as `to`, which its type widens to.
pub fn widen(value: Expr, to: &Type) -> Expr {
    let (own, kind) = (value.ty.innermost().kind(), to.innermost().kind());
    let call = |name: &str, value| Expr::apply(Op::Call(name.into()), [value], to.clone());
    match &value.ty {
        from if from == to => value,
        _ if value.as_constant() == Some(&Constant::Null) => Expr::null(to.clone()),
        Type::Null => Expr::apply(Op::Null, [value], to.clone()),
        _ if own == kind || own == Kind::Null || kind == Kind::Json => value.retype(to.clone()),
        Type::List(_) => call(WIDEN, value),
        _ if kind == Kind::Float => value.to_float(),
        Type::Date if kind == Kind::Time => call("time", value),
        _ if own.borrows() && kind == Kind::Int => call("int", value),
        _ if own == Kind::Date || own.borrows() || kind.borrows() => call(WIDEN, value),
        _ => Expr::apply(Op::Rescale, [value], to.clone()),
    }
}

/// `value` as an int if it is a decimal with no places, and else as it is.
pub fn int_if_whole(value: Expr) -> Expr {
    if value.ty.is_whole() {
        widen(value, &Type::Int)
    } else {
        value
    }
}

/// The same as [`widen`] for a value that is only compared with one other, so that it need not fit.
pub fn widen_to_compare(value: Expr, to: &Type) -> Expr {
    let may_not_fit = to.kind().has_nanos() || to.as_decimal().is_some_and(|ty| ty.is_wide);
    if may_not_fit && ![Kind::Null, to.kind()].contains(&value.ty.kind()) {
        return Expr::apply(Op::Call(WIDEN_TO_COMPARE.into()), [value], to.clone());
    }
    widen(value, to)
}
