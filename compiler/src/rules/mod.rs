//! Rewrites that keep a program's result. Each may remove a run-time error, and none adds one.

mod choose_joins;
mod context;
mod delay_derives;
mod drop_idle_conversions;
mod drop_secondary_order;
mod drop_sorts;
mod drop_unseen_order;
pub(crate) mod fold_constants;
mod fuse_calls;
mod gather_json_paths;
mod imply_filters;
mod look_up_windows;
mod order_filters;
mod order_joins;
mod prune_columns;
mod push_filters;
mod read_fields;
mod read_meanings;
mod share_subexpressions;
mod sort_asof_joins;

pub use context::{Misprediction, Placement, RuleContext, join_table_limit};

use crate::logical::Program;

/// A rewrite.
pub type Rule = fn(&mut Program, &RuleContext<'_>);

/// The rules, in the order that they run.
pub const RULES: &[(&str, Rule)] = &[
    ("fold_constants", fold_constants::apply),
    ("fuse_calls", fuse_calls::apply),
    ("read_fields", read_fields::apply),
    ("read_meanings", read_meanings::apply),
    ("drop_idle_conversions", drop_idle_conversions::apply),
    ("gather_json_paths", gather_json_paths::apply),
    ("imply_filters", imply_filters::apply),
    ("push_filters", push_filters::apply),
    ("drop_secondary_order", drop_secondary_order::apply),
    ("prune_columns", prune_columns::apply),
    ("order_filters", order_filters::apply),
    ("order_joins", order_joins::apply),
    ("choose_joins", choose_joins::apply),
    ("sort_asof_joins", sort_asof_joins::apply),
    ("drop_sorts", drop_sorts::apply),
    ("drop_unseen_order", drop_unseen_order::apply),
    // A sort that has gone may have been the last reader of its keys.
    ("prune_columns", prune_columns::apply),
    ("look_up_windows", look_up_windows::apply),
    ("delay_derives", delay_derives::apply),
    ("share_subexpressions", share_subexpressions::apply),
];
