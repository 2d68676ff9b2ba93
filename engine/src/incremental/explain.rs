//! What `mrql explain` says of an incremental run.

use super::scan::CachedScan;
use super::store::Cache;
use crate::{Catalog, Config, Restart};
use mrql_compiler::plan::{Branch, Job, WorkKind};
use mrql_compiler::{Library, Plan};
use mrql_formats::stretch::{is_parsed, is_versioned};
use std::collections::BTreeSet;

/// The first restart that `cache` would call for in a run of `plan`, before anything is read.
pub fn known_restart(
    plan: &Plan,
    cache: &Cache,
    (catalog, library, config): (&Catalog, &Library, &Config),
) -> Option<Restart> {
    let mut branches = plan.jobs.iter().flat_map(|job| &job.branches);
    branches.find_map(|branch| {
        let reading = &branch.feed.source()?.scan;
        let scan = Some(catalog.scan(&[reading])).filter(|it| is_versioned(it) && cache.open())?;
        let scan = CachedScan::open(cache, scan, &[branch], library, config).ok()?;
        Some(Restart::Widen(reading.source, scan.known_widening()?))
    })
}

/// Some lines for each reading of a source in `plan`.
pub fn explain(
    plan: &Plan,
    cache: &Cache,
    (catalog, library, config): (&Catalog, &Library, &Config),
) -> String {
    let is_usable = cache.open();
    let of_branch = |job: &Job, branch: &Branch| {
        let source = branch.feed.source()?;
        let (name, scan) = (&source.name, catalog.scan(&[&source.scan]));
        let nothing = |why: &str| Some(vec![format!("keeps nothing of {name}: {why}")]);
        let kept = match (is_parsed(&scan), states(job)) {
            _ if !is_usable => return nothing("the cache cannot be used"),
            _ if !is_versioned(&scan) => return nothing("a pipe has other rows each time"),
            (false, None) => {
                return nothing("it stores columns, and the job does not combine rows");
            }
            (false, Some(states)) => {
                return Some(vec![format!("keeps {states} of each file of {name}")]);
            }
            (true, Some(states)) => format!("keeps {states} and the columns of {name}"),
            (true, None) if job.limit.is_some() => {
                format!("keeps nothing more of {name}: the `limit` stops the reading early")
            }
            (true, None) => format!("keeps the columns of {name}"),
        };
        let scan = CachedScan::open(cache, scan, &[branch], library, config);
        let found = scan.iter().flat_map(|scan| findings(scan));
        Some([kept].into_iter().chain(found).collect())
    };
    let mut text = "incremental\n".to_owned();
    for (number, job) in (1..).zip(&plan.jobs) {
        for lines in job.branches.iter().filter_map(|it| of_branch(job, it)) {
            let lines = lines.join(&format!("\n  {:8} ", ""));
            text += &format!("  {:8} {lines}\n", format!("job {number}"));
        }
    }
    text
}

/// What the combiner of `job` makes, if it has one.
fn states(job: &Job) -> Option<&'static str> {
    let work = &job.shuffle.as_ref()?.work;
    work.combines.then_some(match work.kind {
        WorkKind::Aggregate(_) => "the combined states",
        _ => "the first rows of each group",
    })
}

/// Where the columns of `scan` would come from now, and what it would pass over.
fn findings(scan: &CachedScan<'_>) -> Vec<String> {
    let (needs, columns) = (scan.needs(), &scan.projection.columns);
    let list = |columns_at: &mut dyn Iterator<Item = usize>| {
        let names = BTreeSet::from_iter(columns_at.map(|at| columns[at].name.as_str()));
        Vec::from_iter(names).join(", ")
    };
    let lacking = BTreeSet::from_iter(needs.iter().flat_map(|need| need.lacking.clone()));
    let is_kept = |at: &usize| {
        let mut files = scan.files.iter();
        !needs.is_empty()
            && !lacking.contains(at)
            && files.any(|kept| kept.manifest.columns.contains_key(&kept.column_ids[*at]))
    };
    let unread = scan.unread_bytes();
    let mut lines = Vec::new();
    for (origin, names) in [
        (
            "from the cache",
            list(&mut (0..columns.len()).filter(is_kept)),
        ),
        (
            "not kept yet",
            list(&mut (0..columns.len()).filter(|at| !is_kept(at))),
        ),
    ] {
        lines.extend((!names.is_empty()).then(|| format!("{origin}: {names}")));
    }
    if unread > 0 && !needs.is_empty() {
        lines.push(format!("parses {unread} new bytes"));
    }
    let inputs = scan.conditions[0].inputs();
    let tested = list(&mut inputs.into_iter().map(|it| scan.projection.inputs[it]));
    if !tested.is_empty() {
        let (mut all, mut passed_over) = (0, 0);
        for need in &needs {
            let groups = &scan.files[need.file].manifest.stretches[need.stretch].groups;
            let with_rows = groups.iter().filter(|rows| **rows > 0).count();
            all += with_rows;
            passed_over += if need.is_unchecked {
                0
            } else {
                with_rows - need.groups.len()
            };
        }
        lines.push(format!(
            "passes over {passed_over} of {all} kept stretches, by {tested}"
        ));
    }
    lines
}
