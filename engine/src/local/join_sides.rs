//! Which side of a shuffled join is mapped first, so that its keys can filter the other.

use super::{Started, Turn};
use crate::map::KeyFilter;
use mrql_compiler::plan::{Job, WorkKind};
use mrql_compiler::syntax::JoinKind;

/// The filter may take this share of the budget.
const SHARES_OF_BUDGET: usize = 16;

fn expected_rows(job: &Job, side: usize) -> f64 {
    let branches = job.branches.iter().filter(|branch| branch.side == side);
    branches
        .filter_map(|branch| branch.flow.estimates.last())
        .map(|estimate| estimate.rows)
        .sum()
}

impl Turn<'_> {
    /// Gives a shuffled join its key filter, and says in which order the job's branches are to be mapped.
    pub(super) fn order_branches(&self, started: &mut Started<'_>) -> Vec<usize> {
        let job = started.code.job;
        let mut branches = Vec::from_iter(0..job.branches.len());
        // Records that come from the cache pass no filter. And whoever counts reducers wants them balanced, by a
        // sample that cannot know what a filter will drop.
        let may_filter =
            started.gathered.is_empty() && self.attempt.config.tuning.reducers.is_none();
        if let Some(WorkKind::Join { kind, .. }) =
            job.shuffle.as_ref().map(|shuffle| &shuffle.work.kind)
            && may_filter
            && *kind != JoinKind::Full
        {
            let rows = [0, 1].map(|side| expected_rows(job, side));
            let first =
                usize::from(matches!(kind, JoinKind::Inner | JoinKind::Semi) && rows[1] <= rows[0]);
            started.code.key_filter = Some(KeyFilter::new(
                first,
                rows[first],
                self.store.budget() / SHARES_OF_BUDGET,
            ));
            // The sort is stable, so the unmatched rows of a full join still come after the branches that probe it.
            branches.sort_by_key(|branch| job.branches[*branch].side != first);
        }
        branches
    }
}
