//! `--report`: one page that needs no other file, runs no script, and shows users' text as text.

mod drawing;
mod shuffle;

use super::figures;
use super::script::Script;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use mrql_compiler::{Outcome, Plan};
use mrql_runtime::{History, ShuffleProfile};

/// One run of the query.
pub struct Trial {
    pub title: &'static str,
    pub outcome: Outcome,
    /// Its wall time.
    pub seconds: f64,
}

impl Trial {
    /// For each shuffle of the plan, its profile in each of `trials`.
    pub fn shuffles(trials: &[Self]) -> Vec<Vec<&ShuffleProfile>> {
        (0..).map_while(|index| trials.iter().map(|trial| trial.outcome.shuffles.get(index)).collect()).collect()
    }
}

/// The page for one or more runs, of which the last followed `plan`.
pub fn page(script: &Script, plan: &Plan, trials: &[Trial]) -> String {
    let history = script.request.tuning.history.as_ref().map(History::new);
    let shuffles = Trial::shuffles(trials);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "mrql: " (script.name()) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "mrql: " (script.name()) }
                (totals(trials))
                @if shuffles.is_empty() { p { "The query has no shuffle, so there is nothing to balance." } }
                @for (number, profiles) in (1..).zip(&shuffles) {
                    (shuffle::section(number, trials, profiles, history.as_ref()))
                }
                h2 { "Query" }
                pre { (script.request.text) }
                h2 { "Plan" }
                pre { (plan) }
            }
        }
    };
    page.into_string()
}

fn totals(trials: &[Trial]) -> Markup {
    html! {
        table {
            tr { th {} @for title in ["Rows read", "Bad rows", "Spilled", "Compiling", "Map", "Reduce", "In all"] { th { (title) } } }
            @for Trial { title, outcome, seconds } in trials {
                tr {
                    th { (title) }
                    td { (figures::grouped(outcome.rows_read)) }
                    td { (figures::grouped(outcome.bad_rows)) }
                    td { (figures::bytes(outcome.spilled_bytes)) }
                    td { (figures::seconds(outcome.compile_seconds)) }
                    td { (figures::seconds(outcome.jobs.iter().fold(0.0, |sum, job| sum + job.map_seconds))) }
                    td { (figures::seconds(outcome.jobs.iter().fold(0.0, |sum, job| sum + job.reduce_seconds))) }
                    td { (figures::seconds(*seconds)) }
                }
            }
        }
    }
}
