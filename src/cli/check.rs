//! `mrql check`.

use super::incremental::IncrementalOptions;
use super::options::{ExecutionOptions, InputOptions, PartitionOptions, QueryOptions};
use super::{Failure, console, script};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Each FILE that ends in .mr is one more query. The other files and the options apply to every query.

Examples:
  mrql check queries/*.mr
  mrql check daily.mr weekly.mr access.log";

/// Parse and type-check queries, without running them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    #[command(flatten)]
    incremental: IncrementalOptions,
    #[command(flatten)]
    partition: PartitionOptions,
}

impl Check {
    pub fn execute(self) -> Result<(), Failure> {
        self.incremental.cache(&self.execution)?;
        // A wrong option is reported once, and not for each query.
        self.execution.tuning()?;
        let queries = one_by_one(&self.query);
        if let [only] = &queries[..] {
            return self.check(only);
        }
        let mut failed = Vec::new();
        let mut has_mistake = false;
        for query in &queries {
            let Err(failure) = self.check(query) else {
                continue;
            };
            has_mistake |= matches!(failure, Failure::Usage(_));
            console::failure(failure);
            failed.push(
                query
                    .first
                    .as_ref()
                    .map_or("-e".to_owned(), |file| file.display().to_string()),
            );
        }
        if failed.is_empty() {
            return Ok(());
        }
        let summary = format!(
            "the check fails for {} of {} queries: {}",
            failed.len(),
            queries.len(),
            failed.join(", ")
        );
        Err(if has_mistake {
            Failure::Usage(summary)
        } else {
            Failure::Run(summary)
        })
    }

    fn check(&self, query: &QueryOptions) -> Result<(), Failure> {
        let mut session = script::session(query.clone(), &self.input, &self.execution)?;
        self.partition.apply(&mut session.request.tuning);
        session.request.goal = mrql_engine::Goal::Check;
        // Dropping a query closes its files, which hundreds of queries would run out of.
        let compiled = std::mem::ManuallyDrop::into_inner(script::compile(&mut session)?);
        script::review(&session, &compiled, &self.execution)
    }
}

/// The options of each query that `all` names, with the files that are no queries as its input.
fn one_by_one(all: &QueryOptions) -> Vec<QueryOptions> {
    let mut paths = all.first.iter().chain(&all.files).cloned();
    let first = if all.expression.is_some() {
        None
    } else {
        paths.next()
    };
    let is_query = |path: &PathBuf| {
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("mr"))
    };
    let (others, files): (Vec<_>, Vec<_>) = paths.partition(is_query);
    let mut queries = vec![QueryOptions {
        first,
        files,
        ..all.clone()
    }];
    for file in others {
        queries.push(QueryOptions {
            first: Some(file),
            expression: None,
            ..queries[0].clone()
        });
    }
    queries
}
