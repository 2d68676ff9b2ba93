//! `mrql stats`.

use super::options::{HistoryOptions, SHELL_ENTRIES};
use super::{Failure, console, listing};
use crate::figures;
use crate::session::history::CACHE_FOLDER;
use mrql_engine::{Cache, Inventory, KeptInput};
use mrql_runtime::History;
use mrql_runtime::statistics::{HeavyKey, HistoryError, JobHistory, Run};
use mrql_values::text::visible;
use std::path::Path;
use std::{fs, io};

const EXAMPLES: &str = "\
Examples:
  mrql stats list
  mrql stats show daily-sessions
  mrql stats forget 3fa9";

const SHOWN_KEYS: usize = 10;
const RUNS_IN_TREND: usize = 6;
pub const RUN_HEADINGS: [&str; 7] = [
    "finished",
    "records",
    "reducers",
    "based on",
    "drift",
    "predicted",
    "actual",
];

/// List, show or forget the history of recurring jobs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Stats {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    history: HistoryOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the jobs that have a history, the most recent first, and what the --incremental cache holds
    List,
    /// Show a job's runs and heaviest keys, predicted against actual
    Show {
        /// The name that --job gave it, or the start of its id
        job: String,
    },
    /// Delete the --incremental cache, and the history of a job if one is named
    Forget {
        /// The name that --job gave it, or the start of its id
        job: Option<String>,
        /// Delete all that mrql has kept: also the history of every job, and the shell's entries
        #[arg(long, conflicts_with = "job")]
        all: bool,
    },
}

impl Stats {
    pub fn execute(self) -> Result<(), Failure> {
        let folder = self.history.folder().ok_or(Failure::usage(
            "this user has no cache folder; give --stats-dir",
        ))?;
        let cache = folder.join(CACHE_FOLDER);
        let history = History::new(folder);
        let ids = history.ids().map_err(failed)?;
        match self.action {
            Action::List => list(&history, &ids).and_then(|()| show_cache(&cache)),
            Action::Show { job } => find(&history, &ids, &job)?.iter().try_for_each(|id| {
                history
                    .load(id)
                    .map_err(failed)?
                    .as_ref()
                    .map_or(Ok(()), show)
            }),
            Action::Forget {
                job: None,
                all: false,
            } => forget_cache(&cache),
            Action::Forget { job, all } => {
                let ids = job
                    .map(|job| find(&history, &ids, &job))
                    .transpose()?
                    .unwrap_or(ids);
                ids.iter()
                    .try_for_each(|id| history.forget(id))
                    .map_err(failed)?;
                history
                    .forget_steps((!all).then_some(&ids))
                    .map_err(failed)?;
                console::note(&format!(
                    "forgot {}",
                    figures::counted(ids.len() as u64, "job")
                ));
                forget_cache(&cache)?;
                if all {
                    forget_the_rest(&history, &self.history)
                } else {
                    Ok(())
                }
            }
        }
    }
}

fn failed(error: HistoryError) -> Failure {
    Failure::Run(error.to_string())
}

fn cache_size(folder: &Path) -> Result<u64, Failure> {
    let size = Cache::new(folder.to_owned(), u64::MAX).size();
    size.map_err(|cause| Failure::Run(format!("cannot read {}: {cause}", folder.display())))
}

fn show_cache(folder: &Path) -> Result<(), Failure> {
    let size = cache_size(folder)?;
    if size == 0 {
        return Ok(());
    }
    let (size, name) = (figures::bytes(size), visible(&folder.to_string_lossy()));
    console::print(format!("\n--incremental keeps {size} in {name}\n"))?;
    let inputs = Inventory::list(&Cache::new(folder.to_owned(), u64::MAX));
    if inputs.is_empty() {
        return Ok(());
    }
    let cells = |(name, input): (String, KeptInput)| {
        let columns = Vec::from_iter(input.columns).join(", ");
        [
            name,
            figures::bytes(input.bytes),
            input.jobs.to_string(),
            columns,
        ]
    };
    console::print("\n")?;
    listing::print(
        ["file", "size", "jobs", "columns"],
        inputs.into_iter().map(cells),
    )
}

/// The cache is not kept by job, and holds values from the data, so it goes as a whole.
fn forget_cache(folder: &Path) -> Result<(), Failure> {
    let size = cache_size(folder)?;
    let cleared = Cache::new(folder.to_owned(), u64::MAX).clear();
    cleared.map_err(|cause| Failure::Run(format!("cannot empty {}: {cause}", folder.display())))?;
    if size > 0 {
        console::note(&format!(
            "deleted the {} that --incremental kept",
            figures::bytes(size)
        ));
    }
    Ok(())
}

/// Deletes what mrql keeps beside histories and the cache. The history folder may hold the user's own files too.
fn forget_the_rest(history: &History, options: &HistoryOptions) -> Result<(), Failure> {
    history.forget_drafts().map_err(failed)?;
    delete(&history.folder().join(SHELL_ENTRIES), |file| {
        fs::remove_file(file)
    })?;
    // The jars are in the user's cache, which a command about another folder should leave alone.
    match mrql_cluster::jar_folder() {
        Some(jars) if options.is_default() => delete(&jars, |folder| fs::remove_dir_all(folder)),
        _ => Ok(()),
    }
}

fn delete(path: &Path, remove: fn(&Path) -> io::Result<()>) -> Result<(), Failure> {
    match remove(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Failure::Run(format!(
            "cannot delete {}: {cause}",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// The jobs of this name, one for each shuffle of its query, or else the one whose id starts so.
fn find(history: &History, ids: &[String], job: &str) -> Result<Vec<String>, Failure> {
    let is_named = |id: &&String| matches!(history.load(id), Ok(Some(past)) if past.job.name.as_deref() == Some(job));
    let named: Vec<String> = ids.iter().filter(is_named).cloned().collect();
    let begun: Vec<String> = ids
        .iter()
        .filter(|id| !job.is_empty() && id.starts_with(job))
        .cloned()
        .collect();
    match (named.len(), begun.len()) {
        (1.., _) => Ok(named),
        (0, 1) => Ok(begun),
        (0, 0) => Err(Failure::usage(format!(
            "no job `{job}` has a history; `mrql stats list` shows those that do"
        ))),
        (0, _) => Err(Failure::usage(format!(
            "`{job}` matches several job ids: {}",
            begun.join(", ")
        ))),
    }
}

fn list(history: &History, ids: &[String]) -> Result<(), Failure> {
    let mut rows = Vec::new();
    for id in ids {
        match history.load(id) {
            Ok(Some(JobHistory { job, runs, .. })) => rows.extend(runs.last().map(|last| {
                let (name, finished) =
                    (job.name.unwrap_or_default(), figures::moment(last.finished));
                [
                    job.id,
                    name,
                    runs.len().to_string(),
                    finished,
                    format!("{:.2}", last.imbalance),
                    job.description,
                ]
            })),
            Ok(None) => {}
            Err(error) => console::warning(&error.to_string()),
        }
    }
    if rows.is_empty() {
        console::note(&format!(
            "no job has a history in {}",
            history.folder().display()
        ));
        return Ok(());
    }
    rows.sort_by(|[.., left, _, _], [.., right, _, _]| right.cmp(left));
    listing::print(
        ["id", "name", "runs", "last run", "busiest/mean", "job"],
        rows,
    )
}

fn show(JobHistory { job, runs, .. }: &JobHistory) -> Result<(), Failure> {
    let name = job
        .name
        .as_ref()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    let heading = visible(&format!("Job {}{name}: {}", job.id, job.description));
    console::print(format!(
        "{heading}\n\nRuns, with the records of the busiest reducer over the mean:\n"
    ))?;
    listing::print(RUN_HEADINGS, runs.iter().map(run_cells))?;
    let Some(last) = runs.last().map(|run| &run.statistics) else {
        return Ok(());
    };
    let recent = &runs[runs.len().saturating_sub(RUNS_IN_TREND)..];
    let cells = |key: &HeavyKey| {
        let trend = share_by_run(recent, &key.label)
            .into_iter()
            .map(|share| share.map_or("?".into(), figures::percent));
        [
            key.label.clone(),
            figures::grouped(key.rows),
            key.predicted_share
                .map(figures::percent)
                .unwrap_or_default(),
            figures::percent(key.rows as f64 / last.rows as f64),
            trend.collect::<Vec<_>>().join(" → "),
        ]
    };
    console::print("\nHeaviest keys of the last run, with their share of its records:\n")?;
    listing::print(
        ["key", "records", "predicted", "actual", "trend"],
        last.heavy.iter().take(SHOWN_KEYS).map(cells),
    )?;
    console::print("\n")
}

/// What goes under [`RUN_HEADINGS`].
pub fn run_cells(run: &Run) -> [String; 7] {
    [
        figures::moment(run.finished),
        figures::grouped(run.statistics.rows),
        run.reducers.to_string(),
        figures::basis(run.based_on).to_owned(),
        run.drift.map(figures::percent).unwrap_or_default(),
        run.predicted_imbalance
            .map(|imbalance| format!("{imbalance:.2}"))
            .unwrap_or_default(),
        format!("{:.2}", run.imbalance),
    ]
}

/// The share of the key with this label in each run, if it was among that run's heaviest.
pub fn share_by_run(runs: &[Run], label: &str) -> Vec<Option<f64>> {
    let share = |Run { statistics, .. }: &Run| {
        statistics
            .heavy
            .iter()
            .find(|key| key.label == label)
            .map(|key| key.rows as f64 / statistics.rows as f64)
    };
    runs.iter().map(share).collect()
}
