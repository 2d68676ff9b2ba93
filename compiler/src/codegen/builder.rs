//! The function that is being built, and its smallest parts: values, memory and calls.

use super::{Constants, Trap};
use crate::expr::{Expr, Routine};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, InstructionData, MemFlagsData, Opcode, Signature, StackSlotData,
    StackSlotKind,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use mrql_values::{Type, Value};
use std::collections::HashMap;

pub(super) const VALUE_BYTES: i32 = size_of::<Value<'_>>() as i32;

/// A [`Value`] in registers. For a number that cannot be null, `meta` is a constant and costs nothing.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub word: ir::Value,
    pub meta: ir::Value,
    /// Whether it is known not to be null.
    pub present: bool,
}

/// An array that the routine reads.
#[derive(Clone, Copy)]
pub(super) struct Input {
    /// Its place in [`CallFrame::inputs`](super::CallFrame::inputs).
    pub place: usize,
    pub is_nullable: bool,
    /// The addresses of its slots and its bitmap, unless there are too many inputs to hold them.
    pub addresses: Option<[ir::Value; 2]>,
}

pub(super) struct Builder<'a> {
    pub b: FunctionBuilder<'a>,
    pub routine: &'a Routine,
    pub convention: CallConv,
    pub constants: &'a mut Constants,
    pub calls: Vec<Expr>,
    pub failures: Vec<Trap>,
    pub frame: ir::Value,
    /// By the id of their column.
    pub inputs: HashMap<u32, Input>,
    /// The number of this row.
    pub row: ir::Value,
    /// The address of this row's states.
    pub states: ir::Value,
    /// Columns that actions have computed, or have shown not to be null.
    pub known: HashMap<u32, Operand>,
}

pub(super) fn signature(
    convention: CallConv,
    parameters: &[ir::Type],
    result: ir::Type,
) -> Signature {
    let params = parameters.iter().map(|ty| AbiParam::new(*ty)).collect();
    Signature {
        params,
        returns: vec![AbiParam::new(result)],
        call_conv: convention,
    }
}

pub(super) fn trusted() -> MemFlagsData {
    MemFlagsData::trusted()
}

impl Builder<'_> {
    pub fn int(&mut self, value: i64) -> ir::Value {
        self.b.ins().iconst(I64, value)
    }

    /// The address of the item `index`, of items of `bytes` each.
    pub fn element(&mut self, start: ir::Value, index: ir::Value, bytes: usize) -> ir::Value {
        let bytes = self.int(bytes as i64);
        let offset = self.b.ins().imul(index, bytes);
        self.b.ins().iadd(start, offset)
    }

    /// A number of type `ty` that is not null.
    pub fn present(&mut self, word: ir::Value, ty: &Type) -> Operand {
        if *ty == Type::Null {
            return self.null();
        }
        Operand {
            word,
            meta: self.int(ty.kind().code().into()),
            present: true,
        }
    }

    pub fn null(&mut self) -> Operand {
        let zero = self.int(0);
        Operand {
            word: zero,
            meta: zero,
            present: false,
        }
    }

    /// The bits of a float.
    pub fn as_word(&mut self, float: ir::Value) -> ir::Value {
        self.b.ins().bitcast(I64, MemFlagsData::new(), float)
    }

    pub fn as_float(&mut self, value: Operand) -> ir::Value {
        self.float_behind(value.word)
            .unwrap_or_else(|| self.b.ins().bitcast(F64, MemFlagsData::new(), value.word))
    }

    /// The float that [`as_word`](Self::as_word) has made `word` of, so that it can stay in its register.
    fn float_behind(&self, word: ir::Value) -> Option<ir::Value> {
        let graph = &self.b.func.dfg;
        match graph.insts[graph.value_def(word).inst()?] {
            InstructionData::LoadNoOffset {
                opcode: Opcode::Bitcast,
                arg,
                ..
            } => Some(arg),
            _ => None,
        }
    }

    pub fn field(&mut self, offset: usize) -> ir::Value {
        self.load(self.frame, offset as i32)
    }

    pub fn load(&mut self, address: ir::Value, offset: i32) -> ir::Value {
        self.b.ins().load(I64, trusted(), address, offset)
    }

    /// Loads a number of type `ty` that is not null.
    pub fn load_number(&mut self, ty: &Type, address: ir::Value, offset: i32) -> Operand {
        let loaded = self.b.ins().load(
            if *ty == Type::Float { F64 } else { I64 },
            trusted(),
            address,
            offset,
        );
        let word = if *ty == Type::Float {
            self.as_word(loaded)
        } else {
            loaded
        };
        self.present(word, ty)
    }

    pub fn store_word(&mut self, word: ir::Value, address: ir::Value, offset: i32) {
        let stored = self.float_behind(word).unwrap_or(word);
        self.b.ins().store(trusted(), stored, address, offset);
    }

    pub fn load_value(&mut self, address: ir::Value, offset: i32) -> Operand {
        Operand {
            word: self.load(address, offset),
            meta: self.load(address, offset + 8),
            present: false,
        }
    }

    pub fn store_value(&mut self, value: Operand, address: ir::Value, offset: i32) {
        self.store_word(value.word, address, offset);
        self.store_word(value.meta, address, offset + 8);
    }

    /// The address of `values` on the stack, with room for one more after them.
    pub fn on_stack(&mut self, values: &[Operand]) -> ir::Value {
        let bytes = (values.len() as u32 + 1) * VALUE_BYTES as u32;
        let slot = self.b.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            bytes,
            3,
        ));
        let address = self.b.ins().stack_addr(I64, slot, 0);
        (0..)
            .zip(values)
            .for_each(|(at, value)| self.store_value(*value, address, at * VALUE_BYTES));
        address
    }

    pub fn call_rust(
        &mut self,
        function: *const (),
        arguments: &[ir::Value],
        result: ir::Type,
    ) -> ir::Value {
        let address = self.int(function.expose_provenance() as i64);
        self.call(address, arguments, result)
    }

    pub fn call(
        &mut self,
        address: ir::Value,
        arguments: &[ir::Value],
        result: ir::Type,
    ) -> ir::Value {
        let parameters: Vec<_> = arguments
            .iter()
            .map(|argument| self.b.func.dfg.value_type(*argument))
            .collect();
        let signature = self
            .b
            .import_signature(signature(self.convention, &parameters, result));
        let call = self.b.ins().call_indirect(signature, address, arguments);
        self.b.inst_results(call)[0]
    }

    /// Stops the routine if `condition` is not zero.
    pub fn fail_if(&mut self, condition: ir::Value, failure: Trap) {
        let (fails, goes_on) = (self.b.create_block(), self.b.create_block());
        self.b.set_cold_block(fails);
        self.b.ins().brif(condition, fails, &[], goes_on, &[]);
        self.b.switch_to_block(fails);
        let status = self.int(!(self.failures.len() as i64));
        self.failures.push(failure);
        self.b.ins().return_(&[status]);
        self.b.switch_to_block(goes_on);
    }
}
