//! The simple built-in aggregates, in the same form as those that users write with `reducer`.

use super::{CompiledAggregate, Merge, SortKey};
use crate::expr::Arithmetic::{Add, Divide, Multiply};
use crate::expr::{Action, Column, ColumnMaker, Comparison, Expr, Op, Routine, State, SumStates};
use mrql_values::decimal::POWERS_OF_TEN;
use mrql_values::key::Direction;
use mrql_values::{Constant, Type};

/// The states of an aggregate in the making, each with its twin in the group that is merged in.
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
        self.set(Expr::apply(
            Op::WrappingAdd,
            [self.get(), amount],
            Type::Int,
        ))
    }

    fn is(&self, comparison: Comparison, number: i64) -> Expr {
        self.get().test(Op::Compare(comparison), Expr::int(number))
    }
}

/// The states of an exact sum of floats: its high part, its low part and the rest.
struct Sum([Slot; 3]);

impl Sum {
    fn add(&self, term: Expr) -> Action {
        let [high, low, rest] = self.0.each_ref().map(|slot| slot.own.clone());
        Action::Add(SumStates { high, low, rest }, term)
    }

    fn merge(&self) -> [Action; 3] {
        self.0.each_ref().map(|slot| self.add(slot.other.clone()))
    }

    fn parts(&self) -> [Expr; 3] {
        self.0.each_ref().map(Slot::get)
    }

    /// The nearest float. One addition rounds just once, and so gives that too.
    fn rounded(&self) -> Expr {
        let [high, low, rest] = self.parts();
        rest.null_test().choose(
            high.calculate(Add, low),
            call("exact_total", self.parts(), Type::Float),
        )
    }
}

fn call(name: &str, arguments: impl Into<Vec<Expr>>, ty: Type) -> Expr {
    Expr::apply(Op::Call(name.into()), arguments, ty)
}

impl<'a> States<'a> {
    fn new(maker: &'a mut ColumnMaker) -> Self {
        Self {
            maker,
            states: Vec::new(),
            other: Vec::new(),
        }
    }

    fn slot(&mut self, name: &str, ty: &Type, initial: Constant) -> Slot {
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

    fn counter(&mut self, name: &str) -> Slot {
        self.slot(name, &Type::Int, Constant::Int(0))
    }

    fn sum(&mut self) -> Sum {
        let [high, low] =
            ["high", "low"].map(|name| self.slot(name, &Type::Float, Constant::Float(0.0)));
        Sum([
            high,
            low,
            self.slot("rest", &Type::list(Type::Int), Constant::Null),
        ])
    }

    fn temporary(&mut self, value: Expr, actions: &mut Vec<Action>) -> Expr {
        let column = self.maker.make("temporary", value.ty.clone());
        actions.push(Action::Let(column.clone(), value));
        column.expr()
    }

    /// Moves `place` to `offered` and does `takes`, if no row has been `found` or that place is nearer to `end`.
    fn offer(
        &mut self,
        found: &Slot,
        order: &[SortKey],
        end: End,
        place: &[Slot],
        offered: Vec<Expr>,
        takes: Vec<Action>,
    ) -> Vec<Action> {
        let mut actions = Vec::new();
        let mut side = Expr::int(0);
        for ((key, slot), offered) in order.iter().zip(place).zip(&offered) {
            let by_key = Expr::apply(
                Op::Order(key.direction),
                [offered.clone(), slot.get()],
                Type::Int,
            );
            let is_tied = side
                .clone()
                .test(Op::Compare(Comparison::Equal), Expr::int(0));
            side = self.temporary(is_tied.choose(by_key, side), &mut actions);
        }
        let nearer = if end == End::First {
            Comparison::Less
        } else {
            Comparison::Greater
        };
        let wins = side.test(Op::Compare(nearer), Expr::int(0));
        let moves = place
            .iter()
            .zip(offered)
            .map(|(slot, offered)| slot.set(offered));
        let takes = [found.set(Expr::int(1))]
            .into_iter()
            .chain(takes)
            .chain(moves)
            .collect();
        actions.push(Action::When(
            found.is(Comparison::Equal, 0).test(Op::Or, wins),
            takes,
        ));
        actions
    }

    fn finish(self, step: Vec<Action>, merge: Vec<Action>, result: Expr) -> CompiledAggregate {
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

fn if_present(value: &Expr, actions: Vec<Action>) -> Vec<Action> {
    vec![Action::When(value.clone().presence_test(), actions)]
}

/// `count()` or `count(value)`.
pub fn count(maker: &mut ColumnMaker, value: Option<&Column>) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let step = vec![count.count(Expr::int(1))];
    let step = if let Some(value) = value {
        if_present(&value.expr(), step)
    } else {
        step
    };
    states.finish(step, vec![count.count(count.other.clone())], count.get())
}

/// The states of an exact sum of words, which is `high × 2^64 + low`.
struct WordSum {
    low: Slot,
    high: Slot,
}

impl WordSum {
    fn add(&self, amount: Expr) -> [Action; 2] {
        let carry = Expr::apply(Op::Carry, [self.low.get(), amount.clone()], Type::Int);
        [self.high.count(carry), self.low.count(amount)]
    }

    fn merge(&self) -> Vec<Action> {
        let high = self.high.count(self.high.other.clone());
        self.add(self.low.other.clone())
            .into_iter()
            .chain([high])
            .collect()
    }

    fn to_float(&self) -> Expr {
        in_words(self.high.get().to_float(), self.low.get().to_float())
    }
}

/// The float `high × 2^64 + low`.
fn in_words(high: Expr, low: Expr) -> Expr {
    high.calculate(Multiply, Expr::float(2_f64.powi(64)))
        .calculate(Add, low)
}

/// The states of an exact sum of any quantity.
enum Total {
    Floats(Box<Sum>),
    /// That of the units. For wide decimals, that of their low words and that of their high words.
    Words(Vec<WordSum>),
}

impl Total {
    /// About so many units, or else the sum of the floats.
    fn to_float(&self) -> Expr {
        match self {
            Self::Floats(sum) => sum.rounded(),
            Self::Words(words) => {
                let floats = words.iter().rev().map(WordSum::to_float);
                floats.reduce(in_words).expect("there is a word")
            }
        }
    }
}

/// The aggregate that `result` makes of the count and the exact sum of `value`.
fn of_total(
    maker: &mut ColumnMaker,
    value: &Column,
    result: impl FnOnce(&Slot, Total) -> Expr,
) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let mut step = vec![count.count(Expr::int(1))];
    let mut merge = vec![count.count(count.other.clone())];
    let total = if value.ty == Type::Float {
        let sum = states.sum();
        step.push(sum.add(value.expr()));
        merge.extend(sum.merge());
        Total::Floats(sum.into())
    } else {
        let amounts = match value.ty.kind().borrows() {
            true => ["low_word", "high_word"]
                .map(|name| states.temporary(call(name, [value.expr()], Type::Int), &mut step))
                .to_vec(),
            false => vec![value.expr().retype(Type::Int)],
        };
        let mut words = Vec::new();
        for amount in amounts {
            let (low, high) = (states.counter("low"), states.counter("high"));
            let sum = WordSum { low, high };
            step.extend(sum.add(amount));
            merge.extend(sum.merge());
            words.push(sum);
        }
        Total::Words(words)
    };
    states.finish(
        if_present(&value.expr(), step),
        merge,
        result(&count, total),
    )
}

/// `sum`, whose result has the type `ty`. `text` names one that does not fit.
pub fn sum(maker: &mut ColumnMaker, value: &Column, ty: &Type, text: &str) -> CompiledAggregate {
    let ty = if *ty == Type::Null { &value.ty } else { ty };
    of_total(maker, value, |count, total| {
        let sum = match total {
            Total::Floats(sum) => sum.rounded(),
            Total::Words(words) if ty.kind().borrows() => {
                let parts = words.iter().flat_map(|sum| [sum.low.get(), sum.high.get()]);
                call("decimal_total", Vec::from_iter(parts), ty.clone())
            }
            Total::Words(words) => {
                let overflow = Expr::apply(Op::Overflow(text.to_owned()), [], ty.clone());
                let WordSum { low, high } = &words[0];
                high.is(Comparison::Equal, 0)
                    .choose(low.get().retype(ty.clone()), overflow)
            }
        };
        count
            .is(Comparison::Greater, 0)
            .choose(sum, Expr::null(ty.clone()))
    })
}

/// `avg`.
pub fn average(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    of_total(maker, value, |count, total| {
        // One division rounds just once.
        let divisor = match units_in_one(value) {
            1.0 => count.get().to_float(),
            units => count
                .get()
                .to_float()
                .calculate(Multiply, Expr::float(units)),
        };
        in_type_of(value, total.to_float().calculate(Divide, divisor))
    })
}

/// How many units of a decimal make 1. For anything else it is 1.
fn units_in_one(value: &Column) -> f64 {
    POWERS_OF_TEN[usize::from(value.ty.kind().places().unwrap_or(0))] as f64
}

fn in_type_of(value: &Column, float: Expr) -> Expr {
    if value.ty.is_duration() {
        float.to_duration(value.ty.clone())
    } else {
        float
    }
}

/// The exact product of two floats is the sum of two floats if their rounded squares lie between these.
const PLAIN_SQUARES: [f64; 2] = [1e-270, 1e300];

/// The states of an exact sum of products: that of the rounded products, and that of their errors.
struct Products([Sum; 2]);

fn times(left: &Expr, right: &Expr) -> Expr {
    left.clone().unchecked(Multiply, right.clone())
}

impl States<'_> {
    /// Adds the products of these `pairs` of `factors` to `sums`.
    fn add_products(
        &mut self,
        factors: &[Expr],
        pairs: &[[usize; 2]],
        sums: &[Products],
        step: &mut Vec<Action>,
    ) {
        let compare = |left: &Expr, comparison, right| {
            left.clone()
                .test(Op::Compare(comparison), Expr::float(right))
        };
        let (mut plain, mut extreme, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        for x in factors {
            let square = self.temporary(times(x, x), step);
            let is_large_enough = compare(&square, Comparison::Greater, PLAIN_SQUARES[0])
                .test(Op::Or, compare(x, Comparison::Equal, 0.0));
            tests.push(is_large_enough.test(
                Op::And,
                compare(&square, Comparison::Less, PLAIN_SQUARES[1]),
            ));
        }
        for (&[left, right], Products([rounded, errors])) in pairs.iter().zip(sums) {
            let operands = [factors[left].clone(), factors[right].clone()];
            let error = Expr::apply(Op::ProductError, operands.clone(), Type::Float);
            plain.extend([
                rounded.add(times(&factors[left], &factors[right])),
                errors.add(error),
            ]);
            extreme.push(rounded.add(call("exact_product", operands, Type::list(Type::Int))));
        }
        let is_plain = tests
            .into_iter()
            .reduce(|all, test| all.test(Op::And, test))
            .expect("there is a factor");
        let is_plain = self.temporary(is_plain, step);
        step.extend([
            Action::When(is_plain.clone(), plain),
            Action::When(Expr::apply(Op::Not, [is_plain], Type::Bool), extreme),
        ]);
    }
}

/// The hidden `function` of the count of rows that have all `values`, the exact sums of those, and the exact sums of
/// the products of `pairs` of them. So a large common part costs no digits. It is null for fewer than two rows.
/// Decimals count as their units, so the result is divided by `units_in_one`.
fn of_moments(
    maker: &mut ColumnMaker,
    values: &[Column],
    pairs: &[[usize; 2]],
    function: &str,
    units_in_one: f64,
) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let sums: Vec<Sum> = values.iter().map(|_| states.sum()).collect();
    let products: Vec<Products> = pairs
        .iter()
        .map(|_| Products([states.sum(), states.sum()]))
        .collect();
    let mut step = vec![count.count(Expr::int(1))];
    let factors: Vec<Expr> = values
        .iter()
        .map(|value| states.temporary(value.expr().units_to_float(), &mut step))
        .collect();
    step.extend(sums.iter().zip(&factors).map(|(sum, x)| sum.add(x.clone())));
    states.add_products(&factors, pairs, &products, &mut step);

    let all = || sums.iter().chain(products.iter().flat_map(|it| &it.0));
    let merge = [count.count(count.other.clone())]
        .into_iter()
        .chain(all().flat_map(Sum::merge))
        .collect();
    let arguments: Vec<Expr> = [count.get()]
        .into_iter()
        .chain(all().flat_map(Sum::parts))
        .collect();
    let mut result = call(function, arguments, Type::Float);
    if units_in_one != 1.0 {
        result = result.calculate(Divide, Expr::float(units_in_one));
    }
    let result = in_type_of(&values[0], result);
    let nothing = Expr::null(result.ty.clone());
    let step = values
        .iter()
        .fold(step, |step, value| if_present(&value.expr(), step));
    states.finish(
        step,
        merge,
        count.is(Comparison::Greater, 1).choose(result, nothing),
    )
}

/// `stddev`.
pub fn deviation(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    of_moments(
        maker,
        std::slice::from_ref(value),
        &[[0, 0]],
        "exact_deviation",
        units_in_one(value),
    )
}

/// `variance`.
pub fn variance(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    of_moments(
        maker,
        std::slice::from_ref(value),
        &[[0, 0]],
        "exact_variance",
        units_in_one(value).powi(2),
    )
}

/// `corr` of two `values`.
pub fn correlation(maker: &mut ColumnMaker, values: &[Column]) -> CompiledAggregate {
    of_moments(
        maker,
        values,
        &[[0, 0], [1, 1], [0, 1]],
        "exact_correlation",
        1.0,
    )
}

/// The `value` of the last row that `offers` one, which may be null. A row with no `time` forgets it. Its `merge`
/// takes the other group's rows for the later ones, as only the pieces of a running window are.
pub fn latest(
    maker: &mut ColumnMaker,
    value: &Column,
    offers: &Column,
    time: &Column,
) -> CompiledAggregate {
    let mut states = States::new(maker);
    let (found, latest) = (
        states.counter("found"),
        states.slot("latest", &value.ty, Constant::Null),
    );
    let take = |value: Expr| vec![found.set(Expr::int(1)), latest.set(value)];
    let step = vec![
        Action::When(offers.expr(), take(value.expr())),
        Action::When(time.expr().null_test(), take(Expr::null(value.ty.clone()))),
    ];
    let has_row = found
        .other
        .clone()
        .test(Op::Compare(Comparison::Equal), Expr::int(1));
    states.finish(
        step,
        vec![Action::When(has_row, take(latest.other.clone()))],
        latest.get(),
    )
}

/// `min` or `max`: the value that sorts first in `direction`.
pub fn extreme(maker: &mut ColumnMaker, value: &Column, direction: Direction) -> CompiledAggregate {
    let mut states = States::new(maker);
    let best = states.slot("best", &value.ty, Constant::Null);
    let beats = Op::Compare(if direction == Direction::Ascending {
        Comparison::Less
    } else {
        Comparison::Greater
    });
    let offer = |value: Expr| {
        let wins = best
            .get()
            .null_test()
            .test(Op::Or, value.clone().test(beats.clone(), best.get()));
        if_present(
            &value,
            vec![Action::When(wins, vec![best.set(value.clone())])],
        )
    };
    states.finish(offer(value.expr()), offer(best.other.clone()), best.get())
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
    let (found, picked) = (
        states.counter("found"),
        states.slot("picked", &value.ty, Constant::Null),
    );
    let place: Vec<Slot> = order
        .iter()
        .map(|key| states.slot("place", &key.column.ty, Constant::Null))
        .collect();
    let mut offer = |value: Expr, offered: Vec<Expr>| {
        states.offer(&found, order, end, &place, offered, vec![picked.set(value)])
    };
    let step = offer(
        value.expr(),
        order.iter().map(|key| key.column.expr()).collect(),
    );
    let merge = offer(
        picked.other.clone(),
        place.iter().map(|slot| slot.other.clone()).collect(),
    );
    let has_row = found
        .other
        .clone()
        .test(Op::Compare(Comparison::Equal), Expr::int(1));
    states.finish(
        if_present(&required.expr(), step),
        vec![Action::When(has_row, merge)],
        picked.get(),
    )
}

/// The step that keeps the first row in `order`. Its inputs are the columns of `order` and then `values`, and so are
/// its states, after one that says whether there is a row.
pub fn first_row(order: &[SortKey], values: &[Column]) -> Routine {
    let mut maker = ColumnMaker::default();
    let columns = order.iter().map(|key| &key.column).chain(values);
    let inputs: Vec<Column> = columns
        .map(|column| maker.make(&column.name, column.ty.clone()))
        .collect();
    let mut states = States::new(&mut maker);
    let found = states.counter("found");
    let slots: Vec<Slot> = inputs
        .iter()
        .map(|input| states.slot(&input.name, &input.ty, Constant::Null))
        .collect();
    let offered = inputs[..order.len()].iter().map(Column::expr).collect();
    let takes = slots
        .iter()
        .zip(&inputs)
        .skip(order.len())
        .map(|(slot, input)| slot.set(input.expr()))
        .collect();
    let actions = states.offer(
        &found,
        order,
        End::First,
        &slots[..order.len()],
        offered,
        takes,
    );
    Routine {
        inputs,
        states: states.states,
        actions,
        outputs: Vec::new(),
    }
}
