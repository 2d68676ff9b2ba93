//! The plain meaning of expressions. It folds constants, and is the oracle that compiled code is held to.

use crate::expr::numeric::{float_floor_divide, float_modulo, rescaling_factor};
use crate::expr::{Arithmetic, Column, Expr, ExprKind, Op};
use crate::{Error, Library};
use mrql_stdlib::Kernel;
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Constant, Kind, Type, Value};

/// Evaluates expressions one node at a time.
pub struct Interpreter<'l> {
    library: &'l Library,
    /// By the address of the call, so the expressions must outlive this and stay where they are.
    kernels: Vec<(usize, Kernel)>,
}

/// The value of an expression that reads no column.
pub fn evaluate_constant(expr: &Expr, library: &Library) -> Result<Constant, Error> {
    Interpreter::new(library)
        .evaluate(expr, &|_| Value::NULL, &Arena::new())
        .map(Constant::from)
}

impl<'l> Interpreter<'l> {
    /// An interpreter that calls the functions of `library`.
    pub fn new(library: &'l Library) -> Self {
        Self {
            library,
            kernels: Vec::new(),
        }
    }

    /// The value of `expr` in a row whose columns `row` gives.
    pub fn evaluate<'a>(
        &mut self,
        expr: &'l Expr,
        row: &impl Fn(&Column) -> Value<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>, Error> {
        let (op, operands) = match &expr.kind {
            ExprKind::Constant(value) => return Ok(value.value(arena)),
            ExprKind::Column(column) => return Ok(row(column)),
            ExprKind::Apply(op, operands) => (op, operands),
        };
        let mut operand = |index: usize| self.evaluate(&operands[index], row, arena);
        Ok(match op {
            Op::And | Op::Or => {
                let decisive = Value::bool(*op == Op::Or);
                let left = operand(0)?;
                let right = if left == decisive {
                    decisive
                } else {
                    operand(1)?
                };
                if right != decisive && left.is_null() {
                    left
                } else {
                    right
                }
            }
            Op::Coalesce => match operand(0)? {
                left if left.is_null() => operand(1)?,
                left => left,
            },
            Op::If => match operand(0)?.is_true() {
                true => operand(1)?,
                false => operand(2)?,
            },
            Op::Null => Value::NULL,
            Op::Overflow(text) => return Err(Error::overflow(text, &expr.ty)),
            _ => {
                let values = arena.alloc_slice_try_fill_with(operands.len(), operand)?;
                match op {
                    Op::Call(_) => self
                        .kernel(expr)?
                        .call(values, arena)
                        .map_err(|fault| Error::fault(expr, &fault))?,
                    _ => apply(op, values, &expr.ty)
                        .ok_or_else(|| Error::overflow(expr, &expr.ty))?,
                }
            }
        })
    }

    fn kernel(&mut self, call: &Expr) -> Result<&mut Kernel, Error> {
        let address = std::ptr::from_ref(call).addr();
        let at = self
            .kernels
            .iter()
            .position(|(known, _)| *known == address)
            .unwrap_or(self.kernels.len());
        if at == self.kernels.len() {
            self.kernels.push((address, self.library.kernel(call)?));
        }
        Ok(&mut self.kernels[at].1)
    }
}

/// An operator that needs all its operands; `None` on overflow.
fn apply<'a>(op: &Op, values: &[Value<'a>], ty: &Type) -> Option<Value<'a>> {
    let whole = |number: i64| Value::from_word(ty.kind(), number as u64);
    Some(match (op, values) {
        (Op::IsNull, [value]) => Value::bool(value.is_null()),
        (Op::Order(direction), [left, right]) => Value::int(match direction {
            Direction::Descending if !left.is_null() && !right.is_null() => {
                right.order(*left) as i64
            }
            _ => left.order(*right) as i64,
        }),
        (Op::Bits, [value]) => whole(value.as_int()),
        (Op::In, [value, items @ ..]) => membership(*value, items),
        _ if values.iter().any(|value| value.is_null()) => Value::NULL,
        (Op::Not, [value]) => Value::bool(!value.is_true()),
        (Op::Negate, [value]) if *ty == Type::Float => Value::float(-value.as_float()),
        (Op::Negate, [value]) => whole(value.as_int().checked_neg()?),
        (Op::ToFloat, [value]) => Value::float(value.to_float()),
        (Op::Rescale, [value]) => whole(
            value
                .as_int()
                .checked_mul(rescaling_factor(value.kind(), ty.kind()))?,
        ),
        (Op::Retype, [value]) if value.borrows() => *value,
        (Op::Retype, [value]) => whole(value.as_int()),
        (Op::Compare(comparison), [left, right]) => {
            Value::bool(comparison.holds(left.order(*right)))
        }
        (Op::Unchecked(op), [left, right]) => Value::from_word(
            Kind::Float,
            on_floats(*op, left.as_float(), right.as_float()).to_bits(),
        ),
        (Op::ProductError, [left, right]) => {
            let (left, right) = (left.as_float(), right.as_float());
            Value::from_word(Kind::Float, left.mul_add(right, -(left * right)).to_bits())
        }
        (Op::WrappingAdd, [left, right]) => whole(left.as_int().wrapping_add(right.as_int())),
        (Op::WrappingMultiply, [left, right]) => whole(left.as_int().wrapping_mul(right.as_int())),
        (Op::ProductCarry, [left, right]) => {
            let product = i128::from(left.as_int()) * i128::from(right.as_int());
            whole(((product - i128::from(product as i64)) >> 64) as i64)
        }
        (Op::Pack(shift), [left, right]) => {
            whole(left.as_int() | right.as_int().wrapping_shl((*shift).into()))
        }
        (Op::Hash, [left, right]) => whole(key::mix(left.word(), right.word()) as i64),
        (Op::Carry, [left, right]) => whole(
            left.as_int()
                .checked_add(right.as_int())
                .map_or(right.as_int().signum(), |_| 0),
        ),
        // The word of the float 0.0 is 0 too.
        (
            Op::Arithmetic(Arithmetic::Divide | Arithmetic::FloorDivide | Arithmetic::Modulo),
            [_, right],
        ) if right.word() == 0 => Value::NULL,
        (Op::Arithmetic(op), [left, right]) if left.kind() == Kind::Float => {
            Value::float(on_floats(*op, left.as_float(), right.as_float()))
        }
        (Op::Arithmetic(op), [left, right]) => {
            whole(on_whole_numbers(*op, left.as_int(), right.as_int())?)
        }
        _ => unreachable!("the checker gives {op:?} its operands"),
    })
}

/// SQL's `in`: null where a null leaves the answer open.
fn membership(value: Value<'_>, items: &[Value<'_>]) -> Value<'static> {
    if !value.is_null()
        && items
            .iter()
            .any(|item| !item.is_null() && value.order(*item).is_eq())
    {
        return Value::bool(true);
    }
    if value.is_null() || items.iter().any(|item| item.is_null()) {
        Value::NULL
    } else {
        Value::bool(false)
    }
}

fn on_floats(op: Arithmetic, left: f64, right: f64) -> f64 {
    match op {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::FloorDivide => float_floor_divide(left, right),
        Arithmetic::Modulo => float_modulo(left, right),
    }
}

fn on_whole_numbers(op: Arithmetic, left: i64, right: i64) -> Option<i64> {
    let (left, right) = (i128::from(left), i128::from(right));
    let floored = || {
        if right < 0 {
            (-left).div_euclid(-right)
        } else {
            left.div_euclid(right)
        }
    };
    let exact = match op {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide | Arithmetic::FloorDivide => floored(),
        Arithmetic::Modulo => left - floored() * right,
    };
    exact.try_into().ok()
}
