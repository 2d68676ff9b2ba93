//! Checks the types of a routine before it becomes machine code, which trusts them.
//!
//! The checker makes only routines that pass. But expressions are plain data, which anyone can build or deserialise.

use super::{Action, Arithmetic, Column, Expr, ExprKind, Op, Routine, State, SumStates};
use mrql_values::{Arena, Constant, Kind};
use std::collections::HashMap;

/// The kind of each column that has a value so far, by its id.
type Scope = HashMap<u32, Kind>;

impl Routine {
    /// Says what is wrong, if some operator could be given a value of a kind that it does not expect.
    pub fn verify(&self) -> Result<(), String> {
        let mut scope = Scope::new();
        for column in self
            .inputs
            .iter()
            .chain(self.states.iter().map(|state| &state.column))
        {
            define(column, &mut scope)?;
        }
        for State {
            column, initial, ..
        } in &self.states
        {
            require(fits(constant_kind(initial), column.ty.kind()), || {
                format!("`{column}` starts with another type")
            })?;
        }
        self.verify_actions(&self.actions, &mut scope)?;
        self.outputs
            .iter()
            .try_for_each(|output| verify(&output.expr(), &scope))
    }

    fn verify_actions(&self, actions: &[Action], scope: &mut Scope) -> Result<(), String> {
        for action in actions {
            let (value, kind) = (action.expression(), action.expression().ty.kind());
            verify(value, scope)?;
            let is_sound = match action {
                Action::Let(column, _) => {
                    define(column, scope).is_ok() && fits(kind, column.ty.kind())
                }
                Action::Keep(_) => fits(kind, Kind::Bool),
                Action::Set(column, _) => self
                    .state(column)
                    .is_some_and(|(_, it)| fits(kind, it.column.ty.kind())),
                Action::Add(sum, _) => self.holds(sum) && matches!(kind, Kind::Float | Kind::List),
                Action::When(_, actions) => {
                    self.verify_actions(actions, &mut scope.clone())?;
                    fits(kind, Kind::Bool)
                }
            };
            require(is_sound, || {
                format!("`{value}` does not suit what is done with it")
            })?;
        }
        Ok(())
    }

    /// Whether the states of `sum` lie as the fields of an [`ExactSum`](mrql_values::exact::ExactSum) do.
    fn holds(&self, SumStates { high, low, rest }: &SumStates) -> bool {
        let [Some((at, high)), Some((low_at, low)), Some((rest_at, rest))] =
            [high, low, rest].map(|it| self.state(it))
        else {
            return false;
        };
        [high.bare_kind(), low.bare_kind()] == [Some(Kind::Float); 2]
            && rest.column.ty.kind() == Kind::List
            && [low_at, rest_at] == [at + 1, at + 2]
    }
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

/// A column may be given a value twice, as long as its kind stays.
fn define(column: &Column, scope: &mut Scope) -> Result<(), String> {
    let kind = column.ty.kind();
    require(*scope.entry(column.id).or_insert(kind) == kind, || {
        format!("`{column}` has two types")
    })
}

fn constant_kind(constant: &Constant) -> Kind {
    constant.value(&Arena::new()).kind()
}

/// Whether a value of kind `given` may stand where `wanted` is expected.
fn fits(given: Kind, wanted: Kind) -> bool {
    given == wanted || given == Kind::Null
}

fn verify(expr: &Expr, scope: &Scope) -> Result<(), String> {
    expr.nodes().try_for_each(|node| {
        let kind = node.ty.kind();
        let is_sound = match &node.kind {
            ExprKind::Constant(constant) => fits(constant_kind(constant), kind),
            ExprKind::Column(column) => {
                scope.get(&column.id) == Some(&column.ty.kind()) && fits(column.ty.kind(), kind)
            }
            ExprKind::Apply(op, operands) => takes(
                op,
                &Vec::from_iter(operands.iter().map(|it| it.ty.kind())),
                kind,
            ),
        };
        require(is_sound, || format!("the types in `{node}` do not agree"))
    })
}

/// Whether `op` makes a value of `result` from `operands`.
fn takes(op: &Op, operands: &[Kind], result: Kind) -> bool {
    let all = |wanted: Kind| operands.iter().all(|kind| fits(*kind, wanted));
    let are_alike = all(operands
        .iter()
        .copied()
        .find(|kind| *kind != Kind::Null)
        .unwrap_or(Kind::Null));
    let are_whole = operands
        .iter()
        .chain([&result])
        .all(|kind| !kind.borrows() && *kind != Kind::Float);
    match (op, operands) {
        // The kind of a call's result is checked when it is made.
        (Op::Null | Op::Overflow(_) | Op::Call(_), _) => true,
        (Op::IsNull, [_]) => result == Kind::Bool,
        (Op::Not, [_]) | (Op::And | Op::Or, [_, _]) => all(Kind::Bool) && result == Kind::Bool,
        (Op::Coalesce, [_, _]) => all(result),
        (Op::If, [condition, then, otherwise]) => {
            fits(*condition, Kind::Bool) && fits(*then, result) && fits(*otherwise, result)
        }
        (Op::In, [_, ..]) | (Op::Compare(_), [_, _]) => are_alike && result == Kind::Bool,
        (Op::Order(_), [_, _]) => are_alike && result == Kind::Int,
        (Op::Negate, [_]) | (Op::Arithmetic(_) | Op::Unchecked(_), [_, _])
            if result == Kind::Float =>
        {
            all(Kind::Float)
        }
        (Op::ProductError, [_, _]) => all(Kind::Float) && result == Kind::Float,
        (Op::Arithmetic(Arithmetic::Divide), [_, _]) => false,
        (Op::Rescale, [kind]) => {
            are_whole && (0..=18).contains(&(i16::from(result.scale()) - i16::from(kind.scale())))
        }
        (Op::Negate, [_])
        | (
            Op::Arithmetic(_)
            | Op::WrappingAdd
            | Op::Carry
            | Op::WrappingMultiply
            | Op::ProductCarry
            | Op::Pack(_)
            | Op::Hash,
            [_, _],
        ) => are_whole,
        (Op::ToFloat, [whole]) => !whole.borrows() && whole.scale() <= 18 && result == Kind::Float,
        (Op::Retype, [kind]) => fits(*kind, result) || !(kind.borrows() || result.borrows()),
        (Op::Bits, [kind]) => !kind.borrows() && result == Kind::Int,
        _ => false,
    }
}
