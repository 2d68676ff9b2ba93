//! The types and documentation of window functions. The engine runs them.

use super::aggregate::{check_sum, date_or_distance_types, moment_and_distance};
use crate::signature::{Call, Resolution};
use crate::{Form, Function, Window};
use mrql_values::Type::{Float, Int};

pub fn functions() -> Vec<Function> {
    vec![
        window("row_number()", Window::RowNumber, |call| call.returning(Int))
            .about("The row's place in its group, from 1.")
            .example("explode x = [5, 5, 7] window y = row_number()", "[1, 2, 3]"),
        window("rank()", Window::Rank, |call| call.returning(Int))
            .about("The place of the first row with the same order key, so there are gaps after ties.")
            .example("explode x = [5, 5, 7] group by k = 1 order by x window y = rank()", "[1, 1, 3]"),
        window("dense_rank()", Window::DenseRank, |call| call.returning(Int))
            .about("The place of the row's order key among the different ones, so there are no gaps after ties.")
            .example("explode x = [5, 5, 7] sort by x window y = dense_rank()", "[1, 1, 2]"),
        window("percent_rank()", Window::PercentRank, |call| call.returning(Float))
            .about("`(rank() - 1) / (count() - 1)`, from 0 to 1; 0 in a group of one row.")
            .example("explode x = [5, 7, 7] sort by x window y = percent_rank()", "[0.0, 0.5, 0.5]"),
        window("ntile(n)", Window::Ntile, check_ntile)
            .about("The row's part, from 1, when its group is cut into `n` parts. Their sizes differ by at most one row, and the larger come first.")
            .example("explode x = [1, 2, 4, 8, 9] window y = ntile(3)", "[1, 1, 2, 2, 3]"),
        window("lag(x[, n or t, width])", Window::Lag, check_lag)
            .about("`lag(x, n)` is `x` in the row `n` before this one (1 by default). `lag(x, t, width)` is `x` in the last row whose `t` equals this one's `t - width`; the group must be ordered by `t`. Both are null if the group has no such row.")
            .example("explode x = [1, 2, 4] window y = lag(x)", "[null, 1, 2]")
            .example("explode x = [1, 2, 4] sort by x window y = lag(10 * x, x, 2)", "[null, null, 20]"),
        window("lead(x[, n])", Window::Lead, check_shift)
            .about("`x` in the row `n` after this one (1 by default); null if the group has none.")
            .example("explode x = [1, 2, 4] window y = lead(x, 2)", "[4, null, null]"),
        window("session_number(t, gap)", Window::SessionNumber, |call| call.taking(&moment_and_distance(call, 0)?, Int))
            .about("The row's session, from 1; a row `gap` or more after the one before it starts the next. The group must be ordered by `t`.")
            .example("explode x = [0, 60, 1860] derive t = from_unix(x) group by k = 1 order by t window y = session_number(t, 30m)", "[1, 1, 2]"),
        window("running(aggregate)", Window::Running, |call| call.returning(call.ty(0).clone()))
            .about("Any aggregate over the rows so far, row by row even among ties.")
            .example("explode x = [2, 1, 4] window y = running(max(x))", "[2, 2, 4]"),
        window("running_sum(x)", Window::RunningSum, check_sum)
            .about("Short for `running(sum(x))`.")
            .example("explode x = [1, 2, 4] window y = running_sum(x)", "[1, 3, 7]"),
        window("trailing(aggregate, n or t[, width])", Window::Trailing, check_trailing)
            .about("`trailing(aggregate, n)` is an aggregate over this row and the `n - 1` before it. `trailing(aggregate, t, width)` is one over the rows so far that are less than `width` before this one's `t`.")
            .example("explode x = [1, 2, 4] window y = trailing(sum(x), 2)", "[1, 3, 6]")
            .example("explode x = [0, 30, 60] derive t = from_unix(x) group by k = 1 order by t window y = trailing(count(), t, 1m)", "[1, 2, 2]"),
    ]
}

fn window(signature: &'static str, window: Window, check: fn(&Call<'_>) -> Resolution) -> Function {
    Function::checked(signature, check).implemented_as(Form::Window(window))
}

fn check_shift(call: &Call<'_>) -> Resolution {
    call.constant(1, "a number of rows, 0 or more", |rows| rows >= 0.0)?;
    call.taking(&[call.ty(0).clone(), Int], call.ty(0).clone())
}

fn check_lag(call: &Call<'_>) -> Resolution {
    if call.arguments.len() < 3 {
        return check_shift(call);
    }
    call.constant(2, "a distance above zero, such as 1w", |it| it > 0.0)?;
    let [moment, width] = date_or_distance_types(call, 1)?;
    call.taking(&[call.ty(0).clone(), moment, width], call.ty(0).clone())
}

fn check_ntile(call: &Call<'_>) -> Resolution {
    call.constant(0, "a number of parts, 1 or more", |parts| parts >= 1.0)?;
    call.taking(&[Int], Int)
}

fn check_trailing(call: &Call<'_>) -> Resolution {
    if call.arguments.len() < 3 {
        let wanted = "a number of rows, 1 or more; or else a time and a width, as in `t, 5m`";
        call.constant(1, wanted, |rows| rows >= 1.0)?;
        if call.ty(1).is_duration() {
            return Err(call.wrong(1, format!("needs {wanted}")));
        }
        return call.taking(&[call.ty(0).clone(), Int], call.ty(0).clone());
    }
    let [moment, width] = moment_and_distance(call, 1)?;
    call.taking(&[call.ty(0).clone(), moment, width], call.ty(0).clone())
}
