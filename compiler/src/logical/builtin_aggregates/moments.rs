//! `stddev`, `variance`, `corr` and `slope`, from exact sums of values and of their products.

use super::states::{States, Sum, call, if_present, in_type_of, units_in_one};
use crate::expr::Arithmetic::{Divide, Multiply};
use crate::expr::{Action, Column, ColumnMaker, Comparison, Expr, Op};
use crate::logical::CompiledAggregate;
use mrql_values::Type;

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
            .reduce(Expr::and)
            .expect("there is a factor");
        let is_plain = self.temporary(is_plain, step);
        step.extend([
            Action::When(is_plain.clone(), plain),
            Action::When(Expr::apply(Op::Not, [is_plain], Type::Bool), extreme),
        ]);
    }
}

/// The sums of some values and of the products of pairs of them, in the making.
#[derive(Default)]
struct Moments {
    step: Vec<Action>,
    merge: Vec<Action>,
    /// Three terms that add up to each sum of values, and then six for each sum of products.
    terms: Vec<Expr>,
}

impl Moments {
    fn of_floats(states: &mut States<'_>, values: &[Column], pairs: &[[usize; 2]]) -> Self {
        let sums: Vec<Sum> = values.iter().map(|_| states.sum()).collect();
        let products = Vec::from_iter(pairs.iter().map(|_| Products([states.sum(), states.sum()])));
        let mut step = Vec::new();
        let factors = Vec::from_iter(
            values
                .iter()
                .map(|value| states.temporary(value.expr().units_to_float(), &mut step)),
        );
        step.extend(sums.iter().zip(&factors).map(|(sum, x)| sum.add(x.clone())));
        states.add_products(&factors, pairs, &products, &mut step);
        let all = || sums.iter().chain(products.iter().flat_map(|it| &it.0));
        Self {
            step,
            merge: all().flat_map(Sum::merge).collect(),
            terms: all().flat_map(Sum::parts).collect(),
        }
    }

    /// For values that are whole numbers of units, which takes far fewer operations.
    fn of_words(states: &mut States<'_>, values: &[Column], pairs: &[[usize; 2]]) -> Self {
        let mut moments = Self::default();
        let units = |at: usize| values[at].expr().retype(Type::Int);
        for at in 0..values.len() {
            moments.add_words(states, units(at), 0);
        }
        for pair in pairs {
            for (op, shift) in [(Op::WrappingMultiply, 0), (Op::ProductCarry, 64)] {
                let word = states.temporary(
                    Expr::apply(op, pair.map(units), Type::Int),
                    &mut moments.step,
                );
                moments.add_words(states, word, shift);
            }
        }
        moments
    }

    /// Adds the three terms of the sum of `word × 2^shift`.
    fn add_words(&mut self, states: &mut States<'_>, word: Expr, shift: i32) {
        let sum = states.word_sum();
        self.step.extend(sum.add(word));
        self.merge.extend(sum.merge());
        let shifted = |word: Expr, shift| {
            call(
                "exact_product",
                [word, Expr::float(2_f64.powi(shift))],
                Type::list(Type::Int),
            )
        };
        let low = if shift == 0 {
            sum.low.get()
        } else {
            shifted(sum.low.get(), shift)
        };
        self.terms.extend([
            low,
            shifted(sum.high.get(), shift + 64),
            Expr::null(Type::Float),
        ]);
    }
}

/// A `statistic` of the count of rows that have all `values`, the exact sums of those, and the exact sums of
/// the products of `pairs` of them. So a large common part costs no digits. It is null for fewer than two rows.
/// Decimals count as their units.
fn of_moments(
    maker: &mut ColumnMaker,
    values: &[Column],
    pairs: &[[usize; 2]],
    statistic: impl FnOnce(Vec<Expr>) -> Expr,
) -> CompiledAggregate {
    let mut states = States::new(maker);
    let count = states.counter("count");
    let moments = match values.iter().any(|value| value.ty == Type::Float) {
        true => Moments::of_floats(&mut states, values, pairs),
        false => Moments::of_words(&mut states, values, pairs),
    };
    let step = [vec![count.count(Expr::int(1))], moments.step].concat();
    let merge = [vec![count.count(count.other.clone())], moments.merge].concat();
    let arguments = [vec![count.get()], moments.terms].concat();
    let result = in_type_of(&values[0], statistic(arguments));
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

/// The hidden `function` of some moments, divided by `units_in_one`.
fn scaled(function: &str, units_in_one: f64) -> impl FnOnce(Vec<Expr>) -> Expr {
    move |moments| {
        let result = call(function, moments, Type::Float);
        if units_in_one == 1.0 {
            return result;
        }
        result.calculate(Divide, Expr::float(units_in_one))
    }
}

/// `stddev`.
pub fn deviation(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    of_moments(
        maker,
        std::slice::from_ref(value),
        &[[0, 0]],
        scaled("exact_deviation", units_in_one(value)),
    )
}

/// `variance`.
pub fn variance(maker: &mut ColumnMaker, value: &Column) -> CompiledAggregate {
    of_moments(
        maker,
        std::slice::from_ref(value),
        &[[0, 0]],
        scaled("exact_variance", units_in_one(value).powi(2)),
    )
}

/// `corr` of two `values`.
pub fn correlation(maker: &mut ColumnMaker, values: &[Column]) -> CompiledAggregate {
    of_moments(
        maker,
        values,
        &[[0, 0], [1, 1], [0, 1]],
        scaled("exact_correlation", 1.0),
    )
}

/// `slope` of the first of two `values` over the second.
pub fn slope(maker: &mut ColumnMaker, values: &[Column]) -> CompiledAggregate {
    of_moments(maker, values, &[[1, 1], [0, 1]], |mut arguments| {
        arguments.extend(values.iter().map(|it| Expr::float(units_in_one(it))));
        call("exact_slope", arguments, Type::Float)
    })
}
