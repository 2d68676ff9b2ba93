//! Queries on real Hadoop and Spark, against the local engine. `cluster/testbed/run` starts both and runs these.

mod java_job;
mod queries;
mod refusals;
mod site;

/// Declares each test once for each engine.
macro_rules! on_each_engine {
    ($($test:ident,)*) => {
        on_each_engine!(hadoop: $($test)*);
        on_each_engine!(spark: $($test)*);
    };
    ($engine:ident: $($test:ident)*) => {
        mod $engine {
            $(#[test]
            #[ignore = "needs cluster/testbed/run"]
            fn $test() {
                crate::queries::$test(&crate::site::Site::new(stringify!($engine)));
            })*
        }
    };
}

on_each_engine! {
    a_killed_task_is_retried_and_counts_once,
    a_plan_of_many_stages_gives_the_local_rows,
    a_late_type_and_a_quoted_line_break_start_the_job_again,
    a_bad_row_is_named_and_leaves_no_output,
    a_binary_that_cannot_start_is_refused,
    a_compiled_job_follows_the_history_of_its_last_run,
}
