//! The hidden functions that take results from [exact sums](mrql_values::exact), and compare ints with floats exactly.

use crate::{Function, Kernel};
use mrql_values::Type::{self, Float, Int};
use mrql_values::exact::{Exact, total};
use mrql_values::{Kind, Value};

pub fn functions() -> Vec<Function> {
    vec![
        Function::checked("exact_total(parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|parts, _| Ok(Value::float(total(parts).round())))))
            .about("The float that is nearest to a sum."),
        Function::new("exact_square(x)", [Float], Type::list(Int))
            .strict(|[x], arena| Ok((&Exact::of(x) * &Exact::of(x)).to_value(arena)))
            .about("The square of a float, with all its digits."),
        Function::checked("exact_deviation(count, parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|arguments, _| Ok(deviation(arguments)))))
            .about("The standard deviation of a sample: from its size, the three parts of its sum, and those of its squares."),
        Function::checked("exact_order(x, y)", |call| call.returning(Int))
            .strict(|[x, y], _| Ok(Value::int(if x.kind() == Kind::Int { order(x, y) } else { -order(y, x) })))
            .about("-1, 0 or 1, as `x` is less than, equal to or greater than `y`. One is an int and one a float."),
        Function::new("exact_int(x)", [Float], Int)
            .strict(|[x], _| Ok(Some(Value::int(x.as_float() as i64)).filter(|int| order(*int, x) == 0).unwrap_or(Value::NULL)))
            .about("The int that equals a float; null if there is none."),
    ]
}

/// Rounding keeps an order, and can only make a tie. A float that ties is a whole number of at most 2^63.
fn order(int: Value<'_>, float: Value<'_>) -> i64 {
    let (int, float) = (int.as_int(), float.as_float());
    (int as f64).total_cmp(&float).then_with(|| i128::from(int).cmp(&(float as i128))) as i64
}

fn deviation(arguments: &[Value<'_>]) -> Value<'static> {
    let (count, sum, squares) = (arguments[0], total(&arguments[1..4]), total(&arguments[4..]));
    let (spread, n) = (&Exact::of(count) * &squares + -(&sum * &sum), count.as_int() as f64);
    Value::float(spread.root_of_ratio(n * (n - 1.0)))
}
