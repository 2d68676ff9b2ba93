//! `--report`: one page that needs no other file, runs no script, and shows users' text as text.

mod drawing;
mod shuffle;

use super::trial::{self, Shuffle, Trial};
use crate::session::Session;
use crate::{figures, html};
use maud::{Markup, html};
use mrql_compiler::{Plan, Tuning};
use mrql_runtime::History;
use mrql_runtime::statistics::Run;

/// The page for one or more runs, of which the last followed `plan`.
pub fn page(session: &Session, plan: &Plan, trials: &[Trial]) -> String {
    let title = format!("mrql: {}", session.name());
    let body = html! {
        h1 { (title) }
        (totals(trials))
        @for remark in trial::remarks(trials) { p.legend { (remark) } }
        @for shuffle in trial::shuffles(trials) {
            details open[!shuffle.is_minor] {
                summary { h2 { (shuffle.title) } }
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
    html::document(&title, include_str!("style.css"), html! {}, body)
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
