//! The results of `assert`s, which are kept and not written.

use crate::Error;
use crate::lock;
use crate::sink::{Encode, Sink};
use mrql_compiler::Target;
use mrql_compiler::logical::Assertion;
use mrql_compiler::plan::{Job, Plan};
use mrql_values::text::{shortened, visible};
use mrql_values::{Value, json};
use std::fmt;
use std::sync::{Arc, Mutex};

const SHOWN_CHARACTERS: usize = 120;

/// An `assert`, and the first rows that break it. It displays as the report of its failure.
#[derive(Clone, Debug)]
pub struct CheckedAssertion {
    /// Its `else`, or its condition.
    pub message: String,
    /// A line for each row.
    rows: Arc<Mutex<Vec<u8>>>,
}

impl CheckedAssertion {
    /// Whether no row breaks it.
    pub fn holds(&self) -> bool {
        lock(&self.rows).is_empty()
    }

    pub(super) fn new(assertion: &Assertion) -> Self {
        Self {
            message: assertion.message.clone(),
            rows: Arc::default(),
        }
    }

    /// The sink that fills it with the rows of `result`.
    pub(super) fn sink(&self, result: &Target) -> Box<dyn Sink> {
        let names = result
            .columns
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        Box::new(FailingRows {
            names,
            rows: self.rows.clone(),
        })
    }
}

impl fmt::Display for CheckedAssertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (number, row) in String::from_utf8_lossy(&lock(&self.rows))
            .lines()
            .enumerate()
        {
            write!(
                f,
                "\n  {}",
                if number < Assertion::SHOWN_ROWS {
                    row
                } else {
                    "and more"
                }
            )?;
        }
        Ok(())
    }
}

struct FailingRows {
    names: Arc<[String]>,
    rows: Arc<Mutex<Vec<u8>>>,
}

impl Sink for FailingRows {
    fn encoder(&self) -> Encode {
        let names = self.names.clone();
        Arc::new(move |batch, out| {
            for row in 0..batch.rows() {
                let cell = |(name, value)| {
                    format!("{name} = {}", shortened(&as_json(value), SHOWN_CHARACTERS))
                };
                let line = names
                    .iter()
                    .zip(batch.row(row))
                    .map(cell)
                    .collect::<Vec<_>>()
                    .join(", ");
                out.extend_from_slice(visible(&line).as_bytes());
                out.push(b'\n');
            }
        })
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        lock(&self.rows).extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}

fn as_json(value: Value<'_>) -> String {
    let mut text = Vec::new();
    json::write(value, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// Whether the rows of this job go to nothing but an `assert`. Such a job repeats steps of another.
pub fn serves_assertion(plan: &Plan, job: usize) -> bool {
    let reads_it = |reader: &Job| reader.inputs().any(|input| input == job);
    match plan.jobs[job].result {
        Some(result) => plan.results[result].assertion.is_some(),
        None => plan
            .jobs
            .iter()
            .position(reads_it)
            .is_some_and(|reader| serves_assertion(plan, reader)),
    }
}
