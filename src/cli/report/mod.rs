//! `--report`: one page that needs no other file, runs no script, and shows users' text as text.

mod drawing;
mod shuffle;

use super::trial::{self, Shuffle, Trial};
use crate::session::Session;
use crate::{figures, html};
use maud::{Markup, html};
use mrql_compiler::{Plan, Target, Tuning};
use mrql_engine::Query;
use mrql_runtime::History;
use mrql_runtime::statistics::Run;
use mrql_values::text::shortened;
use std::collections::BTreeSet;

const MOST_FILES: usize = 10;
const LONGEST_NAME: usize = 300;

/// The page for one or more runs, of which the last was of `query`.
pub fn page(session: &Session, query: &Query, trials: &[Trial]) -> String {
    let plan = query.plan();
    let title = format!("mrql: {}", session.name());
    let body = html! {
        h1 { (title) }
        (files(&query.file_names()))
        (totals(trials))
        @for remark in trial::remarks(trials) { p.legend { (remark) } }
        @for shuffle in trial::shuffles(trials) {
            details open[!shuffle.is_minor] {
                summary {
                    h2 { (shuffle.title) }
                    @if let Some(results) = results_of(&shuffle, plan, trials) { " " span.legend { "For " (results) "." } }
                }
                (shuffle::section(trials, &shuffle.profiles, &runs_of(&shuffle, &session.request.tuning, trials)))
            }
        }
        h2 { "Query" }
        pre { (mrql_formats::mask_secrets(&session.request.script.text)) }
        h2 { "Plan" }
        @if session.request.script.parameters.is_empty() {
            pre { (plan) }
        } @else {
            p.legend { "The steps would show the values of parameters, and are left out. " code { "mrql explain" } " has them." }
            pre { (plan.outline()) }
        }
    };
    html::document(&title, include_str!("style.css"), None, html! {}, body)
}

fn files(names: &[String]) -> Markup {
    html! {
        p.legend {
            "Read "
            @if names.is_empty() { "no file" }
            @for (at, name) in names.iter().take(MOST_FILES).enumerate() {
                @if at > 0 { ", " }
                code { (shortened(name, LONGEST_NAME)) }
            }
            @if names.len() > MOST_FILES { " and " (figures::counted((names.len() - MOST_FILES) as u64, "other file")) }
            "."
        }
    }
}

/// The results that the rows of `shuffle` go on to, if the run had just the shuffles of `plan`.
fn results_of(shuffle: &Shuffle<'_>, plan: &Plan, trials: &[Trial]) -> Option<String> {
    let jobs = Vec::from_iter((0..plan.jobs.len()).filter(|at| plan.jobs[*at].shuffle.is_some()));
    if jobs.len() != trials.last()?.outcome.shuffles.len() {
        return None;
    }
    let mut reached = BTreeSet::from([jobs[shuffle.number - 1]]);
    let mut names = Vec::new();
    for (at, job) in plan.jobs.iter().enumerate() {
        if reached.contains(&at) || job.inputs().any(|input| reached.contains(&input)) {
            reached.insert(at);
            names.extend(job.result.map(|result| result_name(&plan.results[result])));
        }
    }
    Some(names.join(" and "))
}

/// A result's path could hold the value of a parameter, and so could the columns of a `pivot`.
fn result_name(result: &Target) -> String {
    let columns = Vec::from_iter(result.columns.iter().map(|(name, _)| name.as_str()));
    let name = match &result.caption.story.own {
        _ if result.assertion.is_some() => "an assert".to_owned(),
        Some(passage) => format!("the result “{}”", passage.heading),
        None if result.caption.is_pivot => "the pivot".to_owned(),
        None => format!("the result with {}", columns.join(", ")),
    };
    shortened(&name, LONGEST_NAME)
}

/// The runs of a shuffle's job, oldest first, as the history will have them once this run is recorded.
fn runs_of(shuffle: &Shuffle<'_>, tuning: &Tuning, trials: &[Trial]) -> Vec<Run> {
    let job = shuffle
        .profiles
        .last()
        .and_then(|profile| profile.job.as_ref());
    let Some((folder, job)) = tuning.history.as_ref().zip(job) else {
        return Vec::new();
    };
    // The run itself warns of history that cannot be read.
    let past = History::new(folder)
        .load(job)
        .ok()
        .flatten()
        .map(|past| past.runs)
        .unwrap_or_default();
    let mut own = trials
        .iter()
        .flat_map(|trial| &trial.outcome.unrecorded_runs);
    past.into_iter()
        .chain(
            own.find(|(id, _)| id.id == *job)
                .map(|(_, run)| run.clone()),
        )
        .collect()
}

fn totals(trials: &[Trial]) -> Markup {
    let headings = [
        "",
        "Rows read",
        "Bad rows",
        "Spilled",
        "Partition",
        "Map",
        "Reduce",
        "In all",
    ];
    html! {
        table {
            tr { @for heading in headings { th { (heading) } } }
            @for Trial { title, outcome, seconds } in trials {
                tr {
                    th { (title) }
                    td { (figures::grouped(outcome.rows_read)) }
                    td { (figures::grouped(outcome.bad_rows)) }
                    td { (figures::bytes(outcome.spilled_bytes)) }
                    td { (figures::seconds(outcome.jobs.iter().fold(0.0, |sum, job| sum + job.plan_seconds))) }
                    td { (figures::seconds(outcome.jobs.iter().fold(0.0, |sum, job| sum + job.map_seconds))) }
                    td { (figures::seconds(outcome.jobs.iter().fold(0.0, |sum, job| sum + job.reduce_seconds))) }
                    td { (figures::seconds(*seconds)) }
                }
            }
        }
    }
}
