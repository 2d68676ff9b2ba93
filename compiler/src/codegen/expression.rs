//! Logic, comparisons and calls.

use super::routine::{Builder, Pair, VALUE_BYTES, borrows};
use super::{Failure, Frame, imports};
use crate::expr::{Comparison, Expr, ExprKind, Op};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder};
use mrql_values::Type;
use mrql_values::key::Direction;
use std::mem::offset_of;

impl Builder<'_> {
    pub fn expression(&mut self, expr: &Expr) -> Pair {
        let (op, operands) = match &expr.kind {
            ExprKind::Column(column) => return self.column(column),
            ExprKind::Apply(op, operands) => (op, operands.as_slice()),
            ExprKind::Constant(constant) => {
                let value = constant.value(self.constants);
                let (word, meta) = (self.int(value.word() as i64), self.int(value.meta() as i64));
                return Pair { word, meta, present: !value.is_null() };
            }
        };
        match (op, operands) {
            (Op::Null, _) => self.null(),
            (Op::Fail(message), _) => {
                let always = self.int(1);
                self.fail_if(always, Failure::Message(message.clone()));
                self.null()
            }
            (Op::If, [condition, then, otherwise]) => {
                let (yes, no) = (self.b.create_block(), self.b.create_block());
                self.branch(condition, yes, no);
                self.either((yes, &|this| this.expression(then)), (no, &|this| this.expression(otherwise)))
            }
            (Op::Coalesce, [left, right]) => {
                let (left, yes, no) = (self.expression(left), self.b.create_block(), self.b.create_block());
                self.b.ins().brif(left.meta, yes, &[], no, &[]);
                self.either((yes, &|_| Pair { present: true, ..left }), (no, &|this| this.expression(right)))
            }
            (Op::And | Op::Or, [left, right]) => self.logic(i64::from(*op == Op::Or), left, right),
            _ => {
                let values: Vec<Pair> = operands.iter().map(|operand| self.expression(operand)).collect();
                self.strict(expr, op, &values)
            }
        }
    }

    /// Jumps to `yes` if `condition` is true, and to `no` if it is false or null.
    pub fn branch(&mut self, condition: &Expr, yes: Block, no: Block) {
        match &condition.kind {
            ExprKind::Apply(Op::Or, operands) => {
                let second = self.b.create_block();
                self.branch(&operands[0], yes, second);
                self.b.switch_to_block(second);
                self.branch(&operands[1], yes, no);
            }
            ExprKind::Apply(Op::IsNull, operands) => {
                let tested = self.expression(&operands[0]);
                self.b.ins().brif(tested.meta, no, &[], yes, &[]);
            }
            ExprKind::Apply(Op::Not, operands) if matches!(operands[0].kind, ExprKind::Apply(Op::IsNull, _)) => {
                self.branch(&operands[0], no, yes);
            }
            _ => {
                let value = self.expression(condition);
                self.b.ins().brif(value.word, yes, &[], no, &[]);
            }
        }
    }

    fn null(&mut self) -> Pair {
        let zero = self.int(0);
        Pair { word: zero, meta: zero, present: false }
    }

    /// The value of whichever of two blocks runs.
    fn either(&mut self, first: Arm<'_, Self>, second: Arm<'_, Self>) -> Pair {
        let done = self.b.create_block();
        let (word, meta) = (self.b.append_block_param(done, I64), self.b.append_block_param(done, I64));
        let mut present = true;
        for (block, compute) in [first, second] {
            self.b.switch_to_block(block);
            let value = compute(self);
            present &= value.present;
            self.b.ins().jump(done, &[value.word.into(), value.meta.into()]);
        }
        self.b.switch_to_block(done);
        Pair { word, meta, present }
    }

    /// `and` or `or`: an operand that is `decisive` settles it.
    fn logic(&mut self, decisive: i64, left: &Expr, right: &Expr) -> Pair {
        let decides = |this: &mut Self, value: Pair| {
            let decisive = this.int(decisive);
            let equal = this.b.ins().icmp(IntCC::Equal, value.word, decisive);
            this.if_present(equal, &[value])
        };
        let (left, settled, open) = (self.expression(left), self.b.create_block(), self.b.create_block());
        let is_settled = decides(self, left);
        self.b.ins().brif(is_settled, settled, &[], open, &[]);
        let rest = |this: &mut Self| {
            let right = this.expression(right);
            let (by_right, left_counts) = (decides(this, right), this.all_present(&[left]));
            let is_known = left_counts.map(|left_counts| this.b.ins().bor(by_right, left_counts));
            this.unless_null(right, is_known)
        };
        self.either((settled, &|_| Pair { present: true, ..left }), (open, &rest))
    }

    /// Whether none of `values` is null; `None` if that is known.
    pub fn all_present(&mut self, values: &[Pair]) -> Option<ir::Value> {
        values.iter().filter(|value| !value.present).fold(None, |so_far, value| {
            let zero = self.int(0);
            let present = self.b.ins().icmp(IntCC::NotEqual, value.meta, zero);
            Some(so_far.map_or(present, |so_far| self.b.ins().band(so_far, present)))
        })
    }

    /// `flag`, and none of `values` is null.
    pub fn if_present(&mut self, flag: ir::Value, values: &[Pair]) -> ir::Value {
        self.all_present(values).map_or(flag, |present| self.b.ins().band(flag, present))
    }

    /// `value`, or null where `is_known` is false.
    pub fn unless_null(&mut self, value: Pair, is_known: Option<ir::Value>) -> Pair {
        let Some(is_known) = is_known else { return value };
        let zero = self.int(0);
        let [word, meta] = [value.word, value.meta].map(|half| self.b.ins().select(is_known, half, zero));
        Pair { word, meta, present: false }
    }

    /// The bool `flag`, or null where `is_known` is false.
    fn truth(&mut self, flag: ir::Value, is_known: Option<ir::Value>) -> Pair {
        let flag = is_known.map_or(flag, |is_known| self.b.ins().band(flag, is_known));
        let word = self.b.ins().uextend(I64, flag);
        let value = self.present(word, &Type::Bool);
        Pair { word, ..self.unless_null(value, is_known) }
    }

    /// An operator that needs all its operands.
    fn strict(&mut self, expr: &Expr, op: &Op, values: &[Pair]) -> Pair {
        let operand_type = expr.operands().first().map_or(&Type::Null, |operand| &operand.ty);
        match (op, values) {
            (Op::Call(_), _) => self.library_call(expr, values),
            (Op::IsNull | Op::Not, [value]) => {
                let (zero, is_known) = (self.int(0), if *op == Op::Not { self.all_present(values) } else { None });
                let flag = self.b.ins().icmp(IntCC::Equal, if *op == Op::Not { value.word } else { value.meta }, zero);
                self.truth(flag, is_known)
            }
            (Op::Compare(comparison), [left, right]) => {
                let (flag, is_known) =
                    (self.compare(*comparison, *left, *right, operand_type), self.all_present(values));
                self.truth(flag, is_known)
            }
            (Op::In, [value, items @ ..]) => {
                let mut found = self.b.ins().iconst(I8, 0);
                for item in items {
                    let equal = self.compare(Comparison::Equal, *value, *item, operand_type);
                    let equal = self.if_present(equal, &[*value, *item]);
                    found = self.b.ins().bor(found, equal);
                }
                let is_known = self.all_present(values).map(|present| self.b.ins().bor(found, present));
                self.truth(found, is_known)
            }
            (Op::Order(direction), [left, right]) => {
                let order = self.order(*direction, *left, *right, operand_type);
                self.present(order, &Type::Int)
            }
            (Op::Retype, [value]) if borrows(operand_type) => *value,
            _ => self.arithmetic(expr, op, values),
        }
    }

    /// Whether `comparison` holds; meaningless if an operand is null.
    fn compare(&mut self, comparison: Comparison, left: Pair, right: Pair, ty: &Type) -> ir::Value {
        let (on_ints, on_floats) = match comparison {
            Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
            Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            Comparison::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        };
        match (ty, comparison) {
            (Type::Float, _) => {
                let (left, right) = (self.as_float(left), self.as_float(right));
                self.b.ins().fcmp(on_floats, left, right)
            }
            (Type::Text, Comparison::Equal | Comparison::NotEqual) => {
                let (as_long, done) = (self.b.create_block(), self.b.create_block());
                let (same, zero, one) = (self.b.append_block_param(done, I64), self.int(0), self.int(1));
                let is_as_long = self.b.ins().icmp(IntCC::Equal, left.meta, right.meta);
                self.b.ins().brif(is_as_long, as_long, &[], done, &[zero.into()]);
                self.b.switch_to_block(as_long);
                let address = self.spill(&[left, right]);
                let by_bytes = self.call_rust(imports::same_text as *const (), &[address], I64);
                self.b.ins().jump(done, &[by_bytes.into()]);
                self.b.switch_to_block(done);
                self.b.ins().icmp(on_ints, same, one)
            }
            _ if borrows(ty) => {
                let address = self.spill(&[left, right]);
                let (order, zero) = (self.call_rust(imports::order as *const (), &[address], I64), self.int(0));
                self.b.ins().icmp(on_ints, order, zero)
            }
            _ => self.b.ins().icmp(on_ints, left.word, right.word),
        }
    }

    fn order(&mut self, direction: Direction, left: Pair, right: Pair, ty: &Type) -> ir::Value {
        let difference = |this: &mut Self, flags: [ir::Value; 2]| {
            let [above, below] = flags.map(|flag| this.b.ins().uextend(I64, flag));
            this.b.ins().isub(above, below)
        };
        let (first, second) = if direction == Direction::Ascending { (left, right) } else { (right, left) };
        let flags = [Comparison::Greater, Comparison::Less].map(|test| self.compare(test, first, second, ty));
        let (by_value, zero) = (difference(self, flags), self.int(0));
        let Some(both) = self.all_present(&[left, right]) else { return by_value };
        let nulls = [left, right].map(|value| self.b.ins().icmp(IntCC::Equal, value.meta, zero));
        let by_null = difference(self, nulls);
        self.b.ins().select(both, by_value, by_null)
    }

    fn library_call(&mut self, expr: &Expr, values: &[Pair]) -> Pair {
        let number = self.calls.len();
        self.calls.push(expr.clone());
        let (kernels, arena) = (self.field(offset_of!(Frame<'_>, kernels)), self.field(offset_of!(Frame<'_>, arena)));
        let (entry, state) = (self.load(kernels, 16 * number as i32), self.load(kernels, 16 * number as i32 + 8));
        let (arguments, count) = (self.spill(values), self.int(values.len() as i64));
        let after_arguments = self.int(values.len() as i64 * i64::from(VALUE_BYTES));
        let result = self.b.ins().iadd(arguments, after_arguments);
        let status = self.call(entry, &[state, arena, arguments, count, result], I32);
        self.fail_if(status, Failure::Call(number));
        self.load_pair(result, 0)
    }
}

/// A block, and what computes its value.
type Arm<'a, B> = (Block, &'a dyn Fn(&mut B) -> Pair);
