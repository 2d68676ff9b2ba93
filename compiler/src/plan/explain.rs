//! A plan as `mrql explain` shows it: in the order that data flows, in the user's words.

use super::{
    ArrivalCheck, Branch, BranchInput, Flow, FlowStep, Job, Plan, Shuffle, ShuffleWork, Sortedness,
    Splitting, Target, WorkKind,
};
use crate::estimate::{Estimate, EstimateBasis};
use crate::expr::Column;
use crate::logical::{Body, Matching, SortKey, Step};
use crate::syntax::JoinKind;
use mrql_runtime::statistics::Load;
use mrql_runtime::{ExpectedSize, Partitioner, ShuffleProfile, Store};
use mrql_schema::WriteMode;
use mrql_values::key::Direction;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// The rows that entered a step, and the time of all threads in it and in what follows it.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Measure {
    pub rows: u64,
    pub seconds: f64,
}

/// The wall time of one job's phases.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct JobTimes {
    /// Loading history and look-up tables, sampling, and packing.
    pub plan_seconds: f64,
    /// Reading and mapping.
    pub map_seconds: f64,
    /// Sorting, reducing and writing.
    pub reduce_seconds: f64,
}

/// What a run measured.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// By job and flow: a measure for each step, and one for the end.
    pub flows: BTreeMap<(usize, usize), Vec<Measure>>,
    /// By job: its wall times, and the records that its reducers received.
    pub jobs: BTreeMap<usize, (JobTimes, u64)>,
    /// By job: what its shuffle did.
    pub shuffles: BTreeMap<usize, ShuffleProfile>,
}

/// A label, what is done, what was measured of it, and what was expected.
type Line = (&'static str, String, String, Option<Estimate>);

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

fn tuple(columns: &[Column]) -> String {
    if columns.len() == 1 {
        list(columns)
    } else {
        format!("({})", list(columns))
    }
}

fn named(output: &Column, text: &str) -> String {
    if *output.name == *text {
        text.to_owned()
    } else {
        format!("{output} = {text}")
    }
}

fn figures(rows: u64, seconds: Option<f64>) -> String {
    format!(
        "{rows} rows{}",
        seconds
            .map(|seconds| format!(", {:.1} ms", seconds * 1e3))
            .unwrap_or_default()
    )
}

/// An estimate to two digits, and where it comes from. The size of a pipe is not even guessed.
fn expectation(Estimate { rows, basis, .. }: Estimate) -> Option<String> {
    let unit = 10_f64.powf((rows.max(1.0).log10().floor() - 1.0).max(0.0));
    (rows < 1e11).then(|| {
        format!(
            "about {} expected, {}",
            (rows / unit).round() * unit,
            origin(basis)
        )
    })
}

fn origin(basis: EstimateBasis) -> &'static str {
    match basis {
        EstimateBasis::Guess => "a guess",
        EstimateBasis::Sample => "from a sample",
        EstimateBasis::History => "from history",
        EstimateBasis::Metadata => "from the footer",
    }
}

impl Job {
    /// About how many segments its shuffle will have if they are several, going by the rows that are expected.
    fn expected_segments(&self) -> Option<String> {
        let Shuffle { work, after, .. } = self.shuffle.as_ref()?;
        let inputs = self
            .branches
            .iter()
            .filter_map(|it| it.flow.estimates.last().copied());
        let Estimate { rows, basis, .. } = match work.combines {
            true => *after.estimates.first()?,
            false => inputs.reduce(Estimate::plus)?,
        };
        let words: usize = work.records.iter().map(|it| it.columns().len()).sum();
        let load = Load {
            rows: rows as u64,
            bytes: (rows * (words * size_of::<u64>()) as f64) as u64,
        };
        let count = ExpectedSize::new(Some(load), &[], 0, false).segments(&Store::unlimited());
        (count > 1 && rows < 1e11)
            .then(|| format!("about {count} segments expected, {}", origin(basis)))
    }
}

impl Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.column,
            if self.direction == Direction::Descending {
                " desc"
            } else {
                ""
            }
        )
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Filter(condition) => write!(f, "where {condition}"),
            Self::Derive(column, value) => {
                write!(f, "derive {}", named(column, &value.to_string()))
            }
            Self::Explode { list, element, .. } => write!(f, "explode {element} = {list}"),
            Self::Stack { columns, value, .. } => {
                let columns = Vec::from_iter(columns.iter().map(ToString::to_string));
                write!(f, "stack {value} = {}", columns.join(", "))
            }
            Self::Thin { mark, rows } => write!(f, "drop rows that are over {rows} from a {mark}"),
            Self::Repeat { count, index } => {
                write!(f, "repeat each row for each {index} below {count}")
            }
        }
    }
}

impl Display for JoinKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Inner => "join",
            Self::Left => "left join",
            Self::Full => "full join",
            Self::Semi => "semi join",
            Self::Anti => "anti join",
        })
    }
}

fn join(kind: JoinKind, name: &str, keys: &[Column], matching: Option<&Matching>) -> String {
    let Some(matching) = matching else {
        return format!("{kind} {name} on {}", tuple(keys));
    };
    let bounds =
        Vec::from_iter(matching.bounds.iter().map(|bound| bound.expr().to_string())).join(" and ");
    let pairs = if matching.tries_all_pairs() {
        "all pairs, with no index and no equality"
    } else {
        "each pair of those"
    };
    let parts = [
        matching.has_keys.then(|| tuple(keys)),
        (!bounds.is_empty()).then(|| {
            format!(
                "{}{bounds} by an index",
                if matching.is_nearest {
                    "the nearest "
                } else {
                    ""
                }
            )
        }),
        matching
            .rest
            .as_ref()
            .map(|rest| format!("{rest}, tried on {pairs}")),
        (matching.tries_all_pairs() && matching.rest.is_none()).then(|| pairs.to_owned()),
    ];
    let kind = kind.to_string().replace(
        "join",
        if matching.is_nearest {
            "asof join"
        } else {
            "join"
        },
    );
    format!(
        "{kind} {name} on {}",
        Vec::from_iter(parts.into_iter().flatten()).join(", then ")
    )
}

impl Flow {
    fn describe(
        &self,
        mut label: &'static str,
        measures: Option<&Vec<Measure>>,
        lines: &mut Vec<Line>,
    ) {
        for (at, step) in self.steps.iter().enumerate() {
            let text = match step {
                FlowStep::Row(step) => step.to_string(),
                FlowStep::HashJoin(it) => {
                    format!(
                        "{}, looked up in job {}",
                        join(it.kind, &it.name, &it.keys, it.matching.as_ref()),
                        it.job + 1
                    )
                }
            };
            let measured = measures.map(|all| {
                figures(
                    all[at + 1].rows,
                    Some((all[at].seconds - all[at + 1].seconds).max(0.0)),
                )
            });
            let expected = step.id().and(self.estimates.get(at + 1).copied());
            lines.push((
                std::mem::take(&mut label),
                text,
                measured.unwrap_or_default(),
                expected,
            ));
        }
    }
}

impl Branch {
    fn describe_pruning(&self) -> Option<String> {
        let BranchInput::Source(reading) = &self.feed else {
            return None;
        };
        let pruned = reading.partition_keys.iter().filter(|key| key.pruned > 0);
        let counts = list(
            pruned.map(|key| format!("{} of {} folders by {}", key.pruned, key.folders, key.name)),
        );
        (!counts.is_empty()).then(|| format!("passes over {counts}"))
    }

    fn describe_feed(&self, job: &Job) -> String {
        let columns = if self.flow.inputs.is_empty() {
            "no column".to_owned()
        } else {
            list(&self.flow.inputs)
        };
        let shared = job
            .scans_with
            .map(|other| format!(", in one scan with job {}", other + 1))
            .unwrap_or_default();
        match &self.feed {
            BranchInput::Source(reading) => {
                format!("{} ({}){shared}: {columns}", reading.name, reading.format)
            }
            BranchInput::Job(table) if job.hash_joins().any(|join| join.job == *table) => {
                format!("job {}, where it has had no match: {columns}", table + 1)
            }
            BranchInput::Job(job) => format!("job {}: {columns}", job + 1),
        }
    }
}

impl Target {
    fn describe(&self) -> String {
        let names =
            |columns: &[(String, _)]| list(columns.iter().map(|(name, _)| name.escape_debug()));
        let Some(by) = self.partition_by else {
            return names(&self.columns);
        };
        let (keys, others) = self.columns.split_at(by.keys);
        let mode = match by.mode {
            WriteMode::Refuse => "",
            WriteMode::Append => ", beside their old files",
            WriteMode::Replace => ", in place of their old files",
        };
        format!("{}, in folders by {}{mode}", names(others), names(keys))
    }
}

impl ShuffleWork {
    fn describe_shuffle(&self) -> String {
        let (keys, order) = (self.keys(), &self.records[0].order);
        let how = match (&self.splitting, &self.kind) {
            (Splitting::Never(why), _) => format!("stays whole: {why}"),
            (_, WorkKind::Join { name, .. }) => {
                format!("splits by position, and each piece gets its rows of {name}")
            }
            (Splitting::Anywhere, _) => "splits by position".to_owned(),
            (Splitting::ByValues(columns), _) => format!("splits by {}", tuple(columns)),
            (Splitting::ByOrder, _) => "splits by ranges of its order".to_owned(),
            (Splitting::ByRank, _) => format!("splits by ranges of {}", list(order)),
        };
        match self.partitioner {
            _ if keys.is_empty() => format!("one group, which {how}"),
            Partitioner::Hash => format!("hash partitioner on {}", tuple(keys)),
            Partitioner::Stats => format!(
                "statistical partitioner on {}; a hot key {how}",
                tuple(keys)
            ),
        }
    }

    fn describe_reduce(&self) -> String {
        match &self.kind {
            WorkKind::Aggregate(aggregates) if aggregates.is_empty() => {
                "one row for each key".to_owned()
            }
            WorkKind::Aggregate(aggregates) => {
                list(aggregates.iter().map(|it| named(&it.output, &it.text)))
            }
            WorkKind::Ordered { body, .. } => match body {
                Body::Rows => "all rows".to_owned(),
                Body::Take(rows) => format!("take {rows}"),
                Body::Window(all) => {
                    let windows = all.iter().map(|it| named(&it.output, &it.text));
                    format!("window {}", list(windows))
                }
                Body::Match(pattern) => pattern.text.clone(),
            },
            WorkKind::Join {
                kind,
                name,
                matching,
            } => join(*kind, name, self.keys(), matching.as_ref()),
        }
    }
}

impl Plan {
    fn lines(&self, number: usize, analysis: &Analysis) -> Vec<Line> {
        let (job, mut lines) = (&self.jobs[number], Vec::new());
        let measures = |flow: usize| analysis.flows.get(&(number, flow));
        let entering = |flow: usize| {
            measures(flow)
                .map(|all| figures(all[0].rows, None))
                .unwrap_or_default()
        };
        for (flow, branch) in job.branches.iter().enumerate() {
            lines.push((
                "read",
                branch.describe_feed(job),
                entering(flow),
                branch.flow.estimates.first().copied(),
            ));
            lines.extend(
                branch
                    .describe_pruning()
                    .map(|text| ("prune", text, String::new(), None)),
            );
            branch.flow.describe("map", measures(flow), &mut lines);
        }
        let plain = |label, text| (label, text, String::new(), None);
        if let Some(shuffle) = &job.shuffle {
            let (work, after) = (&shuffle.work, job.branches.len());
            if let Some(ArrivalCheck {
                column, expected, ..
            }) = &work.arrival
                && *expected > Sortedness::Unsorted
            {
                let ties = match expected {
                    Sortedness::StrictlyAscending => " with no ties",
                    _ => "",
                };
                lines.push(plain(
                    "check",
                    format!("that {column} ascends{ties}, as in the last run"),
                ));
            }
            lines.extend(
                work.combines
                    .then(|| plain("combine", work.describe_reduce())),
            );
            lines.extend(
                (!work.keys().is_empty())
                    .then(|| plain("collect", format!("statistics on {}", tuple(work.keys())))),
            );
            let ends = (0..after).filter_map(|flow| measures(flow)?.last());
            let measured = analysis
                .jobs
                .get(&number)
                .map(|(_, rows)| figures(*rows, Some(ends.map(|end| end.seconds).sum())));
            lines.push((
                "shuffle",
                work.describe_shuffle(),
                measured.unwrap_or_default(),
                None,
            ));
            lines.extend(
                (!work.records[0].order.is_empty())
                    .then(|| plain("order", list(&work.records[0].order))),
            );
            lines.push((
                "reduce",
                work.describe_reduce(),
                entering(after),
                shuffle.after.estimates.first().copied(),
            ));
            shuffle.after.describe("", measures(after), &mut lines);
        }
        lines.extend(
            job.limit
                .map(|rows| plain("limit", format!("{rows}, then stop reading"))),
        );
        lines.extend(job.sample.map(|rows| {
            plain(
                "sample",
                format!("numbers the rows, and keeps those that may be among {rows}"),
            )
        }));
        if let Some(result) = job.result {
            lines.push(match &self.results[result].assertion {
                Some(assertion) => plain(
                    "assert",
                    format!("that no row is left, else {:?}", assertion.message),
                ),
                None => plain("write", self.results[result].describe()),
            });
        }
        lines
    }

    /// The plan, with the rows that were expected to leave each step, those that did, and the time of all threads in it.
    pub fn analyzed(&self, analysis: &Analysis) -> String {
        self.text(analysis, true)
    }

    /// Only the phases of each job. Unlike the whole plan, it holds nothing that a parameter's value can be folded into.
    pub fn outline(&self) -> String {
        let job = |number: usize| {
            let labels = self
                .lines(number, &Analysis::default())
                .into_iter()
                .map(|(label, ..)| label);
            format!(
                "job {}: {}\n",
                number + 1,
                list(labels.filter(|label| !label.is_empty()))
            )
        };
        (0..self.jobs.len()).map(job).collect()
    }

    fn text(&self, analysis: &Analysis, has_notes: bool) -> String {
        let mut text = self.survey.as_ref().map_or_else(String::new, |survey| {
            let survey = survey.text(&Analysis::default(), has_notes);
            format!("first, to find the columns of a pivot\n{survey}then, with a column for each of those\n")
        });
        for number in 0..self.jobs.len() {
            let times = analysis.jobs.get(&number).map(
                |(
                    JobTimes {
                        plan_seconds,
                        map_seconds,
                        reduce_seconds,
                    },
                    _,
                )| {
                    let [plan, map, reduce] =
                        [plan_seconds, map_seconds, reduce_seconds].map(|seconds| seconds * 1e3);
                    format!("  [plan {plan:.1} ms, map {map:.1} ms, reduce {reduce:.1} ms]")
                },
            );
            text += &format!("job {}{}\n", number + 1, times.unwrap_or_default());
            let segments = analysis
                .shuffles
                .get(&number)
                .map(ShuffleProfile::describe_segments);
            let mut segments = segments.or_else(|| self.jobs[number].expected_segments());
            for (label, what, measured, expected) in self.lines(number, analysis) {
                let notes = Some(measured)
                    .filter(|it| !it.is_empty())
                    .into_iter()
                    .chain(expected.filter(|_| has_notes).and_then(expectation))
                    .chain(segments.take_if(|_| has_notes && label == "shuffle"));
                let notes = notes.collect::<Vec<_>>().join("; ");
                let measured = if notes.is_empty() {
                    notes
                } else {
                    format!("  [{notes}]")
                };
                text += &format!("  {label:8} {what}{measured}\n");
            }
        }
        text
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(&Analysis::default(), false))
    }
}
