//! The result of a query.

use super::{Error, Value};
use crate::sink::Spool;
use mrql_engine::Outcome;
use mrql_values::Type;

/// The rows of a query's result, in order, each with one value for each of its [`columns`](Self::columns).
///
/// A large result is read back from a temporary file, which is the only reason that a row can be an error.
#[derive(Debug)]
pub struct Rows {
    columns: Vec<String>,
    types: Vec<Type>,
    spool: Spool,
    bad_rows: u64,
    warnings: Vec<String>,
}

impl Rows {
    pub(super) fn new(columns: Vec<(String, Type)>, spool: Spool, outcome: Outcome) -> Self {
        let (columns, types) = columns.into_iter().unzip();
        Self {
            columns,
            types,
            spool,
            bad_rows: outcome.bad_rows,
            warnings: warnings(&outcome),
        }
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// How many lines of a log were skipped, because they were not of its format.
    pub fn bad_rows(&self) -> u64 {
        self.bad_rows
    }

    /// What the command would warn of, the first few skipped lines included, and each `assert` that failed.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Iterator for Rows {
    type Item = Result<Vec<Value>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(
            self.spool
                .next()?
                .map(|row| {
                    row.into_iter()
                        .zip(&self.types)
                        .map(|(value, ty)| Value::new(value, ty))
                        .collect()
                })
                .map_err(Error::new),
        )
    }
}

/// What the command would warn of, the first few skipped lines included, and each `assert` that failed.
pub(super) fn warnings(outcome: &Outcome) -> Vec<String> {
    let notes = outcome.notes.iter().map(ToString::to_string);
    let skipped = outcome.first_bad.iter().map(|row| format!("skipped {row}"));
    let failed = outcome
        .failed_assertions()
        .map(|assertion| format!("assertion failed: {assertion}"));
    notes
        .chain(skipped)
        .chain(outcome.warnings.iter().cloned())
        .chain(failed)
        .collect()
}
