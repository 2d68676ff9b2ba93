//! The runs that `compare` and `--report` show, and which of their shuffles belong together.

use crate::figures;
use mrql_engine::Outcome;
use mrql_runtime::ShuffleProfile;
use mrql_values::text::visible;

/// A shuffle with less than one record for so many of the largest one's is not worth a picture.
const MINOR: u64 = 20;
/// Below this, making a reducer ready takes about as long as its records do.
const LEAST_TELLING_SECONDS: f64 = 0.005;

/// One run of the query.
pub struct Trial<'a> {
    pub title: &'static str,
    pub outcome: &'a Outcome,
    /// Its wall time.
    pub seconds: f64,
}

/// One shuffle, as each trial ran it.
pub struct Shuffle<'a> {
    /// Its place among those of the last trial, from 1.
    pub number: usize,
    pub title: String,
    /// One for each trial.
    pub profiles: Vec<&'a ShuffleProfile>,
    pub is_minor: bool,
}

fn records(profile: &ShuffleProfile) -> u64 {
    profile.reducers.iter().map(|reducer| reducer.rows).sum()
}

/// The shuffles of the last trial. Another may have more: hashing leaves groups to be sorted afterwards.
pub fn shuffles<'a>(trials: &[Trial<'a>]) -> Vec<Shuffle<'a>> {
    let last = trials
        .last()
        .map_or(&[][..], |trial| &trial.outcome.shuffles);
    let largest = last.iter().map(records).max().unwrap_or(0);
    let mut unmatched: Vec<_> = trials
        .iter()
        .map(|trial| trial.outcome.shuffles.iter())
        .collect();
    let with_its_likes = |(number, own): (usize, &ShuffleProfile)| {
        let profiles = unmatched
            .iter_mut()
            .map(|rest| rest.find(|other| other.key == own.key))
            .collect::<Option<_>>()?;
        let key = if own.key.is_empty() {
            "as one group".to_owned()
        } else {
            format!("by {}", visible(&own.key))
        };
        let title = format!(
            "Shuffle {number}: {} {key}",
            figures::counted(records(own), "record")
        );
        Some(Shuffle {
            number,
            title,
            profiles,
            is_minor: records(own) * MINOR < largest,
        })
    };
    (1..).zip(last).filter_map(with_its_likes).collect()
}

/// What to bear in mind when reading the figures of `trials`.
pub fn remarks(trials: &[Trial]) -> Vec<String> {
    let shown = shuffles(trials).len();
    let longer = trials
        .iter()
        .filter(|trial| trial.outcome.shuffles.len() > shown);
    let mut remarks: Vec<String> = longer
        .map(|trial| {
            format!(
                "With {}, the groups then have to be sorted, which is not drawn.",
                trial.title
            )
        })
        .collect();
    let mut reducers = trials
        .iter()
        .flat_map(|trial| &trial.outcome.shuffles)
        .flat_map(|shuffle| &shuffle.reducers);
    if shown == 0 {
        remarks.push("The query has no shuffle, so there is nothing to balance.".to_owned());
    } else if reducers.all(|reducer| reducer.cpu_seconds < LEAST_TELLING_SECONDS) {
        remarks.push(
            "Times this short are mostly start-up; go by the records, or use more input."
                .to_owned(),
        );
    }
    remarks
}
