//! Queries on real Hadoop and Spark, against the local engine. `cluster/testbed/run` starts both and runs these.
//! Those in `hosts` need `cluster/testbed/hosts` instead, and those in `s3a` need `cluster/testbed/s3a`.

#[path = "../delta_log/mod.rs"]
mod delta_log;
mod endings;
#[path = "../folder/mod.rs"]
mod folder;
mod hosts;
mod inputs;
mod java_job;
mod queries;
mod refusals;
mod s3a;
mod site;
mod spark_setup;

/// Declares each test once for each engine.
macro_rules! on_each_engine {
    ($($file:ident::$test:ident,)*) => {
        on_each_engine!(hadoop: $($file::$test)*);
        on_each_engine!(spark: $($file::$test)*);
    };
    ($engine:ident: $($file:ident::$test:ident)*) => {
        mod $engine {
            $(#[test]
            #[ignore = "needs cluster/testbed/run"]
            fn $test() {
                crate::$file::$test(&crate::site::Site::new(stringify!($engine)));
            })*
        }
    };
}

on_each_engine! {
    queries::a_killed_task_is_retried_and_counts_once,
    queries::a_plan_of_many_stages_gives_the_local_rows,
    queries::a_match_crosses_the_pieces_of_a_hot_key,
    queries::several_results_share_a_scan,
    queries::assertions_and_strict_runs_fail_as_they_do_locally,
    queries::logs_of_several_formats_are_one_log,
    queries::a_limit_starts_few_tasks,
    queries::formulas_in_part_files_are_guarded_with_a_note,
    queries::a_late_type_and_a_quoted_line_break_start_the_job_again,
    queries::decimals_and_nanoseconds_are_exact,
    queries::a_bad_row_is_named_and_leaves_no_output,
    queries::a_binary_that_cannot_start_is_refused,
    queries::a_compiled_job_follows_the_history_of_its_last_run,
    inputs::a_glob_finds_what_it_finds_locally,
    inputs::a_delta_table_is_read_as_its_log_says,
    inputs::partition_keys_are_columns_and_prune,
    inputs::the_small_side_of_a_join_is_brought_to_workers,
    endings::results_appear_together_or_not_at_all,
    endings::partitions_are_refused_appended_to_or_replaced,
    endings::a_killed_driver_stops_its_job_and_clears_up,
}
