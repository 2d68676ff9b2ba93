//! The types and documentation of aggregates. The engine runs them.

use super::approximate;
use crate::signature::{Call, Resolution};
use crate::{Aggregate, Form, Function, Mismatch};
use mrql_values::Type::{self, Bool, Duration, Float, Int, Time};

pub fn functions() -> Vec<Function> {
    vec![
        aggregate("count([x])", Aggregate::Count, |call| call.returning(Int))
            .about("How many rows there are, or in how many `x` is not null.")
            .example("explode x = [1, null, 4] aggregate y = count()", "[3]")
            .example("explode x = [1, null, 4] aggregate y = count(x)", "[2]"),
        Function::new("count_if(condition)", [Bool], Int)
            .implemented_as(Form::Prelude)
            .about("In how many rows the condition is true.")
            .example("explode x = [1, 2, 4] aggregate y = count_if(x > 1)", "[2]"),
        aggregate("sum(x)", Aggregate::Sum, check_sum)
            .about("The total of numbers or durations. Ints and decimals add exactly, and fail only if the total does not fit.")
            .example("explode x = [1, 2, 4] aggregate y = sum(x)", "[7]"),
        aggregate("min(x)", Aggregate::Min, |call| call.returning(call.ordered(0)?))
            .about("The least value.")
            .example("explode x = [2, 1, 4] aggregate y = min(x)", "[1]"),
        aggregate("max(x)", Aggregate::Max, |call| call.returning(call.ordered(0)?))
            .about("The greatest value.")
            .example(r#"explode x = ["a", "c", "b"] aggregate y = max(x)"#, r#"["c"]"#),
        aggregate("avg(x)", Aggregate::Avg, check_avg)
            .about("The mean: a float for numbers, a duration for durations.")
            .example("explode x = [1, 2, 6] aggregate y = avg(x)", "[3.0]"),
        aggregate("stddev(x)", Aggregate::Stddev, check_deviation)
            .about("The standard deviation of a sample; null for fewer than two values.")
            .example("explode x = [1, 3, 5] aggregate y = stddev(x)", "[2.0]"),
        aggregate("variance(x)", Aggregate::Variance, |call| call.following(&[summed(call, 0)], Float))
            .about("The variance of a sample; null for fewer than two values.")
            .example("explode x = [1, 3, 5] aggregate y = variance(x)", "[4.0]"),
        aggregate("corr(x, y)", Aggregate::Corr, |call| call.taking(&[summed(call, 0), summed(call, 1)], Float))
            .about("Pearson's correlation, over the rows that have both values; null if either never varies.")
            .example("explode x = [1, 2, 4] aggregate y = corr(x, 10 - 2 * x)", "[-1.0]"),
        aggregate("slope(y, x)", Aggregate::Slope, |call| call.taking(&[summed(call, 0), summed(call, 1)], Float))
            .about("The slope of the line of least squares, over the rows that have both values; null if `x` never varies.")
            .example("explode x = [1, 2, 4] aggregate y = slope(10 - 2 * x, x)", "[-2.0]"),
        aggregate("mode(x)", Aggregate::Mode, |call| call.returning(call.ordered(0)?))
            .about("The most frequent value; the least on a tie.")
            .example("explode x = [4, 2, 4, 2, 1] aggregate y = mode(x)", "[2]"),
        aggregate("top(x, k)", Aggregate::Top, check_top)
            .about("The `k` most frequent values as a list, the most frequent first; the least first on a tie.")
            .example("explode x = [4, 2, 4, 1, 3] aggregate y = top(x, 2)", "[[4, 1]]"),
        aggregate("count_distinct(x, ...)", Aggregate::CountDistinct, check_distinct)
            .about("How many different values there are. With several arguments it counts combinations, in which null is a value.")
            .example("explode x = [1, 2, 1, null] aggregate y = count_distinct(x)", "[2]"),
        aggregate("approx_distinct(x, ...)", Aggregate::CountDistinct, check_distinct)
            .state_from(approximate::distinct)
            .about("`count_distinct` in at most 16 KiB a group (HyperLogLog): exact up to 1,024 values, then with a standard error of 0.81%.")
            .example("explode x = [1, 2, 1] aggregate y = approx_distinct(x)", "[2]"),
        aggregate("median(x)", Aggregate::Median, check_statistic)
            .about("The middle value, or the mean of the middle two.")
            .example("explode x = [1, 2, 4, 8] aggregate y = median(x)", "[3.0]"),
        aggregate("quantile(x, q)", Aggregate::Quantile, check_quantile)
            .about("The exact quantile `q`, a constant from 0 to 1, interpolated between the two nearest values. A list of such constants gives a list.")
            .example("explode x = [10, 20, 30] aggregate y = quantile(x, 0.75)", "[25.0]")
            .example("explode x = [10, 20, 30] aggregate y = quantile(x, [0.5, 1])", "[[20.0, 30.0]]"),
        aggregate("approx_quantile(x, q)", Aggregate::Quantile, check_quantile)
            .state_from(approximate::quantile)
            .about("`quantile` in little memory (DDSketch), within 1% of the values at that rank.")
            .example("explode x = [10, 20, 30] aggregate y = round(approx_quantile(x, 0.5))", "[20.0]"),
        aggregate("mad(x)", Aggregate::Mad, check_mad)
            .about("The median absolute deviation: the median of the values' distances from their median, with no scaling.")
            .example("explode x = [1, 2, 4, 8, 100] aggregate y = mad(x)", "[3.0]"),
        aggregate("arg_min(x, by)", Aggregate::ArgMin, check_arg)
            .about("`x` in the row where `by` is least; the first on a tie. Rows with a null `by` are skipped.")
            .example(r#"explode x = ["bb", "a", "c"] aggregate y = arg_min(x, length(x))"#, r#"["a"]"#),
        aggregate("arg_max(x, by)", Aggregate::ArgMax, check_arg)
            .about("`x` in the row where `by` is greatest; the first on a tie. Rows with a null `by` are skipped.")
            .example(r#"explode x = ["a", "bb", "cc"] aggregate y = arg_max(x, length(x))"#, r#"["bb"]"#),
        aggregate("sessions(t, gap[, visitor, ...])", Aggregate::Sessions, check_sessions)
            .about("How many sessions there are. A visitor's row starts one if it comes `gap` or more after that visitor's previous row in order of `t`. It needs no `order by`; null is a visitor value.")
            .example(r#"explode x = [0, 60, 1860] aggregate y = sessions(from_unix(x), 30m, "me")"#, "[2]"),
        aggregate("funnel(t, within, condition[, ...])", Aggregate::Funnel, check_funnel)
            .about("How many of the conditions, from the first on, different rows fit one after the other, with the last at most `within` after the first. The group must be ordered by `t`.")
            .example("explode x = [1, 2, 9] sort by x aggregate y = funnel(x, 5, x == 1, x == 2, x == 9)", "[2]"),
        aggregate("first(x)", Aggregate::First, |call| call.returning(call.ty(0).clone()))
            .about("The first value in the group's order.")
            .example("explode x = [null, 2, 4] aggregate y = first(x)", "[2]"),
        aggregate("last(x)", Aggregate::Last, |call| call.returning(call.ty(0).clone()))
            .about("The last value in the group's order.")
            .example("explode x = [1, 2, null] aggregate y = last(x)", "[2]"),
        aggregate("collect(x)", Aggregate::Collect, |call| call.returning(Type::list(call.ty(0).clone())))
            .about("The values as a list, in the group's order.")
            .example("explode x = [4, null, 1] aggregate y = collect(x)", "[[4, 1]]"),
        aggregate("collect_distinct(x)", Aggregate::CollectDistinct, |call| call.returning(Type::list(call.ordered(0)?)))
            .about("The different values as a list, in ascending order.")
            .example("explode x = [4, null, 1, 4] aggregate y = collect_distinct(x)", "[[1, 4]]"),
    ]
}

fn aggregate(
    signature: &'static str,
    aggregate: Aggregate,
    check: fn(&Call<'_>) -> Resolution,
) -> Function {
    Function::checked(signature, check).implemented_as(Form::Aggregate(aggregate))
}

pub fn check_sum(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Int, Float, Duration])?;
    call.following(std::slice::from_ref(&ty), ty.with_all_digits())
}

/// The type in which a statistic takes a number. A narrow decimal stays one, which spares each row a division.
fn sampled(call: &Call<'_>, position: usize) -> Type {
    match call.ty(position) {
        Type::Decimal(ty) if !ty.is_wide => Type::Decimal(*ty),
        _ => Float,
    }
}

/// Ints and decimals stay as they are, so that they add exactly.
fn check_avg(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Int, Float, Duration])?;
    call.following(
        std::slice::from_ref(&ty),
        if ty.is_duration() { ty.clone() } else { Float },
    )
}

fn check_statistic(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Float, Duration])?;
    let taken = if ty == Float {
        sampled(call, 0)
    } else {
        ty.clone()
    };
    call.following(&[taken, Float], ty)
}

/// The type in which a statistic of sums takes a number.
fn summed(call: &Call<'_>, position: usize) -> Type {
    if *call.ty(position) == Int {
        Int
    } else {
        sampled(call, position)
    }
}

fn check_deviation(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Float, Duration])?;
    let taken = if ty == Float {
        summed(call, 0)
    } else {
        ty.clone()
    };
    call.following(&[taken], ty)
}

fn check_quantile(call: &Call<'_>) -> Resolution {
    call.constant(1, "a number from 0 to 1, such as 0.99", |q| {
        (0.0..=1.0).contains(&q)
    })?;
    check_statistic(call)
}

fn check_mad(call: &Call<'_>) -> Resolution {
    let ty = call.one_of(0, &[Float, Duration])?;
    call.following(std::slice::from_ref(&ty), ty.clone())
}

fn check_top(call: &Call<'_>) -> Resolution {
    call.constant(1, "a number of values, 1 or more", |k| k >= 1.0)?;
    let ty = call.ordered(0)?;
    call.taking(&[ty.clone(), Int], Type::list(ty))
}

fn check_distinct(call: &Call<'_>) -> Resolution {
    (0..call.arguments.len()).try_for_each(|position| call.ordered(position).map(drop))?;
    call.returning(Int)
}

fn check_arg(call: &Call<'_>) -> Resolution {
    call.ordered(1)?;
    call.returning(call.ty(0).clone())
}

fn check_sessions(call: &Call<'_>) -> Resolution {
    (2..call.arguments.len()).try_for_each(|position| call.ordered(position).map(drop))?;
    call.taking(&moment_and_distance(call, 0)?, Int)
}

fn check_funnel(call: &Call<'_>) -> Resolution {
    let conditions = vec![Bool; call.arguments.len() - 2];
    call.taking(&[&moment_and_reach(call)?[..], &conditions].concat(), Int)
}

/// As [`moment_and_distance`], for the first two arguments and a distance that counts in. It may be zero, and dates
/// stay dates, so that a day is one however long the clocks make it.
pub fn moment_and_reach(call: &Call<'_>) -> Result<[Type; 2], Mismatch> {
    call.constant(1, "a distance of zero or more, such as 30m", |it| it >= 0.0)?;
    date_or_distance_types(call, 0)
}

/// As [`moment_and_distance`], but dates stay dates, and the distance may be any constant.
pub fn date_or_distance_types(call: &Call<'_>, position: usize) -> Result<[Type; 2], Mismatch> {
    match call.ty(position) {
        Type::Date => Ok([Type::Date, call.one_of(position + 1, &[Duration])?]),
        _ => distance_types(call, position),
    }
}

/// The types of the argument at `position`, which places a row, and of the constant distance after it.
///
/// Either they are a time and a duration, two durations, two floats, or two exact numbers.
pub fn moment_and_distance(call: &Call<'_>, position: usize) -> Result<[Type; 2], Mismatch> {
    call.constant(
        position + 1,
        "a distance above zero, such as 30m",
        |distance| distance > 0.0,
    )?;
    distance_types(call, position)
}

fn distance_types(call: &Call<'_>, position: usize) -> Result<[Type; 2], Mismatch> {
    let (moment, distance) = (call.ty(position), call.ty(position + 1));
    let is_one_word = moment.as_decimal().is_some_and(|ty| !ty.is_wide);
    let duration = || call.one_of(position + 1, &[Duration]);
    Ok(match moment {
        _ if is_one_word && distance.as_decimal().is_some() => [moment.clone(), distance.clone()],
        _ if distance.is_number() && (moment.is_number() || *moment == Type::Null) => {
            [Float, Float]
        }
        _ if moment.is_duration() => [moment.clone(), duration()?],
        _ => [call.one_of(position, &[Time])?, duration()?],
    })
}
