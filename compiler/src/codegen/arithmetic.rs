//! Arithmetic that neither traps nor wraps unnoticed.

use super::Trap;
use super::builder::{Builder, Operand};
use crate::Error;
use crate::expr::{Arithmetic, Expr, ExprKind, Op, numeric};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::F64;
use cranelift_codegen::ir::{self, InstBuilder};
use mrql_values::Type;
use mrql_values::decimal::exact_divisor;
use mrql_values::key::HASH_FACTOR;
use mrql_values::text::number::LAST_EXACT_INT;

/// With the sign shifted out, the bits of NaN are above this, and those of no other float.
const INFINITY_SHIFTED: i64 = (f64::INFINITY.to_bits() << 1) as i64;

/// Whether `expr` adds, subtracts or multiplies floats. An operand that is NaN gives NaN.
pub(super) fn is_float_polynomial(expr: &Expr) -> bool {
    use Arithmetic::{Add, Multiply, Subtract};
    expr.ty == Type::Float
        && matches!(
            expr.kind,
            ExprKind::Apply(Op::Arithmetic(Add | Subtract | Multiply), _)
        )
}

impl Builder<'_> {
    /// Nested [sums and products](is_float_polynomial), of which only the last has to be checked.
    pub fn float_polynomial(&mut self, expr: &Expr) -> Operand {
        let mut leaves = Vec::new();
        let result = self.unchecked_polynomial(expr, &mut leaves);
        let is_known = self.all_present(&leaves);
        self.checked_float(result.word, is_known)
    }

    fn unchecked_polynomial(&mut self, expr: &Expr, leaves: &mut Vec<Operand>) -> Operand {
        match &expr.kind {
            ExprKind::Apply(Op::Arithmetic(op), operands) if is_float_polynomial(expr) => {
                let [left, right] =
                    [0, 1].map(|at| self.unchecked_polynomial(&operands[at], leaves));
                let word = self.unfailing(&Op::Unchecked(*op), &[left, right]);
                self.present(word, &Type::Float)
            }
            _ => *leaves.push_mut(self.expression(expr)),
        }
    }

    pub fn arithmetic(&mut self, expr: &Expr, op: &Op, values: &[Operand]) -> Operand {
        let zero = self.int(0);
        let zero = self.present(zero, &expr.ty);
        let (op, left, right) = match (op, values) {
            (Op::Arithmetic(op), [left, right]) => (*op, *left, *right),
            (Op::Negate, [value]) => (Arithmetic::Subtract, zero, *value),
            (Op::Rescale, [value]) => {
                let factor = self.int(numeric::rescaling_factor(
                    expr.operands()[0].ty.kind(),
                    expr.ty.kind(),
                ));
                (
                    Arithmetic::Multiply,
                    *value,
                    self.present(factor, &Type::Int),
                )
            }
            (Op::ToFloat, [value]) => {
                let float = self.nearest_float(value.word, expr.operands()[0].ty.kind().scale());
                let word = self.as_word(float);
                let (value, is_known) =
                    (self.present(word, &Type::Float), self.all_present(values));
                return self.unless_null(value, is_known);
            }
            _ => {
                let word = self.unfailing(op, values);
                let (value, is_known) = (self.present(word, &expr.ty), self.all_present(values));
                return self.unless_null(value, is_known);
            }
        };
        if expr.ty == Type::Float {
            let word = self.unfailing(&Op::Unchecked(op), &[left, right]);
            let is_known = if op == Arithmetic::Divide {
                let divides = self.b.ins().icmp(IntCC::NotEqual, right.word, zero.word);
                Some(self.if_present(divides, &[left]))
            } else {
                self.all_present(&[left, right])
            };
            self.checked_float(word, is_known)
        } else {
            self.on_whole_numbers(expr, op, left, right)
        }
    }

    /// [`numeric::decimal_to_float`], with its usual case in line.
    fn nearest_float(&mut self, units: ir::Value, places: u8) -> ir::Value {
        let float = self.b.ins().fcvt_from_sint(F64, units);
        if places == 0 {
            return float;
        }
        let divisor = exact_divisor(places).expect("the routine has been verified");
        let divisor = self.b.ins().f64const(divisor);
        let quotient = self.b.ins().fdiv(float, divisor);
        let (rare, done) = (self.b.create_block(), self.b.create_block());
        let nearest = self.b.append_block_param(done, F64);
        let [least, span] = [-LAST_EXACT_INT, 2 * LAST_EXACT_INT].map(|it| self.int(it));
        let above_least = self.b.ins().isub(units, least);
        let is_exact = self
            .b
            .ins()
            .icmp(IntCC::UnsignedLessThanOrEqual, above_least, span);
        self.b
            .ins()
            .brif(is_exact, done, &[quotient.into()], rare, &[]);
        self.b.set_cold_block(rare);
        self.b.switch_to_block(rare);
        let places = self.int(places.into());
        let called = self.call_rust(
            numeric::decimal_to_float as *const (),
            &[units, places],
            F64,
        );
        self.b.ins().jump(done, &[called.into()]);
        self.b.switch_to_block(done);
        nearest
    }

    fn unfailing(&mut self, op: &Op, values: &[Operand]) -> ir::Value {
        match (op, values) {
            (Op::Retype, [value]) => value.word,
            (Op::Unchecked(op), [left, right]) => {
                let float = self.float_operation(*op, *left, *right);
                self.as_word(float)
            }
            (Op::ProductError, [left, right]) => {
                let (left, right) = (self.as_float(*left), self.as_float(*right));
                let product = self.b.ins().fmul(left, right);
                let negated = self.b.ins().fneg(product);
                let error = self.b.ins().fma(left, right, negated);
                self.as_word(error)
            }
            (Op::WrappingAdd, [left, right]) => self.b.ins().iadd(left.word, right.word),
            (Op::WrappingMultiply, [left, right]) => self.b.ins().imul(left.word, right.word),
            (Op::ProductCarry, [left, right]) => {
                let low = self.b.ins().imul(left.word, right.word);
                let high = self.b.ins().smulhi(left.word, right.word);
                let sign_bit = self.int(63);
                let is_negative = self.b.ins().ushr(low, sign_bit);
                self.b.ins().iadd(high, is_negative)
            }
            (Op::Pack(shift), [left, right]) => {
                let shift = self.int((*shift).into());
                let shifted = self.b.ins().ishl(right.word, shift);
                self.b.ins().bor(left.word, shifted)
            }
            (Op::Hash, [left, right]) => {
                let (mixed, factor) = (
                    self.b.ins().bxor(left.word, right.word),
                    self.int(HASH_FACTOR as i64),
                );
                let (low, high) = (
                    self.b.ins().imul(mixed, factor),
                    self.b.ins().umulhi(mixed, factor),
                );
                self.b.ins().bxor(low, high)
            }
            (Op::Carry, [left, right]) => {
                let (_, overflows) = self.b.ins().sadd_overflow(left.word, right.word);
                let (zero, one, sign_bit) = (self.int(0), self.int(1), self.int(63));
                let sign = self.b.ins().sshr(right.word, sign_bit);
                let sign = self.b.ins().bor(sign, one);
                self.b.ins().select(overflows, sign, zero)
            }
            _ => unreachable!("the routine has been verified"),
        }
    }

    fn float_operation(&mut self, op: Arithmetic, left: Operand, right: Operand) -> ir::Value {
        let (x, y) = (self.as_float(left), self.as_float(right));
        match op {
            Arithmetic::Add => self.b.ins().fadd(x, y),
            Arithmetic::Subtract => self.b.ins().fsub(x, y),
            Arithmetic::Multiply => self.b.ins().fmul(x, y),
            Arithmetic::Divide => self.b.ins().fdiv(x, y),
            Arithmetic::FloorDivide => {
                self.call_rust(numeric::float_floor_divide as *const (), &[x, y], F64)
            }
            Arithmetic::Modulo => self.call_rust(numeric::float_modulo as *const (), &[x, y], F64),
        }
    }

    /// The float in `word`; null if it is NaN, or where `is_known` is false.
    fn checked_float(&mut self, word: ir::Value, is_known: Option<ir::Value>) -> Operand {
        let unchecked = self.present(word, &Type::Float);
        let (float, zero) = (self.as_float(unchecked), self.b.ins().f64const(0.0));
        // Adding zero turns -0.0 into 0.0.
        let float = self.b.ins().fadd(float, zero);
        let word = self.as_word(float);
        let (shifted, infinity) = (self.b.ins().iadd(word, word), self.int(INFINITY_SHIFTED));
        let is_number = self
            .b
            .ins()
            .icmp(IntCC::UnsignedLessThanOrEqual, shifted, infinity);
        let (value, is_known) = (
            self.present(word, &Type::Float),
            is_known.map_or(is_number, |is_known| self.b.ins().band(is_number, is_known)),
        );
        self.unless_null(value, Some(is_known))
    }

    fn on_whole_numbers(
        &mut self,
        expr: &Expr,
        op: Arithmetic,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let mut is_known = self.all_present(&[left, right]);
        let (word, overflows) = match op {
            Arithmetic::Add => self.b.ins().sadd_overflow(left.word, right.word),
            Arithmetic::Subtract => self.b.ins().ssub_overflow(left.word, right.word),
            Arithmetic::Multiply => self.b.ins().smul_overflow(left.word, right.word),
            Arithmetic::Divide | Arithmetic::FloorDivide | Arithmetic::Modulo => {
                let zero = self.int(0);
                let divides = self.b.ins().icmp(IntCC::NotEqual, right.word, zero);
                is_known = Some(self.if_present(divides, &[left]));
                self.floored(op, left.word, right.word, divides)
            }
        };
        let overflows =
            is_known.map_or(overflows, |is_known| self.b.ins().band(overflows, is_known));
        self.fail_if(overflows, Trap::Error(Error::overflow(expr, &expr.ty)));
        let value = self.present(word, &expr.ty);
        self.unless_null(value, is_known)
    }

    /// The floored quotient or its remainder, and whether it overflows.
    fn floored(
        &mut self,
        op: Arithmetic,
        left: ir::Value,
        right: ir::Value,
        divides: ir::Value,
    ) -> (ir::Value, ir::Value) {
        let [zero, one, minus_one, least] = [0, 1, -1, i64::MIN].map(|number| self.int(number));
        let is_least = self.b.ins().icmp(IntCC::Equal, left, least);
        let negates = self.b.ins().icmp(IntCC::Equal, right, minus_one);
        let overflows = self.b.ins().band(is_least, negates);
        // Both cases that would trap divide by one instead, which also gives the right remainder.
        let divisor = self.b.ins().select(divides, right, one);
        let divisor = self.b.ins().select(overflows, one, divisor);
        let quotient = self.b.ins().sdiv(left, divisor);
        let product = self.b.ins().imul(quotient, divisor);
        let remainder = self.b.ins().isub(left, product);
        let signs = self.b.ins().bxor(remainder, divisor);
        let differ = self.b.ins().icmp(IntCC::SignedLessThan, signs, zero);
        let inexact = self.b.ins().icmp(IntCC::NotEqual, remainder, zero);
        let rounded_up = self.b.ins().band(differ, inexact);
        if op == Arithmetic::Modulo {
            let correction = self.b.ins().select(rounded_up, divisor, zero);
            return (
                self.b.ins().iadd(remainder, correction),
                self.b.ins().icmp(IntCC::NotEqual, zero, zero),
            );
        }
        let correction = self.b.ins().select(rounded_up, one, zero);
        (self.b.ins().isub(quotient, correction), overflows)
    }
}
