//! Reads and writes the slots of arrays, and the states of groups.

use super::builder::{Builder, Input, Operand, trusted};
use super::{CallFrame, imports};
use crate::expr::{Column, Expr, SumStates};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use mrql_values::{TextView, Type, Value};
use std::mem::offset_of;

const VIEW_BYTES: usize = size_of::<TextView<'_>>();

impl Builder<'_> {
    /// The two addresses of an array, from the list of them in this field of the frame.
    pub fn addresses(&mut self, field: usize, place: usize) -> [ir::Value; 2] {
        let list = self.field(field);
        [0, 8].map(|offset| self.load(list, 16 * place as i32 + offset))
    }

    pub fn column(&mut self, column: &Column) -> Operand {
        if let Some(known) = self.known.get(&column.id) {
            return *known;
        }
        match self.routine.state(column) {
            Some((at, state)) if state.bare_kind().is_some() => {
                self.load_number(&column.ty, self.states, 8 * at as i32)
            }
            Some((at, _)) => self.load_value(self.states, 8 * at as i32),
            None if column.ty == Type::Null => self.null(),
            None => self.input(self.inputs[&column.id], &column.ty),
        }
    }

    fn input(&mut self, input: Input, ty: &Type) -> Operand {
        let [slots, bitmap] = input
            .addresses
            .unwrap_or_else(|| self.addresses(offset_of!(CallFrame, inputs), input.place));
        let value = if ty.kind().borrows() {
            let (view, kind) = (
                self.element(slots, self.row, VIEW_BYTES),
                self.int(ty.kind().code().into()),
            );
            let (word, length, shift) = (
                self.load(view, 0),
                self.load(view, 8),
                self.int(Value::LENGTH_SHIFT.into()),
            );
            let length = self.b.ins().ishl(length, shift);
            Operand {
                word,
                meta: self.b.ins().bor(length, kind),
                present: true,
            }
        } else {
            let slot = self.element(slots, self.row, 8);
            self.load_number(ty, slot, 0)
        };
        let is_valid = input.is_nullable.then(|| {
            let [one, three, seven] = [1, 3, 7].map(|number| self.int(number));
            let (byte, bit) = (
                self.b.ins().ushr(self.row, three),
                self.b.ins().band(self.row, seven),
            );
            let byte = self.b.ins().iadd(bitmap, byte);
            let byte = self.b.ins().uload8(I64, trusted(), byte, 0);
            let shifted = self.b.ins().ushr(byte, bit);
            self.b.ins().band(shifted, one)
        });
        self.unless_null(value, is_valid)
    }

    /// Writes `column` to the slot `at` of an output. If it may be null, which this says, it writes a flag too.
    pub fn output(
        &mut self,
        column: &Column,
        [slots, flags]: [ir::Value; 2],
        at: ir::Value,
    ) -> bool {
        let value = self.column(column);
        let is_valid = self.all_present(&[value]);
        if column.ty.kind().borrows() {
            // The view of a null is empty, at an address that suits a slice of any type.
            let (view, empty) = (
                self.element(slots, at, VIEW_BYTES),
                self.int(align_of::<Value<'_>>() as i64),
            );
            let address = is_valid.map_or(value.word, |is_valid| {
                self.b.ins().select(is_valid, value.word, empty)
            });
            let shift = self.int(Value::LENGTH_SHIFT.into());
            let length = self.b.ins().ushr(value.meta, shift);
            self.store_word(address, view, 0);
            self.store_word(length, view, 8);
        } else {
            let slot = self.element(slots, at, 8);
            self.store_word(value.word, slot, 0);
        }
        let Some(is_valid) = is_valid else {
            return false;
        };
        let flag = self.b.ins().iadd(flags, at);
        self.b.ins().store(trusted(), is_valid, flag, 0);
        true
    }

    /// Where a state lies among its group's, in bytes, and whether it is a bare word.
    fn state(&self, column: &Column) -> (i32, bool) {
        let (at, state) = self
            .routine
            .state(column)
            .expect("the routine has been verified");
        (8 * at as i32, state.bare_kind().is_some())
    }

    pub fn set(&mut self, state: &Column, value: &Expr) {
        let ((at, is_bare), borrows) = (self.state(state), value.ty.kind().borrows());
        let mut value = self.expression(value);
        if is_bare {
            return self.store_word(value.word, self.states, at);
        }
        if borrows {
            // What the state already points to is in its arena, and needs no second copy.
            let (copy, done) = (self.b.create_block(), self.b.create_block());
            let (old, word) = (
                self.load_value(self.states, at),
                self.b.append_block_param(done, I64),
            );
            let is_same = self.b.ins().icmp(IntCC::Equal, old.word, value.word);
            let is_as_long = self.b.ins().icmp(IntCC::Equal, old.meta, value.meta);
            let is_same = self.b.ins().band(is_same, is_as_long);
            self.b
                .ins()
                .brif(is_same, done, &[old.word.into()], copy, &[]);
            self.b.switch_to_block(copy);
            let (address, arena) = (
                self.on_stack(&[value]),
                self.field(offset_of!(CallFrame, state_arena)),
            );
            let copied = self.call_rust(imports::keep as *const (), &[address, arena], I64);
            self.b.ins().jump(done, &[copied.into()]);
            self.b.switch_to_block(done);
            value.word = word;
        }
        self.store_value(value, self.states, at);
    }

    /// [`ExactSum::add`](mrql_values::exact::ExactSum::add), with its usual case in line.
    pub fn add_exactly(&mut self, sum: &SumStates, term: &Expr) {
        let ((at, _), is_float) = (self.state(&sum.high), term.ty == Type::Float);
        let (term, rare, done) = (
            self.expression(term),
            self.b.create_block(),
            self.b.create_block(),
        );
        if is_float {
            // The word of a null is that of 0.0.
            let float = self.as_float(term);
            let [high, low] =
                [0, 8].map(|offset| self.b.ins().load(F64, trusted(), self.states, at + offset));
            let (high, lost) = self.two_sum(high, float);
            // A sum is exact just if taking either term away gives the other.
            let (terms, low) = ([(low, lost), (lost, low)], self.b.ins().fadd(low, lost));
            for (taken, other) in terms {
                let (left, usual) = (self.b.ins().fsub(low, taken), self.b.create_block());
                let is_inexact = self.b.ins().fcmp(FloatCC::NotEqual, left, other);
                self.b.ins().brif(is_inexact, rare, &[], usual, &[]);
                self.b.switch_to_block(usual);
            }
            self.b.ins().store(trusted(), high, self.states, at);
            self.b.ins().store(trusted(), low, self.states, at + 8);
            self.b.ins().jump(done, &[]);
        } else {
            self.b.ins().brif(term.meta, rare, &[], done, &[]);
        }
        self.b.set_cold_block(rare);
        self.b.switch_to_block(rare);
        let (offset, term) = (self.int(at.into()), self.on_stack(&[term]));
        let (address, arena) = (
            self.b.ins().iadd(self.states, offset),
            self.field(offset_of!(CallFrame, state_arena)),
        );
        self.call_rust(
            imports::add_exactly as *const (),
            &[address, term, arena],
            I64,
        );
        self.b.ins().jump(done, &[]);
        self.b.switch_to_block(done);
    }

    /// The twin of [`two_sum`](mrql_values::exact::two_sum).
    fn two_sum(&mut self, left: ir::Value, right: ir::Value) -> (ir::Value, ir::Value) {
        let sum = self.b.ins().fadd(left, right);
        let right_part = self.b.ins().fsub(sum, left);
        let left_part = self.b.ins().fsub(sum, right_part);
        let (of_left, of_right) = (
            self.b.ins().fsub(left, left_part),
            self.b.ins().fsub(right, right_part),
        );
        (sum, self.b.ins().fadd(of_left, of_right))
    }
}
