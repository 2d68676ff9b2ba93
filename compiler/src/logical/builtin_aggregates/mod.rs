//! The simple built-in aggregates, in the same form as those that users write with `reducer`.

mod funnel;
mod moments;
mod states;
mod totals;

pub use funnel::funnel;
pub use moments::{correlation, deviation, slope, variance};
pub use totals::{average, sum};

use super::{CompiledAggregate, SortKey};
use crate::expr::{Action, Column, ColumnMaker, Comparison, Expr, Op, Routine};
use mrql_values::key::Direction;
use mrql_values::{Constant, Type};
use states::{Slot, States, if_present};

/// `count()` or `count(value)`.
pub fn count(maker: &mut ColumnMaker, value: Option<&Column>) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let amount = match value {
        Some(value) => value.expr().null_test().choose(Expr::int(0), Expr::int(1)),
        None => Expr::int(1),
    };
    let step = vec![count.count(amount)];
    states.finish(step, vec![count.count(count.other.clone())], count.get())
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

impl States<'_> {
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
