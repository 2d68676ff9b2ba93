//! The states that built-in aggregates are made of.

use crate::expr::Arithmetic::{Add, Multiply};
use crate::expr::{Action, Column, ColumnMaker, Comparison, Expr, Op, State, SumStates};
use crate::logical::{CompiledAggregate, Merge};
use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::{Constant, Type};

/// The states of an aggregate in the making, each with its twin in the group that is merged in.
pub(super) struct States<'a> {
    maker: &'a mut ColumnMaker,
    pub states: Vec<State>,
    other: Vec<Column>,
}

/// One state, and its twin.
pub(super) struct Slot {
    own: Column,
    pub other: Expr,
}

impl Slot {
    pub fn get(&self) -> Expr {
        self.own.expr()
    }

    pub fn set(&self, value: Expr) -> Action {
        Action::Set(self.own.clone(), value)
    }

    /// Adds to a count, which cannot overflow.
    pub fn count(&self, amount: Expr) -> Action {
        self.set(Expr::apply(
            Op::WrappingAdd,
            [self.get(), amount],
            Type::Int,
        ))
    }

    pub fn is(&self, comparison: Comparison, number: i64) -> Expr {
        self.get().test(Op::Compare(comparison), Expr::int(number))
    }
}

/// The states of an exact sum of floats: its high part, its low part and the rest.
pub(super) struct Sum([Slot; 3]);

impl Sum {
    pub fn add(&self, term: Expr) -> Action {
        let [high, low, rest] = self.0.each_ref().map(|slot| slot.own.clone());
        Action::Add(SumStates { high, low, rest }, term)
    }

    pub fn merge(&self) -> [Action; 3] {
        self.0.each_ref().map(|slot| self.add(slot.other.clone()))
    }

    pub fn parts(&self) -> [Expr; 3] {
        self.0.each_ref().map(Slot::get)
    }

    /// The nearest float. One addition rounds just once, and so gives that too.
    pub fn rounded(&self) -> Expr {
        let [high, low, rest] = self.parts();
        rest.null_test().choose(
            high.calculate(Add, low),
            call("exact_total", self.parts(), Type::Float),
        )
    }
}

pub(super) fn call(name: &str, arguments: impl Into<Vec<Expr>>, ty: Type) -> Expr {
    Expr::apply(Op::Call(name.into()), arguments, ty)
}

impl<'a> States<'a> {
    pub fn new(maker: &'a mut ColumnMaker) -> Self {
        Self {
            maker,
            states: Vec::new(),
            other: Vec::new(),
        }
    }

    pub fn slot(&mut self, name: &str, ty: &Type, initial: Constant) -> Slot {
        let (own, other) = (
            self.maker.make(name, ty.clone()),
            self.maker.make(name, ty.clone()),
        );
        self.states.push(State {
            column: own.clone(),
            never_null: initial != Constant::Null,
            initial,
        });
        self.other.push(other.clone());
        Slot {
            own,
            other: other.expr(),
        }
    }

    pub fn counter(&mut self, name: &str) -> Slot {
        self.slot(name, &Type::Int, Constant::Int(0))
    }

    pub fn sum(&mut self) -> Sum {
        let [high, low] =
            ["high", "low"].map(|name| self.slot(name, &Type::Float, Constant::Float(0.0)));
        Sum([
            high,
            low,
            self.slot("rest", &Type::list(Type::Int), Constant::Null),
        ])
    }

    pub fn word_sum(&mut self) -> WordSum {
        WordSum {
            low: self.counter("low"),
            high: self.counter("high"),
        }
    }

    pub fn temporary(&mut self, value: Expr, actions: &mut Vec<Action>) -> Expr {
        let column = self.maker.make("temporary", value.ty.clone());
        actions.push(Action::Let(column.clone(), value));
        column.expr()
    }

    pub fn finish(self, step: Vec<Action>, merge: Vec<Action>, result: Expr) -> CompiledAggregate {
        CompiledAggregate {
            states: self.states,
            step,
            merge: Some(Merge {
                other: self.other,
                actions: merge,
            }),
            result,
        }
    }
}

pub(super) fn if_present(value: &Expr, actions: Vec<Action>) -> Vec<Action> {
    vec![Action::When(value.clone().presence_test(), actions)]
}

/// The states of an exact sum of words, which is `high × 2^64 + low`.
pub(super) struct WordSum {
    pub low: Slot,
    pub high: Slot,
}

impl WordSum {
    pub fn add(&self, amount: Expr) -> [Action; 2] {
        let carry = Expr::apply(Op::Carry, [self.low.get(), amount.clone()], Type::Int);
        [self.high.count(carry), self.low.count(amount)]
    }

    pub fn merge(&self) -> Vec<Action> {
        let high = self.high.count(self.high.other.clone());
        self.add(self.low.other.clone())
            .into_iter()
            .chain([high])
            .collect()
    }

    pub fn to_float(&self) -> Expr {
        in_words(self.high.get().to_float(), self.low.get().to_float())
    }
}

/// The float `high × 2^64 + low`.
pub(super) fn in_words(high: Expr, low: Expr) -> Expr {
    high.calculate(Multiply, Expr::float(2_f64.powi(64)))
        .calculate(Add, low)
}

/// How many units of a decimal make 1. For anything else it is 1.
pub(super) fn units_in_one(value: &Column) -> f64 {
    POWERS_OF_TEN[usize::from(value.ty.kind().places().unwrap_or(0))] as f64
}

pub(super) fn in_type_of(value: &Column, float: Expr) -> Expr {
    if value.ty.is_duration() {
        float.to_duration(value.ty.clone())
    } else {
        float
    }
}
