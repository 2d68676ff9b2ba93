//! The MapReduce plan: plain data, which is all that tasks share besides the partition table.

mod arrival;
mod build;
mod explain;
mod share_scans;
mod work;

pub use arrival::{ArrivalCheck, Sortedness};
pub use build::cut;
pub use explain::{Analysis, JobTimes, Measure};
pub use work::{RecordColumns, ShuffleWork, Splitting, WorkKind};

use crate::Library;
use crate::estimate::{Estimate, EstimateBasis, StepId};
use crate::expr::{Column, Columns, Expr};
use crate::logical::{Matching, Scan, Step};
use crate::syntax::JoinKind;
use mrql_schema::{Bound, PartitionBy, PartitionKey};
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The jobs of a query.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Each comes after those that it reads, and is read by one, or by two if windows are looked up.
    pub jobs: Vec<Job>,
    /// What the jobs write.
    pub results: Vec<Target>,
    /// What the rows of its steps are kept under in the history.
    pub query: u64,
    /// What runs first, if the columns of a `pivot` are yet to be found. The plan is then made again, with them.
    pub survey: Option<Box<Plan>>,
    /// The other side of each join that tries all pairs of many rows.
    pub slow_joins: Vec<String>,
}

/// One result of a query.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    /// Its columns.
    pub columns: Vec<(String, Type)>,
    /// Its `into`.
    pub path: Option<PathBuf>,
    /// Its `partition by`.
    pub partition_by: Option<PartitionBy>,
    /// Present if its rows are not written, but are the first that break an `assert`.
    pub assertion: Option<crate::logical::Assertion>,
    /// How a page shows it.
    pub caption: crate::logical::Caption,
}

/// A map, and perhaps a shuffle and a reduce.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Its inputs, in order.
    pub branches: Vec<Branch>,
    /// Without one, the rows of the branches are its output.
    pub shuffle: Option<Shuffle>,
    /// Without a shuffle, it stops after so many rows.
    pub limit: Option<u64>,
    /// Without a shuffle, it numbers its rows in a last column, and keeps those that a sample of so many may take.
    pub sample: Option<u64>,
    /// Which result it writes. Otherwise a later job reads its rows.
    pub result: Option<usize>,
    /// The earlier job whose reading of the source may feed this one too.
    pub scans_with: Option<usize>,
}

/// One input of a job, and its map steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    /// Where its rows come from.
    pub feed: BranchInput,
    /// What is done to them.
    pub flow: Flow,
    /// Which of the shuffle's [`ShuffleWork::shapes`] its records have.
    pub side: usize,
}

/// Where the rows of a branch come from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BranchInput {
    /// A source.
    Source(Box<SourceScan>),
    /// The output of an earlier job. If that is the table of a full join in this one, its rows that have had no match.
    Job(usize),
}

/// A reading of a source. Its rows have the scan's fields, and then its position if the flow takes that.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SourceScan {
    pub scan: Scan,
    pub name: String,
    pub format: String,
    /// Conditions that let the reader skip rows.
    pub bounds: Vec<Bound>,
    pub partition_keys: Vec<PartitionKey>,
}

/// Steps that need no shuffle, from some columns to others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Flow {
    pub inputs: Vec<Column>,
    pub steps: Vec<FlowStep>,
    pub outputs: Vec<Column>,
    /// The rows that are expected to enter it, and to leave each step. Tasks on a cluster do not get them.
    #[serde(skip)]
    pub estimates: Vec<Estimate>,
}

/// One step of a [`Flow`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum FlowStep {
    Row(Step),
    HashJoin(HashJoin),
}

/// A join with the output of an earlier job, which is held in memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HashJoin {
    /// Its rows are the keys, then the columns `brought`.
    pub job: usize,
    /// Which rows are kept.
    pub kind: JoinKind,
    /// Whether its only key matches where it is null on both sides.
    pub matches_null: bool,
    /// What the query calls the other side.
    pub name: String,
    /// The keys of this side.
    pub keys: Vec<Column>,
    /// What it asks of a pair of rows besides equal keys.
    pub matching: Option<Matching>,
    /// The columns of the other side that it reads, or that are used later.
    pub brought: Vec<Column>,
    /// Which step it is, from one plan to the next.
    pub step: StepId,
    /// The same for its other side.
    pub side: StepId,
}

/// A shuffle and its reduce.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shuffle {
    /// What is done with each group.
    pub work: ShuffleWork,
    /// What is done to the rows that come of that.
    pub after: Flow,
    /// Which step it is, if it can change the number of rows.
    pub step: Option<StepId>,
    /// The groups or the remembered values for each row that goes in, if an earlier run has counted them.
    #[serde(skip)]
    pub entries_per_row: Option<f64>,
}

impl Plan {
    /// The next job, if it only combines the rows that the reducers of `job` put out. They can then feed it as they go.
    pub fn fed_by(&self, job: usize) -> Option<usize> {
        let [this, next, later @ ..] = &self.jobs[job..] else {
            return None;
        };
        let has_no_map = matches!(&next.branches[..], [only] if only.flow.steps.is_empty());
        let is_fed = this.shuffle.is_some()
            && next.shuffle.as_ref().is_some_and(|it| it.work.combines)
            && has_no_map
            && next.reads(job)
            && !later.iter().any(|other| other.reads(job));
        is_fed.then_some(job + 1)
    }
}

impl BranchInput {
    /// Its reading of a source, unless its rows are those of a job.
    pub fn source(&self) -> Option<&SourceScan> {
        if let Self::Source(reading) = self {
            Some(reading)
        } else {
            None
        }
    }
}

impl FlowStep {
    /// The expression that it evaluates.
    pub fn expression(&self) -> Option<&Expr> {
        match self {
            Self::Row(Step::Filter(expr) | Step::Derive(_, expr)) => Some(expr),
            Self::Row(_) => None,
            Self::HashJoin(join) => join.matching.as_ref()?.rest.as_ref(),
        }
    }

    /// Which step it is, if it can change the number of rows.
    pub fn id(&self) -> Option<StepId> {
        match self {
            Self::Row(step) => StepId::of_step(step),
            Self::HashJoin(join) => Some(join.step),
        }
    }

    /// Turns the columns `needed` after this step into those needed before it.
    pub fn trace_back(&self, needed: &mut Columns) {
        match self {
            Self::Row(step) => step.trace_back(needed),
            Self::HashJoin(join) => {
                needed.extend(join.matching.iter().flat_map(Matching::columns).cloned());
                needed.retain(|column| !join.brought.contains(column));
                needed.extend(join.keys.iter().cloned());
            }
        }
    }
}

impl Flow {
    /// A flow of no steps yet.
    fn starting_with(inputs: Vec<Column>, estimate: Estimate) -> Self {
        Self {
            inputs,
            estimates: vec![estimate],
            ..Self::default()
        }
    }

    fn estimate(&self) -> Estimate {
        self.estimates[self.steps.len()]
    }

    /// Its joins in memory.
    pub fn hash_joins(&self) -> impl Iterator<Item = &HashJoin> {
        self.steps.iter().filter_map(|step| match step {
            FlowStep::HashJoin(join) => Some(join),
            FlowStep::Row(_) => None,
        })
    }

    /// Its hash joins that drop a row with no match, up to the first step that may fail or warn for such a row, or
    /// must note its match.
    pub fn dropping_joins(&self, library: &Library) -> impl Iterator<Item = &HashJoin> {
        let minds = |step: &FlowStep| {
            matches!(step, FlowStep::HashJoin(join) if join.kind == JoinKind::Full)
                || step
                    .expression()
                    .is_some_and(|expr| !library.is_quiet(expr))
        };
        self.steps
            .iter()
            .take_while(move |step| !minds(step))
            .filter_map(|step| match step {
                FlowStep::HashJoin(join)
                    if matches!(join.kind, JoinKind::Inner | JoinKind::Semi) =>
                {
                    Some(join)
                }
                _ => None,
            })
    }
}

impl Job {
    /// How many rows go into its shuffle and how many come out, if an earlier run has counted them.
    pub fn known_reduction(&self) -> Option<[f64; 2]> {
        let output = self
            .shuffle
            .as_ref()?
            .after
            .estimates
            .first()
            .filter(|it| it.basis == EstimateBasis::History)?;
        let inputs = self
            .branches
            .iter()
            .filter_map(|branch| branch.flow.estimates.last());
        Some([inputs.map(|input| input.rows).sum(), output.rows])
    }

    /// Whether some branch takes the rows of the job with this number.
    pub fn reads(&self, job: usize) -> bool {
        (self.branches.iter())
            .any(|branch| matches!(branch.feed, BranchInput::Job(it) if it == job))
    }

    /// The jobs whose rows it reads or looks up.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        let read = self.branches.iter().filter_map(|branch| match branch.feed {
            BranchInput::Job(job) => Some(job),
            BranchInput::Source(_) => None,
        });
        read.chain(self.hash_joins().map(|join| join.job))
    }

    /// The flows of its branches, and then that after its shuffle.
    pub fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.branches
            .iter()
            .map(|branch| &branch.flow)
            .chain(self.shuffle.iter().map(|shuffle| &shuffle.after))
    }

    /// Its joins in memory.
    pub fn hash_joins(&self) -> impl Iterator<Item = &HashJoin> {
        self.flows().flat_map(Flow::hash_joins)
    }
}
