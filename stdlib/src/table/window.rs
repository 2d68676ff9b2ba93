//! The types and documentation of window functions. The engine runs them.

use super::aggregate::{check_sum, moment_and_distance};
use crate::signature::{Call, Resolution};
use crate::{Form, Function, Window};
use mrql_values::Type::Int;

pub fn functions() -> Vec<Function> {
    vec![
        window("row_number()", Window::RowNumber, |call| call.returning(Int))
            .about("The row's place in its group, from 1.")
            .example("explode x = [5, 5, 7] window y = row_number()", "[1, 2, 3]"),
        window("rank()", Window::Rank, |call| call.returning(Int))
            .about("The place of the first row with the same order key, so there are gaps after ties.")
            .example("explode x = [5, 5, 7] group by k = 1 order by x window y = rank()", "[1, 1, 3]"),
        window("lag(x[, n])", Window::Lag, check_shift)
            .about("`x` in the row `n` before this one (1 by default); null if the group has none.")
            .example("explode x = [1, 2, 4] window y = lag(x)", "[null, 1, 2]"),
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
        window("trailing(aggregate, t, width)", Window::Trailing, check_trailing)
            .about("An aggregate over the rows so far that are less than `width` before this one's `t`.")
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

fn check_trailing(call: &Call<'_>) -> Resolution {
    let [moment, width] = moment_and_distance(call, 1)?;
    call.taking(&[call.ty(0).clone(), moment, width], call.ty(0).clone())
}
