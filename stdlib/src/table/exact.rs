//! The hidden functions that take results from [exact sums](mrql_values::exact).

use crate::{Function, Kernel};
use mrql_values::Type::{self, Float, Int};
use mrql_values::Value;
use mrql_values::exact::{Exact, total};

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
    ]
}

fn deviation(arguments: &[Value<'_>]) -> Value<'static> {
    let (count, sum, squares) = (arguments[0], total(&arguments[1..4]), total(&arguments[4..]));
    let (spread, n) = (&Exact::of(count) * &squares + -(&sum * &sum), count.as_int() as f64);
    Value::float(spread.root_of_ratio(n * (n - 1.0)))
}
