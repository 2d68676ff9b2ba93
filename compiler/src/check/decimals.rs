//! The types of arithmetic and comparisons on decimals.

use super::Checker;
use super::widening::widen;
use crate::expr::{Arithmetic, Comparison, Expr, Op};
use crate::precision::DecimalWidth;
use crate::rules::fold_constants::fold;
use mrql_stdlib::DECIMAL_OPERATOR;
use mrql_values::decimal::MOST_DIGITS;
use mrql_values::text::width::LEAST_WHOLE_DIGITS;
use mrql_values::{Arena, Constant, DecimalType, Type};

/// With more places than this, a word has too little room before the point to be worth a try.
const MOST_NARROW_PLACES: u8 = 12;
/// The same for a sum.
pub const MOST_NARROW_PLACES_OF_SUM: u8 = 6;

/// The type of `value` beside a decimal, where a constant int has only its own digits.
pub fn tight_type(value: &Expr) -> Type {
    match value.as_constant() {
        Some(Constant::Int(int)) => Type::Decimal(mrql_values::Decimal::from(*int).ty().narrow()),
        _ => value.ty.clone(),
    }
}

/// Whether both are ints or decimals, and one is a decimal.
pub fn are_decimals(left: &Type, right: &Type) -> bool {
    left.as_decimal().and(right.as_decimal()).is_some() && (left, right) != (&Type::Int, &Type::Int)
}

fn is_constant(value: &Expr) -> bool {
    value.columns().next().is_none()
}

/// `value comparison constant` with the constant in the type of `value`, so that readers can skip rows by it.
fn with_constant(comparison: Comparison, value: &Expr, constant: &Expr) -> Option<Expr> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let kind = value.ty.kind();
    let (floor, is_exact) = constant.as_constant()?.as_decimal()?.floor(kind.scale())?;
    let floor = Expr::constant(floor.value(kind, &Arena::new())?.into(), value.ty.clone());
    let (comparison, other) = match comparison {
        _ if is_exact => (comparison, floor),
        Greater | GreaterOrEqual => (Greater, floor),
        Less | LessOrEqual => (LessOrEqual, floor),
        // No value equals the constant, and null stays null.
        Equal => (NotEqual, value.clone()),
        NotEqual => (Equal, value.clone()),
    };
    Some(value.clone().test(Op::Compare(comparison), other))
}

/// Whether `item` is a constant number that the wide decimal `value` has too few digits for.
pub fn is_out_of_reach(value: &Expr, item: &Expr) -> bool {
    let kind = value.ty.kind();
    let number = item.as_constant().and_then(Constant::as_decimal);
    value.ty.as_decimal().is_some_and(|ty| ty.is_wide)
        && number.is_some_and(|number| number.value(kind, &Arena::new()).is_none())
}

impl Checker<'_> {
    /// What gives the type of something computed from `operands`, with its decimals narrow if that is worth a try.
    pub(super) fn narrowing<'e>(
        &self,
        operands: impl Iterator<Item = &'e Expr> + Clone,
    ) -> fn(&Type) -> Type {
        if !self.may_narrow(operands) {
            return Type::clone;
        }
        |ty| {
            ty.map_decimals(&|ty| {
                Type::Decimal(if ty.places <= MOST_NARROW_PLACES {
                    ty.narrow()
                } else {
                    ty
                })
            })
        }
    }

    fn may_narrow<'e>(&self, mut operands: impl Iterator<Item = &'e Expr> + Clone) -> bool {
        let is_narrow =
            |value: &Expr| value.ty.map_decimals(&|ty| Type::Decimal(ty.narrow())) == value.ty;
        self.decimal_width() <= DecimalWidth::Word
            && !operands.clone().all(is_constant)
            && operands.all(is_narrow)
    }

    /// A try may fail when rows have been written, which a pipe or groups in any order could not give a second time.
    fn decimal_width(&self) -> DecimalWidth {
        let has_pipe = self
            .schemas
            .sources
            .iter()
            .any(|source| source.bytes.is_none());
        let least = match has_pipe || self.script.unordered {
            true => DecimalWidth::Wide,
            false => DecimalWidth::Word,
        };
        self.schemas.precision.decimals.max(least)
    }

    /// Whether to compute exactly what may turn out to need floats.
    fn tries_long_decimals(&mut self) -> bool {
        let tries = self.decimal_width() < DecimalWidth::Floats;
        self.may_need_floats |= tries;
        tries
    }

    /// Whether `value` is added as a float. Its places leave less room before the point than every other column has.
    pub(super) fn is_added_as_float(&mut self, value: &Expr) -> bool {
        let is_cramped = |ty: DecimalType| MOST_DIGITS - ty.places < LEAST_WHOLE_DIGITS;
        value.ty.as_decimal().is_some_and(is_cramped)
            && !is_constant(value)
            && !self.tries_long_decimals()
    }

    /// The comparison of two numbers, if they [are decimals](are_decimals) and one is a constant.
    pub(super) fn compare_decimals(
        &self,
        comparison: Comparison,
        left: &Expr,
        right: &Expr,
    ) -> Option<Expr> {
        let folded = |value: &Expr| {
            let mut value = value.clone();
            fold(&mut value, self.library);
            value
        };
        match (is_constant(left), is_constant(right)) {
            _ if !are_decimals(&left.ty, &right.ty) => None,
            (false, true) => with_constant(comparison, left, &folded(right)),
            (true, false) => with_constant(comparison.mirrored(), right, &folded(left)),
            _ => None,
        }
    }

    /// `left op right`, if the operands [are decimals](are_decimals) and the result is one too.
    pub(super) fn calculate_decimals(
        &mut self,
        op: Arithmetic,
        left: &Expr,
        right: &Expr,
    ) -> Option<Expr> {
        are_decimals(&left.ty, &right.ty).then_some(())?;
        if self.is_added_as_float(left) || self.is_added_as_float(right) {
            return None;
        }
        let (one, other) = (
            tight_type(left).as_decimal()?,
            tight_type(right).as_decimal()?,
        );
        let aligned = one.common(other);
        let sized = |digits: u8, places: u8| {
            let ty = DecimalType::new(digits, places).stored_if(aligned.is_stored);
            DecimalType {
                is_wide: ty.is_wide || one.is_wide || other.is_wide,
                ..ty
            }
        };
        let ty = match op {
            Arithmetic::Divide => return None,
            Arithmetic::Add | Arithmetic::Subtract => aligned.with_carry(),
            Arithmetic::Modulo => aligned,
            Arithmetic::FloorDivide => {
                let places = aligned.places.min(1);
                sized(aligned.whole_digits() + aligned.places + places + 1, places)
            }
            Arithmetic::Multiply => {
                let (digits, places) = (one.digits + other.digits, one.places + other.places);
                if digits > MOST_DIGITS {
                    let may_try =
                        places <= MOST_DIGITS && !(is_constant(left) && is_constant(right));
                    (may_try && self.tries_long_decimals()).then_some(())?;
                }
                sized(digits, places)
            }
        };
        let [ty, aligned] =
            [ty, aligned].map(|ty| self.narrowing([left, right].into_iter())(&Type::Decimal(ty)));
        let operands = [left.clone(), right.clone()];
        let needs_alignment = op != Arithmetic::Multiply;
        if ty.kind().borrows() || needs_alignment && aligned.kind().borrows() {
            let name = format!("{DECIMAL_OPERATOR}{}", op.symbol());
            return Some(Expr::apply(Op::Call(name), operands, ty));
        }
        let on_units = |ty| {
            Expr::apply(
                Op::Arithmetic(op),
                operands.clone().map(|it| widen(it, &aligned)),
                ty,
            )
        };
        Some(match op {
            Arithmetic::Multiply => Expr::apply(Op::Arithmetic(op), operands.clone(), ty),
            Arithmetic::FloorDivide => widen(on_units(Type::Decimal(DecimalType::INT)), &ty),
            _ => on_units(ty),
        })
    }
}
