//! What a shuffle is for: its records, its combiner, and how a hot key may be split.

use super::ArrivalCheck;
use crate::Tuning;
use crate::expr::{Column, Columns};
use crate::logical::{
    Aggregate, AggregateFunction, Aggregation, Body, Inequality, JobIdentity, Join, Matching,
    Ordered, Pattern, SortKey, Window, WindowFunction,
};
use crate::syntax::JoinKind;
use mrql_runtime::partition::SecondStep;
use mrql_runtime::statistics::JobId;
use mrql_runtime::{Layout, Partitioner, SplitPolicy};
use serde::{Deserialize, Serialize};

/// The operator that a shuffle serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShuffleWork {
    /// What reducers do.
    pub kind: WorkKind,
    /// Its records: of one kind, or for a join the left side's and the right side's.
    pub records: Vec<RecordColumns>,
    /// Whether maps aggregate, or keep only their best rows.
    pub combines: bool,
    /// How keys are handed to reducers.
    pub partitioner: Partitioner,
    /// Whether the output must be in key order.
    pub layout: Layout,
    /// How a hot key may be split.
    pub splitting: Splitting,
    /// What its map finds out about the order of its input.
    pub arrival: Option<ArrivalCheck>,
    /// Which recurring job it is.
    pub identity: JobIdentity,
}

/// What reducers do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum WorkKind {
    Aggregate(Vec<Aggregate>),
    /// `carried` are the columns of the rows that are used later.
    Ordered {
        body: Body,
        carried: Vec<Column>,
    },
    Join {
        kind: JoinKind,
        name: String,
        matching: Option<Matching>,
    },
}

/// The columns of a record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct RecordColumns {
    pub keys: Vec<Column>,
    pub order: Vec<SortKey>,
    pub values: Vec<Column>,
}

/// How a hot key is split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Splitting {
    /// Not at all, for this reason.
    Never(String),
    /// By the hash of a row's position.
    Anywhere,
    /// By the hash of these columns, over which counts add up.
    ByValues(Vec<Column>),
    /// By ranges of the order key.
    ByOrder,
    /// By ranges of the value whose quantiles are wanted, which is the order key.
    ByRank,
}

impl RecordColumns {
    /// A shape that has each of `needed` once.
    fn holding(
        keys: Vec<Column>,
        order: Vec<SortKey>,
        needed: impl IntoIterator<Item = Column>,
    ) -> Self {
        let mut shape = Self {
            keys,
            order,
            values: Vec::new(),
        };
        let held = shape.columns();
        shape.values.extend(
            needed
                .into_iter()
                .filter(|column| !held.contains(column))
                .collect::<Columns>(),
        );
        shape
    }

    /// Keys, order keys and values.
    pub fn columns(&self) -> Vec<Column> {
        self.keys
            .iter()
            .chain(self.order.iter().map(|key| &key.column))
            .chain(&self.values)
            .cloned()
            .collect()
    }
}

impl ShuffleWork {
    fn new(
        kind: WorkKind,
        records: Vec<RecordColumns>,
        splitting: Splitting,
        identity: JobIdentity,
        tuning: &Tuning,
    ) -> Self {
        let splitting = match tuning.partitioner {
            Partitioner::Hash => Splitting::Never("the hash partitioner knows no hot keys".into()),
            Partitioner::Stats if !tuning.splits => {
                Splitting::Never("splitting is turned off".into())
            }
            Partitioner::Stats => splitting,
        };
        Self {
            kind,
            records,
            combines: false,
            partitioner: tuning.partitioner,
            layout: Layout::Hashes,
            splitting,
            arrival: None,
            identity,
        }
    }

    /// The shuffle for one row of each group.
    pub fn aggregate(
        Aggregation {
            keys,
            mut order,
            aggregates,
            identity,
        }: Aggregation,
        tuning: &Tuning,
    ) -> Self {
        let combines = tuning.combines && !aggregates.iter().any(Aggregate::needs_order);
        let (splitting, ranked) = split_aggregates(&aggregates, combines);
        order.extend(
            ranked
                .filter(|_| tuning.splits && tuning.partitioner == Partitioner::Stats)
                .map(SortKey::ascending),
        );
        let shape = RecordColumns::holding(
            keys,
            order,
            aggregates
                .iter()
                .flat_map(|aggregate| aggregate.arguments.clone()),
        );
        Self {
            combines,
            ..Self::new(
                WorkKind::Aggregate(aggregates),
                vec![shape],
                splitting,
                identity,
                tuning,
            )
        }
    }

    /// The shuffle for rows in order, of which the columns `needed` are used later.
    pub fn ordered(ordered: Ordered, needed: &Columns, tuning: &Tuning) -> Self {
        let (windows, made) = (ordered.windows(), ordered.body.made());
        let is_carried = |column: &&Column| !made.contains(column);
        let carried: Vec<Column> = needed.iter().filter(is_carried).cloned().collect();
        let read = [ordered.body.arguments(), carried.clone()].concat();
        let splitting = match (&ordered.body, split_windows(windows)) {
            (Body::Match(Pattern { within: None, .. }), _) => {
                Splitting::Never("`match` has no `within`".into())
            }
            (Body::Window(_), Splitting::ByOrder) if ordered.order.is_empty() => {
                Splitting::Anywhere
            }
            (_, splitting) => splitting,
        };
        let Ordered {
            keys,
            order,
            body,
            identity,
            ..
        } = ordered;
        let (combines, shape) = (
            tuning.combines && matches!(body, Body::Take(_)),
            RecordColumns::holding(keys, order, read),
        );
        let layout = if tuning.partitioner == Partitioner::Hash {
            Layout::Hashes
        } else {
            Layout::Ranges
        };
        Self {
            combines,
            layout,
            ..Self::new(
                WorkKind::Ordered { body, carried },
                vec![shape],
                splitting,
                identity,
                tuning,
            )
        }
    }

    /// The shuffle for a join, after which the columns `needed` are used.
    pub fn join(join: &Join, needed: &Columns, tuning: &Tuning) -> Self {
        let brought = join.brought(needed);
        let sides = [
            (
                &join.left_keys,
                join.used(needed).difference(&brought).cloned().collect(),
            ),
            (&join.right_keys, Vec::from_iter(brought)),
        ];
        let records = sides.map(|(keys, values)| RecordColumns {
            keys: keys.clone(),
            order: Vec::new(),
            values,
        });
        let kind = WorkKind::Join {
            kind: join.kind,
            name: join.name.clone(),
            matching: join.matching.clone(),
        };
        let splitting = match join.kind {
            JoinKind::Full => {
                Splitting::Never("a piece cannot tell that a right row has no match".into())
            }
            _ => Splitting::Anywhere,
        };
        Self::new(
            kind,
            records.into(),
            splitting,
            join.identity.clone(),
            tuning,
        )
    }

    /// What it is partitioned by.
    pub fn keys(&self) -> &[Column] {
        &self.records[0].keys
    }

    /// The first inequality of a join, by which the rows of a key are sorted.
    pub fn first_bound(&self) -> Option<&Inequality> {
        match &self.kind {
            WorkKind::Join { matching, .. } => matching.as_ref()?.bounds.first(),
            _ => None,
        }
    }

    /// The columns of the rows that reducers make.
    pub fn outputs(&self) -> Vec<Column> {
        match &self.kind {
            WorkKind::Aggregate(aggregates) => self
                .keys()
                .iter()
                .chain(aggregates.iter().map(|it| &it.output))
                .cloned()
                .collect(),
            WorkKind::Ordered { body, carried } => [carried.clone(), body.made()].concat(),
            WorkKind::Join { .. } => self
                .records
                .iter()
                .flat_map(|shape| shape.values.clone())
                .collect(),
        }
    }

    /// Its splitting, as the runtime knows it.
    pub fn split(&self) -> SplitPolicy {
        match (&self.splitting, &self.kind) {
            (Splitting::Never(_), _) => SplitPolicy::Never,
            (_, WorkKind::Join { .. }) => SplitPolicy::ByHash(SecondStep::None),
            (
                _,
                WorkKind::Ordered {
                    body: Body::Rows, ..
                },
            ) => SplitPolicy::ByOrder(SecondStep::None),
            (Splitting::Anywhere, WorkKind::Ordered { .. }) => {
                SplitPolicy::ByHash(SecondStep::Records)
            }
            (Splitting::ByRank, _) | (_, WorkKind::Ordered { .. }) => {
                SplitPolicy::ByOrder(SecondStep::Records)
            }
            (Splitting::ByOrder, _) => SplitPolicy::ByOrder(SecondStep::Summaries),
            (Splitting::Anywhere | Splitting::ByValues(_), _) => {
                SplitPolicy::ByHash(SecondStep::Summaries)
            }
        }
    }

    /// Whose history it keeps. With no key there is nothing to learn.
    pub fn job(&self, tuning: &Tuning) -> Option<JobId> {
        let kind = match &self.kind {
            WorkKind::Aggregate(_) => "aggregate",
            WorkKind::Ordered { body, .. } => match body {
                Body::Rows => "rows",
                Body::Take(_) => "take",
                Body::Window(_) => "window",
                Body::Match(_) => "match",
            },
            WorkKind::Join { .. } => "join",
        };
        // A named job keeps its history when its query is edited, as long as this is the same one of its shuffles.
        let place = || self.identity.shuffles.to_string();
        let pipeline = tuning.job.as_ref().map_or_else(
            || self.identity.shape.clone(),
            |name| format!("{name}\n{}", place()),
        );
        let identity = format!(
            "{pipeline}\n{kind} {} {}",
            self.combines,
            self.layout == Layout::Ranges
        );
        (!self.keys().is_empty())
            .then(|| JobId::new(&identity, tuning.job.clone(), self.identity.text.clone()))
    }
}

/// The split that all `aggregates` allow and, if it is by rank, of which column.
fn split_aggregates(aggregates: &[Aggregate], combines: bool) -> (Splitting, Option<&Column>) {
    fn need(aggregate: &Aggregate, combines: bool) -> (Splitting, Option<&Column>) {
        let never = |why: &str| {
            (
                Splitting::Never(format!("`{}` {why}", aggregate.text)),
                None,
            )
        };
        match (&aggregate.function, aggregate.adds_up_by()) {
            (_, Some([])) => never("has no visitor to split by"),
            (_, Some(columns)) => (Splitting::ByValues(columns.to_vec()), None),
            (AggregateFunction::Collect, _) => (Splitting::ByOrder, None),
            (AggregateFunction::Quantile(_), _) if combines => {
                never("gets its values in bulk from the combiner")
            }
            (AggregateFunction::Quantile(_), _) => (Splitting::ByRank, aggregate.arguments.first()),
            (
                AggregateFunction::Mad
                | AggregateFunction::Mode
                | AggregateFunction::Top(_)
                | AggregateFunction::CollectDistinct,
                _,
            ) => never("cannot be merged from small partial results"),
            _ => never("has no `merge`"),
        }
    }
    let demanding = aggregates
        .iter()
        .filter(|aggregate| !aggregate.merges_cheaply());
    let needs: Vec<_> = demanding
        .map(|aggregate| (aggregate, need(aggregate, combines)))
        .collect();
    let Some((first, wanted)) = needs
        .iter()
        .find(|(_, need)| matches!(need.0, Splitting::Never(_)))
        .or(needs.first())
    else {
        return (Splitting::Anywhere, None);
    };
    match needs
        .iter()
        .find(|(_, need)| need != wanted)
        .filter(|_| !matches!(wanted.0, Splitting::Never(_)))
    {
        Some((other, _)) => (
            Splitting::Never(format!(
                "`{}` and `{}` need different splits",
                first.text, other.text
            )),
            None,
        ),
        None => wanted.clone(),
    }
}

fn split_windows(windows: &[Window]) -> Splitting {
    let resists = |window: &&Window| match &window.function {
        WindowFunction::Running(aggregate) => {
            !matches!(&aggregate.function, AggregateFunction::Compiled(compiled) if compiled.merge.is_some())
        }
        WindowFunction::Whole(aggregate) => !aggregate.merges_cheaply(),
        _ => false,
    };
    let never = |window: &Window| {
        Splitting::Never(format!(
            "`{}` cannot be merged from small partial results",
            window.text
        ))
    };
    windows
        .iter()
        .find(resists)
        .map_or(Splitting::ByOrder, never)
}
