//! `sum` and `avg`.

use super::states::{
    Slot, States, Sum, WordSum, call, if_present, in_type_of, in_words, units_in_one,
};
use crate::expr::Arithmetic::{Divide, Multiply};
use crate::expr::{Column, ColumnMaker, Comparison, Expr, Op};
use crate::logical::CompiledAggregate;
use mrql_values::Type;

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
            let sum = states.word_sum();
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
