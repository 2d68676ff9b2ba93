//! Conditions: as branches where they are costly or may fail, and else as flags that need no branch.

use super::builder::{Builder, Operand};
use super::constant_set::SHORT_LIST;
use crate::expr::{Arithmetic, Comparison, Expr, ExprKind, Op};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self, Block, InstBuilder, MemFlagsData};
use mrql_values::{Constant, Type, Value};

/// Constant text up to this length is compared in line.
const LONGEST_INLINE_TEXT: usize = 32;

/// An expression with more nodes than this gains more from stopping early than it loses to missed branches.
const MOST_CHEAP_NODES: usize = 24;

/// The text of `expr`, if it is a constant that is compared in line.
pub(super) fn short_text(expr: &Expr) -> Option<&str> {
    match expr.as_constant()? {
        Constant::Text(text) if text.len() <= LONGEST_INLINE_TEXT => Some(text),
        _ => None,
    }
}

/// Whether `expr` calls nothing, and cannot fail. A decimal may still outgrow its word, which restarts the run.
fn is_pure(expr: &Expr) -> bool {
    expr.nodes().all(|node| match &node.kind {
        ExprKind::Constant(_) | ExprKind::Column(_) => true,
        ExprKind::Apply(Op::Not | Op::IsNull | Op::And | Op::Or | Op::If | Op::Coalesce, _) => true,
        ExprKind::Apply(Op::Null | Op::ToFloat | Op::Retype, _) => true,
        ExprKind::Apply(Op::Arithmetic(op), _) => {
            matches!(node.ty, Type::Float | Type::Decimal(_))
                && !matches!(op, Arithmetic::FloorDivide | Arithmetic::Modulo)
        }
        ExprKind::Apply(Op::Rescale, _) => matches!(node.ty, Type::Decimal(_)),
        ExprKind::Apply(op @ (Op::Compare(_) | Op::In), operands) => {
            let is_equality = matches!(
                op,
                Op::In | Op::Compare(Comparison::Equal | Comparison::NotEqual)
            );
            let is_inline = |item: &Expr| {
                !item.ty.kind().borrows() || (is_equality && short_text(item).is_some())
            };
            operands.len() <= 1 + SHORT_LIST && operands[1..].iter().all(is_inline)
        }
        ExprKind::Apply(..) => false,
    })
}

/// Whether computing all of `expr` costs less than a missed branch.
pub(super) fn is_cheap(expr: &Expr) -> bool {
    expr.nodes().nth(MOST_CHEAP_NODES).is_none() && is_pure(expr)
}

/// Whether `expr` is cheap, and so harmless that it may be computed for rows that do not need it.
pub(super) fn can_be_speculated(expr: &Expr) -> bool {
    let may_outgrow_word = |node: &Expr| {
        matches!(node.ty, Type::Decimal(_))
            && matches!(
                node.kind,
                ExprKind::Apply(Op::Arithmetic(_) | Op::Rescale, _)
            )
    };
    is_cheap(expr) && !expr.nodes().any(may_outgrow_word)
}

impl Builder<'_> {
    /// 1 if `condition`, which [is cheap](is_cheap), is true; 0 if it is false or null.
    pub fn flag(&mut self, condition: &Expr) -> ir::Value {
        match &condition.kind {
            ExprKind::Apply(op @ (Op::And | Op::Or), operands) => {
                let [left, right] = [0, 1].map(|at| self.flag(&operands[at]));
                if *op == Op::And {
                    self.b.ins().band(left, right)
                } else {
                    self.b.ins().bor(left, right)
                }
            }
            ExprKind::Apply(Op::Compare(comparison), operands) => {
                let [left, right] = [0, 1].map(|at| self.expression(&operands[at]));
                let holds = self.compare(*comparison, left, (right, &operands[1]), &operands[0].ty);
                self.if_present(holds, &[left, right])
            }
            _ => {
                let (value, zero) = (self.expression(condition), self.int(0));
                self.b.ins().icmp(IntCC::NotEqual, value.word, zero)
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
            // After a null the second operand is still evaluated, which shows only if it can fail.
            ExprKind::Apply(Op::And, operands) if is_pure(&operands[1]) => {
                let second = self.b.create_block();
                self.branch(&operands[0], second, no);
                self.b.switch_to_block(second);
                self.branch(&operands[1], yes, no);
            }
            ExprKind::Apply(Op::IsNull, operands) => {
                let tested = self.expression(&operands[0]);
                match tested.present {
                    true => self.b.ins().jump(no, &[]),
                    false => self.b.ins().brif(tested.meta, no, &[], yes, &[]),
                };
            }
            ExprKind::Apply(Op::Not, operands)
                if matches!(operands[0].kind, ExprKind::Apply(Op::IsNull, _)) =>
            {
                self.branch(&operands[0], no, yes);
            }
            ExprKind::Apply(Op::Compare(_), _) => {
                let holds = self.flag(condition);
                self.b.ins().brif(holds, yes, &[], no, &[]);
            }
            _ => {
                let value = self.expression(condition);
                self.b.ins().brif(value.word, yes, &[], no, &[]);
            }
        }
    }

    /// Whether `value` is the text `constant`, with no branch and no call.
    pub fn equals_text(&mut self, value: Operand, constant: &str) -> ir::Value {
        let stored = Value::text(self.constants.arena.alloc_str(constant));
        let [address, meta] = [stored.word(), stored.meta()].map(|half| self.int(half as i64));
        let mut equal = self.b.ins().icmp(IntCC::Equal, value.meta, meta);
        // A value of another kind or length is not read: the constant is compared with itself.
        let start = self.b.ins().select(equal, value.word, address);
        let widest = [I64, I32, I16, I8]
            .into_iter()
            .find(|ty| ty.bytes() as usize <= constant.len());
        let Some((ty, width)) = widest.map(|ty| (ty, ty.bytes() as usize)) else {
            return equal;
        };
        // The last load may overlap the one before it.
        for at in (0..constant.len())
            .step_by(width)
            .map(|at| at.min(constant.len() - width))
        {
            let bytes = constant.as_bytes()[at..at + width].iter().rev();
            let expected = self
                .b
                .ins()
                .iconst(ty, bytes.fold(0, |word, byte| word << 8 | i64::from(*byte)));
            let flags = MemFlagsData::new()
                .with_notrap()
                .with_endianness(ir::Endianness::Little);
            let found = self.b.ins().load(ty, flags, start, at as i32);
            let same = self.b.ins().icmp(IntCC::Equal, found, expected);
            equal = self.b.ins().band(equal, same);
        }
        equal
    }
}
