//! What `mrql explain` says that an incremental run keeps.

use super::cached_scan::{obstacle, time_filter};
use super::key::depends_on_now;
use crate::Catalog;
use mrql_compiler::plan::{Branch, BranchInput, Job, WorkKind};
use mrql_compiler::{Library, Plan};
use std::collections::BTreeSet;

/// A line for each reading of a source in `plan`.
pub fn explain(plan: &Plan, catalog: &Catalog, library: &Library) -> String {
    let mut text = "incremental\n".to_owned();
    for (number, job) in (1..).zip(&plan.jobs) {
        for branch in &job.branches {
            let BranchInput::Source(source) = &branch.feed else {
                continue;
            };
            let said = match obstacle(job, &catalog.scan(&[&source.scan])) {
                Some(why) => format!("keeps nothing of {}: {why}", source.name),
                None => describe(job, branch, &source.name, library),
            };
            text += &format!("  {:8} {said}\n", format!("job {number}"));
        }
    }
    text
}

fn describe(job: &Job, branch: &Branch, name: &str, library: &Library) -> String {
    let filter = time_filter(branch, library);
    let what = match job
        .shuffle
        .as_ref()
        .map(|shuffle| &shuffle.work)
        .filter(|work| work.combines)
    {
        _ if depends_on_now(job, branch, &filter) => {
            "no rows, since its map calls `now()`, but the times"
        }
        Some(work) if matches!(work.kind, WorkKind::Aggregate(_)) => "the combined states",
        Some(_) => "the first rows of each group",
        None => "the mapped rows",
    };
    let columns = Vec::from_iter(filter.columns().collect::<BTreeSet<_>>()).join(", ");
    let passes = if filter.is_empty() {
        String::new()
    } else {
        format!("; passes over stretches by {columns}")
    };
    format!("keeps {what} of each stretch of {name}{passes}")
}
