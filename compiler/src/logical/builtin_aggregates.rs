//! The simple built-in aggregates, as the same machines that users write with `reducer`.

use super::{CompiledAggregate, Merge, SortKey};
use crate::expr::Arithmetic::{Add, Divide, Multiply, Subtract};
use crate::expr::{Action, Column, ColumnMaker, Comparison, Expr, Op, State};
use mrql_values::key::Direction;
use mrql_values::{Constant, Type};

/// The states of a machine in the making, each with its twin in the group that is merged in.
struct States<'a> {
    maker: &'a mut ColumnMaker,
    states: Vec<State>,
    other: Vec<Column>,
}

/// One state, and its twin.
struct Slot {
    own: Column,
    other: Expr,
}

impl Slot {
    fn get(&self) -> Expr {
        self.own.expr()
    }

    fn set(&self, value: Expr) -> Action {
        Action::Set(self.own.clone(), value)
    }

    /// Adds to a count, which cannot overflow.
    fn count(&self, amount: Expr) -> Action {
        self.set(Expr::apply(Op::WrappingAdd, [self.get(), amount], Type::Int))
    }

    fn add(&self, amount: Expr) -> Action {
        self.set(self.get().unchecked(Add, amount))
    }

    fn is(&self, comparison: Comparison, number: i64) -> Expr {
        self.get().test(Op::Compare(comparison), Expr::int(number))
    }
}

impl<'a> States<'a> {
    fn new(maker: &'a mut ColumnMaker) -> Self {
        Self { maker, states: Vec::new(), other: Vec::new() }
    }

    fn slot(&mut self, name: &str, ty: &Type, initial: Constant) -> Slot {
        let (own, other) = (self.maker.make(name, ty.clone()), self.maker.make(name, ty.clone()));
        self.states.push(State { column: own.clone(), never_null: initial != Constant::Null, initial });
        self.other.push(other.clone());
        Slot { own, other: other.expr() }
    }

    fn counter(&mut self, name: &str) -> Slot {
        self.slot(name, &Type::Int, Constant::Int(0))
    }

    fn total(&mut self, name: &str) -> Slot {
        self.slot(name, &Type::Float, Constant::Float(0.0))
    }

    fn temporary(&mut self, value: Expr, actions: &mut Vec<Action>) -> Expr {
        let column = self.maker.make("temporary", value.ty.clone());
        actions.push(Action::Let(column.clone(), value));
        column.expr()
    }

    fn machine(self, step: Vec<Action>, merge: Vec<Action>, result: Expr) -> CompiledAggregate {
        CompiledAggregate {
            states: self.states,
            step,
            merge: Some(Merge { other: self.other, actions: merge }),
            result,
        }
    }
}

fn if_present(value: &Expr, actions: Vec<Action>) -> Vec<Action> {
    vec![Action::When(value.clone().presence_test(), actions)]
}

/// `count()` or `count(value)`.
pub fn count(maker: &mut ColumnMaker, value: Option<&Column>) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let step = vec![count.count(Expr::int(1))];
    let step = if let Some(value) = value { if_present(&value.expr(), step) } else { step };
    states.machine(step, vec![count.count(count.other.clone())], count.get())
}

/// What is wanted of a total.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Total {
    Sum,
    Average,
}

/// `sum` or `avg`. Whole numbers add exactly, in two words; `text` names a sum that does not fit.
pub fn total(maker: &mut ColumnMaker, value: &Column, wanted: Total, text: &str) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let (mut step, mut merge) = (vec![count.count(Expr::int(1))], vec![count.count(count.other.clone())]);
    let (sum, as_float) = if value.ty == Type::Float {
        let total = states.total("total");
        step.push(total.add(value.expr()));
        merge.push(total.add(total.other.clone()));
        let checked = total.get().calculate(Add, Expr::float(0.0));
        (checked.clone(), checked)
    } else {
        let (low, high) = (states.counter("low"), states.counter("high"));
        let add = |amount: Expr| {
            [high.count(Expr::apply(Op::Carry, [low.get(), amount.clone()], Type::Int)), low.count(amount)]
        };
        step.extend(add(value.expr().retype(Type::Int)));
        merge.extend(add(low.other.clone()));
        merge.push(high.count(high.other.clone()));
        let overflow = Expr::apply(Op::Fail(format!("integer overflow in `{text}`")), [], value.ty.clone());
        let above = high.get().to_float().calculate(Multiply, Expr::float(2_f64.powi(64)));
        let sum = high.is(Comparison::Equal, 0).choose(low.get().retype(value.ty.clone()), overflow);
        (sum, above.calculate(Add, low.get().to_float()))
    };
    let result = match wanted {
        Total::Sum => count.is(Comparison::Greater, 0).choose(sum, Expr::null(value.ty.clone())),
        Total::Average => in_unit_of(value, as_float.calculate(Divide, count.get().to_float())),
    };
    states.machine(if_present(&value.expr(), step), merge, result)
}

fn in_unit_of(value: &Column, float: Expr) -> Expr {
    if value.ty == Type::Duration { float.to_duration() } else { float }
}

/// `stddev`, by Welford's update and Chan's merge, on distances from the first value so that a
/// large common part costs no digits.
pub fn deviation(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    let mut states = States::new(maker);
    let (count, mean, squares) = (states.counter("count"), states.total("mean"), states.total("squares"));
    let origin = states.total("origin");
    let (x, n) = (value.expr().to_float(), count.get().to_float());

    let mut step =
        vec![Action::When(count.is(Comparison::Equal, 0), vec![origin.set(x.clone())]), count.count(Expr::int(1))];
    let x = states.temporary(x.unchecked(Subtract, origin.get()), &mut step);
    let delta = states.temporary(x.clone().unchecked(Subtract, mean.get()), &mut step);
    step.push(mean.add(delta.clone().unchecked(Divide, n.clone())));
    step.push(squares.add(delta.unchecked(Multiply, x.unchecked(Subtract, mean.get()))));

    let mut merge = vec![Action::When(count.is(Comparison::Equal, 0), vec![origin.set(origin.other.clone())])];
    let before = states.temporary(n.clone(), &mut merge);
    merge.push(count.count(count.other.clone()));
    let their_mean = origin.other.clone().unchecked(Subtract, origin.get()).unchecked(Add, mean.other.clone());
    let delta = states.temporary(their_mean.unchecked(Subtract, mean.get()), &mut merge);
    let shift = delta.clone().unchecked(Multiply, count.other.clone().to_float().unchecked(Divide, n.clone()));
    merge.push(mean.add(shift.clone()));
    merge.push(
        squares.add(squares.other.clone().unchecked(Add, before.unchecked(Multiply, shift).unchecked(Multiply, delta))),
    );
    let has_rows = count.other.clone().test(Op::Compare(Comparison::Greater), Expr::int(0));

    let variance = squares.get().calculate(Divide, n.calculate(Subtract, Expr::float(1.0)));
    let root = in_unit_of(value, Expr::apply(Op::Call("sqrt".into()), [variance], Type::Float));
    let nothing = Expr::null(root.ty.clone());
    let result = count.is(Comparison::Greater, 1).choose(root, nothing);
    states.machine(if_present(&value.expr(), step), vec![Action::When(has_rows, merge)], result)
}

/// `min` or `max`: the value that sorts first in `direction`.
pub fn extreme(maker: &mut ColumnMaker, value: &Column, direction: Direction) -> CompiledAggregate {
    let mut states = States::new(maker);
    let best = states.slot("best", &value.ty, Constant::Null);
    let beats = Op::Compare(if direction == Direction::Ascending { Comparison::Less } else { Comparison::Greater });
    let offer = |value: Expr| {
        let wins = best.get().null_test().test(Op::Or, value.clone().test(beats.clone(), best.get()));
        if_present(&value, vec![Action::When(wins, vec![best.set(value.clone())])])
    };
    states.machine(offer(value.expr()), offer(best.other.clone()), best.get())
}

/// Which end of an order is wanted.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum End {
    First,
    Last,
}

/// The `value` at one end of `order`, among the rows where `required` is not null: `first`, `last`,
/// `arg_min` and `arg_max`. The state holds the row's place, so rows may come in any order.
pub fn pick(
    maker: &mut ColumnMaker,
    value: &Column,
    required: &Column,
    order: &[SortKey],
    end: End,
) -> CompiledAggregate {
    let mut states = States::new(maker);
    let (found, picked) = (states.counter("found"), states.slot("picked", &value.ty, Constant::Null));
    let place: Vec<Slot> = order.iter().map(|key| states.slot("place", &key.column.ty, Constant::Null)).collect();
    let mut offer = |value: Expr, offered: Vec<Expr>| {
        let mut actions = Vec::new();
        let mut side = Expr::int(0);
        for ((key, slot), offered) in order.iter().zip(&place).zip(&offered) {
            let by_key = Expr::apply(Op::Order(key.direction), [offered.clone(), slot.get()], Type::Int);
            let is_tied = side.clone().test(Op::Compare(Comparison::Equal), Expr::int(0));
            side = states.temporary(is_tied.choose(by_key, side), &mut actions);
        }
        let wins = side
            .test(Op::Compare(if end == End::First { Comparison::Less } else { Comparison::Greater }), Expr::int(0));
        let moves = place.iter().zip(offered).map(|(slot, offered)| slot.set(offered));
        let takes = [found.set(Expr::int(1)), picked.set(value)].into_iter().chain(moves).collect();
        actions.push(Action::When(found.is(Comparison::Equal, 0).test(Op::Or, wins), takes));
        actions
    };
    let step = offer(value.expr(), order.iter().map(|key| key.column.expr()).collect());
    let merge = offer(picked.other.clone(), place.iter().map(|slot| slot.other.clone()).collect());
    let has_row = found.other.clone().test(Op::Compare(Comparison::Equal), Expr::int(1));
    states.machine(if_present(&required.expr(), step), vec![Action::When(has_row, merge)], picked.get())
}
