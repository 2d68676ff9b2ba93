//! The loop over a batch, and the actions in it.

use super::{Failure, Frame, imports};
use crate::expr::{Action, Column, Expr, ExprKind, Op, Routine, State};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind,
};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use mrql_values::{Arena, Kind, Type, Value};
use std::collections::HashMap;
use std::mem::offset_of;

pub(super) const VALUE_BYTES: i32 = size_of::<Value<'_>>() as i32;

/// Past so many columns a routine holds none of them for longer than it must, since the time and memory
/// that register allocation takes grow with the square of the values that are held.
const HELD_COLUMNS: usize = 128;

/// A [`Value`] in registers.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub word: ir::Value,
    pub meta: ir::Value,
    /// Whether it is known not to be null.
    pub present: bool,
}

/// A column to write, its number among the outputs, and its start if that is held.
type Output<'a> = (&'a Column, usize, Option<ir::Value>);

/// The function being built.
pub(super) struct Builder<'a> {
    pub b: FunctionBuilder<'a>,
    routine: &'a Routine,
    convention: CallConv,
    pub constants: &'a Arena,
    pub calls: Vec<Expr>,
    failures: Vec<Failure>,
    frame: ir::Value,
    /// The start of each input column; empty if there are too many to hold.
    inputs: Vec<ir::Value>,
    /// The offset of this row in a column.
    offset: ir::Value,
    /// The address of this row's states.
    states: ir::Value,
    /// Columns that actions have computed, or have shown not to be null.
    known: HashMap<u32, Pair>,
}

/// Builds `fn(frame, rows) -> kept`, where a negative result is the complement of a failure's number.
pub(super) fn translate(
    routine: &Routine,
    function: &mut Function,
    target: TargetFrontendConfig,
    constants: &Arena,
) -> (Vec<Expr>, Vec<Failure>) {
    function.signature = signature(target.default_call_conv, &[I64, I64], I64);
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(function, &mut context);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let (frame, rows) = (b.block_params(entry)[0], b.block_params(entry)[1]);
    let (inputs, calls, failures, known) = Default::default();
    let convention = target.default_call_conv;
    let mut builder = Builder {
        b,
        routine,
        convention,
        constants,
        calls,
        failures,
        frame,
        inputs,
        offset: rows,
        states: rows,
        known,
    };
    builder.batch_loop(rows);
    builder.b.seal_all_blocks();
    builder.b.finalize(target);
    (builder.calls, builder.failures)
}

fn signature(convention: CallConv, parameters: &[ir::Type], result: ir::Type) -> Signature {
    let params = parameters.iter().map(|ty| AbiParam::new(*ty)).collect();
    Signature { params, returns: vec![AbiParam::new(result)], call_conv: convention }
}

impl Builder<'_> {
    fn batch_loop(&mut self, rows: ir::Value) {
        let routine = self.routine;
        let made = routine.outputs.iter().enumerate().filter(|(_, output)| routine.passes(output).is_none());
        let is_narrow = routine.inputs.len() + made.clone().count() <= HELD_COLUMNS;
        if is_narrow {
            self.inputs = (0..routine.inputs.len()).map(|at| self.start(offset_of!(Frame<'_>, inputs), at)).collect();
        }
        let mut outputs: Vec<Output<'_>> = made
            .map(|(at, column)| (column, at, is_narrow.then(|| self.start(offset_of!(Frame<'_>, outputs), at))))
            .collect();
        let (groups, states) = (self.field(offset_of!(Frame<'_>, groups)), self.field(offset_of!(Frame<'_>, states)));

        let (row, kept) = (self.b.declare_var(I64), self.b.declare_var(I64));
        let zero = self.int(0);
        self.b.def_var(row, zero);
        self.b.def_var(kept, zero);
        let (body, next, done) = (self.b.create_block(), self.b.create_block(), self.b.create_block());
        self.b.ins().brif(rows, body, &[], done, &[]);

        self.b.switch_to_block(body);
        let this_row = self.b.use_var(row);
        self.offset = self.scale(this_row, VALUE_BYTES.into());
        if !routine.states.is_empty() {
            let at = self.scale(this_row, 4);
            let at = self.b.ins().iadd(groups, at);
            let group = self.b.ins().load(I32, flags(), at, 0);
            let group = self.b.ins().uextend(I64, group);
            let at = self.scale(group, 8 * State::words(&routine.states) as i64);
            self.states = self.b.ins().iadd(states, at);
        }
        let kept_so_far = self.b.use_var(kept);
        for action in &routine.actions {
            self.actions(std::slice::from_ref(action), next);
            // If the row is dropped after all, the next one overwrites this.
            if let (Action::Let(made, _), false) = (action, is_narrow) {
                outputs.extract_if(.., |(column, ..)| *column == made).for_each(|it| self.output(it, kept_so_far));
            }
        }
        outputs.into_iter().for_each(|output| self.output(output, kept_so_far));
        let one = self.int(1);
        let more = self.b.ins().iadd(kept_so_far, one);
        self.b.def_var(kept, more);
        self.b.ins().jump(next, &[]);

        self.b.switch_to_block(next);
        let one = self.int(1);
        let next_row = self.b.ins().iadd(this_row, one);
        self.b.def_var(row, next_row);
        let goes_on = self.b.ins().icmp(IntCC::UnsignedLessThan, next_row, rows);
        self.b.ins().brif(goes_on, body, &[], done, &[]);

        self.b.switch_to_block(done);
        let kept = self.b.use_var(kept);
        self.b.ins().return_(&[kept]);
    }

    /// Where a column starts, from the list of them in this field of the frame.
    fn start(&mut self, field: usize, at: usize) -> ir::Value {
        let starts = self.field(field);
        self.load(starts, 8 * at as i32)
    }

    fn output(&mut self, (column, at, start): Output<'_>, row: ir::Value) {
        let start = start.unwrap_or_else(|| self.start(offset_of!(Frame<'_>, outputs), at));
        let offset = self.scale(row, VALUE_BYTES.into());
        let (value, address) = (self.column(column), self.b.ins().iadd(start, offset));
        self.store(value, address, 0);
    }

    fn actions(&mut self, actions: &[Action], next_row: Block) {
        for action in actions {
            match action {
                Action::Let(column, value) => {
                    let value = self.expression(value);
                    self.known.insert(column.id, value);
                }
                Action::Keep(condition) => self.require(condition, next_row),
                Action::Set(state, value) => self.set(state, value),
                Action::When(condition, actions) => {
                    let (after, known) = (self.b.create_block(), self.known.clone());
                    self.require(condition, after);
                    self.actions(actions, next_row);
                    self.b.ins().jump(after, &[]);
                    self.b.switch_to_block(after);
                    self.known = known;
                }
            }
        }
    }

    /// Goes on if `condition` is true, else to `otherwise`.
    fn require(&mut self, condition: &Expr, otherwise: Block) {
        let holds = self.b.create_block();
        self.branch(condition, holds, otherwise);
        self.b.switch_to_block(holds);
        if let ExprKind::Apply(Op::Not, negated) = &condition.kind
            && let ExprKind::Apply(Op::IsNull, tested) = &negated[0].kind
            && let Some(column) = tested[0].as_column().filter(|column| self.state(column).is_none())
        {
            let value = self.column(column);
            let value = if borrows(&column.ty) {
                Pair { present: true, ..value }
            } else {
                self.present(value.word, &column.ty)
            };
            self.known.insert(column.id, value);
        }
    }

    /// Where a state lies among its group's, and whether it is a bare word.
    fn state(&self, column: &Column) -> Option<(i32, bool)> {
        let states = &self.routine.states;
        let index = states.iter().position(|state| state.column == *column)?;
        Some((8 * State::words(&states[..index]) as i32, states[index].bare_kind().is_some()))
    }

    fn set(&mut self, state: &Column, value: &Expr) {
        let (at, is_bare) = self.state(state).expect("only states are set");
        let mut value = self.expression(value);
        if is_bare {
            self.b.ins().store(flags(), value.word, self.states, at);
            return;
        }
        if borrows(&state.ty) {
            // What the state already points to is in its arena, and needs no second copy.
            let (copy, done) = (self.b.create_block(), self.b.create_block());
            let (old, word) = (self.load(self.states, at), self.b.append_block_param(done, I64));
            let is_same = self.b.ins().icmp(IntCC::Equal, old, value.word);
            let old_meta = self.load(self.states, at + 8);
            let is_as_long = self.b.ins().icmp(IntCC::Equal, old_meta, value.meta);
            let is_same = self.b.ins().band(is_same, is_as_long);
            self.b.ins().brif(is_same, done, &[old.into()], copy, &[]);
            self.b.switch_to_block(copy);
            let (address, arena) = (self.spill(&[value]), self.field(offset_of!(Frame<'_>, state_arena)));
            let copied = self.call_rust(imports::keep as *const (), &[address, arena], I64);
            self.b.ins().jump(done, &[copied.into()]);
            self.b.switch_to_block(done);
            value.word = word;
        }
        self.store(value, self.states, at);
    }

    pub fn column(&mut self, column: &Column) -> Pair {
        if let Some(known) = self.known.get(&column.id) {
            return *known;
        }
        if let Some((at, is_bare)) = self.state(column) {
            if !is_bare {
                return self.load_pair(self.states, at);
            }
            let word = self.load(self.states, at);
            return self.present(word, &column.ty);
        }
        let input = self.routine.inputs.iter().position(|input| input == column);
        let input = input.unwrap_or_else(|| unreachable!("the plan provides {column}"));
        let start = self.inputs.get(input).copied().unwrap_or_else(|| self.start(offset_of!(Frame<'_>, inputs), input));
        let address = self.b.ins().iadd(start, self.offset);
        self.load_pair(address, 0)
    }

    pub fn int(&mut self, value: i64) -> ir::Value {
        self.b.ins().iconst(I64, value)
    }

    fn scale(&mut self, value: ir::Value, factor: i64) -> ir::Value {
        let factor = self.int(factor);
        self.b.ins().imul(value, factor)
    }

    /// A number of type `ty` that is not null.
    pub fn present(&mut self, word: ir::Value, ty: &Type) -> Pair {
        Pair { word, meta: self.int(ty.kind() as i64), present: *ty != Type::Null }
    }

    pub fn field(&mut self, offset: usize) -> ir::Value {
        self.load(self.frame, offset as i32)
    }

    pub fn load(&mut self, address: ir::Value, offset: i32) -> ir::Value {
        self.b.ins().load(I64, flags(), address, offset)
    }

    pub fn load_pair(&mut self, address: ir::Value, offset: i32) -> Pair {
        Pair { word: self.load(address, offset), meta: self.load(address, offset + 8), present: false }
    }

    fn store(&mut self, value: Pair, address: ir::Value, offset: i32) {
        self.b.ins().store(flags(), value.word, address, offset);
        self.b.ins().store(flags(), value.meta, address, offset + 8);
    }

    /// The address of `values` on the stack, with room for one more after them.
    pub fn spill(&mut self, values: &[Pair]) -> ir::Value {
        let bytes = (values.len() as u32 + 1) * VALUE_BYTES as u32;
        let slot = self.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3));
        let address = self.b.ins().stack_addr(I64, slot, 0);
        (0..).zip(values).for_each(|(at, value)| self.store(*value, address, at * VALUE_BYTES));
        address
    }

    pub fn call_rust(&mut self, function: *const (), arguments: &[ir::Value], result: ir::Type) -> ir::Value {
        let address = self.int(function.expose_provenance() as i64);
        self.call(address, arguments, result)
    }

    pub fn call(&mut self, address: ir::Value, arguments: &[ir::Value], result: ir::Type) -> ir::Value {
        let parameters: Vec<_> = arguments.iter().map(|argument| self.b.func.dfg.value_type(*argument)).collect();
        let signature = self.b.import_signature(signature(self.convention, &parameters, result));
        let call = self.b.ins().call_indirect(signature, address, arguments);
        self.b.inst_results(call)[0]
    }

    /// Stops the routine if `condition` is not zero.
    pub fn fail_if(&mut self, condition: ir::Value, failure: Failure) {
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

/// Whether values of `ty` point to text or a list.
pub(super) fn borrows(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Text | Kind::Json | Kind::List)
}

fn flags() -> MemFlagsData {
    MemFlagsData::trusted()
}
