//! The part of the page about one shuffle.

use super::drawing;
use crate::cli::stats::{RUN_HEADINGS, run_cells, share_by_run};
use crate::cli::trial::Trial;
use crate::figures::{self, Measure};
use maud::{Markup, html};
use mrql_runtime::ShuffleProfile;
use mrql_runtime::statistics::Run;

/// `profiles` has one entry for each of `trials`.
pub fn section(trials: &[Trial], profiles: &[&ShuffleProfile], runs: &[Run]) -> Markup {
    let last = profiles[profiles.len() - 1];
    html! {
        p.legend {
            "Reducers are sorted, busiest first. The dashed line is the mean; "
            span.predicted { "marks" } " show the load that was predicted."
        }
        .trials {
            @for (trial, profile) in trials.iter().zip(profiles) { (card(trial.title, profile, profiles)) }
        }
        @if !last.heaviest_keys.is_empty() { (heaviest_keys(last, runs)) }
        @if !runs.is_empty() { (recorded_runs(runs)) }
    }
}

fn card(title: &str, profile: &ShuffleProfile, all: &[&ShuffleProfile]) -> Markup {
    html! {
        section {
            h3 { (title) }
            .figures {
                @for measure in Measure::ALL {
                    @let loads = measure.loads(profile);
                    @let top = all.iter().map(|other| measure.loads(other).busiest()).fold(0.0, f64::max);
                    @let predicted: &[f64] = if measure == Measure::Records { &profile.predicted_shares } else { &[] };
                    figure {
                        figcaption { (measure.title()) }
                        (drawing::histogram(measure, &loads, predicted, top))
                        p {
                            "Busiest " (measure.spell(loads.busiest())) ": "
                            b { (format!("{:.2}×", loads.busiest_over_mean())) } " the mean"
                        }
                    }
                }
            }
            p {
                (figures::counted(profile.reducers.len() as u64, "reducer"))
                " · based on " (figures::basis(profile.based_on))
                @if let Some(drift) = profile.drift { " · drift " (figures::percent(drift)) }
                " · " (figures::counted(profile.split_keys.len() as u64, "split key"))
                " · " (figures::counted(profile.distinct_keys, "key"))
                " in " (profile.describe_segments())
            }
        }
    }
}

fn heaviest_keys(profile: &ShuffleProfile, runs: &[Run]) -> Markup {
    html! {
        h3 { "Heaviest keys" }
        table.keys {
            tr {
                @for title in ["Key", "Records", "Predicted", "Actual", "Split"] { th { (title) } }
                @if runs.len() > 1 { th { "Share, run by run" } }
            }
            @for key in &profile.heaviest_keys {
                tr {
                    th { bdi { (key.key) } }
                    td { (figures::grouped(key.rows)) }
                    td { (key.predicted_share.map(figures::percent).unwrap_or_default()) }
                    td { (figures::percent(key.share)) }
                    td { @if profile.split_keys.contains(&key.key) { "yes" } }
                    @if runs.len() > 1 { td { (drawing::trend(&share_by_run(runs, &key.key))) } }
                }
            }
        }
    }
}

fn recorded_runs(runs: &[Run]) -> Markup {
    html! {
        h3 { "Recorded runs" }
        p.legend { "Predicted and actual are the records of the busiest reducer over the mean; 1.00 is perfect." }
        table {
            tr { @for heading in RUN_HEADINGS { th { (heading) } } }
            @for run in runs { tr { @for cell in run_cells(run) { td { (cell) } } } }
        }
    }
}
