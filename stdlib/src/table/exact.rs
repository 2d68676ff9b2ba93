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
        Function::new("exact_product(x, y)", [Float, Float], Type::list(Int))
            .strict(|[x, y], arena| Ok(if are_finite(&[x, y]) { (&Exact::of(x) * &Exact::of(y)).to_value(arena) } else { Value::NULL }))
            .about("The product of two floats or ints, with all its digits; null if one is infinite."),
        Function::checked("exact_variance(count, parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|arguments, _| Ok(if_finite(arguments, variance)))))
            .about("The variance of a sample, from the arguments of `exact_deviation`."),
        Function::checked("exact_correlation(count, parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|arguments, _| Ok(if_finite(arguments, correlation)))))
            .about("The correlation of a sample: from its size, the parts of the sums of x and y, and of xx, yy and xy."),
        Function::checked("exact_slope(count, parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|arguments, _| Ok(if_finite(arguments, slope)))))
            .about("The slope of least squares: from the count, the parts of the sums of y and x, and of xx and xy, and the units in one y and in one x."),
        Function::checked("exact_deviation(count, parts, ...)", |call| call.returning(Float))
            .kernel_from(|_, _| Ok(Kernel::new(|arguments, _| Ok(if_finite(arguments, deviation)))))
            .about("The standard deviation of a sample: from its size, the three parts of its sum, and those of its squares."),
        Function::checked("exact_order(x, y)", |call| call.returning(Int))
            .strict(|[x, y], _| Ok(Value::int(if x.kind() == Kind::Int { order(x, y) } else { -order(y, x) })))
            .about("-1, 0 or 1, as `x` is less than, equal to or greater than `y`. One is an int and one a float."),
        Function::new("exact_int(x)", [Float], Int)
            .strict(|[x], _| Ok(Some(Value::int(x.as_float() as i64)).filter(|int| order(*int, x) == 0).unwrap_or(Value::NULL)))
            .about("The int that equals a float; null if there is none."),
    ]
}

fn are_finite(values: &[Value<'_>]) -> bool {
    values
        .iter()
        .all(|it| it.kind() != Kind::Float || it.as_float().is_finite())
}

/// A `statistic` of sums. With an infinity among their terms it is not a number, and so null.
fn if_finite(sums: &[Value<'_>], statistic: fn(&[Value<'_>]) -> Value<'static>) -> Value<'static> {
    if are_finite(sums) {
        statistic(sums)
    } else {
        Value::NULL
    }
}

/// Rounding keeps an order, and can only make a tie. A float that ties is a whole number of at most 2^63.
fn order(int: Value<'_>, float: Value<'_>) -> i64 {
    let (int, float) = (int.as_int(), float.as_float());
    (int as f64)
        .total_cmp(&float)
        .then_with(|| i128::from(int).cmp(&(float as i128))) as i64
}

/// `count` times the sum of the products of two variables' distances from their means.
fn spread(count: Value<'_>, [x, y, products]: [&[Value<'_>]; 3]) -> Exact {
    &Exact::of(count) * &total(products) + -(&total(x) * &total(y))
}

/// The variance, as a number and its divisor.
fn variance_ratio(arguments: &[Value<'_>]) -> (Exact, f64) {
    let (count, sum, squares) = (arguments[0], &arguments[1..4], &arguments[4..]);
    (
        spread(count, [sum, sum, squares]),
        count.as_int() as f64 * (count.as_int() as f64 - 1.0),
    )
}

fn deviation(arguments: &[Value<'_>]) -> Value<'static> {
    let (spread, divisor) = variance_ratio(arguments);
    Value::float(spread.root_of_ratio(divisor))
}

fn variance(arguments: &[Value<'_>]) -> Value<'static> {
    let (spread, divisor) = variance_ratio(arguments);
    let rounded = spread.round();
    Value::float(if rounded.is_finite() {
        rounded / divisor
    } else {
        spread.root_of_ratio(divisor).powi(2)
    })
}

/// Both sides of the ratio are rounded in one way, so that points on a line give just 1 or -1.
fn correlation(arguments: &[Value<'_>]) -> Value<'static> {
    let (count, x, y) = (arguments[0], &arguments[1..4], &arguments[4..7]);
    let [xx, yy, xy] = [7, 13, 19].map(|start| &arguments[start..start + 6]);
    let (common, both) = (
        spread(count, [x, y, xy]),
        &spread(count, [x, x, xx]) * &spread(count, [y, y, yy]),
    );
    let size = (&common * &common).root_of_ratio(1.0) / both.root_of_ratio(1.0);
    Value::float(size.clamp(0.0, 1.0).copysign(common.round()))
}

fn slope(arguments: &[Value<'_>]) -> Value<'static> {
    let (count, y, x) = (arguments[0], &arguments[1..4], &arguments[4..7]);
    let [xx, xy] = [7, 13].map(|start| &arguments[start..start + 6]);
    let [y_units, x_units] = [19, 20].map(|at| Exact::of(arguments[at]));
    let rise = &spread(count, [x, y, xy]) * &x_units;
    let run = &spread(count, [x, x, xx]) * &y_units;
    rise.ratio(&run).map_or(Value::NULL, Value::float)
}
