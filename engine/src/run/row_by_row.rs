//! Queries that give each row as it arrives.

use super::assertion::serves_assertion;
use mrql_compiler::Plan;
use mrql_compiler::plan::Job;
use mrql_compiler::syntax::{JoinForm, JoinKind, Program, StageKind, StatementKind};
use std::collections::BTreeSet;

/// Whether the text of a query shows that its result for standard output needs no later row for an earlier one.
///
/// This has to be known before its sources are opened, and so before there is a plan.
pub fn looks_row_by_row(tree: &Program) -> bool {
    let needs_all_rows = |stage: &StageKind| {
        matches!(
            stage,
            StageKind::Group(_)
                | StageKind::CountBy(_)
                | StageKind::Distinct(_)
                | StageKind::Sort(_)
                | StageKind::Template(..)
                | StageKind::Context { .. }
                | StageKind::Contrast(_)
                | StageKind::Fill(_)
                | StageKind::Pivot(_)
                | StageKind::Sample(_)
                | StageKind::Join {
                    form: JoinForm::Plain(JoinKind::Full),
                    ..
                }
        )
    };
    tree.statements
        .iter()
        .any(|statement| match &statement.kind {
            StatementKind::Result {
                pipeline,
                into: None,
                ..
            } => !pipeline
                .stages
                .iter()
                .any(|stage| needs_all_rows(&stage.kind)),
            _ => false,
        })
}

fn sources(job: &Job) -> impl Iterator<Item = Option<usize>> {
    job.branches
        .iter()
        .map(|branch| branch.feed.source().map(|reading| reading.scan.source))
}

/// The sources whose rows go one by one to the results of `plan`, if all its results are made in that way.
pub fn streamed_sources(plan: &Plan) -> Option<BTreeSet<usize>> {
    let jobs = plan
        .jobs
        .iter()
        .enumerate()
        .filter(|(number, _)| !serves_assertion(plan, *number))
        .map(|(_, job)| job);
    let (results, others): (Vec<_>, Vec<_>) = jobs.partition(|job| job.result.is_some());
    let streamed: BTreeSet<usize> = results
        .iter()
        .flat_map(|job| sources(job))
        .collect::<Option<_>>()?;
    let is_looked_up = others
        .iter()
        .flat_map(|job| sources(job))
        .flatten()
        .any(|source| streamed.contains(&source));
    (results
        .iter()
        .all(|job| job.shuffle.is_none() && job.limit.is_none())
        && !is_looked_up)
        .then_some(streamed)
}
