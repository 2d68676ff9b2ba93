//! Logic, comparisons and calls.

use super::arithmetic::is_float_polynomial;
use super::builder::{Builder, Operand, VALUE_BYTES};
use super::condition::{can_be_speculated, short_text};
use super::constant_set;
use super::{CallFrame, Trap, imports};
use crate::Error;
use crate::expr::{Comparison, Expr, ExprKind, Op};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use mrql_values::ConstantSet;
use mrql_values::Type;
use mrql_values::key::Direction;
use std::mem::offset_of;

impl Builder<'_> {
    pub fn expression(&mut self, expr: &Expr) -> Operand {
        let (op, operands) = match &expr.kind {
            ExprKind::Column(column) => return self.column(column),
            ExprKind::Apply(op, operands) => (op, operands.as_slice()),
            ExprKind::Constant(constant) => {
                let value = constant.value(&self.constants.arena);
                let (bits, meta, present) = (value.word(), value.meta(), !value.is_null());
                let word = if expr.ty == Type::Float {
                    let float = self.b.ins().f64const(f64::from_bits(bits));
                    self.as_word(float)
                } else {
                    self.int(bits as i64)
                };
                return Operand {
                    word,
                    meta: self.int(meta as i64),
                    present,
                };
            }
        };
        match (op, operands) {
            (Op::Null, _) => self.null(),
            (Op::Overflow(text), _) => {
                let always = self.int(1);
                self.fail_if(always, Trap::Error(Error::overflow(text, &expr.ty)));
                self.null()
            }
            (Op::If, [condition, then, otherwise]) if can_be_speculated(expr) => {
                let flag = self.flag(condition);
                let (then, otherwise) = (self.expression(then), self.expression(otherwise));
                self.select(flag, then, otherwise)
            }
            (Op::If, [condition, then, otherwise]) => {
                let (yes, no) = (self.b.create_block(), self.b.create_block());
                self.branch(condition, yes, no);
                self.either(
                    (yes, &|this| this.expression(then)),
                    (no, &|this| this.expression(otherwise)),
                )
            }
            (Op::Coalesce, [left, right]) if can_be_speculated(right) => {
                let (left, right) = (self.expression(left), self.expression(right));
                Operand {
                    present: left.present || right.present,
                    ..self.select(left.meta, left, right)
                }
            }
            (Op::Coalesce, [left, right]) => {
                let (left, yes, no) = (
                    self.expression(left),
                    self.b.create_block(),
                    self.b.create_block(),
                );
                self.b.ins().brif(left.meta, yes, &[], no, &[]);
                self.either(
                    (yes, &|_| Operand {
                        present: true,
                        ..left
                    }),
                    (no, &|this| this.expression(right)),
                )
            }
            (Op::And | Op::Or, [left, right]) => self.logic(i64::from(*op == Op::Or), left, right),
            (Op::In, [value, items @ ..]) if let Some(set) = constant_set::of_long_list(items) => {
                self.look_up(value, set)
            }
            _ if is_float_polynomial(expr) => self.float_polynomial(expr),
            _ => {
                let values: Vec<Operand> = operands
                    .iter()
                    .map(|operand| self.expression(operand))
                    .collect();
                self.strict(expr, op, &values)
            }
        }
    }

    /// `then` where `flag` is not zero, and else `otherwise`. Unlike a branch, it cannot be mispredicted.
    fn select(&mut self, flag: ir::Value, then: Operand, otherwise: Operand) -> Operand {
        Operand {
            word: self.b.ins().select(flag, then.word, otherwise.word),
            meta: self.b.ins().select(flag, then.meta, otherwise.meta),
            present: then.present && otherwise.present,
        }
    }

    /// The value of whichever of two blocks runs.
    fn either(&mut self, first: Arm<'_, Self>, second: Arm<'_, Self>) -> Operand {
        let done = self.b.create_block();
        let (word, meta) = (
            self.b.append_block_param(done, I64),
            self.b.append_block_param(done, I64),
        );
        let mut present = true;
        for (block, compute) in [first, second] {
            self.b.switch_to_block(block);
            let value = compute(self);
            present &= value.present;
            self.b
                .ins()
                .jump(done, &[value.word.into(), value.meta.into()]);
        }
        self.b.switch_to_block(done);
        Operand {
            word,
            meta,
            present,
        }
    }

    /// `and` or `or`: an operand that is `decisive` settles it.
    fn logic(&mut self, decisive: i64, left: &Expr, right: &Expr) -> Operand {
        let decides = |this: &mut Self, value: Operand| {
            let decisive = this.int(decisive);
            let equal = this.b.ins().icmp(IntCC::Equal, value.word, decisive);
            this.if_present(equal, &[value])
        };
        let (left, settled, open) = (
            self.expression(left),
            self.b.create_block(),
            self.b.create_block(),
        );
        let is_settled = decides(self, left);
        self.b.ins().brif(is_settled, settled, &[], open, &[]);
        let rest = |this: &mut Self| {
            let right = this.expression(right);
            let (by_right, left_counts) = (decides(this, right), this.all_present(&[left]));
            let is_known = left_counts.map(|left_counts| this.b.ins().bor(by_right, left_counts));
            this.unless_null(right, is_known)
        };
        self.either(
            (settled, &|_| Operand {
                present: true,
                ..left
            }),
            (open, &rest),
        )
    }

    /// Whether none of `values` is null; `None` if that is known.
    pub fn all_present(&mut self, values: &[Operand]) -> Option<ir::Value> {
        values
            .iter()
            .filter(|value| !value.present)
            .fold(None, |so_far, value| {
                let zero = self.int(0);
                let present = self.b.ins().icmp(IntCC::NotEqual, value.meta, zero);
                Some(so_far.map_or(present, |so_far| self.b.ins().band(so_far, present)))
            })
    }

    /// `flag`, and none of `values` is null.
    pub fn if_present(&mut self, flag: ir::Value, values: &[Operand]) -> ir::Value {
        self.all_present(values)
            .map_or(flag, |present| self.b.ins().band(flag, present))
    }

    /// `value`, or null where `is_known` is false.
    pub fn unless_null(&mut self, value: Operand, is_known: Option<ir::Value>) -> Operand {
        let Some(is_known) = is_known else {
            return value;
        };
        let zero = self.int(0);
        let null = Operand {
            word: zero,
            meta: zero,
            present: false,
        };
        self.select(is_known, value, null)
    }

    /// The bool `flag`, or null where `is_known` is false.
    fn truth(&mut self, flag: ir::Value, is_known: Option<ir::Value>) -> Operand {
        let flag = is_known.map_or(flag, |is_known| self.b.ins().band(flag, is_known));
        let word = self.b.ins().uextend(I64, flag);
        let value = self.present(word, &Type::Bool);
        Operand {
            word,
            ..self.unless_null(value, is_known)
        }
    }

    /// `value in set`.
    fn look_up(&mut self, value: &Expr, set: ConstantSet) -> Operand {
        let (value, has_null, set) = (self.expression(value), set.has_null, Box::new(set));
        let (address, argument) = (
            self.int(std::ptr::from_ref(&*set).expose_provenance() as i64),
            self.on_stack(&[value]),
        );
        self.constants.sets.push(set);
        let found = self.call_rust(
            constant_set::contains as *const (),
            &[address, argument],
            I64,
        );
        let found = self.b.ins().ireduce(I8, found);
        let is_known = if has_null {
            Some(found)
        } else {
            self.all_present(&[value])
        };
        self.truth(found, is_known)
    }

    /// An operator that needs all its operands.
    fn strict(&mut self, expr: &Expr, op: &Op, values: &[Operand]) -> Operand {
        let operand_type = expr
            .operands()
            .first()
            .map_or(&Type::Null, |operand| &operand.ty);
        match (op, values) {
            (Op::Call(_), _) => self.library_call(expr, values),
            (Op::IsNull | Op::Not, [value]) => {
                let (zero, is_known) = (
                    self.int(0),
                    if *op == Op::Not {
                        self.all_present(values)
                    } else {
                        None
                    },
                );
                let flag = self.b.ins().icmp(
                    IntCC::Equal,
                    if *op == Op::Not {
                        value.word
                    } else {
                        value.meta
                    },
                    zero,
                );
                self.truth(flag, is_known)
            }
            (Op::Compare(comparison), [left, right]) => {
                let flag = self.compare(
                    *comparison,
                    *left,
                    (*right, &expr.operands()[1]),
                    operand_type,
                );
                let is_known = self.all_present(values);
                self.truth(flag, is_known)
            }
            (Op::In, [value, items @ ..]) => {
                let mut found = self.b.ins().iconst(I8, 0);
                for (item, written) in items.iter().zip(&expr.operands()[1..]) {
                    let equal =
                        self.compare(Comparison::Equal, *value, (*item, written), operand_type);
                    let equal = self.if_present(equal, &[*value, *item]);
                    found = self.b.ins().bor(found, equal);
                }
                let is_known = self
                    .all_present(values)
                    .map(|present| self.b.ins().bor(found, present));
                self.truth(found, is_known)
            }
            (Op::Order(direction), [left, right]) => {
                let order = self.order(*direction, *left, *right, operand_type);
                self.present(order, &Type::Int)
            }
            (Op::Retype, [value])
                if operand_type.kind().borrows() || *operand_type == Type::Null =>
            {
                *value
            }
            (Op::Bits, [value]) => self.present(value.word, &Type::Int),
            _ => self.arithmetic(expr, op, values),
        }
    }

    /// Whether `comparison` holds; meaningless if an operand is null. The right one comes with its expression.
    pub fn compare(
        &mut self,
        comparison: Comparison,
        left: Operand,
        right: (Operand, &Expr),
        ty: &Type,
    ) -> ir::Value {
        match (comparison, short_text(right.1)) {
            (Comparison::Equal, Some(text)) => self.equals_text(left, text),
            (Comparison::NotEqual, Some(text)) => {
                let (equal, zero) = (self.equals_text(left, text), self.b.ins().iconst(I8, 0));
                self.b.ins().icmp(IntCC::Equal, equal, zero)
            }
            _ => self.compare_values(comparison, left, right.0, ty),
        }
    }

    fn compare_values(
        &mut self,
        comparison: Comparison,
        left: Operand,
        right: Operand,
        ty: &Type,
    ) -> ir::Value {
        let (on_ints, on_floats) = match comparison {
            Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
            Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            Comparison::GreaterOrEqual => {
                (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual)
            }
        };
        match (ty, comparison) {
            (Type::Float, _) => {
                let (left, right) = (self.as_float(left), self.as_float(right));
                self.b.ins().fcmp(on_floats, left, right)
            }
            (Type::Text, Comparison::Equal | Comparison::NotEqual) => {
                let (as_long, done) = (self.b.create_block(), self.b.create_block());
                let (same, zero, one) = (
                    self.b.append_block_param(done, I64),
                    self.int(0),
                    self.int(1),
                );
                let is_as_long = self.b.ins().icmp(IntCC::Equal, left.meta, right.meta);
                self.b
                    .ins()
                    .brif(is_as_long, as_long, &[], done, &[zero.into()]);
                self.b.switch_to_block(as_long);
                let address = self.on_stack(&[left, right]);
                let by_bytes = self.call_rust(imports::same_text as *const (), &[address], I64);
                self.b.ins().jump(done, &[by_bytes.into()]);
                self.b.switch_to_block(done);
                self.b.ins().icmp(on_ints, same, one)
            }
            _ if ty.kind().borrows() => {
                let address = self.on_stack(&[left, right]);
                let (order, zero) = (
                    self.call_rust(imports::order as *const (), &[address], I64),
                    self.int(0),
                );
                self.b.ins().icmp(on_ints, order, zero)
            }
            _ => self.b.ins().icmp(on_ints, left.word, right.word),
        }
    }

    fn order(
        &mut self,
        direction: Direction,
        left: Operand,
        right: Operand,
        ty: &Type,
    ) -> ir::Value {
        let difference = |this: &mut Self, flags: [ir::Value; 2]| {
            let [above, below] = flags.map(|flag| this.b.ins().uextend(I64, flag));
            this.b.ins().isub(above, below)
        };
        let (first, second) = if direction == Direction::Ascending {
            (left, right)
        } else {
            (right, left)
        };
        let flags = [Comparison::Greater, Comparison::Less]
            .map(|test| self.compare_values(test, first, second, ty));
        let (by_value, zero) = (difference(self, flags), self.int(0));
        let Some(both) = self.all_present(&[left, right]) else {
            return by_value;
        };
        let nulls = [left, right].map(|value| self.b.ins().icmp(IntCC::Equal, value.meta, zero));
        let by_null = difference(self, nulls);
        self.b.ins().select(both, by_value, by_null)
    }

    fn library_call(&mut self, expr: &Expr, values: &[Operand]) -> Operand {
        let number = self.calls.len();
        self.calls.push(expr.clone());
        let (kernels, arena) = (
            self.field(offset_of!(CallFrame, kernels)),
            self.field(offset_of!(CallFrame, arena)),
        );
        let (entry, state) = (
            self.load(kernels, 16 * number as i32),
            self.load(kernels, 16 * number as i32 + 8),
        );
        let (arguments, count) = (self.on_stack(values), self.int(values.len() as i64));
        let after_arguments = self.int(values.len() as i64 * i64::from(VALUE_BYTES));
        let result = self.b.ins().iadd(arguments, after_arguments);
        let status = self.call(entry, &[state, arena, arguments, count, result], I32);
        self.fail_if(status, Trap::Call(number));
        let (value, low_byte, kind) = (
            self.load_value(result, 0),
            self.int(0xFF),
            self.int(expr.ty.kind().code().into()),
        );
        let found = self.b.ins().band(value.meta, low_byte);
        let is_other = self.b.ins().icmp(IntCC::NotEqual, found, kind);
        let is_other = self.if_present(is_other, &[value]);
        self.fail_if(
            is_other,
            Trap::Error(Error::Evaluation(format!(
                "`{expr}` gave a value that is not {}",
                expr.ty
            ))),
        );
        value
    }
}

/// A block, and what computes its value.
type Arm<'a, B> = (Block, &'a dyn Fn(&mut B) -> Operand);
