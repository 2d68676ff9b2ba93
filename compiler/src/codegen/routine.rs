//! The loop over a batch, and the actions in it.

use super::builder::{Builder, Input, Operand, signature, trusted};
use super::condition::is_cheap;
use super::{CallFrame, Constants, Interface};
use crate::expr::{Action, Column, Expr, ExprKind, Op, Routine, State};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, Block, Function, InstBuilder};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use std::collections::HashMap;
use std::mem::offset_of;

/// Past so many columns a routine holds none of them for longer than it must, since the time and memory
/// that register allocation takes grow with the square of the values that are held.
const HELD_COLUMNS: usize = 128;

/// A column to write, its place in [`CallFrame::outputs`], and its addresses if they are held.
type Output<'a> = (&'a Column, usize, Option<[ir::Value; 2]>);

/// Builds `fn(frame, rows) -> kept`, where a negative result is the complement of a failure's number.
pub(super) fn translate(
    routine: &Routine,
    nullable_inputs: &[bool],
    function: &mut Function,
    target: TargetFrontendConfig,
    constants: &mut Constants,
) -> Interface {
    function.signature = signature(target.default_call_conv, &[I64, I64], I64);
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(function, &mut context);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let (frame, rows) = (b.block_params(entry)[0], b.block_params(entry)[1]);
    let mut builder = Builder {
        b,
        routine,
        convention: target.default_call_conv,
        constants,
        calls: Vec::new(),
        failures: Vec::new(),
        frame,
        inputs: HashMap::new(),
        row: rows,
        states: rows,
        known: HashMap::new(),
    };
    let nullable_outputs = builder.batch_loop(rows, nullable_inputs);
    builder.b.seal_all_blocks();
    builder.b.finalize(target);
    let nullable_inputs = nullable_inputs.to_vec();
    Interface {
        nullable_inputs,
        nullable_outputs,
        calls: builder.calls,
        failures: builder.failures,
    }
}

impl Builder<'_> {
    /// Gives [`Interface::nullable_outputs`].
    fn batch_loop(&mut self, rows: ir::Value, nullable_inputs: &[bool]) -> Vec<bool> {
        let routine = self.routine;
        let (read, made) = (routine.read_inputs(), routine.made_outputs());
        let is_narrow = read.len() + made.len() <= HELD_COLUMNS;
        for (place, (input, is_nullable)) in read
            .into_iter()
            .zip(nullable_inputs.iter().copied())
            .enumerate()
        {
            let addresses = is_narrow.then(|| self.addresses(offset_of!(CallFrame, inputs), place));
            self.inputs.insert(
                routine.inputs[input].id,
                Input {
                    place,
                    is_nullable,
                    addresses,
                },
            );
        }
        let held = |(place, column)| {
            (
                column,
                place,
                is_narrow.then(|| self.addresses(offset_of!(CallFrame, outputs), place)),
            )
        };
        let outputs: Vec<Output<'_>> = made.into_iter().enumerate().map(held).collect();
        let [groups, states, selection] = [
            offset_of!(CallFrame, groups),
            offset_of!(CallFrame, states),
            offset_of!(CallFrame, selection),
        ]
        .map(|at| self.field(at));

        let [row, kept] = [(); 2].map(|()| self.b.declare_var(I64));
        let zero = self.int(0);
        [row, kept]
            .into_iter()
            .for_each(|counter| self.b.def_var(counter, zero));
        let [body, next, done] = [(); 3].map(|()| self.b.create_block());
        self.b.ins().brif(rows, body, &[], done, &[]);

        self.b.switch_to_block(body);
        self.row = self.b.use_var(row);
        if !routine.states.is_empty() {
            let group = self.element(groups, self.row, size_of::<u32>());
            let group = self.b.ins().uload32(trusted(), group, 0);
            self.states = self.element(states, group, 8 * State::words(&routine.states));
        }
        let slot = if routine.filters() {
            self.b.use_var(kept)
        } else {
            self.row
        };
        let (is_kept, nullable_outputs) = self.row_body(outputs, slot, next);
        if routine.filters() {
            let address = self.element(selection, slot, size_of::<u32>());
            self.b.ins().istore32(trusted(), self.row, address, 0);
            let step = match is_kept {
                Some(flag) => self.b.ins().uextend(I64, flag),
                None => self.int(1),
            };
            let more = self.b.ins().iadd(slot, step);
            self.b.def_var(kept, more);
        }
        self.b.ins().jump(next, &[]);

        self.b.switch_to_block(next);
        let one = self.int(1);
        let next_row = self.b.ins().iadd(self.row, one);
        self.b.def_var(row, next_row);
        let goes_on = self.b.ins().icmp(IntCC::UnsignedLessThan, next_row, rows);
        self.b.ins().brif(goes_on, body, &[], done, &[]);

        self.b.switch_to_block(done);
        let kept = if routine.filters() {
            self.b.use_var(kept)
        } else {
            rows
        };
        self.b.ins().return_(&[kept]);
        nullable_outputs
    }

    /// Does the actions, and writes the outputs to `slot`. If the row is dropped, the next one overwrites them.
    ///
    /// Cheap conditions in a row share one branch. The last ones need none: this gives their flag.
    fn row_body(
        &mut self,
        mut outputs: Vec<Output<'_>>,
        slot: ir::Value,
        next_row: Block,
    ) -> (Option<ir::Value>, Vec<bool>) {
        let (mut is_kept, mut nullable) = (None, vec![false; outputs.len()]);
        let mut write = |this: &mut Self, (column, place, addresses): Output<'_>| {
            let addresses =
                addresses.unwrap_or_else(|| this.addresses(offset_of!(CallFrame, outputs), place));
            nullable[place] = this.output(column, addresses, slot);
        };
        for action in &self.routine.actions {
            if let Action::Keep(condition) = action
                && is_cheap(condition)
            {
                let holds = self.flag(condition);
                is_kept = Some(is_kept.map_or(holds, |so_far| self.b.ins().band(so_far, holds)));
                continue;
            }
            if let Some(holds) = is_kept.take() {
                let goes_on = self.b.create_block();
                self.b.ins().brif(holds, goes_on, &[], next_row, &[]);
                self.b.switch_to_block(goes_on);
            }
            self.action(action, next_row);
            if let Action::Let(made, _) = action {
                outputs
                    .extract_if(.., |(column, ..)| *column == made)
                    .for_each(|output| write(self, output));
            }
        }
        outputs.into_iter().for_each(|output| write(self, output));
        (is_kept, nullable)
    }

    fn action(&mut self, action: &Action, next_row: Block) {
        match action {
            Action::Let(column, value) => {
                let value = self.expression(value);
                self.known.insert(column.id, value);
            }
            Action::Keep(condition) => self.require(condition, next_row),
            Action::Set(state, value) => self.set(state, value),
            Action::Add(sum, term) => self.add_exactly(sum, term),
            Action::When(condition, actions) => {
                let (after, known) = (self.b.create_block(), self.known.clone());
                self.require(condition, after);
                actions
                    .iter()
                    .for_each(|action| self.action(action, next_row));
                self.b.ins().jump(after, &[]);
                self.b.switch_to_block(after);
                self.known = known;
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
            && let Some(column) = tested[0]
                .as_column()
                .filter(|column| self.routine.state(column).is_none())
        {
            let value = self.column(column);
            let value = match column.ty.kind().borrows() {
                true => Operand {
                    present: true,
                    ..value
                },
                false => self.present(value.word, &column.ty),
            };
            self.known.insert(column.id, value);
        }
    }
}
