//! Rows that arrive in order need less to be sorted by.
//!
//! A group is sorted by its order key, and then by position. If that key has ascended through the whole input, the
//! position alone gives the same order. If it has never tied either, the key alone does. No sample can tell, so each
//! run finds out for the next. That one checks every row, and starts again with both if the input has changed.

use super::{Branch, FlowStep};
use crate::estimate::StepId;
use crate::expr::{Column, Columns};
use crate::logical::{Body, Ordered, SortKey};
use crate::rules::{Misprediction, Placement, RuleContext};
use mrql_runtime::statistics::RowCounts;
use mrql_values::Kind;
use mrql_values::key::Direction;
use serde::{Deserialize, Serialize};

/// How the values of a column follow each other. Each kind promises more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sortedness {
    /// Some value is null, or less than the one before.
    Unsorted,
    /// None is.
    Ascending,
    /// And no two are equal.
    StrictlyAscending,
}

/// What the map of a shuffle finds out about the order of its input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrivalCheck {
    /// The order key. The map gets it after the columns of the records.
    pub column: Column,
    /// What the plan relies on.
    pub expected: Sortedness,
    /// What the finding is kept under.
    pub step: StepId,
}

impl Sortedness {
    /// As history keeps it: one input, which comes out if it ascends, and counts as `other` if strictly.
    pub fn counts(self) -> RowCounts {
        RowCounts {
            input: 1,
            other: (self == Self::StrictlyAscending).into(),
            output: (self >= Self::Ascending).into(),
        }
    }
}

/// Takes out of the order of `ordered` what history says is needless for the rows of `branch`, and gives the check for
/// that. The columns `needed` are used later.
pub(super) fn shorten_order(
    ordered: &mut Ordered,
    branch: &Branch,
    needed: &Columns,
    context: &RuleContext<'_>,
) -> Option<ArrivalCheck> {
    let position = SortKey::ascending(&branch.feed.source()?.scan.position);
    let [key, tie_breaker] = &ordered.order[..] else {
        return None;
    };
    let key = key.clone();
    let is_row_by_row = |step: &FlowStep| matches!(step, FlowStep::Row(_));
    let is_checked = context.placement == Placement::Local
        && context.tuning.history.is_some()
        && !ordered.keys.is_empty()
        && !matches!(ordered.body, Body::Take(_))
        && *tie_breaker == position
        && branch.flow.steps.iter().all(is_row_by_row)
        && matches!(
            key.column.ty.kind(),
            Kind::Int | Kind::Date | Kind::Time | Kind::NanoTime
        );
    if !is_checked {
        return None;
    }
    let step = StepId::of_arrival(&key.column);
    let past = context.estimator.history(step);
    let past = past.filter(|_| !context.mispredicted.contains(&Misprediction::Unsorted));
    let had = |sortedness: Sortedness| past == Some(sortedness.counts());
    let is_only_sorted_by = key.direction == Direction::Ascending
        && !needed.contains(&key.column)
        && !ordered.body.arguments().contains(&key.column);
    let expected = if is_only_sorted_by
        && (had(Sortedness::Ascending) || had(Sortedness::StrictlyAscending))
    {
        ordered.order = vec![position];
        Sortedness::Ascending
    } else if had(Sortedness::StrictlyAscending) {
        ordered.order.truncate(1);
        Sortedness::StrictlyAscending
    } else {
        Sortedness::Unsorted
    };
    Some(ArrivalCheck {
        column: key.column,
        expected,
        step,
    })
}
